// What a field's text means. What cannot be read goes as it was typed, and the service says what is wrong.

import { literal } from "../lib/format.js";

const THOUSANDS = /^[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*$/;
const DECIMAL_COMMA = /^-?\d+,\d+$/;

/** The schemas that a field may follow, null aside. */
export const choicesOf = (schema) => (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");

export const written = (value) => (Array.isArray(value) && value.length ? value.join(", ") : literal(value));

export function read(typed, schema) {
  const choices = choicesOf(schema);
  if (choices.every(({ type }) => type === "string")) return typed;
  const text = typed.trim();
  if (choices[0].type === "array" && !text.startsWith("[")) {
    return text.split(/,|(?<=\d)-/).map((item) => read(item.trim(), choices[0].items));
  }
  // A whole number has no decimals, so 10.000 is ten thousand. Elsewhere 1,000 could be either.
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
