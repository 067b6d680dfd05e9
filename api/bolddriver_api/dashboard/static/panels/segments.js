// Shows a model's scores for each category or range of a column, on its held-out rows or on a scored table.

import { find, get } from "../lib/api.js";
import { chooser, fill, h } from "../lib/dom.js";
import { count, literal, metricCalled, number, percent, range, targetsOf } from "../lib/format.js";
import { later, wideCard } from "../parts/layout.js";
import { table } from "../parts/table.js";

const RATES = {
  flagged: "Flagged",
  false_positive_rate: "False positives",
  false_negative_rate: "False negatives",
};

export function segmentsPanel(predictor, signal) {
  const { id, metrics } = predictor.model;
  if (!metrics.validation) return null;
  const ask = ({ by, threshold }) => {
    const query = new URLSearchParams({
      by,
      ...(threshold != null && { threshold: JSON.stringify(threshold) }),
    });
    return get(`v1/models/${id}/segments?${query}`, signal);
  };
  const offer = (dataset) =>
    dataset
      ? segmentsOf(predictor, dataset, ask)
      : h("p.muted", "The held-out rows' table is not stored here. Upload it, or score a file.");
  const dataset = heldOutTable(predictor.model, signal);
  const hint = "Rows that it had not learned from, for each category or range of a column";
  return wideCard({ title: "Segments", hint }, later(dataset.then(offer)));
}

/** Finds the data set of the held-out rows, or else another upload of the same file, as the service does. */
async function heldOutTable({ spec, training_file, validation_file }, signal) {
  const separate = spec.validation.dataset_id;
  const dataset = await find(`v1/datasets/${separate ?? spec.dataset_id}`, signal);
  const file = separate ? validation_file : training_file;
  if (dataset || !file) return dataset;
  return (await get(`v1/datasets?sha256=${file.sha256}&limit=1`, signal)).data[0];
}

/**
 * Offers a data set's columns, and shows what `ask({ by, threshold })` answers for the one that is chosen.
 *
 * The column is kept as `choice.by`, so that a report which is drawn again can go on with it.
 */
export function segmentsOf(predictor, dataset, ask, choice = {}) {
  const names = dataset.columns.filter(({ type }) => type !== "array").map(({ name }) => name);
  const place = h("div");
  const show = () => {
    const { by } = choice;
    const { threshold } = predictor.options;
    fill(
      place,
      by !== undefined && later(ask({ by, threshold }).then((answer) => shown(predictor.model, answer))),
    );
  };
  const choose = (position) => {
    choice.by = names[position - 1];
    show();
  };
  predictor.addEventListener("change", () => place.isConnected && show());
  const chosen = 1 + names.indexOf(choice.by);
  choose(chosen);
  return [h("div.row", chooser("Segment by", ["choose a column", ...names], chosen, choose)), place];
}

function shown(model, answer) {
  const { names, threshold } = answer;
  const place = h("div.stack");
  const show = (position) => {
    const name = names[position];
    const what = model.classes ? `${targetsOf(model.spec)[0]} = ${name}` : name;
    const least = typeof threshold === "object" ? threshold[name] : threshold;
    const flagging =
      least != null && `A row is flagged if its chance of ${what} is at least ${percent(least)}.`;
    return fill(
      place,
      h("div.dense.bare", tableOf(model, answer, position)),
      h("p.muted", "Under a figure is its 95% interval. ", flagging),
    );
  };
  return [names.length > 1 && h("div.row", chooser("Means of", names, 0, show)), show(0)];
}

/** Makes the table, with the means of the target or the class at this position. */
function tableOf(model, { by, names, segments: all, threshold }, position) {
  // Each of several targets has its own rows and scores, and a segment may have no row with it.
  const metricsOf = ({ metrics }) => (metrics.per_target ? metrics.per_target[names[position]] : metrics);
  const segments = all.filter(metricsOf);
  if (!segments.length) return h("p.muted", "No row has this target.");
  const main = metricsOf(segments[0]).main ?? (model.task === "regression" ? "rmse" : "log_loss");
  const intervalOf = ({ intervals }, field) => (field === main && intervals.per_target) || intervals[field];
  const pick = (values) => (Array.isArray(values) ? values[position] : values);
  const figure = (title, field, write, of) => ({
    title,
    kind: ".number",
    order: (segment) => pick(of(segment)[field]),
    cell: (segment) => {
      const [lower, upper] = (intervalOf(segment, field) ?? []).map(pick);
      return [write(pick(of(segment)[field])), lower != null && h("small", range(lower, upper, write))];
    },
  });
  const own = (title, field, write) => figure(title, field, write, (segment) => segment);
  const score = (field) => {
    const { label, write } = metricCalled(field);
    return figure(label, field, write, metricsOf);
  };
  const isAmount = model.task === "regression";
  const mean = isAmount ? number : percent;
  const columns = [
    { title: by, kind: ".cut", cell: ({ value }) => (value === null ? h("i", "empty") : literal(value)) },
    figure("Rows", "rows", count, metricsOf),
    own("Mean prediction", "mean_prediction", mean),
    own("Mean target", "mean_target", mean),
    score(main),
    ...(isAmount ? [] : [score(threshold == null ? "accuracy" : "roc_auc")]),
    ...(threshold == null ? [] : Object.entries(RATES).map(([field, title]) => own(title, field, percent))),
  ];
  return table(columns, { key: (segment) => segment }).show(segments);
}
