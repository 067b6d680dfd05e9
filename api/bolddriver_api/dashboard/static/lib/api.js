// Calls the service's HTTP API. Addresses are relative, so the dashboard also works under a proxy's path.
//
// A refused request throws an Error with the answer's `status`, its whole body as `problem`, and `faults`,
// which holds a { pointer, detail } for each field of the request that was wrong.

import { report, withdrawErrors } from "./dom.js";
import { askForKey, key } from "./key.js";

/** Thrown when the service does not answer or is unavailable, so that a later try may succeed. */
class Unreachable extends Error {
  isOutage = true;
}

function lost(error) {
  if (error.name === "AbortError") throw error;
  throw new Unreachable("The service does not answer. Check that `bolddriver serve` is running.");
}

async function send(path, { json, headers, ...request }) {
  const response = await fetch(path, {
    ...request,
    body: json === undefined ? request.body : JSON.stringify(json),
    headers: {
      ...headers,
      ...(json !== undefined && { "Content-Type": "application/json" }),
      ...(key && { Authorization: `Bearer ${key}` }),
    },
  }).catch(lost);
  if (response.ok) {
    withdrawErrors(".outage");
    return response;
  }
  if (response.status === 401) {
    askForKey();
    // This request never settles and is not sent again, since the next key may be another owner's.
    return new Promise(() => {});
  }
  const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
  const Kind = [502, 503, 504].includes(response.status) ? Unreachable : Error;
  throw Object.assign(new Kind(problem.detail), {
    status: response.status,
    faults: problem.errors ?? [],
    problem,
  });
}

const parsed = (response) => response.json().catch(lost);

export const get = (path, signal) => send(path, { signal }).then(parsed);
export const post = (path, json, options) => send(path, { method: "POST", json, ...options }).then(parsed);
export const put = (path, json) => send(path, { method: "PUT", json }).then(parsed);
export const patch = (path, json) => send(path, { method: "PATCH", json }).then(parsed);
export const remove = (path) => send(path, { method: "DELETE" });
export const upload = (form) => send("v1/datasets", { method: "POST", body: form }).then(parsed);

/** Fetches a thing as `get` does, but gives null if it has been deleted. */
export const find = (path, signal) =>
  get(path, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** Fetches the first `count` entries of a list, page by page, and tells whether there are more. */
export async function list(path, count, signal) {
  const entries = [];
  let page;
  do {
    const cursor = page ? `&cursor=${encodeURIComponent(page.next_cursor)}` : "";
    page = await get(
      `${path}${path.includes("?") ? "&" : "?"}limit=${Math.min(count - entries.length, 1000)}${cursor}`,
      signal,
    );
    entries.push(...page.data);
  } while (page.has_more && entries.length < count);
  return { entries, more: page.has_more };
}

/**
 * Saves an answer as a file, and returns its headers. It is fetched first, as a link cannot carry the key.
 *
 * `filename` may be a function, which gets the answer's media type.
 */
export async function download(path, filename, request = {}) {
  const response = await send(path, request);
  const content = await response.blob().catch(lost);
  const name = typeof filename === "function" ? filename(content.type.split(";")[0]) : filename;
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return response.headers;
}

/** Gives the query with which a request is refused unless the data set is still read as it is here. */
export const expecting = ({ reading }) => `expected_reading=${reading.digest}`;

/** Tells whether a request was refused because of what `expecting` added to it. */
export const isStale = (error) => error?.problem?.code === "reading_changed";

export const hasEnded = (work) => ["succeeded", "failed", "cancelled"].includes(work.status);

/**
 * Polls: runs `step`, waits for the milliseconds that it returns, and runs it again until it returns none.
 *
 * While the service does not answer, as during a restart, a banner says so and the polling goes on.
 */
export async function repeat(signal, step, pause = 0) {
  const banner = document.querySelector("#offline");
  while (pause !== undefined) {
    await new Promise((resolve) => setTimeout(resolve, document.hidden ? Math.max(pause, 3000) : pause));
    if (signal.aborted) break;
    try {
      pause = await step();
      banner.hidden = true;
    } catch (error) {
      if (!(error instanceof Unreachable)) {
        report(error);
        break;
      }
      banner.hidden = false;
      pause = 2000;
    }
  }
  banner.hidden = true;
}

let described;
const describe = () =>
  get("openapi.json").catch((error) => {
    described = null;
    throw error;
  });

/** Returns the JSON Schema of a POST route's body from the OpenAPI document, with references filled in. */
export async function requestSchema(path) {
  const { components, paths } = await (described ??= describe());
  const follow = (node) => {
    if (Array.isArray(node)) return node.map(follow);
    if (node?.constructor !== Object) return node;
    const { $ref, ...rest } = node;
    const whole = { ...components.schemas[$ref?.split("/").pop()], ...rest };
    return Object.fromEntries(Object.entries(whole).map(([name, value]) => [name, follow(value)]));
  };
  return follow(Object.values(paths[path].post.requestBody.content)[0].schema);
}
