// Completes the names of functions, and shows their help.

import { get } from "./api.js";
import { code, empty, faint, fill, h, input } from "./dom.js";

const MAX_OPTIONS = 10;

let functions;

/** Without them the form still works. */
const load = async () => (functions ??= await get("functions").then((all) => new Map(Object.entries(all)), () => null));

function matching(typed) {
  const names = [...(functions?.keys() ?? [])].filter((name) => name.includes(typed));
  return names.sort((a, b) => b.startsWith(typed) - a.startsWith(typed)).slice(0, MAX_OPTIONS);
}

function helpFor(name) {
  const known = functions?.get(name);
  if (!known && !/\.\w/.test(name)) return empty("Help appears here", "Type a function's name, such as test.ping or state.apply.");
  if (!known) return empty("Not a built-in function", "It can still run, if the minions have it from a module of your own.");
  const marked = (text) => text.split("`").map((part, place) => (place % 2 ? code(part) : part));
  const paragraph = (text) => (text.startsWith("    ") ? h("pre.diff", {}, h("span", {}, text.replace(/^ {4}/gm, ""))) : h("p", {}, marked(text)));
  const signature = h("pre", {}, h("strong", {}, name), faint(`(${known.params.join(", ")})`));
  const [description, ...rest] = known.doc.split(/\n{2,}/).map(paragraph);
  return [description, signature, rest];
}

export function functionControl(value, onchange) {
  const help = h("aside.card.stack.help", { "aria-label": "Help", tabindex: 0 });
  const options = h(".card.options", { id: "functions", role: "listbox", "aria-label": "Functions", hidden: true });
  const box = input("Function", value, { role: "combobox", "aria-controls": "functions", "aria-expanded": "false", placeholder: "test.ping" });
  let [names, active] = [[], 0];
  const choose = (name) => ((box.value = name), offer([]), onchange());
  function offer(offered, place = 0) {
    [names, active] = [offered, place];
    const option = (name, index) => {
      const attributes = { id: `function-${index}`, role: "option", "aria-selected": String(index === active) };
      const onmousedown = (event) => (event.preventDefault(), choose(name));
      return h("", { ...attributes, onmousedown }, code(name), functions.get(name).doc.split(/\.\s/)[0].replaceAll("`", ""));
    };
    fill(options, names.map(option)).hidden = !names.length;
    box.ariaExpanded = names.length > 0;
    box.setAttribute("aria-activedescendant", names.length ? `function-${active}` : "");
    fill(help, helpFor(names[active] ?? box.value.trim()));
  }
  box.addEventListener("input", () => (offer(box.value.trim() ? matching(box.value.trim()) : []), onchange()));
  box.addEventListener("blur", () => offer([]));
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!names.length) return;
    if (step) offer(names, (active + step + names.length) % names.length);
    else if (event.key === "Enter" || (event.key === "Tab" && !event.shiftKey)) choose(names[active]);
    else if (event.key === "Escape") offer([]);
    else return;
    if (event.key !== "Tab") event.preventDefault();
  });
  load().then(() => offer(box === document.activeElement && box.value ? matching(box.value.trim()) : []));
  return { box, help, element: h(".combo", {}, box, options) };
}
