"""PostgreSQL, and two masters on it."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP, Signals
from typing import Any

from ..box import ROOT, SETTINGS, Box, equal, expect, until
from ..trial import each, lasting, trial
from ..wire import firing, local, rest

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


@contextmanager
def holding(lock: str) -> Iterator[None]:
    with subprocess.Popen(PSQL, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
        assert session.stdin and session.stdout
        print(f"BEGIN; {lock}; SELECT 'held';", file=session.stdin, flush=True)
        equal(session.stdout.readline(), "held\n")
        yield


@trial("One statement")
def locked_table(box: Box, seconds: int) -> None:
    cluster(box)
    with holding("LOCK brine.jobs"), lasting(seconds):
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


def ask(query: str) -> str:
    return subprocess.check_output([*PSQL, "-c", query], text=True).strip()


def is_write_held_up() -> bool:
    return bool(ask("SELECT pid FROM pg_locks WHERE NOT granted AND relation = 'brine.events'::regclass"))


@trial("A silent master's hold")
def stopped_writer(box: Box, seconds: int) -> None:
    """The second master is stopped while its write waits for a table, with the lock in hand."""
    cluster(box)
    with (
        holding("LOCK brine.events IN SHARE MODE"),
        local(firing(1), path=f"{ROOT}/second/sock_dir/brine.sock"),
    ):
        until("it has the lock", is_write_held_up)
        box.daemons["second"].send_signal(SIGSTOP)
    with lasting(seconds):
        expect(b"Done" in rest(local(firing(2))), "the other master's write failed")
    box.daemons["second"].send_signal(SIGCONT)


@trial("Writes waiting for a commit", seconds=20, mib=512)
def many_writes(box: Box, most: int, size: int) -> None:
    cluster(box)
    sent = 0
    for count, text in [(most + 500, ""), (40, "x" * (size // 32))]:
        with holding("LOCK brine.events IN SHARE MODE"):
            writers = [local(firing(text)) for _ in range(count)]
            until("they all wait in the master", lambda: is_write_held_up() and not has_unread_commands())
        equal(sum(b"Done" in rest(peer) for peer in writers), count)
        sent += count
        equal(ask("SELECT count(*) FROM brine.events WHERE tag = 't'"), str(sent))


def has_unread_commands() -> bool:
    sockets = subprocess.check_output(["ss", "-Hxa", "src", "*/brine.sock"], text=True).splitlines()
    expect(sockets, "ss lists no socket of the master's")
    return any(line.split()[2] != "0" for line in sockets)


@trial("Steps listed for an interrupted", seconds=20)
def long_orchestration(box: Box, most: int) -> None:
    reached = Path(box.write("reached", ""))
    last = f"last: {{cmd.run: [name: 'echo x >{reached}; sleep 999']}}"
    box.write("salt/long.sls", each("s@: test.nop\n", most + 9) + last)
    started = cluster(box).run("run", "--async", "state.orchestrate", "long").works()
    (jid,) = set(re.findall(r"\d{20}", started.output + started.errors))
    until("the last step runs", reached.read_text)
    until(
        "the others are stored",
        lambda: int(ask(f"SELECT count(*) FROM brine.events WHERE tag LIKE '%{jid}/prog/%'")) > most,
    )
    box.stop("master", SIGKILL)
    box.master()
    until("it is reported", lambda: "Interrupted" in box.run("run", "jobs.lookup_jid", jid).output)
    equal(box.run("run", "jobs.lookup_jid", jid).output.count(": succeeded"), most)
