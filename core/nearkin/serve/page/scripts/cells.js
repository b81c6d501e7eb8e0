// A cell in the form that suits it, with whatever differs from another row's cell marked.

import { counted, h } from "./dom.js";
import { place, series } from "./drawings.js";

const LONG = 110;
const MOST_ITEMS = 30;
const DAY = 86_400_000;
const WORDS = /([\p{L}\p{M}\p{N}]+)/u;
const DIGITS = { maximumFractionDigits: 2, maximumSignificantDigits: 4, roundingPriority: "morePrecision" };
const [AMOUNTS, CODES] = [true, false].map((useGrouping) =>
  ["auto", "always"].map((signDisplay) => new Intl.NumberFormat("en", { ...DIGITS, useGrouping, signDisplay })),
);

/** `other` is the value to compare with. Where that is null, nothing is marked. */
export function cell(slot, value, other = null) {
  if (value === null || value === "") return h("div", { class: "value gap" }, "no value");
  const form = formOf(slot, value);
  const comparable = other !== null && formOf(slot, other) === form;
  return h("div", { class: "value", dir: "auto" }, FORMS[form](value, comparable ? other : null, slot));
}

/** How much of a card a slot needs for these values: "widest", "wide", or null for the least. */
export function room(slot, values) {
  const forms = values.filter((value) => value !== null).map((value) => [formOf(slot, value), asText(value).length]);
  if (forms.some(([form, length]) => form === "text" && length > 60)) return "widest";
  return forms.some(([form, length]) => form === "set" || (form === "text" && length > 30)) ? "wide" : null;
}

/** A row on one line: its id, and then its cells, with those that hold one of `words` first. */
export function summary({ id, row }, words = []) {
  const holds = (text) => words.some((word) => folded(text).includes(folded(word)));
  const cells = Object.values(row).filter((value) => value !== null && !(Array.isArray(value) && numbersIn(value)));
  const texts = cells.map(asText).sort((a, b) => holds(b) - holds(a));
  const shown = texts.map((text) => (holds(text) ? h("mark", {}, text.slice(0, LONG)) : text.slice(0, LONG)));
  return h(
    "span",
    { class: "summary" },
    h("b", {}, String(id)),
    shown.map((text, at) => [at > 0 && " · ", text]),
  );
}

function formOf({ fields: [field], column }, value) {
  const numbers = numbersIn(value);
  if (field?.metric === "haversine" && placeIn(value)) return "place";
  if (field?.family === "sets" && (field.separator || typeof value === "object")) return "set";
  if (numbers?.length > 3) return "series";
  if (typeof value === "number") return "number";
  if (column?.kind === "date" && typeof value === "string") return "date";
  return column?.kind === "list" && Array.isArray(value) && !numbers ? "set" : "text";
}

const FORMS = {
  number(value, other, { column, fields }) {
    // Years and codes look wrong with a separator of thousands.
    const amount = fields[0]?.metric === "numeric" && column?.span?.some((end) => Math.abs(end) >= 10_000);
    const [plain, signed] = amount ? AMOUNTS : CODES;
    const shown = h("span", { class: "number", title: String(value) }, plain.format(value));
    return marked(shown, other !== null && value !== other, () => signed.format(value - other));
  },

  date(value, other) {
    const days = Math.round((Date.parse(value) - Date.parse(other)) / DAY);
    const apart = () => days && `${days > 0 ? "+" : "-"}${counted(Math.abs(days), "day")}`;
    return marked(value.replace("T", " ").replace(/ 00:00:00$/, ""), other !== null && value !== other, apart);
  },

  text(value, other) {
    const [text, known] = [asText(value), new Set(folded(asText(other)).split(WORDS))];
    const isNew = (part, at) => at % 2 === 1 && other !== null && !known.has(folded(part));
    const parts = text.split(WORDS);
    // Two texts can differ with no new word, as "Kettle" does from "The Kettle". Then all of it is marked.
    const subtle = other !== null && !parts.some(isNew) && folded(text).trim() !== folded(asText(other)).trim();
    const shown = subtle
      ? h("mark", {}, text)
      : parts.map((part, at) => (isNew(part, at) ? h("mark", {}, part) : part));
    if (text.length <= LONG) return shown;
    return h("details", { class: "long" }, h("summary", { title: "Show all of it, or less" }, shown));
  },

  set(value, other, { fields: [field] }) {
    const [own, theirs] = [value, other].map((cell) => itemsIn(cell, field?.separator));
    const chip = ([key, text]) => h("li", { class: "chip" }, marked(text, other !== null && !theirs.has(key)));
    const lacking = ([, text]) => h("li", { class: "chip lacking", title: "Only the other row has this" }, text);
    const chips = [...[...own].map(chip), ...[...theirs].filter(([key]) => !own.has(key)).map(lacking)];
    const more = chips.length > MOST_ITEMS && h("li", { class: "hint" }, `and ${chips.length - MOST_ITEMS} more`);
    return chips.length ? h("ul", { class: "chips" }, chips.slice(0, MOST_ITEMS), more) : "none";
  },

  series: (value, other) => series(numbersIn(value), other && numbersIn(other)),

  place: (value, other) => place(placeIn(value), other && placeIn(other)),
};

function marked(content, differs, by = () => "") {
  if (!differs) return content;
  return [h("mark", {}, content), by() && h("small", {}, by().replace("-", "−"))];
}

const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

function asText(value) {
  if (Array.isArray(value))
    return value
      .filter((item) => item !== null)
      .map(asText)
      .join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
}

function parsed(value) {
  try {
    return typeof value === "string" && /^\s*[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

/** The points of a list of numbers, or of lists of them; null for anything else. */
function numbersIn(value) {
  const points = parsed(value);
  const numeric =
    Array.isArray(points) && points.flat().every((number) => number === null || typeof number === "number");
  return numeric && points.length ? points : null;
}

function placeIn(value) {
  const parts = typeof value === "string" ? value.replace(/[()[\]]/g, "").split(",") : value;
  const degrees = Array.isArray(parts) ? parts.map(parseFloat) : [];
  return degrees.length === 2 && degrees.every(Number.isFinite) ? degrees : null;
}

/** A set's items, or a bag's with their amounts, under the keys by which they compare. */
function itemsIn(value, separator) {
  const items = typeof value === "string" ? value.split(separator) : (value ?? []);
  const bag = typeof items === "object" && !Array.isArray(items);
  const pairs = bag
    ? Object.entries(items).map(([item, amount]) => [item, `${item} × ${amount}`])
    : [items].flat().map((item) => [asText(item), asText(item)]);
  return new Map(pairs.map(([item, text]) => [folded(item).trim(), text.trim()]).filter(([key]) => key));
}
