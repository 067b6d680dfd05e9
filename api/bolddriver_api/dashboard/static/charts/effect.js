// Draws an effect curve: a model's mean prediction as one column takes each value.
//
// A number or a date gets a line. A category's values have no order, so they get bars, or with several
// classes a group of bars for each class.

import { h } from "../lib/dom.js";
import { counted, listed, literal, number, percent } from "../lib/format.js";
import { bars } from "../parts/figures.js";
import { SERIES, seriesColor } from "./colors.js";
import { drawDots, drawLine, explainDots, tipLine } from "./marks.js";
import { legend, plot } from "./plot.js";
import { extent } from "./scales.js";

const DAY = 86_400_000;
/** With several classes, a category has bars for only so many of them. */
const MOST_GROUPS = 3;
/** An axis of chances reaches at least this share of the way from each chance to the nearer of 0 and 1. */
const LEAST_REACH = 0.05;

/**
 * Draws the service's answer for a column of this `type`.
 *
 * `target` is the position of the regression's target to draw. It is null for probabilities, of which those
 * that the column moves most are drawn together.
 */
export function effectChart({ effect, type, target }) {
  const areShares = target === null;
  const all = effect.names.map((name, position) => ({
    name: areShares ? `chance of ${name}` : name,
    figures: effect.predictions.map((prediction) => listed(prediction)[position]),
    gap: listed(effect.gap)[position],
    position,
  }));
  const isCategory = type === "category";
  const series = (areShares ? mostMoved(all, isCategory ? MOST_GROUPS : SERIES) : [all[target]]).map(
    (each, place) => ({ ...each, color: seriesColor(all.length <= SERIES && areShares ? each.position : place) }),
  );
  const write = areShares ? percent : number;
  const gaps = series.map(({ name, gap }) => (series.length > 1 ? `${name} ${write(gap)}` : write(gap)));
  const remarks = [
    effect.gap != null && `When it is empty: ${gaps.join(", ")}.`,
    effect.categories_left_out && `Left out: ${counted(effect.categories_left_out, "rarer value")}.`,
    areShares && series.length < all.length && `These ${series.length} of ${all.length} chances move most.`,
  ].filter(Boolean);
  return [
    effect.values.length > 0 && (isCategory ? asBars : asLines)(effect, series, write, type),
    remarks.length > 0 && h("p", h("small", remarks.join(" "))),
  ];
}

/** Keeps the series with the widest range, in their own order. */
function mostMoved(series, most) {
  const range = ({ figures }) => Math.max(...figures) - Math.min(...figures);
  const kept = series.toSorted((a, b) => range(b) - range(a)).slice(0, most);
  return series.filter((each) => kept.includes(each));
}

function asBars({ values }, series, write) {
  // Bars start at zero, or at the least figure if that is negative.
  const all = series.flatMap(({ figures }) => figures);
  const [low, high] = [Math.min(0, ...all), Math.max(...all)];
  const group = ({ name, figures, color }) => {
    const entry = (value, n) => ({
      name: literal(value),
      share: (figures[n] - low) / (high - low),
      figure: write(figures[n]),
      color,
    });
    return h("div", h("small", `mean ${name}`), bars(values.map(entry)));
  };
  return h("div.bar-groups", series.map(group));
}

/** Returns an axis for chances that is wide enough for a negligible effect to look flat. */
export function chanceExtent(chances) {
  const reach = (chance) => LEAST_REACH * Math.min(chance, 1 - chance);
  return extent(chances.map((chance) => [chance - reach(chance), chance + reach(chance)]));
}

function asLines({ column, values }, series, write, type) {
  const places = type === "date" ? values.map(millisecondsOf) : values;
  const lines = series.map(({ name, figures, color }) =>
    figures.map((y, n) => ({ x: places[n], y, color, name, value: values[n] })),
  );
  const figures = series.flatMap((each) => each.figures);
  const area = plot(`The mean prediction as ${column} changes`, () => ({
    x: { ...extent([places]), title: column, marks: type === "date" ? dateMarks(values, places) : undefined },
    y: {
      ...(write === percent ? chanceExtent(figures) : extent([figures])),
      title: series.length > 1 ? "chance" : series[0].name,
      shares: write === percent,
    },
    draw(context) {
      for (const dots of lines) drawLine(context, area, dots, dots[0].color);
      drawDots(context, area, lines.flat(), { radius: 2.5 });
    },
  }));
  explainDots(
    area,
    () => lines.flat(),
    ({ value, name, y }) => [tipLine(column, literal(value)), tipLine(name, write(y))],
  );
  return [area, series.length > 1 && legend(series)];
}

/** Reads a date as the service writes it. Without a zone, a browser would take a time for a local one. */
const millisecondsOf = (date) => Date.parse(/T[\d:.]+$/.test(date) ? `${date}Z` : date);

/** Picks three of the dates as ticks, with their time of day if they span only a few days. */
function dateMarks(values, places) {
  const isShort = places.at(-1) - places[0] < 3 * DAY;
  const picked = new Set([0.1, 0.5, 0.9].map((share) => Math.round(share * (values.length - 1))));
  return [...picked].map((n) => [places[n], values[n].slice(0, isShort ? 16 : 10).replace("T", " ")]);
}
