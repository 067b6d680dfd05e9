// The panels that plot a job's training by epoch: its losses, learning rate and gradient norms.
//
// A job with a time budget also gets the score of its blend so far.

import { distinctColor, resolve, seriesColor } from "../charts/colors.js";
import { curvesCard } from "../charts/curves.js";
import { drawDots, drawGuide } from "../charts/marks.js";
import { hasEnded } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, counted } from "../lib/format.js";

/** Makes the panels for a `History`, with a method `update(job)`. `scoreName` names a budget's metric. */
export function learningPanels(history, scoreName) {
  let best = null;
  let undone = 0;
  const curve = (field, name, color) =>
    history.column(field) ? [{ name, color, values: history.column(field) }] : [];
  const undoneKey = () =>
    undone ? [{ name: `${counted(undone, "epoch")} undone`, color: "var(--bad)" }] : [];

  const loss = curvesCard({
    title: "Loss",
    series: () => [
      ...curve("train_loss", "training", seriesColor(0)),
      ...curve("validation_loss", "validation", seriesColor(1)),
      ...undoneKey(),
    ],
    annotate(context, plot) {
      if (undone) markUndone(context, plot, history);
      if (best) markBest(context, plot, history, best);
    },
  });
  const rate = curvesCard({
    title: "Learning rate",
    series: () => [...curve("learning_rate", "rate", seriesColor(2)), ...undoneKey()],
    annotate: (context, plot) => undone && markUndone(context, plot, history),
  });
  const gradients = curvesCard({
    title: "Gradient norms",
    series: () =>
      Array.from({ length: history.layers }, (_, layer) => ({
        name: `layer ${layer + 1}`,
        color: distinctColor(layer, history.layers, 3),
        values: history.gradientNorms(layer),
      })),
  });
  const blend = curvesCard({
    title: "The model so far",
    hint: `${scoreName} on held-out rows after each round of candidates; lower is better`,
    series: () => [{ name: scoreName, color: seriesColor(2), values: heldOn(history.column("blend_score")) }],
    log: false,
  });
  blend.classList.add("whole");
  loss.classList.add("whole", "lead");
  const restarts = h("p.muted", "Where the loss jumps up, a new round begins and the networks train afresh.");
  loss.append(restarts);

  function update(job) {
    // Without early stopping the model holds the last epoch's weights, even if they are not the best.
    const watched = job.spec.callbacks.some(({ type }) => type === "early_stopping");
    best = job.result
      ? { epoch: job.result.best_epoch, name: watched ? "best" : "kept" }
      : { epoch: lowest(history.column("validation_loss")), name: "lowest" };
    // Under a time budget the losses start afresh in each round, so no epoch is the best.
    if (job.spec.time_budget) best = null;
    restarts.hidden = !(history.length > (job.spec.first_epochs || Infinity));
    blend.hidden = !history.column("blend_score");
    undone = history.column("rejected")?.reduce((sum, rejected) => sum + (rejected || 0), 0);
    rate.hidden = !history.column("learning_rate");
    loss.hidden = hasEnded(job) && !history.column("train_loss") && !history.column("validation_loss");
    gradients.hidden = !history.gradientNorms(0);
    for (const each of [blend, loss, rate, gradients]) each.update();
    element.dataset.epochs = history.length;
  }

  const element = h("div.panels", { update }, blend, loss, rate, gradients);
  return element;
}

/** Returns the values with each gap filled by the value before it. */
function heldOn(values) {
  let last = NaN;
  return values?.map((value) => (last = Number.isNaN(value) ? last : value));
}

function lowest(losses = []) {
  let [epoch, least] = [0, Infinity];
  for (let n = 0; n < losses.length; n++) if (losses[n] < least) [epoch, least] = [n + 1, losses[n]];
  return epoch;
}

function markBest(context, plot, history, { epoch, name }) {
  if (!epoch || epoch > history.length) return;
  const { top, bottom, left, width } = plot.box;
  const at = plot.x(epoch);
  drawGuide(context, [at, top], [at, bottom]);
  const validation = history.column("validation_loss");
  const y = (validation ?? history.column("train_loss"))?.[epoch - 1];
  drawDots(context, plot, [{ x: epoch, y, color: seriesColor(validation ? 1 : 0), radius: 5 }]);
  const toTheLeft = at > left + width / 2;
  Object.assign(context, { fillStyle: resolve("var(--ink)"), textAlign: toTheLeft ? "right" : "left" });
  context.fillText(`${name}: epoch ${count(epoch)}`, at + (toTheLeft ? -8 : 8), top + 10);
}

/** Marks the epochs that the training undid, with at most one stroke to a column of pixels along the axis. */
function markUndone(context, { x, box }, history) {
  const rejected = history.column("rejected");
  context.fillStyle = resolve("var(--bad)");
  let free = box.left;
  for (let n = 0; n < rejected.length && free < box.right; n++) {
    if (rejected[n] !== 1 || x(n + 1) < free) continue;
    context.fillRect(Math.round(x(n + 1)) - 1, box.bottom - 7, 2, 7);
    free = x(n + 1) + 1;
  }
}
