// Run: a target, a function, and its results. Only submitting the form starts a job.

import { disabled, get, post } from "../api.js";
import { functionControl } from "../completion.js";
import { ask } from "../dialog.js";
import { badge, code, faint, field, fill, h, heading, input, notice } from "../dom.js";
import { number, plural } from "../format.js";
import { keepFresh } from "../live.js";
import { link, remember } from "../place.js";
import { results } from "../results.js";
import { targetControl } from "../target.js";

/** These take `test=True`. */
const HAS_DRY_RUN = /^state\.(apply|highstate|sls|sls_id|single|top)$/;
/** A job for more minions than this is confirmed first. */
const MANY = 10;

/** For the form, whose buttons say whether a run is dry. */
export const withoutDryRun = (fun, line) => (HAS_DRY_RUN.test(fun) ? line.replace(/(^| )test=True$/, "") : line);

function showMatches(found) {
  if (!found) return faint("The minions that match appear here.");
  const { count, up, first } = found;
  if (!count) return h("span.toned.changed", {}, "No minion matches.");
  const chips = first.map(({ id, up }) => h(up ? "span.chip" : "span.chip.idle", { title: !up && "Down" }, id));
  const down = count > up && faint(`, of which ${number(count - up)} ${count - up === 1 ? "is" : "are"} down and will not get the job`);
  return [h("p", {}, h("strong", {}, plural(count, "minion")), down), h(".chips", {}, chips)];
}

/** Whether to go on with a run that is not dry. */
async function isConfirmed(job, lacksDryRun) {
  const { count } = await get("matches", { tgt: job.tgt, tgt_type: job.tgt_type });
  if (!count || (count <= MANY && !lacksDryRun)) return true;
  const content = [h("pre", {}, `${job.fun} ${job.line}`), h("p", {}, "Target: ", code(job.tgt)), lacksDryRun && h("p.notice.changed", {}, "You have not tried this as a dry run.")];
  return ask(`Run on ${plural(count, "minion")}?`, content, "Run");
}

export default function run({ parameters, session, signal }) {
  let [rehearsed, shown, isBusy] = [null, null, false];
  const obstacle = disabled(session, "local_async", "Running jobs");
  const [problem, warning, outcome, preview] = [notice(), notice("changed"), h(".stack"), h(".stack.preview", { role: "status" })];
  const target = targetControl(parameters, signal, () => (changed(), reload()));
  const fun = functionControl(parameters.fun, changed);
  const line = input("Arguments", parameters.line, { placeholder: "As on the command line: one key=value", oninput: changed });
  const batch = input("Batch", parameters.batch, { placeholder: "all", title: "How many at a time, such as 5 or 10%", oninput: changed });
  const [first, apply] = [h("button.primary"), h("button", { type: "button", onclick: () => start(false) }, "Apply")];
  const hint = faint();
  const read = () => ({ ...target.read(), fun: fun.box.value.trim(), line: line.value, batch: batch.value.trim() || undefined });
  const hasDryRun = () => HAS_DRY_RUN.test(read().fun);
  function adjust() {
    [first.textContent, apply.hidden] = [hasDryRun() ? "Dry run" : "Run", !hasDryRun()];
    hint.textContent = hasDryRun() ? "A dry run shows what would change, and changes nothing." : "";
    first.disabled = apply.disabled = Boolean(obstacle);
  }
  function changed() {
    remember(read());
    adjust();
  }
  function follow(jid, isDry) {
    shown?.abort();
    shown = new AbortController();
    const title = h(".bar", {}, h("h2", {}, "Job ", h("a.mono", { href: link(`jobs/${jid}`) }, jid)), isDry && badge("busy", "Dry run"));
    fill(outcome, title, results(jid, { signal: shown.signal }));
  }
  async function start(isDry) {
    const job = read();
    if (!job.tgt || !job.fun) return problem.say("Give a target and a function.");
    if (isBusy) return;
    isBusy = true;
    problem.say(null);
    try {
      if (!isDry && !(await isConfirmed(job, hasDryRun() && rehearsed !== JSON.stringify(job)))) return;
      const jid = await post("api/jobs", { ...job, kwarg: isDry ? { test: true } : {} });
      if (!jid) return problem.say("No minions matched the target, so nothing was run.");
      rehearsed = isDry ? JSON.stringify(job) : null;
      if (!signal.aborted) follow(jid, isDry);
    } catch (error) {
      problem.say(error.isUnreachable ? `${error.message} Look under Jobs before you try again: the job may have started.` : error.message);
    } finally {
      isBusy = false;
    }
  }
  const load = async (signal) => target.read().tgt && get("matches", target.read(), signal);
  const fail = (error) => fill(preview, h("span.toned.bad", {}, error.message));
  const reload = keepFresh({ signal, tags: /^salt\/key$/, load, show: (found) => fill(preview, showMatches(found)), fail });
  signal.addEventListener("abort", () => shown?.abort());
  warning.say(obstacle);
  adjust();
  const call = h(".call", {}, field("Function", fun.element), field("Arguments", line), field("Batch", batch));
  const onsubmit = (event) => (event.preventDefault(), start(hasDryRun()));
  const form = h("form.card.stack", { "aria-label": "Job", onsubmit }, h(".field", {}, h("span", {}, "Target"), target), preview, call, h(".bar", {}, first, apply, hint));
  return [heading("Run"), warning, h(".composer", {}, form, fun.help), problem, outcome];
}
