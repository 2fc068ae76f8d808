// Run: a target, a function, and its results. Only submitting the form starts a job.

import { disabled, get, post } from "../api.js";
import { dryWord, hasDryRun, paceInWords, withoutDryRun } from "../calls.js";
import { functionControl } from "../completion.js";
import { ask } from "../dialog.js";
import { badge, code, faint, field, fill, firstClickOnly, h, heading, input, notice } from "../dom.js";
import { number, plural } from "../format.js";
import { keepFresh } from "../live.js";
import { link, remember } from "../place.js";
import { doubtsAbout, noteRun } from "../rehearsal.js";
import { results } from "../results.js";
import { targetControl } from "../target.js";

/** A job for more minions than this is confirmed first. */
const MANY = 10;
/** A longer list would not fit in a request's address. */
const IDS_AT_ONCE = 200;

async function matches({ tgt, tgt_type }, signal) {
  const ids = tgt_type === "list" ? [...new Set(tgt.split(","))] : [tgt];
  const found = { count: 0, up: 0, first: null };
  for (let start = 0; start < ids.length; start += IDS_AT_ONCE) {
    const { count, up, first } = await get("matches", { tgt: ids.slice(start, start + IDS_AT_ONCE).join(), tgt_type }, signal);
    Object.assign(found, { count: found.count + count, up: found.up + up, first: found.first ?? first });
  }
  return found;
}

function showMatches(found) {
  if (!found) return faint("The minions that match appear here.");
  const { count, up, first } = found;
  if (!count) return h("span.toned.changed", {}, "No minion matches.");
  const chips = first.map(({ id, up }) => h(up ? "span.chip" : "span.chip.idle", { title: !up && "Down" }, id));
  const down = count > up && faint(`, of which ${number(count - up)} ${count - up === 1 ? "is" : "are"} down and will not get the job`);
  return [h("p", {}, h("strong", {}, plural(count, "minion")), down), h(".chips", {}, chips)];
}

/** Whether to go on with a run that is not dry. */
async function isConfirmed(job) {
  const { count, up } = await matches(job);
  const doubts = count && hasDryRun(job.fun) ? await doubtsAbout(job, up) : [];
  if (count <= MANY && !doubts.length) return true;
  const content = [h("pre", {}, `${job.fun} ${job.line}`), h("p.cut", {}, "Target: ", code(job.tgt)), doubts.map((it) => h("p.notice.changed", {}, it))];
  return ask(`Run on ${plural(count, "minion")}?`, content, "Run");
}

/** The results of the last job that the form started. */
function lastJob(signal) {
  let shown;
  const [element, outdated] = [h(".stack"), badge("changed", "The form has changed since")];
  signal.addEventListener("abort", () => shown?.abort());
  function follow(jid) {
    shown?.abort();
    if (signal.aborted) return;
    shown = new AbortController();
    const [name, dry] = [h("h2.cut"), Object.assign(badge("busy", "Dry run"), { hidden: true })];
    const onjob = (job) => {
      if (!name.firstChild) fill(name, code(`${job.fun} ${withoutDryRun(job)}`.trim()), faint(" on "), code(job.tgt));
      dry.hidden = !dryWord(job);
    };
    const title = h(".bar.last", {}, name, dry, outdated, h("a.mono", { href: link(`jobs/${jid}`) }, jid));
    fill(element, title, results(jid, { signal: shown.signal, onjob }));
  }
  return Object.assign(element, { follow, setOutdated: (is) => void (outdated.hidden = !is) });
}

/** Enter in the target goes on to the function, and a key that is held down runs nothing twice. */
function guardEnter(event, target, next) {
  const isInTarget = target.contains(event.target);
  if (event.key !== "Enter" || !(isInTarget || event.repeat)) return;
  event.preventDefault();
  if (isInTarget) next.focus();
}

