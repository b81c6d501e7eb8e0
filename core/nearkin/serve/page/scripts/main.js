// Opens the table, and keeps the page in step with the view. Each control changes the view, and nothing else.

import { latest, token } from "./api.js";
import { button, byId, closeDialog, counted, empty, failure, fill, h, loading } from "./dom.js";
import { showDuplicates } from "./duplicates.js";
import { buildFields, showFields } from "./fields.js";
import { buildFilters, showFilters } from "./filters.js";
import "./learning.js";
import { showMarks } from "./marks.js";
import { showResults } from "./results.js";
import { about, load } from "./table.js";
import { showVersions } from "./versions.js";
import { change, takeToken, view, watch } from "./view.js";

const SECTIONS = {
  neighbors(cause) {
    showFields();
    showFilters();
    showMarks();
    showResults(cause);
  },
  duplicates: showDuplicates,
  versions: showVersions,
};

const tabs = [...byId("tabs").children];

function show(cause) {
  const given = takeToken();
  if (given) token.value = given;
  if (given && about) return location.reload(); // The server has been started again, perhaps on other rows.
  if (about?.stack !== view.stack) return open();
  reveal(view.tab);
  for (const tab of tabs) tab.ariaCurrent = String(tab.dataset.tab === view.tab);
  SECTIONS[view.tab](cause);
}

function reveal(id) {
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== id;
  byId("tabs").hidden = id === "opening";
}

const open = latest(async (signal) => {
  reveal("opening");
  fill(byId("opening"), loading("Opening the table…"));
  try {
    await load(signal);
  } catch (error) {
    if (!signal.aborted)
      fill(byId("opening"), h("div", { class: "card" }, error.status === 401 ? tokenForm() : unopened(error)));
    return;
  }
  document.title = `${about.title} · nearkin`;
  byId("table-name").textContent = `${about.title} · ${counted(about.rows, "row")}`;
  buildFields();
  buildFilters();
  show(null);
});

function unopened(error) {
  const served = view.stack && button("Use the served stack", () => change({ stack: null }));
  return failure(
    "The table cannot be opened",
    error,
    button("Try again", () => open()),
    served,
  );
}

function tokenForm() {
  const input = h("input", { type: "password", "aria-label": "Token", required: true, pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (event) => {
    event.preventDefault();
    token.value = input.value.trim();
    open();
  };
  const title = token.value ? "That token is not this server's" : "This server needs its token";
  const controls = [input, h("button", { class: "primary" }, "Open")];
  return h("form", { onsubmit }, empty(title, "Whoever started the server has it.", controls));
}

for (const tab of tabs) tab.addEventListener("click", () => change({ tab: tab.dataset.tab }));
byId("dialog-close").addEventListener("click", closeDialog);
addEventListener("storage", () => about && showMarks());
watch(show);
show(null);
