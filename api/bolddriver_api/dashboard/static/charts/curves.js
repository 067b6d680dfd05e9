// A card that plots curves over a job's epochs.
//
// The person points, touches or uses the arrow keys to read values, and drags to zoom.

import { button, h, refresh } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { drawCurve, tipLine } from "./marks.js";
import { legend, plot, swatch } from "./plot.js";
import { extent } from "./scales.js";

/**
 * Makes the card, which has a method `update` that draws it again.
 *
 * `series()` gives { name, color, values } for each curve. An entry without values is only in the legend.
 * `annotate(context, plot)` draws over the curves.
 */
export function curvesCard({ title, hint, series, annotate, log = true, tools, write = number }) {
  let zoom = null;
  const curves = () => series().filter((each) => each.values?.length);
  const epochs = () => Math.max(0, ...curves().map((each) => each.values.length));

  const area = plot(`${title} by epoch`, () => {
    if (!epochs()) return null;
    const [min, max] = zoom ?? [1, Math.max(epochs(), 2)];
    const visible = curves().map((each) => each.values.subarray(min - 1, max));
    const room = (max - min) / 100;
    return {
      x: { min: min - room, max: max + room, whole: true, title: "epoch" },
      y: extent(visible, { log, margin: 0.08 }),
      draw(context) {
        for (const { values, color } of curves()) drawCurve(context, area, values, color);
        annotate?.(context, area);
      },
    };
  });

  const zoomTo = (range) => {
    zoom = range;
    showAll.hidden = !range;
    area.redraw();
  };
  const showAll = Object.assign(
    button("Show all", () => zoomTo(null), ".small"),
    { hidden: true },
  );
  const toggleLog = () => {
    log = !log;
    logScale.ariaPressed = log;
    area.redraw();
  };
  const logScale = Object.assign(button("Log scale", toggleLog, ".small"), { ariaPressed: log });
  addCursor(area, epochs, zoomTo, (epoch) => [
    h("strong", `Epoch ${count(epoch)}`),
    curves().map(({ color, name, values }) => tipLine(swatch(color, name), write(values[epoch - 1]))),
  ]);

  const keys = h("div");
  const update = () => {
    refresh(keys, legend(series()));
    area.redraw();
  };
  return Object.assign(card({ title, hint, beside: keys, tools: [tools, showAll, logScale] }, area), {
    update,
  });
}

/** Adds a line that follows the pointer or the arrow keys, and shows `describe(epoch)` beside it. */
function addCursor(area, epochs, zoomTo, describe) {
  const cursor = h("div.cursor", { hidden: true });
  let epoch = 0;
  let dragStart = null;
  const epochAt = (pixel) => {
    const inside = Math.max(area.box.left, Math.min(area.box.right, pixel));
    return Math.max(1, Math.min(epochs(), Math.round(area.x.invert(inside))));
  };
  const moveTo = (pixel) => {
    epoch = epochAt(pixel);
    const [from, to] = [area.x(dragStart ?? epoch), area.x(epoch)].sort((a, b) => a - b);
    Object.assign(cursor.style, { left: `${from}px`, width: `${to - from}px` });
    cursor.hidden = false;
    area.showTip(area.x(epoch), 12, describe(epoch));
  };
  const leave = () => {
    cursor.hidden = area.tip.hidden = true;
    dragStart = null;
  };

  area.append(cursor);
  area.follow((event) => moveTo(event.offsetX), leave);
  area.onpointerdown = (event) => {
    if (area.box && event.pointerType === "mouse" && !event.button) dragStart = epochAt(event.offsetX);
  };
  area.onpointerup = () => {
    if (!dragStart) return;
    if (Math.abs(area.x(epoch) - area.x(dragStart)) > 8) {
      zoomTo([Math.min(epoch, dragStart), Math.max(epoch, dragStart)]);
    }
    leave();
  };
  area.onkeydown = (event) => {
    const steps = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!steps || !area.box) return;
    event.preventDefault();
    moveTo(area.x(epoch + steps * (event.shiftKey ? Math.ceil(epochs() / 50) : 1)));
  };
}
