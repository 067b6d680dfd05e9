// Says how good a model is, both in a sentence and as a tile for each metric.

import { h } from "../lib/dom.js";
import { count, counted, METRICS, number, percent } from "../lib/format.js";
import { tile } from "../parts/figures.js";

/** Sets the main metric beside that of guessing, in words. `rows` names the rows that it was measured on. */
export function inWords({ accuracy, mae, baseline }, rows) {
  if (accuracy != null) {
    const guessing = `Guessing the commonest class gets ${percent(baseline.accuracy)}.`;
    return ["It is right for ", h("b", percent(accuracy)), ` of ${rows}. ${guessing}`];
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

export function tilesOf(judged, split, train) {
  const overall = METRICS.filter(({ field }) => judged[field] != null).map(({ field, label, write }) => {
    const others = { training: train?.[field], guessing: judged.baseline?.[field] };
    const remarks = Object.entries(others).filter(([, figure]) => figure != null);
    return tile(
      `${label} · ${split}`,
      write(judged[field]),
      remarks.map(([name, figure]) => h("span", `${name} ${write(figure, 3)}`)),
    );
  });
  const rare = judged.rare_class;
  if (!rare) return overall;
  const remark = `${counted(rare.rows, "row")} of ${count(judged.rows)}`;
  return [
    ...overall,
    tile(`Precision for ${rare.label} · ${split}`, percent(rare.precision), remark),
    tile(`Recall for ${rare.label} · ${split}`, percent(rare.recall), remark),
  ];
}
