"""Files, commands, archives and other modules."""

import base64
import gzip
import json
import lzma
import os
import socket
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from ..box import Box, Outcome, equal
from ..trial import bound, lasting, trial
from ..wire import silent_server


@trial("A file that is edited", seconds=20, mib=600)
def read_whole(box: Box, size: int) -> None:
    path = box.zeros("salt/large", size + 1)
    for call in (["file.read"], ["file.search", "x"], ["file.replace", "x", "y"], ["slsutil.renderer"]):
        box.call(call[0], path, *call[1:]).refused("256 MiB")
    with open(path, "r+") as file:
        file.write("text\n" * 100_000)
    box.state("file.managed", "/srv/copy", source="salt://large", template="jinja").refused("256 MiB")
    box.call("file.read", "/dev/zero").refused("not a regular file")


@trial("A file that is edited", seconds=20, mib=64)
def streamed(box: Box, size: int) -> None:
    box.zeros("salt/large", size + 1)
    for _ in range(2):
        box.state("file.managed", "/srv/copy", source="salt://large").works()
    equal(os.path.getsize("/srv/copy"), size + 1)


@trial("Text that `file.managed`", mib=400)
def large_diff(box: Box, size: int) -> None:
    for length, says in [(size, "+last"), (size + 1, "Replace large text file")]:
        text = ("x" * 99 + "\n") * (length // 100 + 1)
        box.write_all(
            {"/srv/old": text[: length - 6] + "\nlost\n", "salt/new": text[: length - 6] + "\nlast\n"}
        )
        box.state("file.managed", "/srv/old", source="salt://new").works().says(says)


def linked(box: Box, links: int) -> Outcome:
    box.write(f"/srv/{links}/0", "old")
    for n in range(links):
        os.symlink(str(n), f"/srv/{links}/{n + 1}")
    return box.state("file.managed", f"/srv/{links}/{links}", contents="new")


bound("Symbolic links that", "symbolic links", linked, under=1)


class Redirector(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        left = int(self.path[1:])
        self.send_response(302 if left else 200)
        self.send_header("Location", f"/{left - 1}")
        self.send_header("Content-Length", "0")
        self.send_header("Connection", "close")
        self.end_headers()


def serve(handler: type[BaseHTTPRequestHandler]) -> str:
    server = HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


bound(
    "Redirects in one",
    "redirects",
    lambda box, n: box.call("cp.get_url", f"{serve(Redirector)}/{n}", "/srv/got"),
)


@trial("A request")
def silent_web_server(box: Box, *_: int) -> None:
    box.set("minion", http_request_timeout=2)
    with silent_server() as port, lasting(2):
        box.call("cp.get_url", f"http://127.0.0.1:{port}/", "/srv/got").refused("time")


@trial("Output of one command", mib=600)
def endless_output(box: Box, _: int) -> None:
    for command in ("cat /dev/zero", "cat /dev/zero >&2"):
        box.call("cmd.run_all", command, "python_shell=True").refused("256 MiB")


bound("A password to hash", "256 bytes", lambda box, n: box.call("shadow.gen_password", "x" * n))


def header(name: str) -> bytes:
    return tarfile.TarInfo(name).tobuf(tarfile.GNU_FORMAT)


def listing(box: Box, name: str, archive: bytes, *args: str) -> Outcome:
    return box.call("archive.list", box.write(name, archive), *args)


bound("An entry's name", "4096 bytes", lambda box, n: listing(box, "a.tar", header("x" * n) + bytes(1024)))


@trial("The header of an entry")
def name_of_gigabytes(box: Box, most: int) -> None:
    for kind in (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, tarfile.XHDTYPE):
        name = tarfile.TarInfo("././@LongLink")
        name.type, name.size = kind, 4 << 30
        members = gzip.compress(name.tobuf(tarfile.GNU_FORMAT)) + gzip.compress(b"x" * (1 << 20)) * 4096
        listing(box, "a.tar.gz", members + gzip.compress(header("a") + bytes(1024))).refused(
            f"{most >> 20} MiB"
        )


@trial("All the names", seconds=30, mib=1400)
def long_names(box: Box, size: int) -> None:
    members = gzip.compress(header("x" * 4096) * 1024) * ((size >> 22) + 1)
    listing(box, "a.tar.gz", members).refused("GiB of names")


@trial("Entries in an archive", seconds=60, mib=1200)
def many_entries(box: Box, most: int) -> None:
    listing(box, "a.tar.gz", gzip.compress(header("a") * 10_000) * (most // 10_000 + 1)).refused(
        f"{most} entries"
    )


def with_dictionary(box: Box, size: int) -> Outcome:
    packed = lzma.compress(header("a") + bytes(1024), lzma.FORMAT_ALONE)
    return listing(box, "a.tar.lzma", packed[:1] + size.to_bytes(4, "little") + packed[5:])


bound("Memory to decompress", "memory", with_dictionary, under=1000 << 20, over=1 << 20)


@trial("A rar archive", mib=600)
def unpacked_by_a_tool(box: Box, size: int) -> None:
    listing(box, "a.odd", b"odd", "archive_format=tar", "options=cat /dev/zero").refused(f"{size >> 20} MiB")


@trial("Records that `dnsutil")
def endless_records(box: Box, most: int) -> None:
    box.tool("dig", "echo '\"v=spf1 include:example.test\"'")
    box.call("dnsutil.SPF", "example.test").refused(f"more than {most}")


@trial("`network.traceroute`")
def stuck_traceroute(box: Box, minutes: int) -> None:
    with lasting(60 * minutes):
        box.tool("traceroute", "exec sleep 999").call("network.traceroute", "127.0.0.1")


@trial("Connecting to an SQL")
def silent_database(box: Box, seconds: int, _: int) -> None:
    with silent_server() as port, lasting(seconds):
        box.set(
            "minion", ext_pillar=[{"postgres": ["SELECT 1"]}], postgres={"host": "127.0.0.1", "port": port}
        )
        box.call("pillar.items").says("_errors")


bound("`test.fib`", "20000", lambda box, n: box.call("test.fib", n))
bound("`test.collatz`", "start", lambda box, n: box.call("test.collatz", n))
bound("Width of `slsutil", "width", lambda box, n: box.call("slsutil.banner", f"width={n}"))
bound("Length of `random", "length", lambda box, n: box.call("random.get_str", n))


@trial("One chunk for `cp.recv", mib=600)
def chunk_bomb(box: Box, size: int) -> None:
    box.write("chunk", base64.b64encode(gzip.compress(bytes(1 << 20)) * ((size >> 20) + 1)))
    call = "{% do salt['cp.recv_chunked']('/srv/got', salt['file.read']('/srv/trial/chunk')) %}"
    box.render(call).refused("256 MiB")


def apache_sections(box: Box, depth: int) -> Outcome:
    config = json.loads('{"this": "x", "If": ' * depth + "1" + "}" * depth)
    return box.tool("apache2ctl", "").state("apache.configfile", "/srv/site.conf", config=[{"If": config}])


bound("Nesting in `apache", "100 deep", apache_sections)


@trial("Rounds of key derivation", seconds=1)
def costly_key(box: Box, rounds: int) -> None:
    make = "openssl genpkey -algorithm ed25519 | openssl pkcs8 -topk8 -passout pass:word -out /srv/key -iter"
    subprocess.check_call(f"{make} 1000", shell=True)
    box.call("x509.get_public_key", "/srv/key", "passphrase=word").works()
    subprocess.check_call(f"{make} {rounds + 1}", shell=True)
    box.call("x509.get_public_key", "/srv/key", "passphrase=word").refused(f"{rounds} rounds")


@trial("Waiting for a `ca_server`")
def silent_engine(box: Box, seconds: int) -> None:
    with socket.create_server("/srv/engine", family=socket.AF_UNIX), lasting(seconds):
        box.set("minion", **{"docker.url": "unix:///srv/engine"})
        box.call("docker.ps").refused("Cannot ask the engine")


@trial("Depth of folders in `pki_dir`")
def deep_backup(box: Box, depth: int) -> None:
    box.master().stop("master")
    folder = Path("/etc/salt/pki/master")
    box.write(str(folder / ("d/" * (depth - 2)) / "f"), "")
    box.run("store backup", "/srv/first").works()
    box.write(str(folder / ("d/" * depth) / "f"), "")
    box.run("store backup", "/srv/second").refused(f"{depth} folders deep")


@trial("A response that is read", mib=600)
def endless_response(box: Box, size: int) -> None:
    box.zeros("large", size + 1)
    box.call("http.query", f"{serve(SimpleHTTPRequestHandler)}/large").says(f"{size >> 20} MiB")


@trial("Reading the login environment")
def stuck_profile(box: Box, seconds: int) -> None:
    subprocess.check_call(["useradd", "-m", "slow"])
    box.write("/etc/profile", "sleep 999")
    with lasting(seconds):
        equal(box.call("cmd.run", "id -un", "runas=slow").value(), "slow")


@trial("One answer from a user's", seconds=20, mib=1200)
def large_answer(box: Box, size: int) -> None:
    box.write("salt/_modules/large.py", "def text(size):\n    return 'x' * size\n")
    box.call("saltutil.sync_modules").works()
    box.call("large.text", 9).works()
    box.call("large.text", size + 1).refused(f"{size} bytes")
