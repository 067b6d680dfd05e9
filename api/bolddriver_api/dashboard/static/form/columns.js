// The card that lists a table's columns on the training form.
//
// The person ticks those that are inputs, and can change each one's type and the direction of its effect. The
// findings from reading the table are shown below.

import { button, fill, h } from "../lib/dom.js";
import { count, literal } from "../lib/format.js";
import { findingsList } from "../parts/layout.js";
import { table } from "../parts/table.js";

const TYPES = ["number", "category", "date", "text"];
const COLUMNS_AT_ONCE = 100;

/**
 * Makes the card, which has a method `update`.
 *
 * `reread(options)` has the service read the table again, and gives the error if that is refused.
 */
export function columnsCard(source, { inputs, monotone, targets, reread }) {
  let shown = COLUMNS_AT_ONCE;
  const refusals = new Map();
  const current = (name) => source.dataset.columns.find((column) => column.name === name);

  const role = ({ name }) => {
    if (targets().includes(name)) return h("span.status", { "data-status": "target" }, "Target");
    const onchange = ({ target }) => inputs.tick(current(name), target.checked);
    return h("input", { type: "checkbox", value: name, onchange, "aria-label": `Use ${name}` });
  };
  const title = ({ name, identifier }) => [
    h("span.name", name),
    identifier && h("span.tag", { title: "It only tells rows apart" }, "id"),
    refusals.has(name) && h("small.refusal", { role: "alert" }, refusals.get(name)),
  ];
  const type = (column) => {
    if (!TYPES.includes(column.type)) return `${column.type} ${column.shape?.join(" × ") ?? ""}`;
    const onchange = async (event) => {
      event.stopPropagation();
      refusals.delete(column.name);
      const refusal = await reread({ types: { [column.name]: event.target.value } });
      if (!refusal) return;
      event.target.value = column.type;
      refusals.set(column.name, refusal.message);
      update();
    };
    const options = TYPES.map((each) => h("option", { defaultSelected: each === column.type }, each));
    return h("select.small", { onchange, "aria-label": `Type of ${column.name}` }, options);
  };
  const examples = ({ name, type }) => {
    const cells = type === "array" ? [] : source.rows.map((row) => row[name]).filter((cell) => cell != null);
    return [...new Set(cells.map(literal))].slice(0, 4).join(", ");
  };
  const list = table(
    [
      { title: "Input", kind: ".narrow", cell: role },
      { title: "Column", cell: title },
      { title: "Type", cell: type },
      { title: "Effect", cell: monotone.menu },
      { title: "Missing", kind: ".number.roomy", cell: (column) => count(column.missing) },
      { title: "Distinct", kind: ".number.roomy", cell: (column) => count(column.distinct) },
      { title: "Examples", kind: ".roomy.muted.cut", cell: examples },
    ],
    { key: (column) => column.name },
  );

  const notes = h("div.inset.stack");
  const more = button("Show more columns", () => update((shown += 10 * COLUMNS_AT_ONCE)), ".quiet");
  function update() {
    const { columns, findings } = source.dataset;
    const visible = new Map(columns.slice(0, shown).map((column) => [column.name, column]));
    list.show([...visible.values()]);
    for (const box of list.querySelectorAll("input")) box.checked = inputs.has(visible.get(box.value));
    more.hidden = shown >= columns.length;
    fill(notes, findingsList(findings));
  }
  const about = { update, "aria-label": "Columns", "data-pointer": "/inputs" };
  return h("section.card.flush.dense", about, list, more, notes);
}
