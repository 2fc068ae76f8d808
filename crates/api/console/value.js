// Shows any data from a minion, as text.

import { h } from "./dom.js";
import { number } from "./format.js";

const MAX_ENTRIES = 300;
const MAX_CHARACTERS = 50_000;
const DIFF_TONES = { "+": ".good", "-": ".bad", "@": ".idle" };

export const isMap = (value) => value !== null && typeof value === "object" && !Array.isArray(value);

export const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

const isNested = (value) => isMap(value) ? Object.keys(value).length > 0 : Array.isArray(value) && value.some(isMap);

/** The first `size` of some items, and a button for the next. */
export function inSteps(items, build, size = MAX_ENTRIES) {
  const rest = items.slice(size);
  const onclick = () => more.replaceWith(...inSteps(rest, build, size));
  const more = h("button.small", { onclick }, `Show more (${number(rest.length)} left)`);
  return [...items.slice(0, size).flatMap(build), ...(rest.length ? [more] : [])];
}

function text(whole) {
  const onclick = () => (element.textContent = whole);
  const more = whole.length > MAX_CHARACTERS && h("button.small", { onclick }, "Show all");
  const element = h("pre", {}, whole.slice(0, MAX_CHARACTERS), more);
  return element;
}

function diff(whole) {
  const line = (it) => h(`span${DIFF_TONES[it[0]] ?? ""}`, {}, it || " ");
  return h("pre.diff", {}, inSteps(whole.replace(/^--- ?\n\+\+\+ ?\n/, "").trimEnd().split("\n"), line));
}

function pair([name, value]) {
  if (name === "diff" && typeof value === "string" && /^@@ /m.test(value)) return [h("dt", {}, name), h("dd", {}, diff(value))];
  return [h("dt", {}, name), h(isNested(value) ? "dd.nested" : "dd", {}, showValue(value))];
}

export function showValue(value) {
  if (isMap(value) && isNested(value)) return h("dl.pairs.mono", {}, inSteps(Object.entries(value), pair));
  if (Array.isArray(value) && value.length) return h("ul.items.mono", {}, inSteps(value, (item) => h("li", {}, showValue(item))));
  return text(asText(value));
}
