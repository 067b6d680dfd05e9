// The panels of a model that predicts several labels at once.
//
// Each label is a problem of two classes. So the panels of such a model serve here too, for whichever label
// the person chooses.

import { get } from "../lib/api.js";
import { chooser, fill, h } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { wideCard } from "../parts/layout.js";
import { table } from "../parts/table.js";
import { calibrationPanel } from "./calibration.js";
import { confusionPanel } from "./confusion.js";
import { importancePanel } from "./importance.js";
import { thresholdPanel } from "./threshold.js";

/** Stands in for the `Predictor` of a model that has only this label, and keeps its threshold in the real one. */
class OneLabel {
  constructor(predictor, name) {
    const { id, labels, metrics } = predictor.model;
    const [train, validation] = [metrics.train, metrics.validation].map((each) => each?.per_target[name]);
    this.whole = predictor;
    this.name = name;
    this.model = { id, classes: labels[name], spec: { target: name }, metrics: { train, validation } };
  }

  get positive() {
    return this.whole.inverted.has(this.name) ? 0 : 1;
  }

  get options() {
    return { threshold: this.#thresholds.get(this.name) };
  }

  get #thresholds() {
    return new Map(Object.entries(this.whole.options.threshold ?? {}));
  }

  set({ threshold }) {
    const all = this.#thresholds;
    if (threshold == null) all.delete(this.name);
    else all.set(this.name, threshold);
    this.whole.set(all.size ? { threshold: Object.fromEntries(all) } : {});
  }

  flag(position) {
    this.whole.inverted[position ? "delete" : "add"](this.name);
    this.set({});
  }

  curves(signal) {
    const query = new URLSearchParams({ label: this.name, positive: this.model.classes[this.positive] });
    return get(`v1/models/${this.model.id}/curves?${query}`, signal);
  }
}

function scoresTable({ per_target }) {
  const figure = (title, read, write) => ({
    title,
    kind: ".number",
    cell: (label) => write(read(label)),
    order: read,
  });
  const columns = [
    { title: "Label", cell: ({ name }) => h("span.name", name), order: ({ name }) => name },
    figure("Rows", (label) => label.rows, count),
    figure("With it", (label) => label.per_class[1].rows, count),
    figure("ROC AUC", (label) => label.roc_auc, number),
    figure("Log loss", (label) => label.log_loss, number),
    figure("Guessing", (label) => label.baseline.log_loss, number),
    figure("Precision", (label) => label.per_class[1].precision, percent),
    figure("Recall", (label) => label.per_class[1].recall, percent),
  ];
  const labels = Object.entries(per_target).map(([name, own]) => ({ ...own, name }));
  return h("div.dense", table(columns, { key: ({ name }) => name }).show(labels));
}

export function labelPanels(predictor, signal) {
  const { model } = predictor;
  const judged = model.metrics.validation ?? model.metrics.train;
  const names = Object.keys(judged.per_target);
  const place = h("div.panels.thirds");
  const show = (position) => {
    const label = new OneLabel(predictor, names[position]);
    const curves = model.metrics.validation && label.curves(signal);
    fill(
      place,
      curves && thresholdPanel(label, curves, signal),
      importancePanel(model),
      confusionPanel(label.model),
      curves && calibrationPanel(curves),
    );
  };
  show(0);
  const rows = model.metrics.validation ? "validation" : "training";
  const hint = `On the ${rows} rows that have each label's column filled in, at a threshold of 50%`;
  const tools = chooser("Label in the panels below", names, 0, show);
  return [wideCard({ title: "Labels", hint, tools }, scoresTable(judged)), place];
}
