// One job: live while it trains, and with its model afterwards.

import { get, hasEnded, post } from "../lib/api.js";
import { button, fill, h, refresh } from "../lib/dom.js";
import { ago, capital, count, duration, nameOf, number, percent, recipeOf, words } from "../lib/format.js";
import { follow, History } from "../lib/history.js";
import { curlPanel } from "../panels/curl.js";
import { learningPanels } from "../panels/learning.js";
import { downloadMenu, modelPanels } from "../panels/model.js";
import { metricTiles, tile } from "../panels/quality.js";
import {
  deleteButton,
  failure,
  findingsList,
  later,
  notesList,
  pageHead,
  statusBadge,
} from "../parts/layout.js";

const ACTIONS = {
  queued: ["pause", "cancel"],
  running: ["pause", "stop", "cancel"],
  pausing: ["cancel"],
  paused: ["resume", "stop", "cancel"],
};
const LABELS = { pause: "Pause", resume: "Resume", stop: "Stop and keep", cancel: "Cancel" };
const PHASES = { prepare: "preparing", compile: "compiling", train: "training", export: "exporting" };

export async function jobPage({ id, signal }) {
  const path = `v1/jobs/${id}`;
  const first = await get(path, signal);
  const history = new History();
  const status = h("div", { role: "status" });
  const [actions, download] = [h("div.row"), h("div.row")];
  const [messages, tiles, model] = [h("div.stack"), h("div.tiles"), h("div.stack")];
  const learning = learningPanels(history);

  function act(action) {
    const question = "Cancel this job? It ends without a model.";
    return button(
      LABELS[action],
      () => (action !== "cancel" || confirm(question)) && post(`${path}/${action}`),
    );
  }

  async function showModel(job) {
    const stored = await get(`v1/models/${job.model_id}`, signal);
    fill(download, downloadMenu(stored));
    return modelPanels(stored, signal);
  }

  function show(job) {
    const again = h("a.button", { href: `#/data/${job.spec.dataset_id}?like=${id}` }, "Edit and rerun");
    const remove = deleteButton(path, "Delete this job and its history? Its model stays.", "#/jobs");
    const possible = (ACTIONS[job.status] ?? []).filter((action) => action !== "stop" || job.progress.epoch);
    refresh(status, statusBadge(job.status));
    refresh(actions, hasEnded(job) ? [remove, again] : possible.map(act));
    const deleted = job.result && !job.model_id ? ["Its model has been deleted."] : [];
    refresh(messages, job.error && failure(job.error), findingsList(job.findings), notesList(deleted));
    refresh(tiles, job.result ? [metricTiles(job.result.metrics), effortTile(job)] : liveTiles(job, history));
    learning.hidden = hasEnded(job) && !job.progress.epoch;
    learning.update(job);
  }

  function showAll(job) {
    show(job);
    // The curves come first: the model's panels would compete with a long history for the connection.
    if (job.model_id && !model.childElementCount) fill(model, later(showModel(job)));
  }

  show(first);
  follow(first, history, signal, showAll);
  return [
    pageHead({
      title: nameOf(first.spec),
      beside: status,
      about: `${first.spec.task} · ${recipeOf(first.spec)} · ${ago(first.created_at)}`,
      actions: h("div.row", actions, download),
    }),
    messages,
    tiles,
    learning,
    model,
    curlPanel("The same job with curl", "v1/jobs", first.spec),
  ];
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
  const { epoch, epochs } = job.progress;
  if (hasEnded(job) && !epoch) return [];
  const doing = job.status === "running" ? (PHASES[job.phase] ?? words(job.phase ?? "starting")) : job.status;
  const bar = h("progress", { value: epoch, max: epochs || 1, "aria-label": "Epochs" });
  const latest = (field, write) => {
    const values = history.column(field);
    const label = capital(words(field.replace("train_", "training_")));
    return (
      values && tile(label, Number.isNaN(values.at(-1)) ? "not finite" : write(values.at(-1)), "latest epoch")
    );
  };
  return [
    tile(`Epoch · ${doing}`, [count(epoch), h("span.muted", ` / ${count(epochs)}`)], bar),
    latest("train_loss", number),
    ...(history.column("refit")
      ? []
      : [latest("validation_loss", number), latest("validation_accuracy", percent)]),
  ];
}
