// Asks what the model will be used for: new customers, later dates or both.
//
// The answer decides which rows may judge the model, so it becomes the `group_by`, `order_by` and `horizon`
// of the request's `validation`. What is left open, the service decides from the rows.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { card } from "../parts/layout.js";
import { amountField, columnField } from "./basics.js";
import { Doubt } from "./values.js";

/** The fields of a job that this card sets. */
export const PURPOSE_FIELDS = ["validation/group_by", "validation/order_by", "validation/horizon"];

const OPEN = "Automatic";
// Each unit as an ISO 8601 duration, in which # stands for the amount.
const UNITS = { hours: "PT#H", days: "P#D", weeks: "P#W", months: "P#M", years: "P#Y" };
const AMOUNT = /[\d.]+/;
const AS_WRITTEN = "as in ISO 8601";

/** Splits a duration into its amount and its unit. One that mixes units, such as P1M15D, stays as it is. */
function partsOf(duration) {
  const unit = Object.keys(UNITS).find((each) => UNITS[each] === duration.replace(AMOUNT, "#"));
  return unit ? { amount: Number(duration.match(AMOUNT)[0]), unit } : { amount: duration, unit: AS_WRITTEN };
}

/** Writes a `horizon` for people, as in "28 days". */
export function horizonInWords(horizon) {
  if (typeof horizon === "number") return String(horizon);
  const { amount, unit } = partsOf(horizon);
  return unit === AS_WRITTEN ? horizon : counted(amount, unit.slice(0, -1));
}

/**
 * Makes the card, as { element, addTo(validation), update(), follow(resolved) }.
 *
 * `addTo` joins the answers with the rest of the `validation`. `follow` shows what the service has decided.
 */
export function purposeCard(source, initial, targets) {
  const groups = columnField(source, targets, {
    label: "New customers, known by",
    hint: "Or new patients, shops or products. Rows that share a value are held out together.",
    pointer: "/validation/group_by",
    types: ["category", "text", "number", "date"],
    none: OPEN,
    initial: initial?.group_by,
  });
  const order = columnField(source, targets, {
    label: "Later dates, in",
    hint: "The latest rows are held out. A number that counts time will do too.",
    pointer: "/validation/order_by",
    types: ["date", "number"],
    none: OPEN,
    initial: initial?.order_by,
  });
  const given = initial?.horizon;
  const start = typeof given === "string" ? partsOf(given) : { amount: given, unit: "days" };
  const horizon = amountField({
    label: "How far ahead",
    hint: "So long a stretch at the end is held out.",
    pointer: "/validation/horizon",
    placeholder: "optional",
    units: [...new Set([...Object.keys(UNITS), start.unit])],
    ...start,
  });
  const holdsDates = () => source.dataset.columns.find(({ name }) => name === order.value())?.type === "date";

  function horizonValue() {
    const amount = order.value() && horizon.amount();
    if (amount === undefined || !holdsDates() || horizon.unit.value === AS_WRITTEN) return amount;
    const duration = UNITS[horizon.unit.value].replace("#", amount);
    return amount > 0 ? duration : new Doubt(amount, "It should be a number above 0.");
  }

  return {
    element: card(
      {
        title: "What will the model be used for?",
        hint: "That decides which rows are held out to score it. What you leave open, the service looks for.",
      },
      h("div.fields.wide", groups.element, order.element, horizon.element),
    ),
    groupBy: groups.value,

    addTo(validation) {
      const fields = { group_by: groups.value(), order_by: order.value(), horizon: horizonValue() };
      const answers = Object.entries(fields).filter(([, value]) => value !== undefined);
      if (!answers.length) return validation;
      if (validation !== null) return { ...validation, ...Object.fromEntries(answers) };
      const detail = "This needs held-out rows, and under Advanced the validation is set to none.";
      return Object.fromEntries(answers.map(([name, value]) => [name, new Doubt(value, detail)]));
    },

    update() {
      groups.update();
      order.update();
      horizon.element.hidden = !order.value();
      horizon.unit.hidden = !holdsDates();
    },

    follow({ validation }) {
      for (const [menu, column] of [
        [groups, validation?.group_by],
        [order, validation?.order_by],
      ]) {
        menu.nameNone(menu.value() ? OPEN : `${OPEN} (${column ?? "none"})`);
      }
    },
  };
}
