// Events: the master's bus, from the moment that the page is opened.

import { parse } from "../api.js";
import { code, empty, faint, fill, h, heading, input, panel } from "../dom.js";
import { plural } from "../format.js";
import { Table } from "../list.js";
import { followEvents } from "../live.js";
import { remember } from "../place.js";
import { asText, isMap, showValue } from "../value.js";

const MAX_EVENTS = 2000;
const MAX_CHARACTERS = 32 << 20;
const DRAW_MS = 150;
const GIST_CHARACTERS = 200;
/** The tag or another column says these already. */
const NEEDLESS = ["_stamp", "jid", "cmd", "pub", "fun"];

/** Every word must fit: one with `*` as a glob on the tag, and any other as text anywhere. `-` negates. */
function matcher(filter) {
  const tests = filter.split(/\s+/).filter((word) => word && word !== "-").map((word) => {
    const [isNegated, wanted] = [word.startsWith("-"), word.replace(/^-/, "")];
    const escaped = wanted.replace(/[^\w*]/g, "\\$&");
    const pattern = wanted.includes("*") ? new RegExp(`^${escaped.replace(/\*+/g, ".*")}$`) : new RegExp(escaped, "i");
    return ({ tag, text }) => pattern.test(wanted.includes("*") ? tag : text) !== isNegated;
  });
  return (event) => tests.every((test) => test(event));
}

function gist({ text }) {
  const { data } = parse(text);
  if (!isMap(data)) return asText(data).slice(0, GIST_CHARACTERS);
  const rest = Object.entries(data).filter(([name]) => !NEEDLESS.includes(name)).map(([name, value]) => `${name}=${asText(value)}`);
  return code(data.fun ? `${asText(data.fun).slice(0, GIST_CHARACTERS)} ` : null, faint(rest.join(" ").slice(0, GIST_CHARACTERS)));
}

const COLUMNS = [
  { title: "Received", width: "92px", cell: ({ time }) => faint(time.toLocaleTimeString("sv"), `.${String(time.getMilliseconds()).padStart(3, "0")}`) },
  { title: "Tag", width: "minmax(400px, 1fr)", cell: ({ tag }) => h("code", { title: tag }, tag) },
  { title: "Data", width: "minmax(60px, 1.3fr)", cell: gist },
];

export default function events({ parameters, signal }) {
  let [kept, characters, received, frozen, timer, state] = [[], 0, 0, null, null, "Connecting"];
  const [about, details] = [h("span.faint"), panel("Event")];
  const open = ({ tag, text }) => details.show(tag, h(".body", { tabindex: 0 }, showValue(parse(text).data)));
  const key = ({ serial }) => serial;
  const table = new Table({ label: "Events", signal, columns: COLUMNS, key, version: key, open });
  const oninput = () => (remember({ filter: filter.value }), draw());
  const placeholder = "Filter, such as salt/job/*/ret/* web1 -test.ping";
  const filter = input("Filter", parameters.filter, { class: "mono grow", placeholder, "data-key": "/", oninput });
  const pause = h("button", { "data-key": "p", onclick: () => ((frozen = frozen ? null : [...kept]), draw()) });
  const clear = h("button", { onclick: () => (([kept, characters, frozen] = [[], 0, frozen && []]), draw()) }, "Clear");
  function draw() {
    const shown = (frozen ?? kept).filter(matcher(filter.value)).reverse();
    const none = kept.length ? empty("No event matches") : empty("Waiting for events", "Those that your permissions cover appear as they happen.");
    [timer, pause.textContent] = [null, frozen ? "Resume" : "Pause"];
    fill(about, `${frozen ? "Paused" : state}, ${plural(received, "event")} received`);
    table.show(shown, !shown.length && none);
  }
  function onevent(tag, text) {
    kept.push({ serial: ++received, time: new Date(), tag, text });
    characters += text.length;
    while (kept.length > MAX_EVENTS || characters > MAX_CHARACTERS) characters -= kept.shift().text.length;
    timer ??= setTimeout(draw, DRAW_MS);
  }
  let hasListened = false;
  const onopen = () => (([state, hasListened] = [hasListened ? "Listening again after a gap" : "Listening", true]), draw());
  followEvents({ signal, onevent, onopen, onbreak: () => ((state = hasListened ? "Reconnecting" : "Connecting"), draw()) });
  draw();
  return [heading("Events", about), h(".bar", {}, filter, pause, clear), h(".split", {}, table.element, details)];
}
