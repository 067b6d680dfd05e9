// The page of one data set, with the form that starts a job or a sweep on it.
//
// After each change the form is posted as a dry run. The service answers with the spec that it would train,
// or with what is wrong, and the page shows that. So the dashboard holds no copy of the service's rules.

import { budgetField, field, nameField, targetField } from "../form/basics.js";
import { remember, startingPoint, submit } from "../form/choices.js";
import { columnsCard } from "../form/columns.js";
import { clearFaults, linkFields, showFaults } from "../form/faults.js";
import { Inputs } from "../form/inputs.js";
import { monotoneMenus } from "../form/monotone.js";
import { planOf } from "../form/plan.js";
import { readingCard } from "../form/reading.js";
import { schemaForm } from "../form/schema.js";
import { searchForm } from "../form/search.js";
import { openSource } from "../form/source.js";
import { requestSchema } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { bytes, counted } from "../lib/format.js";
import { card, deleteButton, findingsList, loading, pageHead } from "../parts/layout.js";

const NOT_ADVANCED = ["name", "dataset_id", "target", "inputs", "ignore", "monotone", "time_budget"];
const NO_TARGET = {
  faults: [{ pointer: "/target", detail: "Choose the column that the model should predict." }],
};
const DRY_RUN = "?validate_only=true";

export async function trainPage({ id, query, signal }) {
  const [source, { choices: initial, hint }] = await Promise.all([
    openSource(id, signal),
    startingPoint(query, signal),
  ]);
  const target = targetField(source, initial.target);
  const name = nameField(initial.name);
  const budget = budgetField(initial.time_budget);
  const search = searchForm(await requestSchema("/v1/sweeps"), initial.sweep);
  const advanced = schemaForm(await requestSchema("/v1/jobs"), { initial, omit: NOT_ADVANCED });
  const inputs = new Inputs(source, initial);
  const targets = () => [target.value() ?? []].flat();
  const isInput = (column) => inputs.has(column) && !targets().includes(column.name);
  const monotone = monotoneMenus(source, initial.monotone, isInput);
  const columns = columnsCard(source, { inputs, monotone, targets, reread });
  const reading = readingCard(source, await requestSchema("/v1/datasets"), reread);
  const size = h("span");
  const plan = h("div.stack", { role: "status" });
  const start = button("Train", train, ".primary.large");
  let checking = new AbortController();
  let idempotencyKey;

  function choices() {
    const sweep = search.value();
    return {
      name: name.value(),
      dataset_id: id,
      target: target.value(),
      ...inputs.fields(targets()),
      monotone: monotone.value(),
      time_budget: sweep ? undefined : budget.value(),
      ...advanced.value(),
      sweep,
    };
  }

  function show() {
    const { dataset } = source;
    fill(
      size,
      [counted(dataset.rows, "row"), counted(dataset.columns.length, "column"), bytes(dataset.size)].join(
        " · ",
      ),
    );
    budget.element.hidden = Boolean(search.kind.value);
    start.textContent = search.kind.value ? "Start the sweep" : "Train";
    columns.update();
    reading.update();
    linkFields(form);
  }

  function refuse(error, options) {
    if (error.name === "AbortError") return;
    fill(plan, showFaults(form, error, options));
  }

  /** Posts the form as a dry run, and shows the plan or the faults. */
  async function check() {
    if (signal.aborted) return;
    idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
    checking.abort();
    checking = new AbortController();
    const chosen = choices();
    remember(chosen);
    show();
    if (source.busy) return fill(plan, loading("Reading the table again"));
    if (!chosen.target) return fill(plan);
    try {
      const options = { signal: checking.signal };
      const job = await submit({ ...chosen, sweep: undefined }, DRY_RUN, options);
      inputs.follow(job.spec);
      advanced.showDefaults(job.spec);
      const { findings } = chosen.sweep ? await submit(chosen, DRY_RUN, options) : job;
      clearFaults(form);
      fill(plan, planOf(job.spec, chosen.sweep), findingsList(findings));
      show();
    } catch (error) {
      refuse(error);
    }
  }

  async function reread(options) {
    const changed = source.change(options);
    check();
    const refusal = await changed.catch((error) => error);
    target.update();
    check();
    return refusal;
  }

  async function train() {
    // The job must not start on the table as it was, so this waits, and gives up if a change was refused.
    if (!(await source.settled()) || signal.aborted) return;
    checking.abort();
    if (!target.value()) return refuse(NO_TARGET, { focus: true });
    try {
      const chosen = choices();
      const work = await submit(chosen, "", { headers: { "Idempotency-Key": idempotencyKey } });
      location.hash = `#/${chosen.sweep ? "sweeps" : "jobs"}/${work.id}`;
    } catch (error) {
      refuse(error, { focus: true });
    }
  }

  // This is not a <form>, in which Enter in any field would start the job.
  const form = h(
    "div.train",
    { onchange: check, oninput: () => remember(choices()) },
    card(
      { title: "Train a model", hint },
      target.element,
      name.element,
      budget.element,
      field("Search for better settings", search.kind),
      start,
      plan,
    ),
    h(
      "div.stack",
      search.element,
      columns,
      reading,
      h("details.card", { open: Boolean(advanced.value()) }, h("summary", "Advanced"), advanced.element),
    ),
  );
  check();
  const question = `Delete ${source.dataset.name}? Models that were trained on it stay.`;
  const actions = deleteButton(`v1/datasets/${id}`, question, "#/data");
  return [pageHead({ title: source.dataset.name, about: size, actions }), form];
}
