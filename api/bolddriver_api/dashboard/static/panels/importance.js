// The panel of permutation importances: how much a model's error rises when each column is shuffled.

import { h } from "../lib/dom.js";
import { count, metricCalled, number } from "../lib/format.js";
import { bars } from "../parts/figures.js";
import { card } from "../parts/layout.js";

const MOST_BARS = 10;

export function importancePanel({ importance, task, metrics }) {
  if (importance.length < 2) return null;
  const ranked = importance.toSorted((a, b) => b.importance - a.importance);
  const greatest = Math.max(ranked[0].importance, Number.MIN_VALUE);
  const entry = (each) => ({
    name: each.column,
    share: each.importance / greatest,
    figure: number(each.importance, 3),
  });
  const score = task === "regression" ? metricCalled(metrics.train.main ?? "rmse").label : "log loss";
  return card(
    { title: "Column importance", hint: `How much the ${score} rises when a column is shuffled` },
    bars(ranked.slice(0, MOST_BARS).map(entry)),
    ranked.length > MOST_BARS && h("p.muted", `and ${count(ranked.length - MOST_BARS)} more`),
  );
}
