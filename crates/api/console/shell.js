// What surrounds every page: the navigation, the state of the connection, and the end of the session.

import { get, post, trouble } from "./api.js";
import { closeDialogs } from "./dialog.js";
import { empty, fill, h, icon, notice, status } from "./dom.js";
import { moment, number } from "./format.js";
import { followTags, keepFresh } from "./live.js";
import { brand } from "./login.js";
import drift from "./pages/drift.js";
import events from "./pages/events.js";
import fleet from "./pages/fleet.js";
import jobs from "./pages/jobs.js";
import keys, { KEY_TAGS } from "./pages/keys.js";
import run from "./pages/run.js";
import { here, link } from "./place.js";
import { listenForShortcuts, showShortcuts } from "./shortcuts.js";

const PAGES = {
  fleet: { title: "Fleet", key: "f", build: fleet, outline: "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h0M5 11.25h0" },
  drift: { title: "Drift", key: "d", build: drift, outline: "M1.5 8h3l2-5 3 10 2-5h3" },
  run: { title: "Run", key: "r", build: run, outline: "M3 4l4 4-4 4M8.5 12.5h5" },
  jobs: { title: "Jobs", key: "j", build: jobs, outline: "M8 2a6 6 0 100 12A6 6 0 008 2zM8 5v3.2l2 1.3" },
  keys: { title: "Keys", key: "k", build: keys, outline: "M5 8a3 3 0 100 6 3 3 0 000-6zM7.2 8.8L13.5 2.5M11.5 4.5l2 2" },
  events: { title: "Events", key: "e", build: events, outline: "M9 1.5L3 9h4.5L7 14.5 13 7H8.5z" },
};
const EXPIRED = "Your session has ended. Log in again to go on where you were.";
const THEME = "brine-theme";

export function restoreTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}

/** Going back to the system's theme follows the system again. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (localStorage.getItem(THEME) || system) === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, other === system ? "" : other);
  restoreTheme();
}

function navigation(signal) {
  const pending = h("span.chips.badge.changed", { hidden: true, title: "Pending keys" });
  const show = ({ length }) => (fill(pending, number(length)).hidden = !length);
  keepFresh({ signal, tags: KEY_TAGS, seconds: () => 60, load: (signal) => get("keys", { pending: 1 }, signal), show });
  const entry = ([name, { title, outline }]) => h("a", { href: link(name) }, icon(outline), title, name === "keys" && pending);
  return h("nav", { "aria-label": "Pages" }, Object.entries(PAGES).map(entry));
}

function showPages(main, nav, session, signal) {
  let shown;
  const show = () => {
    shown?.abort();
    shown = new AbortController();
    closeDialogs();
    const place = here();
    const name = place.page || "fleet";
    const page = Object.hasOwn(PAGES, name) && PAGES[name];
    for (const entry of nav.children) entry.ariaCurrent = entry.hash === link(name) ? "page" : null;
    document.title = `${page ? page.title : "Not found"} · Brine`;
    fill(main, page ? page.build({ ...place, session, signal: shown.signal }) : empty("There is no such page"));
    (main.querySelector("[data-first]") ?? main).focus();
  };
  addEventListener("hashchange", show, { signal });
  signal.addEventListener("abort", () => shown.abort());
  show();
}

function watchConnection({ light, banner, end, signal }) {
  const restore = () => (fill(light, status("good", "Live")), banner.say(null));
  const lose = () => {
    fill(light, status("bad", "Offline"));
    banner.say("The connection to the master is lost, so this page may be out of date. Trying again…");
  };
  // A stream does not say why it broke.
  const onbreak = () => get("session").then(({ user }) => (user ? fill(light, status("idle", "Connecting")) : end(EXPIRED)), lose);
  trouble.addEventListener("unreachable", lose, { signal });
  trouble.addEventListener("reached", () => banner.hidden || restore(), { signal });
  trouble.addEventListener("expired", () => end(EXPIRED), { signal });
  followTags({ signal, onopen: restore, onbreak });
}

/** Shows the pages until the session ends, and gives what to say about that. */
export function work(session) {
  return new Promise((resolve) => {
    const lasting = new AbortController();
    const { signal } = lasting;
    const end = (message) => (lasting.abort(), closeDialogs(), resolve(message));
    const [nav, main, banner] = [navigation(signal), h("main", { tabindex: -1 }), notice()];
    const light = h("", { role: "status" }, status("idle", "Connecting"));
    const logOut = () => post("../logout", {}).then(() => end(null), (error) => banner.say(error.message));
    const tool = (text, key, onclick, outline) => h("button.plain", { onclick, "data-key": key }, icon(outline), text);
    const about = `By ${session.eauth}, until ${moment(session.expire)}. Brine ${session.version}`;
    const side = h("header.side", {}, brand(), h(".master.faint", { title: `The master at ${location.host}` }, location.hostname), nav, [
      tool("Shortcuts", "?", () => showShortcuts(PAGES), "M1.5 4h13v8h-13zM4.5 6.8h0M8 6.8h0M11.5 6.8h0M5.5 9.5h5"),
      tool("Theme", "t", switchTheme, "M13.5 9.5a6 6 0 11-7-7 5 5 0 007 7z"),
      tool("Log out", null, logOut, "M6 2.5H2.5v11H6M10.5 5l3 3-3 3M13.5 8H6"),
      h(".who", { title: about }, h("strong", {}, session.user), light),
    ]);
    fill(document.body, h(".shell", {}, side, h(".stage", {}, banner, main)));
    watchConnection({ light, banner, end, signal });
    listenForShortcuts(PAGES, signal);
    showPages(main, nav, session, signal);
  });
}
