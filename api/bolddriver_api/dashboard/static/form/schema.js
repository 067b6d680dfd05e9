// Builds a form from a JSON Schema, so that a new field or optimizer in the API needs no change here.
//
// Each control is { element, value() }. An empty one has the value undefined, which leaves that field out of
// the request, so that the service chooses it.

import { button, fill, h } from "../lib/dom.js";
import { capital, words } from "../lib/format.js";
import { prose } from "../parts/layout.js";
import { choicesOf, Doubt, read, written } from "./values.js";

/**
 * Makes a form for the schema's fields, but for those in `omit`, and fills it in from `initial`.
 *
 * `omit` names a field within another as in `validation/horizon`.
 * `at` is the JSON Pointer to the schema's object, where that is part of a larger request.
 */
export function schemaForm(schema, { initial, omit, at = "" }) {
  const form = fields(schema, initial, at, omit);
  return {
    ...form,

    /** Shows in each empty control what the service would fill in. */
    showDefaults(resolved) {
      for (const control of form.element.querySelectorAll("input[data-pointer], select")) {
        const steps = control.dataset.pointer.slice(at.length).split("/").slice(1);
        const value = steps.reduce((part, step) => part?.[step], resolved);
        const text = value == null ? "" : written(value);
        if (control.options)
          control.options[0].text = text && !control.value ? `default (${text})` : "default";
        else control.placeholder = text;
      }
    },
  };
}

function control(name, schema, initial, pointer, omit) {
  const choices = choicesOf(schema);
  const only = choices.length === 1 ? choices[0] : {};
  const about = { name, pointer, description: schema.description };
  if (only.discriminator) return group(about, variant(only, initial, pointer));
  if (only.items?.discriminator) return group(about, variantList(only.items, initial, pointer));
  if (only.properties) {
    const inner = fields(only, initial, pointer, omit);
    // Null needs a control only where it means something else than leaving the field out.
    return group(about, schema["x-null-is-a-choice"] ? orNull(inner, initial) : inner);
  }
  if (only.type === "object") return group(about, pairs(name, initial));
  if (only.enum || only.type === "boolean") return choice(about, only.enum ?? [true, false], initial);
  return text(about, schema, initial);
}

function fields(schema, initial, pointer, omit = []) {
  const within = (name) =>
    omit.filter((path) => path.startsWith(`${name}/`)).map((path) => path.slice(name.length + 1));
  const controls = Object.entries(schema.properties)
    .filter(([name]) => !omit.includes(name))
    .map(([name, field]) => [
      name,
      control(name, field, initial?.[name], `${pointer}/${name}`, within(name)),
    ]);
  const elements = controls.map(([, { element }]) => element);
  const isGroup = (element) => element.matches("fieldset");
  return {
    element: h(
      "div.fields",
      elements.toSorted((a, b) => isGroup(a) - isGroup(b)),
    ),
    value() {
      const given = controls
        .map(([name, each]) => [name, each.value()])
        .filter(([, set]) => set !== undefined);
      return given.length ? Object.fromEntries(given) : undefined;
    },
  };
}

function group({ name, pointer, description }, { element, value }) {
  const about = description && h("small", prose(description));
  return {
    element: h(
      "fieldset",
      { "data-pointer": pointer, "aria-label": words(name) },
      h("legend", capital(words(name))),
      about,
      element,
    ),
    value,
  };
}

function orNull(inner, initial) {
  const onchange = () => (inner.element.hidden = none.checked);
  const none = h("input", { type: "checkbox", checked: initial === null, onchange });
  onchange();
  return {
    element: h("div.stack", inner.element, h("label.inline", none, "None (null)")),
    value: () => (none.checked ? null : inner.value()),
  };
}

/**
 * Makes a control for a choice between kinds of object, which their `type` tells apart.
 *
 * Where the schema names a usual kind in `x-untyped`, its fields can be set without choosing a type.
 */
