"""Finds the built-in state modules that Salt and Brine have never been seen to apply alike."""

import json
import subprocess
from pathlib import Path

from .case import CASES

CANNOT_RUN = {
    # These need a Docker daemon.
    *("docker_container", "docker_image", "docker_network"),
    # With PyMySQL, each of Salt's queries ends in a traceback.
    "mysql_query",
}


def unapplied_modules(brine: Path) -> list[str]:
    states = json.loads(subprocess.check_output([brine.resolve(), "functions"]))["states"]
    applied = {
        report["state"].partition("_|-")[0]
        for case in CASES.rglob("*.case")
        if (answers := case.with_suffix(".json")).exists()
        for entry in json.loads(answers.read_text())
        if entry["step"].startswith("apply ")
        for report in entry["answer"]["real"].get("states", [])
        if report["result"]
    }
    return sorted({name.partition(".")[0] for name in states} - applied - CANNOT_RUN)
