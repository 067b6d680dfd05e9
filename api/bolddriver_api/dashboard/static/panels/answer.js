// Shows one row's prediction, and how much each input contributed to it.

import { seriesColor } from "../charts/colors.js";
import { h } from "../lib/dom.js";
import { counted, digitsApart, listed, number, outputNames, percent, targetsOf } from "../lib/format.js";
import { fold } from "../lib/sample.js";
import { bars } from "../parts/figures.js";

const MOST_SHOWN = 8;

const verdict = (name, text, remark) => h("p.verdict", h("span.muted", name), h("b", text), remark);

const ANSWERS = { classification: classes, multilabel: severalLabels, regression: values };

export const answerOf = (model, prediction, interval) => ANSWERS[model.task](model, prediction, interval);

function severalLabels(model, { labels, probabilities }) {
  const ranked = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  const entry = ([name, share]) => ({ name, share, figure: percent(share), color: seriesColor(0) });
  return [verdict("labels", labels.join(", ") || "none"), bars(ranked.slice(0, MOST_SHOWN).map(entry))];
}

function classes(model, { label, value, probabilities }) {
  const positions = new Map(model.classes.map((each, position) => [fold(each), position]));
  const ranked = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  const entry = ([name, share]) => ({
    name,
    share,
    figure: percent(share),
    color: seriesColor(positions.get(fold(name)) ?? 0),
  });
  return [
    verdict(targetsOf(model.spec)[0], String(label)),
    value != null && verdict("expected value", number(value, 3)),
    bars(ranked.slice(0, MOST_SHOWN).map(entry)),
  ];
}

function values(model, prediction, interval) {
  const [numbers, spreads, lows, highs] = ["value", "std", "lower", "upper"].map((name) =>
    listed(prediction[name]),
  );
  const shown = (name, n) => {
    const digits = digitsApart([lows[n], highs[n]]);
    const [value, low, high] = [numbers, lows, highs].map((each) => number(each[n], digits));
    return verdict(
      name,
      value + (n in spreads ? ` ± ${number(spreads[n], 2)}` : ""),
      n in lows && h("span.range", `Between ${low} and ${high}, for ${100 * interval}% of such rows`),
    );
  };
  return outputNames(model, numbers.length).slice(0, MOST_SHOWN).map(shown);
}

/**
 * Shows how each input moves the prediction from the average row's. Of several values it shows the first,
 * and of several labels the likeliest.
 */
export function reasonsOf(model, { label, value, probabilities, base, contributions }) {
  const chances = model.labels ? targetsOf(model.spec).map((name) => probabilities[name]) : [];
  const shown = Math.max(chances.indexOf(Math.max(...chances)), 0);
  const isChance = value == null;
  const write = isChance ? (share) => `${(100 * share).toFixed(1)} pts` : (amount) => number(amount, 3);
  const ranked = Object.entries(contributions)
    .map(([name, amounts]) => ({ name, amount: listed(amounts)[shown] }))
    .sort((a, b) => Math.abs(b.amount) - Math.abs(a.amount));
  const rest = ranked.splice(MOST_SHOWN);
  if (rest.length)
    ranked.push({
      name: counted(rest.length, "other"),
      amount: rest.reduce((sum, each) => sum + each.amount, 0),
    });
  const greatest = Math.max(...ranked.map(({ amount }) => Math.abs(amount)));
  const entry = ({ name, amount }) => ({
    name,
    share: Math.abs(amount) / greatest,
    figure: `${amount < 0 ? "−" : "+"}${write(Math.abs(amount))}`,
    color: amount < 0 ? "var(--lowers)" : "var(--raises)",
  });
  const start = isChance
    ? `An average row has a ${percent(listed(base)[shown])} chance of ${label ?? targetsOf(model.spec)[shown]}.`
    : `An average row gets ${number(listed(base)[0])} for ${outputNames(model, listed(base).length)[0]}.`;
  return h(
    "section.stack.reasons",
    { "aria-label": "Reasons" },
    h("p", h("b", "Why. "), h("span.muted", `${start} These values move that:`)),
    bars(ranked.map(entry)),
  );
}
