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
  let latest;

  async function load() {
    const request = (latest = list("v1/datasets", MOST_TABLES, signal));
    const { entries } = await request;
    // A request that set out before an upload may come back after the one that followed it.
    if (request !== latest) return;
    tables = entries;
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
