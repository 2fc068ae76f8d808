// Reads a job's arguments far enough to tell a dry run, and links to a job's repetition.

import { link } from "./place.js";

/** These take `test=True`. */
const HAS_DRY_RUN = /^state\.(apply|highstate|sls|sls_id|single|top)$/;
/** As a shell divides a line. */
const WORD = /(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs;
const FALSE = /^(false|no|off|none|null|~|0|)$/i;

export const hasDryRun = (fun) => HAS_DRY_RUN.test(fun);

/** The words that give `test` a value, which is the first parameter of `state.highstate`. */
function testWords({ fun, line }) {
  const read = ({ 0: word, index }) => {
    const [, name, value] = word.replace(/['"]/g, "").match(/^(?:(\w+)=)?(.*)/s);
    return { word, index, name, isTrue: !FALSE.test(value) };
  };
  const words = hasDryRun(fun) ? [...line.matchAll(WORD)].map(read) : [];
  const first = fun === "state.highstate" && words.find(({ name }) => !name);
  return words.filter((it) => it === first || it.name?.toLowerCase() === "test");
}

/** The word that makes a call a dry run, if one does. */
export const dryWord = (call) => testWords(call).find(({ isTrue }) => isTrue)?.word;

/** The arguments for the form, whose buttons say whether a run is dry. */
export const withoutDryRun = (call) =>
  testWords(call).reduceRight((line, { word, index }) => line.slice(0, index) + line.slice(index + word.length).trimStart(), call.line).trim();

/** The form, filled in as for a job, with its own target or another. */
export const again = (job, { tgt, tgt_type } = job) => link("run", { tgt, tgt_type, fun: job.fun, line: withoutDryRun(job), ...job.pace });

/** What a batch has besides its size. */
export const paceInWords = ({ batch_wait, failhard }) =>
  [batch_wait && `waiting ${batch_wait} s after each`, failhard && "stopping at the first failure"].filter(Boolean).join(", ");
