// Tells the person in a few lines what the service would train, before they start it.

import { h } from "../lib/dom.js";
import { count, counted, duration, recipeOf } from "../lib/format.js";

const TASKS = {
  classification: "a class (classification)",
  regression: "a number (regression)",
  multilabel: "several labels (multilabel)",
};

function trainingLength({ time_budget, first_epochs, epochs }) {
  if (time_budget) return `for ${duration(time_budget)}`;
  const most = `up to ${count(epochs)} epochs`;
  if (!first_epochs || epochs <= 2 * first_epochs) return most;
  return `${counted(first_epochs, "epoch")}, or ${most} if it keeps improving`;
}

function trialsOf({ trials, most_trials }, { repeats = 1 }) {
  const more = most_trials > trials ? ` at first, and up to ${count(most_trials)}` : "";
  return `${count(trials)}${more}${repeats > 1 ? `, each with ${repeats} seeds` : ""}`;
}

/** Lists the main facts of a dry run's answer. `sweep` is the search that was posted, if there was one. */
export function planOf(planned, sweep) {
  const { spec } = planned;
  const directions = Object.entries(spec.monotone).map(([column, way]) => `${way} in ${column}`);
  const facts = {
    Predicts: TASKS[spec.task],
    From: counted(spec.inputs.length, "column"),
    ...(directions.length && { Monotone: directions.join(", ") }),
    ...(sweep && { Trials: trialsOf(planned, sweep), Varies: Object.keys(sweep.search.space).join(", ") }),
    [sweep ? "First trial" : "Recipe"]: recipeOf(spec),
    Trains: trainingLength(spec),
  };
  return h(
    "dl.facts",
    Object.entries(facts).map(([name, fact]) => [h("dt", name), h("dd", fact)]),
  );
}
