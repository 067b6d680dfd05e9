// Fetches sample rows of a model's table, for the panels that show the model at work.

import { find } from "./api.js";

const CELLS = 100_000;

const sizeOf = (input) => (input.shape ?? []).reduce((size, axis) => size * axis, 1);
/** Counts the values in one row of a model's inputs, with each element of an array as one. */
export const widthOf = (model) => model.inputs.reduce((width, input) => width + sizeOf(input), 0);

/**
 * Returns the form that all spellings of a category share, as the service's case folding does.
 *
 * It goes by way of capitals so that ß becomes ss.
 */
export const fold = (value) =>
  String(value).normalize("NFKC").trim().toUpperCase().toLowerCase().replaceAll("ς", "σ");

/**
 * Fetches rows from the model's validation table if it has one, or else from its training table.
 *
 * The rows are read with the model's column types, whatever the table's have become since. There are none if
 * the table has been deleted, or can no longer be read in that way.
 */
export async function sampleFor(model, signal) {
  const table = model.spec.validation?.dataset_id ?? model.spec.dataset_id;
  const limit = Math.max(5, Math.min(1000, Math.floor(CELLS / widthOf(model))));
  const path = `v1/datasets/${table}/preview?limit=${limit}&spread=true&model_id=${model.id}`;
  const preview = await find(path, signal).catch((error) =>
    error.status === 422 ? null : Promise.reject(error),
  );
  return preview?.rows ?? [];
}
