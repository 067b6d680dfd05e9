// The page that compares several jobs: their scores, their curves, and the settings in which they differ.

import { SERIES, seriesColor } from "../charts/colors.js";
import { curvesCard } from "../charts/curves.js";
import { swatch } from "../charts/plot.js";
import { find } from "../lib/api.js";
import { chooser, h, refresh } from "../lib/dom.js";
import { count, counted, duration, literal, METRICS, nameOf, targetsOf } from "../lib/format.js";
import { follow, History } from "../lib/history.js";
import { notesList, pageHead } from "../parts/layout.js";
import { table } from "../parts/table.js";
import { statusBadge } from "../parts/work.js";

const MOST_NAMED = 3;
const CURVES = {
  validation_loss: "Validation loss",
  train_loss: "Training loss",
  validation_accuracy: "Validation accuracy",
  learning_rate: "Learning rate",
};

export async function comparePage({ id, signal }) {
  const ids = [...new Set(id.split(","))].slice(0, SERIES);
  const jobs = (await Promise.all(ids.map((each) => find(`v1/jobs/${each}`, signal)))).filter(Boolean);
  if (!jobs.length) throw Object.assign(new Error("These jobs have been deleted."), { status: 404 });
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

  const jobColumn = (job, n) => ({
    title: h("a", { href: `#/jobs/${job.id}` }, swatch(seriesColor(n), names[n])),
    cell: (fact) => fact.of(jobs[n]),
  });
  const labels = {
    kind: ".label",
    cell: ({ name, remark }) => [name, remark && h("small", remark)],
  };
  const [facts, settings] = ["Figures", "Settings that differ"].map((title) => {
    const rows = table([{ ...labels, title }, ...jobs.map(jobColumn)], { key: (fact) => fact.name });
    return h(
      "section.card.flush.dense.comparison",
      { show: rows.show, "--jobs": jobs.length, "aria-label": title },
      rows,
    );
  });
  const warnings = h("div.stack");
  const show = () => {
    curves.update();
    facts.show(figures(jobs));
    refresh(warnings, notesList(doubtsAbout(jobs), "Warnings", ".warning"));
  };
  jobs.forEach((_, n) =>
    follow(jobs[n], histories[n], signal, (job) => {
      jobs[n] = job;
      show();
    }),
  );

  show();
  const differing = differences(jobs);
  settings.show(differing);
  const lost = ids.length - jobs.length;
  return [
    pageHead({ title: "Compare", about: counted(jobs.length, "job") }),
    lost > 0 &&
      notesList([`${count(lost)} of the ${ids.length} jobs ${lost === 1 ? "has" : "have"} been deleted.`]),
    warnings,
    facts,
    curves,
    differing.length > 0 && settings,
  ];
}

const differ = (jobs, what) => new Set(jobs.map((job) => JSON.stringify(what(job)))).size > 1;
const goalOf = ({ spec }) => [targetsOf(spec), spec.task];

/** Returns the settings that decide which rows a job is scored on. They serve until it has a `split_id`. */
function judgesOf({ spec: { validation, dataset_id, init_from, seed } }) {
  if (!validation) return null;
  if (validation.dataset_id) return validation.dataset_id;
  const { folds, fraction, horizon, order_by, group_by } = validation;
  if (order_by) return [dataset_id, init_from, order_by, folds, fraction, horizon];
  // Random folds score every row, so neither their number nor their seed matters.
  return [dataset_id, init_from, folds ? "all" : [fraction, group_by, validation.seed ?? seed]];
}

/** Tells whether the jobs were judged on different rows. One from an older release has no `split_id`. */
function haveOtherJudges(jobs) {
  const scores = jobs.map((job) => job.result?.metrics.validation);
  if (scores.every((each) => each?.split_id)) return differ(scores, (each) => each.split_id);
  return differ(jobs, judgesOf) || differ(scores.filter(Boolean), (each) => each.rows);
}

const groupsOf = ({ spec }) => spec.validation?.group_by ?? null;
const areComparable = (jobs) => !differ(jobs, goalOf) && !haveOtherJudges(jobs) && !differ(jobs, groupsOf);

function doubtsAbout(jobs) {
  if (differ(jobs, goalOf)) return ["These jobs predict different things, so none is marked as the best."];
  const otherRows = haveOtherJudges(jobs);
  return [
    otherRows &&
      "These jobs were judged on different rows, so none is marked as the best. To compare them, use each model on the same file.",
    !otherRows &&
      differ(jobs, groupsOf) &&
      "These jobs kept different groups of rows together, so none is marked as the best.",
    differ(jobs, ({ spec }) => [spec.loss, spec.scaling.target]) &&
      "They differ in their loss, so their curves are not on one scale.",
  ].filter(Boolean);
}

function figures(jobs) {
  const judged = (job) => job.result?.metrics.validation ?? {};
  const figure = ({ field, label, write, higherIsBetter }) => {
    const values = jobs.map((job) => judged(job)[field]).filter((value) => value != null);
    const best =
      new Set(values).size > 1 && areComparable(jobs) && (higherIsBetter ? Math.max : Math.min)(...values);
    return {
      name: label,
      remark: `${higherIsBetter ? "higher" : "lower"} is better`,
      of: (job) => [
        h("b", write(judged(job)[field])),
        judged(job)[field] === best && h("span.tag.good", "best"),
      ],
    };
  };
  return [
    { name: "Status", of: statusBadge },
    ...METRICS.filter(({ field }) => jobs.some((job) => judged(job)[field] != null)).map(figure),
    { name: "Validation rows", of: (job) => (judged(job).rows ? count(judged(job).rows) : "–") },
    { name: "Epochs run", of: (job) => count(job.progress.epoch) },
    { name: "Training time", of: (job) => duration(job.timings.train) },
  ];
}

function differences(jobs) {
  const inputs = jobs.map(({ spec }) => new Set(spec.inputs));
  const inputsOf = (spec) => {
    const own = spec.inputs.filter((column) => inputs.some((each) => !each.has(column)));
    const named = [...own.slice(0, MOST_NAMED), ...(own.length > MOST_NAMED ? ["…"] : [])].join(", ");
    return counted(spec.inputs.length, "column") + (named && `, with ${named}`);
  };
  const settings = new Map(
    jobs.map(({ id, spec }) => [
      id,
      new Map(flattened({ ...spec, name: null, ignore: null, inputs: inputsOf(spec) })),
    ]),
  );
  const valuesOf = (name) => [...settings.values()].map((each) => each.get(name));
  return [...new Set([...settings.values()].flatMap((each) => [...each.keys()]))]
    .filter((name) => new Set(valuesOf(name)).size > 1)
    .sort()
    .map((name) => ({ name, of: (job) => settings.get(job.id).get(name) ?? h("span.muted", "–") }));
}

/** Flattens a spec into pairs such as ["optimizer.type", "sgd"]. A callback is filed under its type. */
function flattened(value, path = []) {
  if (Array.isArray(value) && path[0] === "callbacks") {
    return value.flatMap(({ type, ...rest }) => flattened(rest, [...path, type]));
  }
  if (Array.isArray(value)) return [[path.join("."), value.map(literal).join(", ") || "none"]];
  if (value?.constructor !== Object) return value == null ? [] : [[path.join("."), literal(value)]];
  return Object.entries(value).flatMap(([name, part]) => flattened(part, [...path, name]));
}
