// Numbers and times, in words.

import { h } from "./dom.js";

const UNITS = [[86400, "d"], [3600, "h"], [60, "min"]];
const TICK_MS = 10_000;

/** How far the master's clock is ahead of the browser's, in seconds. */
let skew = 0;

export const setClock = (seconds) => void (skew = seconds - Date.now() / 1000);

export const number = (count) => count.toLocaleString("en");

export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function duration(milliseconds) {
  if (milliseconds < 999.5) return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
  const seconds = Math.round(milliseconds / 1000);
  return seconds < 60 ? `${(milliseconds / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** In the browser's zone. Sweden writes dates as ISO 8601 does. */
export const moment = (seconds) => new Date(seconds * 1000).toLocaleString("sv");

export const secondsSince = (seconds) => Date.now() / 1000 + skew - seconds;

function since(seconds) {
  const passed = secondsSince(seconds);
  const unit = UNITS.find(([length]) => passed >= length);
  return unit ? `${Math.floor(passed / unit[0])} ${unit[1]} ago` : "just now";
}

/** It keeps itself up to date. */
export const age = (seconds) => h("time.faint", { title: moment(seconds), "data-since": seconds }, since(seconds));

setInterval(() => {
  for (const time of document.querySelectorAll("[data-since]")) time.textContent = since(time.dataset.since);
}, TICK_MS);
