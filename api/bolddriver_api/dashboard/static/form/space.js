// Edits a sweep's search space. Each setting that it varies has a row, with the values to try as text.

import { button, h } from "../lib/dom.js";
import { literal } from "../lib/format.js";
import { pointerTo } from "./faults.js";
import { choicesOf, Doubt, fromJson, read } from "./values.js";

const LOG_SUFFIX = /\s*\(log\)$/;

/**
 * Makes the editor, as { element, value() }.
 *
 * `settings` maps each dotted path to its schema, and `type` is the kind of search.
 */
export function spaceEditor(settings, initial, type) {
  const paths = [
    ...new Set([...(type === "capacity" ? [] : settings.keys()), ...Object.keys(initial)]),
  ].sort();
  const list = h("div.stack");
  const rows = () => [...list.children];
  const taken = () => rows().map((row) => row.path.value);

  function add(chosen, values) {
    const path = h(
      "select",
      { "aria-label": "Setting" },
      paths.map((each) => h("option", { selected: each === chosen }, each)),
    );
    const text = h("input", {
      value: values === undefined ? "" : writeValues(values, type),
      autocomplete: "off",
    });
    const drop = () => {
      row.remove();
      mark();
      list.dispatchEvent(new Event("change", { bubbles: true }));
    };
    path.onchange = (event) => {
      // The values belonged to another setting, so they go. The form is checked once there are new ones.
      event.stopPropagation();
      text.value = "";
      mark();
    };
    const row = h(
      "div.setting",
      { path, text },
      path,
      h("div.field", text),
      button("Remove", drop, ".quiet"),
    );
    list.append(row);
    mark();
  }

  function mark() {
    const used = taken();
    for (const { path, text } of rows()) {
      for (const option of path.options) option.disabled = !option.selected && used.includes(option.value);
      text.dataset.pointer = pointerTo("sweep", "search", "space", path.value);
      text.ariaLabel = `values of ${path.value}`;
    }
    another.hidden = used.length === paths.length;
  }

  const free = () =>
    ["optimizer.weight_decay", "network.hidden", ...paths].find(
      (path) => paths.includes(path) && !taken().includes(path),
    );
  const another = h(
    "div",
    button("Add a setting", () => add(free()), ".small"),
  );
  for (const [path, values] of Object.entries(initial)) add(path, values);
  const entry = ({ path, text }) => [
    path.value,
    readValues(text.value.trim(), settings.get(path.value) ?? {}, type),
  ];
  return { element: h("div.stack", list, another), value: () => Object.fromEntries(rows().map(entry)) };
}

function writeValues(values, type) {
  if (type === "decades" || typeof values === "string") return literal(values);
  if (!Array.isArray(values)) return `${values.min} to ${values.max}${values.log ? " (log)" : ""}`;
  const areLayers = values.every(
    (value) => Array.isArray(value) && value.length && value.every(Number.isInteger),
  );
  if (areLayers) return values.map((layers) => layers.join("-")).join("; ");
  const arePlain = values.every((value) => typeof value !== "object");
  return values.map(arePlain ? literal : (value) => JSON.stringify(value)).join(", ");
}

function readValues(text, schema, type) {
  if (type === "decades") return read(text, schema);
  const [min, max, ...more] = text.replace(LOG_SUFFIX, "").split(" to ");
  if (more.length) return new Doubt(text, "A range has two ends, as in 0.01 to 0.3.");
  if (max) return { min: read(min, schema), max: read(max, schema), log: LOG_SUFFIX.test(text) };
  const nested = /[[{"]/.test(text) && fromJson(`[${text}]`);
  if (nested) return nested;
  const detail = doubtAbout(text, choicesOf(schema));
  if (detail) return new Doubt(text, detail);
  // If semicolons or a comma and a space separate the values, a bare comma is a decimal one: 0,1; 0,3.
  const separator = [/;/, /,\s/].find((each) => each.test(text)) ?? ",";
  const items = text.split(separator).map((item) => item.trim());
  const values = items.filter(Boolean).map((item) => read(item, schema));
  const doubt = values.find((value) => value instanceof Doubt);
  return doubt ? new Doubt(text, doubt.detail) : values;
}

/** Says why this list of values could be read in two ways, if it could. Semicolons always settle it. */
function doubtAbout(text, [{ type }]) {
  if (text.includes(";")) return undefined;
  // Elsewhere on the form, 64, 64 is two layers. Only hyphens show that here the commas separate trials.
  if (type === "array" && /\d[\s,]+\d/.test(text) && !/\d-\d/.test(text)) {
    return "That could be one network or several. Write 64-128 for two layers, or 64; 128 for two trials.";
  }
  if (/,\s/.test(text)) return undefined;
  const isDecimalComma = type === "number" && /\d,\d/.test(text) && !/[.e]/i.test(text);
  const isThousands = type === "integer" && /\d,\d{3}(?!\d)/.test(text);
  if (isDecimalComma || isThousands) {
    return "The comma could be part of a number, or separate two. Put a semicolon after each value.";
  }
  return undefined;
}
