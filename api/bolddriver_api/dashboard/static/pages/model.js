// One model, which outlives its job and its table.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, counted, nameOf, recipeOf } from "../lib/format.js";
import { downloadMenu, modelPanels } from "../panels/model.js";
import { metricTiles } from "../panels/quality.js";
import { deleteButton, findingsList, later, pageHead } from "../parts/layout.js";

export async function modelPage({ id, signal }) {
  const model = await get(`v1/models/${id}`, signal);
  const maker = model.job_id?.startsWith("swp_") ? "sweep" : "job";
  const about = [
    model.task,
    recipeOf(model.spec),
    counted(model.weight_count, "weight"),
    ago(model.created_at),
  ];
  const actions = h(
    "div.row",
    deleteButton(`v1/models/${id}`, "Delete this model and its files for good?", "#/models"),
    model.job_id && h("a.button", { href: `#/${maker}s/${model.job_id}` }, `Its ${maker}`),
    downloadMenu(model),
  );
  return [
    pageHead({ title: nameOf(model.spec), about: about.join(" · "), actions }),
    findingsList(model.findings),
    h("div.tiles", metricTiles(model.metrics)),
    later(modelPanels(model, signal)),
  ];
}
