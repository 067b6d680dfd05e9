// The dashboard's entry point. It shows the page that the address names, as in `#/jobs/ID?query`.
//
// A page is an async function that takes { id, query, signal, kept } and returns its elements. The signal is
// aborted when the person leaves the page, which ends its requests and its polling. What a page puts in
// the object `kept` is there again when the person comes Back to it, as is the place to which they scrolled.

import { loadAccess, may } from "./lib/access.js";
import { h, withdrawErrors } from "./lib/dom.js";
import { offerThemes } from "./lib/theme.js";
import { erasePage, prunePage } from "./pages/cleaning.js";
import { comparePage } from "./pages/compare.js";
import { jobPage } from "./pages/job.js";
import { keysPage } from "./pages/keys.js";
import { columnsPage, modelsToCallPage, predictingPage } from "./pages/limited.js";
import { dataPage, jobsPage, modelsPage, sweepsPage } from "./pages/lists.js";
import { modelPage } from "./pages/model.js";
import { sweepPage } from "./pages/sweep.js";
import { tablePage } from "./pages/table.js";
import { trainPage } from "./pages/train.js";
import { acceptDrops, deliverDrops } from "./parts/dropzone.js";
import { empty, loading } from "./parts/layout.js";

// Each section has two pages: its list, and the page for an address with an id.
const SECTIONS = new Map([
  ["jobs", [jobsPage, jobPage]],
  ["compare", [jobsPage, comparePage]],
  ["sweeps", [sweepsPage, sweepPage]],
  ["models", [modelsPage, modelPage]],
  ["data", [dataPage, trainPage]],
  ["tables", [dataPage, tablePage]],
  ["cleanup", [prunePage, erasePage]],
  ["keys", [keysPage]],
]);
// These sections have no link of their own in the masthead, and mark that of another.
const FILED_UNDER = { compare: "jobs", tables: "data", cleanup: "data" };
const SECTIONS_BY_SCOPE = {
  full: SECTIONS,
  read: new Map([...SECTIONS, ["data", [dataPage, columnsPage]]]),
  predict: new Map([
    ["jobs", [modelsToCallPage]],
    ["models", [modelsToCallPage, predictingPage]],
    ["data", [null, columnsPage]],
    ["keys", [keysPage]],
  ]),
};

const main = document.querySelector("main");
let visit = new AbortController();
const keptByEntry = new Map();
let shown = null;

/** Gives what is kept for the current entry of the browser's history, which it marks on the first visit. */
function keptHere() {
  if (!keptByEntry.has(history.state?.entry)) {
    history.replaceState({ ...history.state, entry: Math.random() }, "");
    keptByEntry.set(history.state.entry, {});
  }
  return keptByEntry.get(history.state.entry);
}

async function show(event) {
  if (shown) shown.scrollY = scrollY;
  shown = null;
  const kept = keptHere();
  visit.abort();
  withdrawErrors();
  visit = new AbortController();
  const { signal } = visit;
  const [, section, id, query] = location.hash.match(/^#\/(\w+)(?:\/(\w[\w,.-]*))?(?:\?(.*))?$/) ?? [];
  const name = section ?? (location.hash.length > 2 ? "" : "jobs");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${FILED_UNDER[name] ?? name}` ? "page" : null;
  }

  main.replaceChildren(loading());
  let content;
  try {
    const scope = await loadAccess(signal);
    const page = SECTIONS_BY_SCOPE[scope].get(name)?.[id ? 1 : 0];
    if (!page && scope === "predict" && SECTIONS.has(name))
      throw new Error("It needs a key with the scope `read` or `full`, and this key's scope is `predict`.");
    if (!page) throw new Error("There is no such page.");
    content = await page({ id, query: new URLSearchParams(query), signal, kept });
  } catch (error) {
    const home = may("read")
      ? h("a.button", { href: "#/jobs" }, "Go to the jobs")
      : h("a.button", { href: "#/" }, "Go to the start");
    const title = error.status === 404 ? "Deleted, or never here" : "This page cannot be shown";
    content = h("section.card", empty(h("h1", title), error.message, home));
  }
  if (signal.aborted) return;

  main.replaceChildren(h("div.stack", content));
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · bolddriver`;
  shown = kept;
  if (event) {
    scrollTo(0, kept.scrollY ?? 0);
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
  }
  deliverDrops(document);
}

offerThemes(document.querySelector("#theme"));
acceptDrops(document);
// The browser would scroll before a page has fetched what it shows.
history.scrollRestoration = "manual";
addEventListener("hashchange", show);
show();
