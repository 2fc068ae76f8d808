"""Shows that the runner can fail: each of these pages has one mistake, which it must report."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from .reader import Reader

PING = "web1# salt-call --local test.ping"
MISTAKES = {
    "a wrong answer": (f"```console\n{PING}\nlocal:\n    False\n```", "printed\nlocal:\n    True"),
    "a line too few": (f"```console\n{PING}\nlocal:\n```", "printed\nlocal:\n    True"),
    "dots for more than a line": (f"```console\n{PING}\nlocal:...True\n```", "printed\nlocal:\n    True"),
    "a wrong line after dots": (f"```console\n{PING}\n...\n    False\n```", "printed\nlocal:\n    True"),
    "an unstated failure": ("```console\nweb1# false\n```", "but exited 1"),
    "a wait in vain": ("```console\nweb1# echo no  # after a moment\nyes\n```", "printed\nno"),
    "a changed placeholder": ("```console\nweb1# echo 1\n<ID>\nweb1# echo 2\n<ID>\n```", "printed\n2"),
    "another machine's file": (
        "`/srv/a` on web1:\n\n```\na\n```\n```console\nweb2# cat /srv/a\na\n```",
        "No such",
    ),
    "an unmarked block": ("```sh\ntrue\n```", "neither a file"),
    "an indented block": ("1. Type:\n\n   ```console\n   web1# true\n   ```", "neither a file"),
}


def overlooked(brine: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "wrong.md")
        for mistake, (text, complaint) in MISTAKES.items():
            page.write_text(text + "\n")
            fault = Reader(brine, patience_seconds=0.2).fault_in(page)
            if complaint not in (fault or ""):
                yield f"the runner overlooks {mistake}; it says: {fault}"
