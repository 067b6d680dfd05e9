// The panel in which a person fills in one row, and sees the model's prediction for it.

import { clearFaults, showFaults } from "../form/faults.js";
import { rowForm } from "../form/row.js";
import { button, fill, h } from "../lib/dom.js";
import { findingsList, later, loading, notesList, wideCard } from "../parts/layout.js";
import { answerOf, reasonsOf } from "./answer.js";
import { thresholdNote } from "./threshold.js";

const INTERVALS = [0.5, 0.8, 0.9, 0.95];

export function tryPanel(predictor, rows, signal) {
  const { model } = predictor;
  const fields = rowForm(model, rows);
  const answer = h("div.answer", { role: "status" });
  let asking = new AbortController();
  let isAnswered = false;

  function withdraw(meanwhile = h("p.muted", "Press Predict to see the answer for these values.")) {
    asking.abort();
    asking = new AbortController();
    isAnswered = false;
    clearFaults(fields.element);
    fill(answer, meanwhile);
  }

  async function ask() {
    withdraw(loading("Predicting"));
    const wanted = AbortSignal.any([signal, asking.signal]);
    const row = fields.value();
    isAnswered = true;
    try {
      const { predictions, findings } = await predictor.predict([row], wanted);
      const explained = predictor
        .explain(row, wanted)
        .then(({ predictions }) => reasonsOf(model, predictions[0]));
      fill(
        answer,
        answerOf(model, predictions[0], predictor.options.interval),
        thresholdNote(predictor),
        findingsList(findings),
        predictor.whyNoInterval && notesList([predictor.whyNoInterval]),
        later(explained, "Finding the reasons"),
      );
    } catch (error) {
      if (!wanted.aborted) fill(answer, showFaults(fields.element, error));
    }
  }

  const onsubmit = (event) => {
    event.preventDefault();
    ask();
    answer.scrollIntoView({ block: "nearest" });
  };
  const take = (row) => {
    fields.show(row);
    return ask();
  };
  const another = button("Take another row", () => take(rows[Math.floor(Math.random() * rows.length)]));
  const form = h(
    "form.stack",
    { onsubmit, oninput: () => withdraw() },
    fields.element,
    h("div.row", h("button.primary", "Predict"), rows.length > 0 && another),
  );

  predictor.addEventListener("change", () => isAnswered && ask());
  if (rows.length) take(rows[0]);
  else withdraw();
  const hint = "Write values as the table does. An empty field is a missing value.";
  return wideCard(
    { title: "Try a prediction", hint, tools: intervalChooser(predictor) },
    h("div.split", form, answer),
  );
}

function intervalChooser(predictor) {
  const { interval } = predictor.options;
  if (!interval) return null;
  const option = (share) => h("option", { value: share, selected: share === interval }, `${100 * share}%`);
  const onchange = () => {
    predictor.whyNoInterval = null;
    predictor.set(select.value ? { interval: Number(select.value) } : {});
  };
  const select = h(
    "select",
    { onchange, "aria-label": "Interval" },
    h("option", { value: "" }, "none"),
    INTERVALS.map(option),
  );
  predictor.addEventListener("change", () => (select.value = predictor.options.interval ?? ""));
  return h("label.inline", h("span", "Interval"), select);
}
