// A form for one row to predict, with a field for each of the model's inputs.
//
// Text is sent as it was typed, and the service reads it in the way that it read the training table.

import { h } from "../lib/dom.js";
import { count, literal } from "../lib/format.js";
import { fold } from "../lib/sample.js";
import { pointerTo } from "./faults.js";
import { fromJson } from "./values.js";

const FIELDS_AT_FIRST = 40;
const MOST_IN_A_MENU = 12;
const MOST_SUGGESTIONS = 200;

/** Makes the form, as { element, show(row), value() }. `rows` is a sample of the model's table. */
export function rowForm(model, rows) {
  const fields = model.inputs.map((input, position) => ({
    ...fieldFor(input, rows, `choices-${position}`),
    ...input,
  }));
  const labels = fields.map(({ column, type, control, suggestions }) => {
    control.ariaLabel = column;
    control.dataset.pointer = pointerTo("rows", 0, column);
    return h(
      type === "text" ? "label.field.whole" : "label.field",
      h("span", { title: column }, column),
      control,
      suggestions,
    );
  });
  const rest = labels.slice(FIELDS_AT_FIRST);
  const more =
    rest.length > 0 &&
    h("details", h("summary", `${count(rest.length)} more columns`), h("div.fields", rest));
  return {
    element: h("div.stack", h("div.fields", labels.slice(0, FIELDS_AT_FIRST)), more),
    show: (row) => fields.forEach(({ column, show }) => show(row[column] ?? "")),
    value: () =>
      Object.fromEntries(
        fields.map(({ column, control, read = String }) => [
          column,
          control.value.trim() ? read(control.value) : null,
        ]),
      ),
  };
}

function fieldFor(input, rows, id) {
  if (input.type === "category") return categoryField(input, rows, id);
  const control = h("input", { autocomplete: "off" });
  const write = (cell) => {
    if (typeof cell === "number") return String(cell).replace(".", input.decimal ?? ".");
    // A one-line field would drop a text's line breaks, and so join its words.
    return literal(cell).replace(/[\r\n]+/g, " ");
  };
  const read = input.type === "array" ? (typed) => fromJson(typed) ?? typed : undefined;
  return { control, read, show: (cell) => (control.value = write(cell)) };
}

/**
 * Makes a menu for a category, or a field with suggestions if it has many values.
 *
 * The model knows its categories only in their normal form. So the sample rows supply the usual spellings.
 */
function categoryField({ column, categories }, rows, id) {
  const known = new Set(categories);
  const cells = new Set(rows.map((row) => literal(row[column] ?? "")));
  const others = [...cells].filter((cell) => cell && !known.has(cell));
  const spelled = new Map(others.map((cell) => [fold(cell), cell]));
  const all = new Set([...known, ...spelled.keys()].map((category) => spelled.get(category) ?? category));
  const choices = [...all].slice(0, MOST_SUGGESTIONS).sort();
  const options = choices.map((value) => h("option", { value }, value));
  if (categories && choices.length <= MOST_IN_A_MENU) {
    const control = h("select", h("option"), options);
    return {
      control,
      show: (cell) => (control.value = choices.includes(cell) ? cell : (spelled.get(fold(cell)) ?? "")),
    };
  }
  const control = h("input", { autocomplete: "off", list: id });
  return { control, suggestions: h("datalist", { id }, options), show: (cell) => (control.value = cell) };
}
