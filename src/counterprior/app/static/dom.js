// Build elements. Text only ever goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  return show(node, children);
}

export const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (title, click, style = "") => element("button", { type: "button", class: style, click }, title);

export const paragraphs = (texts, style = "") => texts.map((text) => element("p", { class: style }, text));

/** Replace a node's children. Lists are flattened, and what is false or empty is left out. */
export function show(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function table({ caption, columns, rows, groups = 0, note }) {
  const repeats = (row, column) =>
    column < groups && row > 0 && rows[row].slice(0, column + 1).every((cell, at) => cell.text === rows[row - 1][at].text);
  const line = (cells, row) =>
    element("tr", {}, cells.map((cell, column) => element("td", { class: cell.tone }, !repeats(row, column) && cell.text)));
  const head = element("thead", {}, element("tr", {}, columns.map((title) => element("th", { scope: "col" }, title))));
  const whole = element("table", {}, head, element("tbody", {}, rows.map(line)));
  return [
    element("p", { class: "caption" }, caption),
    element("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": caption }, whole),
    note && element("p", { class: "help" }, note),
  ];
}

/** An error, or a question with a button for each answer that is an option. */
export function problemBox({ message, readings }, { answer, goTo } = {}) {
  const worded = (pieces) => pieces.map(({ text, field }) => (field ? button(text, () => goTo(field), "link") : text));
  const choices = readings.flatMap((reading) => reading.choices);
  return element(
    "div",
    { class: readings.length ? "question" : "notice" },
    element("b", {}, readings.length ? "A question first" : "This needs your attention"),
    element("p", {}, worded(message)),
    choices.length > 0 && element("div", { class: "actions" }, choices.map(({ title, set }) => button(title, () => answer(set)))),
    readings.map(({ advice }) => advice.length > 0 && element("p", {}, worded(advice))),
  );
}
