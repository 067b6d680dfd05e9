// Shows aliases as the rows of a table, on the list of models and on a model's page.
//
// An alias is a name that programs call in place of a model's id, and that can be moved to another model.

import { post, remove } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { ago, counted } from "../lib/format.js";
import { findingsList } from "./layout.js";

const ACTIONS = { promote: "Promoted", rollback: "Rolled back to" };

function change({ action, model_id, at, deleted }) {
  const model = deleted ? "a deleted model" : h("a.link", { href: `#/models/${model_id}` }, model_id);
  return h("li", `${ACTIONS[action]} `, model, `, ${ago(at)}`);
}

/** Says where a rollback has pointed an alias, and what that changes for the programs that call it. */
export function rollbackReport({ name, model_id, findings }) {
  const model = h("a.link", { href: `#/models/${model_id}` }, "the model before");
  return [h("p.callout", `${name} stands for `, model, " again."), findingsList(findings)];
}

/**
 * Returns the table's columns. `changed` is called with the alias after a rollback, and with nothing after a
 * removal.
 */
export function aliasColumns(changed) {
  const name = ({ name, model_id, history, abridged }) => [
    h("a.name", { href: `#/models/${model_id}` }, name),
    h(
      "details",
      h("summary", `${abridged ? "The last " : ""}${counted(history.length, "change")}`),
      h("ol.history", history.map(change)),
    ),
  ];
  const actions = ({ name, previous_model_id, history }) => {
    const path = `v1/aliases/${name}`;
    const canRollBack = history.some(({ model_id, deleted }) => model_id === previous_model_id && !deleted);
    const rollBack = async () => {
      if (confirm(`Point ${name} at the model that it stood for before?`))
        await changed(await post(`${path}/rollback`));
    };
    const drop = async () => {
      if (!confirm(`Remove the name ${name}? Programs that call it will fail. The model stays.`)) return;
      await remove(path);
      await changed();
    };
    return h(
      "div.row.end",
      canRollBack && button("Roll back", rollBack, ".small"),
      button("Remove", drop, ".small"),
    );
  };
  return [
    { title: "Named model", cell: name },
    { title: h("span.unseen", "Actions"), kind: ".top", cell: actions },
  ];
}
