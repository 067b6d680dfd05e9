// Shows how the score of a split by time varies from one period to the next.

import { count, metricCalled, range } from "../lib/format.js";
import { wideCard } from "../parts/layout.js";
import { table } from "../parts/table.js";

/** Makes a table of a backtest's folds, or of the periods within a single window. Other splits get none. */
export function periodsPanel({ validation }) {
  const periods = validation?.per_period ?? validation?.per_fold ?? [];
  if (periods.length < 2 || !validation.series_by) return null;
  const field = validation.accuracy == null ? (validation.main ?? "rmse") : "accuracy";
  const { label, write } = metricCalled(field);
  const figure = (title, cell) => ({ title, kind: ".number", cell });
  const scores = periods.map((period) => period[field]);
  const series = validation.series_by.length ? ` of each ${validation.series_by.join(" and ")}` : "";
  return wideCard(
    {
      title: `${label} by period`,
      hint:
        `It ran from ${range(Math.min(...scores), Math.max(...scores), write)}. ` +
        `The next period may differ as much. “Last value” repeats the last known value${series}.`,
    },
    table(
      [
        { title: "From", cell: (period) => String(period.start ?? "–") },
        { title: "To", cell: (period) => String(period.end ?? "–") },
        figure("Rows", (period) => count(period.rows)),
        figure(label, (period) => write(period[field])),
        figure("Guessing", (period) => write(period.baseline[field])),
        figure("Last value", (period) => write(period.baseline[`last_value_${field}`])),
      ],
      { key: (period) => periods.indexOf(period) },
    ).show(periods),
  );
}
