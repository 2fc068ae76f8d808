// A job's results as they arrive, with identical ones together.

import { get } from "./api.js";
import { again, dryWord } from "./calls.js";
import { disclosure, empty, faint, fill, h, input, notice, portion, status } from "./dom.js";
import { number, plural } from "./format.js";
import { compare } from "./list.js";
import { keepFresh } from "./live.js";
import { link } from "./place.js";
import { isChanged, showStates, statesOf, summarize, wouldChange } from "./states.js";
import { stop } from "./stop.js";
import { exactly } from "./target.js";
import { inSteps, showValue } from "./value.js";

/** In the order that they are shown. */
const OUTCOMES = {
  failed: ["bad", "Failed"],
  lost: ["bad", "Lost", "The minion came back without the job. It may have run in whole, in part or not at all."],
  returned: ["good", "Succeeded"],
  running: ["busy", "Running", "The job is running."],
  delivered: ["busy", "Delivered", "The minion has the job, which waits for its turn."],
  queued: ["busy", "Waiting", "The minion has not yet said that it has the job."],
  undelivered: ["idle", "Not delivered", "The job never ran: the minion was not connected, or the job was stopped first."],
};
const NAMED_IDS = 6;
const OPEN_GROUPS = 4;
const GROUPS_AT_ONCE = 50;

export const outcomeOf = (group) => (group.retcode ? "failed" : group.status);

export const idsWith = (groups, test) => groups.filter(test).flatMap(({ ids }) => ids);

const isOpen = (group) => OUTCOMES[group.status][0] === "busy";

const chip = (id) => h("a.chip", { href: link("fleet", { minion: id }) }, id);

function showReturn(value) {
  if (value === null || (typeof value === "string" && !value.trim())) return faint(`The return is empty${value === null ? " (None)" : ""}.`);
  const states = statesOf(value);
  return states ? showStates(states) : showValue(value);
}

function inside(jid, group) {
  const element = h(".inside");
  if (group.status !== "returned") return fill(element, faint(OUTCOMES[group.status][2]));
  if ("value" in group) return fill(element, showReturn(group.value));
  const shown = get(`returns/${jid}`, { id: group.ids[0] }).then(showReturn, (error) => h("p.notice.bad", {}, error.message));
  shown.then((content) => fill(element, content));
  return fill(element, faint("Loading…"));
}

/** Its `setIds(ids)` changes whom it stands for. */
function showGroup(jid, group, startsOpen) {
  const [tone, label] = OUTCOMES[outcomeOf(group)];
  const chips = h("span.chips");
  const about = group.states ? summarize(group.states) : group.retcode ? faint(`exit code ${group.retcode}`) : null;
  const summary = h("summary", {}, status(tone, label), chips, about);
  const element = disclosure(".card.group", summary, () => inside(jid, group), startsOpen);
  let named;
  element.setIds = (ids) => {
    if (named === (named = ids.join("/"))) return;
    const onclick = () => fill(chips, inSteps(ids, chip));
    const more = ids.length > NAMED_IDS && h("button.plain.small", { onclick }, `and ${number(ids.length - NAMED_IDS)} more`);
    fill(chips, ids.slice(0, NAMED_IDS).map(chip), more);
  };
  return element;
}

/** A result too large to come with the job is not read, so it may hide more. */
function prospect(groups) {
  const { length } = idsWith(groups, ({ states }) => states && wouldChange(states));
  const isPartial = groups.some((group) => group.status === "returned" && !("value" in group));
  return status(length ? "changed" : "idle", `${isPartial ? "at least " : ""}${number(length)} would change`);
}

function tally(groups, isDry) {
  const count = (name) => groups.reduce((sum, group) => sum + (outcomeOf(group) === name ? group.ids.length : 0), 0);
  const parts = Object.entries(OUTCOMES).map(([name, [tone, label]]) => ({ tone, label, count: count(name) })).filter((it) => it.count);
  const share = ({ tone, count }) => portion(tone, count);
  return {
    words: [
      h("strong", {}, plural(parts.reduce((sum, it) => sum + it.count, 0), "target")),
      parts.map(({ tone, label, count }) => status(tone, `${number(count)} ${label.toLowerCase()}`)),
      isDry && prospect(groups),
    ],
    shares: parts.map(share),
  };
}

