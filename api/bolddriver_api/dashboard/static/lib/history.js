// A job's epochs, kept as one typed array for each field, so that a hundred thousand stay cheap to draw.

import { get, hasEnded, repeat } from "./api.js";

const PAGE = 10_000;
const PAGES_AT_ONCE = 4;
const FIELDS = ["train_loss", "validation_loss", "validation_accuracy", "learning_rate", "rejected"];

export class History {
  length = 0;
  layers = 0;
  #columns = new Map();

  /** Epoch n is at n - 1, and a gap is NaN. Undefined if no epoch has the field. */
  column(name) {
    return this.#columns.get(name)?.subarray(0, this.length);
  }

  gradientNorms(layer) {
    return this.column(layer);
  }

  /** Adds the epochs that follow on from the last one. */
  add(entries) {
    for (const entry of entries) {
      if (entry.epoch !== this.length + 1) continue;
      for (const field of FIELDS) this.#set(field, entry[field]);
      entry.gradient_norms.forEach((norm, layer) => this.#set(layer, norm));
      this.layers = Math.max(this.layers, entry.gradient_norms.length);
      this.length += 1;
    }
    for (const name of this.#columns.keys()) this.#withRoom(name);
  }

  #set(name, value) {
    if (value != null) this.#withRoom(name)[this.length] = value;
  }

  #withRoom(name) {
    const column = this.#columns.get(name);
    if (column?.length > this.length) return column;
    const larger = new Float64Array(2 * this.length + 256).fill(NaN);
    larger.set(column ?? []);
    this.#columns.set(name, larger);
    return larger;
  }
}

/** Keeps `history` up with the job, and calls `show` with each new state until the job has ended. */
export function follow(job, history, signal, show) {
  const path = `v1/jobs/${job.id}`;
  repeat(signal, async () => {
    // A crash takes a job back to its checkpoint.
    history.length = Math.min(history.length, job.progress.epoch);
    const missing = Math.ceil((job.progress.epoch - history.length) / PAGE);
    const pages = Array.from({ length: Math.min(missing, PAGES_AT_ONCE) }, (_, page) =>
      get(`${path}/history?limit=${PAGE}&cursor=${history.length + page * PAGE}`, signal),
    );
    for (const page of await Promise.all(pages)) history.add(page.data);
    show(job);
    if (hasEnded(job)) return missing > PAGES_AT_ONCE ? 0 : undefined;
    job = await get(`${path}?wait=0.3`, signal);
    return job.status === "paused" ? 500 : 0;
  });
}
