"""PostgreSQL, and two masters on it."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from signal import SIGCONT, SIGSTOP, Signals
from typing import Any

from ..box import ROOT, SETTINGS, Box, equal, until
from ..trial import lasting, trial

SHARED = {"store_url": "postgresql://postgres@127.0.0.1/postgres", "loop_interval": 1}
PSQL = ["psql", "-XAtq", "-h", "127.0.0.1", "-U", "postgres"]
DATA = Path("/srv/database")


def postgres(program: str, *args: object) -> None:
    newest = max(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
    subprocess.check_call([newest, *map(str, args)], user="postgres", cwd="/", stdout=subprocess.DEVNULL)


def start_database() -> None:
    DATA.mkdir()
    shutil.chown(DATA, "postgres")
    postgres("initdb", "--no-sync", "-E", "UTF8", "--locale=C", "--auth=trust", DATA)
    postgres("pg_ctl", "start", "-D", DATA, "-l", DATA / "log", "-o", "-F -h 127.0.0.1 -k /tmp")


def cluster(box: Box) -> Box:
    """They share the usual `pki_dir`, and the second has `file_roots` of its own."""
    start_database()
    own = {name: f"{ROOT}/second/{name}" for name in ("cachedir", "sock_dir", "pidfile")}
    roots = {"base": [f"{ROOT}/second/salt"]}
    other = {"id": "second", "ret_port": 4516, "publish_port": 4515, "file_roots": roots}
    box.write("second/master", json.dumps(SETTINGS["master"] | SHARED | own | other))
    box.set("master", **SHARED).fleet().start("master", folder="second")
    box.await_log("second", "has joined its cluster")
    return box


def signal_database(signal: Signals) -> None:
    first = int((DATA / "postmaster.pid").read_text().split()[0])
    for pid in [first, *map(int, subprocess.check_output(["pgrep", "-P", str(first)]).split())]:
        os.kill(pid, signal)


@trial("A heartbeat, before the database")
def stopped_database(box: Box, seconds: int) -> None:
    cluster(box)
    signal_database(SIGSTOP)
    with lasting(seconds):
        box.await_log("master", "[ERROR")
    signal_database(SIGCONT)
    until("the minion answers", lambda: box.salt("test.ping").status == 0)


@trial("`salt-key`'s wait")
def stopped_master(box: Box, seconds: int) -> None:
    cluster(box).run("call", "--id", "other", "cp.list_master").works()
    box.daemons["second"].send_signal(SIGSTOP)
    with lasting(seconds):
        box.run("key", "-y", "-d", "other")
    box.daemons["second"].send_signal(SIGCONT)


def drift(box: Box, files: int) -> Any:
    def report() -> Any:
        return json.loads(box.run("run", "--out=json", "fileserver.drift").output).get("file_roots:base")

    cluster(box.write_all({f"second/salt/{n}": "" for n in range(files)}))
    until("the trees differ", report)
    return report()


@trial("Differing files that are named")
def many_differences(box: Box, most: int) -> None:
    equal(len(drift(box, most + 9)["files"]), most)


@trial("Files whose digests", seconds=30)
def large_tree(box: Box, most: int) -> None:
    equal(drift(box, most + 1).get("files"), None)


@trial("One statement")
def locked_table(box: Box, seconds: int) -> None:
    cluster(box)
    with subprocess.Popen(PSQL, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
        assert session.stdin and session.stdout
        print("BEGIN; LOCK brine.jobs; SELECT 'held';", file=session.stdin, flush=True)
        equal(session.stdout.readline(), "held\n")
        with lasting(seconds):
            box.run("run", "jobs.list_jobs").refused("statement timeout")
    until("the minion answers", lambda: box.salt("test.ping").status == 0)


@trial("Rounds of a stored SCRAM", seconds=2)
def forged_verifier(box: Box, rounds: int) -> None:
    start_database()
    key = "A" * 43 + "="
    verifier = f"SCRAM-SHA-256${100 * rounds}:c2FsdA==${key}:{key}"
    # CREATE ROLE would have the server itself go through the rounds.
    forge = f"CREATE ROLE ada LOGIN; UPDATE pg_authid SET rolpassword = '{verifier}' WHERE rolname = 'ada'"
    subprocess.check_output([*PSQL, "-c", forge])
    server = {"db_host": "127.0.0.1", "db_user": "postgres", "encrypted": "scram-sha-256"}
    box.state("postgres_user.present", "ada", password="word", **server).works().says("updated")
