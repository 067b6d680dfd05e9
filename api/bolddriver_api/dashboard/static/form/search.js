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
    hint: "List the values to try, such as 0.03, 0.1. Write layers as 64-64; 256.",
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
  /^(name|tags|dataset_id|target|task|validation|inputs|ignore|monotone|init_from|device|time_budget|vary|webhook_url)\b/;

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
  const common = optionsOf(schema, {
    initial,
    omit: ["name", "tags", "base", "search", "webhook_url"],
    at: "/sweep",
  });
  // Each kind of search keeps its fields, so that looking at another loses nothing that was typed.
  const forms = new Map();
  let latest;

  /** Gives the settings that a kind of search starts with: those typed for the last kind, if they suit it. */
  function startingSpace(type) {
    const { space } = SEARCHES[type];
    const typed = latest?.space.value();
    const isEdited = typed && JSON.stringify(typed) !== JSON.stringify(SEARCHES[latest.type].space);
    const suits = ["grid", "random"].includes(type) && Object.values(typed ?? {}).every(Array.isArray);
    return isEdited && suits ? typed : space;
  }

  function formFor(type, given) {
    const own = schema.properties.search.oneOf.find((each) => each.properties.type.const === type);
    // A capacity search has both of its settings, even if the request names only one.
    const start = type === "capacity" ? { ...SEARCHES.capacity.space, ...given?.space } : given?.space;
    return {
      type,
      space: spaceEditor(settings, start ?? startingSpace(type), type),
      options: optionsOf(own, { initial: given, omit: ["type", "space"], at: "/sweep/search" }),
    };
  }

  function current(given) {
    if (!forms.has(kind.value)) forms.set(kind.value, formFor(kind.value, given?.search));
    return (latest = forms.get(kind.value));
  }

  function show(given) {
    if (!kind.value) return fill(element);
    const { space, options } = current(given);
    const details = h(
      "details",
      { open: Boolean(options.value() ?? common.value()) },
      h("summary", "Options"),
      h("div.fields.joined", options.element, common.element),
    );
    const panel = card({ title: "Settings to try", hint: SEARCHES[kind.value].hint }, space.element, details);
    panel.dataset.pointer = "/sweep";
    fill(element, panel);
  }

  function value() {
    if (!kind.value) return undefined;
    const { type, space, options } = current();
    return { search: { type, space: space.value(), ...options.value() }, ...common.value() };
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
