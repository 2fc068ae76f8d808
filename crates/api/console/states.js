// Shows a state run: failures first, then changes, and the rest on request.

import { badge, code, disclosure, faint, h, status } from "./dom.js";
import { duration, number, plural } from "./format.js";
import { asText, inSteps, isMap, showValue } from "./value.js";

const SEPARATOR = "_|-";
const TONES = { Failed: "bad", "Would change": "changed", Changed: "changed", Unchanged: "good" };
/** So many states are open at first. */
const OPEN = 10;

const hasChanges = ({ changes }) => Boolean(changes) && Object.keys(changes).length > 0;

function verdict(state) {
  if (state.result === false) return "Failed";
  if (state.result === null) return "Would change";
  return hasChanges(state) ? "Changed" : "Unchanged";
}

/** The states in the order to show them, or null for a value that is not a state run. */
export function statesOf(value) {
  const entries = isMap(value) ? Object.entries(value) : [];
  if (!entries.length || !entries.every(([key, state]) => key.includes(SEPARATOR) && isMap(state))) return null;
  const states = entries.map(([key, state]) => {
    const parts = key.split(SEPARATOR);
    const took = Number.parseFloat(asText(state.duration)) || 0;
    const turn = Number.parseInt(asText(state.__run_num__), 10) || 0;
    return { state, turn, took, id: parts[1], fun: `${parts[0]}.${parts.at(-1)}`, verdict: verdict(state) };
  });
  const rank = ({ verdict }) => Object.keys(TONES).indexOf(verdict);
  return states.sort((a, b) => rank(a) - rank(b) || a.turn - b.turn);
}

export const isChanged = (states) => states.some(({ verdict }) => TONES[verdict] === "changed");

export const wouldChange = (states) => states.some(({ verdict }) => verdict === "Would change");

export function summarize(states) {
  const counts = Object.entries(TONES).map(([name, tone]) => {
    const { length } = states.filter(({ verdict }) => verdict === name);
    return length > 0 && badge(tone === "good" ? "idle" : tone, `${number(length)} ${name.toLowerCase()}`);
  });
  return [counts, faint(duration(states.reduce((sum, { took }) => sum + took, 0)))];
}

function showState({ state, id, fun, verdict, took }, isOpen) {
  const name = h("span.name", { title: id }, code(id), " ", faint(fun));
  const sls = state.__sls__ ? faint(asText(state.__sls__)) : null;
  const summary = h("summary", {}, status(TONES[verdict], verdict), name, sls, h("span.took.faint", {}, duration(took)));
  const said = Object.entries({ name: state.name !== id && state.name, comment: state.comment, warnings: state.warnings });
  const changes = hasChanges(state) ? (isMap(state.changes) ? state.changes : { changes: state.changes }) : {};
  const isClash = said.some(([name]) => Object.hasOwn(changes, name));
  const shown = { ...Object.fromEntries(said.filter(([, it]) => it)), ...(isClash ? { changes } : changes) };
  return disclosure(".state", summary, () => h(".stack", {}, showValue(shown)), isOpen);
}

export function showStates(states) {
  const notable = states.filter(({ verdict }) => verdict !== "Unchanged");
  const rest = states.slice(notable.length);
  const closed = () => inSteps(rest, (state) => showState(state, false));
  const more = h("button.plain", { onclick: () => more.replaceWith(...closed()) }, `Show ${plural(rest.length, "unchanged state")}`);
  const shown = inSteps(notable, (state) => showState(state, notable.indexOf(state) < OPEN));
  return h(".states", {}, shown, notable.length ? rest.length > 0 && more : closed());
}
