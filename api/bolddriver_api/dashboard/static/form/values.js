// Converts between the text in a form's field and the JSON value that is sent for it.
//
// Text that cannot be read is sent as it was typed, and the service then says what is wrong with it.

import { literal } from "../lib/format.js";

const THOUSANDS = /^[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*$/;
const DECIMAL_COMMA = /^-?\d+,\d+$/;

/** Lists the schemas that a field may follow, other than null. */
export const choicesOf = (schema) => (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");

export const written = (value) => (Array.isArray(value) && value.length ? value.join(", ") : literal(value));

export function read(typed, schema) {
  const choices = choicesOf(schema);
  if (choices.every(({ type }) => type === "string")) return typed;
  const text = typed.trim();
  if (choices[0].type === "array" && !text.startsWith("[")) {
    return text.split(/,|(?<=\d)-/).map((item) => read(item.trim(), choices[0].items));
  }
  // An integer has no decimals, so there 10.000 is ten thousand. In another field 1,000 is ambiguous.
  if (THOUSANDS.test(text)) {
    if (choices.some(({ type }) => type === "integer")) return Number(text.replace(/\D/g, ""));
  } else if (DECIMAL_COMMA.test(text)) return Number(text.replace(",", "."));
  if (text && Number.isFinite(Number(text))) return Number(text);
  return fromJson(text) ?? text;
}

export function fromJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
