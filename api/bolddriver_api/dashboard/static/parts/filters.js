// The fields that filter a list of jobs, sweeps or models.
//
// Their values live in the page's address, under the API's own names, so a filtered list can be shared.

import { list } from "../lib/api.js";
import { button, fill, h, refresh, report } from "../lib/dom.js";
import { ago, capital } from "../lib/format.js";
import { addressOf, sectionOf } from "./identity.js";

const MOST_TABLES = 100;
const STATUSES = ["queued", "running", "paused", "succeeded", "failed", "cancelled"];
const DATES = ["created_after", "created_before"];
const FOLDED = ["status", "tag", ...DATES];
/** A search waits this many milliseconds for the next key. */
const TYPING_PAUSE = 200;

/**
 * Makes the fields from the address's `query`, and calls `changed` whenever the person alters one.
 *
 * The element's `asked()` gives the query for the API, `offer(entries)` suggests their targets and tables,
 * and `clear()` empties every field.
 */
export async function filterBar({ query, signal }, hasStatus, changed) {
  const names = ["search", "dataset_id", "target", ...FOLDED.slice(hasStatus ? 0 : 1)];
  const filters = new URLSearchParams([...query].filter(([name, value]) => names.includes(name) && value));

  function apply() {
    if (signal.aborted) return;
    const address = location.hash.split("?")[0] || "#/jobs";
    history.replaceState(history.state, "", filters.size ? `${address}?${filters}` : address);
    showTags();
    changed().catch(report);
  }

  function set(name, value) {
    if (value) filters.set(name, value);
    else filters.delete(name);
    apply();
  }

  const field = (tag, name, label, properties, ...options) => {
    const control = h(tag, { onchange: () => set(name, control.value), ...properties }, options);
    control.value = filters.get(name) ?? "";
    return h("label.field", h("span", label), control);
  };

  let typing;
  const oninput = ({ target }) => {
    const text = target.value.trim();
    clearTimeout(typing);
    if (sectionOf(text)) location.hash = addressOf(text);
    else typing = setTimeout(() => set("search", text), TYPING_PAUSE);
  };
  const searching = {
    type: "search",
    placeholder: "A name, or an id",
    maxLength: 200,
    oninput,
    onchange: null,
  };
  const search = field("input", "search", "Search", searching);

  const option = (value, text) => h("option", { value }, text);
  const stored = (await list("v1/datasets", MOST_TABLES, signal)).entries;
  const isTwin = ({ id, name }) => stored.some((other) => other.name === name && other.id !== id);
  const tableName = (each) =>
    isTwin(each) ? `${each.name} (${ago(each.created_at)}, ${each.id})` : each.name;
  const tables = new Map(stored.map((each) => [each.id, option(each.id, tableName(each))]));
  // The address may name a table that is older than those, or deleted. The list's entries then tell its name.
  const asked = filters.get("dataset_id");
  const unlisted = asked && !tables.has(asked) ? option(asked, asked) : null;
  const table = field("select", "dataset_id", "Table", {}, option("", "Any"), unlisted, [...tables.values()]);

  const targets = new Set();
  const suggestions = h("datalist", { id: "targets" });
  const target = field("input", "target", "Target", { placeholder: "Any", list: suggestions.id });

  const chosenTags = h("div.row");
  function showTags() {
    const untag = (tag) => () => {
      filters.delete("tag", tag);
      apply();
    };
    refresh(
      chosenTags,
      filters.getAll("tag").map((tag) => button(`${tag} ×`, untag(tag), ".small")),
    );
  }
  const addTag = ({ target: input }) => {
    if (!input.value || !input.reportValidity()) return;
    if (!filters.has("tag", input.value)) filters.append("tag", input.value);
    input.value = "";
    apply();
  };
  const tagging = { placeholder: "key:text", pattern: ".+:.*", title: "Such as team:risk", onchange: addTag };
  const statuses = [option("", "Any"), STATUSES.map((each) => option(each, capital(each)))];
  const folded = [
    h("label.field", h("span", "Tag"), h("input", tagging)),
    hasStatus && field("select", "status", "Status", {}, statuses),
    field("input", "created_after", "Created from", { type: "date", max: "9999-12-31" }),
    field("input", "created_before", "Created before", { type: "date", max: "9999-12-31" }),
  ];
  const open = ["status", ...DATES].some((name) => filters.has(name));

  showTags();
  const element = h(
    "section.stack.filters",
    { "aria-label": "Filters" },
    h("div.fields", search, table, target, suggestions),
    h("details", { open }, h("summary", "More filters"), h("div.fields", folded)),
    chosenTags,
  );
  return Object.assign(element, {
    asked: () => new URLSearchParams([...filters].map(([name, value]) => [name, forApi(name, value)])),
    offer(entries) {
      const known = targets.size;
      for (const entry of entries) entry.targets.forEach((each) => targets.add(each));
      if (targets.size > known)
        fill(
          suggestions,
          [...targets].sort().map((each) => option(each)),
        );
      if (unlisted && entries[0]?.dataset_id === asked) unlisted.text = entries[0].dataset_name ?? asked;
    },
    clear() {
      for (const control of element.querySelectorAll("input, select")) control.value = "";
      names.forEach((name) => filters.delete(name));
      apply();
    },
  });
}

/** A day begins at the person's own midnight, where the API would take that of UTC. */
function forApi(name, value) {
  const midnight = DATES.includes(name) && new Date(`${value}T00:00`);
  return midnight && !Number.isNaN(+midnight) ? midnight.toISOString() : value;
}
