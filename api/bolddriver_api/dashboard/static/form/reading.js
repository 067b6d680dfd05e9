// The card with the options by which an uploaded file is read. Each change has it read again.

import { button, fill, h } from "../lib/dom.js";
import { problem } from "../parts/layout.js";
import { schemaForm } from "./schema.js";
import { takenBack } from "./source.js";

export const NOT_READING_OPTIONS = ["file", "name", "types", "model_id"];

/**
 * Makes the card, which has a method `update`.
 *
 * `reread(options)` has the service read the file again, and gives the error if that is refused.
 */
export function readingCard(source, schema, reread) {
  const fields = h("div", { onchange });
  const outcome = h("div.stack");
  let form;

  function showOptions() {
    form = schemaForm(schema, { initial: source.dataset.options, omit: NOT_READING_OPTIONS });
    fill(fields, form.element);
  }

  let shownReading = source.dataset.reading.digest;
  function update() {
    const { options, reading } = source.dataset;
    types.hidden = !options.types;
    if (source.busy || reading.digest === shownReading) return;
    shownReading = reading.digest;
    // The fields are made anew only for a change from elsewhere, so that they keep the focus.
    const typed = form.value() ?? {};
    const names = Object.keys({ ...options, ...typed }).filter((name) => name !== "types");
    if (!fields.matches(":focus-within") && names.some((name) => options[name] !== typed[name]))
      showOptions();
  }

  async function apply(options) {
    const refusal = await reread(options);
    fill(outcome, refusal && problem(`The file is still read as before. ${refusal.message}`));
    if (refusal) showOptions();
  }

  function onchange(event) {
    event.stopPropagation();
    const name = event.target.dataset.pointer.slice(1);
    apply({ [name]: form.value()?.[name] ?? null });
  }

  const forget = () => apply({ types: takenBack(source.dataset.options.types) });
  const types = h("div", button("Guess the column types again", forget, ".small"));
  showOptions();
  return h(
    "details.card",
    { update },
    h("summary", "How to read it"),
    h("div.stack", outcome, fields, types),
  );
}
