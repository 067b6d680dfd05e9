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

/** Writes out the reading options that choose the rows and cells. The model has its own column types. */
const rowOptions = ({ options }) =>
  JSON.stringify(
    Object.entries(options)
      .filter(([name]) => name !== "types")
      .sort(),
  );

/**
 * Tells whether the data set now stands for other rows than it did for the model, such as another sheet's.
 *
 * A job records how its training table was read. Of a validation table, or once the job is deleted, only the
 * number of rows is known.
 */
async function isReadOtherwise(model, dataset, signal) {
  const isTrainingTable = dataset.id === model.spec.dataset_id;
  const file = isTrainingTable ? model.training_file : model.validation_file;
  if (file && file.rows !== dataset.rows) return true;
  const maker = model.job_id.startsWith("swp_") ? "sweeps" : "jobs";
  const work = isTrainingTable && (await find(`v1/${maker}/${model.job_id}`, signal));
  return Boolean(work?.reading) && rowOptions(work.reading) !== rowOptions(dataset.reading);
}

/**
 * Fetches rows from the model's validation table if it has one, or else from its training table.
 *
 * It returns { rows, isOtherReading }. The rows are read with the model's column types, whatever the table's
 * have become since. There are none if the table has been deleted, or is no longer read as it was.
 */
export async function sampleFor(model, signal) {
  const table = model.spec.validation?.dataset_id ?? model.spec.dataset_id;
  const dataset = await find(`v1/datasets/${table}`, signal);
  if (!dataset) return { rows: [] };
  if (await isReadOtherwise(model, dataset, signal)) return { rows: [], isOtherReading: true };
  const limit = Math.max(5, Math.min(1000, Math.floor(CELLS / widthOf(model))));
  const path = `v1/datasets/${table}/preview?limit=${limit}&spread=true&model_id=${model.id}`;
  const preview = await find(path, signal).catch((error) =>
    error.status === 422 ? null : Promise.reject(error),
  );
  return { rows: preview?.rows ?? [] };
}
