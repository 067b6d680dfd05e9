// The page that compares several jobs: their scores, their curves, and the settings in which they differ.
//
// A sweep's model, or one whose job is gone, takes part as a job that has no history.

import { SERIES, seriesColor } from "../charts/colors.js";
import { curvesCard } from "../charts/curves.js";
import { swatch } from "../charts/plot.js";
import { find } from "../lib/api.js";
import { chooser, h, refresh } from "../lib/dom.js";
import { count, counted, duration, literal, METRICS, targetsOf } from "../lib/format.js";
import { follow, History } from "../lib/history.js";
import { addressOf, distinctTitle, sectionOf, tableLink, targetOf } from "../parts/identity.js";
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
  const jobs = (await Promise.all(ids.map((each) => entrant(each, signal)))).filter(Boolean);
  if (!jobs.length) throw Object.assign(new Error("These jobs have been deleted."), { status: 404 });
  const histories = jobs.map(() => new History());
  const plain = jobs.map(distinctTitle);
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
      histories
        .map((each, n) => ({ name: names[n], color: seriesColor(n), values: each.column(field) }))
        .filter((_, n) => jobs[n].progress),
  });
  curves.classList.add("lead");

  const jobColumn = (job, n) => ({
    title: h("a", { href: addressOf(job.id) }, swatch(seriesColor(n), names[n])),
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
  jobs.forEach(({ progress }, n) => {
    if (!progress) return;
    follow(jobs[n], histories[n], signal, (job) => {
      jobs[n] = job;
      show();
    });
  });

  show();
  const differing = differences(jobs);
  settings.show(differing);
  const lost = ids.length - jobs.length;
  return [
    pageHead({
      title: "Compare",
      about: counted(jobs.length, jobs.every((job) => job.progress) ? "job" : "model"),
    }),
    lost > 0 &&
      notesList([`${count(lost)} of the ${ids.length} jobs ${lost === 1 ? "has" : "have"} been deleted.`]),
    warnings,
    facts,
    jobs.some((job) => job.progress) && curves,
    differing.length > 0 && settings,
  ];
}

/** Fetches what an id stands for, in the form of a job. It is null if that has been deleted. */
async function entrant(id, signal) {
  const found = await find(`v1/${sectionOf(id) ?? "jobs"}/${id}`, signal);
  if (!found || sectionOf(id) === "jobs") return found;
  if (sectionOf(id) === "sweeps") return found.model_id && entrant(found.model_id, signal);
  const maker = sectionOf(found.job_id ?? "");
  const job = maker === "jobs" && (await find(`v1/jobs/${found.job_id}`, signal));
  if (job) return job;
  return { ...found, status: "succeeded", result: { metrics: found.metrics }, isOfSweep: maker === "sweeps" };
}

const differ = (jobs, what) => new Set(jobs.map((job) => JSON.stringify(what(job)))).size > 1;
const goalOf = ({ spec }) => [targetsOf(spec), spec.task];
const judged = (job) => job.result?.metrics.validation ?? {};
const lossOf = ({ spec }) => [spec.loss, spec.scaling.target];

/** Says why the jobs' scores cannot be compared, if they cannot. It goes by the rules of a table's ranking. */
function obstacle(jobs) {
  if (differ(jobs, goalOf)) return "These jobs predict different things, so none is marked as the best.";
  const advice = "so none is marked as the best. To compare them, use each model on the same file.";
  const scored = jobs.filter((job) => job.result?.metrics.validation);
  // Equal settings prove nothing: in older releases, even unticking a column drew other rows.
  if (scored.length > 1 && scored.some((job) => !judged(job).split_id))
    return `A job from before 0.3.0 has no record of the rows that judged it, ${advice}`;
  const rowsOf = (job) => [judged(job).split_id, judged(job).rows];
  if (differ(scored, rowsOf)) return `These jobs were judged on different rows, ${advice}`;
  if (differ(scored, ({ spec }) => [spec.validation.group_by, spec.validation.order_by]))
    return "These jobs kept different groups of rows together, so none is marked as the best.";
  if (differ(scored, (job) => judged(job).weighted_by))
    return "These jobs weigh their rows differently, so none is marked as the best.";
  return null;
}

function doubtsAbout(jobs) {
  if (differ(jobs, goalOf)) return [obstacle(jobs)];
  const withCurves = jobs.filter((job) => job.progress);
  return [
    obstacle(jobs),
    differ(withCurves, lossOf) && "They differ in their loss, so their curves are not on one scale.",
    jobs.some((job) => job.isOfSweep) &&
      "A sweep's score is optimistic, because the same rows chose its model.",
  ].filter(Boolean);
}

function figures(jobs) {
  const figure = ({ field, label, write, higherIsBetter }) => {
    const values = jobs.map((job) => judged(job)[field]).filter((value) => value != null);
    // The scaled error is that of each job's own loss.
    const isComparable = !obstacle(jobs) && !(field === "scaled_error" && differ(jobs, lossOf));
    const best =
      new Set(values).size > 1 && isComparable && (higherIsBetter ? Math.max : Math.min)(...values);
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
    { name: "Table", of: tableLink },
    { name: "Target", of: targetOf },
    ...METRICS.filter(({ field }) => jobs.some((job) => judged(job)[field] != null)).map(figure),
    { name: "Validation rows", of: (job) => (judged(job).rows ? count(judged(job).rows) : "–") },
    { name: "Epochs run", of: (job) => (job.progress ? count(job.progress.epoch) : "–") },
    { name: "Training time", of: (job) => (job.timings ? duration(job.timings.train) : "–") },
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
