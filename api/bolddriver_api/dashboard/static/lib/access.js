// Asks the service what the key may do, so that the dashboard offers nothing that could only be refused.
//
// Give a control that changes something the class `needs-full`, and the style sheet hides it from other keys.
// Code that must not even send a request asks `may`.

import { get } from "./api.js";
import { h } from "./dom.js";

const SCOPES = ["predict", "read", "full"];
let scope;

/** Tells whether the key has this scope or a wider one. It is for use after `loadAccess`. */
export const may = (needed) => SCOPES.indexOf(scope) >= SCOPES.indexOf(needed);

/** Fetches the key's scope, unless that is known, and shows its name at the top. It returns the scope. */
export async function loadAccess(signal) {
  if (scope) return scope;
  const { key, ...access } = await get("v1/keys/current", signal);
  scope = document.body.dataset.scope = access.scope;
  const link = key && h("a.button.quiet.key-name", { href: "#/keys" }, key.name ?? "Key");
  if (link) document.querySelector("#forget-key").before(link);
  return scope;
}

/** Names the key that posted some work or moved an alias. */
export const keyName = ({ id, name }) => name ?? id;
