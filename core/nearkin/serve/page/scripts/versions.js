// Saving the stack to the database, and comparing its versions.

import { get, latest, post } from "./api.js";
import {
  button,
  byId,
  closeDialog,
  empty,
  failure,
  fill,
  h,
  labelled,
  loading,
  openDialog,
  option,
  table,
  toast,
} from "./dom.js";
import { about, fileName } from "./table.js";
import { change, tuning, untuned, view } from "./view.js";

const section = byId("versions");
const card = (...content) => h("div", { class: "card stacked" }, content);
const usualName = () => view.stack?.replace(/@\d+$/, "") ?? about.stack_name ?? fileName("");

export const showVersions = latest(async (signal) => {
  if (!about.has_database) {
    const advice = "To keep versions of the stack, start the server with --db URL and --allow-save.";
    return fill(section, card(empty("There is no database", advice)));
  }
  if (!section.querySelector("table")) fill(section, card(loading("Reading the database…")));
  try {
    fill(section, await versions(signal));
  } catch (error) {
    if (!signal.aborted)
      fill(
        section,
        card(
          failure(
            "The versions cannot be shown",
            error,
            button("Try again", () => compare({})),
          ),
        ),
      );
  }
});

const compare = (wanted) => change({ compare: { name: null, old: null, new: null, ...wanted } });

async function versions(signal) {
  const names = (await get("stacks", {}, signal)).map(({ name }) => name);
  if (!names.length)
    return card(empty("No stack is saved yet", "Tune the weights, and then save them.", button("Save…", askToSave)));
  const name = view.compare.name ?? names.find((known) => known === usualName()) ?? names[0];
  const history = (await get("stacks", { name }, signal)).reverse();
  const numbers = history.map(({ version }) => version);
  const pair = { name, old: view.compare.old ?? numbers[1], new: view.compare.new ?? numbers[0] };
  const changes = numbers.length > 1 && (await get("stacks/diff", pair, signal));
  const side = (label, key) => menu(label, numbers, pair[key], (number) => compare({ ...pair, [key]: number }));
  const heading = (title, ...menus) =>
    h("div", { class: "heading" }, h("h2", {}, title), h("div", { class: "actions" }, menus));
  return [
    card(
      heading(
        "Saved versions",
        menu("Stack", names, name, (other) => compare({ name: other })),
      ),
      table("plain", ["version", "saved", "note", ""], history.map(versionRow)),
    ),
    changes &&
      card(heading("What changed", side("From version", "old"), side("to version", "new")), differences(changes)),
  ];
}

function menu(label, choices, chosen, choose) {
  const attributes = { onchange: ({ target }) => choose(target.value), "data-key": label, "aria-label": label };
  const control = h(
    "select",
    attributes,
    choices.map((choice) => option(choice)),
  );
  control.value = chosen;
  return h("label", {}, `${label} `, control);
}

function versionRow({ name, version, saved_at, note }) {
  const when = new Date(saved_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const use = () => change({ tab: "neighbors", stack: `${name}@${version}`, ...untuned() });
  const cells = [when, note, button("Try it", use, { class: "link", "aria-label": `Try version ${version}` })];
  return h(
    "tr",
    {},
    h("th", { scope: "row" }, version),
    cells.map((content) => h("td", {}, content)),
  );
}

function differences(changes) {
  if (!changes.length) return h("p", { class: "hint" }, "These two versions are the same.");
  const written = (tag, value) =>
    h(
      "td",
      {},
      value === null
        ? h("span", { class: "hint" }, "not set")
        : h(tag, {}, typeof value === "object" ? JSON.stringify(value) : String(value)),
    );
  const line = (each) =>
    h("tr", {}, h("th", { scope: "row" }, each.setting), written("del", each.old), written("ins", each.new));
  return table("plain", ["setting", "before", "after"], changes.map(line));
}

function askToSave() {
  if (!about.can_save) {
    const advice =
      "It was started without leave to write. Download the stack, or start it with --db URL and --allow-save.";
    return openDialog("Save the stack", h("form", {}, empty("This server saves nothing", advice)));
  }
  const name = h("input", { value: usualName(), required: true });
  const note = h("input", { placeholder: "What changed, and why" });
  const [fault, submit] = [
    h("p", { class: "bad", role: "alert" }),
    h("button", { class: "primary" }, "Save as a new version"),
  ];
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      const saved = await post("stacks", { ...tuning(), name: name.value.trim(), note: note.value });
      closeDialog();
      toast(`Saved ${saved.name} as version ${saved.version}.`);
      if (view.tab === "versions") showVersions();
    } catch (error) {
      fault.textContent = error.message;
    }
    submit.disabled = false;
  };
  const controls = [labelled("Name", name), labelled("Note", note), fault, h("div", { class: "actions" }, submit)];
  openDialog("Save the stack", h("form", { class: "stacked", onsubmit }, controls));
  note.focus();
}

byId("save-stack").addEventListener("click", askToSave);
