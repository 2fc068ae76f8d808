#!/usr/bin/env python3
"""Records what a Salt master with two minions answers to each of the runs in site.txt, on the files there.

After scripts/install-salt:  scripts/sandbox python3 record_runs.py >recorded.json
"""

import contextlib
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
SALT = Path.home() / ".cache/brine/salt-3008/bin"
# `salt.parallel_runners` raises a TypeError unless its threads inherit the loader's context, so these do.
MENDED_SALT_RUN = """
import contextvars, functools, threading, salt.scripts
start = threading.Thread.start
def start_in_context(thread):
    thread.run = functools.partial(contextvars.copy_context().run, thread.run)
    start(thread)
threading.Thread.start = start_in_context
salt.scripts.salt_run()
"""
VARYING = {"start_time", "duration", "__parallel__"}
PORTS = "ret_port: 14506\nmaster_port: 14506\npublish_port: 14505\n"


def steady(value: object) -> object:
    """Without times, ids of jobs and tracebacks, and with lists of minions in order."""
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if key not in VARYING}
        return {key: "JID" if key == "__jid__" else steady(item) for key, item in kept.items()}
    if isinstance(value, list):
        return [steady(item) for item in value]
    if isinstance(value, str):
        value = re.sub(r"Traceback \(most.*\n[\w.]+: ([^\n]*)\n*", r"\1", value, flags=re.DOTALL)
        return re.sub(r"seen in [\d.]+ ", "seen in N ", value).replace("b, a", "a, b")
    return value


@contextlib.contextmanager
def daemon(role: str, folder: Path, settings: str) -> Iterator[None]:
    folder.mkdir()
    (folder / role).write_text(f"root_dir: {folder}\n{PORTS}{settings}")
    process = subprocess.Popen([SALT / f"salt-{role}", "-c", folder], stdout=sys.stderr)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def run(command: str, master: Path, line: str) -> subprocess.CompletedProcess[str]:
    program = [f"{SALT}/python", "-c", MENDED_SALT_RUN] if "orch.parallel" in line else [f"{SALT}/{command}"]
    arguments = [*program, "-c", str(master), "--out=json", *shlex.split(line)]
    return subprocess.run(arguments, stdout=subprocess.PIPE, text=True, check=False)


def last_document(printed: str) -> object:
    """Salt prints notices and progress ahead of the answer."""
    start = max(found.start() for found in re.finditer(r'^[\[{"]', printed, re.MULTILINE))
    return json.loads(printed[start:])


def unpack(tree: Path) -> None:
    parts = re.split(r"^--- (.+) ---\n", (HERE / "site.txt").read_text(), flags=re.MULTILINE)
    for name, text in zip(parts[1::2], parts[2::2], strict=True):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary, contextlib.ExitStack() as daemons:
        master, tree = Path(temporary) / "master", Path(temporary) / "tree"
        unpack(tree)
        own = "id: hub_master\ninterface: 127.0.0.1\nworker_threads: 3\nauto_accept: True\n"
        daemons.enter_context(daemon("master", master, f"{own}file_roots: {{base: [{tree}]}}\n"))
        for name in "ab":
            daemons.enter_context(
                daemon("minion", master.with_name(name), f"id: {name}\nmaster: 127.0.0.1\n")
            )
        while run("salt", master, "-L a,b test.ping").stdout.count("true") < 2:
            time.sleep(5)
        keys = master / "etc/salt/pki/master/minions"
        shutil.copy(keys / "a", keys / "gone")
        answers = {}
        for line in (tree / "runs").read_text().splitlines():
            ran = run("salt-run", master, line)
            answers[line] = {"status": ran.returncode, "answer": steady(last_document(ran.stdout))}
        print(json.dumps(answers, indent=1, sort_keys=True))


if __name__ == "__main__":
    main()