function ranked(groups) {
  for (const group of groups) {
    group.ids.sort(compare);
    group.states = statesOf(group.value);
  }
  const rank = (group) => 2 * Object.keys(OUTCOMES).indexOf(outcomeOf(group)) - Boolean(group.states && isChanged(group.states));
  return groups.sort((a, b) => rank(a) - rank(b) || b.ids.length - a.ids.length || compare(a.ids[0], b.ids[0]));
}

/** A whole id stands for that minion alone, though others' ids contain it. */
function narrow(groups, wanted) {
  const isWhole = groups.some(({ ids }) => ids.includes(wanted));
  const fits = (id) => (isWhole ? id === wanted : id.includes(wanted));
  return groups.map((group) => [group, group.ids.filter(fits)]).filter(([, ids]) => ids.length);
}

/** What can be done about a job. Its `show(job)` keeps it up to date. */
function actions(problem, reload) {
  let shown;
  const onclick = () => stop(shown).then(reload, (error) => problem.say(error.message));
  const [halt, retry] = [h("button", { onclick }, "Stop…"), h("a.button", {}, "Run again on the failed or missing…")];
  const show = (job) => {
    shown = job;
    const ids = idsWith(job.groups, (group) => !isOpen(group) && outcomeOf(group) !== "returned").sort(compare);
    halt.hidden = job.started_by === "runner" || !job.groups.some(isOpen);
    retry.hidden = job.started_by === "runner" || !ids.length;
    retry.href = again(job, exactly(ids));
  };
  return Object.assign(h(".bar", {}, retry, halt), { show });
}

/** `onjob` is given the job each time that it has been read. */
export function results(jid, { signal, minion, onjob, onfilter, key }) {
  let [groups, drawn, most] = [[], new Map(), GROUPS_AT_ONCE];
  const [words, meter, list, problem] = [h(".tally", { role: "status" }), h(".meter"), h(".stack"), notice()];
  const oninput = () => (draw(), onfilter?.(filter.value));
  const filter = input("Filter by minion", minion, { placeholder: "Filter by minion", "data-key": key, oninput });
  function draw() {
    const [matching, former] = [narrow(groups, filter.value.trim()), drawn];
    drawn = new Map();
    for (const [group, ids] of matching.slice(0, most)) {
      // A return never changes, so any one minion of a group tells which it is.
      const known = group.ids.map((id) => `${group.status}/${id}`).find((name) => former.has(name));
      const element = former.get(known) ?? showGroup(jid, group, drawn.size < OPEN_GROUPS && group.status === "returned");
      element.setIds(ids);
      drawn.set(known ?? `${group.status}/${ids[0]}`, element);
    }
    const onclick = () => ((most += GROUPS_AT_ONCE), draw());
    const more = matching.length > most && h("button", { onclick }, `Show more (${plural(matching.length - most, "result")} left)`);
    const wanted = [...drawn.values(), more, !matching.length && empty("No target matches the filter")].filter(Boolean);
    if (wanted.length !== list.children.length || wanted.some((it, place) => it !== list.children[place])) fill(list, wanted);
  }
  function show(job) {
    bar.hidden = meter.hidden = !job;
    if (!job) return fill(list, empty("There is no such job", "It has left the history, or your permissions do not cover it."));
    groups = ranked(job.groups);
    const counted = tally(groups, dryWord(job) || job.fun === "state.test");
    fill(words, counted.words);
    fill(meter, counted.shares);
    buttons.show(job);
    draw();
    onjob?.(job);
  }
  const refusal = notice();
  const buttons = actions(refusal, () => (refusal.say(null), reload()));
  const bar = h(".bar", { hidden: true }, words, buttons, filter);
  const tags = { test: (tag) => tag.includes(jid) };
  const load = (signal) => get(`jobs/${encodeURIComponent(jid)}`, {}, signal);
  const reload = keepFresh({ signal, tags, seconds: () => (groups.some(isOpen) ? 2 : 300), load, show, problem });
  return h("section.stack", { "aria-label": "Results" }, problem, refusal, bar, meter, list);
}
