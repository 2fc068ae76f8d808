"""Requests to the API, and Salt's answers to them, which lie in exchanges.json.

    exchanges.py record       asks Salt 3008, which it starts; after scripts/install-salt
    exchanges.py check PORT   asks a server on loopback, and fails where its answers differ

The fleet has master.conf, the minions `a` and `b`, and a minion `gone` that has stopped.
"""

import contextlib
import http.client
import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
RECORD = HERE / "exchanges.json"
FORM = "application/x-www-form-urlencoded"
YAML = "application/x-yaml"
ADA = {"username": "ada", "password": "lovelace", "eauth": "file"}
COMPARED_HEADERS = re.compile("access-control-.*|content-disposition|www-authenticate")
MASKS = [
    (r"(?s)(?<=Minion did not return\.).*", ""),
    (r"\b\d{20}\b", "JID"),
    (r"\d{4}-\d\d-\d\dT[\d:.+]+|\d{4}, \w{3} \d\d [\d:.]+", "TIME"),
    (r"\b[0-9a-f]{32,}\b", "TOKEN"),
    (r"\b(?:[0-9a-f]{2}:){15,}[0-9a-f]{2}", "FINGERPRINT"),
    (r"\b\d{10}\.\d+", "0"),
]


def masked(value: Any) -> Any:
    """Without what differs between runs, and without the publication that `test.arg` echoes."""
    if isinstance(value, dict):
        return {masked(key): masked(item) for key, item in value.items() if not key.startswith("__pub_")}
    if isinstance(value, list):
        return [masked(item) for item in value]
    if isinstance(value, float) and value > 1e9:
        return "TIME"
    if isinstance(value, str):
        for pattern, mask in MASKS:
            value = re.sub(pattern, mask, value)
    return value


class Client:
    def __init__(self, port: int) -> None:
        self.port = port
        self.token = ""
        self.answers: dict[str, Any] = {}

    def send(self, line: str, body: Any = None, **headers: str) -> http.client.HTTPResponse:
        """A body that is not text goes as JSON. An empty header is left out."""
        given = {"X_Auth_Token": self.token, "Accept": "*/*"}
        if body is not None:
            given["Content_Type"] = FORM if isinstance(body, str) else "application/json"
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        named = {name.replace("_", "-"): value for name, value in (given | headers).items() if value}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=90)
        method, path = line.split()
        connection.request(method, path, body, named)
        return connection.getresponse()

    def ask(self, name: str, line: str, body: Any = None, **headers: str) -> Any:
        """Notes the answer. Of an error, which Salt gives as a page, only the status counts."""
        response = self.send(line, body, **headers)
        raw, kind = response.read(), response.headers.get_content_type()
        answer: dict[str, Any] = {"status": response.status}
        self.answers[name] = answer
        if response.status >= 400:
            return None
        shown = {key.lower(): value for key, value in response.getheaders()}
        answer["headers"] = {key: value for key, value in shown.items() if COMPARED_HEADERS.fullmatch(key)}
        answer["gives a token"] = "x-auth-token" in shown
        if not raw:
            return None
        content: Any
        if kind == "application/x-tar":
            with tarfile.open(fileobj=io.BytesIO(raw)) as archive:
                content = {member.name: member.size > 400 for member in archive}
        else:
            content = json.loads(raw) if kind == "application/json" else raw.decode()
        answer.update(type=kind, body=masked(content))
        return content

    def run(self, name: str, client: str, fun: Any, **more: Any) -> Any:
        return self.ask(name, "POST /", [{"client": client, "fun": fun, **more}])

    def body(self, name: str) -> Any:
        """The noted body, for a step to put in order or thin out."""
        return self.answers[name]["body"]


