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
  let ticked;
  const refusals = new Map();
  const current = (name) => source.dataset.columns.find((column) => column.name === name);

  const role = ({ name }) => {
    if (targets().includes(name)) return h("span.status", { "data-status": "target" }, "Target");
    const onchange = ({ target }) => inputs.tick([current(name)], target.checked);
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
      refusals.set(column.name, refusal.message);
      update();
    };
    // The menu is the same whatever is chosen, so that an update keeps it, and with it the keyboard's focus.
    const options = TYPES.map((each) => h("option", { selected: each === column.type }, each));
    return h(
      "select.small",
      { onchange, "data-type-of": column.name, "aria-label": `Type of ${column.name}` },
      options,
    );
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
      { title: "Effect", cell: (column) => monotone.menu(column, ticked.has(column.name)) },
      { title: "Missing", kind: ".number.roomy", cell: (column) => count(column.missing) },
      { title: "Distinct", kind: ".number.roomy", cell: (column) => count(column.distinct) },
      { title: "Examples", kind: ".roomy.muted.cut", cell: examples },
    ],
    { key: (column) => column.name },
  );

  const tally = h("span");
  const notes = h("div.inset.stack");
  const more = button("Show more columns", () => update((shown += 10 * COLUMNS_AT_ONCE)), ".quiet");
  function update() {
    const { columns, findings } = source.dataset;
    const visible = new Map(columns.slice(0, shown).map((column) => [column.name, column]));
    ticked = inputs.ticked();
    list.show([...visible.values()]);
    for (const box of list.querySelectorAll("input")) box.checked = ticked.has(box.value);
    // While the table is being read again, a menu shows the type that was asked for.
    for (const menu of source.busy ? [] : list.querySelectorAll("[data-type-of]")) {
      menu.value = visible.get(menu.dataset.typeOf).type;
    }
    fill(tally, `${count(ticked.size)} of ${count(columns.length - targets().length)} are ticked.`);
    more.hidden = shown >= columns.length;
    fill(notes, findingsList(findings));
  }

  const tool = (label, action) => {
    const act = () => {
      action();
      list.dispatchEvent(new Event("change", { bubbles: true }));
    };
    return button(label, act, ".small");
  };
  const head = h(
    "header",
    h(
      "div.heading",
      h("h2", "From which columns?"),
      h("p.muted", tally, " Untick what you will not know when you predict."),
    ),
    h(
      "div.row",
      tool("Tick all", () => inputs.tick(source.dataset.columns, true)),
      tool("Untick all", () => inputs.tick(source.dataset.columns, false)),
      tool("As suggested", () => inputs.reset()),
    ),
  );
  const body = h("div", { role: "group", "aria-label": "Columns", "data-pointer": "/inputs" }, list);
  return h(
    "section.card.flush.dense.inputs",
    { update, "aria-label": "From which columns?" },
    head,
    body,
    more,
    notes,
  );
}
