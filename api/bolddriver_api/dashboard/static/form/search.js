// The part of the form that makes a job into a sweep: the kind of search, and its options.

import { fill, h } from "../lib/dom.js";
import { card } from "../parts/layout.js";
import { schemaForm } from "./schema.js";
import { spaceEditor } from "./space.js";
import { choicesOf } from "./values.js";

// These are the kinds of search. Each starts with a `space` of values around the default recipe's.
const SEARCHES = {
  grid: {
    label: "Every combination of some values",
    hint: "List the values to try, such as 0.03, 0.1. Write layers as 64-64, 256.",
    space: { "optimizer.learning_rate": [0.03, 0.1, 0.3], "regularization.dropout": [0, 0.15, 0.3] },
  },
  random: {
    label: "Random draws",
    hint: "List the values to draw from, or give a range such as 0.01 to 0.3. With (log), each power of ten is drawn as often.",
    space: {
      "optimizer.learning_rate": { min: 0.01, max: 0.3, log: true },
      "regularization.dropout": { min: 0, max: 0.4 },
    },
  },
  decades: {
    label: "The best power of ten",
    hint: "Give each setting a value to start from.",
    space: { "optimizer.learning_rate": 0.1 },
  },
  capacity: {
    label: "The smallest network that will do",
    hint: "Give three or more sizes, and three or more shares of the rows.",
    space: { "network.hidden": [[2], [4], [8], [16], [32], [64]], subset: [0.25, 0.5, 1] },
  },
};
/** A sweep cannot vary these fields of a job. */
const FIXED =
  /^(name|dataset_id|target|task|validation|inputs|ignore|monotone|init_from|device|time_budget|vary|webhook_url)\b/;

/**
 * Makes this part of the form, as { kind, element, value() }.
 *
 * `kind` is the menu of searches, and `element` holds the chosen one's card. `value` gives the sweep's
 * fields, or undefined if no search is chosen.
 */
export function searchForm(schema, initial) {
  const settings = new Map(settingsIn(schema.properties.base).filter(([path]) => !FIXED.test(path)));
  const types = Object.keys(SEARCHES);
  const option = (type) =>
    h("option", { value: type, selected: type === initial?.search.type }, SEARCHES[type].label);
  const kind = h(
    "select",
    { onchange: () => show(), "aria-label": "Search for better settings" },
    h("option", { value: "" }, "No, train one model"),
    types.map(option),
  );
  const element = h("div.stack");
  let parts = [];

  function show(given) {
    if (!kind.value) return fill(element);
    const { hint, space } = SEARCHES[kind.value];
    const own = schema.properties.search.oneOf.find((each) => each.properties.type.const === kind.value);
    // A capacity search has both of its settings, even if the request names only one.
    const start = kind.value === "capacity" ? { ...space, ...given?.search.space } : given?.search.space;
    parts = [
      spaceEditor(settings, start ?? space, kind.value),
      optionsOf(own, { initial: given?.search, omit: ["type", "space"], at: "/sweep/search" }),
      optionsOf(schema, { initial: given, omit: ["name", "base", "search", "webhook_url"], at: "/sweep" }),
    ];
    const options = h(
      "details",
      { open: Boolean(parts[1].value() ?? parts[2].value()) },
      h("summary", "Options"),
      h("div.fields.joined", parts[1].element, parts[2].element),
    );
    const panel = card({ title: "Settings to try", hint }, parts[0].element, options);
    panel.dataset.pointer = "/sweep";
    fill(element, panel);
  }

  function value() {
    if (!kind.value) return undefined;
    const [space, search, options] = parts.map((part) => part.value());
    return { search: { type: kind.value, space, ...search }, ...options };
  }

  show(initial);
  return { kind, element, value };
}

function optionsOf(schema, about) {
  const form = schemaForm(schema, about);
  form.showDefaults(
    Object.fromEntries(Object.entries(schema.properties).map(([name, field]) => [name, field.default])),
  );
  return form;
}

/** Lists the settings in a schema, as pairs of a dotted path and that field's schema. */
function settingsIn(schema, path = []) {
  const [first] = choicesOf(schema);
  if (first.oneOf) {
    const types = [[...path, "type"].join("."), { type: "string" }];
    return [...first.oneOf.flatMap((kind) => settingsIn(kind, path)), types];
  }
  if (first.items?.oneOf) {
    const own = (kind) => settingsIn(kind, [...path, kind.properties.type.const]);
    return first.items.oneOf.flatMap(own).filter(([name]) => !name.endsWith(".type"));
  }
  if (!first.properties) return [[path.join("."), schema]];
  return Object.entries(first.properties).flatMap(([name, field]) => settingsIn(field, [...path, name]));
}
