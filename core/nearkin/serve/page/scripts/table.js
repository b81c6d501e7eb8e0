// The served table and its stack, as the view has tuned it.

import { get } from "./api.js";
import { Verdicts } from "./storage.js";
import { view } from "./view.js";

/** The reply of /api/about, and this browser's verdicts on neighbours and on duplicates. */
export let about, marks, answers;

export async function load(signal) {
  const { stack } = view;
  about = { ...(await get("about", { stack }, signal)), stack };
  about.fields.forEach((field, at) => (field.color = `var(--field-${at % 10})`));
  marks = new Verdicts(`marks ${about.key}`);
  answers = new Verdicts(`answers ${about.key}`);
}

export const columnOf = (name) => about.columns.find((column) => column.name === name);

export const fieldOf = (name) => about.fields.find((field) => field.name === name);

export const metricOf = (field) => view.metrics.get(field.name) ?? field.metric;

export const weightOf = (field) => (view.dropped.has(field.name) ? 0 : (view.weights.get(field.name) ?? field.weight));

export const nameOf = (id) => (id === null ? "your description" : `${about.id_column ?? "row"} ${id}`);

export const fileName = (suffix) => `${about.title.replace(/\.\w+$/, "")}${suffix}`;

/** What to show of a row: a slot for each column, or for several that one field reads together, and its fields. */
export function slots() {
  const single = (name) => about.fields.filter(({ columns }) => columns.length === 1 && columns[0] === name);
  const joint = about.fields.filter(({ columns }) => columns.length > 1);
  const all = [about.id_column, ...about.columns.map((column) => column.name)].flatMap((name) => {
    const together = joint.filter(({ columns }) => columns[0] === name);
    const hidden = name === about.id_column || joint.some(({ columns }) => columns.includes(name));
    const alone = hidden && !single(name).length ? [] : [{ name, columns: [name], fields: single(name) }];
    return [...alone, ...together.map((field) => ({ name: field.name, columns: field.columns, fields: [field] }))];
  });
  return all.map((slot) => ({ ...slot, column: columnOf(slot.columns[0]), of: (row) => valueOf(slot.columns, row) }));
}

function valueOf(columns, { id, row }) {
  const cells = columns.map((name) => (name === about.id_column ? id : row[name]) ?? null);
  return cells.length === 1 || cells.every((cell) => cell === null) ? cells[0] : cells;
}
