// A place to drop or choose a file, and the list of what it holds.

import { button, element, show } from "./dom.js";
import { post } from "./server.js";

// A file that misses its place must not take the browser away from what was typed.
for (const name of ["dragover", "drop"]) {
  window.addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files") && event.target.type !== "file") event.preventDefault();
  });
}

export class FileField {
  files = [];
  /** Settles once no upload is under way. */
  pending = Promise.resolve();

  /** `starting` is called as an upload begins, and `changed` once the files are different. */
  constructor(drop, { starting, changed }) {
    Object.assign(this, { drop, changed, input: drop.querySelector("input"), list: drop.nextElementSibling });
    this.input.addEventListener("change", () => {
      const chosen = [...this.input.files];
      this.input.value = ""; // so that the same file can be chosen again, once it is corrected
      if (chosen.length) starting();
      for (const file of chosen) this.pending = this.pending.then(() => this.#upload(file));
    });
    for (const name of ["dragenter", "dragleave", "drop"]) {
      this.input.addEventListener(name, () => drop.classList.toggle("over", name === "dragenter"));
    }
  }

  hold(files, refusal) {
    this.files = files;
    const remove = (file) => {
      this.hold(this.files.filter((other) => other !== file));
      this.input.focus();
      this.changed();
    };
    const line = (file) => element("li", {}, element("b", {}, file.name), button("Remove", () => remove(file), "quiet"));
    show(this.list, files.map(line), refusal && element("li", { class: "flag" }, refusal));
  }

  async #upload(file) {
    const { sort, limit } = this.drop.dataset;
    show(this.list, element("li", {}, `Adding ${file.name}…`));
    const counted = (bytes) => Number(bytes).toLocaleString("en-GB");
    const added =
      file.size > limit
        ? { refusal: `${file.name} has ${counted(file.size)} bytes, but the limit is ${counted(limit)}.` }
        : await post(`upload/${sort}?${new URLSearchParams({ name: file.name })}`, file);
    // A file that was to be replaced goes even so, lest its results be taken for the new one's.
    const kept = this.input.multiple ? this.files.filter(({ name }) => name !== added.name) : [];
    this.hold(added.key ? [...kept, added] : kept, added.refusal ?? added.problem?.message[0].text);
    this.changed();
  }
}
