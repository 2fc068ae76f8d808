"""Compares what a command printed with what its page shows."""

import re

PLACEHOLDER = re.compile(r"<([A-Z_]+)>")
# The manual's minions all have ids such as web1.
START_OF_RETURN = re.compile(r"^(?=[a-z]+\d+:)", re.MULTILINE)


def filled_in(text: str, learned: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: learned.get(found[1], found[0]), text)


def tidied(text: str) -> str:
    return "".join(f"{line.rstrip()}\n" for line in text.rstrip().splitlines())


def in_order_of_id(printed: str) -> str:
    """Minions answer in any order."""
    before, *returns = START_OF_RETURN.split(printed)
    return before + "".join(sorted(returns))


def line_pattern(line: str) -> str:
    if line.strip() == "...":
        return r"(?:.*\n)*?"
    literal = ".*".join(map(re.escape, line.split("...")))
    return PLACEHOLDER.sub(r"(?P<\1>.+)", literal) + r"\n"


def match(shown: str, printed: str) -> dict[str, str] | None:
    """What each placeholder stood for, or None if the two differ."""
    found = re.fullmatch("".join(map(line_pattern, tidied(shown).splitlines())), tidied(printed))
    return found.groupdict() if found else None
