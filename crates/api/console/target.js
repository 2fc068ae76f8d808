// The control for a target expression.

import { debounced, h, input } from "./dom.js";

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

/** A target that is this minion and no other, whatever its id holds. */
export const only = (id) =>
  /^[\w.-]+$/.test(id) ? { tgt: id, tgt_type: "glob" } : { tgt: `${id.replace(/[^\w-]/gu, "\\$&")}$`, tgt_type: "pcre" };
