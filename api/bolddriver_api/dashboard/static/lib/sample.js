// Rows of a table, for the panels that show a model at work.

import { find } from "./api.js";

const CELLS = 100_000;

const sizeOf = (input) => (input.shape ?? []).reduce((size, axis) => size * axis, 1);
export const widthOf = (model) => model.inputs.reduce((width, input) => width + sizeOf(input), 0);

/** The form that all spellings of a category share. By way of capitals, ß becomes ss as in the service. */
export const fold = (value) =>
  String(value).normalize("NFKC").trim().toUpperCase().toLowerCase().replaceAll("ς", "σ");

/**
 * From the validation table if there is one, or else the training table. They have the model's column types,
 * whatever the table's have become. None once it is deleted, or can no longer be read so.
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
