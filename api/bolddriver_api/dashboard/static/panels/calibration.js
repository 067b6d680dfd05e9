// The panel that shows whether a classifier's probabilities can be taken at their word.
//
// It is a reliability diagram. Held-out rows are put in bins by their predicted probability, and each bin is
// plotted against how often the prediction came true.

import { seriesColor } from "../charts/colors.js";
import { drawDiagonal, drawDots, drawLine, explainDots, tipLine } from "../charts/marks.js";
import { plot } from "../charts/plot.js";
import { SHARES } from "../charts/scales.js";
import { h } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { card, later } from "../parts/layout.js";

export function calibrationPanel(curves) {
  const hint = "On the dashed line, what it gives a 70% chance comes true 70% of the time";
  return card({ title: "Calibration", hint }, later(curves.then(diagram)));
}

function diagram({ calibration, calibration_error, positive_class, rows }) {
  const color = seriesColor(0);
  const dots = calibration.map((bin) => ({
    x: bin.predicted,
    y: bin.observed,
    color,
    rows: bin.rows,
    radius: 3 + 8 * Math.sqrt(bin.rows / rows),
  }));
  const area = plot("How often each predicted chance came true", () => ({
    x: { ...SHARES, title: `predicted chance of ${positive_class ?? "its answer"}` },
    y: { ...SHARES, title: "came true" },
    draw(context) {
      drawDiagonal(context, area);
      drawLine(context, area, dots, color);
      drawDots(context, area, dots);
    },
  }));
  explainDots(
    area,
    () => dots,
    (dot) => [
      tipLine("predicted", percent(dot.x)),
      tipLine("came true", percent(dot.y)),
      tipLine("rows", count(dot.rows)),
    ],
  );
  const points = number(100 * calibration_error, 2);
  return [
    area,
    h(
      "p.muted",
      `Its chances are off by ${points} percentage points on average. Larger dots hold more rows.`,
    ),
  ];
}
