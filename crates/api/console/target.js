// The control for a target expression.

import { debounced, h, input } from "./dom.js";
import { link } from "./place.js";

/** Each `tgt_type`, with its name and an example. */
const KINDS = {
  compound: ["Compound", "web* and G@os:Debian"],
  glob: ["Glob", "web*"],
  list: ["List", "web1,web2"],
  pcre: ["Regex", "web\\d+"],
  grain: ["Grain", "os:Debian"],
  grain_pcre: ["Grain regex", "os:(Debian|Ubuntu)"],
  pillar: ["Pillar", "role:web"],
  pillar_pcre: ["Pillar regex", "role:(web|db)"],
  ipcidr: ["Subnet", "10.0.0.0/8"],
  nodegroup: ["Node group", "group1"],
};

/** Its `read()` gives `tgt` and `tgt_type`, as the API and the console's links take them. */
export function targetControl({ tgt, tgt_type }, signal, onchange) {
  const kind = h("select", { "aria-label": "Kind of target" }, Object.entries(KINDS).map(([value, [name]]) => h("option", { value }, name)));
  kind.value = Object.hasOwn(KINDS, tgt_type) ? tgt_type : "compound";
  const expression = input("Target", tgt, { "data-key": "/", oninput: debounced(onchange, signal) });
  const hint = () => (expression.placeholder = `Target, such as ${KINDS[kind.value][1]}`);
  kind.addEventListener("change", () => (hint(), onchange()));
  hint();
  const read = () => ({ tgt: expression.value.trim(), tgt_type: expression.value.trim() && kind.value });
  return Object.assign(h(".joined.grow", {}, kind, expression), { read });
}

const escaped = (id) => id.replace(/[^\w-]/gu, (mark) => (mark > "~" ? mark : `\\${mark}`));

/** A target that is these minions and no others, whatever their ids hold. */
export function exactly(ids) {
  if (ids.every((id) => /^[\w.-]+$/.test(id))) return { tgt: ids.join(), tgt_type: "list" };
  return { tgt: `(${ids.map(escaped).join("|")})$`, tgt_type: "pcre" };
}

/** Points a link at the Run page for what a page shows: its target, or the `ids` that a filter has left. */
export function aim(anchor, target, ids, rest) {
  const chosen = ids ? exactly(ids) : target.tgt ? target : { tgt: "*" };
  if (ids?.length === 0) anchor.removeAttribute("href");
  else anchor.href = link("run", { ...chosen, ...rest });
}
