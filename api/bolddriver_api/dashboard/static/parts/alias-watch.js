// Keeps a model's page true when its address has an alias, as `#/models/churn` does, and that alias moves.
//
// After a rollback on the page itself, the page is drawn again for the new model. A move that was made
// elsewhere only brings a notice, since the person may be in the middle of something.

import { button, fill, h, report } from "../lib/dom.js";
import { modelInWords, rollbackReport } from "./aliases.js";

/** This rollback has made the page draw itself again, and is still to be reported there. */
let rolledBack = null;

const drawAgain = () => dispatchEvent(new HashChangeEvent("hashchange"));

/** Returns the `notice` for the top of the page, and the listeners that `namingPanel` takes. */
export function watchAlias(reference, model, signal) {
  const notice = h(
    "div.stack",
    { role: "status" },
    rolledBack?.name === reference && rollbackReport(rolledBack),
  );
  rolledBack = null;
  if (reference === model.id) return { notice };
  let known = model.id;

  async function tell(current) {
    if (current === model.id) return fill(notice);
    const now = current ? `now stands for ${await modelInWords(current, signal)}` : "has been removed";
    const news = h("p", `The name ${reference} ${now}. This page still shows the model that it stood for.`);
    if (current === known)
      fill(
        notice,
        h("div.callout.warning.stack", news, current && h("div", button("Show the new model", drawAgain))),
      );
  }

  function onAliases(aliases) {
    const current = aliases.find(({ name }) => name === reference)?.model_id;
    if (current !== known) tell((known = current)).catch(report);
  }

  function onRollback(alias) {
    if (alias.name !== reference) return;
    rolledBack = alias;
    drawAgain();
  }

  return { notice, onAliases, onRollback };
}
