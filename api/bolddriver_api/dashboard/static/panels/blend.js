// The panel that lists the candidates which a job with a time budget blended into its model.

import { h } from "../lib/dom.js";
import { count, counted, metricCalled, number, percent, setting } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { table } from "../parts/table.js";

/** Two ways of summing the same errors may differ by this share of the score. */
const ROUNDING = 1e-9;

/** Says what the budget gained over the model that the job would have had without one. */
function gain(before, validation) {
  if (before == null || !validation) return null;
  const { field, label } = metricCalled(validation.main ?? (validation.rmse == null ? "log_loss" : "rmse"));
  const cut = 1 - validation[field] / before;
  if (!(cut > ROUNDING)) return h("p", `${label}: ${number(before)}, the same as without a budget.`);
  const rest = ` lower than the ${number(before)} without a budget.`;
  return h("p", `${label}: ${number(validation[field])}, which is `, h("b", percent(cut)), rest);
}

export function blendPanel({ candidates, candidates_tried, default_score, metrics }) {
  if (!candidates) return null;
  const differs = (path) => new Set(candidates.map(({ params }) => setting(params[path]))).size > 1;
  const settings = ({ params }) =>
    Object.entries(params)
      .filter(([path]) => candidates.length === 1 || differs(path))
      .map(([path, value]) => `${path} ${setting(value)}`)
      .join(", ");
  const columns = [
    { title: "Share", kind: ".narrow.top", cell: ({ share }) => h("b", percent(share)) },
    { title: "Its own settings", cell: settings },
    { title: "Score alone", kind: ".number.top", cell: ({ score }) => number(score) },
  ];
  const hint = `It tried ${counted(candidates_tried, "candidate")}, and blends ${count(candidates.length)}. A lower score is better.`;
  return card(
    { title: "What the model is made of", hint },
    gain(default_score, metrics.validation),
    h("div.dense.bare", table(columns, { key: (candidate) => candidate }).show(candidates)),
  );
}
