// Asks a model, with the threshold or the interval that the person has set anywhere on its page.

import { download, get, post } from "./api.js";

const USUAL_INTERVAL = 0.9;
const CLEAR_MAJORITY = 0.6;

export function predict(model, rows, options, signal) {
  const inputs = (row) => Object.fromEntries(model.inputs.map(({ column }) => [column, row[column] ?? null]));
  return post(`v1/models/${model.id}/predict`, { rows: rows.map(inputs), ...options }, { signal });
}

/** The second of two classes, as `yes` is beside `no`, unless most rows are of it. Null for other models. */
function classToFlag({ classes, metrics }) {
  if (classes?.length !== 2) return null;
  const { rows, confusion_matrix: matrix } = metrics.validation ?? metrics.train;
  const [misses, hits] = matrix[1];
  return (misses + hits) / rows > CLEAR_MAJORITY ? 0 : 1;
}

/** Fires `change` when its options do. */
export class Predictor extends EventTarget {
  /** Why the model gives no interval, once it has refused one. */
  whyNoInterval = null;

  constructor(model) {
    super();
    this.model = model;
    /** The position of the class whose chance the page shows. */
    this.positive = classToFlag(model);
    this.options = !model.classes && model.metrics.validation ? { interval: USUAL_INTERVAL } : {};
  }

  set(options) {
    this.options = options;
    this.dispatchEvent(new Event("change"));
  }

  /** A threshold was chosen for the other class, so it goes. */
  flag(position) {
    this.positive = position;
    this.set({});
  }

  curves(signal) {
    const { id, classes } = this.model;
    const query = this.positive === null ? "" : `?positive=${encodeURIComponent(classes[this.positive])}`;
    return get(`v1/models/${id}/curves${query}`, signal);
  }

  predict(rows, signal) {
    return this.#asking((options) => predict(this.model, rows, options, signal));
  }

  explain(row, signal) {
    return predict(this.model, [row], { threshold: this.options.threshold, explain: true }, signal);
  }

  /** Saves a data set's predictions beside the columns in `keep`, and gives the findings on its rows. */
  async save(dataset, keep, filename) {
    const headers = await this.#asking((options) =>
      download(`v1/models/${this.model.id}/predict`, filename, {
        method: "POST",
        headers: { Accept: "text/csv" },
        json: { dataset_id: dataset.id, keep, ...options },
      }),
    );
    return JSON.parse(headers.get("Bolddriver-Findings"));
  }

  async #asking(send) {
    try {
      return await send(this.options);
    } catch (error) {
      if (error.faults?.[0]?.pointer !== "/interval") throw error;
      this.whyNoInterval = error.message;
      this.set({});
      return send({});
    }
  }
}
