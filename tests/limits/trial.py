"""The kinds of trial. Each takes its numbers from its row, so the page cannot drift from the binary."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .box import Box, Cost, Outcome, equal, expect, until

USUAL_SECONDS, USUAL_MIB = 5, 256
# It takes a box, and the figures of its row.
Play = Callable[..., object]


@dataclass
class Trial:
    subject: str
    # How its row begins.
    row: str
    play: Play
    cap: Cost


@dataclass
class Job:
    name: str
    usual_size: int
    play: Callable[[Box, int], object]
    # Whether docs/limits.md admits that its time grows with the square of its size.
    is_square: bool


TRIALS: list[Trial] = []
JOBS: list[Job] = []


def trial(row: str, seconds: float = USUAL_SECONDS, mib: float = USUAL_MIB) -> Callable[[Play], Play]:
    def add(play: Play) -> Play:
        TRIALS.append(Trial(play.__module__.rpartition(".")[2], row, play, Cost(seconds, mib)))
        return play

    return add


def bound(
    row: str,
    says: str,
    attempt: Callable[[Box, int], Outcome],
    *,
    under: int | None = 0,
    over: int = 1,
    seconds: float = USUAL_SECONDS,
    mib: float = USUAL_MIB,
) -> None:
    """An attempt at the row's figure less `under` works, and one at the figure plus `over` is refused."""

    def play(box: Box, *figures: int) -> None:
        if under is not None:
            attempt(box, figures[0] - under).works()
        attempt(box, figures[0] + over).refused(says)

    play.__module__ = attempt.__module__
    trial(row, seconds, mib)(play)


@contextmanager
def lasting(seconds: float) -> Iterator[None]:
    """What it holds ends at a time limit, give or take what a busy machine adds."""
    start = time.monotonic()
    yield
    elapsed = time.monotonic() - start
    expect(seconds - 1.5 <= elapsed <= seconds * 1.25 + 6, f"it took {elapsed:.1f} seconds, not {seconds}")


@contextmanager
def at_once(box: Box, most: int, times: int) -> Iterator[str]:
    """Gives a command to be run so many times, and checks that `most` of them ran together."""
    marks = Path(box.write("marks", ""))
    wait = f"until [ $(wc -l <{marks}) -ge {most} ]; do sleep 4; done; sleep 4"
    yield "sh " + box.write("hold", f"echo + >>{marks}; {wait}; echo - >>{marks}")
    until("all have run", lambda: marks.read_text().count("-") == times)
    equal(marks.read_text().split().index("-"), most)


def job(name: str, usual_size: int, play: Callable[[Box, int], object], is_square: bool = False) -> None:
    """If `play` gives an outcome, it must be a success."""
    JOBS.append(Job(name, usual_size, play, is_square))


def each(pattern: str, count: int, between: str = "") -> str:
    """The pattern for each number below `count`, with `@` for the number and `^` for the next."""
    return between.join(pattern.replace("@", str(n)).replace("^", str(n + 1)) for n in range(count))
