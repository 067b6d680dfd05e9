// The element <plot-area>: a canvas with axes, on which every chart is drawn.
//
// It draws itself again when its size changes, and `redraw` is called when its data or the theme does. Once
// drawn it has `x` and `y`, which turn values into pixels, and `box`, the area inside the axes.

import { fill, h } from "../lib/dom.js";
import { resolve } from "./colors.js";
import { scaleOf } from "./scales.js";

class Plot extends HTMLElement {
  /**
   * Returns { x, y, draw(context, plot) }, or null while there is nothing to draw.
   *
   * Here x and y describe the axes, in the form that scales.js takes.
   */
  scene = () => null;
  canvas = h("canvas");
  tip = h("div.tip", { hidden: true, role: "status" });
  #resizes = new ResizeObserver(() => this.redraw());
  #stale = false;

  connectedCallback() {
    this.append(this.canvas, this.tip);
    this.#resizes.observe(this);
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
  }

  redraw() {
    if (this.#stale) return;
    this.#stale = true;
    requestAnimationFrame(() => {
      this.#stale = false;
      if (this.clientWidth) this.#draw();
    });
  }

  /** Shows `content` beside a point of the plot, on the side that has more room. */
  showTip(left, top, ...content) {
    fill(this.tip, content).hidden = false;
    const beside = left > this.clientWidth / 2 ? left - 14 - this.tip.offsetWidth : left + 14;
    this.tip.style.left = `${Math.max(0, Math.min(beside, this.clientWidth - this.tip.offsetWidth))}px`;
    this.tip.style.top = `${Math.max(0, Math.min(top, this.clientHeight - this.tip.offsetHeight))}px`;
  }

  /**
   * Calls `point(event)` as a pointer moves over the plot, and `leave` when it has gone.
   *
   * Lifting a finger does not count as leaving, so that the person can read what they touched.
   */
  follow(point, leave) {
    this.tabIndex = 0;
    this.onblur = this.onpointercancel = leave;
    this.onpointerleave = (event) => event.pointerType === "mouse" && leave();
    for (const type of ["pointerdown", "pointermove"])
      this.addEventListener(type, (event) => this.box && point(event));
    this.addEventListener("pointerup", () => this.focus({ preventScroll: true }));
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const scene = this.scene();
    this.classList.toggle("blank", !scene);
    if (!scene) return;

    const context = this.canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(this).fontFamily}`;
    const [top, bottom] = [8, height - 40];
    this.y = scaleOf(scene.y, bottom, top, 48);
    const widest = Math.max(24, ...this.y.ticks.map(([, text]) => context.measureText(text).width));
    const [left, right] = [Math.round(widest) + (scene.y.title ? 30 : 10), width - 6];
    this.x = scaleOf(scene.x, left, right, 90);
    this.box = { left, top, right, bottom, width: right - left, height: bottom - top };

    this.#drawAxes(context, scene);
    context.beginPath();
    context.rect(left, top, right - left, bottom - top);
    context.clip();
    scene.draw(context, this);
  }

  #drawAxes(context, scene) {
    const { left, top, right, bottom, width, height } = this.box;
    context.fillStyle = resolve("var(--grid)");
    for (const [value] of this.y.ticks) context.fillRect(left, Math.round(this.y(value)), width, 1);
    context.fillStyle = resolve("var(--edge)");
    context.fillRect(left, bottom, width, 1);
    for (const [value] of this.x.ticks) context.fillRect(Math.round(this.x(value)), bottom, 1, 5);

    Object.assign(context, {
      fillStyle: resolve("var(--muted)"),
      textBaseline: "middle",
      textAlign: "right",
    });
    for (const [value, text] of this.y.ticks) context.fillText(text, left - 8, this.y(value));
    context.textAlign = "center";
    for (const [value, name] of this.x.ticks) {
      const text = scene.x.names ? fitted(context, name, width / this.x.ticks.length - 6) : name;
      const furthest = right + 6 - context.measureText(text).width / 2;
      context.fillText(text, Math.min(this.x(value), furthest), bottom + 15);
    }
    context.fillText(fitted(context, scene.x.title, width), left + width / 2, bottom + 33);
    context.rotate(-Math.PI / 2);
    context.fillText(fitted(context, scene.y.title ?? "", height), -(top + height / 2), 7);
    context.rotate(Math.PI / 2);
  }
}

customElements.define("plot-area", Plot);

/** Cuts out the middle of a text that is wider than `width`, since long names often differ at their ends. */
function fitted(context, text, width) {
  const share = width / context.measureText(text).width;
  const half = Math.max(1, Math.floor((text.length * share - 2) / 2));
  return share >= 1 || text.length <= 2 * half + 1 ? text : `${text.slice(0, half)}…${text.slice(-half)}`;
}

/** Makes a plot that draws `scene()`. `label` is what a screen reader says of it. */
export function plot(label, scene) {
  const area = h("plot-area", { scene });
  Object.assign(area.canvas, { role: "img", ariaLabel: label });
  return area;
}

export const swatch = (color, name) => h("span.key", h("i", { "--color": color }), name);
export const legend = (entries) =>
  h(
    "div.legend",
    entries.map(({ color, name }) => swatch(color, name)),
  );
export const rampLegend = (low, high) => h("div.legend", h("span.key", low, h("i.ramp"), high));

/** Makes the legend of bands of colour. `labels` give the values at evenly spaced edges of them. */
export function bandLegend(colors, labels) {
  const band = ([red, green, blue]) => h("i", { "--color": `rgb(${red} ${green} ${blue})` });
  const label = (text) => h("span", text);
  return h("div.legend.bands", h("div", colors.map(band)), h("div", labels.map(label)));
}
