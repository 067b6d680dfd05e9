// Says which sheet of a workbook was read, and lets the person have another one read.

import { expecting, patch } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { notesList, problem } from "./layout.js";

/** Gives the sentence that names the part of the file that was read, if the file has other parts. */
export function partRead({ options, findings }) {
  if (options.sheet != null) return `Read sheet “${options.sheet}”.`;
  return findings.find(({ code }) => code === "table_chosen")?.detail;
}

/**
 * Makes the note, with a form if `onSwitch` is given. That is called with the data set as it is then read.
 *
 * The request goes through `ifCurrent`, which deals with a table that has been changed elsewhere.
 */
export function sheetSwitch(dataset, onSwitch, ifCurrent) {
  const said = partRead(dataset);
  if (!said) return null;
  const sheet = h("input", { required: true, placeholder: "its name or number" });
  const refusal = h("div.stack");

  async function onsubmit(event) {
    event.preventDefault();
    const path = `v1/datasets/${dataset.id}?${expecting(dataset)}`;
    try {
      onSwitch(await ifCurrent(patch(path, { sheet: sheet.value })));
    } catch (error) {
      fill(refusal, problem(error.message));
    }
  }

  const hasSheets = dataset.options.sheet != null || said.includes("`sheet`");
  const controls = [h("label.inline", h("span", "Another sheet"), sheet), h("button", "Read it")];
  return [notesList([said]), onSwitch && hasSheets && [h("form.row", { onsubmit }, controls), refusal]];
}
