"""Tries the limits in docs/limits.md, and the main jobs at ten times their size. Needs root."""

import argparse
import importlib
import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from . import page
from .box import WALL_SECONDS, Box, Cost, Failure, Outcome, expect
from .trial import JOBS, TRIALS, Job, Trial

JOB_CAP = Cost(20, 2048)
# Ten times the work may cost this many times as much: caches hold less of it. A square would cost 100.
MOST_GROWTH = Cost(30, 12)
# Less time than this is mostly noise.
LEAST_SECONDS = 0.01
# The caps are for a release build.
DEBUG_SLOWNESS = 10


def cap_for(brine: Path, cap: Cost) -> Cost:
    return Cost(cap.seconds * (DEBUG_SLOWNESS if "debug" in brine.parts else 1), cap.mib)


def play(brine: Path, index: int, size: int) -> None:
    """Inside the sandbox. Only a job has a size."""
    expect(os.environ.get("IN_SANDBOX"), "trials run only in the sandbox")
    if size:
        box = Box(brine, cap_for(brine, JOB_CAP))
        if isinstance(outcome := JOBS[index].play(box, size), Outcome):
            outcome.works()
    else:
        box = Box(brine, cap_for(brine, TRIALS[index].cap))
        TRIALS[index].play(box, *page.row(TRIALS[index].row).figures())
    print(json.dumps(vars(box.finish())))


def in_sandbox(brine: Path, index: int, size: int = 0) -> Cost:
    line = [sys.executable, "-B", "-m", "limits", "--brine", str(brine), "--inside", str(index), str(size)]
    try:
        done = subprocess.run(
            [page.PROJECT / "scripts/sandbox", *line], capture_output=True, text=True, timeout=WALL_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"it did not end in {WALL_SECONDS} seconds") from None
    expect(done.returncode == 0, done.stderr.strip())
    return Cost(**json.loads(done.stdout))


def try_limit(brine: Path, trial: Trial) -> str:
    return str(in_sandbox(brine, TRIALS.index(trial)))


def try_growth(brine: Path, job: Job) -> str:
    usual, large = (in_sandbox(brine, JOBS.index(job), job.usual_size * times) for times in (1, 10))
    growth = Cost(large.seconds / max(usual.seconds, LEAST_SECONDS), large.mib / usual.mib)
    figures = f"{usual} at {job.usual_size:,}; {large} at ten times: x{growth.seconds:.1f}, x{growth.mib:.1f}"
    expect(
        growth.seconds <= MOST_GROWTH.seconds * (10 if job.is_square else 1)
        and growth.mib <= MOST_GROWTH.mib,
        figures,
    )
    return figures


def report(name: str, attempt: Callable[[], str]) -> bool:
    try:
        print(f"ok   {name}: {attempt()}\n", end="", flush=True)
    except Failure as failure:
        print(f"FAIL {name}: {failure}\n", end="", flush=True)
        return False
    return True


def check_rows() -> int:
    faults = list(page.faults(trial.row for trial in TRIALS))
    for fault in faults:
        print(f"FAIL {fault}")
    if not faults:
        tried = {page.row(trial.row) for trial in TRIALS}
        tested = {page.row(line[0]) for line in page.table("tested.tsv")} - tried
        rest = len(page.rows()) - len(tried) - len(tested)
        print(f"limits: {len(tried)} rows have trials, {len(tested)} have other tests, {rest} are not tried")
    return int(bool(faults))


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/run-limits", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="part of a trial's name, such as 'growth'")
    parser.add_argument("--brine", type=Path, default=page.PROJECT / "target/release/brine")
    parser.add_argument("--check-rows", action="store_true", help="only check that each row is claimed")
    parser.add_argument("--at-once", type=int, default=2, help="how many trials run side by side")
    parser.add_argument("--inside", nargs=2, type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    for folder in ("rows", "growth"):
        for file in sorted(Path(__file__).parent.glob(f"{folder}/[a-z]*.py")):
            importlib.import_module(f".{folder}.{file.stem}", __package__)
    if args.check_rows:
        return check_rows()
    brine = args.brine.resolve()
    if args.inside:
        play(brine, *args.inside)
        return 0

    attempts = [(f"{trial.subject}/{trial.row}", partial(try_limit, brine, trial)) for trial in TRIALS]
    attempts += [(f"growth/{job.name}", partial(try_growth, brine, job)) for job in JOBS]
    for part in args.names:
        if not any(part in name for name, _ in attempts):
            parser.error(f"no trial has {part!r} in its name")
    chosen = [pair for pair in attempts if any(part in pair[0] for part in args.names or [""])]
    with ThreadPoolExecutor(args.at_once) as pool:
        passed = list(pool.map(lambda pair: report(*pair), chosen))
    print(f"limits: {passed.count(True)} trials passed, {passed.count(False)} failed")
    return int(not all(passed))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(str(failure))
