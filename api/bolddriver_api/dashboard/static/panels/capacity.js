// The panel of a capacity search, which looks for the smallest network that will do.
//
// That search trains networks of several sizes on several shares of the rows. Each trial's score is a dot
// here, and each share has a curve that the service fitted to the scores.

import { seriesColor } from "../charts/colors.js";
import { drawDots, drawLine, explainDots, tipLine } from "../charts/marks.js";
import { legend, plot } from "../charts/plot.js";
import { fitting } from "../charts/scales.js";
import { h, refresh } from "../lib/dom.js";
import { counted, number, numbersApart, percent } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { finalScore } from "./trials.js";

const STEPS = 60;

const unitsOf = (trial) => trial.params["network.hidden"].reduce((sum, units) => sum + units, 0);

/** Evaluates the fitted score, Σ γ_ij / (rows^i units^j). The key of each coefficient γ is `ij`. */
const fitted = (coefficients, rows, units) =>
  Object.entries(coefficients).reduce((sum, [[i, j], gamma]) => sum + gamma / (rows ** i * units ** j), 0);

/** Makes the card, which has a method `show(trials, best, fit)`. */
export function capacityPanel(scoreName) {
  let [dots, lines] = [[], []];
  const [keys, advice] = [h("div"), h("div.stack")];
  const area = plot(`${scoreName} by the network's size`, () =>
    dots.length
      ? {
          x: { ...fitting(dots.map((dot) => dot.x)), title: "hidden units" },
          y: { ...fitting(dots.map((dot) => dot.y)), title: scoreName },
          draw(context) {
            for (const { points, color } of lines) drawLine(context, area, points, color);
            drawDots(context, area, dots);
          },
        }
      : null,
  );
  explainDots(
    area,
    () => dots,
    ({ x, y, share }) => [
      tipLine("hidden units", number(x)),
      tipLine("rows", percent(share)),
      tipLine(scoreName, number(y)),
    ],
  );

  function show(trials, best, fit) {
    const shares = [...new Set(trials.map((trial) => trial.params.subset))].sort((a, b) => a - b);
    dots = trials
      .filter((trial) => finalScore(trial) != null)
      .map((trial) => ({
        x: unitsOf(trial),
        y: trial.score,
        share: trial.params.subset,
        color: seriesColor(shares.indexOf(trial.params.subset)),
        radius: trial.number === best?.number ? 9 : 4.5,
      }));
    const [least, most] = [Math.min, Math.max].map((end) => end(...dots.map((dot) => dot.x)));
    const sizes = Array.from({ length: STEPS + 1 }, (_, step) => least * (most / least) ** (step / STEPS));
    const line = (share, position) => ({
      color: seriesColor(position),
      points: sizes.map((x) => ({ x, y: fitted(fit.coefficients, (fit.rows * share) / shares.at(-1), x) })),
    });
    lines = fit ? shares.map(line) : [];
    refresh(
      keys,
      legend(
        shares.map((share, n) => ({ name: `${number(100 * share)}% of the rows`, color: seriesColor(n) })),
      ),
    );
    refresh(advice, fit && inWords(fit, scoreName));
    area.redraw();
  }

  const hint =
    "Lower is better. The large dot is the smallest network that comes close to the lowest score on all the rows.";
  return Object.assign(card({ title: "Size and rows", hint }, advice, keys, area), { show });
}

function inWords({ hidden_units, error, error_with_twice_the_rows, r2 }, scoreName) {
  const [now, then] = numbersApart([error, error_with_twice_the_rows], 3);
  return h(
    "p",
    h("b", `${counted(hidden_units, "hidden unit")} will do. `),
    `By the fitted curves, twice the rows would take its ${scoreName} from ${now} to ${then}. `,
    `They explain ${percent(r2)} of the differences between the trials.`,
  );
}
