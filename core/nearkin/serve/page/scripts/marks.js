// Marking neighbours as good or bad.

import { button, byId } from "./dom.js";
import { marks } from "./table.js";
import { view } from "./view.js";

export function markButtons(query, id) {
  const toggle = (verdict) => () => {
    marks.set(query, id, marks.get(query, id) === verdict ? undefined : verdict);
    showMarks();
  };
  const make = (sign, word, verdict) =>
    button(sign, toggle(verdict), {
      class: word,
      title: `A ${word} neighbour`,
      "aria-label": `${id} is a ${word} neighbour`,
      "aria-pressed": String(marks.get(query, id) === verdict),
      "data-key": `${word} ${id}`,
      "data-pair": JSON.stringify([query, id, verdict]),
    });
  return [make("✓", "good", true), make("✕", "bad", false)];
}

export function showMarks() {
  for (const control of document.querySelectorAll("[data-pair]")) {
    const [query, id, verdict] = JSON.parse(control.dataset.pair);
    control.ariaPressed = String(marks.get(query, id) === verdict);
  }
  const { similar, dissimilar } = marks.pairs;
  const ready = similar.length > 0 && dissimilar.length > 0;
  const advice = view.record.size
    ? "Only the neighbours of a row can be marked, and not those of a description."
    : ready
      ? "Marks on the neighbours of several rows teach more."
      : "Mark some neighbours with ✓ and some with ✕, and the weights can be learned from them.";
  byId("marks-note").textContent =
    `${marks.size ? `${similar.length} good and ${dissimilar.length} bad. ` : ""}${advice}`;
  byId("learn").disabled = !ready;
  byId("clear-marks").disabled = !marks.size;
}

byId("clear-marks").addEventListener("click", () => {
  if (confirm("Forget every mark on this table?")) marks.clear();
  showMarks();
});
