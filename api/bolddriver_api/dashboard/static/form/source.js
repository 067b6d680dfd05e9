// Holds the data set behind the training form, and changes the options by which it is read.
//
// Reading a file again takes a while. Changes are queued here, so that the form can wait for them all before
// it starts a job.

import { get, patch } from "../lib/api.js";

/** Fetches the data set and some of its rows. Returns { dataset, rows, busy, change(options), settled() }. */
export async function openSource(id, signal) {
  const path = `v1/datasets/${id}`;
  const preview = async () => (await get(`${path}/preview?limit=20&spread=true`, signal)).rows;
  const [dataset, rows] = await Promise.all([get(path, signal), preview()]);
  let last = Promise.resolve();
  let underWay = 0;
  let refusals = 0;

  const source = {
    dataset,
    rows,

    get busy() {
      return underWay > 0;
    },

    /** Has the file read with these options. Changes take effect in the order in which they were made. */
    change(options) {
      underWay++;
      const changed = last.then(async () => {
        source.dataset = await patch(path, options);
        source.rows = await preview();
      });
      last = changed.catch(() => refusals++).then(() => underWay--);
      return last.then(() => changed);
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
