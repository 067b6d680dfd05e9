// Fetches and holds a job's history, which has one entry for each epoch.
//
// Each field is kept as one typed array, so that a hundred thousand epochs stay cheap to draw.

import { get, hasEnded, repeat } from "./api.js";

const PAGE = 10_000;
const PAGES_AT_ONCE = 10;
const FIELDS = [
  "train_loss",
  "validation_loss",
  "validation_accuracy",
  "learning_rate",
  "rejected",
  "refit",
  "blend_score",
];

export class History {
  length = 0;
  layers = 0;
  #columns = new Map();

  /** Returns a field's values, with epoch n at n - 1 and NaN for a gap, or undefined if no epoch has it. */
  column(name) {
    return this.#columns.get(name)?.subarray(0, this.length);
  }

  gradientNorms(layer) {
    return this.column(layer);
  }

  /** Adds a page of epochs, unless it does not follow on from the last epoch here. */
  add(entries) {
    if (entries[0]?.epoch !== this.length + 1) return;
    for (const entry of entries) this.layers = Math.max(this.layers, entry.gradient_norms.length);
    for (const field of FIELDS)
      this.#extend(
        field,
        entries.map((entry) => entry[field] ?? NaN),
      );
    for (let layer = 0; layer < this.layers; layer++) {
      this.#extend(
        layer,
        entries.map((entry) => entry.gradient_norms[layer] ?? NaN),
      );
    }
    this.length += entries.length;
  }

  #extend(name, values) {
    let column = this.#columns.get(name);
    if (!column && values.every(Number.isNaN)) return;
    if (!column || column.length < this.length + values.length) {
      const larger = new Float64Array(2 * (this.length + values.length)).fill(NaN);
      larger.set(column ?? []);
      this.#columns.set(name, (column = larger));
    }
    column.set(values, this.length);
  }
}

/** Keeps `history` up to date with the job, and calls `show` with each new state until the job has ended. */
export function follow(job, history, signal, show) {
  const path = `v1/jobs/${job.id}`;
  repeat(signal, async () => {
    // A crash takes a job back to its checkpoint, so the later epochs are dropped.
    history.length = Math.min(history.length, job.progress.epoch);
    const start = history.length;
    const missing = Math.ceil((job.progress.epoch - start) / PAGE);
    const pages = Array.from({ length: Math.min(missing, PAGES_AT_ONCE) }, (_, page) =>
      get(`${path}/history?limit=${PAGE}&cursor=${start + page * PAGE}`, signal),
    );
    for (const page of await Promise.all(pages)) history.add(page.data);
    await show(job);
    if (hasEnded(job)) return missing > PAGES_AT_ONCE ? 0 : undefined;
    job = await get(`${path}?wait=0.3`, signal);
    return job.status === "paused" ? 500 : 0;
  });
}
