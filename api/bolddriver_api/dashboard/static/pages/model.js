// The page of one model, which outlives its job and its table. The address may hold an alias for its id.

import { find, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, counted, nameOf, recipeOf } from "../lib/format.js";
import { downloadMenu } from "../panels/downloads.js";
import { metricTiles, summary } from "../panels/metrics.js";
import { modelPanels } from "../panels/model.js";
import { watchAlias } from "../parts/alias-watch.js";
import { identityLine } from "../parts/identity.js";
import { deleteButton, findingsList, pageHead } from "../parts/layout.js";

export async function modelPage({ id, signal }) {
  const model = await get(`v1/models/${id}`, signal);
  const maker = model.job_id.startsWith("swp_") ? "sweep" : "job";
  const made = await find(`v1/${maker}s/${model.job_id}`, signal);
  const about = [
    model.task,
    recipeOf(model.spec),
    counted(model.weight_count, "weight"),
    ago(model.created_at),
  ];
  const actions = h(
    "div.row",
    made && h("a.button", { href: `#/${maker}s/${made.id}` }, `Its ${maker}`),
    deleteButton(`v1/models/${model.id}`, "Delete this model and its files for good?", "#/models"),
    downloadMenu(model),
  );
  const [warnings, notes] = findingsList(model.findings);
  const { notice, ...aliasListeners } = watchAlias(id, model, signal);
  const { inUse, inside } = modelPanels(model, signal, aliasListeners);
  return [
    pageHead({ title: nameOf(model.spec), about: about.join(" · "), actions }),
    identityLine(model),
    notice,
    summary(model.metrics),
    warnings,
    h("div.tiles", metricTiles(model.metrics)),
    notes,
    inUse,
    inside,
  ];
}
