// The keyboard. A control takes a key by naming it in `data-key`.

import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { go, link } from "./place.js";

const CHORD_MS = 1500;
const GENERAL = [
  [["/"], "Filter or target"],
  [["j", "k"], "Next and previous row"],
  [["Enter"], "Open the row"],
  [["Esc"], "Leave a field, or close the details"],
  [["p"], "Pause the events"],
  [["t"], "Light or dark"],
  [["?"], "This list"],
];

export function showShortcuts(pages) {
  const all = [...Object.values(pages).map(({ key, title }) => [["g", key], `Go to ${title}`]), ...GENERAL];
  const entry = ([keys, meaning]) => [h("dt.chips", {}, keys.map((key) => h("kbd", {}, key))), h("dd", {}, meaning)];
  ask("Keyboard shortcuts", h("dl.pairs", {}, all.map(entry)));
}

export function listenForShortcuts(pages, signal) {
  let chordStart = -Infinity;
  const press = (event) => {
    const { key, target, timeStamp } = event;
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
    if (target.matches("input, select")) return void (key === "Escape" && target.closest("main").focus());
    const page = timeStamp - chordStart < CHORD_MS && Object.keys(pages).find((name) => pages[name].key === key);
    const control = [...document.querySelectorAll("[data-key]")].find((it) => it.dataset.key === key && it.offsetParent);
    const table = document.querySelector(".table");
    chordStart = key === "g" ? timeStamp : -Infinity;
    if (page) go(link(page)), document.querySelector("[data-first]")?.focus();
    else if (control?.matches("input")) control.focus(), control.select();
    else if (control) control.click();
    else if (table && table !== target && ["j", "k"].includes(key)) table.focus(), table.dispatchEvent(new KeyboardEvent("keydown", { key }));
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  // Ahead of a table, which would take the second key of `g j` for itself.
  const isChord = (event) => event.timeStamp - chordStart < CHORD_MS;
  document.addEventListener("keydown", (event) => isChord(event) && press(event), { signal, capture: true });
  document.addEventListener("keydown", press, { signal });
}
