// The page of one job. It follows the training live, and shows the model first once there is one.

import { get, hasEnded } from "../lib/api.js";
import { fill, h, refresh } from "../lib/dom.js";
import {
  ago,
  capital,
  count,
  duration,
  metricCalled,
  nameOf,
  number,
  percent,
  recipeOf,
  words,
} from "../lib/format.js";
import { follow, History } from "../lib/history.js";
import { blendPanel, budgetGain } from "../panels/blend.js";
import { curlPanel } from "../panels/curl.js";
import { downloadMenu } from "../panels/downloads.js";
import { learningPanels } from "../panels/learning.js";
import { metricTiles, summary } from "../panels/metrics.js";
import { modelPanels } from "../panels/model.js";
import { progressTile, tile } from "../parts/figures.js";
import { identityLine } from "../parts/identity.js";
import { deleteButton, findingsList, later, pageHead } from "../parts/layout.js";
import {
  actionButton,
  leakButton,
  rerunAddress,
  rerunButton,
  stateMessages,
  statusBadge,
  webhookLine,
} from "../parts/work.js";

const ACTIONS = {
  queued: ["pause", "cancel"],
  running: ["pause", "stop", "cancel"],
  pausing: ["cancel"],
  paused: ["resume", "stop", "cancel"],
};
const PHASES = { prepare: "preparing", compile: "compiling", train: "training", export: "finishing" };

export async function jobPage({ id, signal }) {
  const path = `v1/jobs/${id}`;
  const first = await get(path, signal);
  const again = await rerunAddress(first, first.spec, signal);
  const history = new History();
  const status = h("div", { role: "status" });
  const [actions, download, tiles] = [h("div.row"), h("div.row"), h("div.tiles")];
  const [messages, notes, model, blend, network] = Array.from({ length: 5 }, () => h("div.stack"));
  const heading = h("h2.section", "How it trained");
  const learning = learningPanels(history, metricCalled(first.progress.metric)?.label);

  async function showModel(job) {
    const stored = await get(`v1/models/${job.model_id}`, signal);
    const { inUse, inside } = modelPanels(stored, signal);
    fill(download, downloadMenu(stored));
    fill(network, inside);
    return inUse;
  }

  function show(job) {
    const remove = deleteButton(path, "Delete this job and its history? Its model stays.", "#/jobs");
    const [warnings, infos] = findingsList(job.findings);
    refresh(status, statusBadge(job));
    refresh(
      actions,
      hasEnded(job)
        ? [rerunButton(again), remove]
        : actionsOn(job).map((each) => actionButton(path, "job", each)),
    );
    refresh(
      messages,
      job.result && summary(job.result.metrics),
      job.result && budgetGain(job.result),
      stateMessages(job),
      warnings,
      leakButton(job, again),
    );
    refresh(tiles, job.result ? [metricTiles(job.result.metrics), effortTile(job)] : liveTiles(job, history));
    refresh(notes, infos);
    refresh(blend, job.result && blendPanel(job.result));
    if (job.model_id && !model.childElementCount) fill(model, later(showModel(job)));
    heading.hidden = !job.model_id;
    learning.hidden = hasEnded(job) && !job.progress.epoch;
    learning.update(job);
  }

  show(first);
  follow(first, history, signal, show);
  return [
    pageHead({
      title: nameOf(first.spec),
      beside: status,
      about: `${first.spec.task} · ${recipeOf(first.spec)} · ${ago(first.created_at)}`,
      actions: h("div.row", actions, download),
    }),
    identityLine(first),
    messages,
    tiles,
    notes,
    model,
    heading,
    blend,
    learning,
    network,
    curlPanel("The same job with curl", "v1/jobs", first.spec, first.reading),
    webhookLine(first, signal),
  ];
}

function actionsOn({ status, stopping, progress }) {
  if (stopping) return ["cancel"];
  return (ACTIONS[status] ?? []).filter((action) => action !== "stop" || progress.epoch);
}

function effortTile({ result, timings, stop_reason, device }) {
  const units = result.hidden_units != null && `${count(result.hidden_units)} hidden units`;
  const remarks = [words(stop_reason), units, `${duration(timings.train)} on ${device}`];
  return tile(
    "Epochs",
    count(result.epochs_run),
    remarks.filter(Boolean).map((remark) => h("span", remark)),
  );
}

function liveTiles(job, history) {
  const { epoch, epochs, seconds } = job.progress;
  if (hasEnded(job) && !epoch) return [];
  const state = job.status === "running" ? (PHASES[job.phase] ?? words(job.phase ?? "starting")) : job.status;
  const doing = job.stopping ? "stopping" : state;
  if (job.spec.time_budget) {
    const best = history.column("blend_score")?.findLast(Number.isFinite);
    return [
      progressTile(`Time · ${doing}`, Math.round(seconds ?? 0), job.spec.time_budget, duration),
      best != null &&
        tile(
          `${metricCalled(job.progress.metric).label} so far`,
          number(best),
          "on held-out rows; lower is better",
        ),
    ];
  }
  const latest = (field, write) => {
    const values = history.column(field);
    const label = capital(words(field.replace("train_", "training_")));
    return (
      values && tile(label, Number.isNaN(values.at(-1)) ? "not finite" : write(values.at(-1)), "latest epoch")
    );
  };
  return [
    progressTile(`Epoch · ${doing}`, epoch, epochs),
    latest("train_loss", number),
    ...(history.column("refit")
      ? []
      : [latest("validation_loss", number), latest("validation_accuracy", percent)]),
  ];
}
