// Rows of a model's table, for the panels that show the model at work.

import { find, post } from "./api.js";

const CELLS = 100_000;

export const sizeOf = (input) => (input.shape ?? []).reduce((size, axis) => size * axis, 1);
export const widthOf = (model) => model.inputs.reduce((width, input) => width + sizeOf(input), 0);

/** The form that all spellings of a category share. */
export const fold = (value) => String(value).trim().toLowerCase();

/** From the validation table if there is one, or else the training table. Empty once that is deleted. */
export async function sampleFor(model, signal) {
  const heldOut = model.spec.validation?.dataset_id;
  const limit = Math.max(5, Math.min(1000, Math.floor(CELLS / widthOf(model))));
  const path = `v1/datasets/${heldOut ?? model.spec.dataset_id}/preview?limit=${limit}&spread=true`;
  return { rows: (await find(path, signal))?.rows ?? [], heldOut: Boolean(heldOut) };
}

export function predict(model, rows, signal) {
  const inputs = (row) => Object.fromEntries(model.inputs.map(({ column }) => [column, row[column] ?? null]));
  return post(`v1/models/${model.id}/predict`, { rows: rows.map(inputs) }, { signal });
}

/** A name for each number that a regression model predicts. */
export function outputNames(model, width) {
  const targets = [model.spec.target].flat();
  return targets.length === width ? targets : Array.from({ length: width }, (_, n) => `${targets[0]}[${n}]`);
}
