// The page that reopens a saved report.

import { FileField } from "./files.js";
import { forget, start } from "./result.js";

const field = new FileField(document.querySelector(".drop"), {
  starting: forget,
  changed: () => (field.files.length ? start("reopen", { files: [field.files[0].key] }) : forget()),
});
