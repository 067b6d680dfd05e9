// The panel in which a person uploads or chooses a table for a model to predict.

import { get } from "../lib/api.js";
import { fill, h, report } from "../lib/dom.js";
import { dropzone } from "../parts/dropzone.js";
import { card, later } from "../parts/layout.js";
import { reloadTableChoosers, tableChooser } from "../parts/table-chooser.js";
import { fileReport } from "./report.js";

export function filePanel(predictor, signal) {
  // Only a file that was uploaded here is offered another sheet, as others may rely on an earlier table.
  const uploaded = (first) => {
    const place = h("div");
    const show = (dataset) => {
      reloadTableChoosers();
      return fill(place, fileReport(predictor, dataset, signal, show));
    };
    return show(first);
  };
  const zone = dropzone(
    {
      hint: "It needs the model's input columns, and may have others",
      fields: { model_id: predictor.model.id },
      use: uploaded,
    },
    signal,
  );
  const earlier = tableChooser("A table from before", "Choose a table", signal);
  earlier.load().catch(report);
  // The menu's list may be old, so the table is fetched as it is read now.
  const reportOn = async ({ id }) => fileReport(predictor, await get(`v1/datasets/${id}`, signal), signal);
  earlier.onchange = () => earlier.chosen() && zone.show(later(reportOn(earlier.chosen())));
  const hint = "Get its predictions, how far its rows have drifted and, if it holds the answers, a score";
  return card({ title: "Use it on a file", hint }, earlier, zone);
}
