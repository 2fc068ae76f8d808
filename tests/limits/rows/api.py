"""Logins, the REST API and the console's questions."""

import json
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..box import Box, equal, expect, until
from ..crowds import write_keys
from ..trial import each, lasting, trial
from ..wire import await_port, connect, crowd, head, http, rest

PORT = 8000
JSON, YAML = "Content-Type: application/json", "Content-Type: application/x-yaml"


class Api:
    """A fleet with `salt-api`, and a user who may do anything."""

    def __init__(self, box: Box, password: str = "secret", **server: object) -> None:
        box.set(
            "master",
            rest_cherrypy={"host": "127.0.0.1", "port": PORT, "disable_ssl": True, **server},
            netapi_enable_clients=["local", "local_async", "runner", "ssh"],
            external_auth=dict.fromkeys(
                ["sharedsecret", "ldap"], {"a*": [".*", "@runner", "@jobs", "@wheel"]}
            ),
            sharedsecret=password,
            token_expire_user_override=True,
        )
        box.fleet().start("api")
        await_port(PORT)
        self.password = password
        self.token = "X-Auth-Token: " + json.loads(self.log_in("ada")[1])["return"][0]["token"]

    def log_in(self, username: str, **more: object) -> tuple[int, str]:
        login = {"username": username, "password": self.password, "eauth": "sharedsecret", **more}
        return http(PORT, "POST /login", json.dumps(login), JSON)

    def post(self, path: str, body: str, kind: str = JSON) -> tuple[int, str]:
        return http(PORT, f"POST {path}", body, kind, self.token)

    def websocket(self, query: str = "") -> socket.socket:
        upgrade = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"]
        peer = connect(
            PORT, head(f"GET /ws{query}", 0, self.token, *upgrade, f"Sec-WebSocket-Key: {'A' * 22}==")
        )
        answer = b""
        while not answer.endswith(b"\r\n\r\n"):
            answer += peer.recv(1) or b"\r\n"
        equal(answer[:12], b"HTTP/1.1 101")
        return peer

    def console(self, question: str) -> Any:
        status, answer = http(PORT, f"GET /console/api/{question}", "", self.token)
        equal(status, 200)
        return json.loads(answer)["return"]


def refusal(answer: tuple[int, str], status: int, words: str) -> None:
    expect(answer[0] == status and words in answer[1], f"the answer is {answer!r:.500}")


def audited() -> list[Any]:
    return [json.loads(line) for line in Path("/var/log/salt/audit").read_text().splitlines()]


@trial("A user's name, and")
def long_login(box: Box, name: int, password: int) -> None:
    api = Api(box, "x" * password)
    equal([api.log_in("a" * length)[0] for length in (name, name + 1)], [200, 401])


@trial("A token's life")
def lasting_token(box: Box, years: int) -> None:
    (token,) = json.loads(Api(box).log_in("ada", token_expire=10**15)[1])["return"]
    equal(round((token["expire"] - token["start"]) / 86_400), 365 * years)


@trial("Refusals in the audit log", seconds=10)
def many_refusals(box: Box, most: int) -> None:
    api = Api(box)
    for _ in range(most + 100):
        api.log_in("bob", password="wrong")
    equal(sum(line["outcome"] != "allowed" for line in audited()), most)


@trial("A value in the audit log")
def long_audit(box: Box, characters: int, items: int) -> None:
    job = {
        "client": "local",
        "tgt": ["box"] * 99,
        "tgt_type": "list",
        "fun": "test.echo",
        "arg": ["x" * 9999],
    }
    equal(Api(box).post("/", json.dumps(job))[0], 200)
    line = audited()[-1]
    equal((len(line["arg"][0]), line["tgt"][items:]), (characters, [f"({99 - items} more)"]))


@trial("Connections (a newcomer", seconds=20, mib=512)
def many_connections(box: Box, most: int) -> None:
    api = Api(box)
    crowd(PORT, b"G", most)
    equal(api.log_in("ada")[0], 200)


@trial("Event streams among", seconds=30, mib=512)
def many_streams(box: Box, most: int) -> None:
    opening = head("GET /events", 0, Api(box).token)
    streams = []
    for n in range(most + 1):
        streams.append(connect(PORT, opening))
        equal(streams[-1].recv(12), b"HTTP/1.1 200" if n < most else b"HTTP/1.1 503")


