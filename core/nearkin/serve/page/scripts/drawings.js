// The cells that are better drawn than read.

import { counted, h } from "./dom.js";

const [WIDTH, HEIGHT] = [132, 30];
const MOST_CHANNELS = 4;
const COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
const EARTH_KM = 6371;

/** A line for each channel, over a dashed one for the other row's, on one scale. */
export function series(points, other) {
  const numbers = [...points, ...(other ?? [])].flat().filter((number) => number !== null);
  const [low, high] = numbers.reduce(([a, b], n) => [Math.min(a, n), Math.max(b, n)], [Infinity, -Infinity]);
  const length = Math.max(points.length, other?.length ?? 0);
  const spot = (number, at) => `${(at / (length - 1)) * WIDTH},${HEIGHT * (1 - ((number - low) / (high - low) || 0))}`;
  const line = (channel) =>
    channel
      .map((n, at) => (n === null ? "" : `${(channel[at - 1] ?? null) === null ? "M" : "L"}${spot(n, at)}`))
      .join("");
  const lines = (rows, className) => channels(rows).map((channel) => h("path", { d: line(channel), class: className }));
  const label = `A series of ${counted(points.length, "point")}`;
  const size = { width: WIDTH, height: HEIGHT, viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" };
  return h("svg", { ...size, role: "img", "aria-label": label }, other && lines(other, "reference"), lines(points));
}

function channels(points) {
  const count = Math.min([points[0]].flat().length, MOST_CHANNELS);
  return Array.from({ length: count }, (_, channel) => points.map((point) => [point].flat()[channel] ?? null));
}

/** Degrees, and how far and which way that is from the other row's place. A map would need another host. */
export function place([latitude, longitude], other) {
  const degrees = (angle, sides) => `${Math.abs(angle).toFixed(3)}°${sides[Number(angle < 0)]}`;
  const written = `${degrees(latitude, "NS")} ${degrees(longitude, "EW")}`;
  const { km, bearing } = way(other ?? [latitude, longitude], [latitude, longitude]);
  if (!km) return h("span", { class: "number" }, written);
  const pointer = h("path", { d: "M0 5V-5M-3.5-1.5 0-5l3.5 3.5", transform: `rotate(${bearing})` });
  const arrow = h(
    "svg",
    { class: "arrow", width: 12, height: 12, viewBox: "-6 -6 12 12", "aria-hidden": "true" },
    pointer,
  );
  const far = km < 1 ? `${Math.round(km * 1000)} m` : `${km.toLocaleString("en", { maximumSignificantDigits: 3 })} km`;
  const direction = COMPASS[Math.round(bearing / 45 + 8) % 8];
  return h("div", { class: "place" }, arrow, h("mark", {}, `${far} ${direction}`), h("small", {}, written));
}

function way(from, to) {
  const { sin, cos, asin, atan2, sqrt, PI } = Math;
  const [a, b, east] = [from[0], to[0], to[1] - from[1]].map((angle) => (angle * PI) / 180);
  const chord = sqrt(sin((b - a) / 2) ** 2 + cos(a) * cos(b) * sin(east / 2) ** 2);
  const bearing = atan2(sin(east) * cos(b), cos(a) * sin(b) - sin(a) * cos(b) * cos(east));
  return { km: 2 * EARTH_KM * asin(Math.min(chord, 1)), bearing: (bearing * 180) / PI };
}
