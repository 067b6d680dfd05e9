// The panel that maps the training objective around a model's weights, as contours.
//
// A worker computes the grid of values when the person asks for it.

import { ramp } from "../charts/colors.js";
import { drawDots, drawField } from "../charts/marks.js";
import { bandLegend, plot } from "../charts/plot.js";
import { get, hasEnded, post } from "../lib/api.js";
import { button, chooser, fill, h } from "../lib/dom.js";
import { numbersApart } from "../lib/format.js";
import { card, empty, later } from "../parts/layout.js";

const RADII = [0.1, 0.3, 1, 3];
const BANDS = 12;
/** The legend gives the value at every so many edges between bands. */
const BANDS_PER_LABEL = 3;

export function surfacePanel(model, signal) {
  const path = `v1/models/${model.id}/surfaces`;
  let radius = 1;
  const menu = h("div.needs-full");

  function offer(chosen) {
    radius = chosen;
    const radii = [...new Set([...RADII, chosen])].sort((a, b) => a - b);
    fill(
      menu,
      chooser("Radius", radii.map(String), radii.indexOf(chosen), (position) => (radius = radii[position])),
    );
  }

  async function finished(surface) {
    while (!hasEnded(surface)) surface = await get(`${path}/${surface.id}?wait=30`, signal);
    if (!surface.result) throw new Error(surface.error?.detail ?? "It was cancelled.");
    return contours(surface);
  }

  async function latest() {
    const { data } = await get(`${path}?limit=1`, signal);
    if (data[0]) offer(data[0].request.radius);
    return data[0] ? finished(data[0]) : empty(null, "A worker computes it on request, in a few seconds.");
  }

  offer(radius);
  const place = h("div.middle", later(latest()));
  const compute = () =>
    fill(
      place,
      later(post(path, { radius, points: 41 }).then(finished), "Waiting for a worker to compute it"),
    );
  return card(
    {
      title: "Error surface",
      hint: "The objective around the trained weights",
      tools: [menu, button("Compute", compute, ".small.needs-full")],
    },
    place,
  );
}

function contours({ result: { x, y, objective }, request: { weights } }) {
  const max = Math.max(...objective.map((row) => Math.max(...row.filter(Number.isFinite))));
  const heights = objective.map((row) => row.map((value) => value ?? max));
  // The levels are chosen by rank. That shows the shape whether the values span a few percent or decades.
  const ranked = Float64Array.from(heights.flat()).sort();
  const levels = Array.from(
    { length: BANDS },
    (_, band) => ranked[Math.floor(ranked.length * (band / BANDS) ** 2)],
  );
  const colors = levels.map((_, band) => [...ramp(band / (BANDS - 1)), 255]);
  const axis = (values, n) => ({
    min: values[0],
    max: values.at(-1),
    title: weights ? `weight ${weights[n]}` : `random direction ${n + 1}`,
  });
  const area = plot("Contours of the objective", () => ({
    x: axis(x, 0),
    y: axis(y, 1),
    draw(context, { box }) {
      const [columns, rows] = [box.width, box.height].map((size) => Math.ceil(1.5 * size));
      drawField(context, area, columns, rows, (column, row) => {
        const height = between(heights, column / columns, row / rows);
        return colors[levels.findLastIndex((level) => level <= height)] ?? colors[0];
      });
      const trained = { x: (x[0] + x.at(-1)) / 2, y: (y[0] + y.at(-1)) / 2, color: "white", radius: 4 };
      drawDots(context, area, [trained], { edge: "black" });
    },
  }));
  const edges = numbersApart([...levels, ranked.at(-1)].filter((_, edge) => edge % BANDS_PER_LABEL === 0));
  return [bandLegend(colors, edges), area];
}

/** Interpolates bilinearly in the grid. `across` and `up` are shares of its sides, and below 1. */
function between(grid, across, up) {
  const [u, v] = [across * (grid[0].length - 1), up * (grid.length - 1)];
  const [column, row] = [Math.floor(u), Math.floor(v)];
  const along = (line) => line[column] + (line[column + 1] - line[column]) * (u - column);
  return along(grid[row]) + (along(grid[row + 1]) - along(grid[row])) * (v - row);
}
