"""Checks Brine against the recorded cases, or records them from Salt. Needs root, for the sandbox."""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import packages
from .answers import differences
from .case import CASES, PROJECT, Case, Step, load
from .coverage import unapplied_modules
from .play import Played

ORACLES = Path.home() / ".cache/brine"
PROBLEMS_SHOWN = 25


class Unplayable(Exception):
    pass


def play(case: Case, salt_call: Path, who: str, python: Path | None = None) -> list[tuple[Step, Played]]:
    if case.packages:
        packages.download(case.packages)
    command = [
        PROJECT / "scripts" / ("sandbox-systemd" if case.boots_systemd else "sandbox"),
        sys.executable,
        "-B",
        "-m",
        "harness.play",
        case.path,
        salt_call,
        who,
        *([python] if python else []),
    ]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        raise Unplayable(done.stderr.strip())
    return list(zip(case.steps, (Played(**played) for played in json.loads(done.stdout)), strict=True))


def record(case: Case) -> list[str]:
    if not any(step.recorded for step in case.steps):
        return []
    salt_call = ORACLES / f"salt-{case.salt_version}/bin/salt-call"
    if not salt_call.exists():
        raise Unplayable(f"{salt_call} is missing; scripts/install-salt puts it there")
    played = play(case, salt_call, "salt")
    answers = [{"step": step.line, "answer": result.answer} for step, result in played if step.recorded]
    case.answers_path.write_text(json.dumps(answers, indent=1, ensure_ascii=False) + "\n")
    for step, result in played:
        for problem in result.problems:
            print(f"note: under Salt, in {case.name}, `{step.line}`: {problem}")
    return []


def check(case: Case, brine: Path, python: Path | None) -> list[str]:
    recorded = json.loads(case.answers_path.read_text()) if case.answers_path.exists() else []
    if [entry["step"] for entry in recorded] != [step.line for step in case.steps if step.recorded]:
        raise Unplayable("its steps are not those recorded; record it again")
    answers = (entry["answer"] for entry in recorded)
    problems = []
    for step, played in play(case, brine, "brine", python):
        found = played.problems + unmet_expectations(step, played)
        if step.recorded:
            answer = next(answers)
            found += differences(step, answer, played.answer)
            if found and "machine" in played.answer and "machine" not in answer:
                found.insert(
                    0, "the answer holds no change outside /srv/out; if Salt makes some, record it again"
                )
        problems += [f"`{step.line}`: {problem}" for problem in found]
    return problems


def unmet_expectations(step: Step, played: Played) -> list[str]:
    unmet = [f"did not say {text!r}" for text in step.option("says") if text not in played.printed]
    unmet += [f"said {text!r}" for text in [*step.option("lacks"), "panicked at"] if text in played.printed]
    expected = step.option("exit") or (["0"] if step.own else [])
    unmet += [f"exited {played.exit}, not {code}" for code in expected if int(code) != played.exit]
    return [f"{'; '.join(unmet)}. It printed:\n{played.printed[:3000]}"] if unmet else []


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/run-cases", description=__doc__)
    parser.add_argument("action", choices=("check", "record", "coverage"))
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="GLOB", help="of case names: 'file/*'")
    parser.add_argument("--brine", type=Path, default=PROJECT / "target/debug/brine", help="the binary")
    parser.add_argument("--python", type=Path, help="stands in for the machine's python3 in a check")
    args = parser.parse_args()
    if args.action == "coverage":
        modules = unapplied_modules(args.brine)
        for module in modules:
            print(f"FAIL no recorded `apply` step runs a state of {module}")
        return int(bool(modules))
    names = {str(path.relative_to(CASES).with_suffix("")): path for path in sorted(CASES.rglob("*.case"))}
    chosen = [name for name in names if any(fnmatch.fnmatchcase(name, glob) for glob in args.patterns)]
    if not chosen:
        parser.error("no case matches")

    def problems_of(name: str) -> list[str]:
        try:
            case = load(names[name])
            return record(case) if args.action == "record" else check(case, args.brine.resolve(), args.python)
        except (Unplayable, ValueError, subprocess.CalledProcessError) as error:
            return [str(error)]

    failed = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for name, problems in zip(chosen, pool.map(problems_of, chosen), strict=True):
            if problems:
                failed.append(name)
                print(f"FAIL {name} ({len(problems)})", *problems[:PROBLEMS_SHOWN], sep="\n  ", flush=True)
    print(f"cases: {len(chosen) - len(failed)} passed, {len(failed)} failed", *failed)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
