// The few fields of the training form that everyone fills in: the target, a name and a time budget.

import { fill, h } from "../lib/dom.js";
import { duration } from "../lib/format.js";

const BUDGETS = [30, 60, 120, 300, 900, 3600];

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
  const another = h("select.small", { "aria-label": "Add a target" });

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
  const element = h("div.stack", field("Column to predict", select), another);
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

export function budgetField(initial) {
  const budgets = [...new Set([...BUDGETS, initial ?? BUDGETS[0]])].sort((a, b) => a - b);
  const select = h(
    "select",
    { "aria-label": "Time budget", "data-pointer": "/time_budget" },
    h("option", { value: "" }, "None: one quick model"),
    budgets.map((seconds) =>
      h("option", { value: seconds, selected: seconds === initial }, duration(seconds)),
    ),
  );
  const hint = "With more time, it tries many networks and blends the best.";
  return { element: field("Time budget", select, hint), value: () => Number(select.value) || undefined };
}
