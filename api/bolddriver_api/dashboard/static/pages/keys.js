// The page that says what the key in use may do. A `full` key also sees its owner's other keys there.

import { may } from "../lib/access.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { pageHead, prose } from "../parts/layout.js";
import { table } from "../parts/table.js";

const MEANINGS = {
  full: "You may do everything.",
  read: "You may see everything and score tables, but change nothing.",
  predict: "You may get predictions, but see no stored rows.",
};

export async function keysPage({ signal }) {
  const { key: own, scope } = await get("v1/keys/current", signal);
  const keys = may("full") ? (await get("v1/keys", signal)).data : [own];
  const name = ({ id, name, hint }) => [
    h("span.name", name ?? "No name"),
    id === own?.id && h("span.tag.good", "in use"),
    h("small", `${id}, ending in ${hint}`),
  ];
  const columns = [
    { title: "Name", cell: name },
    { title: "Scope", cell: (key) => (key.revoked_at ? `revoked ${ago(key.revoked_at)}` : key.scope) },
    { title: "Last used", kind: ".number", cell: (key) => (key.last_used_at ? ago(key.last_used_at) : "–") },
  ];
  return [
    pageHead({ title: own ? `Keys of ${own.owner}` : "Keys", about: MEANINGS[scope] }),
    keys.length > 0 && h("section.card.flush", table(columns).show(keys)),
    h("p.muted", prose("Keys are made and revoked on the server, with `bolddriver keys`.")),
  ];
}
