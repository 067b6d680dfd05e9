// The page of one sweep. It shows the best trial so far, and all the others.

import { get, hasEnded, list, repeat } from "../lib/api.js";
import { fill, h, refresh } from "../lib/dom.js";
import { ago, metricCalled, number, setting, sweepName } from "../lib/format.js";
import { capacityPanel } from "../panels/capacity.js";
import { finalScore, trialsPlot, trialsTable } from "../panels/trials.js";
import { progressTile, tile } from "../parts/figures.js";
import { identityLine } from "../parts/identity.js";
import { deleteButton, findingsList, pageHead } from "../parts/layout.js";
import {
  actionButton,
  leakButton,
  rerunAddress,
  rerunButton,
  stateMessages,
  statusBadge,
  webhookLine,
} from "../parts/work.js";

export async function sweepPage({ id, signal }) {
  const path = `v1/sweeps/${id}`;
  const first = await get(path, signal);
  const again = await rerunAddress(first, first.request.base, signal);
  const isCapacity = first.request.search.type === "capacity";
  const status = h("div", { role: "status" });
  const [actions, tiles] = [h("div.row"), h("div.tiles")];
  const [messages, notes, results] = [h("div.stack"), h("div.stack"), h("div.stack")];
  let shownParams = "";

  function actionsOn(sweep) {
    if (!hasEnded(sweep)) {
      const canStop = sweep.status === "running" && !sweep.stopping;
      return [canStop && actionButton(path, "sweep", "stop"), actionButton(path, "sweep", "cancel")];
    }
    return [
      rerunButton(again),
      deleteButton(path, "Delete this sweep and its trials? Its model stays.", "#/sweeps"),
      sweep.model_id && h("a.button.primary", { href: `#/models/${sweep.model_id}` }, "Use its model"),
    ];
  }

  async function show(sweep) {
    const trials = (await list(`${path}/trials`, Infinity, signal)).entries.reverse();
    const params = [...new Set(trials.flatMap((trial) => Object.keys(trial.params)))];
    const scoreName = metricCalled(trials[0]?.metric)?.label ?? "Score";
    // Class weights count in ranking the trials, so the plot and the table show that score. The tile shows
    // the plain one, which can be compared with a job's.
    const ranked = trials.map((trial) => ({ ...trial, score: trial.weighted_score ?? trial.score }));
    const isWeighted = trials.some((trial) => trial.weighted_score != null);
    const rankedName = isWeighted ? `${scoreName} with class weights` : scoreName;
    const leader = lowest(ranked)?.number;
    // A capacity search keeps the smallest network that will do, which is not known before its end.
    const best = sweep.best ?? (isCapacity ? null : trials.find(({ number }) => number === leader));
    const isUnfinished = trials.some(({ number, status }) => number === best?.number && status === "stopped");
    const winner = isCapacity ? "chosen" : sweep.status === "succeeded" ? "best" : "best so far";
    const bestName = isUnfinished ? "unfinished, kept" : winner;

    refresh(status, statusBadge(sweep));
    refresh(actions, actionsOn(sweep));
    const [warnings, infos] = findingsList(sweep.findings);
    refresh(messages, stateMessages(sweep), stopNote(sweep), warnings, leakButton(sweep, again));
    refresh(notes, infos);
    refresh(tiles, summary(trials, best, scoreName, bestName));
    if (params.length && String([params, rankedName]) !== shownParams) {
      shownParams = String([params, rankedName]);
      fill(
        results,
        isCapacity ? capacityPanel(rankedName) : trialsPlot(params, rankedName),
        trialsTable(params, rankedName, isCapacity),
      );
    }
    for (const view of results.children) view.show(ranked, best, sweep.capacity);
    return hasEnded(sweep) ? undefined : 1000;
  }

  const pause = await show(first);
  if (pause) repeat(signal, async () => show(await get(path, signal)), pause);
  const about = `${first.request.search.type} search · ${ago(first.created_at)}`;
  return [
    pageHead({ title: sweepName(first), beside: status, about, actions }),
    identityLine(first),
    messages,
    tiles,
    notes,
    results,
    webhookLine(first, signal),
  ];
}

const stopNote = ({ stop_reason }) =>
  stop_reason === "stopped" && h("p", "It was stopped early, and kept the best that it had by then.");

const lowest = (trials) =>
  trials.filter((trial) => finalScore(trial) != null).sort((a, b) => a.score - b.score)[0];

function summary(trials, best, scoreName, bestName) {
  const done = trials.filter(({ status }) => ["succeeded", "failed", "pruned"].includes(status));
  return [
    progressTile("Trials", done.length, trials.length),
    best && tile(`${scoreName} · ${bestName}`, number(best.score), "on validation rows; lower is better"),
    Object.entries(best?.params ?? {}).map(([name, value]) => tile(name, setting(value), bestName)),
  ];
}
