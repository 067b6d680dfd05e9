// Tells the person in a few lines what the service would train, before they start it.

import { h } from "../lib/dom.js";
import { count, counted, duration, recipeOf } from "../lib/format.js";

const TASKS = {
  classification: "a class (classification)",
  regression: "a number (regression)",
  multilabel: "several labels (multilabel)",
};

function judgedOn({ folds, fraction, dataset_id, order_by, horizon } = {}) {
  if (dataset_id) return "another table";
  if (horizon) return `the latest ${folds ? `${folds} windows` : "window"} of ${horizon} in ${order_by}`;
  if (folds) return order_by ? `later rows, in ${folds} blocks` : `every row, in ${folds} folds`;
  if (fraction) return `${order_by ? "the latest " : ""}${+(100 * fraction).toFixed(1)}% of the rows`;
  return "no held-out rows";
}

function trainingLength({ time_budget, first_epochs, epochs }) {
  if (time_budget) return `for ${duration(time_budget)}`;
  const most = `up to ${count(epochs)} epochs`;
  if (!first_epochs || epochs <= 2 * first_epochs) return most;
  return `${counted(first_epochs, "epoch")}, or ${most} if it keeps improving`;
}

/** Lists the main facts of a resolved spec. `sweep` is the search around it, if there is one. */
export function planOf(spec, sweep) {
  const directions = Object.entries(spec.monotone).map(([column, way]) => `${way} in ${column}`);
  const facts = {
    Predicts: TASKS[spec.task],
    From: counted(spec.inputs.length, "column"),
    ...(directions.length && { Monotone: directions.join(", ") }),
    "Judged on": judgedOn(spec.validation ?? undefined),
    Recipe: recipeOf(spec),
    ...(sweep && { "But varies": Object.keys(sweep.search.space).join(", ") }),
    Trains: trainingLength(spec),
  };
  return h(
    "dl.facts",
    Object.entries(facts).map(([name, fact]) => [h("dt", name), h("dd", fact)]),
  );
}