function variant(schema, initial, pointer) {
  const kinds = new Map(schema.oneOf.map((kind) => [kind.properties.type.const, kind]));
  const type = choice({ name: "type", pointer: `${pointer}/type` }, [...kinds.keys()], initial?.type);
  const usual = kinds.get(schema["x-untyped"]);
  const fits = ({ properties }) => Object.keys(initial ?? {}).every((name) => name in properties);
  const untyped = usual && !initial?.type ? [usual, ...kinds.values()].find(fits) : usual;
  const settings = h("div.stack");
  const kind = () => kinds.get(type.value()) ?? untyped;
  // Each type keeps its fields, so that trying another loses nothing that was typed.
  const forms = new Map();
  const inner = () => {
    const name = type.value();
    if (kind() && !forms.has(name)) {
      forms.set(name, fields(kind(), initial?.type === name ? initial : {}, pointer, ["type"]));
    }
    return forms.get(name);
  };
  const showSettings = () =>
    fill(settings, kind()?.description && h("small", prose(kind().description)), inner()?.element);
  type.element.onchange = showSettings;
  showSettings();
  return {
    element: h("div.stack", h("div.fields", type.element), settings),
    value: () => (type.value() ? { type: type.value(), ...inner().value() } : inner()?.value()),
  };
}

/** Makes a control for a list of such objects, as the callbacks are. */
function variantList(schema, initial, pointer) {
  const items = new Map();
  const list = h("div.stack");
  const add = (value) => {
    const item = variant(schema, value, `${pointer}/${items.size}`);
    const drop = () => {
      items.delete(row);
      row.remove();
      list.dispatchEvent(new Event("change", { bubbles: true }));
    };
    const row = h("div.item", item.element, button("Remove", drop, ".small"));
    items.set(row, item);
    list.append(row);
  };
  // Each field's pointer holds its item's position, so all are renumbered after a removal.
  list.onchange = () => {
    [...items.keys()].forEach((row, position) => {
      for (const { dataset } of row.querySelectorAll("[data-pointer]")) {
        dataset.pointer = dataset.pointer.replace(/\/\d+\//, `/${position}/`);
      }
    });
  };
  initial?.forEach(add);

  const editor = h("div.stack", { hidden: !initial }, list, h("div", button("Add one", add, ".small")));
  const onchange = () => (editor.hidden = !own.checked);
  const own = h("input", { type: "checkbox", checked: Boolean(initial), onchange });
  return {
    element: h("div.stack", h("label.inline", own, "Use my own list"), editor),
    value: () => (own.checked ? [...items.values()].map((item) => item.value()).filter(Boolean) : undefined),
  };
}

/** Makes a control for texts by key, as the tags are. A key that comes twice would lose a text. */
function pairs(name, initial) {
  const list = h("div.stack");
  const add = ([key, text] = ["", ""]) => {
    const inputs = Object.entries({ key, text }).map(([part, value]) =>
      h("input", { value, placeholder: part, autocomplete: "off", "aria-label": `${name} ${part}` }),
    );
    const drop = () => {
      row.remove();
      list.dispatchEvent(new Event("change", { bubbles: true }));
    };
    const row = h("div.setting", { inputs }, inputs, button("Remove", drop, ".quiet"));
    list.append(row);
  };
  Object.entries(initial ?? {}).forEach(add);

  function value() {
    const given = new Map();
    for (const { inputs } of list.children) {
      const [key, text] = inputs.map((input) => input.value.trim());
      if (key || text) given.set(key, given.has(key) ? new Doubt(text, `The key ${key} comes twice.`) : text);
    }
    return given.size ? Object.fromEntries(given) : undefined;
  }

  return { element: h("div.stack", list, h("div", button(`Add ${name}`, add, ".small"))), value };
}

function labelled({ name, pointer, description }, input) {
  input.dataset.pointer = pointer;
  input.ariaLabel = words(pointer.slice(1).replaceAll("/", " "));
  input.ariaDescription = description ?? null;
  return h(
    "label.field",
    h("span", capital(words(name))),
    input,
    description && h("small", prose(description)),
  );
}

function choice(about, values, initial) {
  const options = values.map((value) => h("option", { selected: value === initial }, String(value)));
  const select = h("select", h("option", { value: "" }, "default"), options);
  return { element: labelled(about, select), value: () => values[select.selectedIndex - 1] };
}

function text(about, schema, initial) {
  const input = h("input", { value: initial == null ? "" : written(initial), autocomplete: "off" });
  return {
    element: labelled(about, input),
    value: () => (input.value.trim() ? read(input.value, schema) : undefined),
  };
}
