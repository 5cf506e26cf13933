// A run's progress, its result, and what can be read and downloaded from it.

import { byId, button, element, paragraphs, problemBox, show, table } from "./dom.js";
import { address, job } from "./server.js";

const [status, bar, cancel, section] = ["status", "bar", "cancel", "result"].map(byId);
let running = null; // until its figure has come
let writing = null;
let shown = null;

function setBusy(busy, text) {
  bar.hidden = cancel.hidden = !busy;
  bar.removeAttribute("value");
  status.textContent = text;
}

/** Take away the result, or stop the run, of input that has since changed. */
export function forget() {
  const stopped = !cancel.hidden;
  if (stopped) running.abort();
  if (stopped || shown) setBusy(false, `The input has changed, so the ${stopped ? "run was stopped" : "result was cleared"}.`);
  clear();
}

function clear() {
  writing?.abort();
  shown = null;
  section.hidden = true;
  for (const id of ["problem", "summary", "first-page", "report", "writing"]) show(byId(id));
}

/** `helpers` are those of `problemBox`, and `finished`, which is called if there is a result. */
export async function start(task, given, helpers) {
  running?.abort();
  const mine = (running = new AbortController());
  clear();
  setBusy(true, "Starting…");
  await job(task, given, mine.signal, {
    progress({ task, done, total }) {
      if (cancel.hidden) return;
      if (status.textContent !== `${task}…`) status.textContent = `${task}…`;
      if (total > 1) bar.value = done / total;
      else bar.removeAttribute("value");
    },
    problem(problem) {
      setBusy(false, "");
      show(byId("problem"), problemBox(problem, helpers)).focus();
    },
    result(result) {
      setBusy(false, "Finished.");
      helpers?.finished();
      present(result, given.files.length > 0 && task === "run");
    },
    figure({ caption, address }) {
      if (!shown) return;
      const picture = element("img", { src: address, alt: caption });
      byId("first-page").querySelector("figure").append(picture, element("figcaption", { class: "help" }, caption));
    },
  });
  if (running === mine && !cancel.hidden) setBusy(false, "The run ended without a result. Is the app still running?");
}

function present(result, withData) {
  shown = result;
  byId("result-title").textContent = result.title;
  show(
    byId("summary"),
    element("div", { class: "summary" }, paragraphs(result.summary)),
    result.warnings.length > 0 && element("div", { class: "notice" }, element("b", {}, "Warning"), paragraphs(result.warnings)),
  );
  const [main, ...others] = result.tables.map(table);
  show(byId("first-page"), paragraphs(result.paragraphs), main, element("figure"), others);
  byId("with-data").textContent = result.absent.length
    ? `It needs ${result.absent.join(" and ")} beside it, which the report does not hold.`
    : withData ? "It comes zipped with your data files, whole: mind whom you send it to." : "";
  section.hidden = false;
  byId("result-title").focus({ preventScroll: true });
  section.scrollIntoView();
}

async function write({ ending, read }, source) {
  writing?.abort();
  const mine = (writing = new AbortController());
  const note = element("span", { role: "status" });
  const stop = () => {
    mine.abort();
    show(byId("writing"));
    source.focus();
  };
  show(byId("writing"), element("progress", { "aria-label": "Writing" }), note, button("Cancel", stop, "quiet"));
  await job("write", { result: shown.key, ending }, mine.signal, {
    progress: ({ task }) => note.textContent !== `${task}…` && (note.textContent = `${task}…`),
    problem: (problem) => show(byId("writing"), problemBox(problem)),
    written(name) {
      const href = address(`written/${name}`);
      if (read !== undefined) {
        const frame = element("iframe", { src: href, title: "The full report" });
        const link = element("a", { href, target: "_blank", rel: "noopener" }, "Open the report in a tab of its own");
        show(byId("writing"));
        show(byId("report"), element("p", {}, link), frame).scrollIntoView();
        link.focus({ preventScroll: true });
        return;
      }
      const stem = shown.title.toLowerCase().replace(/['’]/g, "").match(/[\p{L}\p{N}]+/gu)?.slice(0, 10).join("-").slice(0, 80) ?? "report";
      const saved = stem + name.slice(name.lastIndexOf("."));
      element("a", { href: `${href}?${new URLSearchParams({ as: saved })}`, download: "" }).click();
      note.textContent = `Downloaded as ${saved}.`;
      for (const other of [...byId("writing").children]) if (other !== note) other.remove();
    },
  });
}

cancel.addEventListener("click", () => {
  running.abort();
  setBusy(false, "Cancelled.");
  byId("run")?.focus();
});
for (const each of section.querySelectorAll("[data-ending]")) each.addEventListener("click", () => write(each.dataset, each));
