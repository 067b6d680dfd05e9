// Shows the service's objections to a request beside the fields of the form that caused them.
//
// The service names each wrong part of a request by a JSON Pointer, such as `/optimizer/learning_rate`. Each
// field of a form has its own pointer in `data-pointer`, so the two can be matched.

import { button, h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { problem, prose } from "../parts/layout.js";

// The table of columns sets `inputs`, `ignore`, `monotone` and `types`, so the faults of all four go there.
const SHARED_PLACES = new Map([
  ["ignore", "inputs"],
  ["monotone", "inputs"],
  ["types", "inputs"],
]);

export const pointerTo = (...steps) =>
  steps.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");

/** Finds the innermost field or group that holds what the pointer names. */
function placeOf(root, pointer) {
  const wanted = pointer.replace(/\w+/, (name) => SHARED_PLACES.get(name) ?? name);
  return [...root.querySelectorAll("[data-pointer]")]
    .filter((place) => `${wanted}/`.startsWith(`${place.dataset.pointer}/`))
    .sort((a, b) => b.dataset.pointer.length - a.dataset.pointer.length)[0];
}

function reveal(place) {
  place.closest("details")?.setAttribute("open", "");
  place.scrollIntoView({ block: "center" });
  const field = place.matches("input, select") ? place : place.querySelector("input, select");
  field?.focus({ preventScroll: true });
}

export function clearFaults(root) {
  for (const message of root.querySelectorAll(".fault")) message.remove();
  for (const field of root.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
}

/**
 * Marks the fields that `error` blames, and returns a summary with links to them.
 *
 * In a `small` form every field is in sight, so the summary holds only the faults that belong to no field.
 */
export function showFaults(root, error, { focus = false, small = false } = {}) {
  clearFaults(root);
  if (!error.faults?.length) return problem(error.message);
  const lines = error.faults.map(({ pointer, detail }, position) => {
    const place = placeOf(root, pointer);
    if (!place) return h("p", prose(detail));
    const message = h("small.fault", prose(detail));
    if (place.matches("input, select")) {
      place.ariaInvalid = "true";
      place.after(message);
    } else place.prepend(message);
    if (focus && position === 0) reveal(place);
    const way = button(capital(place.ariaLabel), () => reveal(place), ".link");
    return !small && h("p", way, ": ", prose(detail));
  });
  return lines.some(Boolean) && h("div.callout.bad", { role: "alert" }, lines);
}

/** Turns the name of a field into a link to that field, wherever a message has one. */
export function linkFields(root) {
  for (const name of root.querySelectorAll(".callout code:not(button > *)")) {
    const place = placeOf(root, pointerTo(...name.textContent.split(".")));
    if (place) name.replaceWith(button(name.cloneNode(true), () => reveal(place), ".link"));
  }
}
