// The stack's fields, each with a switch, a metric and a weight.

import { download, get, latest } from "./api.js";
import { button, byId, fill, h, option } from "./dom.js";
import { about, fileName, metricOf, weightOf } from "./table.js";
import { change, tuning, untuned, view } from "./view.js";

let controls = [];

/** The controls are made once for a stack, since a slider that was replaced would drop the finger on it. */
export function buildFields() {
  const reach = Math.ceil(about.fields.reduce((most, field) => Math.max(most, 3 * field.weight), 1));
  controls = about.fields.map((field) => controlsOf(field, reach));
  fill(
    byId("fields"),
    controls.map(({ item }) => item),
  );
  const back = button("Use the served one", () => change({ stack: null, ...untuned() }), { class: "link" });
  fill(byId("stack-note"), `This is the stored stack ${about.stack}. `, back).hidden = !about.stack;
  offerMetrics();
}

export function showFields() {
  for (const { field, item, used, metric, slider, number } of controls) {
    const weight = view.weights.get(field.name) ?? field.weight;
    used.checked = !view.dropped.has(field.name);
    slider.disabled = number.disabled = item.classList.toggle("dropped", !used.checked);
    slider.max = Math.max(slider.max, Math.ceil(weight)); // It never shrinks, which would move it under the finger.
    slider.value = weight;
    slider.style.setProperty("--part", weight / slider.max);
    if (document.activeElement !== number) number.value = Number(weight.toPrecision(4));
    number.classList.toggle("changed", weightOf(field) !== field.weight);
    if (field.metric) select(metric, field);
  }
  byId("reset").disabled = !(view.weights.size || view.metrics.size || view.dropped.size);
}

function controlsOf(field, reach) {
  const { name } = field;
  const weigh = ({ target, type }) => {
    if (target.value === "" || !target.validity.valid) return;
    const weights = withValue(view.weights, name, Number(target.value), field.weight);
    change({ weights }, { cause: `changing the weight of ${name}`, passing: type === "input" });
  };
  const drop = ({ target }) => {
    const dropped = new Set(view.dropped);
    dropped[target.checked ? "delete" : "add"](name);
    change({ dropped }, { cause: `${target.checked ? "using" : "dropping"} ${name}` });
  };
  const measure = ({ target }) =>
    change(
      { metrics: withValue(view.metrics, name, target.value, field.metric) },
      { cause: `changing the metric of ${name}` },
    );

  const weight = { min: 0, "aria-label": `Weight of ${name}`, oninput: weigh, onchange: weigh };
  const used = h("input", { type: "checkbox", "aria-label": `Use ${name}`, onchange: drop });
  const slider = h("input", { type: "range", step: 0.05, max: reach, ...weight });
  const number = h("input", { type: "number", step: "any", ...weight, onblur: showFields });
  const metric = field.metric
    ? h("select", { "aria-label": `Metric of ${name}`, onchange: measure })
    : h("span", { class: "hint" }, "group");
  const style = { "--color": field.color, "--depth": field.depth };
  return {
    field,
    used,
    metric,
    slider,
    number,
    item: h("li", style, h("label", {}, used, name), metric, slider, number),
  };
}

/** A copy of a map with this value, or with none if it is the usual one. */
function withValue(map, key, value, usual) {
  const copy = new Map(map).set(key, value);
  if (value === usual) copy.delete(key);
  return copy;
}

function select(menu, field) {
  const name = metricOf(field);
  if (![...menu.options].some(({ value }) => value === name)) menu.append(option(name));
  menu.value = name;
  menu.title = menu.selectedOptions[0].title;
  menu.classList.toggle("changed", name !== field.metric);
}

/** One field at a time, so that the list is never kept waiting. */
const offerMetrics = latest(async (signal) => {
  for (const { field, metric } of controls.filter(({ field }) => field.metric)) {
    const choices = await get("metrics", { field: field.name, stack: about.stack }, signal).catch(() => []);
    if (signal.aborted) return;
    const choice = ({ name, summary }) => h("option", { value: name, title: summary }, name);
    const families = [...Map.groupBy(choices, ({ family }) => family)];
    families.sort(([a], [b]) => (b === field.family) - (a === field.family));
    fill(
      metric,
      families.map(([label, members]) => h("optgroup", { label }, members.map(choice))),
    );
    select(metric, field);
  }
});

byId("reset").addEventListener("click", () => change(untuned(), { cause: "the reset" }));
byId("download-stack").addEventListener("click", () => download(fileName(".toml"), "stack", tuning()));
byId("tune").addEventListener("click", ({ target }) => (target.ariaExpanded = String(target.ariaExpanded !== "true")));
