"""Runs the examples in docs/manual, and compares what they print. Needs root, for the sandbox."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..case import PROJECT
from .page import Command, Skipped, steps
from .reader import Reader
from .wrong_pages import overlooked

# A page spends much of its time waiting for its daemons.
PAGES_PER_CORE = 2


def report(page: Path, fault: str | None) -> None:
    if fault:
        print(f"FAIL {fault}", flush=True)
        return
    found = list(steps(page))
    print(f"ok   {page.name}: {sum(isinstance(step, Command) for step in found)} commands", flush=True)
    for step in found:
        if isinstance(step, Skipped):
            print(f"     NOT RUN {step.place}: {step.reason}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/run-manual", description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, metavar="PAGE", help="the default is all of them")
    parser.add_argument("--brine", type=Path, default=PROJECT / "target/debug/brine", help="the binary")
    args = parser.parse_args()
    brine, pages = args.brine.resolve(), args.pages or sorted(PROJECT.glob("docs/manual/*.md"))
    if not pages:
        parser.error("docs/manual has no pages")

    failed = []
    with ThreadPoolExecutor(PAGES_PER_CORE * len(os.sched_getaffinity(0))) as pool:
        oversights = pool.submit(lambda: [] if args.pages else list(overlooked(brine)))
        faults = pool.map(lambda page: Reader(brine).fault_in(page), pages)
        for page, fault in zip(pages, faults, strict=True):
            report(page, fault)
            failed += [page.name] if fault else []
    for oversight in oversights.result():
        print(f"FAIL {oversight}")
    print(f"manual: {len(pages) - len(failed)} pages passed, {len(failed)} failed", *failed)
    return int(bool(failed or oversights.result()))


if __name__ == "__main__":
    sys.exit(main())
