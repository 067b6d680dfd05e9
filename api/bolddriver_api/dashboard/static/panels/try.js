// A form that asks the model about one row.

import { seriesColor } from "../charts/colors.js";
import { button, fill, h } from "../lib/dom.js";
import { literal, number, percent, targetsOf } from "../lib/format.js";
import { fold, outputNames, predict } from "../lib/sample.js";
import { card, findingsList, problem } from "../parts/layout.js";
import { bars } from "./quality.js";

const MOST_SHOWN = 8;

export function tryPanel(model, { rows }, signal) {
  const fields = model.inputs.map((input, position) => field(input, rows, `choices-${position}`));
  const answer = h("div.answer", { role: "status" }, h("p.muted", "The prediction will show here."));
  const take = (row) => fields.forEach((each) => each.show(row[each.column] ?? ""));

  async function ask() {
    try {
      const row = Object.fromEntries(fields.map((each) => [each.column, each.value()]));
      const { predictions, findings } = await predict(model, [row], signal);
      fill(answer, (model.classes ? classes : values)(model, predictions[0]), findingsList(findings));
    } catch (error) {
      fill(answer, problem(error.message));
    }
  }

  const onsubmit = (event) => {
    event.preventDefault();
    ask();
  };
  const another = () => {
    take(rows[Math.floor(Math.random() * rows.length)]);
    return ask();
  };
  if (rows.length) take(rows[0]);
  const form = h(
    "form.stack",
    { onsubmit },
    h(
      "div.fields.bounded",
      fields.map((each) => each.element),
    ),
    h("div.row", h("button.primary", "Predict"), rows.length > 0 && button("Take another row", another)),
  );
  const panel = card(
    { title: "Try a prediction", hint: "An empty field is a gap" },
    h("div.split", form, answer),
  );
  panel.classList.add("whole");
  return panel;
}

/** Text goes as it was typed, and the service reads it as it read the table's cells. */
function field({ column, type }, rows, id) {
  const isCategory = type === "category";
  const box = h("input", { autocomplete: "off", list: isCategory ? id : null, "aria-label": column });
  const seen = isCategory ? [...new Set(rows.map((row) => literal(row[column] ?? "")))].sort() : [];
  const choices =
    isCategory &&
    h(
      "datalist",
      { id },
      seen.slice(0, 200).map((value) => h("option", { value })),
    );
  const value = () => {
    if (!box.value.trim()) return null;
    try {
      return type === "array" ? JSON.parse(box.value) : type === "number" ? asNumber(box.value) : box.value;
    } catch {
      throw new Error(`Write ${column} as a list of numbers, such as [0.5, 1].`);
    }
  };
  // A box would drop a text's line breaks, and so join its words.
  const show = (cell) => (box.value = type === "text" ? cell.replace(/[\r\n]+/g, " ") : literal(cell));
  return {
    column,
    show,
    value,
    element: h("label.field", h("span", { title: column }, column), box, choices),
  };
}

// The form shows 1.5 as "1.5", which as text would be read by the table's own decimal mark.
const asNumber = (typed) => (Number.isFinite(Number(typed)) ? Number(typed) : typed);

function classes(model, { label, value, probabilities }) {
  const color = (name) =>
    seriesColor(
      Math.max(
        0,
        model.classes.findIndex((each) => fold(each) === fold(name)),
      ),
    );
  const ranked = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  const entry = ([name, share]) => ({ name, share, figure: percent(share), color: color(name) });
  return [
    verdict(targetsOf(model.spec)[0], String(label)),
    value != null && verdict("expected value", number(value, 3)),
    bars(ranked.slice(0, MOST_SHOWN).map(entry)),
  ];
}

function values(model, { value, std }) {
  const [numbers, spreads] = [value, std ?? []].map((each) => [each].flat(Infinity));
  return outputNames(model, numbers.length)
    .slice(0, MOST_SHOWN)
    .map((name, n) =>
      verdict(name, number(numbers[n]) + (n in spreads ? ` ± ${number(spreads[n], 2)}` : "")),
    );
}

const verdict = (name, text) => h("p.verdict", h("span.muted", name), h("b", text));
