"""Reduces what a command printed to what users rely on, and compares two such answers."""

import fnmatch
import json
import re
from collections.abc import Iterator
from typing import Any

from .case import Step

BOOKKEEPING = {"__run_num__", "__state_ran__", "start_time", "duration"}
# Both sides start an error with the same sentence, and go on in their own way.
BRINE_DETAIL = re.compile(r"\n *(  (at|from) \S.*|  and \d+ more|  hint: .*|    \| .*)")
SALT_DETAIL = re.compile(r"(; line \d+)?\n+(---\n|Traceback \(most|/srv/case/).*|; line \d+$", re.DOTALL)
TIMES = re.compile(r"(Started:|Duration:|Total run time:) +[\d:.]+( +m?s)?")


def is_state_run(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and bool(value)
        and all(isinstance(report, dict) and "__run_num__" in report for report in value.values())
    )


def distil(value: Any) -> Any:
    if is_state_run(value):
        in_order = sorted(value.items(), key=lambda item: item[1]["__run_num__"])
        return [
            {"state": tag} | {key: distil(item) for key, item in report.items() if key not in BOOKKEEPING}
            for tag, report in in_order
        ]
    if isinstance(value, dict):
        return {key: "PID" if key == "pid" and item else distil(item) for key, item in value.items()}
    if isinstance(value, list):
        return [distil(item) for item in value]
    if isinstance(value, str):
        if "Jinja" in value or "Rendering" in value:
            value = SALT_DETAIL.sub("", BRINE_DETAIL.sub("", value))
        return TIMES.sub(r"\1 TIME", BRINE_DETAIL.sub("", value))
    return value


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Every scalar with its path. A state is named by its ID, so one that is missing shifts no other."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from leaves(item, f"{path}/{key}")
    elif isinstance(value, list) and value and all(isinstance(s, dict) and "result" in s for s in value):
        yield f"{path}/order", " ".join(str(report.get("state")) for report in value)
        seen: dict[str, int] = {}
        for report in value:
            name = state_id(report)
            seen[name] = seen.get(name, 0) + 1
            yield from leaves(report, f"{path}/{name}" + (f"#{seen[name]}" if seen[name] > 1 else ""))
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}/{index}")
    else:
        yield path.lstrip("/"), value


def state_id(report: dict[str, Any]) -> str:
    return "".join(str(report.get("state")).split("_|-")[1:2])


def is_ignored(step: Step, path: str) -> bool:
    return any(fnmatch.fnmatchcase(path, f"{pattern}*") for pattern in step.words("ignore"))


def comparable(step: Step, answer: Any) -> dict[str, str]:
    result = {}
    for path, value in leaves(answer):
        path = path.lstrip("/")
        if is_ignored(step, path):
            continue
        for pattern in step.option("mask"):
            path = re.sub(pattern, "MASKED", path)
            value = re.sub(pattern, "MASKED", value) if isinstance(value, str) else value
        result[path] = json.dumps(value, ensure_ascii=False)
    return result


def differences(step: Step, salt: Any, brine: Any) -> list[str]:
    want, got = comparable(step, salt), comparable(step, brine)
    return [
        f"{path}\n      salt:  {want.get(path, 'nothing')}\n      brine: {got.get(path, 'nothing')}"
        for path in want | got
        if want.get(path) != got.get(path)
    ]
