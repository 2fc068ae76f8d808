"""The format of a case file."""

import re
from dataclasses import dataclass, field
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent / "cases"
PROJECT = CASES.parent.parent
VERBS = {"setup", "sh", "call", "print", "apply"}
OPTIONS = {"always", "unforeseen", "mask", "ignore", "says", "lacks", "exit"}


@dataclass
class Step:
    line: str
    verb: str
    argument: str
    own: bool
    options: dict[str, list[str]] = field(default_factory=dict)

    def option(self, name: str) -> list[str]:
        return self.options.get(name, [])

    def words(self, name: str) -> list[str]:
        return " ".join(self.option(name)).split()

    @property
    def recorded(self) -> bool:
        return not self.own and self.verb != "setup"


@dataclass
class Case:
    path: Path
    salt_version: str
    salt_library: str | None
    packages: list[str]
    boots_systemd: bool
    steps: list[Step]
    files: dict[str, str]

    @property
    def name(self) -> str:
        return str(self.path.relative_to(CASES).with_suffix(""))

    @property
    def answers_path(self) -> Path:
        return self.path.with_suffix(".json")


def load(path: Path) -> Case:
    header, *parts = re.split(r"^--- ([\w./@+-]+) ---\n", path.read_text(), flags=re.MULTILINE)
    files = dict(zip(parts[::2], parts[1::2], strict=True))
    version = re.search(r"^salt: (\d+)$", header, re.MULTILINE)
    library = re.search(r"^salt needs: (\w+)$", header, re.MULTILINE)
    packages = re.search(r"^packages: (.+)$", header, re.MULTILINE)
    steps = parse_steps(path, files.pop("steps", ""))
    if not steps:
        raise ValueError(f"{path} has no steps")
    return Case(
        path,
        salt_version=version[1] if version else "3008",
        salt_library=library[1] if library else None,
        packages=packages[1].split() if packages else [],
        boots_systemd="init: systemd" in header.splitlines(),
        steps=steps,
        files=files,
    )


def parse_steps(path: Path, text: str) -> list[Step]:
    steps: list[Step] = []
    for line in text.splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line.startswith(" "):
            name, _, value = line.strip().partition(": ")
            if name not in OPTIONS or not steps:
                raise ValueError(f"{path}: unknown option in {line!r}")
            steps[-1].options.setdefault(name, []).append(value)
            continue
        verb, _, argument = line.removeprefix("own ").partition(" ")
        if verb not in VERBS:
            raise ValueError(f"{path}: unknown step {line!r}")
        steps.append(Step(line, verb, argument, own=line.startswith("own ")))
    return steps
