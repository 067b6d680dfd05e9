// One sweep: its trials as a plot and as a table to sort.

import { SERIES, seriesColor } from "../charts/colors.js";
import { drawDots, explainDots, tipLine } from "../charts/marks.js";
import { legend, plot } from "../charts/plot.js";
import { extent } from "../charts/scales.js";
import { get, hasEnded, list, post, repeat } from "../lib/api.js";
import { button, chooser, fill, h, refresh } from "../lib/dom.js";
import { ago, count, literal, metricCalled, nameOf, number, words } from "../lib/format.js";
import { tile } from "../panels/quality.js";
import { card, deleteButton, failure, findingsList, pageHead, statusBadge } from "../parts/layout.js";
import { table } from "../parts/table.js";

export const sweepName = (sweep) => sweep.name?.trim() || nameOf(sweep.request.base);

// A pruned trial has a score too, but from part of the way.
const finalScore = (trial) => (trial.status === "succeeded" ? trial.score : null);
const written = (value) => (typeof value === "number" ? number(value) : literal(value));

export async function sweepPage({ id, signal }) {
  const path = `v1/sweeps/${id}`;
  const status = h("div", { role: "status" });
  const [actions, messages, tiles, results] = [h("div.row"), h("div.stack"), h("div.tiles"), h("div.stack")];
  let [sweep, view, shownParams] = [];

  async function load() {
    sweep = await get(path, signal);
    const trials = (await list(`${path}/trials`, Infinity, signal)).entries.reverse();
    const params = [...new Set(trials.flatMap((trial) => Object.keys(trial.params)))];
    const scoreName = metricCalled(trials[0]?.metric)?.label ?? "Score";

    const cancel = button(
      "Cancel",
      () => confirm("Cancel this sweep? It ends without a model.") && post(`${path}/cancel`),
    );
    const remove = deleteButton(path, "Delete this sweep and its trials? Its model stays.", "#/sweeps");
    const model =
      sweep.model_id && h("a.button.primary", { href: `#/models/${sweep.model_id}` }, "Best model");
    refresh(status, statusBadge(sweep.status));
    refresh(actions, hasEnded(sweep) ? [remove, model] : cancel);
    refresh(messages, sweep.error && failure(sweep.error), findingsList(sweep.findings));
    refresh(tiles, summary(sweep, scoreName));
    if (params.length && String(params) !== shownParams) {
      shownParams = String(params);
      view = [trialsPlot(params, scoreName), trialsTable(params, scoreName)];
      fill(results, view[0], h("section.card.flush.dense", { "aria-label": "Trials" }, view[1]));
    }
    view?.forEach((each) => each.show(trials));
    return hasEnded(sweep) ? undefined : 1000;
  }

  const pause = await load();
  if (pause) repeat(signal, load, pause);
  const about = `${sweep.request.search.type} search · ${ago(sweep.created_at)}`;
  return [pageHead({ title: sweepName(sweep), beside: status, about, actions }), messages, tiles, results];
}

function summary({ best, progress: { trials_done: done, trials } }, scoreName) {
  const bar = h("progress", { value: done, max: trials || 1, "aria-label": "Trials" });
  return [
    tile("Trials", [count(done), h("span.muted", ` / ${count(trials)}`)], bar),
    best && tile(`${scoreName} · validation`, number(best.score), "of the best trial"),
    Object.entries(best?.params ?? {}).map(([name, value]) =>
      tile(name, written(value), "of the best trial"),
    ),
  ];
}

function trialsTable(params, scoreName) {
  const score = {
    title: scoreName,
    cell: (trial) => h(finalScore(trial) == null ? "span.muted" : "b", number(trial.score)),
    order: finalScore,
  };
  const param = (name) => ({
    title: name,
    cell: (trial) => written(trial.params[name]),
    order: (trial) => trial.params[name],
  });
  const state = {
    title: "Status",
    cell: (trial) => h("div.row", statusBadge(trial.status), trial.error && h("small", words(trial.error))),
    order: (trial) => trial.status,
  };
  return table([score, ...params.map(param), state], { key: (trial) => trial.number, sortBy: score });
}

/** The score against one setting, coloured by another if that has few values. */
function trialsPlot(params, scoreName) {
  let [across, trials, dots] = [0, [], []];
  const keys = h("div");
  const valuesOf = (name) =>
    [...new Set(trials.map((trial) => written(trial.params[name])))].sort(
      new Intl.Collator("en", { numeric: true }).compare,
    );

  const area = plot(`${scoreName} of each trial`, () => {
    const scored = trials.filter((trial) => trial.score != null);
    if (!scored.length) return null;
    const name = params[across];
    const other = params.find((each) => each !== name && valuesOf(each).length <= SERIES);
    const groups = other ? valuesOf(other) : [];
    refresh(keys, legend(groups.map((value, n) => ({ name: `${other} ${value}`, color: seriesColor(n) }))));

    const names = scored.some((trial) => typeof trial.params[name] !== "number") && valuesOf(name);
    const least = Math.min(...scored.map((trial) => finalScore(trial) ?? Infinity));
    dots = scored.map((trial) => ({
      trial,
      x: names ? names.indexOf(written(trial.params[name])) : trial.params[name],
      y: trial.score,
      color: seriesColor(other ? groups.indexOf(written(trial.params[other])) : 0),
      radius: finalScore(trial) === least ? 9 : trial.status === "pruned" ? 4 : 5.5,
    }));
    const x = names ? { min: -0.5, max: names.length - 0.5, names } : fitting(dots.map((dot) => dot.x));
    return {
      x: { ...x, title: name },
      y: { ...fitting(dots.map((dot) => dot.y)), title: scoreName },
      draw: (context) => drawDots(context, area, dots, { alpha: 0.9 }),
    };
  });
  const describe = ({ trial }) => [
    params.map((name) => tipLine(name, written(trial.params[name]))),
    tipLine(scoreName, number(trial.score)),
  ];
  explainDots(area, () => dots, describe);

  const choose = (position) => {
    across = position;
    area.redraw();
  };
  const show = (latest) => {
    trials = latest;
    area.redraw();
  };
  const tools = params.length > 1 && chooser("Across", params, 0, choose);
  return Object.assign(
    card({ title: "Scores", hint: "Lower is better; the large dot is the best", tools }, keys, area),
    { show },
  );
}

/** A log scale for values that span decades. */
function fitting(values) {
  const [min, max] = [Math.min(...values), Math.max(...values)];
  return extent([values], { log: min > 0 && max / min >= 20, margin: 0.08 });
}