def logins(api: Client) -> None:
    api.ask("welcome", "GET /")
    # Salt also lists a method of its client class that is no client.
    api.body("welcome")["clients"] = sorted(set(api.body("welcome")["clients"]) - {"destroy"})
    api.ask("login page", "GET /login")
    api.ask("no token", "POST /", [{"client": "local", "tgt": "a", "fun": "test.ping"}])
    api.ask("wrong password", "POST /login", {**ADA, "password": "wrong"})
    api.ask("unknown eauth", "POST /login", {**ADA, "eauth": "pam"})
    api.ask("no password", "POST /login", {"username": "ada", "eauth": "file"})
    api.ask("login by form", "POST /login", "username=ada&password=lovelace&eauth=file", Accept=YAML)
    api.ask("login by list", "POST /login", [ADA])
    cookie = api.send("POST /login", ADA).headers["Set-Cookie"].split(";")[0]
    api.answers["cookie's name"] = cookie.split("=")[0]
    api.ask("by cookie", "POST /", "client=local&tgt=a&fun=test.ping", Cookie=cookie)
    api.ask("logout", "POST /logout", Cookie=cookie)
    api.ask("after logout", "GET /minions", Cookie=cookie)
    bob = api.ask("limited login", "POST /login", {**ADA, "username": "bob", "password": "builder"})
    api.token = bob["return"][0]["token"]
    api.run("permitted", "local", "test.echo", tgt="a", arg=["hello"])
    api.run("other function", "local", "test.ping", tgt="a")
    api.run("other minion", "local", "test.echo", tgt="b", arg=["hello"])
    api.run("runner not permitted", "runner", "test.arg")
    api.run("wheel not permitted", "wheel", "key.list_all")
    api.token = ""
    ping = {"client": "local", "tgt": "a", "fun": "test.ping"}
    api.ask("run", "POST /run", [{**ping, **ADA}])
    api.ask("run without credentials", "POST /run", [ping])
    api.ask("run with a wrong password", "POST /run", [{**ping, **ADA, "password": "wrong"}])
    token = api.ask("token", "POST /token", ADA)[0]["token"]
    api.ask("token without a password", "POST /token", {"username": "ada"})
    api.ask("run with a token", "POST /run", [{**ping, "token": token}])
    api.ask("run with a wrong token", "POST /run", [{**ping, "token": "abc123"}])
    api.token = api.ask("login", "POST /login", ADA)["return"][0]["token"]


def formats(api: Client) -> None:
    echo = "client=local&tgt=a&fun=test.arg"
    api.ask("form with one arg", "POST /", f"{echo}&arg=1")
    api.ask("form with args", "POST /", f"{echo}&arg=1&arg=two+words&arg=%5B3%5D&arg=k%3D4&arg=%C3%A9&arg=")
    api.ask("form with kwarg", "POST /", f"{echo}&kwarg=%7Bk%3A+1%7D&timeout=20")
    text = "- {client: local, tgt: a, fun: test.echo, arg: [é]}"
    api.ask("yaml", "POST /", text, Content_Type=YAML, Accept=YAML)
    api.ask("text/yaml", "POST /", text, Content_Type="text/yaml")
    ping = {"client": "local", "tgt": "a", "fun": "test.ping"}
    api.ask("json as text", "POST /", ping, Content_Type="text/plain;charset=UTF-8")
    api.ask("preferred format", "POST /", ping, Accept=f"application/json;q=0.5, {YAML}")
    api.ask("no format", "POST /", ping, Accept="image/png")
    api.ask("several", "POST /", [ping, {**ping, "tgt": "b"}])
    api.ask("none", "POST /", [])
    api.ask("no body", "POST /")
    api.ask("bad json", "POST /", "{", Content_Type="application/json")
    api.ask("other type", "POST /", "<a/>", Content_Type="text/xml")
    api.ask("not a list", "POST /", 3)
    api.ask("unknown client", "POST /", {**ping, "client": "other"})
    api.ask("unknown path", "GET /other")
    api.ask("unknown method", "DELETE /login")
    api.ask("origin", "POST /", ping, Origin="https://tool.example")
    api.ask("preflight", "OPTIONS /run", Origin="https://tool.example", Access_Control_Request_Method="POST")
    api.ask("app", "GET /app/any/page")
    api.ask("app for a browser", "GET /minions", Accept="text/html,*/*;q=0.8")
    api.ask("static", "GET /static/style.css")
    api.ask("no such static file", "GET /static/other.css")


