// Tracks which columns the person has ticked as inputs, and turns that into fields of a request.
//
// Only the person's own ticks are kept. Any other column follows the service, which leaves out ids and the
// like. So a former target, or a column of another sheet, is an input unless the service would leave it out.
//
// A request says as little as it can. It has `ignore` for the columns that the person unticked, and lists all
// `inputs` only where the service would otherwise choose differently from what the form shows.

export class Inputs {
  #source;
  #roles;
  #chosen = new Map();
  /** For each reading of the table, whether the service took a column when it was free to choose. */
  #taken = new WeakMap();

  /** `roles()` names the `targets`, and the `auxiliary` columns that group or weigh the rows. */
  constructor(source, { target, inputs, ignore = [] }, roles) {
    this.#source = source;
    this.#roles = roles;
    const names = new Set(source.dataset.columns.map(({ name }) => name));
    // A list of inputs leaves out the other columns of its own table. Of another sheet's it says nothing.
    if (inputs?.every((name) => names.has(name))) for (const name of names) this.#chosen.set(name, false);
    for (const name of [target].flat()) this.#chosen.delete(name);
    for (const name of inputs ?? []) this.#chosen.set(name, true);
    for (const name of ignore) this.#chosen.set(name, false);
  }

  /** Returns the set of the ticked columns' names. */
  ticked() {
    const isSuggested = this.#suggestions();
    const columns = this.#candidates().filter((each) => this.#chosen.get(each.name) ?? isSuggested(each));
    return new Set(columns.map(({ name }) => name));
  }

  /** Ticks or unticks these columns. */
  tick(columns, on) {
    const isSuggested = this.#suggestions();
    const { targets } = this.#roles();
    for (const column of columns.filter(({ name }) => !targets.includes(name))) {
      if (on && isSuggested(column)) this.#chosen.delete(column.name);
      else this.#chosen.set(column.name, on);
    }
  }

  /** Forgets the person's ticks. */
  reset() {
    this.#chosen.clear();
  }

  /** Returns the request's `inputs` or `ignore`. */
  fields() {
    const ticked = this.ticked();
    const ignore = this.#namesChosen(false);
    // With nothing but ids left, the service would fall back on them, ticked or not.
    const leavesOnlyIds =
      ignore.length > 0 &&
      this.#candidates().every(({ name, identifier }) => identifier || !ticked.has(name));
    if (leavesOnlyIds || this.#namesChosen(true).length) return { inputs: [...ticked] };
    return ignore.length ? { ignore } : {};
  }

  /** Learns which columns the service takes by itself, from the spec that it resolved for `request`. */
  follow(request, resolved) {
    if (request.inputs) return;
    const taken = this.#taken.get(this.#source.dataset) ?? new Map();
    const inputs = new Set(resolved.inputs);
    for (const { name } of this.#candidates()) if (!this.#chosen.has(name)) taken.set(name, inputs.has(name));
    this.#taken.set(this.#source.dataset, taken);
  }

  /** Returns a test of whether the service would take a column. Until it was asked, that is a guess. */
  #suggestions() {
    const { dataset } = this.#source;
    const { auxiliary } = this.#roles();
    const taken = this.#taken.get(dataset);
    // Once the request lists its inputs, the service no longer chooses, so what it chose may be out of date.
    const isListed = this.#namesChosen(true).length > 0;
    return ({ name, identifier, missing, type }) => {
      if (auxiliary.includes(name)) return !isListed && Boolean(taken?.get(name));
      return taken?.get(name) ?? !(identifier || (missing === dataset.rows && type !== "array"));
    };
  }

  #candidates() {
    const { targets } = this.#roles();
    return this.#source.dataset.columns.filter(({ name }) => !targets.includes(name));
  }

  #namesChosen(on) {
    return this.#candidates()
      .map(({ name }) => name)
      .filter((name) => this.#chosen.get(name) === on);
  }
}
