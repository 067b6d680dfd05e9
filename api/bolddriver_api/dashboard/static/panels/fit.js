// The panel that plots a regression model's held-out predictions against the actual values.

import { seriesColor } from "../charts/colors.js";
import { drawDiagonal, drawDots, explainDots, tipLine } from "../charts/marks.js";
import { plot } from "../charts/plot.js";
import { extent } from "../charts/scales.js";
import { get } from "../lib/api.js";
import { chooser, h } from "../lib/dom.js";
import { count, counted, listed, number, outputNames } from "../lib/format.js";
import { card, later } from "../parts/layout.js";

const MOST_DOTS = 1000;

export function fitPanel(model, signal) {
  if (!model.metrics.validation) return null;
  const hint = "Rows that it had not learned from; on the line it was exactly right";
  return card({ title: "Predicted against actual", hint }, later(scatter(model, signal)));
}

async function scatter(model, signal) {
  const { predictions, value_names } = await get(
    `v1/models/${model.id}/held_out?sample=${MOST_DOTS}`,
    signal,
  );
  const names = value_names ?? outputNames(model, 1);
  let output = 0;
  const pick = (values) => listed(values)[output];
  const dots = () =>
    predictions
      .map(({ row, actual, value }) => ({ row, x: pick(actual), y: pick(value), color: seriesColor(0) }))
      .filter(({ x, y }) => Number.isFinite(x) && Number.isFinite(y));

  const area = plot(`Predicted values against actual ones, for ${counted(predictions.length, "row")}`, () => {
    const range = extent(dots().map(({ x, y }) => [x, y]));
    return {
      x: { ...range, title: `actual ${names[output]}` },
      y: { ...range, title: "predicted" },
      draw(context) {
        drawDiagonal(context, area);
        drawDots(context, area, dots(), { alpha: 0.6 });
      },
    };
  });
  explainDots(area, dots, ({ row, x, y }) => [
    h("strong", `Row ${count(row + 1)}`),
    tipLine("actual", number(x)),
    tipLine("predicted", number(y)),
  ]);
  const choose = (position) => {
    output = position;
    area.redraw();
  };
  return [names.length > 1 && h("div.row", chooser("Target", names, 0, choose)), area];
}
