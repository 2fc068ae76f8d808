// A job's results as they arrive, with identical ones together.

import { get } from "./api.js";
import { disclosure, empty, faint, fill, h, input, notice, portion, status } from "./dom.js";
import { number, plural } from "./format.js";
import { compare } from "./list.js";
import { keepFresh } from "./live.js";
import { link } from "./place.js";
import { isChanged, showStates, statesOf, summarize } from "./states.js";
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

const outcomeOf = (group) => (group.retcode ? "failed" : group.status);

const chip = (id) => h("a.chip", { href: link("fleet", { minion: id }) }, id);

function showReturn(value) {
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
function showGroup(jid, group, isOpen) {
  const [tone, label] = OUTCOMES[outcomeOf(group)];
  const chips = h("span.chips");
  const about = group.states ? summarize(group.states) : group.retcode ? faint(`exit code ${group.retcode}`) : null;
  const summary = h("summary", {}, status(tone, label), chips, about);
  const element = disclosure(".card.group", summary, () => inside(jid, group), isOpen);
  let named;
  element.setIds = (ids) => {
    if (named === (named = ids.join("/"))) return;
    const onclick = () => fill(chips, inSteps(ids, chip));
    const more = ids.length > NAMED_IDS && h("button.plain.small", { onclick }, `and ${number(ids.length - NAMED_IDS)} more`);
    fill(chips, ids.slice(0, NAMED_IDS).map(chip), more);
  };
  return element;
}

function tally(groups) {
  const count = (name) => groups.reduce((sum, group) => sum + (outcomeOf(group) === name ? group.ids.length : 0), 0);
  const parts = Object.entries(OUTCOMES).map(([name, [tone, label]]) => ({ tone, label, count: count(name) })).filter((it) => it.count);
  const share = ({ tone, count }) => portion(tone, count);
  return {
    words: [
      h("strong", {}, plural(parts.reduce((sum, it) => sum + it.count, 0), "target")),
      parts.map(({ tone, label, count }) => status(tone, `${number(count)} ${label.toLowerCase()}`)),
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

/** `onjob` is given the job each time that it has been read. */
export function results(jid, { signal, minion, onjob, onfilter, key }) {
  let [groups, drawn, most] = [[], new Map(), GROUPS_AT_ONCE];
  const [words, meter, list, problem] = [h(".tally", { role: "status" }), h(".meter"), h(".stack"), notice()];
  const oninput = () => (draw(), onfilter?.(filter.value));
  const filter = input("Filter by minion", minion, { placeholder: "Filter by minion", "data-key": key, oninput });
  function draw() {
    const narrowed = groups.map((group) => [group, group.ids.filter((id) => id.includes(filter.value.trim()))]);
    const [matching, former] = [narrowed.filter(([, ids]) => ids.length), drawn];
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
    const counted = tally(groups);
    fill(words, counted.words);
    fill(meter, counted.shares);
    draw();
    onjob?.(job);
  }
  const bar = h(".bar", { hidden: true }, words, filter);
  const tags = { test: (tag) => tag.includes(jid) };
  const isOpen = () => groups.some((group) => OUTCOMES[group.status][0] === "busy");
  const load = (signal) => get(`jobs/${encodeURIComponent(jid)}`, {}, signal);
  keepFresh({ signal, tags, seconds: () => (isOpen() ? 2 : 300), load, show, problem });
  return h("section.stack", { "aria-label": "Results" }, problem, bar, meter, list);
}
