// A sortable table whose rows can be updated while a person uses it.
//
// Each row is known by a key, and cells that have not changed keep their elements. So an update takes away
// neither the focus nor a tick.

import { arrange, h, refresh } from "../lib/dom.js";
import { compareValues } from "../lib/format.js";

/**
 * Makes a table, which has a method `show(rows)`.
 *
 * A column is { title, cell(row) }. It may have a `kind` (CSS classes), and `order(row)` to sort by.
 */
export function table(columns, { key = (row) => row.id, sortBy = null } = {}) {
  const body = h("tbody");
  let [rows, direction, shown] = [[], 1, new Map()];

  const sort = (column) => {
    direction = column === sortBy ? -direction : 1;
    sortBy = column;
    show(rows);
  };
  const headings = columns.map((column) => {
    const title = column.order
      ? h("button.sort", { onclick: () => sort(column) }, column.title)
      : column.title;
    return h(`th${column.kind ?? ""}`, { scope: "col" }, title);
  });

  function compare(first, second) {
    const [a, b] = [sortBy.order(first), sortBy.order(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    return direction * compareValues(a, b);
  }

  function show(newRows) {
    rows = newRows;
    const before = shown;
    shown = new Map();
    for (const row of sortBy ? rows.toSorted(compare) : rows) {
      const line = before.get(key(row)) ?? h("tr");
      refresh(
        line,
        columns.map((column) => h(`td${column.kind ?? ""}`, {}, column.cell(row))),
      );
      shown.set(key(row), line);
    }
    arrange(body, [...shown.values()]);
    const order = direction > 0 ? "ascending" : "descending";
    headings.forEach((heading, n) => (heading.ariaSort = columns[n] === sortBy ? order : null));
    return element;
  }

  const element = h("div.scroll", { show }, h("table.list", h("thead", h("tr", headings)), body));
  return element;
}
