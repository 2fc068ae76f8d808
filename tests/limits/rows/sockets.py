"""A master's ports and its local socket, by raw messages."""

import socket
from contextlib import suppress
from pathlib import Path
from signal import SIGCONT, SIGSTOP

from ..box import Box, equal, expect, until
from ..crowds import write_keys
from ..trial import lasting, trial
from ..wire import await_port, connect, crowd, firing, frame, http, local, nothings, pack, rest, zeromq

RET_PORT, PUBLISH_PORT = 4506, 4505


@trial("Items in one message", seconds=20, mib=200)
def message_of_tiny_items(box: Box, items: int) -> None:
    box.fleet()
    expect(b"Done" in rest(local(firing(nothings(1000)))), "a small one was refused")
    for count in (items, 6 * items):
        expect(b"Done" not in rest(local(firing(nothings(count)))), "it was taken")


def with_guests(box: Box) -> Box:
    return box.set("master", publisher_acl={"nobody": [".*"]}).fleet()


@trial("Commands under way from accounts")
def many_guests(box: Box, each: int, in_all: int) -> None:
    with_guests(box)
    peers = [local(b"", 2000 + n // (each + 1)) for n in range((each + 1) * (in_all // each + 1))]
    seated = [bool(first_byte(peer)) for peer in peers]
    equal((sum(seated[: each + 1]), sum(seated)), (each, in_all))


def first_byte(peer: socket.socket) -> bytes:
    with suppress(ConnectionError):
        return peer.recv(1)
    return b""


@trial("One such command")
def large_guest(box: Box, size: int, seconds: int) -> None:
    with_guests(box)
    expect(b"Refused" in rest(local(firing("x" * (size - 100)), 2000)), "it was not read")
    expect(b"Refused" not in rest(local(firing("x" * size), 2000)), "it was read")
    with lasting(seconds):
        rest(local(b"\0", 2000))


@trial("One handshake, once")
def stalled_handshake(box: Box, seconds: int) -> None:
    box.fleet()
    with lasting(seconds):
        rest(connect(RET_PORT, b"\x16"))


@trial("A minion's wait for a handshake")
def silent_master(box: Box, seconds: int, _: int) -> None:
    with socket.create_server(("127.0.0.1", RET_PORT)) as server:
        box.start("minion")
        peer = server.accept()[0]
        with lasting(seconds):
            rest(peer)


@trial("Silence on a connection (the master's")
def stopped_minion(box: Box, seconds: int) -> None:
    box.fleet().salt("test.ping").works()
    box.daemons["minion"].send_signal(SIGSTOP)
    with lasting(seconds):
        box.await_log("master", f"silent for {seconds} seconds")
    box.daemons["minion"].send_signal(SIGCONT)
    until("it is back", lambda: box.logged("minion", "Minion is ready") == 2)


@trial("Handshakes at once")
def many_handshakes(box: Box, most: int) -> None:
    box.fleet()
    crowd(RET_PORT, b"\x16", most)


@trial("Connections waiting to begin")
def many_arrivals(box: Box, most: int) -> None:
    box.fleet()
    crowd(RET_PORT, b"", most)


@trial("Requests for metrics")
def metrics(box: Box, most: int, size: int, seconds: int) -> None:
    box.set("master", metrics={"enabled": True, "exporter": "prometheus"}).fleet()
    equal([http(9464, "GET /metrics", "", "A: " + "x" * n)[0] for n in (size - 100, 3 * size)], [200, 431])
    crowd(9464, b"G", most)
    with lasting(seconds):
        rest(connect(9464, b"G"))


def for_salt(box: Box) -> Box:
    box.fleet()
    await_port(PUBLISH_PORT)
    return box


def sign_in(**more: object) -> bytes:
    return zeromq("REQ", b"", pack({"enc": "clear", "version": 3, "load": {"cmd": "_auth", **more}}))


def ask(request: bytes) -> None:
    with connect(RET_PORT, request) as peer, suppress(ConnectionError):
        while b"bad load" not in (answer := peer.recv(1 << 16)) and answer:
            pass


@trial("A sign-in")
def large_sign_in(box: Box, size: int) -> None:
    for_salt(box)
    ask(sign_in(id="x" * size))
    box.await_log("master", f"{size} bytes at most", 5)


@trial("Sign-ins at once", seconds=10)
def many_sign_ins(box: Box, most: int) -> None:
    """They gather while the master is stopped. Each answer repeats its request's nonce."""
    write_keys(for_salt(box), "minions", 4 * most).run("key", "-L").works()
    box.daemons["master"].send_signal(SIGSTOP)
    peers = {
        f"{n:032x}": connect(RET_PORT, sign_in(id=key.name, pub=key.read_text(), nonce=f"{n:032x}"))
        for n, key in enumerate(Path("/etc/salt/pki/master/minions").glob("m*"))
    }
    box.daemons["master"].send_signal(SIGCONT)
    for nonce, peer in peers.items():
        heard = b""
        while nonce.encode() not in heard:
            heard += (piece := peer.recv(1 << 16))
            expect(piece and b"bad load" not in heard, f"one was turned away: {box.log('master')[-300:]}")


@trial("Warnings of refused requests")
def many_refusals(box: Box, most: int) -> None:
    for_salt(box)
    for _ in range(5 * most):
        ask(sign_in(id="x" * 9000))
    warnings = box.logged("master", "bytes at most")
    expect(most <= warnings <= 2 * most, f"{warnings} were logged, in at most two minutes")


@trial("Connections that have proved nothing", seconds=20, mib=512)
def many_strangers(box: Box, returning: int, subscribing: int) -> None:
    for_salt(box)
    crowd(RET_PORT, zeromq("REQ"), returning)
    crowd(PUBLISH_PORT, zeromq("SUB", b"\1"), subscribing)


@trial("A connection's first request", mib=200)
def large_first_request(box: Box, _: int, __: int, ___: int, size: int) -> None:
    for_salt(box)
    rest(connect(RET_PORT, zeromq("REQ", b"", bytes(size + 1))))
    box.await_log("master", f"limit of {size}", 5)


@trial("Silence on a connection to `publish_port`")
def silent_subscriber(box: Box, seconds: int) -> None:
    for_salt(box)
    with lasting(seconds):
        rest(connect(PUBLISH_PORT, zeromq("SUB", b"\1")))


@trial("Requests to one webhook")
def webhook_requests(box: Box, most: int, seconds: int, headers: int, size: int) -> None:
    with_webhook(box)
    for count, length, status in [
        (headers - 3, 1, 200),
        (headers - 2, 1, 431),
        (1, size - 100, 200),
        (1, 3 * size, 431),
    ]:
        equal(http(5000, "POST /a", "", *["A: " + "x" * length] * count)[0], status)
    crowd(5000, b"P", most)
    with lasting(seconds):
        rest(connect(5000, b"P"))


def with_webhook(box: Box) -> None:
    box.set("master", engines=[{"webhook": {"address": "127.0.0.1"}}], max_event_size=100_000).fleet()
    await_port(5000)


@trial("The body of a request to a webhook")
def webhook_body(box: Box, margin: int) -> None:
    with_webhook(box)
    equal([http(5000, "POST /a", "x" * (100_000 - margin + more))[0] for more in (0, 1)], [200, 413])


@trial("A datagram for")
def large_datagram(box: Box, size: int) -> None:
    box.set("master", engines=[{"junos_syslog": {"address": "127.0.0.1"}}]).fleet()
    box.await_log("master", "takes datagrams")
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for name, length in [(b"LARGE", size + 1), (b"FITS", size)]:
            line = b"<189>Mar  3 10:15:02 r1 mgd[1]: " + name + b": "
            sender.sendto(line.ljust(length, b"x"), ("127.0.0.1", 516))
    box.run("run", "state.event", "jnpr/*", "since=1h", "count=1").says("jnpr/syslog/r1/FITS")


@trial("Items in the unencrypted")
def crowded_envelope(box: Box, _: int, local_items: int) -> None:
    for_salt(box)
    ask(sign_in(id=nothings(local_items)))
    box.await_log("master", f"more than {local_items} items", 5)


@trial("Sending a large request")
def unfinished_request(box: Box, seconds: int) -> None:
    for_salt(box)
    with lasting(seconds):
        rest(connect(RET_PORT, zeromq("REQ", b"", bytes(100_000))[:-1]))


@trial("Jobs waiting in one connection", seconds=60, mib=512)
def unread_jobs(box: Box, most: int) -> None:
    call = {"function": "test.arg_type", "positional": ["x" * 20_000], "named": []}
    target = {"kind": "glob", "expression": "box", "delimiter": ":"}
    job = frame({"Publish": {"target": target, "call": call, "user": "root", "patience": b"\xc0"}})
    box.fleet().daemons["minion"].send_signal(SIGSTOP)
    sent = 0
    while "box" in box.run("run", "manage.present").output:
        expect(sent < 2 * most, "its connection is still open")
        for peer in [local(job) for _ in range(200)]:
            expect(b"Published" in rest(peer), "a job was refused")
        sent += 200
    expect(sent >= most, f"it was closed after {sent} jobs")
    box.daemons["minion"].send_signal(SIGCONT)
    box.stop("minion")
