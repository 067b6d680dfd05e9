// The pages that delete in bulk: what is old and unneeded, and all that is stored of one table's rows.
//
// Each first shows a listing, and sends that listing's token with the deletion. The service refuses if it
// would then touch anything else, and the page shows the new listing instead.

import { get, post, remove } from "../lib/api.js";
import { button, chooser, fill, h } from "../lib/dom.js";
import { ago, bytes, count, counted } from "../lib/format.js";
import { card, later, pageHead, problem, prose } from "../parts/layout.js";
import { table } from "../parts/table.js";

const AGES = { "90d": "90 days", "30d": "30 days", "7d": "7 days", "1d": "1 day", "0s": "Any age" };
const KINDS = {
  model: { noun: "model", section: "models" },
  job: { noun: "job", section: "jobs" },
  sweep: { noun: "sweep", section: "sweeps" },
  dataset: { noun: "table", section: "data" },
};
const MOST_LISTED = 200;

const linkTo = (kind, { id, name }) => [
  h("a.name", { href: `#/${KINDS[kind].section}/${id}` }, name || id),
  h("small", h("code.id", id)),
];
const NAME = { title: "Name", cell: (thing) => linkTo(thing.kind, thing) };
const KIND = { title: "Kind", kind: ".roomy", cell: ({ kind }) => KINDS[kind].noun };

const inWords = (counts) =>
  Object.entries(counts)
    .filter(([, number]) => number)
    .map(([kind, number]) => counted(number, KINDS[kind].noun))
    .join(", ");

/** Makes a button that asks, and then deletes. If the service refuses, `refused` gets its reason. */
function confirmedButton(label, question, action, refused) {
  const ask = async () => {
    if (!confirm(question)) return;
    await action().catch((error) => (error.status === 409 ? refused(error.message) : Promise.reject(error)));
  };
  return button(label, ask, ".needs-full");
}

export function prunePage({ signal }) {
  const ages = Object.keys(AGES);
  let age = "30d";
  const place = h("div.stack");

  function list(note) {
    const listing = get(`v1/prune?older_than=${age}&limit=${MOST_LISTED}`, signal);
    fill(place, note, later(listing.then(listed)));
  }

  function listed({ counts, size, things, token }) {
    const what = inWords(counts);
    if (!what) return h("p.muted", "Nothing is that old and unneeded.");
    const prune = async () => {
      const done = await post("v1/prune", { token, limit: 0 });
      const said = `Deleted ${inWords(done.counts) || "nothing"}, which freed ${bytes(done.size)}.`;
      list(h("p.callout", { role: "status" }, said));
    };
    const columns = [
      NAME,
      KIND,
      { title: "Created", cell: (thing) => ago(thing.created_at) },
      { title: "Size", kind: ".number", cell: (thing) => (thing.size ? bytes(thing.size) : "") },
    ];
    const unlisted = Object.values(counts).reduce((sum, number) => sum + number) - things.length;
    return [
      h(
        "div.row",
        h("p", `Deleting ${what} would free ${bytes(size)}.`),
        confirmedButton("Delete these", `Delete ${what} for good?`, prune, (why) => list(problem(why))),
      ),
      table(columns).show(things),
      unlisted > 0 &&
        h("p.muted", prose(`And ${count(unlisted)} newer ones, which \`bolddriver prune --limit\` lists.`)),
    ];
  }

  const tools = chooser("Older than", Object.values(AGES), ages.indexOf(age), (position) => {
    age = ages[position];
    list();
  });
  list();
  const about = "Whatever an alias, a rollback or unfinished work needs stays, with its job and its tables.";
  return [pageHead({ title: "Clean up", about }), card({ title: "Old and unneeded", tools }, place)];
}

export async function erasePage({ id, signal }) {
  const place = h("div.stack");

  async function list(note) {
    const { datasets, models, aliases, remains, token } = await get(`v1/datasets/${id}/erasure`, signal);
    const things = [
      ...datasets.map((each) => ({ ...each, kind: "dataset", fate: "Will be deleted" })),
      ...models.map((each) => ({ ...each, kind: "model", fate: "Will lose its reasons and held-out rows" })),
    ];
    const uploads = counted(datasets.length, "upload");
    const what = `${uploads}, and what is kept in ${counted(models.length, "model")}`;
    const erase = async () => {
      await remove(`v1/datasets/${id}?erase=true&with_copies=true&token=${token}`);
      location.replace("#/data");
    };
    fill(
      place,
      note,
      table([NAME, KIND, { title: "What happens", cell: (thing) => thing.fate }]).show(things),
      aliases.length > 0 &&
        h("p.callout.warning", `These aliases go on predicting, but give no reasons: ${aliases.join(", ")}.`),
      h("p.muted", remains),
      h(
        "div.row",
        confirmedButton("Erase for good", `Erase ${what}?`, erase, (why) => list(problem(why))),
      ),
    );
  }

  await list();
  const about = "This deletes every upload of these bytes, and what models keep of their rows.";
  return [pageHead({ title: "Erase a table's rows", about }), card({ title: "What it touches" }, place)];
}
