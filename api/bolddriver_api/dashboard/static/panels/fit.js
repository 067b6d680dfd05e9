// A regression model's predictions against the truth.

import { seriesColor } from "../charts/colors.js";
import { drawDots, drawGuide, explainDots, tipLine } from "../charts/marks.js";
import { plot } from "../charts/plot.js";
import { extent } from "../charts/scales.js";
import { chooser, h } from "../lib/dom.js";
import { counted, number, targetsOf } from "../lib/format.js";
import { outputNames, predict } from "../lib/sample.js";
import { card, later } from "../parts/layout.js";

export function fitPanel(model, { rows, heldOut }, signal) {
  if (!rows.length) return null;
  const hint = heldOut
    ? `${counted(rows.length, "row")} of the validation table`
    : `${counted(rows.length, "row")} of the table that it was trained on`;
  return card({ title: "Predicted against actual", hint }, later(scatter(model, rows, signal)));
}

async function scatter(model, rows, signal) {
  const { predictions } = await predict(model, rows, signal);
  const actual = rows.map((row) =>
    targetsOf(model.spec)
      .map((name) => row[name])
      .flat(Infinity),
  );
  const predicted = predictions.map(({ value }) => [value].flat(Infinity));
  const names = outputNames(model, predicted[0].length);
  let output = 0;
  const dots = () =>
    rows
      .map((_, n) => ({ x: actual[n][output], y: predicted[n][output], color: seriesColor(0) }))
      .filter(({ x, y }) => Number.isFinite(x) && Number.isFinite(y));

  const area = plot("Predicted values against actual ones", () => {
    const range = extent(dots().map(({ x, y }) => [x, y]));
    return {
      x: { ...range, title: `actual ${names[output]}` },
      y: { ...range, title: "predicted" },
      draw(context, { box }) {
        drawGuide(context, [box.left, box.bottom], [box.right, box.top]);
        drawDots(context, area, dots(), { alpha: 0.6 });
      },
    };
  });
  explainDots(area, dots, ({ x, y }) => [tipLine("actual", number(x)), tipLine("predicted", number(y))]);
  const choose = (position) => {
    output = position;
    area.redraw();
  };
  return [names.length > 1 && h("div.row", chooser("Target", names, 0, choose)), area];
}
