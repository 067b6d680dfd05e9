// Shows figures without a plot: as tiles with one large number each, or as horizontal bars.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";

export const tile = (label, figure, remark) =>
  h("div.card.tile", h("span", label), h("b", figure), h("small", remark));

export function progressTile(label, done, total, write = count) {
  const bar = h("progress", { value: done, max: total || 1, "aria-label": label });
  return tile(label, [write(done), h("span.muted", ` / ${write(total)}`)], bar);
}

/** Makes a list of bars. Each entry is { name, share, figure }, and may have a `color`. */
export function bars(entries) {
  const bar = ({ name, share, figure, color }) => [
    h("dt", { title: name }, name),
    h("dd", h("i", { "--share": Math.max(0, share || 0), "--color": color }), h("span", figure)),
  ];
  const longest = Math.max(0, ...entries.map(({ figure }) => figure.length));
  return h("dl.bars", { "--figure-width": `${longest}ch` }, entries.map(bar));
}
