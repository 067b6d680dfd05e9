// Says how good a model is, both in a sentence and as a tile for each metric.

import { h } from "../lib/dom.js";
import { count, counted, mainMetric, METRICS, number, percent } from "../lib/format.js";
import { tile } from "../parts/figures.js";

/** So many of several targets are described one by one. */
const MOST_TARGETS = 12;
/** With several targets, these metrics mix their units, so the targets' own are shown instead. */
const POOLED = ["rmse", "mae", "poisson_deviance", "tweedie_deviance"];
/** This is not among `METRICS`, by which jobs are ranked, since it is best at 1. */
const BALANCE = { field: "balance", label: "Predicted / actual", write: number };

const targetsIn = ({ per_target }) => Object.entries(per_target ?? {}).slice(0, MOST_TARGETS);

/** Sets the main metric beside that of guessing, in words. `named` names the rows that it was measured on. */
export function inWords(metrics, named) {
  const { accuracy, mae, baseline, weighted_by } = metrics;
  const rows = weighted_by == null ? named : `${named}, weighted by ${weighted_by}`;
  if (accuracy != null && metrics.per_target) {
    const guessing = `Guessing each label's commoner value gets ${percent(baseline.accuracy)}.`;
    return ["It is right for ", h("b", percent(accuracy)), ` of the labels of ${rows}. ${guessing}`];
  }
  if (accuracy != null) {
    const guessing = `Guessing the commonest class gets ${percent(baseline.accuracy)}.`;
    return ["It is right for ", h("b", percent(accuracy)), ` of ${rows}. ${guessing}`];
  }
  if (metrics.per_target) {
    const misses = targetsIn(metrics).map(([name, own], place) => [
      place ? ", " : "",
      h("b", number(own.mae, 3)),
      ` for ${name} (guessing: ${number(own.baseline.mae, 3)})`,
    ]);
    return ["On average it is off by ", misses, `, on ${rows}.`];
  }
  const guessing = `Guessing one value for all is off by ${number(baseline.mae, 3)}.`;
  return ["It is off by ", h("b", number(mae, 3)), ` on average, on ${rows}. ${guessing}`];
}

export function summary({ train, validation }) {
  const rows = validation
    ? `${counted(validation.rows, "row")} that it had not learned from`
    : `the ${counted(train.rows, "row")} that it learned from, which flatter it`;
  return h("p.summary", inWords(validation ?? train, rows));
}

export const metricTiles = ({ train, validation }) =>
  validation ? tilesOf(validation, "validation", train) : tilesOf(train, "training");

/** Makes the tile of one metric, with its value in training and by guessing beneath it. */
function metricTile({ field, write }, title, judged, train) {
  const others = { training: train?.[field], guessing: judged.baseline?.[field] };
  const remarks = Object.entries(others).filter(([, figure]) => figure != null);
  return tile(
    title,
    write(judged[field]),
    remarks.map(([name, figure]) => h("span", `${name} ${write(figure, 3)}`)),
  );
}

export function tilesOf(judged, split, train) {
  const isShown = ({ field }) => judged[field] != null && !(judged.per_target && POOLED.includes(field));
  const overall = [...METRICS, BALANCE]
    .filter(isShown)
    .map((metric) => metricTile(metric, `${metric.label} · ${split}`, judged, train));
  for (const [name, own] of targetsIn(judged)) {
    const metric = mainMetric(own);
    overall.push(
      metricTile(metric, `${metric.label} for ${name} · ${split}`, own, train?.per_target?.[name]),
    );
  }
  const rare = judged.rare_class;
  if (!rare) return overall;
  const remark = `${counted(rare.rows, "row")} of ${count(judged.rows)}`;
  return [
    ...overall,
    tile(`Precision for ${rare.label} · ${split}`, percent(rare.precision), remark),
    tile(`Recall for ${rare.label} · ${split}`, percent(rare.recall), remark),
  ];
}
