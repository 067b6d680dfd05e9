// The panel that gives a model an alias, which is a name that programs can call.
//
// If another model has that name, this one is promoted in its place. The service refuses that if it would
// break the callers, or if the model is not better on a table that the person chose as a test. It also
// refuses if the name no longer stands for the model that this panel showed.

import { clearFaults, showFaults } from "../form/faults.js";
import { list, put, repeat } from "../lib/api.js";
import { button, fill, h, press, refresh, report } from "../lib/dom.js";
import { aliasColumns, rollbackReport } from "../parts/aliases.js";
import { card, findingsList, notesList } from "../parts/layout.js";
import { tableChooser } from "../parts/table-chooser.js";
import { table } from "../parts/table.js";

const PAUSE = 3000;

/** Makes the panel. It calls `onAliases` with all aliases at each refresh, and `onRollback` with one. */
export function namingPanel(model, signal, { onAliases, onRollback } = {}) {
  const input = h("input", {
    required: true,
    autocomplete: "off",
    list: "aliases",
    placeholder: "such as churn",
    oninput: showForm,
    "aria-label": "Name",
    "data-pointer": "/name",
  });
  const suggestions = h("datalist", { id: "aliases" });
  const taken = h("p.muted");
  const test = tableChooser("Only if it is better on", "No test: promote it now", signal);
  const submit = h("button.primary");
  const outcome = h("div.stack", { role: "status" });
  const own = table(aliasColumns(moved), { key: (alias) => alias.name });
  let aliases = [];
  let latest;
  // This is the alias that `outcome` says stands for some model, for as long as that is true.
  let announced = null;
  test.className = "field";
  test.querySelector("select").dataset.pointer = "/if_better_on";

  const name = () => input.value.trim();
  const rival = () => aliases.find((alias) => alias.name === name() && alias.model_id !== model.id);
  const linkTo = (id, text) => h("a.link", { href: `#/models/${id}` }, text);

  async function load() {
    latest = list("v1/aliases", Infinity, signal);
    await latest;
    // If a later request has begun meanwhile, its answer is the one to show.
    aliases = (await latest).entries;
    onAliases?.(aliases);
    const isAnnounced = ({ name, model_id }) => name === announced.name && model_id === announced.model_id;
    if (announced && !aliases.some(isAnnounced)) announce(null);
    const mine = aliases.filter((alias) => alias.model_id === model.id);
    own.show(mine).hidden = !mine.length;
    refresh(
      suggestions,
      aliases.filter((alias) => !mine.includes(alias)).map(({ name }) => h("option", { value: name })),
    );
    showForm();
    return PAUSE;
  }

  function announce(alias, ...content) {
    announced = alias;
    fill(outcome, content);
  }

  function showForm() {
    const other = rival();
    if (other && test.hidden) test.load().catch(report);
    taken.hidden = test.hidden = !other;
    refresh(
      taken,
      other && h("span", "That name stands for ", linkTo(other.model_id, other.model_id), " now."),
    );
    submit.textContent = other ? "Promote this model" : "Name it";
  }

  async function moved(alias) {
    if (alias) {
      announce(alias, rollbackReport(alias));
      onRollback?.(alias);
    }
    await load();
  }

  function promote() {
    const expected_model_id = aliases.find((alias) => alias.name === name())?.model_id ?? "none";
    return move(name(), {
      model_id: model.id,
      if_better_on: rival() && test.chosen()?.id,
      expected_model_id,
    });
  }

  async function move(name, request) {
    // The browser would take these for steps in the address, and the service would never see them.
    if (/^\.{0,2}$/.test(name)) throw new Error("A name starts with a letter or a digit, as `churn` does.");
    let alias;
    try {
      alias = await put(`v1/aliases/${encodeURIComponent(name)}`, request);
    } catch (error) {
      // The button repeats this very request, whatever has been typed into the form since.
      showRefusal(error, () => move(name, { ...request, force: true }));
      return load();
    }
    const address = h("code", `v1/models/${alias.name}/predict`);
    const done = h(
      "div.callout.good",
      h("p", `${alias.name} stands for this model. Programs can call `, address, "."),
      alias.comparison && h("p", alias.comparison.detail),
    );
    announce(alias, done, findingsList(alias.findings));
    input.value = "";
    await load();
  }

  function showRefusal(error, force) {
    const { code, comparison, findings } = error.problem ?? {};
    const refusal = (reason) => [
      notesList([`Not promoted. ${reason}`], "Refusal", ".warning"),
      findingsList(findings),
    ];
    if (code === "not_better") fill(outcome, refusal(comparison.detail));
    else if (code === "alias_moved")
      fill(outcome, refusal("That name has just been changed elsewhere. Look again."));
    else if (code === "breaks_callers")
      fill(
        outcome,
        refusal("This model would break the programs that call that name."),
        h("div", button("Promote it anyway", force)),
      );
    else fill(outcome, showFaults(form, error, { small: true }));
  }

  function onsubmit(event) {
    event.preventDefault();
    return press(submit, () => {
      clearFaults(form);
      announce(null);
      return promote().catch(showRefusal);
    });
  }

  const form = h(
    "form.stack.needs-full",
    { onsubmit },
    h("label.field", h("span", "Name"), input, suggestions),
    taken,
    test,
    h("div", submit),
  );
  own.hidden = true;
  showForm();
  repeat(signal, load);
  const hint =
    "Programs call it by its name. Later, promote a better model under the same name, or roll back.";
  return card({ title: "Name it", hint }, h("div.dense.bare", own), form, outcome);
}
