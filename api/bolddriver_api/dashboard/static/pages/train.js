// A data set's columns, and the form that trains on them.

import { get, patch, post, requestSchema } from "../lib/api.js";
import { button, fill, h, report } from "../lib/dom.js";
import { bytes, count, counted, literal, nameOf, recipeOf } from "../lib/format.js";
import { card, deleteButton, findingsList, pageHead, problem } from "../parts/layout.js";
import { schemaForm } from "../parts/schema-form.js";
import { table } from "../parts/table.js";

const TYPES = ["number", "category", "date", "text"];
const COLUMNS_AT_ONCE = 100;

/** With `?like=JOB`, the form starts from that job's spec. */
export async function trainPage({ id, query, signal }) {
  const like = query.get("like")?.match(/^\w+$/)?.[0];
  const [dataset, schema, earlier] = await Promise.all([
    get(`v1/datasets/${id}`, signal),
    requestSchema("/v1/jobs"),
    like && get(`v1/jobs/${like}`, signal),
  ]);
  const initial = earlier?.spec;
  const ignored = new Set(initial?.ignore);
  const targets = dataset.columns.map((column) => column.name);
  if (Array.isArray(initial?.target)) targets.unshift(initial.target);

  const option = (each) => h("option", { selected: each === initial?.target }, [each].flat().join(", "));
  const target = h(
    "select",
    { required: true, "aria-label": "Column to predict" },
    h("option", { value: "", disabled: true, selected: !initial }, "Choose a column"),
    targets.map(option),
  );
  const name = h("input", {
    maxLength: 200,
    autocomplete: "off",
    value: initial?.name ?? "",
    placeholder: "optional",
  });
  const omit = ["name", "dataset_id", "target", "inputs", "ignore"];
  const advanced = schemaForm(schema, { initial, omit });
  const plan = h("div.stack", { role: "status" });
  const chosen = () => [targets[target.selectedIndex - 1] ?? []].flat();
  const spec = () => ({
    name: name.value.trim() || undefined,
    dataset_id: id,
    target: targets[target.selectedIndex - 1],
    ignore: [...ignored].filter((column) => !chosen().includes(column)),
    ...advanced.value(),
  });
  const refuse = (error) => {
    if (error.name === "AbortError") return;
    fill(plan, problem(error.message));
    advanced.showFaults(error.faults ?? []);
  };

  let checking = new AbortController();
  let idempotencyKey;
  async function check() {
    idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
    columns.update();
    checking.abort();
    checking = new AbortController();
    if (!chosen().length) return;
    try {
      const resolved = await post("v1/jobs?validate_only=true", spec(), { signal: checking.signal });
      fill(plan, summary(resolved.spec), findingsList(resolved.findings));
      advanced.showDefaults(resolved.spec);
      advanced.showFaults([]);
    } catch (error) {
      refuse(error);
    }
  }

  async function onsubmit(event) {
    event.preventDefault();
    try {
      // A second click then gets the same job.
      const job = await post("v1/jobs", spec(), { headers: { "Idempotency-Key": idempotencyKey } });
      location.hash = `#/jobs/${job.id}`;
    } catch (error) {
      refuse(error);
    }
  }

  const columns = await columnsCard(dataset, { ignored, chosen, retyped: check }, signal);
  check();
  const size = [counted(dataset.rows, "row"), counted(dataset.columns.length, "column"), bytes(dataset.size)];
  const question = `Delete ${dataset.name}? Models that were trained on it stay.`;
  return [
    pageHead({
      title: dataset.name,
      about: size.join(" · "),
      actions: deleteButton(`v1/datasets/${id}`, question, "#/data"),
    }),
    h(
      "form.train",
      { onsubmit, onchange: check },
      card(
        { title: "Train a model", hint: initial && `Starting from the settings of ${nameOf(initial)}` },
        h("label.field", h("span", "Column to predict"), target),
        h("label.field", h("span", "Name"), name),
        h("button.primary.large", "Train"),
        plan,
      ),
      h(
        "div.stack",
        columns,
        h("details.card", { open: Boolean(initial) }, h("summary", "Advanced"), advanced.element),
      ),
    ),
  ];
}

function summary(spec) {
  const { folds, fraction, dataset_id } = spec.validation ?? {};
  const heldOut = fraction ? `${+(100 * fraction).toFixed(1)}% of the rows` : dataset_id && "another table";
  const facts = {
    Task: spec.task,
    Recipe: recipeOf(spec),
    Validation: folds ? `${folds} folds` : (heldOut ?? "none"),
    Epochs: `up to ${count(spec.epochs)}`,
  };
  return h(
    "dl.facts",
    Object.entries(facts).map(([name, fact]) => [h("dt", name), h("dd", fact)]),
  );
}

async function columnsCard(dataset, { ignored, chosen, retyped }, signal) {
  const path = `v1/datasets/${dataset.id}`;
  const preview = async () => (await get(`${path}/preview?limit=20&spread=true`, signal)).rows;
  let rows = await preview();
  let shown = COLUMNS_AT_ONCE;

  const role = ({ name }) => {
    if (chosen().includes(name)) return h("span.status", { "data-status": "target" }, "Target");
    const onchange = ({ target }) => ignored[target.checked ? "delete" : "add"](name);
    return h("input", {
      type: "checkbox",
      checked: !ignored.has(name),
      onchange,
      "aria-label": `Use ${name}`,
    });
  };
  const type = (column) => {
    if (!TYPES.includes(column.type)) return `${column.type} ${column.shape?.join(" × ") ?? ""}`;
    const onchange = async (event) => {
      event.stopPropagation();
      try {
        dataset = await patch(path, { types: { [column.name]: event.target.value } });
        rows = await preview();
        retyped();
      } catch (error) {
        event.target.value = column.type;
        report(error);
      }
    };
    const options = TYPES.map((each) => h("option", { defaultSelected: each === column.type }, each));
    return h("select.small", { onchange, "aria-label": `Type of ${column.name}` }, options);
  };
  const examples = ({ name, type }) => {
    const cells = type === "array" ? [] : rows.map((row) => row[name]).filter((cell) => cell != null);
    return [...new Set(cells.map(literal))].slice(0, 4).join(", ");
  };
  const list = table(
    [
      { title: "Input", kind: ".narrow", cell: role },
      { title: "Column", cell: (column) => h("span.name", column.name) },
      { title: "Type", cell: type },
      { title: "Missing", kind: ".number.roomy", cell: (column) => count(column.missing) },
      { title: "Distinct", kind: ".number.roomy", cell: (column) => count(column.distinct) },
      { title: "Examples", kind: ".roomy.muted.cut", cell: examples },
    ],
    { key: (column) => column.name },
  );

  const notes = h("div.inset");
  const more = button("Show more columns", () => update((shown += 10 * COLUMNS_AT_ONCE)), ".quiet");
  function update() {
    list.show(dataset.columns.slice(0, shown));
    more.hidden = shown >= dataset.columns.length;
    fill(notes, findingsList(dataset.findings));
  }
  return h("section.card.flush.dense", { update, "aria-label": "Columns" }, list, more, notes);
}
