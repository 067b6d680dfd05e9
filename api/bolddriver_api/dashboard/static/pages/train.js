// The page of one data set, with the form that starts a job or a sweep on it.
//
// After each change the form is posted as a dry run. The service answers with the spec that it would train,
// or with what is wrong, and the page shows that. So the dashboard holds no copy of the service's rules.

import { budgetField, columnField, field, nameField, targetField } from "../form/basics.js";
import { changedReading } from "../form/changed-reading.js";
import { objections, remember, startingPoint, submit } from "../form/choices.js";
import { columnsCard } from "../form/columns.js";
import { clearFaults, linkFields, showFaults } from "../form/faults.js";
import { Inputs } from "../form/inputs.js";
import { judgingOf } from "../form/judging.js";
import { monotoneMenus } from "../form/monotone.js";
import { planOf } from "../form/plan.js";
import { PURPOSE_FIELDS, purposeCard } from "../form/purpose.js";
import { readingCard } from "../form/reading.js";
import { schemaForm } from "../form/schema.js";
import { searchForm } from "../form/search.js";
import { openSource } from "../form/source.js";
import { isStale, requestSchema } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { bytes, counted } from "../lib/format.js";
import { card, deleteButton, findingsList, loading, pageHead, problem } from "../parts/layout.js";

const NOT_ADVANCED = [
  ...["name", "dataset_id", "target", "inputs", "ignore", "monotone", "time_budget", "row_weights"],
  ...PURPOSE_FIELDS,
];

export async function trainPage({ id, query, signal }) {
  const [source, start, jobs, sweeps, datasets] = await Promise.all([
    openSource(id, signal),
    startingPoint(query, signal),
    ...["/v1/jobs", "/v1/sweeps", "/v1/datasets"].map(requestSchema),
  ]);
  const size = h("span");
  const body = h("div");

  function showSize() {
    const { rows, columns, size: fileSize } = source.dataset;
    fill(size, [counted(rows, "row"), counted(columns.length, "column"), bytes(fileSize)].join(" · "));
  }

  const open = () =>
    fill(body, trainingForm(source, start, { jobs, sweeps, datasets }, { showSize, signal }));

  // The choices speak of the columns as they were read then, so the form waits until that is settled.
  if (start.reading && start.reading.digest !== source.dataset.reading.digest) {
    const before = start.reading.options;
    const restore = () => source.restore(source.dataset, before).then(open);
    const choice = changedReading({
      before,
      now: source.dataset.options,
      since: start.since,
      restore,
      accept: open,
    });
    fill(body, card({ title: "Which rows should it train on?" }, choice));
  } else open();
  showSize();
  const question = `Delete ${source.dataset.name}? Models that were trained on it stay.`;
  const actions = h(
    "div.row",
    h("a.button", { href: `#/tables/${id}` }, "Best jobs"),
    h("a.button.needs-full", { href: `#/cleanup/${id}` }, "Erase its rows"),
    deleteButton(`v1/datasets/${id}`, question, "#/data"),
  );
  return [pageHead({ title: source.dataset.name, about: size, actions }), body];
}

