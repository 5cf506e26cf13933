// A kind's form: what it holds, how that was read, and the answers that belong to it.

import { byId, button, element, paragraphs, problemBox, show, table } from "./dom.js";
import { FileField } from "./files.js";
import * as priors from "./priors.js";
import { forget, start } from "./result.js";
import { job, post } from "./server.js";

const form = byId("form");
const SOURCES = form.dataset.sources.split(" ");
// Options that choose which part of the input is analysed: to change one is to change the input.
const SELECTORS = ["where", "sheet", "columns", "pick"];
const PRIORS = "priors";
const OTHER_FILES = "others";
const PATIENCE = 5000; // ms, after which a reading that is already out of date is given up
const HESITATION = 600; // ms, before half-typed input is called a fault

const inputs = new Map([...form.querySelectorAll("[name]")].map((input) => [input.name, input]));
const drops = new Map(
  [...form.querySelectorAll(".drop")].map((drop) => {
    const { name } = drop.dataset;
    return [name, new FileField(drop, { starting: forget, changed: () => edited(name) })];
  }),
);
const NAMES = [...inputs.keys(), ...drops.keys(), PRIORS];

// The settings that were given for the present input: by an answer, by an example, or in a run.
// Others outlive a correction to it, but not its replacement.
const tied = new Set();
let understood = false;
let fault = ""; // what is wrong with the present input, unless that is a question
const held = new Map(); // the name of the file that each source had
let aside = new Map();

function valueOf(name) {
  if (name === PRIORS) return priors.stated().priors.length ? priors.stated() : null;
  return drops.has(name) ? (drops.get(name).files.length ? drops.get(name).files : null) : inputs.get(name).value || null;
}

function put(name, value) {
  if (name === PRIORS) priors.state(value ?? { priors: [], standard_priors: true });
  else if (drops.has(name)) drops.get(name).hold(value ?? []);
  else inputs.get(name).value = value ?? "";
}

function request() {
  const values = Object.fromEntries([...inputs].map(([name, input]) => [name, input.value]).filter(([, text]) => text.trim()));
  for (const [name, { files }] of drops) if (name !== OTHER_FILES && files.length) values[name] = files[0].name;
  const files = [...drops.values()].flatMap((drop) => drop.files.map(({ key }) => key));
  return { form: { kind: form.dataset.kind, values, ...priors.stated() }, files };
}

const labelOf = (name) => (name === PRIORS ? "Your own priors" : byId(`field-${name}`).labels[0].textContent);
const tieAll = () => NAMES.filter(valueOf).forEach((name) => tied.add(name));

function described(name, value) {
  const text = typeof value === "string" ? value.replaceAll("\n", ", ") : (value.priors ?? value).map((each) => each.name).join(", ");
  return `${labelOf(name).replace(/\?$/, "")}: ${text.length > 40 ? `${text.slice(0, 40)}…` : text}`;
}

/** A control or a direction that suited the last input would be a confident wrong answer for this one. */
function setAside(except) {
  const stale = [...tied].filter((name) => !except.includes(name) && valueOf(name));
  if (stale.length) aside = new Map(stale.map((name) => [name, valueOf(name)]));
  for (const name of stale) {
    put(name, null);
    tied.delete(name);
  }
  if (stale.length) offerBack();
}

function offerBack() {
  const dismiss = () => {
    dropAside();
    byId(`field-${SOURCES[0]}`).focus();
  };
  const restore = () => {
    for (const [name, value] of aside) {
      if (!valueOf(name)) put(name, value);
      tied.add(name);
    }
    dismiss();
    changed();
  };
  show(
    byId("set-aside"),
    element(
      "div",
      { class: "question" },
      element("p", {}, "The input has changed, so the settings for the last one were cleared."),
      element("p", { class: "help" }, [...aside].map((setting) => described(...setting)).join(" · ")),
      element("div", { class: "actions" }, button("Use them again", restore), button("Dismiss", dismiss, "quiet")),
    ),
  );
}

function dropAside() {
  aside = new Map();
  show(byId("set-aside"));
}

/** Only a file that was found faulty is corrected by another of its name. */
function fileReplaced(name) {
  const [before, now] = [held.get(name), valueOf(name)?.[0].name];
  return before !== undefined && !(before === now && fault.includes(before));
}

function edited(name) {
  if (SOURCES.includes(name) && (drops.has(name) ? fileReplaced(name) : !valueOf(name))) tieAll();
  if (SOURCES.includes(name)) setAside(SOURCES);
  else if (SELECTORS.includes(name)) setAside([...SOURCES, ...SELECTORS, ...drops.keys()]);
  changed();
}