def minion_clients(api: Client) -> None:
    both = {"tgt": ["a", "b"], "tgt_type": "list"}
    api.run("list", "local", "test.ping", **both)
    api.run("list as text", "local", "test.ping", tgt="a,b", tgt_type="list")
    api.run("nodegroup", "local", "test.ping", tgt="second", tgt_type="nodegroup")
    api.run("compound target", "local", "test.ping", tgt="E@^[ab]$ and not b", tgt_type="compound")
    api.run("no match", "local", "test.ping", tgt="nobody")
    api.run("absent", "local", "test.ping", tgt="*", timeout=2)
    api.run("absent in full", "local", "test.ping", tgt="gone", timeout=1, full_return=True)
    api.run("arguments", "local", "test.arg", tgt="a", arg=["1", 2, "k=3", {"x": 1}], kwarg={"n": "4"})
    api.run("marked keywords", "local", "test.arg", tgt="a", arg=[1, {"__kwarg__": True, "k": "2"}])
    api.run("one argument", "local", "test.arg", tgt="a", arg="alone")
    api.run("compound call", "local", ["test.ping", "test.echo"], tgt="a", arg=[[], ["hi"]])
    api.run("in full", "local", "test.echo", tgt="a", arg=["hi"], full_return=True)
    api.run("failure in full", "local", "test.retcode", tgt="a", arg=[3], full_return=True)
    jid = api.run("async", "local_async", "test.echo", arg=["later"], **both)["return"][0]["jid"]
    api.body("async")["return"][0]["minions"].sort()
    api.run("async with no match", "local_async", "test.ping", tgt="nobody")
    api.run("batch", "local_batch", "test.ping", batch="1", **both)
    api.body("batch")["return"].sort(key=str)
    api.run("batch with no match", "local_batch", "test.ping", tgt="nobody")
    api.run("subset", "local_subset", "test.ping", subset=1, **both)
    api.body("subset")["return"] = list(api.body("subset")["return"][0].values())
    api.run("raw shell", "ssh", "true", tgt="a", raw_shell=True)
    api.ask("start", "POST /minions", "tgt=a&fun=test.ping")
    api.ask("minion", "GET /minions/a")
    api.body("minion")["return"][0]["a"] = api.body("minion")["return"][0]["a"]["id"]
    while len(api.ask("job", f"GET /jobs/{jid}")["return"][0]) < 2:
        time.sleep(0.05)
    api.body("job")["info"][0]["Minions"].sort()
    api.ask("no such job", "GET /jobs/20200101000000000000")
    listed = api.ask("jobs", "GET /jobs")["return"][0]
    api.body("jobs")["return"] = masked(listed[jid])


def master_clients(api: Client) -> None:
    api.run("runner", "runner", "test.arg", arg=["1", "k=2"], kwarg={"n": "3"}, beside="4")
    api.run("runner in full", "runner", "test.arg", arg=[1], full_return=True)
    api.run("runner too slow", "runner", "test.sleep", arg=[3], timeout=0.2)
    api.run("runner async", "runner_async", "test.arg")
    api.run("wheel", "wheel", "key.finger", match="a")
    api.run("wheel with kwarg", "wheel", "key.glob_match", arg=[], kwarg={"match": "a"})
    api.run("wheel async", "wheel_async", "key.list_all")
    api.run("connected", "wheel", "minions.connected")
    api.body("connected")["return"][0]["data"]["return"] = "a" in str(api.body("connected"))
    api.ask("keys", "GET /keys")
    del api.body("keys")["return"]["local"]
    api.ask("key", "GET /keys/a")
    api.ask("new key", "POST /keys", "mid=new&username=ada&password=lovelace&eauth=file")


