"""Renders random templates with Salt, in this process, and with Brine. Run it with Salt's own Python."""

import json
import re
import sys
import warnings
from collections import Counter
from random import Random
from typing import Any, NamedTuple

from comparison import AGREED, UNEXPLAINED, Bench, bench, conclude
from salt.utils.templates import render_jinja_tmpl
from salt.utils.yamldumper import SafeOrderedDumper, represent_undefined  # type: ignore[attr-defined]
from template_grammar import FILES, PREAMBLE, template

BATCH = 1000
# Rows of docs/differences.md, each after a pattern for the template and one for Salt's answer.
LISTED = [
    ("load_yaml", "a string or stream input is required", "text that is marked safe"),
    (r"\|(quote|regex_escape)", r"&#39;|Markup\(", "text that is marked safe"),
    ("json", "Object of type (dict_\\w+|range) is not JSON", "dumping what is not plain data"),
    (r"\|union", r"for \+: '\w+' and 'list'|can only concatenate (list|tuple)", "union of different types"),
]


class Answer(NamedTuple):
    is_error: bool
    text: str
    has_lost_data: bool = False


def by_salt(context: dict[str, Any], source: str) -> Answer:
    lost: list[object] = []

    def dump_as_null(dumper: Any, value: object) -> Any:
        lost.append(value)
        return represent_undefined(dumper, value)

    SafeOrderedDumper.add_representer(None, dump_as_null)
    try:
        return Answer(False, render_jinja_tmpl(source, dict(context)), bool(lost))
    except Exception as error:
        return Answer(True, sentence(str(error)), bool(lost))


def by_brine(place: Bench, sources: list[str]) -> list[Answer]:
    """Each template is a state of one run, so that a failure ends no other."""
    calls = [{"slsutil.renderer": [{"string": text}, {"default_renderer": "jinja"}]} for text in sources]
    states = {f"t{number}": {"module.run": [call]} for number, call in enumerate(calls)}
    place.write("batch.sls", "#!json\n" + json.dumps(states))
    reports = sorted(place.call_brine("state.apply", "batch").values(), key=lambda it: it["__run_num__"])
    return [
        Answer(False, report["changes"]["slsutil.renderer"])
        if "slsutil.renderer" in report["changes"]
        else Answer(True, sentence(report["comment"].partition(": ")[2]))
        for report in reports
    ]


def sentence(error: str) -> str:
    return re.split(r"; line \d|\n", error)[0]


def judge(source: str, salts: Answer, brines: Answer) -> str:
    if salts[:2] == brines[:2]:
        return AGREED if not salts.is_error else "both refuse, in the same words"
    if salts.is_error and brines.is_error:
        return "both refuse, in other words"
    if brines.text.startswith("Jinja variable") and re.search("[!%]r", source):
        return "listed: the repr of an undefined value"
    if salts.has_lost_data:
        return "listed: dumping what is not plain data"
    rows = (row for ours, theirs, row in LISTED if re.search(ours, source) and re.search(theirs, salts.text))
    return next((f"listed: {row}" for row in rows), UNEXPLAINED)


def main() -> int:
    warnings.simplefilter("ignore")
    verdicts: Counter[str] = Counter()
    with bench(10_000) as place:
        for name, text in FILES.items():
            place.write(name, text)
        context = {"opts": place.salt_options(), "saltenv": "base"}
        for start in range(0, len(place.seeds), BATCH):
            seeds = place.seeds[start : start + BATCH]
            sources = [template(Random(seed)) for seed in seeds]
            for seed, source, brines in zip(seeds, sources, by_brine(place, sources), strict=True):
                salts = by_salt(context, source)
                verdict = judge(source, salts, brines)
                verdicts[verdict] += 1
                if verdict == UNEXPLAINED:
                    print(
                        f"seed {seed}: {source.replace(PREAMBLE, '')!r}\n   Salt: {salts}\n  Brine: {brines}"
                    )
    return conclude("templates", verdicts)


if __name__ == "__main__":
    sys.exit(main())
