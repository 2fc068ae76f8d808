// Drift: how each minion's last highstate went, and which states fail most.

import { get } from "../api.js";
import { badge, choice, code, empty, faint, fill, h, heading, notice, portion, status } from "../dom.js";
import { age, number, plural } from "../format.js";
import { Table, compare } from "../list.js";
import { keepFresh } from "../live.js";
import { go, link, remember } from "../place.js";
import { aim, exactly, targetControl } from "../target.js";

/** Worst first. Each has a tone, a name, and a name for a dry run. */
const VERDICTS = {
  failed: ["bad", "Failed", "Would fail"],
  changed: ["changed", "Changed", "Would change"],
  converged: ["good", "Converged", "Converged"],
  none: ["idle", "No highstate", "No dry run"],
};
const STARTERS = { master: "master", schedule: "schedule", minion: "salt-call" };

function verdictOf(run) {
  if (!run) return "none";
  return run.failed || run.error ? "failed" : run.changed ? "changed" : "converged";
}

const rank = ({ verdict }) => Object.keys(VERDICTS).indexOf(verdict);

const address = ({ id, run }) => (run ? link(`jobs/${run.jid}`, { minion: id }) : link("run", { ...exactly([id]), fun: "state.apply" }));

function detail({ run }) {
  if (!run) return null;
  if (run.error) return h("span.toned.bad", { title: run.error }, run.error);
  if (run.failed) return [`${number(run.failed)} failed `, h("code.faint", { title: run.failures.join(", ") }, run.failures.join(", "))];
  return run.changed ? [`${number(run.changed)} changed `, faint(`of ${number(run.states)}`)] : faint(plural(run.states, "state"));
}

const COLUMNS = [
  {
    title: "Minion",
    width: "minmax(150px, 2fr)",
    cell: (it) => [h("a", { href: address(it), tabindex: -1 }, code(it.id)), " ", !it.up && badge("idle", "down")],
    order: ({ id }) => id,
  },
  { title: "Result", width: "112px", cell: ({ verdict, label }) => status(VERDICTS[verdict][0], label), order: rank },
  { title: "States", width: "minmax(120px, 3fr)", cell: detail },
  { title: "When", width: "80px", cell: ({ run }) => run && age(run.time), order: ({ run }) => -(run?.time ?? 0) },
  { title: "Started by", width: "76px", cell: ({ run }) => faint(STARTERS[run?.started_by]), order: ({ run }) => run?.started_by ?? "" },
];

const nameOf = (state) => state.error ?? `${state.sls}:${state.id}:${state.function}${state.blocked ? ":blocked" : ""}`;

function tile(verdict, label, [count, total], isPressed, onclick) {
  const [tone] = VERDICTS[verdict];
  const share = faint(total ? `${Math.round((100 * count) / total)}%` : "");
  const meter = h("span.meter", {}, count > 0 && portion(tone, count / total));
  const attributes = { "aria-pressed": String(isPressed), "data-choice": verdict, onclick };
  return h(`button.tile.${tone}`, attributes, status(tone, label), h("strong", {}, number(count), share), meter);
}

function failingState(state, isPressed, onclick) {
  const name = state.error ? h("strong", {}, "No state ran") : h("strong.mono", {}, state.id);
  const title = h("span.bar", {}, name, badge(state.blocked ? "idle" : "bad", plural(state.minions.length, "minion")));
  const place = !state.error && faint(state.function, state.sls && ` in ${state.sls}`);
  const stderr = state.stderr ? h("pre.toned.bad", {}, state.stderr) : null;
  const attributes = { "aria-pressed": String(isPressed), "data-choice": nameOf(state), onclick };
  return h("button.failing", attributes, title, place, h("span", {}, state.error ?? state.comment), stderr);
}

export default function drift({ parameters, signal }) {
  let [found, chosen] = [{ minions: [], failing: [] }, parameters.show];
  const [problem, tiles, failing] = [notice(), h(".tiles"), h(".body")];
  const runLink = h("a.button", {}, "Run a highstate…");
  const target = targetControl(parameters, signal, () => (remember(target.read()), reload()));
  const kind = choice("Kind of run", { applied: "Applied", dry: "Dry runs" }, parameters.runs, (runs) => (remember({ runs }), reload()));
  const table = new Table({ label: "Last highstates", signal, columns: COLUMNS, key: ({ id }) => id, open: (it) => go(address(it)) });
  const labelOf = (verdict) => VERDICTS[verdict][kind.value === "dry" ? 2 : 1];
  const chooser = (name) => () => ((chosen = chosen === name ? null : name), remember({ show: chosen }), draw());
  function draw() {
    const focused = document.activeElement.dataset.choice;
    const minions = found.minions.map((it) => ({ ...it, verdict: verdictOf(it.run), label: labelOf(verdictOf(it.run)) }));
    const having = (verdict) => minions.filter((it) => it.verdict === verdict);
    const state = found.failing.find((it) => nameOf(it) === chosen);
    const shown = state ? state.minions.map((place) => minions[place]) : Object.hasOwn(VERDICTS, chosen) ? having(chosen) : minions;
    fill(tiles, Object.keys(VERDICTS).map((it) => tile(it, labelOf(it), [having(it).length, minions.length], it === chosen, chooser(it))));
    const states = found.failing.map((it) => failingState(it, it === state, chooser(nameOf(it))));
    fill(failing, states.length ? states : empty("No state is failing", "This counts the runs that your permissions cover."));
    const ids = shown === minions && shown.length ? null : shown.map(({ id }) => id).sort(compare);
    aim(runLink, target.read(), ids, { fun: "state.apply" });
    runLink.textContent = ids ? `Run a highstate on the ${plural(ids.length, "minion")} shown…` : "Run a highstate…";
    table.show(shown.toSorted((a, b) => rank(a) - rank(b) || compare(a.id, b.id)), !shown.length && empty("No minion matches"));
    if (focused) document.querySelector(`[data-choice="${CSS.escape(focused)}"]`)?.focus();
  }
  const load = (signal) => get("drift", { ...target.read(), dry: kind.value === "dry" }, signal);
  const show = (data) => ((found = data), draw());
  const reload = keepFresh({ signal, tags: /^salt\/job\/.*\/ret\//, load, show, fail: () => show({ minions: [], failing: [] }), problem });
  const side = h("aside.card.panel", { "aria-label": "Failing most" }, h("header", {}, h("h2", {}, "Failing most")), failing);
  const title = heading("Drift", faint("Each minion's last highstate"), runLink);
  return [title, h(".bar", {}, target, kind), problem, tiles, h(".split", {}, table.element, side)];
}
