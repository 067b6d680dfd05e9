// Reports what a model makes of a whole table: its predictions, its score, and how far the rows have drifted.

import { may } from "../lib/access.js";
import { expecting, find, get, isStale, post } from "../lib/api.js";
import { button, fill, h, report } from "../lib/dom.js";
import {
  count,
  counted,
  digitsApart,
  listed,
  literal,
  number,
  outputNames,
  percent,
  range,
  targetsOf,
} from "../lib/format.js";
import { findingsList, later, notesList, problem } from "../parts/layout.js";
import { partRead, sheetSwitch } from "../parts/sheet-switch.js";
import { reloadTableChoosers } from "../parts/table-chooser.js";
import { table } from "../parts/table.js";
import { inWords, tilesOf } from "./metrics.js";
import { segmentsOf } from "./segments.js";
import { thresholdNote } from "./threshold.js";

const ROWS_SHOWN = 5;
const MOST_TARGETS = 3;
const MOST_NAMED = 10;

const READ_OTHERWISE =
  "The sheet or the columns were changed elsewhere, so this report is new. Nothing was downloaded.";

const ANSWER_COLUMNS = { classification: classColumns, multilabel: labelColumns, regression: valueColumns };

const part = (title, content) => h("section.stack", { "aria-label": title }, h("h4", title), content);

/** Shows what `make()` gives, and again whenever the page's threshold or interval has changed. */
function following(predictor, make) {
  const place = h("div", later(make()));
  let latest;
  predictor.addEventListener("change", () => {
    if (!place.isConnected) return;
    const made = (latest = make());
    // The old content stays meanwhile, so that the slider below does not jump away from the pointer.
    made.then((content) => made === latest && fill(place, h("div.stack", content)), report);
  });
  return place;
}

/**
 * Makes the report. With `onSwitch` it offers to read another sheet, as `sheetSwitch` describes.
 *
 * Another tab or a program may change the table's sheet or types meanwhile. The service then refuses the
 * report's next request, and the report is drawn again. So a score or a download is always of the rows shown.
 */
export function fileReport(predictor, dataset, signal, onSwitch) {
  const place = h("div");
  // This holds the column under "Segment by", which must outlast a redrawing.
  const segmenting = {};

  function show(shown) {
    async function ifCurrent(request) {
      try {
        return await request;
      } catch (error) {
        if (!isStale(error)) throw error;
        const latest = await get(`v1/datasets/${shown.id}`, signal);
        // Several requests may be refused together, and only the first has the report drawn again.
        if (place.contains(article)) showAgain(latest);
        // An abort ends the caller's work without a second message.
        throw new DOMException("The report has been replaced.", "AbortError");
      }
    }

    const article = articleOn(predictor, shown, { signal, onSwitch, ifCurrent, segmenting });
    return fill(place, article);
  }

  function showAgain(latest) {
    const hadFocus = place.contains(document.activeElement);
    show(latest);
    if (hadFocus) place.firstElementChild.focus({ preventScroll: true });
    reloadTableChoosers();
    report(new Error(READ_OTHERWISE));
  }

  return show(dataset);
}

/** Makes the report on one reading of the table. Each request about its rows goes through `ifCurrent`. */
function articleOn(predictor, dataset, { signal, onSwitch, ifCurrent, segmenting }) {
  const { model } = predictor;
  const columns = new Map(dataset.columns.map((column) => [column.name, column]));
  const lacking = model.inputs.map(({ column }) => column).filter((name) => !columns.has(name));
  const targets = targetsOf(model.spec).map((name) => columns.get(name));
  const hasAnswers = targets.every(Boolean) && targets.some(({ missing }) => missing < dataset.rows);
  const ask = (route, more) => {
    const path = `v1/models/${model.id}/${route}?${expecting(dataset)}`;
    return ifCurrent(post(path, { dataset_id: dataset.id, ...more }, { signal }));
  };
  const bySegment = (request) => ask("evaluate", request);
  const scored = async () => {
    const training = may("read") && find(`v1/datasets/${model.spec.dataset_id}`, signal);
    const [{ threshold }, note] = [predictor.options, thresholdNote(predictor)];
    const [evaluation, learned] = await Promise.all([ask("evaluate", { threshold }), training]);
    return score(model, evaluation, looksLike(dataset, learned), note);
  };
  const parts = () => [
    part("Predictions", predictions(predictor, dataset, signal, ifCurrent)),
    hasAnswers && part("Score", following(predictor, scored)),
    hasAnswers && part("By segment", segmentsOf(predictor, dataset, bySegment, segmenting)),
    dataset.rows > 0 && part("Drift", later(ask("drift").then(drift))),
  ];
  return h(
    "article.report.stack",
    { "aria-label": dataset.name, tabIndex: -1 },
    h("h3", dataset.name, h("span.muted", ` · ${counted(dataset.rows, "row")}`)),
    sheetSwitch(dataset, onSwitch, ifCurrent),
    findingsList(dataset.findings.filter(({ level }) => level === "warning")),
    lacking.length
      ? problem(
          `It lacks ${counted(lacking.length, "column")} that the model needs: ${lacking.slice(0, MOST_NAMED).join(", ")}.`,
        )
      : parts(),
  );
}

