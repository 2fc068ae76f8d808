"""A master's and a minion's work."""

import json
from pathlib import Path

from ..box import Box, equal, until
from ..crowds import start_swarm, write_keys
from ..trial import each, job


def keys(box: Box, n: int) -> None:
    write_keys(box, "minions_pre", n).master().start_clock()
    box.run("key", "-A", "-y").works()
    equal(len(box.run("key", "-l", "accepted", "--out=json").value()), n)
    box.run("key", "-F").works()
    box.run("key", "-D", "-y").works()


def targets(box: Box, n: int) -> None:
    write_keys(box, "minions", n).set("master", nodegroups={"all": [f"m{i}" for i in range(n)]})
    box.master().start_clock()
    for target in (["m*"], ["-E", "m.*"], ["-L", each("m@", n, ",")], ["-N", "all"], ["-C", "m* and not x"]):
        equal(len(json.loads(box.run("exec", "--preview-target", "--out=json", *target).works().output)), n)
    box.run("exec", "-L", each("m@", n, ","), "test.ping").says("m1")


def fleet_and_mine(box: Box, n: int) -> None:
    start_swarm(box.master(), n)
    until("all are up", lambda: box.logged("swarm", "Minion is ready") == n)
    box.start_clock().run("exec", "-t", 60, "-G", "kernel:Linux", "mine.send", "test.ping").works()
    box.run("exec", "-t", 60, "-b", "10", "*", "test.ping").works()
    equal(len(box.run("exec", "--out=json", "m0", "mine.get", "*", "test.ping").value()), n)


def from_template(box: Box, text: str) -> None:
    box.fleet().start_clock().write("salt/main.sls", text)
    box.salt("state.apply", "main").works()


def mine_entries(box: Box, n: int) -> None:
    box.set("minion", mine_functions={f"f{i}": {"mine_function": "test.ping"} for i in range(n)})
    box.fleet().start_clock().salt("mine.update").works()
    box.salt("mine.get", "box", each("f@", n, ",")).works().says(f"f{n - 1}")


def events(box: Box, n: int) -> None:
    from_template(box, f"{{% for i in range({n}) %}}{{% do salt['event.send']('t/' ~ i) %}}{{% endfor %}}")
    box.run("run", "state.event", "t/*", "since=1h", f"count={n}").works().says(f"t/{n - 1}")


def history(box: Box, n: int) -> None:
    box.fleet().start_clock()
    for _ in range(n):
        box.salt("test.ping").works()
    equal(box.run("run", "jobs.list_jobs", "--out=json").works().output.count("test.ping"), n)


def schedule(box: Box, n: int) -> None:
    entry = {"function": "file.append", "args": ["/srv/ran", "x"], "seconds": 3600, "run_on_start": True}
    entries = {f"j{i}": entry for i in range(n)}
    box.set("minion", schedule=entries, master_type="disable").write("/srv/ran", "")
    box.start("minion")
    until("all have run", lambda: Path("/srv/ran").read_text().count("x") == n)
    box.call("schedule.list").works().says(f"j{n - 1}")


def served(box: Box, n: int) -> None:
    box.write_all({f"salt/tree/d{i // 10}/f{i}": f"{i}\n" for i in range(n)})
    from_template(box, "/srv/out: {file.recurse: [source: 'salt://tree']}")


job("master: keys", 500, keys)
job("master: targets", 1000, targets)
job("master: minions, batches and the mine", 30, fleet_and_mine)
job("master: entries in the mine", 300, mine_entries)
job("master: events", 300, events)
job("master: job history", 30, history)
job("master: a large return", 2000, lambda box, n: from_template(box, each("s@: test.nop\n", n)))
job("master: serving a folder", 500, served)
job("minion: schedule", 100, schedule)
