// The networks that a time budget's search put into the model.

import { h } from "../lib/dom.js";
import { count, counted, number, percent, setting } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { table } from "../parts/table.js";

export function blendPanel({ candidates, candidates_tried }) {
  if (!candidates) return null;
  const settings = ({ params }) =>
    Object.entries(params)
      .map(([path, value]) => `${path} ${setting(value)}`)
      .join(", ") || "The default recipe";
  const columns = [
    { title: "Share", kind: ".narrow.top", cell: ({ share }) => h("b", percent(share)) },
    { title: "Settings", cell: settings },
    { title: "Score alone", kind: ".number.top", cell: ({ score }) => number(score) },
  ];
  const hint = `It tried ${counted(candidates_tried, "candidate")}, and blends ${count(candidates.length)}. A lower score is better.`;
  return card(
    { title: "What the model is made of", hint },
    h("div.dense.bare", table(columns, { key: (candidate) => candidate }).show(candidates)),
  );
}
