// The panel that lists the candidates which a job with a time budget blended into its model.

import { h } from "../lib/dom.js";
import { count, counted, number, percent, setting } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { table } from "../parts/table.js";

export function blendPanel({ candidates, candidates_tried }) {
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
    h("div.dense.bare", table(columns, { key: (candidate) => candidate }).show(candidates)),
  );
}
