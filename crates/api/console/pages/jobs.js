// Jobs: the history, newest first, and one job.

import { get } from "../api.js";
import { again, paceInWords } from "../calls.js";
import { badge, code, debounced, empty, faint, fill, h, heading, input, notice, status } from "../dom.js";
import { age, moment, number } from "../format.js";
import { Table } from "../list.js";
import { keepFresh } from "../live.js";
import { go, link, remember } from "../place.js";
import { results } from "../results.js";

const STARTERS = { schedule: "schedule", minion: "salt-call", runner: "on the master" };
/** A row that only scrolls past is not counted. */
const DWELL_MS = 120;
const RECOUNT_MS = 2000;

function showTally({ targets, open, returned, failed }) {
  const missing = targets - returned - open;
  if (open) return status("busy", `${number(returned)} of ${number(targets)} returned`);
  if (failed) return status("bad", `${number(failed)} of ${number(targets)} failed`);
  return missing ? status("changed", `${number(missing)} of ${number(targets)} missing`) : status("good", `${number(returned)} returned`);
}

/** One count is asked for at a time, which leaves the browser's few connections to the rest. */
let turn = Promise.resolve();

/** It is counted while its row is in view, until the job is over. */
function tally(jid, finished) {
  const cell = h("span");
  const later = (milliseconds) => setTimeout(() => (turn = turn.then(count)), milliseconds);
  async function count() {
    if (!cell.isConnected) return;
    const counts = document.hidden ? undefined : await get(`tallies/${jid}`).catch(() => undefined);
    if (counts !== undefined) fill(cell, counts && showTally(counts));
    if (counts === undefined || counts?.open) later(RECOUNT_MS);
    else finished.set(jid, cell);
  }
  return finished.get(jid) ?? (later(DWELL_MS), cell);
}

const starter = (job) => STARTERS[job.started_by] && badge("idle", STARTERS[job.started_by]);

const columns = (finished) => [
  {
    title: "Function",
    width: "minmax(130px, 3fr)",
    cell: ({ jid, fun, line }) => h("a", { href: link(`jobs/${jid}`), tabindex: -1 }, code(fun, " ", faint(line))),
  },
  { title: "Outcome", width: "minmax(150px, 190px)", cell: ({ jid }) => tally(jid, finished) },
  { title: "Target", width: "minmax(100px, 2fr)", cell: ({ tgt }) => code(tgt) },
  { title: "User", width: "minmax(100px, 1.2fr)", cell: (job) => [job.user, " ", starter(job)] },
  { title: "Started", width: "156px", cell: ({ time }) => faint(moment(time)) },
];

function history({ parameters, signal }) {
  let [jobs, next, searched, isLoading] = [[], null, null, false];
  const problem = notice();
  const oninput = debounced(() => (remember({ search: search.value }), reload()), signal);
  const search = input("Search", parameters.search, { class: "mono grow", placeholder: "Search by function, argument, target, user or job id", "data-key": "/", oninput });
  const open = ({ jid }) => go(link(`jobs/${jid}`));
  const table = new Table({ label: "Jobs", signal, columns: columns(new Map()), key: ({ jid }) => jid, open, onend: older });
  function draw() {
    const none = searched ? empty("No job matches") : empty("No jobs yet", "Those that your permissions cover appear here.");
    table.show(jobs, next ? h(".empty", {}, h("p", {}, h("button", { onclick: older }, "Look further back"))) : !jobs.length && none);
  }
  async function older() {
    if (!next || isLoading) return;
    const before = next;
    isLoading = true;
    const page = await get("jobs", { before, search: searched }, signal).catch((error) => problem.say(error.message));
    isLoading = false;
    if (!page || before !== next) return;
    [jobs, next] = [[...jobs, ...page.jobs], page.next];
    draw();
  }
  /** Older pages are kept, if the newest one reaches them. */
  function show([words, page]) {
    const joins = words === searched && page.next && jobs.some(({ jid }) => jid === page.next);
    [jobs, next] = joins ? [[...page.jobs, ...jobs.filter(({ jid }) => jid < page.next)], next] : [page.jobs, page.next];
    searched = words;
    draw();
  }
  const load = async (signal) => [search.value, await get("jobs", { search: search.value }, signal)];
  const reload = keepFresh({ signal, tags: /^salt\/(job|run|wheel)\/[^/]+\/(new|ret)/, load, show, problem });
  return [heading("Jobs", faint("Newest first")), h(".bar", {}, search), problem, h(".split", {}, table.element)];
}

function oneJob({ item: jid, parameters, signal }) {
  const [title, facts] = [h("header.heading"), h("dl.card.facts", { hidden: true })];
  const name = (text) => h("h1", {}, h("a", { href: link("jobs") }, "Jobs"), faint(" / "), text);
  function onjob(job) {
    if (!facts.hidden) return;
    const { fun, line, tgt, tgt_type, pace } = job;
    const repeat = job.started_by !== "runner" && h("a.button", { href: again(job) }, "Run again…");
    const known = {
      Target: [code(tgt), " ", faint(tgt_type)],
      Arguments: line ? code(line) : faint("none"),
      ...(pace && { Batch: [code(pace.batch), " ", faint(paceInWords(pace))] }),
      User: [job.user, " ", starter(job)],
      Started: [moment(job.time), " ", age(job.time)],
      "Job id": code(job.jid),
    };
    fill(title, name(fun), faint(), repeat);
    fill(facts, Object.entries(known).map(([term, value]) => h("", {}, h("dt", {}, term), h("dd", {}, value)))).hidden = false;
    document.title = `${fun} · Brine`;
  }
  const onfilter = (minion) => remember({ minion });
  return [fill(title, name(jid)), facts, results(jid, { signal, minion: parameters.minion, onjob, onfilter, key: "/" })];
}

export default (place) => (place.item ? oneJob(place) : history(place));
