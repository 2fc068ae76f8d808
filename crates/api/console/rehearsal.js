// Remembers the last dry run, and says whether it vouches for a real one.

import { get } from "./api.js";
import { withoutDryRun } from "./calls.js";
import { plural, secondsSince } from "./format.js";
import { idsWith, outcomeOf } from "./results.js";

const FRESH_MINUTES = 10;
const UNTRIED = "You have not tried this as a dry run.";

let last;

const essence = (job) => JSON.stringify([job.tgt, job.tgt_type, job.fun, withoutDryRun(job)]);

/** After a real run, an earlier dry one says nothing. */
export const noteRun = (job, jid, isDry) => void (last = isDry && { jid, essence: essence(job) });

/** The reasons to think twice before running this on `count` minions. */
export async function doubtsAbout(job, count) {
  const dry = last && last.essence === essence(job) && (await get(`jobs/${last.jid}`));
  if (!dry) return [UNTRIED];
  const having = (...outcomes) => idsWith(dry.groups, (group) => outcomes.includes(outcomeOf(group))).length;
  const [failed, open] = [having("failed"), having("running", "delivered", "queued")];
  const missed = count - failed - open - having("returned");
  return [
    failed > 0 && `The dry run failed on ${plural(failed, "minion")}.`,
    open > 0 && `The dry run has not finished on ${plural(open, "minion")}.`,
    missed > 0 && `The dry run has no result from ${plural(missed, "minion")}.`,
    secondsSince(dry.time) > FRESH_MINUTES * 60 && `The dry run is over ${FRESH_MINUTES} minutes old.`,
  ].filter(Boolean);
}
