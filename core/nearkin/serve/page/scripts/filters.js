// The filters: those that are set, and the form that adds one.

import { example } from "./asking.js";
import { button, byId, fill, h, option } from "./dom.js";
import { about, columnOf } from "./table.js";
import { change, view } from "./view.js";

const WORDS = new Map([
  ["=", "is"],
  ["!=", "is not"],
  ["<", "is under"],
  ["<=", "is at most"],
  [">", "is over"],
  [">=", "is at least"],
  ["contains", "contains"],
  ["same", "is the query's"],
  ["different", "is not the query's"],
  ["limit", "has each value at most"],
  ["filled", "has a value"],
  ["gap", "has no value"],
]);
const WITHOUT_VALUE = ["same", "different", "filled", "gap"];
const RELATIVE = ["same", "different", "limit"];
const ORDERED = ["<=", ">=", "<", ">", "=", "!=", ...RELATIVE];
const TESTS = {
  number: ORDERED,
  date: ORDERED,
  flag: ["=", ...RELATIVE],
  text: ["=", "!=", "contains", ...RELATIVE],
  list: ["contains"],
  other: ["contains"],
};

const form = byId("new-filter");
const { column, op, value } = form.elements;

/** The view's filters, as the API takes them. */
export function conditions() {
  const having = (wanted) => view.filters.filter((filter) => filter.op === wanted);
  const test = ({ column, op, value }) =>
    WITHOUT_VALUE.includes(op) ? { column, op: op === "gap" ? "=" : "!=", value: null } : { column, op, value };
  return {
    where: view.filters.filter((filter) => !RELATIVE.includes(filter.op)).map(test),
    same: having("same").map((filter) => filter.column),
    different: having("different").map((filter) => filter.column),
    limit_per: Object.fromEntries(having("limit").map((filter) => [filter.column, Number(filter.value)])),
  };
}

export function buildFilters() {
  fill(
    column,
    about.columns.map(({ name }) => option(name)),
  );
  form.hidden = !about.columns.length;
  if (!form.hidden) offerTests();
}

export function showFilters() {
  const chip = (filter) => {
    const remove = () => {
      change({ filters: view.filters.filter((other) => other !== filter) }, { cause: `removing “${inWords(filter)}”` });
      column.focus();
    };
    const label = { class: "link", "aria-label": `Remove ${inWords(filter)}` };
    return h("li", { class: "chip" }, inWords(filter), button("✕", remove, label));
  };
  fill(byId("filters"), view.filters.map(chip));
}

const inWords = ({ column, op, value }) =>
  `${column} ${WORDS.get(op) ?? op} ${value}${op === "limit" ? " times" : ""}`.trim();

function offerTests() {
  fill(
    op,
    [...TESTS[columnOf(column.value).kind], "filled", "gap"].map((test) => option(test, WORDS.get(test))),
  );
  offerValues();
}

function offerValues() {
  const [chosen, counting] = [columnOf(column.value), op.value === "limit"];
  value.disabled = WITHOUT_VALUE.includes(op.value);
  value.type = counting ? "number" : "text";
  value.min = 1;
  value.value = "";
  value.placeholder = value.disabled ? "" : counting ? "How many times" : (chosen.span && example(chosen)) || "Value";
  fill(byId("filter-choices"), !counting && chosen.choices.map((choice) => option(choice)));
}

column.addEventListener("change", offerTests);
op.addEventListener("change", offerValues);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const filter = { column: column.value, op: op.value, value: value.value.trim() };
  const others = view.filters.filter((other) => inWords(other) !== inWords(filter));
  change({ filters: [...others, filter] }, { cause: `adding “${inWords(filter)}”` });
  value.value = "";
});
