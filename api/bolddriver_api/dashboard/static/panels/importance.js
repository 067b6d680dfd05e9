// The panel of permutation importances: how much a model's error rises when each column is shuffled.

import { importanceBars } from "../charts/importance.js";
import { metricCalled } from "../lib/format.js";
import { card } from "../parts/layout.js";

const MOST_BARS = 10;

export function importancePanel({ importance, task, metrics }) {
  if (importance.length < 2) return null;
  const score = task === "regression" ? metricCalled(metrics.train.main ?? "rmse").label : "log loss";
  return card(
    { title: "Column importance", hint: `How much the ${score} rises when a column is shuffled` },
    importanceBars(importance, MOST_BARS),
  );
}
