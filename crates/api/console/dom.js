// Builds elements. A string only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** `h("a.chip", {href, onclick}, "text")`. An attribute or a child that is null or false is left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of present(children)) element.append(child);
  return element;
}

export function icon(outline) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", outline);
  return fill(svg, path);
}

export const faint = (...text) => h("span.faint", {}, text);
export const code = (...text) => h("code", {}, text);
export const status = (tone, text) => h(`span.status.${tone}`, {}, text);
export const badge = (tone, text) => h(`span.badge.${tone}`, {}, text);
export const empty = (title, ...hint) => h(".empty", {}, h("strong", {}, title), h("p", {}, hint));
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
export const heading = (title, ...rest) => h("header.heading", {}, h("h1", {}, title), rest);

/** For `onclick`, so that a double click does not act twice. */
export const firstClickOnly = (work) => (event) => (event.detail > 1 ? event.preventDefault() : work?.(event));

/** A part of a `.meter`. */
export function portion(tone, size) {
  const element = h(`span.${tone}`);
  element.style.flexGrow = size;
  return element;
}

export function input(label, value, attributes) {
  const plain = { "aria-label": label, autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return Object.assign(h("input.mono", { ...plain, ...attributes }), { value: value ?? "" });
}

/** A line that is hidden until it is told something. */
export function notice(tone = "bad") {
  const element = h(`p.notice.${tone}`, { role: tone === "bad" ? "alert" : "status", hidden: true });
  return Object.assign(element, { say: (text) => void (fill(element, text).hidden = !text) });
}

/** Buttons of which one is pressed. `choices` maps values to labels. */
export function choice(label, choices, value, onchoose) {
  const element = h(".joined", { role: "group", "aria-label": label });
  const buttons = Object.entries(choices).map(([own, text]) => {
    const [count, onclick] = [faint(), () => (element.choose(own), onchoose(own))];
    count.hidden = true;
    return { own, count, button: h("button", { type: "button", onclick }, text, count) };
  });
  element.choose = (chosen) => {
    element.value = chosen;
    for (const { own, button } of buttons) button.setAttribute("aria-pressed", own === chosen);
  };
  element.count = (of) => buttons.forEach(({ own, count }) => (fill(count, of(own).toLocaleString("en")).hidden = false));
  element.choose(Object.hasOwn(choices, value) ? value : buttons[0].own);
  return fill(element, buttons.map(({ button }) => button));
}

/** Details beside a table. It is hidden until it is shown something. */
export function panel(label, onclose) {
  const element = h("aside.card.panel", { "aria-label": label, hidden: true });
  const onclick = () => ((element.hidden = true), onclose?.());
  const close = h("button.plain.small", { "aria-label": "Close", "data-key": "Escape", onclick }, icon("M4 4l8 8M12 4l-8 8"));
  element.show = (title, ...content) => {
    fill(element, h("header", {}, h("h2.mono", {}, title), close), content).hidden = false;
  };
  return element;
}

/** `content` is called when it is first opened. */
export function disclosure(selector, summary, content, isOpen) {
  const element = h(`details${selector}`, {}, summary);
  const build = () => element.open && element.children.length === 1 && element.append(content());
  element.addEventListener("toggle", build);
  element.open = isOpen;
  build();
  return element;
}

export function debounced(work, signal) {
  let timer;
  signal.addEventListener("abort", () => clearTimeout(timer));
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, 200);
  };
}
