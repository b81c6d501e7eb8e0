// Building the page. Text only ever becomes a text node, so a cell cannot be markup.

export const byId = (id) => document.getElementById(id);

/** An element. `onclick` and its like are listeners, `--name` is a style variable, and the rest are attributes. */
export function h(tag, attributes = {}, ...children) {
  const drawn = ["svg", "path"].includes(tag);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children. The focus stays on the child with the same `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return element;
}

export const button = (text, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, text);

export const labelled = (text, ...control) => h("label", { class: "labelled" }, h("span", {}, text), control);

export const option = (value, text = value) => h("option", { value }, text);

export function table(className, headings, rows) {
  const heading = (text) => (text instanceof Node ? text : h("th", { scope: "col" }, text));
  return h("table", { class: className }, h("thead", {}, h("tr", {}, headings.map(heading))), h("tbody", {}, rows));
}

/** A bar that is filled by parts, each a share of its length and a colour. */
export const bar = (...parts) =>
  h(
    "span",
    { class: "bar" },
    parts.map(([part, color]) => h("i", { "--part": part, "--color": color })),
  );

export const loading = (text) => h("p", { class: "state loading", role: "status" }, text);

export const empty = (title, text, ...actions) =>
  h("div", { class: "state" }, h("strong", {}, title), h("p", {}, text), h("div", { class: "actions" }, actions));

export function failure(title, error, ...actions) {
  const state = empty(title, error.message, ...actions);
  state.classList.add("error");
  state.role = "alert";
  return state;
}

export function openDialog(title, ...content) {
  byId("dialog-title").textContent = title;
  fill(byId("dialog-body"), content);
  byId("dialog").showModal();
}

export const closeDialog = () => byId("dialog").close();

let fading;

export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => fill(byId("toast")), 6000);
}

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

/** Whether a key press is meant for a field or a dialog, and so is no shortcut. */
export const isTyping = (event) =>
  event.ctrlKey || event.metaKey || event.altKey || Boolean(event.target.closest("input, select, dialog"));
