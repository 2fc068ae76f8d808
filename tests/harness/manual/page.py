"""Reads the files and commands of a page out of its Markdown. tests/README.md gives the form."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PART = re.compile(
    r"^(?:(?P<caption>.+)\n\n?)?```(?P<language>\w*)\n(?P<body>(?s:.*?))^```$"
    r"|^<!-- after: (?P<after>\S+) -->$"
    r"|^<!-- given: (?P<given>.+) -->$"
    r"|^(?P<stray> *(?:```|~~~|<!--).*)",
    re.MULTILINE,
)
FILE_CAPTION = re.compile(r"`(?P<path>/[^`]+)` on (?P<machines>\w+(?:(?:, | and )\w+)*):")
SKIP_CAPTION = re.compile(r"<!-- not run: (?P<reason>.+) -->")
PROMPT = re.compile(r"^([a-z]+\d*)# (.*)\n", re.MULTILINE)


@dataclass
class File:
    place: str
    machine: str
    path: str
    text: str


@dataclass
class Command:
    place: str
    machine: str
    line: str
    shown: str

    @property
    def status(self) -> int:
        stated = re.search(r"  # .*\bexits (\d+)", self.line)
        return int(stated[1]) if stated else 0

    @property
    def is_repeated(self) -> bool:
        return bool(re.search(r"  # .*\bafter a moment", self.line))


@dataclass
class Skipped:
    place: str
    reason: str


@dataclass
class Earlier:
    """A page that this one carries on from."""

    path: Path


Step = File | Command | Skipped | Earlier


def commands(name: str, first_line: int, session: str) -> Iterator[Command]:
    before, *parts = PROMPT.split(session)
    if before or not parts:
        raise ValueError(f"{name}:{first_line}: a session starts with a prompt, such as `master# `")
    number = first_line
    for machine, line, shown in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield Command(f"{name}:{number}", machine, line, shown)
        number += 1 + shown.count("\n")


def steps(path: Path) -> Iterator[Step]:
    text = path.read_text()
    for part in PART.finditer(text):
        number = text.count("\n", 0, part.start("body") if part["body"] else part.start()) + 1
        place, caption = f"{path.name}:{number}", part["caption"] or ""
        if part["after"]:
            yield Earlier(path.with_name(part["after"]))
        elif part["given"]:
            yield from commands(path.name, number, part["given"] + "\n")
        elif skip := SKIP_CAPTION.fullmatch(caption):
            yield Skipped(place, skip["reason"])
        elif caption.startswith("<!--"):
            raise ValueError(f"{place}: only `not run` goes directly before a block")
        elif file := FILE_CAPTION.fullmatch(caption):
            for machine in re.split(", | and ", file["machines"]):
                yield File(place, machine, file["path"], part["body"])
        elif part["language"] == "console":
            yield from commands(path.name, number, part["body"])
        else:
            raise ValueError(f"{place}: this is neither a file, nor a session, nor marked as not run")
