// The menus in the table of columns that make the prediction monotone in a number or a date.

import { h } from "../lib/dom.js";

const DIRECTIONS = ["increasing", "decreasing"];
const ORDERED_TYPES = ["number", "date"];

/**
 * Keeps the direction that the person chose for each column, starting from a request's `monotone`.
 *
 * `menu(column, isInput)` makes that column's control, and `value()` gives the request's field.
 */
export function monotoneMenus(source, initial) {
  const chosen = new Map(Object.entries(initial ?? {}));
  return {
    menu({ name, type }, isInput) {
      // A column that has become a category keeps its menu, so that the service's objection can be met.
      if (!chosen.get(name) && !(ORDERED_TYPES.includes(type) && isInput)) return null;
      const onchange = ({ target }) => chosen.set(name, target.value);
      const option = (each) => h("option", { selected: each === chosen.get(name) }, each);
      const options = [h("option", { value: "" }, "any"), ...DIRECTIONS.map(option)];
      return h("select.small", { onchange, "aria-label": `Effect of ${name}` }, options);
    },

    value() {
      const names = source.dataset.columns.map(({ name }) => name).filter((name) => chosen.get(name));
      // An empty object drops the constraints of the model in `init_from`, which would be kept otherwise.
      if (!names.length && !initial) return undefined;
      return Object.fromEntries(names.map((name) => [name, chosen.get(name)]));
    },
  };
}
