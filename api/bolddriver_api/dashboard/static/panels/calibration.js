// The panel that shows whether a classifier's probabilities can be taken at their word.
//
// It is a reliability diagram. Held-out rows are put in bins by their predicted probability, and each bin is
// plotted against how often the prediction came true.

import { calibrationChart } from "../charts/calibration.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { card, later } from "../parts/layout.js";

export function calibrationPanel(curves) {
  const hint = "On the dashed line, what it gives a 70% chance comes true 70% of the time";
  return card({ title: "Calibration", hint }, later(curves.then(diagram)));
}

function diagram({ calibration, calibration_error, positive_class }) {
  const area = calibrationChart({ bins: calibration, name: positive_class ?? "its answer", areShares: true });
  const points = number(100 * calibration_error, 2);
  return [
    area,
    h(
      "p.muted",
      `Its chances are off by ${points} percentage points on average. Larger dots hold more rows.`,
    ),
  ];
}
