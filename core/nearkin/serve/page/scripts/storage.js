// What this browser remembers. The server keeps nothing.

import { toast } from "./dom.js";

/** A value that survives a reload, and is shared between tabs. Where storage is off or full, it lasts until then. */
export function stored(name, fallback) {
  const key = `nearkin ${name}`;
  let unsaved;
  return {
    get value() {
      try {
        return unsaved ?? JSON.parse(localStorage.getItem(key)) ?? fallback;
      } catch {
        return fallback;
      }
    },
    set value(value) {
      try {
        localStorage.setItem(key, JSON.stringify(value));
        unsaved = undefined;
      } catch {
        unsaved = value;
        toast("This browser will not store that, so a reload will lose it.");
      }
    },
  };
}

/** Pairs of ids that a person has judged to be alike (true) or not (false). A pair has no direction. */
export class Verdicts {
  constructor(name) {
    this.store = stored(name, {});
  }

  static key = (a, b) => JSON.stringify([String(a), String(b)].sort());

  get(a, b) {
    return this.store.value[Verdicts.key(a, b)];
  }

  /** `undefined` takes a verdict back. */
  set(a, b, verdict) {
    this.store.value = { ...this.store.value, [Verdicts.key(a, b)]: verdict };
  }

  clear() {
    this.store.value = {};
  }

  /** As the API takes them. */
  get pairs() {
    const all = Object.entries(this.store.value);
    const judged = (wanted) => all.filter(([, verdict]) => verdict === wanted).map(([key]) => JSON.parse(key));
    return { similar: judged(true), dissimilar: judged(false) };
  }

  get size() {
    return Object.values(this.pairs).flat().length;
  }
}
