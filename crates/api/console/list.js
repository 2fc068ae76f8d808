// A table of any length, of which only the rows in view exist.

import { fill, h } from "./dom.js";

/** As in parts.css. */
const ROW_PIXELS = 34;
const SPARE_ROWS = 8;
const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: 15, PageUp: -15, End: Infinity, Home: -Infinity };

export const compare = new Intl.Collator("en", { numeric: true }).compare;

const titleIfCut = ({ target }) => (target.title = target.scrollWidth > target.clientWidth ? target.textContent : "");

/**
 * A column has a `title`, a `width`, a `cell(item)`, and to be sortable an `order(item)`.
 * `key(item)` tells items apart, `open(item)` is for a click or Enter, and `onend()` for the last row in view.
 */
export class Table {
  #items = [];
  #drawn = new Map();
  #head = h(".row.head", { role: "row", "aria-rowindex": 1 });
  #rows = h(".rows", { role: "rowgroup" });
  #note = h("", {}, h(".empty", {}, "Loading…"));
  #options;
  #columns;
  #sorting;
  #selected;

  constructor(options) {
    this.#options = options;
    const attributes = { role: "grid", tabindex: 0, "aria-label": options.label, onscroll: () => this.#draw() };
    this.element = h(`.card.table${options.open ? ".opens" : ""}`, attributes, this.#head, this.#rows, this.#note);
    this.element.addEventListener("keydown", (event) => this.#press(event));
    const resizes = new ResizeObserver(() => this.#draw());
    resizes.observe(this.element);
    options.signal.addEventListener("abort", () => resizes.disconnect());
    this.setColumns(options.columns);
  }

  setColumns(columns) {
    [this.#columns, this.#sorting] = [columns, null];
    this.element.style.setProperty("--columns", columns.map(({ width }) => width).join(" "));
    const title = (column) =>
      column.order ? h("button", { onclick: (event) => this.#sort(column, event.target.parentNode) }, column.title) : column.title;
    fill(this.#head, columns.map((column) => h("", { role: "columnheader" }, title(column))));
    this.#drawn.clear();
    fill(this.#rows);
  }

  /** `note` is shown beneath the rows, or in place of them. */
  show(items, note) {
    this.#items = [...items];
    if (this.#sorting) {
      const { column, sign } = this.#sorting;
      const order = (a, b) => (typeof a === "number" ? a - b : compare(a, b));
      this.#items.sort((a, b) => sign * order(column.order(a), column.order(b)));
    }
    this.#rows.style.height = `${items.length * ROW_PIXELS}px`;
    this.element.setAttribute("aria-rowcount", items.length + 1);
    if (note !== undefined) fill(this.#note, note);
    this.#draw();
  }

  select(key) {
    this.#selected = key;
    this.#draw();
  }

  #sort(column, header) {
    const sign = this.#sorting?.column === column ? -this.#sorting.sign : 1;
    this.#sorting = { column, sign };
    for (const other of this.#head.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    this.show(this.#items);
  }

  #press(event) {
    if (event.target !== this.element || event.ctrlKey || event.metaKey || event.altKey || !this.#items.length) return;
    const index = this.#items.findIndex((item) => this.#options.key(item) === this.#selected);
    if (event.key === "Enter" && index >= 0) this.#options.open?.(this.#items[index]);
    else if (Object.hasOwn(STEPS, event.key)) {
      const next = Math.max(0, Math.min(this.#items.length - 1, index + STEPS[event.key]));
      const { scrollTop, clientHeight } = this.element;
      this.element.scrollTop = Math.max(Math.min(scrollTop, next * ROW_PIXELS), (next + 2) * ROW_PIXELS - clientHeight);
      this.select(this.#options.key(this.#items[next]));
    } else return;
    event.preventDefault();
  }

  /** A row whose item is unchanged stays, with any selection or focus in it. */
  #draw() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const end = Math.min(this.#items.length, Math.ceil((scrollTop + clientHeight) / ROW_PIXELS) + SPARE_ROWS);
    const drawn = new Map();
    this.element.removeAttribute("aria-activedescendant");
    for (let index = first; index < end; index++) {
      const item = this.#items[index];
      const version = this.#options.version?.(item) ?? JSON.stringify(item);
      const row = this.#drawn.get(version) ?? this.#row(item);
      const isSelected = this.#options.key(item) === this.#selected;
      Object.assign(row, { id: `row-${index}`, ariaRowIndex: index + 2, ariaSelected: isSelected });
      row.style.top = `${index * ROW_PIXELS}px`;
      if (isSelected) this.element.setAttribute("aria-activedescendant", row.id);
      drawn.set(version, row);
    }
    for (const [version, row] of this.#drawn) if (!drawn.has(version)) row.remove();
    [...drawn.values()].forEach((row, place) => {
      if (this.#rows.children[place] !== row) this.#rows.insertBefore(row, this.#rows.children[place] ?? null);
    });
    this.#drawn = drawn;
    if (end > 0 && end === this.#items.length) this.#options.onend?.();
  }

  #row(item) {
    const onclick = (event) => {
      if (event.target.closest("a, button") || String(getSelection())) return;
      this.select(this.#options.key(item));
      this.#options.open?.(item);
    };
    const cells = this.#columns.map(({ cell }) => h("", { role: "gridcell", onmouseenter: titleIfCut }, cell(item)));
    return h(".row", { role: "row", onclick }, cells);
  }
}
