// Talking to the server.

import { h, toast } from "./dom.js";
import { stored } from "./storage.js";

export const token = stored("token", null);

async function send(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  if (token.value) headers.Authorization = `Bearer ${token.value}`;
  let response;
  try {
    response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers,
      signal,
    });
  } catch (error) {
    throw signal?.aborted ? error : new Error("The server does not answer. Is it still running?");
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: "The server failed. Its terminal says why." }));
  throw Object.assign(new Error(detail), { status: response.status });
}

/** JavaScript would round a long whole number, such as an id, so that stays as it was written. */
const exactly = (_, value, { source } = {}) =>
  typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? source : value;

export const post = async (path, body, signal) => JSON.parse(await (await send(path, body, signal)).text(), exactly);

export function get(path, parameters = {}, signal = undefined) {
  const given = Object.entries(parameters).filter(([, value]) => value !== null);
  return post(`${path}?${new URLSearchParams(given)}`, undefined, signal);
}

export async function download(name, path, body) {
  try {
    const content = await (await send(path, body)).blob();
    // Without a byte order mark, a spreadsheet takes UTF-8 for something else.
    const href = URL.createObjectURL(new Blob([name.endsWith(".csv") ? "\ufeff" : "", content]));
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    toast(`Nothing was downloaded. ${error.message}`);
  }
}

/** Wraps `work(signal, ...)` so that each call stops the one before, whose answer nobody wants any more. */
export function latest(work) {
  let running;
  return (...values) => {
    running?.abort();
    running = new AbortController();
    return work(running.signal, ...values);
  };
}
