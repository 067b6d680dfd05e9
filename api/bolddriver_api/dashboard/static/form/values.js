// Converts between the text in a form's field and the JSON value that is sent for it.
//
// Text that cannot be read is sent as it was typed, and the service then says what is wrong with it. Text
// that can be read in two ways is never sent. It becomes a `Doubt`, which the form shows at its field.

import { literal } from "../lib/format.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const THOUSANDS = /^[1-9]\d{0,2}([.,'])\d{3}(\1\d{3})*$/;
const DECIMAL_COMMA = /^-?\d+,\d+$/;
// In a list, 1,024 and 1 024 may be one number or two. A lone digit before three more is rarely meant as two.
const THOUSANDS_IN_A_LIST = /(?<![\d.])\d[ ,']\d{3}(?!\d)|\d\.\d{3}(?!\d)|(?<![\d.])0\d/;

/** Stands for text whose meaning is in doubt. It is remembered as that text. */
export class Doubt {
  constructor(text, detail) {
    this.text = text;
    this.detail = detail;
  }

  toJSON() {
    return this.text;
  }
}

/** Lists the doubts within a value, each as { path, detail }. */
export function doubtsIn(value, path = []) {
  if (value instanceof Doubt) return [{ path, detail: value.detail }];
  if (typeof value !== "object" || !value) return [];
  return Object.entries(value).flatMap(([step, part]) => doubtsIn(part, [...path, step]));
}

/** Lists the schemas that a field may follow, other than null. */
export const choicesOf = (schema) => (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");

export const written = (value) => (Array.isArray(value) && value.length ? value.join(", ") : literal(value));

export function read(typed, schema) {
  const choices = choicesOf(schema);
  if (choices.every(({ type }) => type === "string")) return typed;
  const text = typed.trim();
  if (choices[0].type === "array" && !text.startsWith("[")) return readList(text, choices[0].items);
  // An integer has no decimals, so there 10.000 is ten thousand. In another field 1,000 is ambiguous.
  if (THOUSANDS.test(text)) {
    if (choices.some(({ type }) => type === "integer")) return Number(text.replace(/\D/g, ""));
  } else if (DECIMAL_COMMA.test(text)) return Number(text.replace(",", "."));
  if (NUMBER.test(text) && Number.isFinite(Number(text))) return Number(text);
  // JSON reads 1e999 as infinity, which would be sent as null, and so as a field that was left out.
  return NUMBER.test(text) ? text : (fromJson(text) ?? text);
}

function readList(text, schema) {
  if (schema.type === "integer" && THOUSANDS_IN_A_LIST.test(text)) {
    return new Doubt(text, "That could be one number or two. Write 1024 for one, or 1, 128 for two.");
  }
  const items = text.split(/[\s,;]+|(?<=\d)-/).filter(Boolean);
  return items.length ? items.map((item) => read(item, schema)) : text;
}

export function fromJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