function predictions(predictor, dataset, signal, ifCurrent) {
  const { model } = predictor;
  const rows = get(`v1/datasets/${dataset.id}/preview?limit=${ROWS_SHOWN}&model_id=${model.id}`, signal);
  const id = dataset.columns.find((column) => column.identifier)?.name;

  async function firstRows() {
    const shown = (await rows).rows;
    if (!shown.length) return null;
    const answers = (await predictor.predict(shown, signal)).predictions;
    const entries = answers.map((answer, n) => ({
      ...answer,
      id: n,
      name: id ? literal(shown[n][id] ?? "") : count(n + 1),
    }));
    const columns = [
      { title: id ?? "Row", kind: ".cut", cell: (entry) => entry.name },
      ...ANSWER_COLUMNS[model.task](predictor, answers[0]),
    ];
    return [h("div.dense.bare", table(columns).show(entries)), thresholdNote(predictor)];
  }

  const preview = following(predictor, firstRows);
  const findings = h("div.stack");
  const save = async () => fill(findings, findingsList(await ifCurrent(predictor.save(dataset))));
  const source = partRead(dataset) ? "Only this part of your file," : "Your file";
  const what = `${source} with the predictions for all ${counted(dataset.rows, "row")}`;
  // The preview comes last, or its arrival would move the button from under the pointer.
  return [
    h("div.row", button("Download the predictions", save, ".primary"), h("small", what)),
    findings,
    preview,
  ];
}

function classColumns({ model: { classes, spec }, positive }) {
  // With a threshold the answer can be the less likely class.
  // So with two classes, the chance that is shown is always the flagged one's.
  const flagged = positive === null ? null : classes[positive];
  const chance = ({ label, probabilities }) => percent(probabilities[flagged ?? label]);
  return [
    { title: targetsOf(spec)[0], cell: ({ label }) => h("b", String(label)) },
    { title: flagged === null ? "Chance" : `Chance of ${flagged}`, kind: ".number", cell: chance },
  ];
}

function labelColumns({ model }) {
  const chance = (name) => ({
    title: `Chance of ${name}`,
    kind: ".number",
    cell: ({ probabilities }) => percent(probabilities[name]),
  });
  return [
    { title: "Labels", cell: ({ labels }) => (labels.length ? h("b", labels.join(", ")) : "none") },
    ...targetsOf(model.spec).slice(0, MOST_TARGETS).map(chance),
  ];
}

function valueColumns({ model, options }, example) {
  const names = outputNames(model, listed(example.value).length).slice(0, MOST_TARGETS);
  return names.flatMap((title, n) => {
    const ends = ({ lower, upper }) => [listed(lower)[n], listed(upper)[n]];
    const write = (answer) => number(listed(answer.value)[n], digitsApart(ends(answer)));
    const value = { title, kind: ".number", cell: (answer) => h("b", write(answer)) };
    const interval = {
      title: `${100 * options.interval}% interval`,
      kind: ".number",
      cell: (answer) => range(...ends(answer)),
    };
    return "lower" in example ? [value, interval] : [value];
  });
}

/**
 * Guesses from their sizes whether two data sets are the same. A file that is uploaded again has a new id.
 */
const looksLike = (dataset, other) => dataset.size === other?.size && dataset.rows === other.rows;

function score(model, evaluation, isTrainingTable, note) {
  // The service recognises the rows themselves, except for a model that has no record of them.
  const isSaid = evaluation.findings.some(({ code }) => code === "evaluated_on_training_rows");
  const mayFlatter = isTrainingTable && !isSaid;
  const flatters = mayFlatter && [
    "This looks like the table that it learned from. If it is, this score flatters it.",
  ];
  const threshold =
    !note && (model.labels || model.classes?.length === 2) && " That is at a threshold of 50%.";
  return [
    h("p", inWords(evaluation, `these ${counted(evaluation.rows, "row")}`), threshold),
    note,
    notesList(flatters, "Warnings", ".warning"),
    h("div.tiles.inner", tilesOf(evaluation, "this file")),
    findingsList(evaluation.findings),
  ];
}

function drift({ columns, findings }) {
  const changed = columns.filter((column) => column.drifted);
  const listOf = (entries) =>
    h(
      "div.dense.bare",
      table(
        [
          { title: "Column", cell: ({ name, detail }) => [h("span.name", name), h("small", detail)] },
          { title: "PSI", kind: ".number.top", cell: (column) => column.score.toFixed(2) },
        ],
        { key: (column) => column.name },
      ).show(entries),
    );
  const alike = columns.filter((column) => !column.drifted);
  return [
    changed.length
      ? h(
          "p.callout.warning",
          `Unlike the training rows in ${count(changed.length)} of ${counted(columns.length, "column")}, so the predictions may be worse. A population stability index (PSI) above 0.25 is a large change.`,
        )
      : h("p.callout.good", "No column has drifted: the inputs are like those that it was trained on."),
    changed.length > 0 && listOf(changed),
    findingsList(findings),
    alike.length > 0 &&
      h("details", h("summary", `${counted(alike.length, "column")} without drift`), listOf(alike)),
  ];
}
