// Which columns are inputs. A request says as little as it can: `ignore` for the columns that the person
// unticked, and `inputs` only once they have ticked one that the service would leave out.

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

  /** The fields of a request for these targets. */
  fields(targets) {
    const among = (names) => this.#namesWhere(({ name }) => names.has(name) && !targets.includes(name));
    if (this.#listed) return { inputs: among(this.#listed) };
    const ignore = among(this.#ignored);
    return ignore.length ? { ignore } : {};
  }

  /** Takes over which columns the service left out of its own accord. */
  follow(resolved) {
    const unused = new Set(resolved.ignore);
    const isLeftOut = (column) =>
      this.#ignored.has(column.name) ? this.#guess(column) : unused.has(column.name);
    this.#leftOut = new Set(this.#namesWhere(isLeftOut));
  }

  #isLeftOut(column) {
    return this.#leftOut?.has(column.name) ?? this.#guess(column);
  }

  /** The service can say only once there is a target. */
  #guess({ identifier, missing, type }) {
    return identifier || (missing === this.#source.dataset.rows && type !== "array");
  }

  #namesWhere(test) {
    return this.#source.dataset.columns.filter(test).map(({ name }) => name);
  }
}
