// Says in plain words how a job's score will be judged.
//
// It goes by the spec that the service resolved, and not by the form. So it also tells of a column of
// customers or of dates that the service found by itself. Two things are settled only when a worker splits
// the rows, and it says so: what becomes of copied rows, and which rows are new to a model that is continued.

import { h } from "../lib/dom.js";
import { horizonInWords } from "./purpose.js";

const share = (fraction) => `about ${+(100 * fraction).toFixed(1)}%`;

function latestRows({ folds, horizon }) {
  if (!horizon) return folds ? `the latest rows, in ${folds} blocks` : "the latest rows";
  const length = horizonInWords(horizon);
  return folds ? `the last ${folds} stretches of ${length}` : `the last ${length}`;
}

function howHeldOut(validation) {
  if (!validation) {
    return "No rows are held out, so the score will be on the training rows, and says little about new ones.";
  }
  const { dataset_id, group_by, order_by, folds, fraction } = validation;
  if (dataset_id) return "The score will be for the rows of another table, on which the model is judged.";
  const [group, order] = [group_by, order_by].map((column) => column && h("b", column));
  if (order) {
    const also = group && [" and a new ", group];
    const judged = `: the model learns from earlier rows, and is judged on ${latestRows(validation)}.`;
    const together = group && " Rows that share a value of it go with the latest of them.";
    return ["The score will be for a later ", order, also, judged, together];
  }
  if (group) {
    const how = folds ? `in one of ${folds} folds` : `for ${share(fraction)} of them`;
    const together = [": all the rows of one ", group_by, ` are held out together, ${how}.`];
    return ["The score will be for a new ", group, together];
  }
  const how = folds
    ? `they are held out at random, in ${folds} folds`
    : `${share(fraction)} are held out at random`;
  return `The score will be for more rows like these: ${how}.`;
}

/** Makes the paragraph, for the `spec` that the service resolved for the form's `choices`. */
export function judgingOf(spec, choices) {
  const { group_by, order_by, dataset_id, fraction, refit } = spec.validation ?? {};
  const found = [!choices.validation?.group_by && group_by, !choices.validation?.order_by && order_by];
  const isAtRandom = spec.validation && !(group_by || order_by || dataset_id);
  const remarks = [
    found.some(Boolean) && `The service chose ${found.filter(Boolean).join(" and ")} by itself.`,
    order_by && fraction && `It aims at ${share(fraction)} of the rows, but those of one time stay together.`,
    isAtRandom && "Whether copies of a row stay together is settled when the job splits the rows.",
    spec.validation &&
      spec.init_from &&
      "Only rows that are new to the model that it continues count. The job will tell if those are too few.",
    refit && "Once scored, it is trained again on all rows.",
    choices.sweep && "The same rows choose the best trial, so that one's score is optimistic.",
  ].filter(Boolean);
  return h(
    "div.judging",
    { role: "note", "aria-label": "How it is judged" },
    h("p", howHeldOut(spec.validation)),
    remarks.length > 0 && h("small", remarks.join(" ")),
  );
}
