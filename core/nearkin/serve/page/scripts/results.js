// Asks for the view's neighbours, and says what the last change did to them.

import { download, get, latest, post } from "./api.js";
import { summary } from "./cells.js";
import { button, byId, counted, empty, failure, fill, h, loading, option } from "./dom.js";
import { conditions } from "./filters.js";
import { neighborRows, starterRows } from "./rows.js";
import { about, columnOf, fileName, nameOf } from "./table.js";
import { change, tuning, untuned, view } from "./view.js";

const [card, body, status, sizes] = ["results", "results-body", "results-status", "k"].map(byId);

/** The last list that arrived, with its view; and the list from before the present `cause`, to compare with. */
let shown = null;
let before = null;
let cause = null;
let asked = null;
let waiting = false;

export const hasQuery = () => view.like !== null || view.record.size > 0;

/** The view, as the body of /api/top. */
export const search = () => ({ query: view.like ?? record(), k: view.k, columns: true, ...tuning(), ...conditions() });

function record() {
  const item = (text) => (text && Number.isFinite(Number(text)) ? Number(text) : text);
  const isList = (name, text) => columnOf(name)?.kind === "list" && !/^[[{]/.test(text);
  const cell = ([name, text]) => [name, isList(name, text) ? text.split(",").map((part) => item(part.trim())) : text];
  return Object.fromEntries([...view.record].map(cell));
}

export function showResults(newCause) {
  if (about.stack !== view.stack || JSON.stringify(search()) === asked) return;
  // A slider asks faster than answers come. Stopping each request for the next would show none of them.
  if (newCause && newCause === cause && waiting) return;
  if (newCause !== cause || !newCause) before = newCause && shown?.matches;
  cause = newCause;
  ask();
}

const ask = latest(async (signal) => {
  const [wanted, request] = [view, search()];
  [asked, waiting, card.ariaBusy] = [JSON.stringify(request), true, "true"];
  showHeading();
  if (!body.querySelector("table")) fill(body, loading("Searching…"));
  try {
    if (hasQuery()) showList({ ...(await post("top", { ...request, explain: true }, signal)), view: wanted });
    else showStarters(await get("rows", {}, signal));
  } catch (error) {
    if (signal.aborted) return;
    showFailure(error);
  }
  [waiting, card.ariaBusy] = [false, "false"];
  showResults(cause);
});

function showHeading() {
  byId("results-title").textContent = hasQuery() ? `Most like ${nameOf(view.like)}` : "Pick a row to start";
  byId("results-tools").hidden = !hasQuery();
  if (Number(sizes.value) === view.k) return;
  fill(
    sizes,
    [...new Set([5, 10, 20, 50, 100, view.k])].sort((a, b) => a - b).map((size) => option(size)),
  );
  sizes.value = view.k;
}

function showStarters({ rows }) {
  shown = null;
  fill(status, "These are the first rows. Pick one to see its neighbours, or find or describe another above.");
  fill(body, starterRows(rows));
}

function showList(reply) {
  shown = reply;
  const { matches, query, notes = [] } = reply;
  const lacking = (list, other) => list.filter(({ id }) => !other.some((match) => match.id === id));
  const [came, went] = before ? [lacking(matches, before), lacking(before, matches)] : [[], []];
  const reordered = before?.some(({ id }, at) => id !== matches[at]?.id);
  const effect =
    came.length || went.length
      ? `${counted(came.length, "row")} came and ${went.length} went`
      : `the same rows, in ${reordered ? "another" : "the same"} order`;
  const legend = [
    h("mark", {}, "Marked"),
    " is what differs. Under each value: how alike it is, and what that adds to the score.",
  ];
  fill(
    status,
    before ? `After ${cause}: ${effect}.` : matches.length > 0 && legend,
    notes.map((note) => ` ${note}`),
  );
  const gone = h(
    "div",
    { class: "went" },
    h("h3", {}, "Left the list"),
    h(
      "ul",
      {},
      went.map((row) => h("li", {}, summary(row))),
    ),
  );
  fill(body, matches.length ? neighborRows(query, matches, before) : nothing(), went.length > 0 && gone);
}

function nothing() {
  if (!view.filters.length)
    return empty("No neighbours", "No other row has enough in common with this one to compare.");
  const clear = button("Remove the filters", () => change({ filters: [] }, { cause: "removing the filters" }));
  return empty("No neighbours", "No row that can be compared passes these filters.", clear);
}

function showFailure(error) {
  const fresh = { like: null, record: new Map(), k: 10, filters: [], ...untuned() };
  const back = shown
    ? button("Undo that change", () => change(shown.view))
    : button("Start again", () => change(fresh));
  const passing = !error.status || error.status === 429 || error.status >= 500;
  const unlock = error.status === 401 && button("Enter the token", () => location.reload());
  fill(status);
  fill(body, failure("No list for this view", error, unlock || (passing ? button("Try again", () => ask()) : back)));
}

sizes.addEventListener("change", () => change({ k: Number(sizes.value) }));
byId("download-results").addEventListener("click", () => download(fileName("-neighbours.csv"), "top.csv", search()));
