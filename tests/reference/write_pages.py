"""Writes docs/compatibility.md and docs/reference from Brine's own help and tables, and Salt's signatures.

It fails on a difference of names, order or defaults that signature-exceptions.tsv does not explain.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import command_page
import settings_page

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent.parent / "docs"
TITLES = {"states": "States", "functions": "Execution functions", "runners": "Runners", "wheel": "Wheel"}
# The runner calls these; users do not.
HOOKS = ("mod_aggregate", "mod_beacon", "mod_init", "mod_run_check", "mod_run_check_cmd", "mod_watch")
EXCEPTIONS = "signature-exceptions.tsv"
NOTICE = "<!-- Written by tests/reference/write_pages.py. -->\n"
INTRODUCTION = """\
# Compatibility

Each of Brine's modules beside Salt's: 3008, or 3006 where marked. A function is *complete* when it takes
all of Salt's named arguments, in Salt's order and with Salt's defaults. That says nothing of the values
that it accepts, or of what Salt reads from `**kwargs`; see [differences](differences.md). A module that is
not listed is not built in.

*Real* modules are tested on the real tool, and *replay* ones against a stand-in for it. Not every function
of a module has a test of its own.
"""


@dataclass
class Recorded:
    release: str
    params: list[str]


def rows(name: str) -> list[list[str]]:
    return [line.split("\t") for line in (HERE / name).read_text().splitlines()]


def named(params: list[str]) -> dict[str, str]:
    return {param.split("=")[0]: param for param in params if not param.startswith("*")}


def positions(params: list[str]) -> list[str]:
    return list(named(list(takewhile(lambda param: not param.startswith("*"), params))))


def differences(salt_params: list[str], own_params: list[str]) -> dict[str, str]:
    """Where a call would mean something else, each under its name in the table of exceptions."""
    salt, own = named(salt_params), named(own_params)
    found = {}
    shared = [name for name in positions(salt_params) if name in own]
    if positions(own_params)[: len(shared)] != shared:
        found["(order)"] = "takes its arguments in another order"
    for theirs, ours in zip(positions(salt_params), positions(own_params), strict=False):
        if theirs not in own and ours not in salt:
            found[theirs] = f"calls `{theirs}` `{ours}`"
    for name in salt:
        if name in own and own[name] != salt[name] and "=..." not in own[name] + salt[name]:
            found[name] = f"has `{own[name]}` for `{salt[name]}`"
    return found


def deviations(salt_params: list[str], own_params: list[str]) -> list[str]:
    lacking = [name for name in named(salt_params) if name not in named(own_params)]
    return [*([f"lacks {code(lacking)}"] if lacking else []), *differences(salt_params, own_params).values()]


def recorded_signatures(kind: str) -> dict[str, Recorded]:
    return {row[1]: Recorded(row[2], row[3:]) for row in rows("salt-signatures.tsv") if row[0] == kind}


def disagreements(built_in: dict[str, Any]) -> list[str]:
    found = {
        (kind, function, subject): sentence
        for kind in TITLES
        for function, salt in recorded_signatures(kind).items()
        if function in built_in[kind] and function.split(".")[1] not in HOOKS
        for subject, sentence in differences(salt.params, built_in[kind][function]["params"]).items()
    }
    excepted = {
        (kind, function, subject)
        for kind, function, subjects, reason in rows(EXCEPTIONS)
        for subject in subjects.split()
        if reason
    }
    unexplained = [
        f"{kind}: {function} {sentence}; correct that, or list {subject} with a reason in {EXCEPTIONS}"
        for (kind, function, subject), sentence in found.items()
        if (kind, function, subject) not in excepted
    ]
    stale = [f"{EXCEPTIONS}: {' '.join(key)} does not differ" for key in sorted(excepted - found.keys())]
    return unexplained + stale


def code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def by_module(functions: dict[str, Any]) -> dict[str, dict[str, Any]]:
    modules: dict[str, dict[str, Any]] = {}
    for full_name, details in functions.items():
        module, name = full_name.split(".")
        if name not in HOOKS:
            modules.setdefault(module, {})[name] = details
    return modules


def comparison(module: str, own: dict[str, Any], salt: dict[str, Recorded], tested: str) -> str:
    notes = {name: deviations(salt[name].params, own[name]["params"]) for name in own if name in salt}
    groups = {
        "Complete": [name for name, found in notes.items() if not found],
        "Missing": [name for name in salt if name not in own],
        "Not in Salt's module for Debian": [name for name in own if name not in salt],
    }
    lines = [f"- Tested: {tested}"]
    lines += [f"- {label}: {code(names)}" for label, names in groups.items() if names]
    lines += [f"- `{name}` {'; '.join(found)}" for name, found in notes.items() if found]
    is_dropped = any(recorded.release == "3006" for recorded in salt.values())
    return f"### {module}{' (3006)' if is_dropped else ''}\n\n" + "\n".join(lines) + "\n"


def compatibility(built_in: dict[str, Any]) -> str:
    evidence = {module: f"{how}, {what}" for module, how, what in rows("evidence.tsv")}
    parts = [NOTICE, INTRODUCTION]
    for kind, title in TITLES.items():
        salt = by_module(recorded_signatures(kind))
        parts.append(f"## {title}\n")
        for module, own in by_module(built_in[kind]).items():
            if module not in evidence or module not in salt:
                sys.exit(f"{module} needs a row in evidence.tsv, and its signatures recorded")
            parts.append(comparison(module, own, salt[module], evidence[module]))
    return "\n".join(parts)


def reference(title: str, functions: dict[str, Any]) -> str:
    parts = [NOTICE, f"# {title}\n"]
    for module, own in by_module(functions).items():
        parts.append(f"## {module}\n")
        for name, details in own.items():
            parts.append(f"### {module}.{name}\n\n`({', '.join(details['params'])})`\n\n{details['doc']}\n")
    return "\n".join(parts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("brine", help="the binary")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a page is stale")
    args = parser.parse_args()
    built_in = json.loads(subprocess.check_output([args.brine, "functions"]))
    pages = {
        DOCS / f"reference/{kind}.md": reference(title, built_in[kind]) for kind, title in TITLES.items()
    }
    pages[DOCS / "compatibility.md"] = compatibility(built_in)
    pages[DOCS / "reference/commands.md"] = f"{NOTICE}\n{command_page.page(args.brine)}"
    pages[DOCS / "reference/settings.md"] = f"{NOTICE}\n{settings_page.page(DOCS)}"
    stale = [path for path, text in pages.items() if not path.exists() or path.read_text() != text]
    for path in stale:
        if args.check:
            print(f"{path} is stale; run {sys.argv[0]} {args.brine}")
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_text(pages[path])
    complaints = disagreements(built_in)
    for complaint in complaints:
        print(complaint)
    return int(bool(complaints) or (args.check and bool(stale)))


if __name__ == "__main__":
    sys.exit(main())