function trainingForm(source, { choices: initial, hint }, schemas, { showSize, signal }) {
  const target = targetField(source, initial.target);
  const targets = () => [target.value() ?? []].flat();
  const purpose = purposeCard(source, initial.validation, targets);
  const weights = columnField(source, targets, {
    label: "Row weights",
    hint: schemas.jobs.properties.row_weights.description,
    pointer: "/row_weights",
    types: ["number"],
    none: "none",
    initial: initial.row_weights,
  });
  const name = nameField(initial.name);
  const budget = budgetField(initial.time_budget);
  const search = searchForm(schemas.sweeps, initial.sweep);
  const advanced = schemaForm(schemas.jobs, { initial, omit: NOT_ADVANCED });
  const roles = () => ({ targets: targets(), auxiliary: [purpose.groupBy(), weights.value()] });
  const inputs = new Inputs(source, initial, roles);
  const monotone = monotoneMenus(source, initial.monotone);
  const columns = columnsCard(source, { inputs, monotone, targets, reread });
  const reading = readingCard(source, schemas.datasets, reread);
  const plan = h("div.stack", { role: "status" });
  const start = button("Train", train, ".primary.large");
  let checking = new AbortController();
  let idempotencyKey;

  function choices() {
    const sweep = search.value();
    const rest = advanced.value();
    return {
      name: name.value(),
      dataset_id: source.dataset.id,
      target: target.value(),
      ...inputs.fields(),
      monotone: monotone.value(),
      row_weights: weights.value(),
      time_budget: sweep ? undefined : budget.value(),
      ...rest,
      validation: purpose.addTo(rest?.validation),
      sweep,
    };
  }

  function show() {
    showSize();
    budget.element.hidden = Boolean(search.kind.value);
    start.textContent = search.kind.value ? "Start the sweep" : "Train";
    for (const part of [purpose, weights, columns, reading]) part.update();
    linkFields(form);
  }

  async function refuse(error, options) {
    if (error.name === "AbortError") return;
    fill(plan, isStale(error) ? await askWhichReading() : showFaults(form, error, options));
  }

  /** Makes the question for a table that another tab or a program has changed. */
  async function askWhichReading() {
    const before = source.dataset.options;
    const latest = await source.latest().catch((error) => error);
    if (latest instanceof Error) return problem(latest.message);
    return changedReading({
      before,
      now: latest.options,
      since: "this form shows it",
      restore: () => follow(source.restore(latest, before)),
      accept: () => follow(source.accept(latest)),
    });
  }

  /** Posts the form as a dry run, and shows the plan or the faults. */
  async function check() {
    if (signal.aborted) return;
    idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
    checking.abort();
    checking = new AbortController();
    show();
    const chosen = choices();
    remember(chosen, source);
    if (source.busy) return fill(plan, loading("Reading the table again"));
    if (!chosen.target) return fill(plan, h("p.muted", "Choose what to predict, and the plan appears here."));
    try {
      const faults = objections(chosen);
      if (faults.length) return refuse({ faults });
      const dryRun = [`?validate_only=true&${source.expectation}`, { signal: checking.signal }];
      const job = await submit({ ...chosen, sweep: undefined }, ...dryRun);
      inputs.follow(chosen, job.spec);
      // A sweep may hold out other rows than the job that it is based on, so it has a plan of its own.
      const planned = chosen.sweep ? await submit(chosen, ...dryRun) : job;
      advanced.showDefaults(planned.spec);
      purpose.follow(planned.spec);
      clearFaults(form);
      fill(
        plan,
        judgingOf(planned.spec, chosen),
        planOf(planned, chosen.sweep),
        findingsList(planned.findings),
      );
      show();
    } catch (error) {
      await refuse(error);
    }
  }

  /** Shows the table as it is after a change of its reading. Gives the error if that change was refused. */
  async function follow(change) {
    check();
    const refusal = await change.catch((error) => error);
    target.update();
    await check();
    if (isStale(refusal)) await refuse(refusal);
    return refusal;
  }

  function reread(options) {
    return follow(source.change(options));
  }

  async function train() {
    // The job must not start on the table as it was, so this waits, and gives up if a change was refused.
    if (!(await source.settled()) || signal.aborted) return;
    checking.abort();
    const chosen = choices();
    const faults = objections(chosen);
    if (faults.length) return refuse({ faults }, { focus: true });
    try {
      const headers = { "Idempotency-Key": idempotencyKey };
      const work = await submit(chosen, `?${source.expectation}`, { headers });
      location.hash = `#/${chosen.sweep ? "sweeps" : "jobs"}/${work.id}`;
    } catch (error) {
      await refuse(error, { focus: true });
    }
  }

  // This is not a <form>, in which Enter in any field would start the job.
  const form = h(
    "div.train",
    { onchange: check, oninput: () => remember(choices(), source) },
    h(
      "div.stack",
      card({ title: "What should it predict?", hint }, target.element),
      columns,
      purpose.element,
      card(
        { title: "How hard should it try?" },
        h("div.fields.wide", field("Search for better settings", search.kind), budget.element),
      ),
      search.element,
      reading,
      h(
        "details.card",
        { open: Boolean(advanced.value() ?? weights.value()) },
        h("summary", "Advanced"),
        h("div.fields.joined", weights.element, advanced.element),
      ),
    ),
    card({ title: "Train a model" }, name.element, start, plan),
  );
  check();
  return form;
}
