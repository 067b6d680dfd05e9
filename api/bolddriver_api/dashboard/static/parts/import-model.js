// The button that imports a model from a bundle, which the Download menu of another server has saved.

import { post } from "../lib/api.js";
import { button, h } from "../lib/dom.js";

/** Opens the browser's dialog for files, and gives the chosen one, or nothing if the dialog is closed. */
const chooseFile = () =>
  new Promise((resolve) => {
    const input = h("input", { type: "file", accept: ".bolddriver" });
    input.onchange = input.oncancel = () => resolve(input.files[0]);
    input.click();
  });

export function importButton() {
  const choose = async () => {
    const file = await chooseFile();
    if (!file) return;
    const body = new FormData();
    body.append("file", file);
    const model = await post("v1/models", undefined, { body });
    location.hash = `#/models/${model.id}`;
  };
  return button("Import a model", choose, ".needs-full");
}
