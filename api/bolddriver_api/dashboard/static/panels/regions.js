// The panel that maps a model's predictions over two of its inputs.
//
// The model is asked about a grid of points, with all other inputs held at typical values. Its answers colour
// the background, and rows of the table are drawn over that as dots.

import { channels, ramp, SERIES, seriesColor } from "../charts/colors.js";
import { drawDots, drawField, explainDots, tipLine } from "../charts/marks.js";
import { legend, plot, rampLegend } from "../charts/plot.js";
import { extent } from "../charts/scales.js";
import { chooser, fill, h } from "../lib/dom.js";
import { number, numbersApart, setting, targetsOf } from "../lib/format.js";
import { predict } from "../lib/predictor.js";
import { fold, widthOf } from "../lib/sample.js";
import { card, later } from "../parts/layout.js";

const MOST_INPUTS = 100;
const CELLS = 100_000;

export function regionsPanel(model, rows, signal) {
  if (model.labels || widthOf(model) > MOST_INPUTS || model.classes?.length > SERIES) return null;
  const axes = axesOf(model);
  if (axes.length < 2) return null;

  const chosen = [0, 1];
  const place = h("div");
  const show = () => {
    const same = chosen[0] === chosen[1] && h("p.muted", "Choose two different inputs.");
    fill(place, same || later(map(model, rows, axes[chosen[0]], axes[chosen[1]], signal)));
  };
  const pick = (label, side) =>
    chooser(
      label,
      axes.map((axis) => axis.name),
      chosen[side],
      (position) => {
        chosen[side] = position;
        show();
      },
    );
  show();
  return card(
    {
      title: model.classes ? "Decision regions" : "Predictions over two inputs",
      hint: `Dots are rows of the table${widthOf(model) > 2 ? "; other inputs are held at typical values" : ""}`,
    },
    axes.length > 2 && h("div.row", pick("Across", 0), pick("Up", 1)),
    place,
  );
}

/** Lists what an axis can show, most important first: number columns, and the elements of flat arrays. */
function axesOf(model) {
  const weight = new Map(model.importance.map((each) => [each.column, each.importance]));
  const byWeight = (a, b) => (widthOf(model) > 2 ? weight.get(b.column) - weight.get(a.column) || 0 : 0);
  return model.inputs.toSorted(byWeight).flatMap(({ column, type, shape }) => {
    if (type === "number") {
      return { name: column, read: (row) => row[column], put: (row, value) => ({ ...row, [column]: value }) };
    }
    return Array.from({ length: shape?.length === 1 ? shape[0] : 0 }, (_, n) => ({
      name: `${column}[${n}]`,
      read: (row) => row[column]?.[n],
      put: (row, value) => ({ ...row, [column]: row[column].with(n, value) }),
    }));
  });
}

/** Returns the median of numbers, and the commonest value of anything else. */
function typical(cells) {
  const present = cells.filter((cell) => cell != null);
  if (Array.isArray(present[0])) return present[0].map((_, n) => typical(present.map((cell) => cell[n])));
  if (typeof present[0] === "number") return present.sort((a, b) => a - b)[present.length >> 1];
  return (
    [...Map.groupBy(present, (cell) => cell).values()].sort((a, b) => b.length - a.length)[0]?.[0] ?? null
  );
}

async function map(model, rows, across, up, signal) {
  const [x, y] = [across, up].map((axis) => ({ ...extent([rows.map(axis.read)]), title: axis.name }));
  const base = Object.fromEntries(
    model.inputs.map(({ column }) => [column, typical(rows.map((row) => row[column]))]),
  );
  const side = Math.min(80, Math.floor(Math.sqrt(CELLS / widthOf(model))));
  const centre = ({ min, max }, cell) => min + ((cell + 0.5) / side) * (max - min);
  const grid = Array.from({ length: side * side }, (_, n) =>
    up.put(across.put(base, centre(x, n % side)), centre(y, Math.floor(n / side))),
  );
  const { predictions } = await predict(model, grid, {}, signal);

  const truths = rows.map((row) => row[targetsOf(model.spec)[0]]);
  const paint = model.classes ? byClass(model.classes) : byValue(predictions, truths);
  const dots = rows
    .map((row, n) => ({
      x: across.read(row),
      y: up.read(row),
      truth: truths[n],
      color: truths[n] != null && paint.dot(truths[n]),
    }))
    .filter((dot) => dot.color && Number.isFinite(dot.x) && Number.isFinite(dot.y));
  const area = plot(`Predictions over ${across.name} and ${up.name}`, () => ({
    x,
    y,
    draw(context) {
      const colorOf = paint.field();
      drawField(context, area, side, side, (column, row) => colorOf(predictions[row * side + column]));
      drawDots(context, area, dots, { radius: dots.length > 500 ? 2.5 : 3.2 });
    },
  }));
  const describe = (dot) => [
    tipLine(across.name, number(dot.x)),
    tipLine(up.name, number(dot.y)),
    tipLine(targetsOf(model.spec)[0], setting(dot.truth)),
  ];
  explainDots(area, () => dots, describe);
  return [paint.legend, area];
}

/** Colours the map by class. A class's colour fades where the model is torn between two. */
function byClass(classes) {
  const positions = new Map(classes.map((label, position) => [fold(label), position]));
  return {
    legend: legend(classes.map((label, position) => ({ name: String(label), color: seriesColor(position) }))),
    dot: (truth) => positions.has(fold(truth)) && seriesColor(positions.get(fold(truth))),
    field() {
      const colors = classes.map((_, position) => channels(seriesColor(position)));
      return ({ label, probabilities }) => {
        const [first, second] = Object.values(probabilities).sort((a, b) => b - a);
        return [...colors[positions.get(fold(label))], 12 + 68 * (first - second)];
      };
    },
  };
}

/** Colours the map by the predicted value, on one ramp with the actual values. */
function byValue(predictions, truths) {
  const first = (value) => [value].flat(Infinity)[0];
  const { min, max } = extent([predictions.map(({ value }) => first(value)), truths.map(first)], {
    margin: 0,
  });
  const colorOf = (value) => ramp((first(value) - min) / (max - min));
  return {
    legend: rampLegend(...numbersApart([min, max])),
    dot: (truth) => `rgb(${colorOf(truth)})`,
    field: () => (prediction) => [...colorOf(prediction.value), 225],
  };
}
