// Tracks which columns the person has ticked as inputs, and turns that into fields of a request.
//
// The service leaves some columns out by itself, such as ids, and a request says as little as it can. So it
// has `ignore` for the columns that the person unticked. It lists all `inputs` only once they have ticked a
// column that the service would leave out.

export class Inputs {
  #source;
  #ignored;
  #listed;
  #leftOut = null;

  constructor(source, { inputs, ignore }) {
    this.#source = source;
    this.#ignored = new Set(ignore);
    this.#listed = inputs ? new Set(inputs) : null;
  }

  has(column) {
    if (this.#listed) return this.#listed.has(column.name);
    return !this.#ignored.has(column.name) && !this.#isLeftOut(column);
  }

  tick(column, on) {
    if (on && !this.#listed && this.#isLeftOut(column)) {
      this.#listed = new Set(this.#namesWhere((each) => this.has(each)));
    }
    this.#listed?.[on ? "add" : "delete"](column.name);
    this.#ignored[on ? "delete" : "add"](column.name);
  }

  /** Returns the request's `inputs` or `ignore`, without the targets. */
  fields(targets) {
    const among = (names) => this.#namesWhere(({ name }) => names.has(name) && !targets.includes(name));
    if (this.#listed) return { inputs: among(this.#listed) };
    const ignore = among(this.#ignored);
    return ignore.length ? { ignore } : {};
  }

  /** Learns from a resolved spec which columns the service left out of its own accord. */
  follow(resolved) {
    const unused = new Set(resolved.ignore);
    const isLeftOut = (column) =>
      this.#ignored.has(column.name) ? this.#guess(column) : unused.has(column.name);
    this.#leftOut = new Set(this.#namesWhere(isLeftOut));
  }

  #isLeftOut(column) {
    return this.#leftOut?.has(column.name) ?? this.#guess(column);
  }

  /** Guesses whether the service will leave a column out. It can be asked only once there is a target. */
  #guess({ identifier, missing, type }) {
    return identifier || (missing === this.#source.dataset.rows && type !== "array");
  }

  #namesWhere(test) {
    return this.#source.dataset.columns.filter(test).map(({ name }) => name);
  }
}
