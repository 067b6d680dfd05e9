// The panel in which a person chooses the decision threshold of a model with two classes.
//
// A row is flagged if its chance of the positive class reaches the threshold. The panel shows the precision
// and recall on held-out rows at each threshold, and the page's other predictions use the chosen one.

import { seriesColor } from "../charts/colors.js";
import { drawDots, drawGuide, drawLine } from "../charts/marks.js";
import { legend, plot } from "../charts/plot.js";
import { SHARES } from "../charts/scales.js";
import { button, chooser, fill, h } from "../lib/dom.js";
import { counted, cutoff, number, percent, targetsOf } from "../lib/format.js";
import { tile } from "../parts/figures.js";
import { findingsList, later, wideCard } from "../parts/layout.js";

const USUAL_THRESHOLD = 0.5;
const LINES = ["precision", "recall"].map((name, position) => ({ name, color: seriesColor(position) }));

export function thresholdPanel(predictor, curves, signal) {
  const place = h("div");
  const show = (loading) => {
    const { positive } = predictor;
    fill(place, later(loading.then((loaded) => tradeOff(predictor, positive, loaded))));
  };
  const flag = (position) => {
    predictor.flag(position);
    show(predictor.curves(signal));
  };
  show(curves);
  const tools = [
    chooser("Class to flag", predictor.model.classes.map(String), predictor.positive, flag),
    button("Back to 50%", () => flag(predictor.positive), ".small"),
  ];
  const hint =
    "A lower threshold finds more, and raises more false alarms. This browser remembers it for this model.";
  return wideCard({ title: "Threshold", hint, tools }, place);
}

/** Says which thresholds the person has chosen, if any, for a panel whose answers use them. */
export function thresholdNote({ rules, model }) {
  if (!rules.length) return null;
  const chosen = rules.map(({ what, chance }) => `${what} from a chance of ${cutoff(chance)}`).join(", ");
  const others = rules.length < Object.keys(model.labels ?? {}).length && " The other labels are at 50%.";
  return h("p.muted", `At your threshold: ${chosen}.`, others);
}

/** Makes the line below a model's scores that says that those are not at the person's threshold. */
export function scoresNote(predictor) {
  const line = h(
    "p.callout",
    "The scores above are at the usual threshold of 50%. ",
    "Predictions and a file's score use the threshold that you have chosen below.",
  );
  const show = () => (line.hidden = !predictor.rules.length);
  predictor.addEventListener("change", show);
  show();
  return line;
}

/** Says what a program must send to get the same labels, which is a chance of the second class. */
function forPrograms({ options: { threshold }, whole, model: { classes } }, positive) {
  if (threshold == null) return "This is the model's own rule, so a program need send no threshold.";
  const sent = h("code", `"threshold": ${JSON.stringify(whole?.options.threshold ?? threshold)}`);
  const turned = positive === 0 && ` That is a chance of ${classes[1]}, the second class.`;
  return ["A program gets the same labels by sending ", sent, ".", turned];
}

/** Returns the positive class's share of the rows. A lift is a precision over that, so any point gives it. */
function positiveShare(measured) {
  const known = measured.find(({ lift }) => lift > 0);
  return known.precision / known.lift;
}

/**
 * Returns the figures at a threshold of one half, which is the model's own rule and the slider's start.
 *
 * They come from each class's scores, since the curves have points only at chances that some row had. Those
 * scores count rows by their weights, as the curves do and the confusion matrix does not.
 */
function usualPoint({ per_class: classes }, positive, measured) {
  const { precision, recall } = classes[positive];
  const share = positiveShare(measured);
  const falsePositiveRate = 1 - classes[1 - positive].recall;
  const flagged = share * recall + (1 - share) * falsePositiveRate;
  return {
    threshold: USUAL_THRESHOLD,
    precision: flagged ? precision : null,
    recall,
    flagged,
    lift: flagged ? precision / share : null,
  };
}

function tradeOff(predictor, positive, { thresholds: measured, positive_class, rows, findings }) {
  if (!measured.length) return findingsList(findings);
  const usual = usualPoint(predictor.model.metrics.validation, positive, measured);
  // The service's threshold is a chance of the second class, whichever is flagged.
  const chanceAt = ({ threshold }) => (positive === 1 ? threshold : 1 - threshold);
  const thresholds = [...measured, usual].sort((a, b) => chanceAt(a) - chanceAt(b));
  const what = `${targetsOf(predictor.model.spec)[0]} = ${positive_class}`;
  const nearest = (wanted) => {
    const distances = thresholds.map((point) => Math.abs(chanceAt(point) - wanted));
    return distances.indexOf(Math.min(...distances));
  };
  const slider = h("input", {
    type: "range",
    max: thresholds.length - 1,
    oninput: show,
    onchange: apply,
    "aria-label": "Threshold",
  });
  const chosen = () => thresholds[slider.value];
  const [rule, score, program] = [h("p"), h("p"), h("p.muted")];
  const figures = h("div.tiles.inner");

  const area = plot("Precision and recall at each threshold", () => ({
    x: { ...SHARES, title: "threshold" },
    y: SHARES,
    draw(context, { x, box }) {
      const at = chanceAt(chosen());
      drawGuide(context, [x(at), box.top], [x(at), box.bottom]);
      for (const { name, color } of LINES) {
        const point = (entry) => ({ x: chanceAt(entry), y: entry[name] ?? NaN, color });
        drawLine(context, area, thresholds.map(point), color);
        drawDots(context, area, [point(chosen())], { radius: 5 });
      }
    },
  }));
  area.onclick = ({ offsetX }) => {
    slider.value = nearest(area.x.invert(offsetX));
    show();
    apply();
  };

  function show() {
    const { precision, recall, flagged, lift } = chosen();
    slider.ariaValueText = cutoff(chanceAt(chosen()));
    fill(rule, "Flag a row when its chance of ", h("b", what), " is at least ", h("b", slider.ariaValueText));
    fill(
      figures,
      tile("Flagged", percent(flagged), `of ${counted(rows, "held-out row")}`),
      tile("Precision", percent(precision), "of the flagged rows really are so"),
      tile("Recall", percent(recall), "of those that are so get flagged"),
      tile("Lift", lift == null ? "–" : `${number(lift, 3)}×`, "as many hits as picking at random"),
    );
    const share = positiveShare(measured);
    const [falseAlarms, misses] = [flagged - share * recall, share * (1 - recall)];
    const others = chosen() !== usual && " The other held-out scores on this page are at 50%.";
    fill(score, `Its accuracy on these rows is then ${percent(1 - falseAlarms - misses)}.`, others);
    area.redraw();
  }

  function apply() {
    predictor.set(chosen() === usual ? {} : { threshold: chosen().threshold });
    fill(program, forPrograms(predictor, positive));
  }

  const inUse = measured.find(({ threshold }) => threshold === predictor.options.threshold);
  slider.value = thresholds.indexOf(inUse ?? usual);
  show();
  fill(program, forPrograms(predictor, positive));

  return [
    h("div.split.even", h("div.stack", rule, slider, figures, score, program), h("div", legend(LINES), area)),
    findingsList(findings),
  ];
}