function changed() {
  forget();
  fault = "";
  for (const name of drops.keys()) held.set(name, valueOf(name)?.[0].name);
  const folded = NAMES.filter((name) => byId("more").contains(byId(`field-${name}`)) && valueOf(name));
  byId("in-use").textContent = folded.map((name) => described(name, valueOf(name))).join(" · ");
  preview();
}

/** A line with the same left side takes the place of an earlier one; any other is added. */
function answer(settings) {
  const left = (line) => line.split("=")[0].trim();
  for (const name of new Set(settings.map(([name]) => name))) {
    const input = inputs.get(name);
    const texts = settings.filter(([other]) => other === name).map(([, text]) => text);
    const several = input.tagName === "TEXTAREA" && !SOURCES.includes(name);
    const kept = several ? input.value.split("\n").filter((line) => line.trim() && !texts.map(left).includes(left(line))) : [];
    input.value = [...kept, ...texts].join("\n");
    tied.add(name);
  }
  changed();
}

function goTo(name) {
  const input = byId(`field-${name}`);
  if (byId("more").contains(input)) byId("more").open = true;
  input.focus();
}

// One reading is under way at a time, and the latest form is read as soon as it ends.
let reading = null;
let lastRead = "";
let doubt = 0;

function showReading(view, ...children) {
  clearTimeout(doubt);
  byId("reading").removeAttribute("aria-busy");
  if (lastRead !== (lastRead = JSON.stringify(view))) show(byId("reading"), children);
}

const factList = (facts) => element("dl", {}, facts.map(([title, text]) => [element("dt", {}, title), element("dd", {}, text)]));

async function preview() {
  clearTimeout(doubt);
  byId("reading").setAttribute("aria-busy", true);
  if (reading) {
    reading.outdated = true;
    if (performance.now() - reading.started > PATIENCE) reading.control.abort();
    return;
  }
  const given = request();
  const onlyAsked = Object.keys(given.form.values).every((name) => !SOURCES.includes(name) && !byId("more").contains(byId(`field-${name}`)));
  if (onlyAsked) {
    understood = false;
    showReading(null, paragraphs(["What is compared, on which measure and in which direction will appear here, for you to check."], "help"));
    priors.blank();
    return;
  }
  const mine = (reading = { started: performance.now(), control: new AbortController() });
  let headers = [];
  await job("read", given, mine.control.signal, {
    headers: (facts) => (headers = facts),
    reading(view) {
      if (mine.outdated) return;
      understood = true;
      const { opening, facts, sentences, warnings, tables } = view;
      const workings = element("details", {}, element("summary", {}, "The numbers that were read"), tables.map(table));
      showReading(view, paragraphs([opening], "opening"), factList(facts), paragraphs(sentences), paragraphs(warnings, "flag"), tables.length > 0 && workings);
    },
    priors: priors.draw,
    problem(problem) {
      if (mine.outdated) return;
      understood = false;
      if (!problem.readings.length) fault = problem.message.map(({ text }) => text).join("");
      const answered = (settings) => {
        answer(settings);
        byId("reading").focus();
      };
      const say = () => {
        showReading([problem, headers], problemBox(problem, { answer: answered, goTo }), factList(headers));
        priors.blank();
      };
      doubt = setTimeout(say, document.activeElement.matches("textarea, input:not([type])") ? HESITATION : 0);
    },
  });
  reading = null;
  if (mine.outdated) preview();
}

async function run() {
  await Promise.all([...drops.values()].map((drop) => drop.pending));
  const answered = (settings) => {
    answer(settings);
    run();
  };
  start("run", request(), { answer: answered, goTo, finished: tieAll });
}

async function tryExample() {
  const { form: example, files, problem } = await post(`example/${form.dataset.kind}`);
  if (problem) return showReading(problem, problemBox(problem));
  NAMES.forEach((name) => put(name, null));
  for (const [name, text] of Object.entries(example.values)) put(name, drops.has(name) ? files.filter((file) => file.name === text) : text);
  priors.state(example);
  tied.clear();
  tieAll();
  dropAside();
  changed();
}

form.addEventListener("beforeinput", ({ target }) => {
  const { name, value, selectionStart, selectionEnd } = target;
  const replaced = selectionEnd - selectionStart > value.length / 2;
  const anotherOutcome = understood && selectionStart <= value.indexOf("~");
  if (SOURCES.includes(name) ? replaced || anotherOutcome : SELECTORS.includes(name) && understood && value) tieAll();
});
form.addEventListener("input", ({ target }) => target.type !== "file" && edited(target.name));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
form.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run());
byId("example").addEventListener("click", tryExample);
changed();
