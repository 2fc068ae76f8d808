// Shows any data from a minion, as text.

import { fill, h } from "./dom.js";
import { number } from "./format.js";

const MAX_ENTRIES = 300;
/** Of a text, until all of it is asked for. */
const MAX_LINES = 25;
const MAX_CHARACTERS = 4000;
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
  if (!whole.trim()) return h("pre.faint", {}, "(empty)");
  const lines = whole.trimEnd().split("\n");
  const start = lines.slice(0, MAX_LINES).join("\n").slice(0, MAX_CHARACTERS);
  if (start.length === whole.trimEnd().length) return h("pre", {}, whole);
  const label = lines.length > MAX_LINES ? `Show all ${number(lines.length)} lines` : "Show all";
  const onclick = () => (element.textContent = whole);
  const element = h("pre", {}, start, "\n", h("button.small", { onclick }, label));
  return element;
}

/** What went wrong comes ahead of what may be pages of output. */
function withStderrFirst(entries) {
  const [out, error] = ["stdout", "stderr"].map((wanted) => entries.findIndex(([name]) => name === wanted));
  return out >= 0 && error > out ? entries.toSpliced(error, 1).toSpliced(out, 0, entries[error]) : entries;
}

function diff(whole) {
  const line = (it) => h(`span${DIFF_TONES[it[0]] ?? ""}`, {}, it || " ");
  const lines = whole.replace(/^--- ?\n\+\+\+ ?\n/, "").trimEnd().split("\n");
  const onclick = () => fill(element, lines.map(line));
  const more = lines.length > MAX_LINES && h("button.small", { onclick }, `Show all ${number(lines.length)} lines`);
  const element = h("pre.diff", {}, lines.slice(0, MAX_LINES).map(line), more);
  return element;
}

function pair([name, value]) {
  if (name === "diff" && typeof value === "string" && /^@@ /m.test(value)) return [h("dt", {}, name), h("dd", {}, diff(value))];
  return [h("dt", {}, name), h(isNested(value) ? "dd.nested" : "dd", {}, showValue(value))];
}

export function showValue(value) {
  if (isMap(value) && isNested(value)) return h("dl.pairs.mono", {}, inSteps(withStderrFirst(Object.entries(value)), pair));
  if (Array.isArray(value) && value.length) return h("ul.items.mono", {}, inSteps(value, (item) => h("li", {}, showValue(item))));
  return text(asText(value));
}
