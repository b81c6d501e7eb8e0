// Choosing the query: a row that is found by typing, or a record that is filled in.

import { get, latest } from "./api.js";
import { summary } from "./cells.js";
import { byId, counted, fill, h, isTyping, labelled, option } from "./dom.js";
import { about, weightOf } from "./table.js";
import { change, view } from "./view.js";

const [input, list, note, form] = ["find", "found", "found-note", "record"].map(byId);

let rows = [];
let active = 0;
let finding = Promise.resolve();

export const askFor = (id) => change({ like: String(id), record: new Map() });

const find = latest(async (signal, text) => {
  open(Boolean(text));
  if (!text) return offer([]);
  note.textContent = "Looking…";
  try {
    const found = await get("rows", { text, limit: 8 }, signal);
    offer(found.rows, text.split(/\s+/));
    const more = found.total > rows.length ? ". Type more to narrow them down." : ".";
    note.textContent = found.total ? `${counted(found.total, "row")} found${more}` : "No row has all of that in it.";
  } catch (error) {
    if (signal.aborted) return;
    offer([]);
    note.textContent = error.message;
  }
});

function offer(found, words) {
  rows = found;
  const item = (row, at) =>
    h("li", { id: `found-${at}`, role: "option", onclick: () => choose(row) }, summary(row, words));
  fill(list, rows.map(item));
  point(0);
}

function point(at) {
  active = (at + rows.length) % rows.length;
  for (const [place, item] of [...list.children].entries()) item.ariaSelected = String(place === active);
  list.children[active]?.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
}

function open(shown) {
  byId("found-box").hidden = !shown;
  input.ariaExpanded = String(shown);
}

function choose(row) {
  find((input.value = ""));
  describe(false);
  askFor(row.id);
}

input.addEventListener("input", () => (finding = find(input.value.trim())));
input.addEventListener("focus", () => open(Boolean(input.value.trim())));
input.addEventListener("blur", () => open(false));
byId("found-box").addEventListener("mousedown", (event) => event.preventDefault()); // Or the blur comes before the click.

input.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    point(active + step);
  } else if (event.key === "Enter" && !event.isComposing) {
    await finding; // A quick typist means the rows for all that was typed.
    if (rows[active]) choose(rows[active]);
  }
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event) || view.tab !== "neighbors") return;
  event.preventDefault();
  input.focus();
});

// A record

function describe(shown) {
  form.hidden = !shown;
  byId("describe").ariaExpanded = String(shown);
  if (!shown) return;
  const wanted = (name) => about.fields.some((field) => field.columns.includes(name) && weightOf(field));
  const tested = (name) => view.filters.some(({ column, op }) => column === name && ["same", "different"].includes(op));
  const columns = about.columns.filter(({ name }) => wanted(name) || tested(name) || view.record.has(name));
  fill(byId("record-cells"), columns.map(recordCell));
  form.querySelector("input")?.focus();
}

function recordCell(column, at) {
  const attributes = { list: `choices-${at}`, autocomplete: "off", placeholder: example(column) };
  const control = h("input", { ...attributes, "data-column": column.name });
  control.value = view.record.get(column.name) ?? "";
  const choices = h(
    "datalist",
    { id: `choices-${at}` },
    column.choices.map((choice) => option(choice)),
  );
  return h("div", {}, labelled(column.name, control), choices);
}

/** What to type for a column. */
export function example({ kind, span }) {
  const brief = (end) => (kind === "date" ? end.slice(0, 10) : Number(Number(end).toPrecision(6)));
  return kind === "list" ? "Items, with commas" : span?.map(brief).join(" to ");
}

byId("describe").addEventListener("click", () => describe(form.hidden));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const filled = [...form.querySelectorAll("input")].filter((control) => control.value.trim());
  if (!filled.length) return form.querySelector("input")?.focus();
  change({ like: null, record: new Map(filled.map((control) => [control.dataset.column, control.value.trim()])) });
});
