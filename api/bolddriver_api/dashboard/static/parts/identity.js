// Shows what tells a job, a sweep or a model from others: its name, id, table, target and tags.
//
// Any of the three is called a `thing` here.

import { get, patch } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { problem } from "./layout.js";

const SECTIONS = new Map([
  ["job", "jobs"],
  ["swp", "sweeps"],
  ["mdl", "models"],
]);

/** Names the section of the API and of the dashboard that has this id, if it is the id of a thing. */
export const sectionOf = (id) => SECTIONS.get(id.match(/^(\w{3})_[0-9a-f]{20}$/)?.[1]);
export const addressOf = (id) => `#/${sectionOf(id)}/${id}`;

export const targetOf = (thing) => thing.targets.join(", ");
export const titleOf = (thing) => thing.name?.trim() || targetOf(thing);

/** Gives the title, and for a thing without a name also the start of its id, so that no two look alike. */
export const distinctTitle = (thing) => thing.name?.trim() || `${targetOf(thing)} ${thing.id.slice(0, 10)}`;

/** Makes a link to the page of the thing's table. The name is lost for one deleted by an old release. */
export const tableLink = ({ dataset_id, dataset_name }) =>
  h("a.link", { href: `#/tables/${dataset_id}` }, dataset_name ?? dataset_id);

const pairsOf = (tags) => Object.entries(tags).map(([key, text]) => `${key}:${text}`);

/** Makes a link for each tag, to the list of all things of that kind that have it. */
export const tagLinks = ({ id, tags }) =>
  pairsOf(tags).map((tag) => h("a.tag", { href: `#/${sectionOf(id)}?${new URLSearchParams({ tag })}` }, tag));

/** Makes the line below a page's heading, with a button that opens a form for the name and the tags. */
export function identityLine(thing) {
  const path = `v1/${sectionOf(thing.id)}/${thing.id}`;
  const element = h("div.identity");

  function show(current) {
    const edit = button("Rename or tag", async () => open(await get(path)), ".small.needs-full");
    const origin = h("p", "Predicts ", h("b", targetOf(current)), " from ", tableLink(current));
    fill(element, h("div.row", origin, h("code.id", current.id), tagLinks(current), edit));
    return edit;
  }

  function open(current) {
    const close = (saved) => {
      document.querySelector("main h1").textContent = titleOf(saved);
      document.title = `${titleOf(saved)} · bolddriver`;
      show(saved).focus();
    };
    show(current).hidden = true;
    element.append(labelForm(path, current, close));
    element.querySelector("input").focus();
  }

  show(thing);
  return element;
}

/** Makes the form. `close` is called with the thing as it is once the person has saved or cancelled. */
function labelForm(path, thing, close) {
  const name = h("input", { defaultValue: thing.name ?? "", maxLength: 200, placeholder: targetOf(thing) });
  const tags = h("textarea", { rows: 3, placeholder: "team:risk" }, pairsOf(thing.tags).join("\n"));
  const refusal = h("div.stack");

  async function onsubmit(event) {
    event.preventDefault();
    try {
      // Only what was edited is sent, so that someone else's change to the other is kept.
      const change = {};
      if (name.value !== name.defaultValue) change.name = name.value.trim() || null;
      if (tags.value !== tags.defaultValue) change.tags = parseTags(tags.value);
      const saved = await patch(path, change);
      if (form.isConnected) close(saved);
    } catch (error) {
      fill(refusal, problem(error.message));
    }
  }

  const form = h(
    "form.card.stack",
    { onsubmit, "aria-label": "Name and tags" },
    h("label.field", h("span", "Name"), name),
    h("label.field", h("span", "Tags"), tags, h("small", "One key:text on each line.")),
    refusal,
    h(
      "div.row",
      h("button.primary", "Save"),
      button("Cancel", () => close(thing)),
    ),
  );
  return form;
}

function parseTags(lines) {
  const tags = new Map();
  for (const line of lines.split("\n").filter((each) => each.trim())) {
    const [key, text] = line.split(/:(.*)/).map((part) => part.trim());
    if (!key || text === undefined)
      throw new Error(`Write a tag as key:text, such as team:risk, not “${line}”.`);
    if (tags.has(key)) throw new Error(`The tag “${key}” can have only one text.`);
    tags.set(key, text);
  }
  return Object.fromEntries(tags);
}
