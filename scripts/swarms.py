"""Masters under the load of `brine swarm`, for measure-swarm and measure-cost."""

import base64
import itertools
import json
import math
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

ROOT = Path("/srv/swarm")
DATABASE = "postgresql://postgres@127.0.0.1/postgres"
PROCESSES = 4
EXPONENT = 65537


def der(tag: int, body: bytes) -> bytes:
    length = len(body).to_bytes(1 if len(body) < 256 else 2)
    return bytes([tag] if len(body) < 128 else [tag, 0x80 + len(length)]) + length + body


def private_key(p: int, q: int) -> str:
    d = pow(EXPONENT, -1, math.lcm(p - 1, q - 1))
    numbers = [0, p * q, EXPONENT, d, p, q, d % (p - 1), d % (q - 1), pow(q, -1, p)]
    key = der(0x30, b"".join(der(2, n.to_bytes(n.bit_length() // 8 + 1)) for n in numbers))
    return (
        f"-----BEGIN RSA PRIVATE KEY-----\n{base64.encodebytes(key).decode()}-----END RSA PRIVATE KEY-----\n"
    )


def write_keys(ids: list[str]) -> None:
    """Distinct 2,048-bit keys from pairs of a few primes: as costly to use as real ones, and no secret."""
    primes: list[int] = []
    while math.comb(len(primes), 2) < len(ids):
        prime = int(subprocess.check_output(["openssl", "prime", "-generate", "-bits", "1024"]))
        primes += [prime] if prime % EXPONENT != 1 else []
    for name, (p, q) in zip(ids, itertools.combinations(primes, 2), strict=False):
        folder = ROOT / "etc/salt/pki/minion" / name
        folder.mkdir(parents=True)
        (folder / "minion.pem").write_text(private_key(p, q))


def field(file: str, name: str) -> int:
    return int(Path(file).read_text().split(f"{name}:")[1].split()[0])


def memory_mib(process: subprocess.Popen[bytes]) -> float:
    return field(f"/proc/{process.pid}/smaps_rollup", "Pss") / 1024


class Fleet(ExitStack):
    def __init__(self, brine: Path, folder: Path, size: int) -> None:
        super().__init__()
        self.brine, self.size, self.store = brine, size, folder / "store"
        shutil.rmtree(self.store, ignore_errors=True)
        shutil.rmtree(ROOT, ignore_errors=True)
        write_keys([f"p{process}-{n}" for process in range(PROCESSES) for n in range(size // PROCESSES)])
        (ROOT / "pillar").mkdir()
        (ROOT / "pillar/top.sls").write_text("base: {'*': [site]}")
        (ROOT / "pillar/site.sls").write_text("site: {domain: example.test, name: {{ grains.id }} }")
        (ROOT / "minion").write_text(f"root_dir: {ROOT}\nenable_fqdns_grains: False\n{self.start_masters()}")
        self.start_swarms()

    def start_swarms(self) -> None:
        count = str(self.size // PROCESSES)
        self.swarms = [self.start("swarm", "--count", count, "--prefix", f"p{n}-") for n in range(PROCESSES)]
        self.await_everyone()

    def start_masters(self) -> str:
        """Gives the minions' settings for them."""
        self.master = self.start_master(ROOT, f"cachedir: {self.store}\n")
        return "master: 127.0.0.1\n"

    def start_master(self, folder: Path, settings: str) -> subprocess.Popen[bytes]:
        folder.mkdir(exist_ok=True)
        (folder / "master").write_text(
            f"interface: 127.0.0.1\nauto_accept: True\nsock_dir: {folder}/sockets\npidfile: {folder}/pid\n"
            f"pillar_roots: {{base: [{ROOT}/pillar]}}\n{settings}"
        )
        return self.start("master", folder=folder)

    def start(self, command: str, *args: str, folder: Path = ROOT) -> subprocess.Popen[bytes]:
        line = [str(self.brine), command, "-c", str(folder), "-l", "quiet", *args]
        process = self.enter_context(subprocess.Popen(line, stdout=subprocess.PIPE))
        self.callback(process.kill)
        return process

    def ask(self, command: str, *args: str) -> bytes:
        line = [str(self.brine), command, "-c", str(ROOT), "--out=json", *args]
        return subprocess.run(line, capture_output=True).stdout

    def await_everyone(self) -> None:
        """A slow start is no error, so long as minions keep coming."""
        start = progressed = time.monotonic()
        most = 0
        while (count := len(json.loads(self.ask("run", "manage.up") or "[]"))) < self.size:
            if count > most:
                most, progressed = count, time.monotonic()
            assert time.monotonic() < progressed + 300, f"the fleet stopped at {count} minions"
            time.sleep(0.5)
        print(f"{type(self).__name__}: all are up after {time.monotonic() - start:.0f} s", file=sys.stderr)

    def ping_all_ms(self) -> float:
        start = time.perf_counter()
        printed = self.ask("exec", "--static", "-t", "120", "*", "test.ping")
        elapsed = time.perf_counter() - start
        assert list(json.loads(printed).values()) == [True] * self.size
        return 1000 * elapsed

    def stored_returns(self) -> int:
        query = "SELECT count(*) FROM targets WHERE status = 'returned'"
        return int(sqlite3.connect(self.store / "brine.sqlite3").execute(query).fetchone()[0])


class Cluster(Fleet):
    """Three masters, which share the usual `pki_dir` and so their key, on PostgreSQL as it is installed."""

    ports = [4506, 4516, 4526]

    def postgres(self, program: str, *args: str) -> bytes:
        newest = max(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        return subprocess.check_output([newest, *args], user="postgres", cwd=self.store)

    def start_masters(self) -> str:
        self.store.mkdir()
        shutil.chown(self.store, "postgres")
        self.postgres("initdb", "--no-sync", "-E", "UTF8", "--locale=C", "--auth=trust", "data")
        self.postgres("pg_ctl", "start", "-D", "data", "-l", "log", "-o", "-h 127.0.0.1 -k /tmp")
        self.callback(self.postgres, "pg_ctl", "stop", "-D", "data", "-m", "immediate")
        ports = self.ports
        self.masters = [
            self.start_master(
                ROOT / str(port) if port != ports[0] else ROOT,
                f"store_url: {DATABASE}\nret_port: {port}\npublish_port: {port - 1}\n"
                f"cachedir: {ROOT}/cache{port}\n",
            )
            for port in ports
        ]
        for port in ports:
            await_port(port)
        return (
            f"master: {[f'127.0.0.1:{port}' for port in ports]}\nmaster_type: failover\nrandom_master: True\n"
        )

    def numbers(self, query: str) -> list[int]:
        return [int(line) for line in self.postgres("psql", "-XAt", "-d", DATABASE, "-c", query).split()]

    def stored_returns(self) -> int:
        return self.numbers("SELECT count(*) FROM brine.targets WHERE status = 'returned'")[0]


def await_port(port: int) -> None:
    deadline = time.monotonic() + 60
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert time.monotonic() < deadline, "a master never started"
        time.sleep(0.1)
