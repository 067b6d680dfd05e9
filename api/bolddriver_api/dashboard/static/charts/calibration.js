// Draws a reliability diagram: rows are put in bins by their prediction, and each bin's mean prediction is
// plotted against its mean target.

import { count, number, percent } from "../lib/format.js";
import { seriesColor } from "./colors.js";
import { drawDiagonal, drawDots, drawLine, explainDots, tipLine } from "./marks.js";
import { plot } from "./plot.js";
import { extent, SHARES } from "./scales.js";

/** Plots bins { predicted, observed, rows } of what is called `name`: chances if `areShares`, else amounts. */
export function calibrationChart({ bins, name, areShares }) {
  const color = seriesColor(0);
  const rows = bins.reduce((sum, bin) => sum + bin.rows, 0);
  const dots = bins.map((bin) => ({
    x: bin.predicted,
    y: bin.observed,
    color,
    rows: bin.rows,
    radius: 3 + 8 * Math.sqrt(bin.rows / rows),
  }));
  const { label, range, predicted, actual, write } = areShares
    ? {
        label: "How often each predicted chance came true",
        range: SHARES,
        predicted: `predicted chance of ${name}`,
        actual: "came true",
        write: percent,
      }
    : {
        label: `The mean actual ${name} against the mean prediction`,
        range: extent(dots.map(({ x, y }) => [x, y])),
        predicted: "predicted",
        actual: "actual",
        write: number,
      };
  const area = plot(label, () => ({
    x: { ...range, title: predicted },
    y: { ...range, title: actual },
    draw(context) {
      drawDiagonal(context, area);
      drawLine(context, area, dots, color);
      drawDots(context, area, dots);
    },
  }));
  explainDots(
    area,
    () => dots,
    (dot) => [tipLine("predicted", write(dot.x)), tipLine(actual, write(dot.y)), tipLine("rows", count(dot.rows))],
  );
  return area;
}
