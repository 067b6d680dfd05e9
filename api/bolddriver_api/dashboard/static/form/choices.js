// Loads, remembers and posts what the person has chosen on the training form.
//
// The choices are a job's fields as they would be posted, with `sweep` added for a search. They are kept in
// the browser's history, so that Back and a reload find them again.

import { find, post } from "../lib/api.js";
import { nameOf } from "../lib/format.js";

export const remember = (choices) => history.replaceState({ choices }, "");

/**
 * Returns the { choices, hint } that the form starts with, from the address's query.
 *
 * `?like=ID` repeats a job or a sweep, and `&without=COLUMN` then unticks a column. `?sweep` starts with a
 * search.
 */
export async function startingPoint(query, signal) {
  const like = query.get("like")?.match(/^\w+$/)?.[0];
  const { choices, hint } = like ? await repeating(like, signal) : { choices: {} };
  if (query.has("sweep")) choices.sweep = { search: { type: "grid" } };
  const without = query.getAll("without");
  choices.inputs &&= choices.inputs.filter((column) => !without.includes(column));
  choices.ignore = [...(choices.ignore ?? []), ...without];
  return { choices: history.state?.choices ?? choices, hint };
}

async function repeating(id, signal) {
  const isSweep = id.startsWith("swp_");
  const work = await find(`v1/${isSweep ? "sweeps" : "jobs"}/${id}`, signal);
  if (!work)
    return { choices: {}, hint: "What this was to repeat has been deleted, so the form starts empty." };
  if (!work.request) {
    const { name, target, inputs } = work.spec;
    const hint =
      "That job is from a version that did not keep what you chose. Only its columns are carried over.";
    return { choices: { name, target, inputs }, hint };
  }
  const { name, base, ...sweep } = work.request;
  const choices = isSweep ? { ...base, name: name ?? base.name, sweep } : work.request;
  return { choices, hint: `Starting from what you chose for ${nameOf(choices)}` };
}

/** Posts the choices as a job or a sweep. If that is refused, the faults point into the choices. */
export async function submit({ sweep, ...job }, query, options) {
  if (!sweep) return post(`v1/jobs${query}`, job, options);
  const { name, webhook_url, ...base } = job;
  try {
    return await post(`v1/sweeps${query}`, { name, webhook_url, base, ...sweep }, options);
  } catch (error) {
    for (const fault of error.faults ?? []) {
      const [, field] = fault.pointer.split("/");
      if (field === "base") fault.pointer = fault.pointer.slice("/base".length);
      else if (field !== "name" && field !== "webhook_url") fault.pointer = `/sweep${fault.pointer}`;
    }
    throw error;
  }
}
