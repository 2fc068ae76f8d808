// Keys: which minions may join.

import { disabled, get, post } from "../api.js";
import { ask } from "../dialog.js";
import { choice, code, empty, faint, h, heading, input, notice, status } from "../dom.js";
import { Table, compare } from "../list.js";
import { keepFresh } from "../live.js";
import { remember } from "../place.js";

export const KEY_TAGS = /^salt\/(key|auth)$/;

/** Each with its name in the wheel's listings, and what can be done with such a key. */
const STATUSES = {
  pending: { tone: "changed", label: "Pending", folder: "minions_pre", actions: ["Accept", "Reject"] },
  denied: { tone: "bad", label: "Denied", folder: "minions_denied", actions: ["Delete"] },
  rejected: { tone: "idle", label: "Rejected", folder: "minions_rejected", actions: ["Accept", "Delete"] },
  accepted: { tone: "good", label: "Accepted", folder: "minions", actions: ["Reject", "Delete"] },
};
const ACTIONS = {
  Accept: {
    call: { fun: "key.accept_dict", include_rejected: true },
    says: ["It will get jobs, files and its pillar. First compare this with what ", "salt-call --local key.finger", " prints on the minion."],
  },
  Reject: { call: { fun: "key.reject_dict", include_accepted: true }, says: ["It will be shut out until its key is accepted or deleted."], tone: "bad" },
  Delete: { call: { fun: "key.delete_dict" }, says: ["The master forgets this key. The minion can ask to join again."], tone: "bad" },
};

const isSame = (a) => (b) => a.id === b.id && a.status === b.status && a.fingerprint === b.fingerprint;

/** The `_dict` functions take an id to the letter, and a minion may call itself `*`. */
async function change(key, action) {
  const { call, says: [before, command, after], tone } = ACTIONS[action];
  const content = [h("pre.diff", {}, h("span", {}, key.fingerprint)), h("p", {}, before, command && code(command), after)];
  if (!(await ask(`${action} the key of ${key.id}?`, content, action, tone))) return;
  const isThere = async () => (await get("keys", { pending: key.status === "pending" })).some(isSame(key));
  if (!(await isThere())) throw new Error(`The key of ${key.id} has changed meanwhile, so nothing was done.`);
  const [{ data }] = await post("../", { client: "wheel", ...call, match: { [STATUSES[key.status].folder]: [key.id] } });
  if (!data.success) throw new Error(data.return);
  if (await isThere()) throw new Error(`The key of ${key.id} is still ${key.status}.`);
}

export default function keys({ parameters, session, signal }) {
  let all = [];
  const obstacle = disabled(session, "wheel", "Changing keys");
  const [problem, refusal, warning] = [notice(), notice(), notice("changed")];
  const act = (key, action) => (refusal.say(null), change(key, action).catch((error) => refusal.say(error.message)).then(reload));
  const button = (key) => (action) => {
    const attributes = { "aria-label": `${action} ${key.id}`, disabled: Boolean(obstacle), onclick: () => act(key, action) };
    return h(key.status === "pending" ? "button.small" : "button.small.plain", attributes, action);
  };
  const rank = (key) => Object.keys(STATUSES).indexOf(key.status);
  const columns = [
    { title: "Minion", width: "minmax(130px, 1fr)", cell: ({ id }) => code(id), order: ({ id }) => id },
    { title: "Status", width: "88px", cell: (key) => status(STATUSES[key.status].tone, STATUSES[key.status].label), order: rank },
    { title: "Fingerprint", width: "minmax(160px, 3.5fr)", cell: ({ fingerprint }) => h("code.faint", { title: fingerprint }, fingerprint) },
    { title: "", width: "128px", cell: (key) => h(".bar", {}, STATUSES[key.status].actions.map(button(key))) },
  ];
  const open = (key) => key.status === "pending" && !obstacle && act(key, "Accept");
  const table = new Table({ label: "Keys", signal, columns, key: (key) => `${key.status}/${key.id}`, open });
  const oninput = () => (remember({ search: search.value }), draw());
  const search = input("Filter", parameters.search, { class: "mono grow", placeholder: "Filter by id or fingerprint", "data-key": "/", oninput });
  const labels = { all: "All", ...Object.fromEntries(Object.entries(STATUSES).map(([name, { label }]) => [name, label])) };
  const kind = choice("Status", labels, parameters.show, (show) => (remember({ show }), draw()));
  function draw() {
    const found = all.filter(({ id, fingerprint }) => `${id} ${fingerprint}`.includes(search.value.trim()));
    const having = (name) => found.filter((key) => name === "all" || key.status === name);
    kind.count((name) => having(name).length);
    const none = all.length ? empty("No key matches") : empty("No keys yet", "A minion's key appears here when it first connects.");
    table.show(having(kind.value), !having(kind.value).length && none);
  }
  const show = (found) => ((all = found.sort((a, b) => rank(a) - rank(b) || compare(a.id, b.id))), warning.say(obstacle), draw());
  const fail = () => table.show([], empty("The keys cannot be shown"));
  const reload = keepFresh({ signal, tags: KEY_TAGS, seconds: () => 30, load: (signal) => get("keys", {}, signal), show, fail, problem });
  const title = heading("Keys", faint("A minion gets nothing until its key is accepted"));
  return [title, h(".bar", {}, search, kind), warning, problem, refusal, h(".split", {}, table.element)];
}
