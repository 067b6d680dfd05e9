// Holds the data set behind the training form, and changes the options by which it is read.
//
// Reading a file again takes a while. Changes are queued here, so that the form can wait for them all before
// it starts a job. Each names the reading that it expects, so that it is refused if the table has been
// changed elsewhere.

import { expecting, get, patch } from "../lib/api.js";

/** Sets each of these options to null, which tells the service to guess it again. */
export const takenBack = (options = {}) =>
  Object.fromEntries(Object.keys(options).map((name) => [name, null]));

/** Fetches the data set and some of its rows, which the result keeps as `dataset` and `rows`. */
export async function openSource(id, signal) {
  const path = `v1/datasets/${id}`;
  const preview = async () => (await get(`${path}/preview?limit=20&spread=true`, signal)).rows;
  const [dataset, rows] = await Promise.all([get(path, signal), preview()]);
  let last = Promise.resolve();
  let underWay = 0;
  let refusals = 0;

  /** Shows the data set that `obtain` gives, once all earlier changes have ended. */
  function enqueue(obtain) {
    underWay++;
    const changed = last.then(async () => {
      source.dataset = await obtain();
      source.rows = await preview();
    });
    last = changed.catch(() => refusals++).then(() => underWay--);
    return last.then(() => changed);
  }

  const source = {
    dataset,
    rows,

    get busy() {
      return underWay > 0;
    },

    /** The query with which a request is refused unless the table is still read as the form shows it. */
    get expectation() {
      return expecting(source.dataset);
    },

    /** Fetches the data set as the service has it now, and leaves the form's as it is. */
    latest: () => get(path, signal),

    /** Has the file read with these options. Changes take effect in the order in which they were made. */
    change: (options) => enqueue(() => patch(`${path}?${source.expectation}`, options)),

    /** Goes on with the data set that `latest` gave. */
    accept: (latest) => enqueue(() => latest),

    /** Has the data set that `latest` gave read with exactly these options. */
    restore(latest, options) {
      const types = { ...takenBack(latest.options.types), ...options.types };
      const change = { ...takenBack(latest.options), ...options, types };
      return enqueue(() => patch(`${path}?${expecting(latest)}`, change));
    },

    /** Waits for the changes under way, and tells whether they all took effect. */
    async settled() {
      const before = refusals;
      while (source.busy) await last;
      return refusals === before;
    },
  };
  return source;
}
