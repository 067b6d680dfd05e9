// Lets the person choose, when a table is no longer read as the form or an earlier job had it.
//
// A data set has one reading, which all tabs and programs share. Neither answer is a safe guess: going on
// would train on other rows, and going back would change the table for everyone.

import { button, h } from "../lib/dom.js";
import { literal, words } from "../lib/format.js";

const GUESSED = "left to the reader";

/** Gives reading options as a map from each one's name for people to its value. */
function described({ types = {}, ...options }) {
  return new Map([
    ...Object.entries(options).map(([name, value]) => [words(name), literal(value)]),
    ...Object.entries(types).map(([column, type]) => [`type of ${column}`, type]),
  ]);
}

/**
 * Makes the question. `before` and `now` are reading options, and `since` says when the former applied.
 *
 * `restore` and `accept` are the actions of its two buttons.
 */
export function changedReading({ before, now, since, restore, accept }) {
  const [was, is] = [before, now].map(described);
  const changes = [...new Set([...was.keys(), ...is.keys()])]
    .filter((name) => was.get(name) !== is.get(name))
    .map((name) =>
      h(
        "li",
        `The ${name} was `,
        h("b", was.get(name) ?? GUESSED),
        ", and is now ",
        h("b", is.get(name) ?? GUESSED),
        ".",
      ),
    );
  return h(
    "div.stack.changed-reading",
    { role: "alert" },
    h("p", `The table is read differently than ${since}.`),
    h("ul.callout.warning", changes),
    h("div.row", button("Read it as before", restore, ".primary"), button("Use it as it is now", accept)),
    h(
      "small",
      "Reading it as before also changes it for other tabs and programs. Earlier jobs keep their rows.",
    ),
  );
}
