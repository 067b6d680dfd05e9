// Draws the charts of a model's report. That file carries this module, and all that it imports, within itself.

import { fill } from "../lib/dom.js";
import { calibrationChart } from "./calibration.js";
import { effectChart } from "./effect.js";
import { importanceBars } from "./importance.js";

const MOST_BARS = 30;
const CHARTS = {
  calibration: calibrationChart,
  effect: effectChart,
  importance: (importance) => importanceBars(importance, MOST_BARS),
};

// A canvas is printed with the pixels that it has on screen, and paper needs more.
window.devicePixelRatio = Math.max(devicePixelRatio, 3);

for (const place of document.querySelectorAll("[data-chart]")) {
  fill(place, CHARTS[place.dataset.chart](JSON.parse(place.dataset.figures)));
}