@trial("Time for a TLS handshake")
def slow_requests(box: Box, _: int, for_head: int, for_body: int) -> None:
    api = Api(box)
    with lasting(for_body):
        unfinished = connect(PORT, head("POST /", 9, JSON, api.token))
        with lasting(for_head):
            rest(connect(PORT, b"G"))
        equal(unfinished.recv(12), b"HTTP/1.1 408")


@trial("A request's head")
def large_head(box: Box, headers: int, size: int) -> None:
    Api(box)
    for count, length, status in [
        (headers - 3, 1, 200),
        (headers - 2, 1, 431),
        (1, size - 100, 200),
        (1, 2 * size, 431),
    ]:
        equal(http(PORT, "GET /", "", *["A: " + "x" * length] * count)[0], status)


@trial("A request's body")
def large_body(box: Box) -> None:
    api = Api(box, max_request_body_size=5000)
    equal(api.post("/hook", "1".ljust(5000))[0], 200)
    refusal(api.post("/hook", "1".ljust(5001)), 413, "max_request_body_size")


@trial("All bodies over", seconds=20, mib=800)
def bodies_together(box: Box, size: int, _: int) -> None:
    api = Api(box, max_request_body_size=0)
    with connect(PORT, head("POST /hook", size, JSON, api.token) + bytes(size - 1)):
        until("there is no room", lambda: api.post("/hook", "1".ljust(20_000))[0] == 503)
        equal(api.post("/hook", "1")[0], 200)
    until("there is room", lambda: api.post("/hook", "1".ljust(20_000))[0] == 200)
    equal(http(PORT, "POST /login", f"[{'0,' * (size // 2 - 9)}0]", JSON)[0], 400)


@trial("A body once its YAML")
def aliases(box: Box, *_: int) -> None:
    api = Api(box)
    equal(api.post("/hook", f"- &a {'x' * 10_000}\n" + "- *a\n" * 15, YAML)[0], 200)
    refusal(api.post("/hook", f"- &a {'x' * 10_000}\n" + "- *a\n" * 25, YAML), 400, "expand too far")


