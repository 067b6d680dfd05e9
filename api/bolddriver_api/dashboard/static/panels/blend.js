// The panel that lists the candidates which a job with a time budget blended into its model.

import { h } from "../lib/dom.js";
import { count, counted, mainMetric, number, numbersApart, percent, setting } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { table } from "../parts/table.js";

/** Two ways of summing the same errors may differ by this share of the score. */
const ROUNDING = 1e-9;

/** Says what the budget gained over the model that the job would have had without one. */
export function budgetGain({ default_score: before, metrics: { validation } }) {
  if (before == null || !validation) return null;
  const { field, label } = mainMetric(validation);
  const cut = 1 - validation[field] / before;
  const [now, usual] = numbersApart([validation[field], before]);
  const line = (...words) => h("p.gain", `${label}: `, words);
  if (!(Math.abs(cut) > ROUNDING))
    return line(`${number(before)}. The time budget gained nothing over the default.`);
  const change = h("b", `${percent(Math.abs(cut))} ${cut > 0 ? "lower" : "higher"}`);
  return line(`${now}. With the time budget it is `, change, ` than the default's ${usual}.`);
}

export function blendPanel({ candidates, candidates_tried, metrics }) {
  if (!candidates) return null;
  const differs = (path) => new Set(candidates.map(({ params }) => setting(params[path]))).size > 1;
  const settings = ({ params }) =>
    Object.entries(params)
      .filter(([path]) => candidates.length === 1 || differs(path))
      .map(([path, value]) => `${path} ${setting(value)}`)
      .join(", ");
  const { label } = mainMetric(metrics.validation ?? metrics.train);
  const columns = [
    { title: "Share", kind: ".narrow.top", cell: ({ share }) => h("b", percent(share)) },
    { title: "Its own settings", kind: ".folded", cell: settings },
    { title: `${label} alone`, kind: ".number.top", cell: ({ score }) => number(score) },
  ];
  const hint = `It tried ${counted(candidates_tried, "candidate")}, and blends ${count(candidates.length)}. Lower is better; the candidates' own scores are before any calibration.`;
  return card(
    { title: "What the model is made of", hint },
    h("div.dense.bare", table(columns, { key: (candidate) => candidate }).show(candidates)),
  );
}