def events(api: Client) -> None:
    api.ask("events without a token", "GET /events", X_Auth_Token="")
    api.ask("events with a query", f"GET /events?token={api.token}")
    api.ask("hook without a token", "POST /hook/x", {}, X_Auth_Token="")
    api.ask("stats without a token", "GET /stats", X_Auth_Token="")
    stream = api.send("GET /events")
    api.answers["stream"] = [stream.headers.get_content_type(), stream.readline().decode()]
    # Salt connects to its bus only after the first line.
    time.sleep(2 if sys.argv[1] == "record" else 0)
    for name, body in [("json", {"built": [1]}), ("form", "a=1&a=2&b=3"), ("empty", None)]:
        api.ask(f"hook with {name}", f"POST /hook/ci/{name}", body, X_Build="7")
        while stream.readline().decode() != f"tag: salt/netapi/hook/ci/{name}\n":
            pass
        event = json.loads(stream.readline().decode().removeprefix("data: "))
        headers = event["data"]["headers"]
        event["data"]["headers"] = {key: headers.get(key) for key in ["X-Build", "Remote-Addr"]}
        api.answers[f"event with {name}"] = [masked(event), stream.readline().decode()]


def converse(port: int) -> dict[str, Any]:
    api = Client(port)
    for part in [logins, formats, minion_clients, master_clients, events]:
        part(api)
    return api.answers


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextlib.contextmanager
def salt_daemon(name: str, folder: Path, ready: str) -> Iterator[None]:
    program, log = Path.home() / ".cache/brine/salt-3008/bin" / name, folder / f"{name}.log"
    with log.open("w") as file:
        line = [str(program), "-c", str(folder), "-l", "info"]
        daemon = subprocess.Popen(line, stdout=file, stderr=file, start_new_session=True)
    try:
        while ready not in log.read_text():
            assert daemon.poll() is None, log.read_text()
            time.sleep(0.2)
        yield
    finally:
        os.killpg(daemon.pid, signal.SIGKILL)
        daemon.wait()


def record(root: Path) -> None:
    port, ret_port, publish_port = free_port(), free_port(), free_port()
    common = f"enable_fqdns_grains: False\npublish_port: {publish_port}\n"
    files = {
        "users": "ada:lovelace\nbob:builder\n",
        "site/index.html": "<p>app</p>\n",
        "site/static/style.css": "p {}\n",
        "master/master": (HERE / "master.conf").read_text()
        + f"{common}root_dir: ROOT/master\ninterface: 127.0.0.1\nret_port: {ret_port}\nworker_threads: 3\n"
        + f"rest_cherrypy: {{host: 127.0.0.1, port: {port}, disable_ssl: True,"
        + " app: ROOT/site/index.html, static: ROOT/site/static}\n",
    }
    for name in ["a", "b", "gone"]:
        place = f"id: {name}\nroot_dir: ROOT/{name}\nmaster: 127.0.0.1\nmaster_port: {ret_port}\n"
        files[f"{name}/minion"] = common + place
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text.replace("ROOT", str(root)))
    with contextlib.ExitStack() as daemons:
        daemons.enter_context(salt_daemon("salt-master", root / "master", "Starting the Salt Publisher"))
        with salt_daemon("salt-minion", root / "gone", "Minion is ready"):
            for name in ["a", "b"]:
                daemons.enter_context(salt_daemon("salt-minion", root / name, "Minion is ready"))
        daemons.enter_context(salt_daemon("salt-api", root / "master", "Bus STARTED"))
        lines = [
            f"{json.dumps(name)}: {json.dumps(it, sort_keys=True)}" for name, it in converse(port).items()
        ]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def check(port: int) -> None:
    wanted, got = json.loads(RECORD.read_text()), converse(port)
    wrong = [name for name in wanted | got if wanted.get(name) != got.get(name)]
    for name in wrong:
        print(name)
        for label, answers in [("Salt: ", wanted), ("Brine:", got)]:
            print(" ", label, json.dumps(answers.get(name), sort_keys=True))
    sys.exit(bool(wrong))


if __name__ == "__main__":
    if sys.argv[1] == "record":
        with tempfile.TemporaryDirectory() as folder:
            record(Path(folder))
    else:
        check(int(sys.argv[2]))
