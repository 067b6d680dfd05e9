// The pieces that every page is made of: its heading, cards, messages and placeholders.

import { remove } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";

export function pageHead({ title, beside, about, actions }) {
  return h(
    "header.page-head",
    h("div", h("div.row", h("h1", title), beside), about && h("p.about", about)),
    actions,
  );
}

export function card({ title, beside, hint, tools }, ...content) {
  const heading = h("div.heading", h("h2", title), beside, hint && h("p.muted", hint));
  const head = h("header", heading, h("div.row", tools));
  return h("section.card", { "aria-label": title }, head, content);
}

/** Makes a card that takes a whole row of the panels. */
export function wideCard(...parts) {
  const panel = card(...parts);
  panel.classList.add("whole");
  return panel;
}

/** Shows a sentence from the service, with the names that it has in backticks set as code. */
export const prose = (text) => text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

export const empty = (heading, text, ...actions) =>
  h("div.empty", heading, h("p.muted", prose(text)), actions);
export const loading = (text = "Loading") => h("p.loading", { role: "status" }, text);
export const problem = (text) => h("p.callout.bad", { role: "alert" }, prose(text));

export function notesList(notes, label = "Notes", tone = "") {
  return (
    notes?.length > 0 &&
    h(
      `ul.callout${tone}`,
      { "aria-label": label },
      notes.map((note) => h("li", prose(note))),
    )
  );
}

/** Returns two lists of the findings' sentences: the warnings, and then the rest. */
export function findingsList(findings = []) {
  const details = (level) => findings.filter((each) => each.level === level).map((each) => each.detail);
  return [notesList(details("warning"), "Warnings", ".warning"), notesList(details("info"))];
}

// These statuses are not shown as failures: the model cannot do this, or it is too much to do at once.
const NOT_FOR_THIS = [409, 413];

/** Makes a placeholder that later shows what `promise` gives, or why it gave nothing. */
export function later(promise, meanwhile) {
  const place = h("div.stack", loading(meanwhile));
  promise.then(
    (content) => fill(place, content),
    (error) =>
      fill(
        place,
        NOT_FOR_THIS.includes(error.status) ? h("p.muted", prose(error.message)) : problem(error.message),
      ),
  );
  return place;
}

export function deleteButton(path, question, afterwards) {
  const drop = async () => {
    if (!confirm(question)) return;
    await remove(path);
    // The address is replaced, since Back would otherwise lead to what is gone.
    location.replace(afterwards);
  };
  return button("Delete", drop, ".needs-full");
}

export function codeBlock(text) {
  const code = h("pre", { tabIndex: 0 }, text);
  const copy = async () => {
    getSelection().selectAllChildren(code);
    // Only pages on localhost or HTTPS have a clipboard. Elsewhere the text is left selected.
    await navigator.clipboard?.writeText(text);
  };
  return h("div.code", code, button("Copy", copy, ".small"));
}
