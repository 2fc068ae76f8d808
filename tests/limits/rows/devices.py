"""Proxy minions, the stand-in Junos device, and the stand-in for Docker's engine."""

import json
import subprocess
import sys
import time
from pathlib import Path

from ..box import ROOT, Box, Outcome, equal, expect, until
from ..crowds import private_key
from ..page import PROJECT
from ..trial import each, lasting, trial
from ..wire import await_port

FIXTURES = PROJECT / "tests/fixtures"
NETCONF_PORT = 8300


def start_proxy(box: Box, pillar: str, **settings: object) -> Box:
    """Its id is `box`, and any others share its key."""
    box.write_all({"pillar/top.sls": "base: {'*': [a]}", "pillar/a.sls": pillar})
    box.write("/etc/salt/pki/proxy/minion.pem", private_key())
    box.write("proxy", json.dumps({"master": "127.0.0.1", **settings}))
    return box.master().start("proxy", "--proxyid", "box")


def junos(box: Box, **settings: object) -> Box:
    """The files in `replies` outweigh those of a router."""
    (ROOT / "replies").mkdir(exist_ok=True)
    replies = ["--replies", "replies", "--replies", f"{FIXTURES}/junos/replies/router"]
    line = [f"{FIXTURES}/junos/device", "--port", str(NETCONF_PORT), "--log", "rpcs", *replies]
    subprocess.Popen(line, stdout=subprocess.DEVNULL)
    await_port(NETCONF_PORT)
    login = f"host: 127.0.0.1, port: {NETCONF_PORT}, username: lab, password: lab123"
    start_proxy(box, f"proxy: {{proxytype: junos, {login}}}", **settings).await_log(
        "proxy", "Minion is ready"
    )
    return box


def received(words: str) -> int:
    return (ROOT / "rpcs").read_text().count(words)


def no_sooner(seconds: float, start: float) -> None:
    elapsed = time.monotonic() - start
    expect(elapsed >= seconds, f"it took {elapsed:.2f} seconds, not {seconds}")


@trial("Time between keep-alives")
def eager_keep_alives(box: Box, milliseconds: int) -> None:
    junos(box, proxy_keep_alive_interval=0.000_001)
    start, before = time.monotonic(), received("/dev/null")
    until("they have come", lambda: received("/dev/null") > before + 30)
    no_sooner(30 * milliseconds / 1000, start)


@trial("NETCONF logins to one device")
def eager_logins(box: Box, rate: int) -> None:
    junos(box, proxy_always_alive=False)
    start, before = time.monotonic(), received('"rpc": "close-session"')
    for _ in range(6):
        equal(box.salt("junos.rpc", "get-chassis-inventory").value()["out"], True)
    no_sooner(5 / rate, start)
    until("each has had a session", lambda: received('"rpc": "close-session"') >= before + 6)


@trial("Satellites in")
def many_satellites(box: Box, most: int) -> None:
    one = "<satellite-information><satellite-ip>s@</satellite-ip><alive>down</alive></satellite-information>"
    listing = f"<jnu-satellites-information>{each(one, most + 1)}</jnu-satellites-information>"
    box.write("replies/get-jnu-satellites-information.xml", listing)
    facts = junos(box).salt("junos.facts").value()["facts"]
    equal(set(facts["satellites_info"]), {f"s{n}" for n in range(most)})


def extended_views(box: Box, parts: int) -> Outcome:
    table = "T: {rpc: get-interface-information, item: physical-interface, view: V0}\n"
    views = each("V@: {extends: V^}\n", parts - 2) + f"V{parts - 2}: {{fields: {{mtu: mtu}}}}"
    box.write(f"salt/{parts}.yml", table + views)
    return (box if box.daemons else junos(box)).salt("junos.get_table", "T", f"{parts}.yml", "path=salt://")


@trial("Tables and views behind")
def many_views(box: Box, most: int) -> None:
    equal(extended_views(box, most).value()["out"], True)
    extended_views(box, most + 1).says(f"more than {most} tables and views")


@trial("An installation; a clean-up")
def stuck_clean_up(box: Box, _: int, minutes: int) -> None:
    box.write_all({"replies/request-system-storage-cleanup.xml": "HANG", "salt/junos.tgz": "image"})
    junos(box)
    with lasting(60 * minutes):
        box.salt("junos.install_os", "salt://junos.tgz").says(f"{60 * minutes}")
    equal(received('"rpc": "request-system-storage-cleanup"'), 1)


@trial("Logins that one process starts", seconds=20, mib=512)
def many_logins(box: Box, rate: int) -> None:
    """A change to every device's settings makes them all log in again."""
    count, edition = 4 * rate, box.write("edition", "1")
    control = f"{{proxytype: deltaproxy, ids: [{each('d@', count, ', ')}]}}"
    device = f"{{proxytype: dummy, edition: {{{{ salt['file.read']('{edition}') }}}} }}"
    pillar = f"proxy: {{% if grains.id == 'box' %}}{control}{{% else %}}{device}{{% endif %}}"
    start_proxy(box, pillar, metaproxy="deltaproxy")
    until("all are ready", lambda: box.logged("proxy", "Minion is ready") > count)
    start, before = time.monotonic(), box.logged("proxy", "has reached its device")
    box.write("edition", "2")
    box.run("exec", "--async", "d*", "saltutil.refresh_pillar").works()
    until("all are back", lambda: box.logged("proxy", "has reached its device") >= before + count)
    no_sooner((count - 1) / rate, start)


@trial("Waiting for a replaced container", seconds=30)
def lingering_container(box: Box, seconds: int) -> None:
    """The stand-in removes nothing by itself."""
    subprocess.Popen([sys.executable, "-B", FIXTURES / "docker_engine.py", "/srv/engine"])
    until("the engine listens", Path("/srv/engine").exists)
    box.set("minion", **{"docker.url": "unix:///srv/engine"})

    def running(edition: int) -> Outcome:
        settings = {"image": "nginx", "auto_remove": True, "environment": [f"EDITION={edition}"]}
        return box.state("docker_container.running", "web", **settings)

    running(1).works()
    with lasting(seconds):
        running(2).refused("did not remove itself")
