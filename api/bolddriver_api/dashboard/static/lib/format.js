// Writes numbers, times, names and settings as people read them.

export const count = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A float has this many reliable digits. A number with more before its point is written with an exponent. */
const MOST_DIGITS = 15;

export const scientific = (value, digits) => value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");

/** Rounds a number to so many significant digits, but keeps all of those before its point. */
export function number(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 10 ** MOST_DIGITS)) return scientific(value, digits);
  const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (value + 0).toLocaleString("en", rounding);
}

/** Finds how many digits, from `least` up, it takes for different values to look different. */
export function digitsApart(values, least = 4) {
  const distinct = new Set(values.filter(Number.isFinite));
  for (let digits = least; digits <= MOST_DIGITS; digits++) {
    if (new Set([...distinct].map((value) => number(value, digits))).size === distinct.size) return digits;
  }
  return least;
}

/** Writes several numbers that are read together, with the digits that tell them apart. */
export function numbersApart(values, least) {
  const digits = digitsApart(values, least);
  return values.map((value) => number(value, digits));
}

/** Writes an interval as "1.5 to 2.5". `write` is `number` or `percent`. */
export function range(lower, upper, write = number) {
  const isCoarse = write === percent && percent(lower) === percent(upper) && lower !== upper;
  if (isCoarse) return `${numbersApart([100 * lower, 100 * upper], 3).join("% to ")}%`;
  return (write === number ? numbersApart([lower, upper]) : [write(lower), write(upper)]).join(" to ");
}

/** Writes a threshold as a percentage, which is never rounded up to 100% or down to 0%. */
export const cutoff = (chance) => `${numbersApart([100 * chance, 100], 3)[0]}%`;

export function duration(seconds) {
  if (seconds < 59.5) return `${number(seconds, 2)} s`;
  const minutes = Math.floor((seconds + 0.5) / 60);
  const parts =
    minutes < 60
      ? [`${minutes} min`, `${Math.round(seconds) % 60} s`]
      : [`${Math.floor(minutes / 60)} h`, `${minutes % 60} min`];
  return parts.filter((part) => !part.startsWith("0")).join(" ");
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  return `${number(size / 1000 ** power, 3)} ${["B", "kB", "MB", "GB"][power]}`;
}

export function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 24 * 60) return minutes < 60 ? `${minutes} min ago` : `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString("en", { dateStyle: "medium" });
}

/** Writes a value from a spec or a table: a string as it is, and anything else as JSON. */
export const literal = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? "–"));

/** Writes a value that a sweep tried. A list of layer sizes is joined by hyphens, as in 64-64. */
export function setting(value) {
  if (typeof value === "number") return number(value);
  return Array.isArray(value) && value.length && value.every(Number.isInteger)
    ? value.join("-")
    : literal(value);
}

const collator = new Intl.Collator("en", { numeric: true });

/** Orders two values for sorting. Numbers go by size, since the collator would put 0.3 before 0.15. */
export const compareValues = (a, b) =>
  typeof a === "number" && typeof b === "number" ? a - b : collator.compare(setting(a), setting(b));

export const targetsOf = (spec) => [spec.target].flat();
export const nameOf = (spec) => spec.name?.trim() || targetsOf(spec).join(", ");

export const sweepName = (sweep) => sweep.name?.trim() || nameOf(sweep.request.base);

/** Turns a name into one that any system accepts for a file. */
export const fileStem = (name) => name.replace(/[^\p{L}\p{N}_-]+/gu, "-").replace(/^-|-$/g, "");

/** Returns a field of a prediction as a flat list, whether it holds one number, several or none. */
export const listed = (values) => [values ?? []].flat(Infinity);

/** Names each of the `width` numbers that a regression model predicts. */
export function outputNames(model, width) {
  const targets = targetsOf(model.spec);
  return targets.length === width ? targets : Array.from({ length: width }, (_, n) => `${targets[0]}[${n}]`);
}

/** Sums up a resolved spec in one line, as in "mlp 64-64 · adam". */
export function recipeOf({ network, optimizer, callbacks, time_budget }) {
  if (time_budget) return `${network.type} · ${duration(time_budget)} budget`;
  const shape = network.hidden && (network.hidden.join("-") || "linear");
  const driver = callbacks.some((callback) => callback.type === "bold_driver") && "bold driver";
  return [[network.type, shape].join(" ").trim(), words(optimizer.type), driver].filter(Boolean).join(" · ");
}

export const METRICS = [
  { field: "accuracy", label: "Accuracy", write: percent, higherIsBetter: true },
  { field: "log_loss", label: "Log loss", write: number },
  { field: "roc_auc", label: "ROC AUC", write: number, higherIsBetter: true },
  { field: "rmse", label: "RMSE", write: number },
  { field: "mae", label: "MAE", write: number },
  { field: "r2", label: "R²", write: number, higherIsBetter: true },
  { field: "log_rmse", label: "RMSE of logs", write: number },
  { field: "poisson_deviance", label: "Poisson deviance", write: number },
  { field: "tweedie_deviance", label: "Tweedie deviance", write: number },
  { field: "scaled_error", label: "Scaled error", write: number },
];

/** Names the error that these metrics' model is judged by. */
export const mainMetric = ({ main, rmse }) => metricCalled(main ?? (rmse == null ? "log_loss" : "rmse"));

export const metricCalled = (name) => METRICS.find(({ field }) => field === name);
