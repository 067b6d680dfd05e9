// The training form's own fields, such as menus of columns and amounts with a unit.

import { fill, h } from "../lib/dom.js";
import { Doubt, read } from "./values.js";

const SECONDS_IN = { seconds: 1, minutes: 60, hours: 3600 };

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

/**
 * Makes the menu of targets, as { element, value(), update() }.
 *
 * Call `update` after the table has been read again, since that may rename its columns.
 */
export function targetField(source, initial) {
  const select = h("select", { "aria-label": "Column to predict", "data-pointer": "/target" });
  let targets = [];
  const value = () => targets[select.selectedIndex - 1];
  const another = h("select", { "aria-label": "Add a target" });

  function offer(chosen) {
    const names = source.dataset.columns.map(({ name }) => name);
    // A list of several targets is one more entry of the menu.
    targets = [...new Set([initial, chosen].filter(Array.isArray)), ...names];
    const none = h("option", { value: "", disabled: true }, "Choose a column");
    fill(
      select,
      none,
      targets.map((each) => h("option", [each].flat().join(", "))),
    );
    select.selectedIndex = targets.indexOf(chosen) + 1;
    offerOthers();
  }

  function offerOthers() {
    const chosen = [value() ?? []].flat();
    const others = source.dataset.columns.filter(({ name }) => !chosen.includes(name));
    fill(
      another,
      h("option", { value: "" }, "Add a target"),
      others.map(({ name }) => h("option", { value: name }, name)),
    );
    another.hidden = !chosen.length;
  }

  select.onchange = offerOthers;
  another.onchange = () => offer([value(), another.value].flat());
  offer(initial);
  const element = h("div.fields.wide.targets", field("Column to predict", select), another);
  return { element, value, update: () => offer(value()) };
}

export function nameField(initial) {
  const input = h("input", {
    value: initial ?? "",
    maxLength: 200,
    autocomplete: "off",
    placeholder: "optional, for the list of jobs",
    "aria-label": "Name",
    "data-pointer": "/name",
  });
  return { element: field("Name", input), value: () => input.value.trim() || undefined };
}

/**
 * Makes a menu of the columns that have one of these `types`, as { element, value(), update(), nameNone() }.
 *
 * It never offers a target. `none` is the text of the entry that chooses no column.
 */
export function columnField(source, targets, { label, hint, pointer, types, none, initial }) {
  const nothing = h("option", { value: "" }, none);
  const select = h("select", { "aria-label": label, "data-pointer": pointer });
  let offered;

  function offer(chosen) {
    // A chosen column stays although its type has changed, so that the service can say why it will not do.
    const names = source.dataset.columns
      .filter(({ name, type }) => (types.includes(type) || name === chosen) && !targets().includes(name))
      .map(({ name }) => name);
    // Filling a menu closes it, and the form may be updated while the person has it open.
    if (JSON.stringify(names) === offered) return;
    offered = JSON.stringify(names);
    fill(
      select,
      nothing,
      names.map((name) => h("option", { value: name }, name)),
    );
    select.value = names.includes(chosen) ? chosen : "";
  }

  offer(initial);
  return {
    element: field(label, select, hint),
    value: () => select.value || undefined,
    update: () => offer(select.value),
    nameNone: (text) => (nothing.text = text),
  };
}

/** Makes a field for a number with a menu of units beside it, as { element, amount(), unit }. */
export function amountField({ label, hint, pointer, placeholder, units, amount, unit }) {
  const input = h("input", {
    value: amount ?? "",
    inputMode: "decimal",
    autocomplete: "off",
    placeholder,
    "aria-label": label,
    "data-pointer": pointer,
  });
  const options = units.map((each) => h("option", { selected: each === unit }, each));
  const menu = h("select", { "aria-label": `Unit of ${label.toLowerCase()}` }, options);
  return {
    element: field(label, h("div.amount", input, menu), hint),
    amount: () => (input.value.trim() ? read(input.value, { type: "number" }) : undefined),
    unit: menu,
  };
}

export function budgetField(initial) {
  const units = Object.keys(SECONDS_IN);
  const isGiven = typeof initial === "number";
  const unit = isGiven
    ? (units.findLast((each) => initial % SECONDS_IN[each] === 0) ?? "seconds")
    : "minutes";
  const budget = amountField({
    label: "Time budget",
    hint: "With more time, it tries many networks and blends the best.",
    pointer: "/time_budget",
    placeholder: "none",
    units,
    unit,
    amount: isGiven ? initial / SECONDS_IN[unit] : initial,
  });

  function value() {
    const amount = budget.amount();
    if (typeof amount === "number") return amount * SECONDS_IN[budget.unit.value];
    return amount === undefined
      ? undefined
      : new Doubt(amount, "It should be a number. The unit is beside it.");
  }

  return { element: budget.element, value };
}
