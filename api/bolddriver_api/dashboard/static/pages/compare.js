// Several jobs' curves laid over each other, with their figures and the settings in which they differ.

import { SERIES, seriesColor } from "../charts/colors.js";
import { curvesCard } from "../charts/curves.js";
import { swatch } from "../charts/plot.js";
import { get } from "../lib/api.js";
import { chooser, h } from "../lib/dom.js";
import { count, counted, duration, literal, METRICS, nameOf } from "../lib/format.js";
import { follow, History } from "../lib/history.js";
import { notesList, pageHead, statusBadge } from "../parts/layout.js";
import { table } from "../parts/table.js";

const CURVES = {
  validation_loss: "Validation loss",
  train_loss: "Training loss",
  validation_accuracy: "Validation accuracy",
  learning_rate: "Learning rate",
};

export async function comparePage({ id, signal }) {
  const ids = [...new Set(id.split(","))].slice(0, SERIES);
  const jobs = await Promise.all(ids.map((each) => get(`v1/jobs/${each}`, signal)));
  const histories = jobs.map(() => new History());
  const plain = jobs.map((job) => nameOf(job.spec));
  const names = plain.map((name, n) =>
    plain.indexOf(name) === plain.lastIndexOf(name) ? name : `${name} (${n + 1})`,
  );

  const fields = Object.keys(CURVES);
  let field = fields[jobs.every((job) => job.spec.validation) ? 0 : 1];
  const choose = (position) => {
    field = fields[position];
    curves.update();
  };
  const curves = curvesCard({
    title: "Curves",
    tools: chooser("Show", Object.values(CURVES), fields.indexOf(field), choose),
    series: () =>
      histories.map((each, n) => ({ name: names[n], color: seriesColor(n), values: each.column(field) })),
  });
  curves.classList.add("lead");

  const jobColumn = (each, n) => ({
    title: h("a", { href: `#/jobs/${each}` }, swatch(seriesColor(n), names[n])),
    cell: (fact) => fact.of(jobs[n]),
  });
  const labels = {
    title: h("span.unseen", "Figure or setting"),
    kind: ".muted.label",
    cell: (fact) => fact.name,
  };
  const facts = table([labels, ...ids.map(jobColumn)], { key: (fact) => fact.name });
  ids.forEach((_, n) =>
    follow(jobs[n], histories[n], signal, (job) => {
      jobs[n] = job;
      curves.update();
      facts.show([...figures(jobs), ...differences(jobs)]);
    }),
  );

  const measure = ({ spec }) =>
    JSON.stringify([spec.dataset_id, spec.target, spec.loss, spec.scaling.target]);
  const unlike = new Set(jobs.map(measure)).size > 1;
  return [
    pageHead({ title: "Compare", about: counted(jobs.length, "job") }),
    unlike &&
      notesList(["These jobs differ in their table, target or loss, so their losses are not on one scale."]),
    curves,
    h("section.card.flush.dense", facts),
  ];
}

function figures(jobs) {
  const judged = (job) => job.result?.metrics.validation ?? {};
  const metrics = METRICS.filter(({ field }) => jobs.some((job) => judged(job)[field] != null));
  return [
    { name: "Status", of: (job) => statusBadge(job.status) },
    ...metrics.map(({ field, label, write }) => ({
      name: `${label} · validation`,
      of: (job) => h("b", write(judged(job)[field])),
    })),
    { name: "Epochs run", of: (job) => count(job.progress.epoch) },
    { name: "Training time", of: (job) => duration(job.timings.train) },
  ];
}

function differences(jobs) {
  const settings = new Map(jobs.map(({ id, spec }) => [id, new Map(flattened({ ...spec, name: null }))]));
  const valuesOf = (name) => [...settings.values()].map((each) => each.get(name));
  return [...new Set([...settings.values()].flatMap((each) => [...each.keys()]))]
    .filter((name) => new Set(valuesOf(name)).size > 1)
    .sort()
    .map((name) => ({ name, of: (job) => settings.get(job.id).get(name) ?? h("span.muted", "–") }));
}

/** Pairs such as ["optimizer.type", "sgd"]. A callback is filed under its type. */
function flattened(value, path = []) {
  if (Array.isArray(value) && path[0] === "callbacks") {
    return value.flatMap(({ type, ...rest }) => flattened(rest, [...path, type]));
  }
  if (value?.constructor !== Object) return value == null ? [] : [[path.join("."), literal(value)]];
  return Object.entries(value).flatMap(([name, part]) => flattened(part, [...path, name]));
}
