"""Runs random trees of states with Salt, in this process, and with Brine. Run it with Salt's own Python."""

import json
import re
import sys
from collections import Counter
from itertools import zip_longest
from random import Random
from typing import Any, NamedTuple

import salt.state
from comparison import AGREED, UNEXPLAINED, Bench, bench, conclude
from state_graphs import Builder, Tree, smaller

BLAME = "One or more requisite failed: "


class Report(NamedTuple):
    state: str
    result: bool | None
    changes: Any
    comment: str


# The reports in the order of running, or the first mistake.
Run = list[Report] | str


def summary(answer: Any) -> Run:
    if isinstance(answer, list):
        # Which cycle Salt finds first varies between its runs.
        return re.sub(r"(?<=Recursive requisites).*", "", str(answer[0]).splitlines()[0])
    reports = sorted(answer.items(), key=lambda entry: entry[1]["__run_num__"])
    return [Report(tag, it["result"], changes(it["changes"]), comment(it["comment"])) for tag, it in reports]


def changes(given: dict[str, Any]) -> dict[str, Any]:
    """Salt keeps the states that one requisite matches in a set."""
    return {name: sorted(part) if isinstance(part, list) else part for name, part in given.items()}


def comment(text: str) -> str:
    lead, colon, names = text.partition("\n  hint:")[0].partition(BLAME)
    return lead + colon + ", ".join(sorted(names.split(", ")))


class Programs:
    def __init__(self, place: Bench) -> None:
        self.place = place
        place.write("top.sls", "")
        self.compilers = {dry: salt.state.HighState(place.salt_options(test=dry)) for dry in (False, True)}  # type: ignore[attr-defined]

    def run(self, tree: Tree, dry: bool) -> tuple[Run, Run]:
        for name in ("init", "first"):
            self.place.write(
                f"tree/{name}.sls", "#!json\n" + json.dumps(tree.get(name, {})).replace("@", "tree")
            )
        return self.by_salt(dry), summary(self.place.call_brine("state.apply", "tree", f"test={dry}"))

    def by_salt(self, dry: bool) -> Run:
        """Loading Salt's modules takes far longer than a run, so a compiler is only cleared between trees."""
        compiler = self.compilers[dry]
        compiler.building_highstate, compiler.iorder = {}, 10_000
        compiler.avail = {"base": ["tree", "tree.first"]}
        compiler.state.pre = {}
        try:
            high, errors = compiler.render_highstate({"base": ["tree"]})
            return summary(errors or compiler.state.call_high(high))
        except Exception as error:
            return f"Traceback: {error!r}"

    def judge(self, tree: Tree, dry: bool) -> str:
        salts, brines = self.run(tree, dry)
        if salts == brines:
            return "both refuse, in the same words" if isinstance(salts, str) else AGREED
        if isinstance(salts, str) or isinstance(brines, str):
            return UNEXPLAINED
        theirs, ours = next((salt, brine) for salt, brine in zip_longest(salts, brines) if salt != brine)
        if ours and ours.state in self.compilers[dry].state.pre:
            if ours.comment.startswith(BLAME):
                return "listed: the target of a prereq, when the state before it fails"
            if ours.state.endswith("mod_watch"):
                return "listed: a listener that is the target of a prereq"
        if ours and theirs and ours[:3] == theirs[:3] and theirs.comment.startswith(BLAME):
            checked = {tag.split("_|-")[1] for tag in self.compilers[dry].state.pre}
            lacking = set(re.findall(r"\w\d", ours.comment)) ^ set(re.findall(r"\w\d", theirs.comment))
            if lacking and lacking <= checked:
                return "listed: a state requires the target of a prereq"
        return UNEXPLAINED

    def shrink(self, tree: Tree, dry: bool) -> Tree:
        while less := next((it for it in smaller(tree) if self.judge(it, dry) == UNEXPLAINED), None):
            tree = less
        return tree

    def examine(self, tree: Tree, dry: bool, seed: int) -> str:
        """Whatever is left of a shrunk tree is needed for the disagreement."""
        least = self.shrink(tree, dry)
        text = json.dumps(least)
        inherited = Counter(re.findall(r'"(\w+_any|\w+_all|listen)"', text))
        if '"use' in text and max(inherited.values(), default=0) > 1:
            return "listed: use of two states that both have one requisite"
        print(f"seed {seed}, test={dry}: {text}")
        for program, run in zip(("Salt", "Brine"), self.run(least, dry), strict=True):
            show(program, run)
        return UNEXPLAINED


def show(program: str, run: Run) -> None:
    lines = (
        [run]
        if isinstance(run, str)
        else [f"{it.state.split('_|-')[1:]} {it.result} {bool(it.changes)} {it.comment}" for it in run]
    )
    print(f"{program:>7}:", "\n         ".join(lines))


def main() -> int:
    verdicts: Counter[str] = Counter()
    with bench(1000) as place:
        programs = Programs(place)
        for seed in place.seeds:
            tree = Builder(Random(seed)).tree()
            for dry in (False, True):
                verdict = programs.judge(tree, dry)
                if verdict == UNEXPLAINED:
                    verdict = programs.examine(tree, dry, seed)
                verdicts[verdict] += 1
    return conclude("runs", verdicts)


if __name__ == "__main__":
    sys.exit(main())
