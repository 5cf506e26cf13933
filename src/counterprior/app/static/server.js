// Talk to the app. Every failure comes back as a `problem`, like those of an analysis.

const GONE = "The app does not answer. If it was stopped, start it again with counterprior app, and open the new address.";
const ROOT = new URL("..", import.meta.url);

export const address = (path) => new URL(path, ROOT).href;
export const problemOf = (text) => ({ message: [{ text }], readings: [] });

export async function post(path, body) {
  try {
    return await (await fetch(address(path), { method: "POST", body })).json();
  } catch {
    return { problem: problemOf(GONE) };
  }
}

/** Call `on.result(…)`, `on.progress(…)` and so on for each event of a job. Aborting `signal` stops the work. */
export async function job(task, given, signal, on) {
  const deliver = (line) => Object.entries(JSON.parse(line)).forEach(([name, value]) => signal.aborted || on[name]?.(value));
  try {
    const response = await fetch(address(`job/${task}`), { method: "POST", body: JSON.stringify(given), signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop();
      lines.filter(Boolean).forEach(deliver);
    }
    if (rest) deliver(rest);
  } catch (error) {
    if (signal.aborted) return;
    console.warn(error);
    on.problem(problemOf(GONE));
  }
}
