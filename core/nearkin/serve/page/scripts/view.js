// What is on show. All of it is in the address, after the #, so that it can be reloaded and sent on.

/** `view` is the current one. Change it with `change`, and hear of changes with `watch`. */
export let view = fromAddress();

const watchers = [];

export const watch = (watcher) => watchers.push(watcher);

/**
 * `cause` says what the person changed, if the list should show what that did.
 * A `passing` change, such as a slider on its way, stays out of the address. One with no cause is a step in the history.
 */
export function change(changes, { cause = null, passing = false } = {}) {
  view = { ...view, ...changes };
  if (!passing && `#${addressOf(view)}` !== (location.hash || "#")) {
    history[cause ? "replaceState" : "pushState"](null, "", `#${addressOf(view)}`);
  }
  for (const watcher of watchers) watcher(cause);
}

addEventListener("popstate", () => change(fromAddress(), { passing: true }));

export const untuned = () => ({ weights: new Map(), metrics: new Map(), dropped: new Set() });

export function addressOf({ tab, like, record, k, stack, weights, metrics, dropped, filters, compare }) {
  const parts = [
    ["tab", tab === "neighbors" ? null : tab],
    ["like", like],
    ...[...record].map(([column, value]) => [`is.${column}`, value]),
    ["k", k === 10 ? null : k],
    ["stack", stack],
    ...[...weights].map(([field, weight]) => [`weight.${field}`, weight]),
    ...[...metrics].map(([field, metric]) => [`metric.${field}`, metric]),
    ...[...dropped].map((field) => ["drop", field]),
    ...filters.flatMap(({ column, op, value }) => [
      ["where", column],
      ["op", op],
      ["value", value],
    ]),
    ...Object.entries(tab === "versions" ? compare : {}),
  ];
  return new URLSearchParams(parts.filter(([, value]) => value !== null)).toString();
}

function fromAddress() {
  const parts = new URLSearchParams(location.hash.slice(1));
  const under = (prefix, read = String) =>
    new Map(
      [...parts].filter(([key]) => key.startsWith(prefix)).map(([key, v]) => [key.slice(prefix.length), read(v)]),
    );
  const [ops, values] = [parts.getAll("op"), parts.getAll("value")];
  return {
    tab: ["duplicates", "versions"].includes(parts.get("tab")) ? parts.get("tab") : "neighbors",
    like: parts.get("like"),
    record: under("is."),
    k: Number(parts.get("k")) || 10,
    stack: parts.get("stack"),
    weights: under("weight.", Number),
    metrics: under("metric."),
    dropped: new Set(parts.getAll("drop")),
    filters: parts.getAll("where").map((column, at) => ({ column, op: ops[at] ?? "=", value: values[at] ?? "" })),
    compare: { name: parts.get("name"), old: parts.get("old"), new: parts.get("new") },
  };
}

/** A token comes in the address once. It is taken out, so that it is not sent on with a view. */
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", `#${addressOf(view)}`);
  return token;
}

/** The view's changes to the stack, as the API takes them. */
export const tuning = () => ({
  stack: view.stack,
  metrics: Object.fromEntries(view.metrics),
  weights: Object.fromEntries([...view.weights, ...[...view.dropped].map((field) => [field, 0])]),
});
