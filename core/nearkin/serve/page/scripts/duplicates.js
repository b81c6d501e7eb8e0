// Going through the doubtful pairs, one at a time, and having the answers used.

import { download, latest, post } from "./api.js";
import { cell } from "./cells.js";
import { button, byId, counted, empty, failure, fill, h, isTyping, loading, table } from "./dom.js";
import { about, answers, fileName, slots } from "./table.js";
import { view } from "./view.js";

const review = byId("review");

/** The last reply, the answers that it used, and how many of its doubtful pairs have been passed. */
let found = null;
let used = null;
let place = 0;

export function showDuplicates() {
  if (used === null) find();
}

const find = latest(async (signal) => {
  const earlier = found;
  [found, used, place] = [null, answers.pairs, 0];
  showStatus();
  fill(review, loading(`Comparing ${counted(about.rows, "row")}…`));
  try {
    found = { ...(await post("duplicates", used, signal)), earlier: earlier?.repeats };
    show();
    if (view.tab === "duplicates") review.focus({ preventScroll: true });
  } catch (error) {
    if (!signal.aborted)
      fill(
        review,
        failure(
          "No duplicates were worked out",
          error,
          button("Try again", () => find()),
        ),
      );
  }
});

const hasUnused = () => JSON.stringify(answers.pairs) !== JSON.stringify(used);

function showStatus() {
  const count = Object.values(used).flat().length;
  const was = found?.earlier === undefined ? "" : ` (${found.earlier.toLocaleString("en")} before)`;
  const parts = found && [
    found.repeats
      ? `${counted(found.repeats, "row repeats", "rows repeat")} another${was}, in ${counted(found.groups, "group")}. `
      : `No row repeats another${was}. `,
    count > 0 && `That takes in ${counted(count, "answer")}. `,
    hasUnused() && "Your latest answers are not used yet.",
  ];
  fill(byId("duplicates-status"), parts);
  byId("use-answers").disabled = !found || !hasUnused();
  byId("download-groups").disabled = !found;
  byId("clear-answers").hidden = !answers.size;
}

function show() {
  showStatus();
  const { doubtful } = found;
  if (place < doubtful.length) return fill(review, pair(doubtful[place]));
  if (!doubtful.length) return fill(review, empty("No pair is in doubt", "The groups are ready to download."));
  const next = hasUnused()
    ? "Use the answers to get better groups, and any pairs that are then in doubt."
    : "You skipped them all.";
  const use = hasUnused() && button("Use the answers", () => find(), { class: "primary" });
  fill(review, empty("That was the last pair", next, use, action("Back", "←")));
}

function pair({ left, right, probability }) {
  const line = (slot) => {
    const [a, b] = [slot.of(left), slot.of(right)];
    const cells = [cell(slot, a, b), cell(slot, b, a)].map((content) => h("td", {}, content));
    return (a !== null || b !== null) && h("tr", {}, h("th", { scope: "row" }, slot.name), cells);
  };
  const given = answers.get(left.id, right.id);
  const said = given === undefined ? "" : ` · you said ${given ? "the same" : "different"}`;
  const likely = probability > 0.99 ? "over 99" : probability < 0.01 ? "under 1" : Math.round(probability * 100);
  const progress = `Pair ${place + 1} of ${found.doubtful.length} · ${likely}% likely${said}`;
  return [
    h(
      "div",
      { class: "heading" },
      h("h2", {}, "Are these one thing?"),
      h("p", { class: "hint", role: "status" }, progress),
    ),
    table("pair", [about.id_column ?? "row", String(left.id), String(right.id)], slots().map(line)),
    h(
      "div",
      { class: "actions verdicts" },
      action("Back", "←"),
      action("Same", "Y", "good"),
      action("Different", "N", "bad"),
      action("Skip", "→"),
    ),
  ];
}

function answer(verdict) {
  if (place >= found.doubtful.length) return;
  const { left, right } = found.doubtful[place++];
  if (verdict !== undefined) answers.set(left.id, right.id, verdict);
}

const ACTIONS = {
  Y: () => answer(true),
  N: () => answer(false),
  "→": answer,
  "←": () => (place = Math.max(place - 1, 0)),
};

function act(key) {
  ACTIONS[key]();
  show();
}

const action = (text, key, className) =>
  button([text, h("kbd", { "aria-hidden": "true" }, key)], () => act(key), { class: className, "data-key": key });

addEventListener("keydown", (event) => {
  const key = { ArrowLeft: "←", ArrowRight: "→" }[event.key] ?? event.key?.toUpperCase();
  if (view.tab !== "duplicates" || !found || isTyping(event) || event.repeat) return;
  if (Object.hasOwn(ACTIONS, key)) act(key);
  else if (key === "ENTER" && !event.target.closest("button, a, summary") && hasUnused()) find();
});

byId("use-answers").addEventListener("click", () => find());
byId("download-groups").addEventListener("click", () =>
  download(fileName("-groups.csv"), "duplicates.csv", answers.pairs),
);
byId("clear-answers").addEventListener("click", () => {
  if (!confirm("Forget every answer about this table?")) return;
  answers.clear();
  find();
});
