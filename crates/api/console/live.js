// Keeps pages up to date. One stream says when to look again.

import { parse } from "./api.js";

const RETRY_MS = 2000;
const LEAST_PAUSE_MS = 400;
/** A page waits this many times as long as its last load took, so a large fleet is read less often. */
const PAUSE_FACTOR = 5;

const listeners = new Set();
/** The page that wants whole events, if one does. */
let reader;
let reopen;

/** Reopens a stream whenever it breaks, until the signal. */
function follow(path, { signal, onmessage, onopen, onbreak }) {
  let source, timer;
  const open = () => {
    source = Object.assign(new EventSource(path), { onopen, onmessage: ({ data }) => onmessage(data) });
    source.onerror = () => {
      source.close();
      timer = setTimeout(open, RETRY_MS);
      onbreak();
    };
  };
  signal.addEventListener("abort", () => (clearTimeout(timer), source.close()));
  open();
}

/** A browser allows a site only six connections, so a tab has one stream, and a hidden tab none. */
export function followTags({ signal, onopen, onbreak }) {
  let shown;
  const tell = (tag) => listeners.forEach((listener) => listener(tag));
  reopen = () => {
    shown?.abort();
    reader?.onbreak();
    if (document.hidden || signal.aborted) return;
    shown = new AbortController();
    const onevent = (text) => {
      const { tag } = parse(text);
      reader.onevent(tag, text);
      tell(tag);
    };
    follow(reader ? "../events" : "api/tags", {
      signal: shown.signal,
      onmessage: reader ? onevent : (text) => tell(parse(text)),
      onopen: () => (onopen(), reader?.onopen(), tell(null)),
      onbreak: () => (onbreak(), reader?.onbreak()),
    });
  };
  document.addEventListener("visibilitychange", reopen, { signal });
  signal.addEventListener("abort", reopen);
  reopen();
}

/** Makes the tab's stream one of whole events, until the signal. */
export function followEvents({ signal, ...handlers }) {
  reader = handlers;
  signal.addEventListener("abort", () => ((reader = null), reopen()));
  reopen();
}

/**
 * Loads and shows something now, after each tag that `tags` matches, and at least every `seconds()`.
 * Gives a function that does so at once, in place of any load under way.
 */
export function keepFresh({ signal, tags, seconds = () => 15, load, show, fail, problem }) {
  let current, timer, isStale, due;
  let earliest = 0;
  const plan = (time) => {
    clearTimeout(timer);
    due = time;
    timer = setTimeout(() => (document.hidden ? (due = Infinity) : reload()), time - performance.now());
  };
  async function reload() {
    if (signal.aborted) return;
    clearTimeout(timer);
    current?.abort();
    const [own, start] = [(current = new AbortController()), performance.now()];
    isStale = false;
    const outcome = await load(own.signal).then((data) => ({ data }), (error) => ({ error }));
    if (own.signal.aborted) return;
    const now = performance.now();
    [current, earliest] = [null, now + Math.max(LEAST_PAUSE_MS, (now - start) * PAUSE_FACTOR)];
    if (!outcome.error?.isUnreachable) problem?.say(outcome.error?.message);
    if (!outcome.error) show(outcome.data);
    else if (!outcome.error.isUnreachable) fail?.(outcome.error);
    // To ask again for what was refused would only fill the audit log.
    if (outcome.error?.refusal) due = -Infinity;
    else plan(isStale ? earliest : Math.max(earliest, now + seconds() * 1000));
  }
  const listener = (tag) => {
    if (tag !== null && !tags.test(tag)) return;
    if (current) isStale = true;
    else if (due > earliest) plan(earliest);
  };
  listeners.add(listener);
  signal.addEventListener("abort", () => (listeners.delete(listener), clearTimeout(timer), current?.abort()));
  reload();
  return reload;
}
