// Puts together all the panels of a model, for its own page and for its job's.

import { h } from "../lib/dom.js";
import { Predictor } from "../lib/predictor.js";
import { sampleFor } from "../lib/sample.js";
import { later } from "../parts/layout.js";
import { calibrationPanel } from "./calibration.js";
import { confusionPanel } from "./confusion.js";
import { effectsPanel } from "./effects.js";
import { filePanel } from "./file.js";
import { fitPanel } from "./fit.js";
import { importancePanel } from "./importance.js";
import { labelPanels } from "./labels.js";
import { namingPanel } from "./naming.js";
import { periodsPanel } from "./periods.js";
import { regionsPanel } from "./regions.js";
import { segmentsPanel } from "./segments.js";
import { surfacePanel } from "./surface.js";
import { scoresNote, thresholdPanel } from "./threshold.js";
import { tryPanel } from "./try.js";

const OTHER_READING =
  "Its table is now read in another way, and may have other rows than it was trained on. " +
  "So the charts that need those rows are left out until the table is read as before.";

/**
 * Returns { inUse, inside }: the panels that an analyst needs, and those for a look into the network.
 *
 * `aliasListeners` are those of `namingPanel`.
 */
export function modelPanels(model, signal, aliasListeners) {
  const predictor = new Predictor(model);
  const sample = sampleFor(model, signal);
  const curves = model.classes && model.metrics.validation && predictor.curves(signal);
  const singlePanels = () =>
    h(
      "div.panels.thirds",
      curves && model.classes.length === 2 && thresholdPanel(predictor, curves, signal),
      importancePanel(model),
      model.classes ? confusionPanel(model) : fitPanel(model, signal),
      curves && calibrationPanel(curves),
    );
  const inUse = [
    scoresNote(predictor),
    h("div.panels.uneven", filePanel(predictor, signal), namingPanel(model, signal, aliasListeners)),
    model.labels ? labelPanels(predictor, signal) : singlePanels(),
    h("div.panels", effectsPanel(model, signal), segmentsPanel(predictor, signal)),
    periodsPanel(model.metrics),
    later(sample.then(({ rows }) => tryPanel(predictor, rows, signal))),
  ];
  const inside = ({ rows, isOtherReading }) =>
    isOtherReading
      ? h("p.muted", OTHER_READING)
      : rows.length > 0 && h("div.panels", regionsPanel(model, rows, signal), surfacePanel(model, signal));
  return { inUse, inside: later(sample.then(inside)) };
}
