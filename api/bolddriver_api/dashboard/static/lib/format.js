// Numbers, times and names as people read them.

export const count = (value) => value.toLocaleString("en");
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);
export const words = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function number(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return value.toExponential(digits - 2).replace(/\.?0*e\+?/, "e");
  const rounding = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return (value + 0).toLocaleString("en", rounding);
}

export function duration(seconds) {
  if (seconds < 59.5) return `${number(seconds, 2)} s`;
  const minutes = Math.floor((seconds + 0.5) / 60);
  if (minutes < 60) return `${minutes} min ${Math.round(seconds) % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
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

/** A value from a spec or a table. */
export const literal = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? "–"));

export const targetsOf = (spec) => [spec.target].flat();
export const nameOf = (spec) => spec.name?.trim() || targetsOf(spec).join(", ");

export function recipeOf({ network, optimizer, callbacks }) {
  const shape = network.hidden && (network.hidden.join("-") || "linear");
  const driver = callbacks.some((callback) => callback.type === "bold_driver") && "bold driver";
  return [[network.type, shape].join(" ").trim(), words(optimizer.type), driver].filter(Boolean).join(" · ");
}

export const METRICS = [
  { field: "accuracy", label: "Accuracy", write: percent },
  { field: "log_loss", label: "Log loss", write: number },
  { field: "roc_auc", label: "ROC AUC", write: number },
  { field: "rmse", label: "RMSE", write: number },
  { field: "mae", label: "MAE", write: number },
  { field: "r2", label: "R²", write: number },
  { field: "log_rmse", label: "RMSE of logs", write: number },
  { field: "poisson_deviance", label: "Poisson deviance", write: number },
  { field: "tweedie_deviance", label: "Tweedie deviance", write: number },
];

export const metricCalled = (name) => METRICS.find(({ field }) => field === name);