@trial("The length of YAML with")
def merges(box: Box, product: int) -> None:
    api = Api(box)
    body = "- &a {b: 1}\n" + "- <<: *a\n" * 64
    equal(api.post("/hook", body.ljust(product // 64), YAML)[0], 200)
    refusal(api.post("/hook", body.ljust(product // 64 + 1), YAML), 400, "expand too far")


@trial("Chunks in one lowstate", seconds=10)
def many_chunks(box: Box, most: int) -> None:
    api, chunk = Api(box), {"client": "local_async", "tgt": "nobody", "fun": "test.ping"}
    equal(api.post("/", json.dumps([chunk] * most))[0], 200)
    refusal(api.post("/", json.dumps([chunk] * (most + 1))), 400, f"at most {most}")


@trial("A message to `/ws`")
def large_message(box: Box, size: int) -> None:
    peer = Api(box).websocket()
    text, ping = b"\x81\xfe", b"\x89\x80" + bytes(4)
    peer.sendall(text + size.to_bytes(2) + bytes(4) + b"x" * size + ping)
    while b"\x8a\0" not in (heard := peer.recv(1 << 16)):
        expect(heard, "one that fits closed it")
    peer.sendall(text + (size + 1).to_bytes(2) + bytes(4) + b"x" * (size + 1))
    with lasting(0):
        rest(peer)


@trial("Grains as columns")
def long_grains(box: Box, columns: int, characters: int) -> None:
    """The page asks for two grains besides, for the versions."""
    api = Api(box.set("minion", grains={"long": "x" * 999}))
    expect(f'"{"x" * characters}"' in json.dumps(api.console("fleet?grains=long")), "it is not cut")
    refusal(
        http(PORT, f"GET /console/api/fleet?grains={each('g@,', columns + 3)}", "", api.token), 400, "at most"
    )


@trial("States listed as failing")
@trial("Failed states kept of")
def many_failures(box: Box, most: int, characters: int = 200) -> None:
    api = Api(box)
    failures = each(f"s@: {{test.fail_without_changes: [comment: {'x' * 999}]}}\n", most + 9)
    box.write_all({"salt/top.sls": "base: {'*': [a]}", "salt/a.sls": failures}).salt("state.apply")
    drift = api.console("drift")
    equal(len(drift["failing"]), most)
    expect(f'"{"x" * characters}"' in json.dumps(drift), "the comment is not cut")


@trial("Jobs in a page of the history", seconds=10)
def long_history(box: Box, page: int, _: int) -> None:
    api, job = Api(box), {"client": "local_async", "tgt": "box", "fun": "test.ping"}
    api.post("/", json.dumps([job] * (page + 9)))
    equal(len(api.console("jobs")["jobs"]), page)


@trial("A job's target and arguments")
def long_job(box: Box, characters: int) -> None:
    api = Api(box)
    box.run("exec", "-C", "box or " + "x" * 999, "test.echo", "x" * 999).works()
    (job,) = api.console("jobs?search=test.echo")["jobs"]
    equal((len(job["tgt"]), len(job["line"])), (characters, characters))


@trial("Distinct results that come")
def large_result(box: Box, size: int) -> None:
    api = Api(box)
    for length, is_sent in [(size - 1000, True), (size, False)]:
        box.salt("file.read", box.write("large", "x" * length)).works()
        jid = api.console("jobs?search=file.read")["jobs"][0]["jid"]
        equal("xxxx" in json.dumps(api.console(f"jobs/{jid}")), is_sent)


@trial("Minions named in a target's")
def wide_preview(box: Box, most: int) -> None:
    preview = Api(write_keys(box, "minions", most + 9)).console("matches?tgt=m*")
    equal((preview["count"], len(preview["first"])), (most + 9, most))


@trial("Requests for the `ssh` client", seconds=20)
def many_ssh_runs(box: Box, most: int) -> None:
    box.tool("ssh", "echo x >>/srv/runs; exec sleep 999")
    box.write_all({"roster": "far: {host: 127.0.0.1, priv: agent-forwarding}", "/srv/runs": ""})
    api, job = Api(box), json.dumps({"client": "ssh", "tgt": "far", "fun": "test.ping"})
    with ExitStack() as requests:
        for _ in range(most):
            requests.enter_context(connect(PORT, head("POST /", len(job), JSON, api.token) + job.encode()))
        until("all are under way", lambda: Path("/srv/runs").read_text().count("x") >= most)
        equal(api.post("/", job)[0], 503)


@trial("Passwords being checked")
def silent_directory(box: Box, most: int, _: int, seconds: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        uri = f"ldap://127.0.0.1:{server.getsockname()[1]}"
        box.write("master.d/ldap.conf", f"auth.ldap.uri: {uri}\nauth.ldap.binddn: uid={{{{ username }}}}")
        Api(box)
        logins = [
            json.dumps({"username": f"a{n}", "password": "x", "eauth": "ldap"}) for n in range(most + 1)
        ]
        waiting = [connect(PORT, head("POST /login", len(it), JSON) + it.encode()) for it in logins]
        checks = [server.accept() for _ in range(most)]
        with lasting(seconds):
            checks.append(server.accept())
        expect(all(peer.recv(12) != b"HTTP/1.1 200" for peer in waiting), "one was let in")


@trial("Jobs that `/ws", seconds=20)
def many_reported_jobs(box: Box, most: int) -> None:
    api, job = Api(box), {"client": "local", "tgt": "box", "fun": "test.ping"}
    peer, ready = api.websocket("?format_events"), b"websocket client ready"
    peer.sendall(bytes([0x81, 0x80 + len(ready)]) + bytes(4) + ready)
    api.post("/", json.dumps([job] * (most + 9) + [job | {"fun": "test.true"}]))
    with peer.makefile("rb") as stream:
        message = b""
        while b"test.true" not in message:
            length = stream.read(2)[1]
            width = {126: 2, 127: 8}.get(length, 0)
            message = stream.read(int.from_bytes(stream.read(width)) or length)
    equal(len(json.loads(message.removeprefix(b"data: "))["jobs"]), most)
