// All that is shown of a model, on its own page and on its job's.

import { download } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { sampleFor } from "../lib/sample.js";
import { fitPanel } from "./fit.js";
import { confusionPanel, importancePanel } from "./quality.js";
import { regionsPanel } from "./regions.js";
import { surfacePanel } from "./surface.js";
import { tryPanel } from "./try.js";

const FORMATS = {
  keras: ["Keras", "keras"],
  onnx: ["ONNX", "onnx"],
  saved_model: ["SavedModel", "zip"],
  npz: ["Weights", "npz"],
};

export async function modelPanels(model, signal) {
  const sample = await sampleFor(model, signal);
  return h(
    "div.panels",
    model.classes ? confusionPanel(model) : fitPanel(model, sample, signal),
    importancePanel(model),
    regionsPanel(model, sample, signal),
    sample.rows.length > 0 && surfacePanel(model, signal),
    tryPanel(model, sample, signal),
  );
}

export function downloadMenu(model) {
  const stem = (model.name || [model.spec.target].flat()[0])
    .replace(/[^\p{L}\p{N}_-]+/gu, "-")
    .replace(/^-|-$/g, "");
  const item = ([format, [name, suffix]]) => {
    const save = async () => {
      await download(`v1/models/${model.id}/download?format=${format}`, `${stem || "model"}.${suffix}`);
      menu.open = false;
    };
    return button([name, h("small", `.${suffix} · ${bytes(model.downloads[format])}`)], save, ".quiet");
  };
  const menu = h(
    "details.menu",
    { onkeydown: ({ key }) => key === "Escape" && (menu.open = false) },
    h("summary.button.primary", "Download"),
    h(
      "div.card",
      Object.entries(FORMATS)
        .filter(([format]) => format in model.downloads)
        .map(item),
    ),
  );
  return menu;
}
