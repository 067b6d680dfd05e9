// The panel with a classifier's confusion matrix, which shows the classes that it takes for others.

import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { table } from "../parts/table.js";

const MOST_CLASSES_IN_A_MATRIX = 16;
const MOST_MISTAKES = 10;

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
  const rule = classes.length === 2 ? " at a threshold of 50%" : "";
  return card(
    { title: "Confusion matrix", hint: `${hint}${rule}: actual class down, predicted across` },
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
    pairs.sort((a, b) => b.rows - a.rows).slice(0, MOST_MISTAKES),
  );
}
