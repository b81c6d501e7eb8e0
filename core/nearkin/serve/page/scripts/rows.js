// Rows as a table: the query, and under it each neighbour with its score, its shares and its marks.

import { askFor } from "./asking.js";
import { cell, room, summary } from "./cells.js";
import { bar, byId, h, table } from "./dom.js";
import { markButtons } from "./marks.js";
import { about, fieldOf, slots, weightOf } from "./table.js";
import { addressOf, view } from "./view.js";

export function starterRows(rows) {
  const all = sized(rows);
  const line = (row) =>
    h(
      "tr",
      { class: "starter" },
      idCell(row),
      all.map((slot) => valueCell(slot, row)),
      brief(row),
    );
  return fitted(table("rows", [about.id_column ?? "row", ...all.map(heading)], rows.map(line)));
}

/** `before` is an earlier list to show each row's move against, or null. */
export function neighborRows(query, matches, before) {
  const all = sized([query, ...matches]);
  const first = h(
    "tr",
    { class: "query" },
    h("th", { scope: "row" }, String(query.id ?? "yours")),
    h("td", { class: "hint" }, "the query"),
    all.map((slot) => valueCell(slot, query)),
    h("td", { class: "marks" }),
    brief(query),
  );
  const line = (match, place) => {
    const was = before?.findIndex(({ id }) => id === match.id) ?? place;
    return h(
      "tr",
      { class: was < 0 ? "match came" : "match" },
      idCell(match, move(was, place)),
      scoreCell(match),
      all.map((slot) => valueCell(slot, match, query)),
      h("td", { class: "marks" }, query.id !== null && markButtons(query.id, match.id)),
      brief(match),
    );
  };
  const marking = h("th", { class: "marks", scope: "col" }, query.id !== null && "good or bad");
  const headings = [about.id_column ?? "row", "score", ...all.map(heading), marking];
  return fitted(table("rows", headings, [first, matches.map(line)]));
}

/** Once a table has been too wide, the next ones are cards too, or a moving slider would flip between the two. */
let cramped = false;

function fitted(rows) {
  queueMicrotask(fit);
  return h("div", { class: cramped ? "listing cards" : "listing" }, rows);
}

function fit() {
  const listing = document.querySelector(".listing");
  if (!listing || cramped) return;
  listing.classList.remove("cards");
  cramped = listing.classList.toggle("cards", listing.firstChild.offsetWidth > listing.offsetWidth);
}

let width = 0;

new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width === width) return;
  [width, cramped] = [contentRect.width, false];
  requestAnimationFrame(fit);
}).observe(byId("results"));

const brief = (row) => h("td", { class: "brief" }, summary({ ...row, id: "" }));

const sized = (rows) => slots().map((slot) => ({ ...slot, room: room(slot, rows.map(slot.of)) }));

function heading({ name, fields }) {
  const used = fields.filter(weightOf);
  const swatches = used.map(({ color }) => h("span", { class: "swatch", "--color": color }));
  const attributes = used.length ? { class: "compared" } : { title: "Not compared" };
  return h("th", { scope: "col", ...attributes }, swatches, name);
}

function idCell({ id }, ...below) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    askFor(id);
  };
  const href = `#${addressOf({ ...view, like: String(id), record: new Map() })}`;
  const link = h("a", { href, onclick, title: "See its neighbours", "data-key": `row ${id}` }, String(id));
  return h("th", { scope: "row" }, link, below);
}

function move(was, now) {
  if (was < 0) return h("span", { class: "move good" }, "new");
  const label = `${was > now ? "Up" : "Down"} from place ${was + 1}`;
  return was !== now && h("span", { class: "move", title: label }, `${was > now ? "↑" : "↓"} ${Math.abs(was - now)}`);
}

function scoreCell({ score, coverage, fields }) {
  const parts = bar(...fields.map(({ field, contribution }) => [contribution, fieldOf(field)?.color]));
  const partly = coverage < 0.995 && h("span", { class: "move" }, `${Math.round(coverage * 100)}% compared`);
  return h("td", { class: "score" }, h("b", {}, score.toFixed(3)), parts, partly);
}

function valueCell(slot, row, query = null) {
  const [value, other] = [slot.of(row), query && slot.of(query)];
  const parts = (row.fields ?? []).filter((part) =>
    slot.fields.some((field) => field.name === part.field && weightOf(field)),
  );
  const attributes = { "data-label": slot.name, class: slot.room };
  return h("td", attributes, cell(slot, value, other), parts.filter((part) => part.similarity !== null).map(share));
}

function share({ field, similarity, contribution, assumed }) {
  const alike = `${assumed ? "has no value, so it counts as" : "is"} ${Math.round(similarity * 100)}% alike`;
  const title = `${field} ${alike}, and adds ${contribution.toFixed(3)} to the score`;
  const amount = `+${contribution.toFixed(2)}${assumed ? " assumed" : ""}`;
  return h("div", { class: "share", title }, bar([similarity, fieldOf(field).color]), amount);
}
