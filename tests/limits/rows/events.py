"""Events, the reactor, beacons and engines."""

import json
import os
from pathlib import Path

from ..box import Box, equal, expect, until
from ..trial import at_once, bound, lasting, trial
from ..wire import firing, frame, local, rest

bound(
    "A tag",
    "4096 bytes",
    lambda box, n: (box if box.daemons else box.master()).run("run", "event.send", "x" * n, "{}"),
)


@trial("A minion's events that wait", seconds=20, mib=512)
def full_outbox(box: Box, _: int, size: int) -> None:
    send = f"{{% do salt['event.send']('t', {{'a': 'x' * {size // 128}}}) %}}"
    jid = box.fleet().start_job_with_master_away(send * 129)
    box.await_log("minion", "spool is full")
    box.master()
    until("it returns", lambda: "spool is full" in box.run("run", "jobs.lookup_jid", jid).output)


@trial("Rendering a reactor file")
def stuck_reactor(box: Box, seconds: int) -> None:
    box.set("master", reactor=[{"go": [box.write("slow.sls", "{{ salt['cmd.run']('sleep 999') }}")]}]).fleet()
    box.run("run", "event.send", "go", "{}").works()
    with lasting(seconds):
        box.await_log("master", "slow.sls", 2 * seconds)


def first_event(box: Box, pattern: str) -> tuple[str, dict[str, str]]:
    tag, data = (
        box.run("run", "state.event", pattern, "since=1h", "count=1")
        .works()
        .output.splitlines()[0]
        .split("\t")
    )
    return tag, json.loads(data)


def log_beacon(box: Box, tag: str, *pieces: str) -> tuple[str, dict[str, str]]:
    tags = f"tags: {{? {json.dumps(tag)} : {{regex: x}}}}"
    box.write_all({"/srv/log": "", "minion.d/a.conf": f"beacons: {{log: [file: /srv/log, {tags}]}}"}).fleet()
    descriptors = Path(f"/proc/{box.daemons['minion'].pid}/fd")
    until(
        "the log is open", lambda: any(os.path.realpath(link) == "/srv/log" for link in descriptors.iterdir())
    )
    with open("/srv/log", "a") as log:
        log.writelines(pieces)
    return first_event(box, "salt/beacon/*")


@trial("A line for the `log`", mib=64)
def long_line(box: Box, size: int) -> None:
    equal(len(log_beacon(box, "t", *["x" * size] * 400, "\n")[1]["raw"]), size)


@trial("Text that `log`", mib=64)
def much_text(box: Box, size: int) -> None:
    equal(log_beacon(box, "t", *["y" * 1023 + "\n"] * (5 * size >> 10), "x at last\n")[1]["raw"], "x at last")


@trial("The ending of a beacon's")
def long_ending(box: Box, length: int) -> None:
    equal(log_beacon(box, "\1" + "t" * length, "x\n")[0], f"salt/beacon/box/log/?{'t' * (length - 1)}")


@trial("Time between checks")
def eager_beacon(box: Box, milliseconds: int) -> None:
    box.set("minion", beacons={"memusage": [{"percent": "0%"}, {"interval": 0.000_001}]}).fleet()
    listing = box.run("run", "state.event", "salt/beacon/*", "since=1h", "count=200").works().output
    seconds = [float(json.loads(line.split("\t")[1])["_stamp"][-9:]) for line in listing.splitlines()[:200]]
    taken = (seconds[-1] - seconds[0]) % 60
    expect(taken >= 100 * milliseconds / 1000, f"200 checks took {taken} seconds")


@trial("A line from the `script`", mib=64)
def endless_line(box: Box) -> None:
    box.set("master", engines=[{"script": {"cmd": "cat /dev/zero"}}]).fleet()
    box.await_log("master", "longer than max_event_size")


@trial("Events that a listener on a minion", seconds=30)
def stalled_listener(box: Box, most: int) -> None:
    box.fleet()
    path = next(Path("/var/run/salt/minion").glob("*.sock"))
    with local(frame({"Listen": {"patterns": ["*"], "since": b"\xc0"}}), path=str(path)) as listener:
        while b"Listening" not in listener.recv(4096):
            pass
        for _ in range(2 * most // 1000):
            rest(local(firing("x" * 100, 1000), path=str(path)))
        expect(f"{most} events behind".encode() in rest(listener), "it was not told")


@trial("Events that one `event_return`", seconds=10)
def long_returner_queue(box: Box, most: int) -> None:
    box.set("master", event_return="rawfile_json", event_return_queue=10 * most).fleet()
    returned = Path("/var/log/salt/events")
    rest(local(firing(1, most - 100)))
    expect(not returned.exists(), "it did not wait")
    rest(local(firing(1, 100)))
    until("they are returned", returned.exists)


@trial("Work under way for one reactor", seconds=20)
def many_reactions(box: Box, _: int, runners: int) -> None:
    with at_once(box, runners, runners + 3) as command:
        reaction = box.write("a.sls", f"a: {{runner.salt.cmd: [arg: [cmd.run, {command}]]}}")
        box.set("master", reactor=[{"t": [reaction]}]).fleet()
        rest(local(firing(1, runners + 3)))


@trial("One check of a beacon")
def stuck_beacon(box: Box, minutes: int) -> None:
    box.write("salt/_beacons/stuck.py", "import time\ndef beacon(config):\n    time.sleep(999)\n")
    box.call("saltutil.sync_beacons").works()
    box.set("minion", beacons={"stuck": []}).fleet()
    with lasting(60 * minutes):
        box.await_log("minion", "so it is started again", 70 * minutes)


@trial("Events held back by", seconds=20)
def many_held(box: Box, most: int) -> None:
    folder = Path(box.write("watched/first", "")).parent
    watch = [{"files": {str(folder): {"mask": ["create"]}}}, {"interval": 3600}]
    box.set("minion", beacons={"inotify": watch}).fleet()
    box.write_all({f"watched/{n}": "" for n in range(most + most // 2)})
    box.run("run", "state.event", "salt/beacon/*", "since=1h", f"count={most}").works()
