// Learns weights from the marks, and shows before and after side by side.

import { latest, post } from "./api.js";
import { summary } from "./cells.js";
import { bar, button, byId, closeDialog, counted, failure, fill, h, loading, openDialog, table } from "./dom.js";
import { hasQuery, search } from "./results.js";
import { about, fieldOf, marks, nameOf, weightOf } from "./table.js";
import { change, tuning, view } from "./view.js";

const learn = latest(async (signal) => {
  const content = h("div", { class: "stacked" }, loading("Learning…"));
  openDialog(`Weights from ${counted(marks.size, "mark")}`, content);
  try {
    const learned = await post("learn", { ...tuning(), ...marks.pairs }, signal);
    const requests = hasQuery() ? [search(), { ...search(), weights: learned.weights }] : [];
    const lists = await Promise.all(requests.map((request) => post("top", request, signal)));
    fill(content, comparison(learned, lists));
  } catch (error) {
    if (!signal.aborted) fill(content, failure("Nothing was learned", error));
  }
});

function comparison(learned, lists) {
  if (!learned.adopted) return [h("p", {}, `${quality(learned)} So the present weights stay. More marks may help.`)];
  const weights = new Map(Object.entries(learned.weights));
  const adopt = () => {
    const changed = [...weights].filter(([name, weight]) => weight !== fieldOf(name).weight && !view.dropped.has(name));
    const kept = [...view.weights].filter(([name]) => view.dropped.has(name));
    change({ weights: new Map([...kept, ...changed]) }, { cause: "learning" });
    closeDialog();
  };
  return [
    h("p", { class: "hint" }, quality(learned)),
    shares(weightOf, (field) => weights.get(field.name)),
    h(
      "div",
      { class: "sides" },
      lists.map((list, at) => ranking(["Before", "After"][at], list)),
    ),
    h(
      "div",
      { class: "actions verdicts" },
      button("Use these weights", adopt, { class: "primary" }),
      button("Keep the old ones", closeDialog),
    ),
  ];
}

function quality({ held_out, before, after }) {
  if (!held_out) return "There are too few marks to test these weights on some that they did not learn from.";
  const figures = `from ${before.toFixed(2)} to ${after.toFixed(2)}, where 1 is perfect`;
  return `Each of ${counted(held_out, "mark")} was tested on weights learned without it. Agreement (F1) went ${figures}.`;
}

/** Weights as shares of their group's total, since only their ratios matter. */
function shares(...weighers) {
  const groupOf = (at) => about.fields.slice(0, at).findLast(({ depth }) => depth < about.fields[at].depth);
  const groups = about.fields.map((_, at) => groupOf(at));
  const line = (field, at) => {
    const peers = about.fields.filter((_, other) => groups[other] === groups[at]);
    const share = (weigh) => weigh(field) / peers.reduce((sum, peer) => sum + weigh(peer), 0);
    const cell = (part) => h("td", { class: "number" }, bar([part, field.color]), `${Math.round(part * 100)}%`);
    return h("tr", {}, h("th", { scope: "row" }, field.name), weighers.map(share).map(cell));
  };
  return table("plain weights", ["field", "weight before", "weight after"], about.fields.map(line));
}

function ranking(title, { query, matches }) {
  const line = (match) => {
    const verdict = query.id === null ? undefined : marks.get(query.id, match.id);
    const sign = h("span", { class: verdict ? "good" : "bad" }, verdict !== undefined && (verdict ? "✓" : "✕"));
    return h("li", {}, sign, h("span", { class: "number" }, match.score.toFixed(3)), summary(match));
  };
  const heading = h("h3", {}, `${title}: most like ${nameOf(query.id)}`);
  return h("div", { class: "ranking" }, heading, h("ol", {}, matches.map(line)));
}

byId("learn").addEventListener("click", () => learn());
