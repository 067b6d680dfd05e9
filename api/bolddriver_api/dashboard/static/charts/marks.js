// Draws curves, dots and fields of colour inside a plot's axes.
//
// Each drawing function takes a canvas's context. Most also take the plot, whose `x` and `y` turn values into
// pixels, and whose `box` is the area inside the axes.

import { h } from "../lib/dom.js";
import { resolve } from "./colors.js";

/**
 * Draws a curve over the epochs, where values[n] belongs to epoch n + 1.
 *
 * If several epochs share a column of pixels, their lowest and highest values are drawn, so no spike is lost.
 */
export function drawCurve(context, { x, y, box }, values, color) {
  const first = Math.max(0, Math.floor(x.invert(box.left)) - 1);
  const last = Math.min(values.length, Math.ceil(x.invert(box.right)));
  const stride = Math.max(1, Math.floor((x.invert(box.right) - x.invert(box.left)) / box.width));
  // Zero has no place on a log scale, so the curve leaves through the bottom.
  const level = (value) => Math.min(y(value), box.bottom + 9);
  context.beginPath();
  let joined = false;
  for (let start = first; start < last; start += stride) {
    let [low, high] = [-1, -1];
    for (let n = start; n < Math.min(start + stride, last); n++) {
      if (Number.isNaN(values[n])) continue;
      if (low < 0 || values[n] < values[low]) low = n;
      if (high < 0 || values[n] > values[high]) high = n;
    }
    if (low >= 0) {
      const [earlier, later] = [Math.min(low, high), Math.max(low, high)];
      if (!joined) context.moveTo(x(earlier + 1) - 0.1, level(values[earlier]));
      context.lineTo(x(earlier + 1), level(values[earlier]));
      context.lineTo(x(later + 1), level(values[later]));
    }
    joined = low >= 0;
  }
  // A dense zigzag is many times quicker to draw as a hairline.
  const pen = stride > 1 ? { lineWidth: 1, lineJoin: "bevel" } : { lineWidth: 2, lineJoin: "round" };
  Object.assign(context, { strokeStyle: resolve(color), lineCap: "round", ...pen });
  context.stroke();
  // With so few epochs, one may have no neighbour to draw a line to.
  if (x(2) - x(1) > 40) {
    const dots = Array.from(values.subarray(first, last), (value, n) => ({
      x: first + n + 1,
      y: value,
      color,
    }));
    drawDots(context, { x, y }, dots);
  }
}

/** Draws a line through points { x, y }, in their order. */
export function drawLine(context, { x, y }, points, color) {
  Object.assign(context, { strokeStyle: resolve(color), lineWidth: 2, lineJoin: "round" });
  context.beginPath();
  for (const point of points) context.lineTo(x(point.x), y(point.y));
  context.stroke();
}

/** Draws dots. Each is { x, y, color }, and may have its own `radius`. */
export function drawDots(context, { x, y }, dots, { radius = 3.5, alpha = 1, edge = "var(--card)" } = {}) {
  const colors = new Map();
  Object.assign(context, { strokeStyle: resolve(edge), lineWidth: 1, globalAlpha: alpha });
  for (const dot of dots) {
    if (!colors.has(dot.color))
      colors.set(dot.color, dot.color.includes("var") ? resolve(dot.color) : dot.color);
    context.fillStyle = colors.get(dot.color);
    context.beginPath();
    context.arc(x(dot.x), y(dot.y), dot.radius ?? radius, 0, 2 * Math.PI);
    context.fill();
    context.stroke();
  }
  context.globalAlpha = 1;
}

/** Draws a dashed line between two points that are given in pixels. */
export function drawGuide(context, from, to) {
  Object.assign(context, { strokeStyle: resolve("var(--muted)"), lineWidth: 1 });
  context.setLineDash([3, 4]);
  context.beginPath();
  context.moveTo(...from);
  context.lineTo(...to);
  context.stroke();
  context.setLineDash([]);
}

/** Draws the line on which x equals y. Both axes must have the same range. */
export const drawDiagonal = (context, { box }) =>
  drawGuide(context, [box.left, box.bottom], [box.right, box.top]);

/**
 * Fills the plot with a grid of cells, which are counted from the bottom left.
 *
 * `colorAt(column, row)` gives red, green, blue and opacity, each from 0 to 255.
 */
export function drawField(context, { box }, columns, rows, colorAt) {
  const image = new ImageData(columns, rows);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      image.data.set(colorAt(column, row), 4 * ((rows - 1 - row) * columns + column));
    }
  }
  const canvas = h("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  context.imageSmoothingQuality = "high";
  context.drawImage(canvas, box.left, box.top, box.width, box.height);
}

/** Shows `describe(dot)` for the dot under the pointer, or near the finger. */
export function explainDots(area, dots, describe) {
  const hide = () => (area.tip.hidden = true);
  area.follow(({ offsetX, offsetY, pointerType }) => {
    const distance = (dot) => Math.hypot(area.x(dot.x) - offsetX, area.y(dot.y) - offsetY);
    const near = dots().filter((dot) => distance(dot) < (pointerType === "mouse" ? 20 : 60));
    const [nearest] = near.sort((a, b) => distance(a) - distance(b));
    if (nearest) area.showTip(area.x(nearest.x), area.y(nearest.y), describe(nearest));
    else hide();
  }, hide);
}

export const tipLine = (name, value) => h("div", h("span", name), h("b", value));
