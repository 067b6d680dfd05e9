// The page of one table. It ranks what was trained on it, and still does so once the table is deleted.

import { find, get, list, repeat } from "../lib/api.js";
import { arrange, button, h, refresh } from "../lib/dom.js";
import { count, counted, digitsApart, metricCalled, number } from "../lib/format.js";
import { notesList, pageHead } from "../parts/layout.js";
import { CREATED, JOB_COLUMNS, liveList, named, TABLE } from "../parts/live-list.js";
import { table } from "../parts/table.js";
import { ticks } from "../parts/ticks.js";

const FIRST_RANKED = 10;
/** The API names no more entries of a ranking. */
const MOST_RANKED = 1000;
const POLL = 3000;

export async function tablePage(page) {
  const { id, signal, kept } = page;
  const { column, bar } = ticks(kept);
  const [rankings, notes] = [h("div.stack"), h("div.stack")];
  const cards = new Map();

  const showMore = () => load((kept.ranked = MOST_RANKED));
  async function load() {
    const answer = await get(`v1/datasets/${id}/rankings?limit=${kept.ranked ?? FIRST_RANKED}`, signal);
    const cardFor = (ranking) => {
      // A card is kept for as long as its ranking is the same one, so that a tick keeps the focus.
      const key = JSON.stringify({ ...ranking, count: null, entries: null });
      if (!cards.has(key)) cards.set(key, rankingCard(ranking, column, showMore));
      return cards.get(key).show(ranking);
    };
    arrange(rankings, answer.rankings.map(cardFor));
    refresh(notes, notesList(remarksOn(answer)));
    return POLL;
  }

  const [dataset] = await Promise.all([find(`v1/datasets/${id}`, signal), load()]);
  repeat(signal, load, POLL);
  const heading = h("h2.section", "Its jobs, newest first");
  const jobs = await liveList("v1/jobs", [column, ...JOB_COLUMNS.filter((each) => each !== TABLE)], page, {
    asked: () => `dataset_id=${id}`,
    shown: (entries) => (heading.hidden = !entries.length),
  });
  const size = dataset && `${counted(dataset.rows, "row")} · ${counted(dataset.columns.length, "column")}`;
  return [
    pageHead({
      title: dataset?.name ?? (await lastName(id, signal)),
      about: [size ?? "This table is not stored here any more", " · ", h("code.id", id)],
      actions: dataset && h("a.button.primary", { href: `#/data/${id}` }, "Train a model"),
    }),
    notes,
    rankings,
    heading,
    jobs,
    bar,
  ];
}

/** Finds the name that a deleted table had, which whatever was trained on it has kept. */
async function lastName(id, signal) {
  for (const section of ["models", "jobs", "sweeps"]) {
    const [newest] = (await list(`v1/${section}?dataset_id=${id}`, 1, signal)).entries;
    if (newest) return newest.dataset_name ?? id;
  }
  return id;
}

function remarksOn({ rankings, unranked }) {
  const goals = new Set(rankings.map(({ targets }) => JSON.stringify(targets)));
  return [
    !rankings.length && !unranked && "No job on this table has succeeded yet.",
    goals.size < rankings.length &&
      "A target has several rankings, since its jobs were judged in different ways. Compare scores only within one.",
    unranked > 0 && `Not ranked: ${count(unranked)} without validation rows, or from before 0.3.0.`,
  ].filter(Boolean);
}

function howJudged({ rows, validation_sha256, group_by, order_by, weighted_by }) {
  const ways = [
    `Judged on the same ${counted(rows, "row")}${validation_sha256 ? " of another file" : ""}`,
    group_by && `grouped by ${group_by}`,
    order_by && `the latest by ${order_by}`,
    weighted_by && `weighted by ${weighted_by}`,
  ];
  return `${ways.filter(Boolean).join(", ")}. Lower is better.`;
}

const KINDS = { sweep: "sweep, whose score is optimistic", model: "model" };

/** Makes the card of one ranking, whose method `show` updates it. */
function rankingCard(first, tickColumn, showMore) {
  const { targets, metric } = first;
  const rows = table([
    tickColumn,
    { title: "Place", kind: ".narrow", cell: ({ place }) => place },
    {
      title: "Name",
      cell: (entry) => named(entry, KINDS[entry.kind], entry.isBest && h("span.tag.good", "best")),
    },
    { title: metricCalled(metric).label, kind: ".number", cell: ({ written }) => h("b", written) },
    CREATED,
  ]);
  const more = button("", showMore, ".quiet");

  function show({ entries, count: total }) {
    const scores = entries.map(({ score }) => score);
    const digits = digitsApart(scores);
    // Equal scores share a place.
    const ranked = (entry) => ({
      ...entry,
      targets,
      place: scores.indexOf(entry.score) + 1,
      isBest: total > 1 && entry.score !== null && entry.score === scores[0],
      written: number(entry.score, digits),
    });
    rows.show(entries.map(ranked));
    more.hidden = entries.length >= Math.min(total, MOST_RANKED);
    more.textContent =
      total > MOST_RANKED ? `Show the best ${count(MOST_RANKED)}` : `Show all ${count(total)}`;
    return element;
  }

  const title = `Predicting ${targets.join(", ")}`;
  const head = h("header", h("div.heading", h("h2", title), h("p.muted", howJudged(first))));
  const element = h("section.card.flush.ranking", { show, "aria-label": title }, head, rows, more);
  return element;
}
