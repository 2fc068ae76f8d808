"""What the comparisons share: their command line, a masterless tree, and the tally."""

import argparse
import json
import logging
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import salt.config

AGREED = "agree"
UNEXPLAINED = "DISAGREE"


@dataclass
class Bench:
    """A folder that both programs use as their configuration and their root."""

    brine: Path
    seeds: range
    root: Path

    def write(self, name: str, text: str) -> None:
        path = self.root / "salt" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def salt_options(self, **further: Any) -> dict[str, Any]:
        return dict(salt.config.minion_config(str(self.root / "minion")), **further)

    def call_brine(self, *arguments: str) -> Any:
        command = [str(self.brine), "call", "-c", str(self.root), "--out=json", "-l", "quiet", *arguments]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        if not ran.stdout:
            raise RuntimeError(f"{arguments} ended with {ran.returncode}: {ran.stderr}")
        return json.loads(ran.stdout)["local"]


@contextmanager
def bench(usual_count: int) -> Iterator[Bench]:
    parser = argparse.ArgumentParser()
    parser.add_argument("brine", type=Path)
    parser.add_argument("--count", type=int, default=usual_count)
    parser.add_argument("--seed", type=int, default=0, help="of the first input; each has its own")
    given = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "id": "box",
            "root_dir": folder,
            "master": "127.0.0.1",
            "file_client": "local",
            "file_roots": {"base": [f"{folder}/salt"]},
            "pillar_roots": {"base": []},
        }
        Path(folder, "minion").write_text(json.dumps(settings))
        yield Bench(given.brine.resolve(), range(given.seed, given.seed + given.count), Path(folder))


def conclude(what: str, verdicts: Counter[str]) -> int:
    """Prints the tally, and gives the exit status."""
    print(f"{verdicts.total()} {what}")
    for verdict, count in verdicts.most_common():
        print(f"{count:8} {verdict}")
    return int(verdicts[UNEXPLAINED] > 0 or verdicts[AGREED] == 0)
