// The panel that shows how the prediction changes with one column, which the person chooses.

import { effectChart } from "../charts/effect.js";
import { get } from "../lib/api.js";
import { chooser, fill, h } from "../lib/dom.js";
import { card, later } from "../parts/layout.js";

const TYPES = ["number", "date", "category"];

export function effectsPanel(model, signal) {
  const importance = new Map(model.importance.map((each) => [each.column, each.importance]));
  const inputs = model.inputs
    .filter(({ type }) => TYPES.includes(type))
    .toSorted((a, b) => (importance.get(b.column) ?? 0) - (importance.get(a.column) ?? 0));
  if (!inputs.length) return null;
  const place = h("div");
  let target = model.task === "regression" ? 0 : null;

  function drawn(effect, { type, column }) {
    const chart = h("div.stack");
    const draw = () => fill(chart, effectChart({ effect, type, target }));
    const choose = (position) => {
      target = position;
      draw();
    };
    const direction = model.spec.monotone?.[column];
    return [
      target !== null && effect.names.length > 1 && h("div.row", chooser("Effect on", effect.names, target, choose)),
      draw(),
      direction && h("p.muted", `It is constrained to be ${direction}, for every row.`),
    ];
  }

  const show = (position) => {
    const input = inputs[position];
    const effect = get(`v1/models/${model.id}/effects?column=${encodeURIComponent(input.column)}`, signal);
    fill(place, later(effect.then((answer) => drawn(answer, input))));
  };
  show(0);
  const names = inputs.map(({ column }) => column);
  const hint = "The mean prediction as one column changes, and the others stay as they are";
  return card({ title: "Effects", hint, tools: chooser("Effect of", names, 0, show) }, place);
}
