// Shows a sweep's trials, as a plot and as a sortable table. Both have a method `show(trials, best)`.

import { SERIES, seriesColor } from "../charts/colors.js";
import { drawDots, explainDots, tipLine } from "../charts/marks.js";
import { legend, plot } from "../charts/plot.js";
import { fitting } from "../charts/scales.js";
import { chooser, fill, h, refresh } from "../lib/dom.js";
import { compareValues, counted, number, setting, words } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { table } from "../parts/table.js";
import { statusBadge } from "../parts/work.js";

/** Returns a trial's score if it finished. That of a pruned or stopped trial is from only part of the way. */
export const finalScore = (trial) => (trial.status === "succeeded" ? trial.score : null);

const isUnfinished = (trial) => trial.score != null && finalScore(trial) == null;

/**
 * Makes the table. A capacity search does not keep the lowest score, so its trials are not sorted by that.
 */
export function trialsTable(params, scoreName, isCapacity) {
  let best = null;
  const score = {
    title: scoreName,
    kind: ".whole",
    cell: (trial) => [
      h(finalScore(trial) == null ? "span.muted" : "b", number(trial.score)),
      isUnfinished(trial)
        ? h("span.tag", trial.number === best?.number ? "unfinished, kept" : "unfinished")
        : trial.number === best?.number && h("span.tag.good", isCapacity ? "chosen" : "best"),
    ],
    order: finalScore,
  };
  const param = (name) => ({
    title: name,
    kind: ".whole",
    cell: (trial) => setting(trial.params[name]),
    order: (trial) => [trial.params[name]].flat()[0],
  });
  const state = {
    title: "Status",
    cell: (trial) => h("div.row", statusBadge(trial), trial.error && h("small", words(trial.error))),
    order: (trial) => trial.status,
  };
  const rows = table([score, ...params.map(param), state], {
    key: (trial) => trial.number,
    sortBy: isCapacity ? null : score,
  });
  const show = (trials, latest) => {
    best = latest;
    rows.show(trials);
  };
  return h("section.card.flush.dense", { show, "aria-label": "Trials" }, rows);
}

/**
 * Plots the finished trials' scores against one setting. The dots are coloured by another, if that has few
 * values. An unfinished trial is left out, as its score would pass for a poor result of its settings.
 */
export function trialsPlot(params, scoreName) {
  let across = 0;
  let [trials, dots, best] = [[], [], null];
  const [keys, note] = [h("div"), h("p.muted")];
  const valuesOf = (name) => {
    const values = trials.map((trial) => trial.params[name]).sort(compareValues);
    return [...new Set(values.map(setting))];
  };

  const area = plot(`${scoreName} of each trial`, () => {
    const scored = trials.filter((trial) => finalScore(trial) != null);
    if (!scored.length) return null;
    const name = params[across];
    const other = params.find((each) => each !== name && valuesOf(each).length <= SERIES);
    const groups = other ? valuesOf(other) : [];
    refresh(keys, legend(groups.map((value, n) => ({ name: `${other} ${value}`, color: seriesColor(n) }))));

    const names = scored.some((trial) => typeof trial.params[name] !== "number") && valuesOf(name);
    dots = scored.map((trial) => ({
      trial,
      x: names ? names.indexOf(setting(trial.params[name])) : trial.params[name],
      y: trial.score,
      color: seriesColor(other ? groups.indexOf(setting(trial.params[other])) : 0),
      radius: trial.number === best?.number ? 9 : 5.5,
    }));
    const x = names ? { min: -0.5, max: names.length - 0.5, names } : fitting(dots.map((dot) => dot.x));
    return {
      x: { ...x, title: name, whole: dots.every((dot) => Number.isInteger(dot.x)) },
      y: { ...fitting(dots.map((dot) => dot.y)), title: scoreName },
      draw: (context) => drawDots(context, area, dots, { alpha: 0.9 }),
    };
  });
  const describe = ({ trial }) => [
    params.map((name) => tipLine(name, setting(trial.params[name]))),
    tipLine(scoreName, number(trial.score)),
  ];
  explainDots(area, () => dots, describe);

  const choose = (position) => {
    across = position;
    area.redraw();
  };
  const show = (...latest) => {
    [trials, best] = latest;
    const unfinished = trials.filter(isUnfinished).length;
    fill(note, `Not plotted: ${counted(unfinished, "trial")} that did not finish.`).hidden = !unfinished;
    area.hidden = unfinished > 0 && trials.every((trial) => finalScore(trial) == null);
    area.redraw();
  };
  const hint = "Lower is better; the large dot is the best";
  const tools = params.length > 1 && chooser("Across", params, 0, choose);
  return Object.assign(card({ title: `${scoreName} by setting`, hint, tools }, keys, area, note), { show });
}
