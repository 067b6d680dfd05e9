// The buttons and messages that the pages of a job and of a sweep share. Either is called `work` here.

import { keyName } from "../lib/access.js";
import { find, get, post, repeat } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { capital, count, counted, words } from "../lib/format.js";
import { notesList, prose } from "./layout.js";

const LABELS = { pause: "Pause", resume: "Resume", stop: "Stop and keep", cancel: "Cancel" };

export function statusBadge({ status, stopping }) {
  const shown = stopping ? "stopping" : status;
  return h("span.status", { "data-status": shown }, capital(shown));
}

export function actionButton(path, noun, action) {
  const agreed = () => action !== "cancel" || confirm(`Cancel this ${noun}? It ends without a model.`);
  return button(LABELS[action], () => agreed() && post(`${path}/${action}`), ".needs-full");
}

/** Returns the address of the form that repeats the work, or null if its table has been deleted. */
export async function rerunAddress(work, { dataset_id }, signal) {
  return (await find(`v1/datasets/${dataset_id}`, signal)) && `#/data/${dataset_id}?like=${work.id}`;
}

export const rerunButton = (href) =>
  href ? h("a.button", { href }, "Edit and rerun") : h("span.muted", "Its table has been deleted.");

/** Makes a link to that form with the columns unticked that were found to give the target away. */
export function leakButton({ findings }, href) {
  const columns = findings
    .filter(({ code }) => code === "leak")
    .map(({ column }) => column)
    .filter(Boolean);
  if (!href || !columns.length) return null;
  const without = new URLSearchParams(columns.map((column) => ["without", column]));
  return h("div", h("a.button", { href: `${href}&${without}` }, `Rerun without ${columns.join(", ")}`));
}

const LEFT_OUT = {
  without_target: "without a target",
  without_weight: "of weight 0",
  totals: "taken for totals",
  remarks: "taken for comments or headings",
};

/** Makes the line that says how many of the file's rows the work uses, and why not the others. */
function rowsLine(rows) {
  const reasons = Object.keys(LEFT_OUT).filter((reason) => rows[reason]);
  const lost = reasons.map((reason) => `${count(rows[reason])} ${LEFT_OUT[reason]}`).join(", ");
  const used = lost ? `${count(rows.used)}, leaving out ${lost}` : `all ${count(rows.used)}`;
  return h("p.muted", `Read ${counted(rows.read, "row")} and used ${used}.`);
}

/** Says why the work failed, what it waits for, what became of its model, its rows, and who posted it. */
export function stateMessages({ error, status, stopping, model_id, rows, created_by }) {
  const waits =
    stopping && status === "queued" && "It trains no further, and waits for a worker to make its model.";
  const lost = status === "succeeded" && !model_id && "Its model has been deleted.";
  return [
    error && h("div.callout.bad", h("strong", `Failed: ${words(error.code)}`), h("p", prose(error.detail))),
    notesList([waits, lost].filter(Boolean), "State"),
    rows && rowsLine(rows),
    created_by && h("p.muted", `Posted with the key ${keyName(created_by)}.`),
  ];
}

/** Makes a line that follows the call to the work's `webhook_url`. It stays hidden if there is none. */
export function webhookLine(work, signal) {
  const line = h("p.muted", { hidden: true });
  const load = async () => {
    const [call] = (await get(`v1/webhooks?work_id=${work.id}`, signal)).data;
    if (!call) return undefined;
    const tried = call.attempts > 0 && ` after ${counted(call.attempts, "attempt")} (${call.last_result})`;
    fill(line, `Webhook to ${call.host}: ${call.status}`, tried).hidden = false;
    return ["waiting", "pending"].includes(call.status) ? 3000 : undefined;
  };

  repeat(signal, load);
  return line;
}
