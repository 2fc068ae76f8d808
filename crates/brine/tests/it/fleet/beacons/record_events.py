"""Records `events.json`: what the beacons and engines of `tree` put on a Salt master's bus, step by step.

After scripts/install-salt:  scripts/sandbox --keep FOLDER python3 FOLDER/record_events.py
"""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path.home() / ".cache/brine"
# Salt 3008's cert_info does not load beside the pyOpenSSL that it installs.
RELEASES = {"master": "salt-3008", "new": "salt-3008", "old": "salt-3006"}
PORTS = {"master": 5001, "new": 5002, "old": 0}
WANTED = ("salt/beacon/", "salt/engines/", "app/")
MEASURING = re.compile(r"salt/beacon/new/(diskusage|memusage|swapusage|load|status|network_info)/")
SECONDS_A_STEP = 5


def without_measures(value: object) -> object:
    if isinstance(value, dict):
        return {key: without_measures(inner) for key, inner in value.items()}
    return f"<{type(value).__name__}>" if type(value) in (int, float) else value


def events(root: Path) -> list[object]:
    found: list[object] = []
    for line in (root / "bus").read_text().replace(str(root), "ROOT").splitlines():
        tag, _, text = line.partition("\t")
        if tag.startswith(WANTED):
            data = json.loads(text)
            data = {key: value for key, value in data.items() if key not in ("_stamp", "ts")}
            tag = re.sub(r"/status/\d{4}-.*", "/status/????-??-??T??:??:??.??????", tag)
            found.append([tag, without_measures(data) if MEASURING.match(tag) else data])
    return found


def start(root: Path, node: str, *words: str) -> "subprocess.Popen[bytes]":
    command = [str(CACHE / RELEASES[node] / "bin" / words[0]), "-c", str(root / node), *words[1:]]
    environment = {**os.environ, "PYTHONPATH": str(CACHE / "pyinotify"), "PYTHONUNBUFFERED": "1"}
    with (root / "bus").open("ab") as bus:
        return subprocess.Popen(command, stdout=bus, env=environment)


def lay_out(root: Path) -> None:
    for source in (path for path in (HERE / "tree").rglob("*") if path.is_file()):
        copy = root / source.relative_to(HERE / "tree")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(source.read_text().replace("ROOT", str(root)))
    subprocess.run(["sh", "prepare.sh"], cwd=root, check=True)
    for node, port in PORTS.items():
        place = (
            "interface: 127.0.0.1\nworker_threads: 3"
            if node == "master"
            else f"master: 127.0.0.1\nid: {node}"
        )
        settings = (root / f"{node}.yaml").read_text().replace("PORT", str(port))
        (root / node).mkdir()
        file = root / node / ("master" if node == "master" else "minion")
        file.write_text(f"root_dir: {root / node}\n{place}\n{settings}")


def record(root: Path) -> list[object]:
    while not all(f"salt/beacon/{node}/" in (root / "bus").read_text() for node in ("new", "old")):
        time.sleep(1)
    hooks = {f"{node.upper()}_HOOK": f"http://127.0.0.1:{port}" for node, port in PORTS.items()}
    steps: list[object] = []
    heard = 0
    periodic: list[object] = []
    for step in (root / "steps.sh").read_text().splitlines():
        subprocess.run(step, shell=True, cwd=root, check=True, env={**os.environ, **hooks})
        time.sleep(SECONDS_A_STEP)
        so_far = events(root)
        fresh = [event for event in so_far[heard:] if event not in periodic]
        heard, periodic = len(so_far), periodic if steps else fresh
        steps.append([json.loads(text) for text in sorted({json.dumps(event) for event in fresh})])
    return steps


def main() -> None:
    root = Path(tempfile.mkdtemp())
    lay_out(root)
    daemons = [start(root, "master", "salt-master")]
    try:
        while not list(root.glob("master/**/master_event_pub.ipc")):
            time.sleep(1)
        daemons.append(start(root, "master", "salt-run", "state.event"))
        daemons += [start(root, node, "salt-minion") for node in ("new", "old")]
        (HERE / "events.json").write_text(json.dumps(record(root), indent=1) + "\n")
    finally:
        for daemon in daemons:
            daemon.terminate()


main()
