// The panel with a curl command that would post the same job or sweep again.

import { h } from "../lib/dom.js";
import { key } from "../lib/key.js";
import { codeBlock } from "../parts/layout.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlPanel(title, path, request) {
  const fields = Object.entries(request).map(([name, value]) => `    "${name}": ${JSON.stringify(value)}`);
  const command = [
    `curl ${quoted(new URL(path, location.href).href)}`,
    key && '-H "Authorization: Bearer $BOLDDRIVER_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(`{\n${fields.join(",\n")}\n  }`)}`,
  ];
  return h("details.card", h("summary", title), codeBlock(command.filter(Boolean).join(" \\\n  ")));
}
