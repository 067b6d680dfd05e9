// The panel with a curl command that would post the same job or sweep again.

import { h } from "../lib/dom.js";
import { key } from "../lib/key.js";
import { codeBlock } from "../parts/layout.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** With the work's `reading`, the command is refused once the table is read in another way. */
export function curlPanel(title, path, request, reading) {
  const address = new URL(path, location.href);
  if (reading) address.searchParams.set("expected_reading", reading.digest);
  const fields = Object.entries(request).map(([name, value]) => `    "${name}": ${JSON.stringify(value)}`);
  const command = [
    `curl ${quoted(address.href)}`,
    key && '-H "Authorization: Bearer $BOLDDRIVER_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(`{\n${fields.join(",\n")}\n  }`)}`,
  ];
  return h("details.card", h("summary", title), codeBlock(command.filter(Boolean).join(" \\\n  ")));
}
