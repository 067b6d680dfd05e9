// How good a model is: its figures, what it confuses, and what it leans on.

import { h } from "../lib/dom.js";
import { count, counted, metricCalled, METRICS, number, percent } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { table } from "../parts/table.js";

const MOST_CLASSES_IN_A_MATRIX = 16;
const MOST_BARS = 10;

export const tile = (label, figure, remark) =>
  h("div.card.tile", h("span", label), h("b", figure), h("small", remark));

export function metricTiles({ train, validation }) {
  const judged = validation ?? train;
  const split = validation ? "validation" : "training";
  const overall = METRICS.filter(({ field }) => judged[field] != null).map(({ field, label, write }) => {
    const others = { training: validation && train[field], guessing: judged.baseline?.[field] };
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

export function confusionPanel({ metrics, classes }) {
  const { confusion_matrix: matrix, rows } = metrics.validation ?? metrics.train;
  if (!matrix) return null;
  const hint = counted(rows, metrics.validation ? "validation row" : "training row");
  const names = classes.map(String);
  if (classes.length > MOST_CLASSES_IN_A_MATRIX) {
    return card({ title: "Commonest mistakes", hint }, h("div.dense", mistakes(matrix, names)));
  }
  const line = (counts, actual) => {
    const total = counts.reduce((sum, each) => sum + each) || 1;
    const cell = (rows, predicted) => {
      const kind = !rows ? ".zero" : predicted === actual ? ".right" : ".wrong";
      return h(`td${kind}`, { "--share": rows / total }, count(rows));
    };
    return h("tr", h("th", { scope: "row", title: names[actual] }, names[actual]), counts.map(cell));
  };
  const headings = names.map((name) => h("th", { scope: "col", title: name }, name));
  return card(
    { title: "Confusion matrix", hint: `${hint}: actual class down, predicted across` },
    h(
      "div.scroll.middle",
      h("table.matrix", { "--classes": names.length }, h("tr", h("td"), headings), matrix.map(line)),
    ),
  );
}

function mistakes(matrix, names) {
  const pairs = matrix.flatMap((counts, actual) =>
    counts.flatMap((rows, predicted) => (rows && actual !== predicted ? [{ actual, predicted, rows }] : [])),
  );
  if (!pairs.length) return h("p.muted", "It made none.");
  const columns = [
    { title: "Actual", cell: (pair) => names[pair.actual] },
    { title: "Predicted", cell: (pair) => names[pair.predicted] },
    { title: "Rows", kind: ".number", cell: (pair) => count(pair.rows) },
  ];
  return table(columns, { key: (pair) => pair }).show(
    pairs.sort((a, b) => b.rows - a.rows).slice(0, MOST_BARS),
  );
}

/** Each bar is { name, share, figure } and perhaps a `color`. */
export function bars(entries) {
  const bar = ({ name, share, figure, color }) => [
    h("dt", { title: name }, name),
    h("dd", h("i", { "--share": Math.max(0, share || 0), "--color": color }), h("span", figure)),
  ];
  return h("dl.bars", entries.map(bar));
}

export function importancePanel({ importance, task, metrics }) {
  if (importance.length < 2) return null;
  const ranked = importance.toSorted((a, b) => b.importance - a.importance);
  const greatest = Math.max(ranked[0].importance, Number.MIN_VALUE);
  const entry = (each) => ({
    name: each.column,
    share: each.importance / greatest,
    figure: number(each.importance, 3),
  });
  const score = task === "classification" ? "log loss" : metricCalled(metrics.train.main ?? "rmse").label;
  return card(
    { title: "Column importance", hint: `How much the ${score} rises when a column is shuffled` },
    bars(ranked.slice(0, MOST_BARS).map(entry)),
    ranked.length > MOST_BARS && h("p.muted", `and ${count(ranked.length - MOST_BARS)} more`),
  );
}
