// Chooses the range and the ticks of an axis, and turns values into pixels.
//
// An axis is { min, max, title }. It may also have `log`, `whole` for integer ticks, `shares` for ticks in
// percent, `names` with a text for each whole number, or `marks` with its own [value, text] pairs.

import { number, scientific } from "../lib/format.js";

/** From here up a tick is written with an exponent, since its digits would crowd out its neighbours. */
const LONG_TICK = 1e10;

/** This axis runs from 0 to 1, with room for a dot at either end. */
export const SHARES = { min: -0.03, max: 1.03, shares: true };

/** Returns an axis that covers all drawable values, with `margin` of their span added at each end. */
export function extent(lists, { log = false, margin = 0.05 } = {}) {
  let [min, max] = [Infinity, -Infinity];
  for (const values of lists) {
    for (let n = 0; n < values.length; n++) {
      const value = values[n];
      if (!Number.isFinite(value) || (log && value <= 0)) continue;
      if (value < min) min = value;
      if (value > max) max = value;
    }
  }
  if (min > max) return { min: log ? 0.1 : 0, max: 1, log };
  const [low, high] = log ? [Math.log10(min), Math.log10(max)] : [min, max];
  const room = high - low > 1e-9 * Math.abs(high) ? margin * (high - low) : Math.abs(high) * 0.1 || 0.5;
  return log ? { min: min / 10 ** room, max: max * 10 ** room, log } : { min: min - room, max: max + room };
}

/** Returns an axis for these values, which is logarithmic if they span more than a decade or so. */
export function fitting(values) {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  return extent([values], { log: min > 0 && max / min >= 20, margin: 0.08 });
}

/**
 * Returns a function from the axis's values to the pixels between `from` and `to`.
 *
 * It has `invert`, and `ticks` as [value, text] pairs that are about `spacing` pixels apart.
 */
export function scaleOf(axis, from, to, spacing) {
  const forward = axis.log ? Math.log10 : (value) => value;
  const [low, high] = [forward(axis.min), forward(axis.max)];
  const scale = (value) => from + ((forward(value) - low) / (high - low)) * (to - from);
  scale.invert = (pixel) => {
    const position = low + ((pixel - from) / (to - from)) * (high - low);
    return axis.log ? 10 ** position : position;
  };
  const room = Math.max(2, Math.abs(to - from) / spacing);
  const ticks = () => (axis.log && high - low > 0.8 ? logTicks(axis, room) : evenTicks(axis, room));
  scale.ticks =
    axis.marks ??
    axis.names?.map((name, position) => [position, name]) ??
    (axis.shares ? inPercent : labelled)(ticks());
  return scale;
}

function evenTicks({ min, max, whole }, room) {
  const rough = Math.max((max - min) / room, whole ? 1 : 0);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= 0.8 * rough);
  const first = Math.ceil(min / step);
  return Array.from({ length: Math.floor(max / step) - first + 1 }, (_, n) => (first + n) * step);
}

function logTicks({ min, max }, room) {
  const decades = Math.log10(max / min);
  const factors = 3 * decades <= room + 1 || decades < 1.3 ? [1, 2, 5] : decades < 2.2 ? [1, 3] : [1];
  const stride = Math.ceil(decades / (room + 1));
  const ticks = [];
  for (let power = Math.floor(Math.log10(min)); power <= Math.log10(max); power++) {
    if (power % stride === 0) ticks.push(...factors.map((factor) => Number(`${factor}e${power}`)));
  }
  return ticks.filter((tick) => tick >= min && tick <= max);
}

const inPercent = (ticks) =>
  labelled(ticks.map((tick) => 100 * tick)).map(([, text], n) => [ticks[n], `${text}%`]);

/** Pairs each tick with its text, using only as many digits as the ticks need. */
function labelled(ticks) {
  const exact = (digits) => ticks.every((tick) => tick.toPrecision(digits) - tick.toPrecision(12) === 0);
  const digits = [4, 6, 9].find(exact) ?? 12;
  const write = ticks.some((tick) => Math.abs(tick) >= LONG_TICK) ? scientific : number;
  return ticks.map((tick) => [tick, tick ? write(tick, digits) : "0"]);
}
