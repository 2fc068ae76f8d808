"""The rows of docs/limits.md, and what answers for each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


@dataclass(frozen=True)
class Row:
    what: str
    limit: str

    def figures(self) -> list[int]:
        """The numbers in the second column, with sizes in bytes."""
        found = re.findall(r"(\d+(?:,\d{3})*)(?: ([KMG]iB))?", self.limit)
        return [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in found]


@cache
def rows() -> list[Row]:
    cells = re.findall(r"^\| (.+?) \| (.+) \|$", (PROJECT / "docs/limits.md").read_text(), re.MULTILINE)
    return [Row(what, limit) for what, limit in cells if what != "What"]


def row(opening: str) -> Row:
    """The row whose first column is this, or else the only one that begins so."""
    found = [row for row in rows() if row.what == opening]
    found = found or [row for row in rows() if row.what.startswith(opening)]
    if len(found) != 1:
        raise LookupError(f"{len(found)} rows of docs/limits.md begin with {opening!r}")
    return found[0]


def table(name: str) -> list[list[str]]:
    lines = Path(__file__).with_name(name).read_text().splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def faults(tried: Iterable[str]) -> Iterator[str]:
    """Claims on rows or tests that do not exist, and rows with no claim."""
    tested, untried = table("tested.tsv"), table("untried.tsv")
    claimed: set[Row] = set()
    for opening in [*tried, *(opening for opening, _, _ in tested), *(opening for opening, _ in untried)]:
        try:
            claimed.add(row(opening))
        except LookupError as error:
            yield str(error)
    for _, file, test in tested:
        path = PROJECT / file
        pattern = rf"test\b.*\]\s+(async )?fn {test}\(" if path.suffix == ".rs" else re.escape(test)
        if not path.is_file() or not re.search(pattern, path.read_text()):
            yield f"{file} has no test {test}"
    for unclaimed in (row for row in rows() if row not in claimed):
        yield f"{unclaimed.what!r} has no trial in tests/limits, and no line in tested.tsv or untried.tsv"
