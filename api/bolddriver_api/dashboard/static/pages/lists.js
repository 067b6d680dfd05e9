// The pages that list jobs, sweeps, models and data sets. Each keeps itself up to date.

import { SERIES } from "../charts/colors.js";
import { hasEnded, list, repeat } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import {
  ago,
  bytes,
  count,
  duration,
  metricCalled,
  METRICS,
  nameOf,
  number,
  percent,
  recipeOf,
  sweepName,
  words,
} from "../lib/format.js";
import { aliasColumns, rollbackReport } from "../parts/aliases.js";
import { trainingDropzone } from "../parts/dropzone.js";
import { empty, pageHead } from "../parts/layout.js";
import { table } from "../parts/table.js";
import { statusBadge } from "../parts/work.js";

const PAGE = 50;

const titled = (href, name, below, beside) => [h("a.name", { href }, name), beside, h("small", below)];
const STATUS = { title: "Status", cell: (work) => statusBadge(work) };
const CREATED = {
  title: "Created",
  kind: ".number.roomy.muted",
  cell: ({ created_at }) => h("time", { title: new Date(created_at).toLocaleString() }, ago(created_at)),
};

/**
 * Makes a table of the API's list at `path`, which it keeps polling.
 *
 * The element has a method `load` that updates it at once, and `entries`, which holds what it shows.
 */
async function liveList(path, columns, whenEmpty, signal) {
  let wanted = PAGE;
  const rows = table(columns, { key: (entry) => entry.id ?? entry.name });
  const more = button("Show more", () => load((wanted += PAGE)), ".quiet");
  const full = h("section.card.flush", rows, more);
  const element = h("div", { load }, whenEmpty, full);

  async function load() {
    const page = await list(path, wanted, signal);
    element.entries = page.entries;
    rows.show(page.entries);
    more.hidden = !page.more;
    full.hidden = !page.entries.length;
    if (whenEmpty) whenEmpty.hidden = !full.hidden;
    else element.hidden = full.hidden;
    return page.entries.some((entry) => entry.status && !hasEnded(entry)) ? 1000 : 3000;
  }

  repeat(signal, load, await load());
  return element;
}

function headline({ train, validation }) {
  const judged = validation ?? train;
  const first = METRICS.find((metric) => judged[metric.field] != null) ?? METRICS[0];
  const { field, label, write } = metricCalled(judged.main) ?? first;
  const name = field === "accuracy" ? "accuracy" : label;
  const rare = judged.rare_class;
  return [
    h("b", write(judged[field])),
    h("small", validation ? name : `training ${name}`),
    rare && h("small", `${rare.label}: precision ${percent(rare.precision)}, recall ${percent(rare.recall)}`),
  ];
}

function outcome({ result, error, status, spec, progress: { epoch, epochs, seconds } }) {
  if (result) return headline(result.metrics);
  if (error) return h("span.muted", { title: error.detail }, words(error.code));
  const [value, max, text] = spec.time_budget
    ? [
        seconds ?? 0,
        spec.time_budget,
        `${duration(Math.round(seconds ?? 0))} of ${duration(spec.time_budget)}`,
      ]
    : [epoch, epochs || 1, `epoch ${count(epoch)} of ${count(epochs)}`];
  return [
    status !== "cancelled" && h("progress", { value, max, "aria-label": "Progress" }),
    h("small", text),
  ];
}

export async function jobsPage({ signal }) {
  const ticked = new Set();
  const compare = h(
    "button",
    { disabled: true, onclick: () => (location.hash = `#/compare/${[...ticked]}`) },
    "Compare",
  );
  const tick = (job) => {
    const onchange = ({ target }) => {
      ticked[target.checked ? "add" : "delete"](job.id);
      compare.disabled = ticked.size < 2 || ticked.size > SERIES;
      compare.textContent =
        ticked.size > SERIES ? `Compare at most ${SERIES}` : `Compare ${ticked.size || ""}`;
    };
    return h("input", { type: "checkbox", onchange, "aria-label": `Compare ${nameOf(job.spec)}` });
  };
  const columns = [
    { title: h("span.unseen", "Compare"), kind: ".narrow", cell: tick },
    { title: "Name", cell: (job) => titled(`#/jobs/${job.id}`, nameOf(job.spec), recipeOf(job.spec)) },
    STATUS,
    { title: "Result", kind: ".number", cell: outcome },
    CREATED,
  ];
  const welcome = h(
    "div.stack.welcome",
    h("h2", "Train your first model"),
    h("p.muted", "Give it a table and name the column to predict. It learns while you watch."),
    trainingDropzone(signal),
  );
  const actions = h("div.row", compare, h("a.button.primary", { href: "#/data" }, "Train a model"));
  return [pageHead({ title: "Jobs", actions }), await liveList("v1/jobs", columns, welcome, signal)];
}

export async function sweepsPage({ signal }) {
  const searched = (sweep) => Object.keys(sweep.request.search.space ?? {}).join(", ");
  const columns = [
    { title: "Name", cell: (sweep) => titled(`#/sweeps/${sweep.id}`, sweepName(sweep), searched(sweep)) },
    STATUS,
    { title: "Trials", kind: ".number.roomy", cell: (sweep) => count(sweep.progress.trials) },
    { title: "Best score", kind: ".number", cell: (sweep) => h("b", number(sweep.best?.score)) },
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
    await liveList("v1/sweeps", columns, h("section.card", none), signal),
  ];
}

export async function modelsPage({ signal }) {
  const outcome = h("div.stack", { role: "status", hidden: true });
  function moved(alias) {
    fill(outcome, alias && rollbackReport(alias));
    outcome.hidden = !alias;
    return named.load();
  }
  const named = await liveList("v1/aliases", aliasColumns(moved), null, signal);
  const tags = ({ id }) =>
    named.entries.filter((alias) => alias.model_id === id).map((alias) => h("span.tag.good", alias.name));
  const columns = [
    {
      title: "Name",
      cell: (model) => titled(`#/models/${model.id}`, nameOf(model.spec), recipeOf(model.spec), tags(model)),
    },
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
    pageHead({ title: "Models" }),
    named,
    outcome,
    await liveList("v1/models", columns, h("section.card", none), signal),
  ];
}

export async function dataPage({ query, signal }) {
  const mode = query.has("sweep") ? "?sweep" : "";
  const columns = [
    {
      title: "Name",
      cell: (dataset) => titled(`#/data/${dataset.id}${mode}`, dataset.name, bytes(dataset.size)),
    },
    { title: "Rows", kind: ".number", cell: (dataset) => count(dataset.rows) },
    { title: "Columns", kind: ".number", cell: (dataset) => count(dataset.columns.length) },
    CREATED,
  ];
  return [
    pageHead({
      title: "Data",
      about: `Upload a table to ${mode ? "run a sweep" : "train"} on, or choose one from before.`,
    }),
    trainingDropzone(signal, mode),
    await liveList("v1/datasets", columns, null, signal),
  ];
}
