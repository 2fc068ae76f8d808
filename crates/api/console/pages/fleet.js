// Fleet: who is up, and what each minion is.

import { get } from "../api.js";
import { choice, code, empty, faint, fill, h, heading, input, notice, panel, status } from "../dom.js";
import { age, plural } from "../format.js";
import { Table, compare } from "../list.js";
import { keepFresh } from "../live.js";
import { link, remember } from "../place.js";
import { aim, exactly, targetControl } from "../target.js";
import { asText, isMap, showValue } from "../value.js";

const VERSIONS = ["brineversion", "saltversion"];
const USUAL_GRAINS = "osfinger, cpuarch, ipv4";
const TESTS = { all: () => true, up: ({ link }) => link, down: ({ link }) => !link };
const LINKS = { native: "Native", salt: "ZeroMQ" };

function version({ grains }) {
  const [brine, salt] = grains ?? [];
  return brine ? `Brine ${brine}` : salt ? `Salt ${salt}` : "";
}

function columns(names) {
  const grain = (title, place) => {
    const order = ({ grains }) => grains?.[VERSIONS.length + place] ?? "";
    return { title, width: "minmax(70px, 2fr)", cell: (it) => h("span", { title: order(it) }, order(it)), order };
  };
  return [
    { title: "Minion", width: "minmax(130px, 3fr)", cell: ({ id }) => code(id), order: ({ id }) => id },
    { title: "Status", width: "66px", cell: ({ link }) => (link ? status("good", "Up") : status("bad", "Down")), order: ({ link }) => +!!link },
    { title: "Last seen", width: "84px", cell: ({ seen }) => (seen ? age(seen) : faint("never")), order: ({ seen }) => -seen },
    { title: "Version", width: "92px", cell: version, order: version },
    { title: "Link", width: "62px", cell: ({ link }) => faint(LINKS[link]), order: ({ link }) => link ?? "" },
    ...names.map(grain),
  ];
}

const onOneLine = ([name, value]) => [name, Array.isArray(value) && value.length && !value.some(isMap) ? value.map(asText).join(", ") : value];

async function showMinion(details, id) {
  const body = h(".body.grains", { tabindex: 0 }, faint("Loading…"));
  const filter = input("Filter the grains", "", { placeholder: "Filter the grains", class: "mono grow" });
  details.show(id, h(".bar", {}, filter, h("a.button", { href: link("run", exactly([id])) }, "Run…")), body);
  try {
    const grains = await get(`fleet/${encodeURIComponent(id)}`);
    if (!grains) return fill(body, empty("No grains to show", "The master has none for this minion, or you may not run grains.items on it."));
    const all = Object.entries(grains).map(onOneLine).sort(([a], [b]) => compare(a, b));
    const fits = (entry) => asText(entry).toLowerCase().includes(filter.value.trim().toLowerCase());
    const draw = () => fill(body, all.some(fits) ? showValue(Object.fromEntries(all.filter(fits))) : empty("No grain matches"));
    filter.addEventListener("input", draw);
    draw();
  } catch (error) {
    fill(body, h("p.notice.bad", {}, error.message));
  }
}

export default function fleet({ parameters, signal }) {
  let [minions, shownNames] = [[], null];
  const [problem, about, runLink] = [notice(), faint(), h("a.button", {}, "Run on this target…")];
  const target = targetControl(parameters, signal, () => (remember(target.read()), reload()));
  const onchange = () => (remember({ grains: grains.value || "," }), reload());
  const grains = input("Grains to show", parameters.grains ?? USUAL_GRAINS, { size: 28, title: "Grains to show, with commas between", onchange });
  const presence = choice("Status", { all: "All", up: "Up", down: "Down" }, parameters.show, (show) => (remember({ show }), draw()));
  const details = panel("Grains", () => remember({ minion: null }));
  const open = ({ id }) => (remember({ minion: id }), table.select(id), showMinion(details, id));
  const table = new Table({ label: "Minions", signal, columns: columns([]), key: ({ id }) => id, open });
  function draw() {
    const shown = minions.filter(TESTS[presence.value]);
    const none = minions.length || target.read().tgt
      ? empty("No minion matches")
      : empty("No minions yet", "They appear once their ", h("a", { href: link("keys") }, "keys"), " are accepted, if your permissions cover them.");
    const ids = presence.value === "all" ? null : shown.map(({ id }) => id);
    aim(runLink, target.read(), ids);
    runLink.textContent = ids ? `Run on the ${plural(ids.length, "minion")} shown…` : "Run on this target…";
    table.show(shown, !shown.length && none);
  }
  async function load(signal) {
    const names = grains.value.split(",").map((name) => name.trim()).filter(Boolean);
    return [names, await get("fleet", { ...target.read(), grains: [...VERSIONS, ...names].join() }, signal)];
  }
  function show([names, found]) {
    if (shownNames !== (shownNames = names.join())) table.setColumns(columns(names));
    minions = found.sort((a, b) => compare(a.id, b.id));
    const hidden = minions.filter(({ grains }) => !grains).length;
    fill(about, plural(minions.length, "minion"), hidden > 0 && `. You may not read the grains of ${hidden}.`);
    presence.count((name) => minions.filter(TESTS[name]).length);
    draw();
  }
  const fail = () => (minions = [], aim(runLink, {}, []), table.show([], null));
  const reload = keepFresh({ signal, tags: /^salt\/(key|presence\/change|minion\/.*\/start)$/, seconds: () => 10, load, show, fail, problem });
  if (parameters.minion) open({ id: parameters.minion });
  const chosen = h("label.bar", {}, faint("Grains"), grains);
  return [heading("Fleet", about, runLink), h(".bar", {}, target, presence, chosen), problem, h(".split", {}, table.element, details)];
}