export default function run({ parameters, session, signal }) {
  const obstacle = disabled(session, "local_async", "Running jobs");
  const [problem, warning, outcome, preview] = [notice(), notice("changed"), lastJob(signal), h(".stack.preview", { role: "status" })];
  const target = targetControl(parameters, signal, () => (changed(), reload()));
  const fun = functionControl(parameters.fun, changed);
  const line = input("Arguments", parameters.line, { placeholder: "As on the command line: one key=value", oninput: changed });
  const batch = input("Batch", parameters.batch, { placeholder: "all", title: "How many at a time, such as 5 or 10%", oninput: changed });
  const first = h("button.primary", { onclick: firstClickOnly() });
  const [apply, hint] = [h("button", { type: "button", onclick: firstClickOnly(() => start(false)) }, "Apply"), faint()];
  const read = () => ({ ...target.read(), fun: fun.box.value.trim(), line: line.value, batch: batch.value.trim() || undefined });
  // Only a link from an earlier job has these.
  const pace = () => (read().batch ? { batch_wait: Number(parameters.batch_wait) || undefined, failhard: Boolean(parameters.failhard) || undefined } : {});
  let [started, isBusy] = [parameters.edited ? null : JSON.stringify(read()), false];
  const isEdited = () => outcome.hasChildNodes() && started !== JSON.stringify(read());
  function adjust() {
    const [canBeDry, paced] = [hasDryRun(read().fun), paceInWords(pace())];
    [first.textContent, apply.hidden] = [canBeDry ? "Dry run" : "Run", !canBeDry];
    fill(hint, canBeDry && "A dry run shows what would change, and changes nothing. ", paced && `In batches, ${paced}.`);
    first.disabled = apply.disabled = Boolean(obstacle);
    outcome.setOutdated(isEdited());
  }
  function changed() {
    remember({ ...read(), edited: isEdited() });
    adjust();
  }
  async function start(isDry) {
    const job = read();
    if (!job.tgt || !job.fun) return problem.say("Give a target and a function.");
    if (!isDry && dryWord(job)) return problem.say(`With ${dryWord(job)} in Arguments, Apply would change nothing. Remove it, or press Dry run.`);
    if (isBusy) return;
    isBusy = true;
    problem.say(null);
    try {
      if (!isDry && !(await isConfirmed(job))) return;
      const jid = await post("api/jobs", { ...job, ...pace(), ...(isDry && { line: withoutDryRun(job), kwarg: { test: true } }) });
      if (!jid) return problem.say("No minions matched the target, so nothing was run.");
      noteRun(job, jid, isDry);
      started = JSON.stringify(job);
      outcome.follow(jid);
      if (!signal.aborted) remember({ job: jid }), changed();
    } catch (error) {
      problem.say(error.isUnreachable ? `${error.message} Look under Jobs before you try again: the job may have started.` : error.message);
    } finally {
      isBusy = false;
    }
  }
  const load = async (signal) => target.read().tgt && matches(target.read(), signal);
  const fail = (error) => fill(preview, h("span.toned.bad", {}, error.message));
  const reload = keepFresh({ signal, tags: /^salt\/key$/, load, show: (found) => fill(preview, showMatches(found)), fail });
  if (parameters.job) outcome.follow(parameters.job);
  warning.say(obstacle);
  adjust();
  target.querySelector("input").toggleAttribute("data-first", !parameters.job);
  const call = h(".call", {}, field("Function", fun.element), field("Arguments", line), field("Batch", batch));
  const onsubmit = (event) => (event.preventDefault(), start(hasDryRun(read().fun)));
  const onkeydown = (event) => guardEnter(event, target, fun.box);
  const form = h("form.card.stack", { "aria-label": "Job", onsubmit, onkeydown }, h(".field", {}, h("span", {}, "Target"), target), preview, call, h(".bar", {}, first, apply, hint));
  return [heading("Run"), warning, h(".composer", {}, form, fun.help), problem, outcome];
}
