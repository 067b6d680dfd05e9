// The pages that list jobs, sweeps, models and data sets. Each keeps itself up to date.

import { button, fill, h, refresh } from "../lib/dom.js";
import { bytes, count, metricCalled, number, recipeOf } from "../lib/format.js";
import { aliasColumns, rollbackReport } from "../parts/aliases.js";
import { trainingDropzone } from "../parts/dropzone.js";
import { filterBar } from "../parts/filters.js";
import { tableLink } from "../parts/identity.js";
import { importButton } from "../parts/import-model.js";
import { empty, pageHead } from "../parts/layout.js";
import { CREATED, headline, JOB_COLUMNS, liveList, nameColumn, STATUS, TABLE } from "../parts/live-list.js";
import { ticks } from "../parts/ticks.js";

/** The list of jobs offers the rankings of this many of its latest tables. */
const MOST_RANKED_TABLES = 6;

/** Makes a list with its filters and ticks. `whenEmpty` takes their place while there is nothing at all. */
async function filteredList(section, columns, whenEmpty, page, shown) {
  const filters = await filterBar(page, section !== "models", () => rows.load());
  const none = h(
    "section.card",
    empty(h("h2", "Nothing matches"), "", button("Clear the filters", filters.clear)),
  );
  const show = (entries) => {
    const isEmpty = !entries.length && !filters.asked().size;
    [whenEmpty.hidden, filters.hidden] = [!isEmpty, isEmpty];
    none.hidden = isEmpty || entries.length > 0;
    filters.offer(entries);
    shown?.(entries);
  };
  // A sweep is compared by its model.
  const { column, bar } = ticks(page.kept, (thing) => section !== "sweeps" || thing.model_id);
  const rows = await liveList(`v1/${section}`, [column, ...columns], page, {
    asked: filters.asked,
    shown: show,
  });
  return [whenEmpty, filters, none, rows, bar];
}

export async function jobsPage(page) {
  const welcome = h(
    "div.stack.welcome",
    h("h2", "Train your first model"),
    h("p.muted", "Give it a table and name the column to predict. It learns while you watch."),
    trainingDropzone(page.signal),
  );
  const rankings = h("div.row.rankings");
  function offerRankings(jobs) {
    const scored = jobs.filter((job) => job.result);
    const latest = Map.groupBy(scored, (job) => job.dataset_name ?? job.dataset_id).values();
    const links = [...latest].slice(0, MOST_RANKED_TABLES).map(([job]) => tableLink(job));
    refresh(rankings, links.length > 0 && h("span.muted", "See the best on"), links);
  }
  const actions = h("a.button.primary", { href: "#/data" }, "Train a model");
  return [
    pageHead({ title: "Jobs", actions }),
    rankings,
    await filteredList("jobs", JOB_COLUMNS, welcome, page, offerRankings),
  ];
}

const bestScore = ({ best }) => [
  h("b", number(best?.score)),
  best && h("small", metricCalled(best.metric)?.label, best.unfinished && ", unfinished"),
];

export async function sweepsPage(page) {
  const columns = [
    nameColumn((sweep) => Object.keys(sweep.request.search.space ?? {}).join(", ")),
    TABLE,
    STATUS,
    { title: "Trials", kind: ".number.roomy", cell: (sweep) => count(sweep.progress.trials) },
    { title: "Best score", kind: ".number", cell: bestScore },
    CREATED,
  ];
  const start = () => h("a.button.primary", { href: "#/data?sweep" }, "Start a sweep");
  const none = empty(
    h("h2", "No sweeps yet"),
    "A sweep tries many settings on one table, and keeps the best model.",
    start(),
  );
  return [
    pageHead({ title: "Sweeps", actions: start() }),
    await filteredList("sweeps", columns, h("section.card", none), page),
  ];
}

export async function modelsPage(page) {
  const outcome = h("div.stack", { role: "status", hidden: true });
  function moved(alias) {
    fill(outcome, alias && rollbackReport(alias));
    outcome.hidden = !alias;
    return named.load();
  }
  const named = await liveList("v1/aliases", aliasColumns(moved), page);
  const aliases = ({ id }) =>
    named.entries.filter((alias) => alias.model_id === id).map((alias) => h("span.tag.good", alias.name));
  const columns = [
    nameColumn((model) => recipeOf(model.spec), aliases),
    TABLE,
    { title: "Task", kind: ".roomy", cell: (model) => model.task },
    {
      title: "Inputs",
      kind: ".number.roomy",
      cell: (model) => (model.inputs.length ? count(model.inputs.length) : "many"),
    },
    { title: "Result", kind: ".number", cell: (model) => headline(model.metrics) },
    CREATED,
  ];
  const train = h("a.button.primary", { href: "#/data" }, "Train a model");
  const none = empty(h("h2", "No models yet"), "Each job that succeeds leaves one here.", train);
  return [
    pageHead({ title: "Models", actions: importButton() }),
    named,
    outcome,
    await filteredList("models", columns, h("section.card", none), page),
  ];
}

export async function dataPage(page) {
  const mode = page.query.has("sweep") ? "?sweep" : "";
  const name = ({ id, name, size }) => [
    h("a.name", { href: `#/data/${id}${mode}` }, name),
    h("small", `${bytes(size)} · `, h("code.id", id)),
  ];
  const columns = [
    { title: "Name", cell: name },
    { title: "Rows", kind: ".number", cell: (dataset) => count(dataset.rows) },
    { title: "Columns", kind: ".number.roomy", cell: (dataset) => count(dataset.columns.length) },
    {
      title: h("span.unseen", "Results"),
      kind: ".number",
      cell: ({ id }) => h("a.link", { href: `#/tables/${id}` }, "Best jobs"),
    },
    CREATED,
  ];
  return [
    pageHead({
      title: "Data",
      about: `Upload a table to ${mode ? "run a sweep" : "train"} on, or choose one from before.`,
      actions: h("a.button.needs-full", { href: "#/cleanup" }, "Clean up"),
    }),
    trainingDropzone(page.signal, mode),
    await liveList("v1/datasets", columns, page),
  ];
}
