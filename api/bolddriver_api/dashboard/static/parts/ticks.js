// Lets a person tick rows of a list to compare them. The button stays in view, however long the list is.

import { SERIES } from "../charts/colors.js";
import { button, h } from "../lib/dom.js";
import { distinctTitle } from "./identity.js";

/**
 * Makes a table's `column` of check boxes, and the `bar` with the button, which belongs at the page's end.
 *
 * The ticks are held in the page's `kept`, so they outlast a refresh, a change of filters and Back.
 */
export function ticks(kept, canCompare = () => true) {
  const ticked = (kept.ticked ??= new Set());
  const compare = h("button.primary", { onclick: () => (location.hash = `#/compare/${[...ticked]}`) });
  const hint = h("span.muted", { role: "status" });
  const bar = h("div.card.row.ticked", hint, button("Untick all", untickAll, ".quiet"), compare);

  function update() {
    bar.hidden = !ticked.size;
    compare.disabled = ticked.size < 2 || ticked.size > SERIES;
    compare.textContent = ticked.size > SERIES ? `Compare at most ${SERIES}` : `Compare ${ticked.size}`;
    hint.textContent = ticked.size === 1 ? "Tick another" : "";
    // A thing can be in two tables of one page.
    for (const box of document.querySelectorAll("input.tick")) box.checked = ticked.has(box.value);
  }

  function untickAll() {
    ticked.clear();
    update();
  }

  function cell(thing) {
    const onchange = ({ target }) => {
      ticked[target.checked ? "add" : "delete"](thing.id);
      update();
    };
    const state = { value: thing.id, checked: ticked.has(thing.id), disabled: !canCompare(thing) };
    const label = `Compare ${distinctTitle(thing)}`;
    return h("input.tick", { type: "checkbox", ...state, onchange, "aria-label": label });
  }

  update();
  return { column: { title: h("span.unseen", "Compare"), kind: ".narrow", cell }, bar };
}
