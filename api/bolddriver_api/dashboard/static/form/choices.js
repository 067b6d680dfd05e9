// Loads, remembers and posts what the person has chosen on the training form.
//
// The choices are a job's fields as they would be posted, with `sweep` added for a search. They are kept in
// the browser's history, so that Back and a reload find them again.

import { find, post } from "../lib/api.js";
import { nameOf } from "../lib/format.js";
import { pointerTo } from "./faults.js";
import { doubtsIn } from "./values.js";

/** Keeps the choices, with the reading of the table that they were made for. */
export function remember(choices, { dataset }) {
  history.replaceState({ choices: JSON.parse(JSON.stringify(choices)), reading: dataset.reading }, "");
}

/**
 * Returns the { choices, hint, reading, since } that the form starts with, from the address's query.
 *
 * `reading` is how the table was read when those choices were made, and `since` says in words when that was.
 *
 * `?like=ID` repeats a job or a sweep, and `&without=COLUMN` then unticks a column. `?sweep` starts with a
 * search.
 */
export async function startingPoint(query, signal) {
  const like = query.get("like")?.match(/^\w+$/)?.[0];
  const { choices, hint, reading } = like ? await repeating(like, signal) : { choices: {} };
  if (query.has("sweep")) choices.sweep = { search: { type: "grid" } };
  const without = query.getAll("without");
  choices.inputs &&= choices.inputs.filter((column) => !without.includes(column));
  choices.ignore = [...(choices.ignore ?? []), ...without];
  if (history.state?.choices) return { ...history.state, hint, since: "when you left this form" };
  return { choices, hint, reading, since: `it was for that ${like?.startsWith("swp_") ? "sweep" : "job"}` };
}

async function repeating(id, signal) {
  const isSweep = id.startsWith("swp_");
  const work = await find(`v1/${isSweep ? "sweeps" : "jobs"}/${id}`, signal);
  if (!work)
    return { choices: {}, hint: "What this was to repeat has been deleted, so the form starts empty." };
  if (!work.request) {
    const { target, inputs } = work.spec;
    const hint =
      "That job is from a version that did not keep what you chose. Only its columns are carried over.";
    return { choices: { name: work.name, tags: work.tags, target, inputs }, hint };
  }
  const { base, ...sweep } = work.request;
  // The name and the tags may have been changed since it was posted.
  const choices = { ...(isSweep ? { ...base, sweep } : work.request), name: work.name, tags: work.tags };
  const unknown = work.reading ? "" : " It is not known how the table was read then, so look at its columns.";
  return {
    choices,
    reading: work.reading,
    hint: `Starting from what you chose for ${nameOf(choices)}.${unknown}`,
  };
}

/** Lists the faults for which the choices cannot even be posted, in the form that the service's have. */
export function objections(choices) {
  if (!choices.target)
    return [{ pointer: "/target", detail: "Choose the column that the model should predict." }];
  if (choices.inputs?.length === 0)
    return [{ pointer: "/inputs", detail: "Tick at least one to predict from." }];
  return doubtsIn(choices).map(({ path, detail }) => ({ pointer: pointerTo(...path), detail }));
}

/** Posts the choices as a job or a sweep. If that is refused, the faults point into the choices. */
export async function submit({ sweep, ...job }, query, options) {
  if (!sweep) return post(`v1/jobs${query}`, job, options);
  const { name, tags, webhook_url, ...base } = job;
  try {
    return await post(`v1/sweeps${query}`, { name, tags, webhook_url, base, ...sweep }, options);
  } catch (error) {
    for (const fault of error.faults ?? []) {
      const [, field] = fault.pointer.split("/");
      if (field === "base") fault.pointer = fault.pointer.slice("/base".length);
      else if (!["name", "tags", "webhook_url"].includes(field)) fault.pointer = `/sweep${fault.pointer}`;
    }
    throw error;
  }
}
