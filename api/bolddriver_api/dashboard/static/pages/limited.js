// The pages that take the place of others for a key whose scope is not `full`.
//
// A `predict` key is told too little of a model for its usual page, so it gets the two panels that predict.
// A `read` key cannot train or change how a table is read, so it gets a description in place of the form.

import { get, list } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, bytes, count, counted, nameOf, targetsOf } from "../lib/format.js";
import { Predictor } from "../lib/predictor.js";
import { filePanel } from "../panels/file.js";
import { tryPanel } from "../panels/try.js";
import { card, empty, findingsList, pageHead } from "../parts/layout.js";
import { table } from "../parts/table.js";

const purposeOf = (model) => `${model.task} of ${targetsOf(model.spec).join(", ")}`;

export async function modelsToCallPage({ signal }) {
  const { entries } = await list("v1/models", Infinity, signal);
  const name = (model) => [
    h("a.name", { href: `#/models/${model.id}` }, nameOf(model.spec)),
    h("small", `${purposeOf(model)} · `, h("code.id", model.id)),
  ];
  const columns = [
    { title: "Name", cell: name },
    { title: "Created", kind: ".number.muted", cell: (model) => ago(model.created_at) },
  ];
  return [
    pageHead({ title: "Models", about: "This key gets predictions. Choose the model to ask." }),
    entries.length
      ? h("section.card.flush", table(columns).show(entries))
      : h("section.card", empty(h("h2", "No models yet"), "Training one needs a `full` key.")),
  ];
}

export async function predictingPage({ id, signal }) {
  const model = await get(`v1/models/${id}`, signal);
  const predictor = new Predictor(model);
  const about = [purposeOf(model), ago(model.created_at), model.id].join(" · ");
  return [
    pageHead({ title: nameOf(model.spec), about }),
    filePanel(predictor, signal),
    tryPanel(predictor, [], signal),
  ];
}

export async function columnsPage({ id, signal }) {
  const { name, rows, size, columns, findings } = await get(`v1/datasets/${id}`, signal);
  const shown = [
    { title: "Column", cell: (column) => h("span.name", column.name) },
    { title: "Type", cell: (column) => column.type },
    { title: "Missing", kind: ".number", cell: (column) => count(column.missing) },
    { title: "Distinct", kind: ".number", cell: (column) => count(column.distinct) },
  ];
  return [
    pageHead({ title: name, about: `${counted(rows, "row")} · ${bytes(size)}` }),
    findingsList(findings),
    card({ title: "Columns" }, h("div.dense.bare", table(shown, { key: (each) => each.name }).show(columns))),
  ];
}
