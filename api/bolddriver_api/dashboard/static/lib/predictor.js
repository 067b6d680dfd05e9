// Asks a model for predictions on behalf of all the panels of its page.
//
// The person can set a threshold in one panel and an interval in another. The panels share one `Predictor`,
// which holds those options, so that every prediction on the page uses them. The browser remembers each
// model's threshold, so that a later visit gives the same labels.

import { download, expecting, get, post } from "./api.js";
import { cutoff, fileStem, targetsOf } from "./format.js";

const USUAL_INTERVAL = 0.9;
const CLEAR_MAJORITY = 0.6;
/** A download's name tells its thresholds in at most this many characters, as file systems limit a name. */
const LONGEST_RULES = 100;
/** The formats that a download of predictions may have. The service chooses the one that suits the upload. */
const SUFFIXES = {
  "text/csv": "csv",
  "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
  "application/vnd.apache.parquet": "parquet",
  "application/vnd.apache.arrow.file": "arrow",
};

export function predict(model, rows, options, signal) {
  const inputs = (row) => Object.fromEntries(model.inputs.map(({ column }) => [column, row[column] ?? null]));
  return post(`v1/models/${model.id}/predict`, { rows: rows.map(inputs), ...options }, { signal });
}

/**
 * Chooses which of two classes the page treats as positive, and returns its position.
 *
 * That is the second, as `yes` is beside `no`, unless a clear majority of the rows are of it. The result is
 * null for a model that does not have two classes.
 */
function classToFlag({ classes, metrics }) {
  if (classes?.length !== 2) return null;
  const { rows, confusion_matrix: matrix } = metrics.validation ?? metrics.train;
  // A `predict` key is not told how many rows each class has.
  if (!matrix) return 1;
  const [misses, hits] = matrix[1];
  return (misses + hits) / rows > CLEAR_MAJORITY ? 0 : 1;
}

/**
 * Names the predictions after their data set and thresholds, as in `may-predictions-yes-from-23.4%.csv`.
 *
 * The data set's own suffix stays, if that is another name of the format.
 */
function downloadName(dataset, mediaType, rules) {
  const told = rules.map(({ name, chance }) => `-${fileStem(name)}-from-${cutoff(chance)}`).join("");
  const [, stem, own] = dataset.name.match(/^(.*?)(?:\.(\w+))?$/s);
  const usual = SUFFIXES[mediaType];
  const others = { csv: ["tsv", "tab", "txt"], arrow: ["feather"] }[usual];
  return `${fileStem(stem) || "table"}-predictions${told.slice(0, LONGEST_RULES)}.${others?.includes(own) ? own : usual}`;
}

/** Makes a model's predictions with the current options, and fires `change` when those are set. */
export class Predictor extends EventTarget {
  /** This holds the reason why the model gives no interval, once it has refused one. */
  whyNoInterval = null;

  constructor(model) {
    super();
    this.model = model;
    const remembered = JSON.parse(localStorage.getItem(this.#memory)) ?? {};
    /** This is the position of the class whose chance the page shows. */
    this.positive = remembered.positive ?? classToFlag(model);
    /** Of several labels, these are the ones whose first value is flagged, and not their second. */
    this.inverted = new Set(remembered.inverted);
    const hasInterval = model.task === "regression" && model.metrics.validation;
    this.options = hasInterval ? { interval: USUAL_INTERVAL } : { threshold: remembered.threshold };
  }

  get #memory() {
    return `bolddriver.threshold.${this.model.id}`;
  }

  set(options) {
    this.options = options;
    this.dispatchEvent(new Event("change"));
    if (this.model.task === "regression") return;
    const choice = { threshold: options.threshold, positive: this.positive, inverted: [...this.inverted] };
    localStorage.setItem(this.#memory, JSON.stringify(choice));
  }

  /** Makes another class the positive one. Any threshold is dropped, as it was chosen for the other. */
  flag(position) {
    this.positive = position;
    this.set({});
  }

  /**
   * Lists the thresholds that the person has chosen, as they see them: `what` is flagged from `chance` up.
   *
   * The service's threshold is always a chance of the second class, so for the first it is turned round.
   */
  get rules() {
    const { classes, labels, spec } = this.model;
    const { threshold } = this.options;
    const rule = (target, values, positive, least) => ({
      name: labels ? `${target}-${values[positive]}` : String(values[positive]),
      what: `${target} = ${values[positive]}`,
      chance: positive === 1 ? least : 1 - least,
    });
    if (threshold == null) return [];
    if (!labels) return [rule(targetsOf(spec)[0], classes, this.positive, threshold)];
    return Object.entries(threshold).map(([name, least]) =>
      rule(name, labels[name], this.inverted.has(name) ? 0 : 1, least),
    );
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

  /** Downloads a data set with its predictions, as the kind of file that it was, and returns the findings. */
  async save(dataset) {
    const keep = dataset.columns.map(({ name }) => name);
    const { rules } = this;
    const filename = (mediaType) => downloadName(dataset, mediaType, rules);
    const headers = await this.#asking((options) =>
      download(`v1/models/${this.model.id}/predict?${expecting(dataset)}`, filename, {
        method: "POST",
        headers: { Accept: Object.keys(SUFFIXES).join(", ") },
        json: { dataset_id: dataset.id, keep, like_upload: true, ...options },
      }),
    );
    return JSON.parse(headers.get("Bolddriver-Findings"));
  }

  /** Sends a request with the options. If the model refuses the interval, it is sent again without. */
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
