// A table of one of the API's lists, which keeps itself up to date, and the columns that such lists share.

import { hasEnded, list, repeat } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { ago, count, duration, metricCalled, METRICS, percent, recipeOf, words } from "../lib/format.js";
import { addressOf, tableLink, tagLinks, targetOf, titleOf } from "./identity.js";
import { table } from "./table.js";
import { statusBadge } from "./work.js";

const PAGE = 50;

/**
 * Makes a table of the API's list at `path`, which it keeps polling.
 *
 * `asked` gives the query that filters it, and `shown` is called with its entries after each update. How many
 * the person has asked to see is held in the page's `kept`. The element has a method `load` that updates it
 * at once, and `entries`, which holds what it shows.
 */
export async function liveList(path, columns, { signal, kept }, { asked = () => "", shown } = {}) {
  let latest;
  const rows = table(columns, { key: (entry) => entry.id ?? entry.name });
  const wanted = () => kept[path] ?? PAGE;
  const more = button("Show more", () => load((kept[path] = wanted() + PAGE)), ".quiet");
  const element = h("section.card.flush", { load }, rows, more);

  async function load() {
    const query = String(asked());
    const request = (latest = list(query ? `${path}?${query}` : path, wanted(), signal));
    const page = await request;
    // A poll that set out before the filters changed may come back after the request that followed it.
    if (request === latest) {
      element.entries = page.entries;
      rows.show(page.entries);
      more.hidden = !page.more;
      element.hidden = !page.entries.length;
      shown?.(page.entries);
    }
    return page.entries.some((entry) => entry.status && !hasEnded(entry)) ? 1000 : 3000;
  }

  repeat(signal, load, await load());
  return element;
}

/** Makes the cell that names a job, a sweep or a model. One without a name is told apart by its id. */
export const named = (thing, below, beside) => [
  h("a.name", { href: addressOf(thing.id) }, titleOf(thing)),
  beside,
  tagLinks(thing),
  h("small", below, h(thing.name?.trim() ? "span.roomy" : "span", below && " · ", h("code.id", thing.id))),
];

/** Makes the column of names. On a phone it also says what `TABLE` does, for which there is no room. */
export const nameColumn = (below, beside) => ({
  title: "Name",
  cell: (thing) => [
    named(thing, below(thing), beside?.(thing)),
    h("small.cramped", targetOf(thing), " from ", tableLink(thing)),
  ],
});

export const TABLE = {
  title: "Table and target",
  kind: ".roomy.origin",
  cell: (thing) => [tableLink(thing), h("small", targetOf(thing))],
};
export const STATUS = { title: "Status", cell: (work) => statusBadge(work) };
export const CREATED = {
  title: "Created",
  kind: ".number.roomy.muted",
  cell: ({ created_at }) => h("time", { title: new Date(created_at).toLocaleString() }, ago(created_at)),
};

/** Makes the cell with a model's best-known score. */
export function headline({ train, validation }) {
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

/** The columns of a list of jobs. */
export const JOB_COLUMNS = [
  nameColumn((job) => recipeOf(job.spec)),
  TABLE,
  STATUS,
  { title: "Result", kind: ".number", cell: outcome },
  CREATED,
];
