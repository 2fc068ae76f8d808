// Stops a job: takes it back from the minions that wait for it, and on request ends it on those that have it.

import { get, post } from "./api.js";
import { ask } from "./dialog.js";
import { code, h } from "./dom.js";
import { plural } from "./format.js";
import { exactly } from "./target.js";

const holders = ({ groups }) => groups.flatMap(({ status, ids }) => (["running", "delivered"].includes(status) ? ids : []));

export async function stop(job) {
  const waiting = job.groups.find(({ status }) => status === "queued")?.ids.length ?? 0;
  const { length } = holders(job);
  const kill = h("input", { type: "checkbox", checked: !waiting });
  const content = [
    h("pre", {}, `${job.fun} ${job.line}`),
    waiting > 0 && h("p", {}, `It is taken back from the ${plural(waiting, "minion")} still waiting for it.`),
    length > 0 && h("label.check", {}, kill, h("span", {}, `End it on the ${plural(length, "minion")} running it, with `, code("saltutil.kill_job"), ". That may leave work half done.")),
  ];
  if (!(await ask("Stop this job?", content, "Stop", "bad"))) return;
  await post(`api/stops/${job.jid}`, {});
  // A batch may have moved on while the question was open.
  const ids = length > 0 && kill.checked ? holders(await get(`jobs/${job.jid}`)) : [];
  if (ids.length) await post("api/jobs", { ...exactly(ids), fun: "saltutil.kill_job", arg: [job.jid] });
}
