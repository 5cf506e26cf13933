// The user's own priors, the list of all that will be compared, and their curves.

import { byId, button, element, paragraphs, shape, show } from "./dom.js";

const [WIDTH, LEFT, RIGHT, TOP, BASE] = [400, 14, 386, 18, 150];
const STYLES = 8; // the colours and dashes of the style sheet
const [rows, standard] = [byId("own-priors"), byId("standard-priors")];
const part = (row, name) => row.querySelector(`[data-part="${name}"]`);
// Bubbles to the form, as typing does.
const announce = () => rows.dispatchEvent(new Event("input", { bubbles: true }));
let listed = "";

export const stated = () => ({
  priors: [...rows.children].map((row) =>
    Object.fromEntries([...row.querySelectorAll("input")].map((input) => [input.dataset.part, input.value])),
  ),
  standard_priors: standard.checked,
});

export function state({ priors, standard_priors }) {
  show(rows);
  priors.forEach(add);
  standard.checked = standard_priors;
  arrange();
}

function arrange() {
  byId("standard").hidden = byId("starts").hidden = !rows.children.length;
}

function add(prior) {
  const row = byId("prior-row").content.firstElementChild.cloneNode(true);
  for (const [name, text] of Object.entries(prior)) part(row, name).value = text;
  row.querySelector("button").addEventListener("click", () => {
    row.remove();
    arrange();
    byId("add-prior").focus();
    announce();
  });
  rows.append(row);
  arrange();
  return row;
}

function addAndEdit(prior) {
  const names = stated().priors.map(({ name }) => name);
  let name = prior.name;
  for (let count = 2; names.includes(name); count++) name = `${prior.name} ${count}`;
  part(add({ ...prior, name }), "formula").focus();
  announce();
}

function startFrom(formula) {
  const input = part(rows.lastElementChild, "formula");
  if (input.value.trim()) return addAndEdit({ name: "Mine", formula });
  input.value = formula;
  input.focus();
  announce();
}

const swatch = (style) => shape("svg", { class: "swatch", viewBox: "0 0 28 8", "aria-hidden": true }, shape("path", { class: style, d: "M0 4H28" }));

function chart({ title, claims, ticks, marks, curves }, styleOf) {
  const x = (place) => (LEFT + place * (RIGHT - LEFT)).toFixed(1);
  const path = (curve) => `M${curve.x.map((place, at) => `${x(place)} ${(BASE - curve.y[at] * (BASE - TOP)).toFixed(1)}`).join("L")}`;
  const [firstMark] = marks;
  const picture = shape(
    "svg",
    { class: "chart", viewBox: `0 0 ${WIDTH} 190`, role: "img", "aria-label": `The priors on ${title}` },
    marks.map(([place, name]) => shape("path", { class: "mark", d: `M${x(place)} 14V${BASE}` }, shape("title", {}, name))),
    firstMark && shape("text", { x: x(firstMark[0]), y: 10 }, firstMark[1]),
    curves.map((curve) => shape("path", { class: styleOf(curve.name), d: path(curve) })).reverse(),
    shape("path", { class: "axis", d: `M${LEFT} ${BASE}H${RIGHT}${ticks.map(([place]) => `M${x(place)} ${BASE}v4`).join("")}` }),
    ticks.map(([place, text]) => shape("text", { x: x(place), y: BASE + 17 }, text)),
    shape("text", { class: "title", x: WIDTH / 2, y: BASE + 35 }, title),
  );
  const line = ({ name, claim }) => element("tr", {}, element("td", {}, swatch(styleOf(name)), name), element("td", {}, claim));
  const head = element("tr", {}, element("th", { scope: "col" }, "Prior"), element("th", { scope: "col" }, claims));
  return [picture, element("table", { class: "legend" }, element("thead", {}, head), element("tbody", {}, curves.map(line)))];
}

export function draw({ members, panels, problems, names = {}, problem, starts, parameters }) {
  [...rows.children].forEach((row, at) => {
    const note = row.querySelector(".flag");
    if (note.textContent !== (problems[at] ?? "")) note.textContent = problems[at] ?? "";
    part(row, "formula").setAttribute("aria-invalid", at in problems);
    const says = ({ title, curves }) =>
      curves.filter(({ name }) => name === names[at]).map(({ claim }) => `${title}: ${claim}.`);
    row.querySelector(".help").textContent = panels.flatMap(says).join(" ");
  });
  const styleOf = (name) => `curve style-${members.findIndex((member) => member.name === name) % STYLES}`;
  show(
    byId("curves"),
    problem && paragraphs([problem], "flag"),
    panels.map((panel) => chart(panel, styleOf)),
    members.length > 1 && paragraphs([`“${members[0].name}” comes first, so it gives the main result. The others test it.`], "help"),
  );
  // These hold buttons, so they are left alone, with any focus, while they stay the same.
  const others = members.filter(({ own, formula }) => !own && formula);
  if (listed === (listed = JSON.stringify([others, starts, parameters]))) return;
  const member = ({ name, formula, source }) => {
    const copy = button("Adapt", () => addAndEdit({ name: `My ${name}`, formula }), "quiet");
    copy.setAttribute("aria-label", `Adapt ${name}`);
    const about = element("div", {}, element("b", {}, name), " ", element("code", {}, formula), paragraphs([source.replace(/^Default: /, "")], "help"));
    return element("li", {}, about, copy);
  };
  show(byId("members"), others.length > 0 && [element("h3", {}, "The standard priors"), element("ul", { class: "members" }, others.map(member))]);
  const offer = ([formula, meaning]) => element("li", {}, button(formula, () => startFrom(formula), "link"), `: ${meaning}`);
  show(
    byId("starts"),
    starts.length > 0 && ["Start from one of these, and put in your own numbers.", element("ul", {}, starts.map(offer))],
    parameters && element("p", {}, "To say what a prior is on, write ", element("code", {}, "name = normal(0, 1)"), `. The names include ${parameters}.`),
  );
}

export function blank() {
  draw({ members: [], panels: [], problems: {}, starts: [] });
  show(byId("curves"), paragraphs(["Their curves appear here, once the evidence has been read."], "help"));
}

byId("add-prior").addEventListener("click", () => addAndEdit({ name: "Mine" }));
arrange();
