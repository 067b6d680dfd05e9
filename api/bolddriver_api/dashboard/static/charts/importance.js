// Draws permutation importances as bars, from the greatest down.

import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { bars } from "../parts/figures.js";

/** Makes the bars of the `most` greatest entries { column, importance }, and says how many more there are. */
export function importanceBars(importance, most) {
  const ranked = importance.toSorted((a, b) => b.importance - a.importance);
  const greatest = Math.max(ranked[0].importance, Number.MIN_VALUE);
  const entry = (each) => ({
    name: each.column,
    share: each.importance / greatest,
    figure: number(each.importance, 3),
  });
  return [
    bars(ranked.slice(0, most).map(entry)),
    ranked.length > most && h("p.muted", `and ${count(ranked.length - most)} more`),
  ];
}
