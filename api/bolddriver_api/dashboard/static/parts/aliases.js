// Shows aliases as the rows of a table, on the list of models and on a model's page.
//
// An alias is a name that programs call in place of a model's id, and that can be moved to another model.
// Someone else may move it at any time. So a button first fetches the alias afresh and names its models in
// the question. The request then tells the service which model the person has agreed to withdraw.

import { keyName } from "../lib/access.js";
import { find, get, post, remove } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { ago, counted, nameOf } from "../lib/format.js";
import { findingsList } from "./layout.js";

const ACTIONS = { promote: "Promoted", rollback: "Rolled back to" };

function change({ action, model_id, at, deleted, created_by }) {
  const model = deleted ? "a deleted model" : h("a.link", { href: `#/models/${model_id}` }, model_id);
  return h("li", `${ACTIONS[action]} `, model, `, ${ago(at)}`, created_by && `, by ${keyName(created_by)}`);
}

/** Names a model in a sentence. Its id tells it from others of the same name. */
export async function modelInWords(id, signal) {
  const model = await find(`v1/models/${id}`, signal);
  return model ? `“${model.name?.trim() || nameOf(model.spec)}” (${id})` : `the deleted model ${id}`;
}

/** Says where a rollback has pointed an alias, and what that changes for the programs that call it. */
export function rollbackReport({ name, model_id, findings }) {
  const model = h("a.link", { href: `#/models/${model_id}` }, "the model before");
  return [h("p.callout", `${name} stands for `, model, " again."), findingsList(findings)];
}

/**
 * Returns the table's columns. `changed` is called with the alias after a rollback, and with nothing when
 * the page is otherwise out of date.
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
  const actions = ({ name, model_id: shown, previous_model_id, history }) => {
    const path = `v1/aliases/${name}`;
    const canRollBack = history.some(({ model_id, deleted }) => model_id === previous_model_id && !deleted);

    async function askAndSend(question, send) {
      let answer;
      try {
        const alias = await get(path);
        const hasMoved = alias.model_id !== shown;
        if (hasMoved) await changed();
        const warning = hasMoved ? `${name} has just been moved to another model.\n\n` : "";
        if (confirm(warning + (await question(alias, await modelInWords(alias.model_id)))))
          answer = await send(`?expected_model_id=${alias.model_id}`);
      } finally {
        await changed(answer);
      }
    }

    const rollBack = () =>
      askAndSend(
        async ({ previous_model_id: before }, current) => {
          if (!before) throw new Error(`${name} stands for ${current}, and has no model before that.`);
          return `Roll ${name} back from ${current} to ${await modelInWords(before)}?`;
        },
        (expecting) => post(`${path}/rollback${expecting}`),
      );
    const drop = () =>
      askAndSend(
        (_, current) =>
          `Remove the name ${name} of ${current}? Programs that call it will fail. The model stays.`,
        async (expecting) => void (await remove(path + expecting)),
      );
    return h(
      "div.row.end.needs-full",
      // A refresh keeps elements that look the same, so without this the buttons would know an older model.
      { "data-model": shown },
      canRollBack && button("Roll back", rollBack, ".small"),
      button("Remove", drop, ".small"),
    );
  };
  return [
    { title: "Named model", cell: name },
    { title: h("span.unseen", "Actions"), kind: ".top", cell: actions },
  ];
}
