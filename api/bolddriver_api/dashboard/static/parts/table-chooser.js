// A menu from which the person chooses one of the latest data sets.

import { list } from "../lib/api.js";
import { fill, h, report } from "../lib/dom.js";
import { ago, counted } from "../lib/format.js";

const MOST_TABLES = 100;

/** Has every menu on the page fetch the data sets again, as after an upload. */
export const reloadTableChoosers = () => dispatchEvent(new Event("tables"));

/** Makes the menu, with `none` as its empty choice. `load()` fills it, and `chosen()` gives the data set. */
export function tableChooser(label, none, signal) {
  const select = h("select", { "aria-label": label }, h("option", { value: "" }, none));
  let tables = [];

  async function load() {
    tables = (await list("v1/datasets", MOST_TABLES, signal)).entries;
    const option = ({ id, name, rows, created_at }) =>
      h(
        "option",
        { value: id, selected: id === select.value },
        `${name} (${counted(rows, "row")}, ${ago(created_at)})`,
      );
    fill(select, select.options[0], tables.map(option));
  }

  addEventListener("tables", () => load().catch(report), { signal });
  const chosen = () => tables.find(({ id }) => id === select.value);

  return h("label.inline", { chosen, load }, h("span", label), select);
}
