// The menu of a model's downloads. The first request for a file makes it, which can take some seconds.

import { download } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { bytes, fileStem, nameOf } from "../lib/format.js";

const FORMATS = {
  keras: ["Keras", ".keras"],
  onnx: ["ONNX", ".onnx"],
  mlflow: ["MLflow", ".mlflow.zip"],
  saved_model: ["SavedModel", ".zip"],
  npz: ["Weights", ".npz"],
  report: ["Report", ".html"],
  bundle: ["Bundle, with some training rows", ".bolddriver"],
};

export function downloadMenu(model) {
  const item = ([format, [name, suffix]]) => {
    const save = async () => {
      await download(
        `v1/models/${model.id}/download?format=${format}`,
        `${fileStem(nameOf(model.spec)) || "model"}${suffix}`,
      );
      menu.open = false;
    };
    const size = model.downloads[format];
    const kind = format === "bundle" ? ".quiet.needs-full" : ".quiet";
    return button([name, h("small", suffix, size > 0 && ` · ${bytes(size)}`)], save, kind);
  };
  const menu = h(
    "details.menu",
    { onkeydown: ({ key }) => key === "Escape" && (menu.open = false) },
    h("summary.button", "Download"),
    h(
      "div.card",
      Object.entries(FORMATS)
        .filter(([format]) => ["report", "bundle"].includes(format) || format in model.downloads)
        .map(item),
    ),
  );
  return menu;
}
