"""One trial's machine: its files, its commands and daemons, and what they cost."""

import json
import os
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

ROOT = Path("/srv/trial")
WALL_SECONDS = 400
ROOTS = {"file_roots": {"base": [f"{ROOT}/salt"]}, "pillar_roots": {"base": [f"{ROOT}/pillar"]}}
SETTINGS: dict[str, dict[str, object]] = {
    "minion": {"id": "box", "master": "127.0.0.1", "enable_fqdns_grains": False, **ROOTS},
    "master": {"interface": "127.0.0.1", "auto_accept": True, **ROOTS},
}


class Failure(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def equal(found: object, wanted: object) -> None:
    expect(found == wanted, f"found {found!r:.500}, not {wanted!r:.500}")


def until(what: str, holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        expect(time.monotonic() < deadline, f"waited in vain until {what}")
        time.sleep(0.1)


def kib(pid: int, name: str) -> int:
    """A figure from a process's status, or 0 once it has ended."""
    try:
        return int(Path(f"/proc/{pid}/status").read_text().split(f"{name}:")[1].split()[0])
    except (OSError, IndexError):
        return 0


def cpu_seconds(pid: int) -> float:
    """With that of the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Cost:
    """CPU time in all, and the peak memory of the largest process."""

    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mib:.0f} MiB"


@dataclass
class Outcome:
    status: int
    output: str
    errors: str

    def __str__(self) -> str:
        return f"status {self.status}: {self.output[:600]} {self.errors[:600]}"

    def works(self) -> Self:
        expect(self.status == 0, f"it failed, with {self}")
        return self

    def says(self, words: str) -> Self:
        expect(words in self.output or words in self.errors, f"it does not say {words!r}, with {self}")
        return self

    def refused(self, words: str) -> Self:
        expect(self.status != 0, f"it was not refused, with {self}")
        return self.says(words)

    def value(self) -> Any:
        """The one return that was printed as JSON."""
        (value,) = json.loads(self.works().output).values()
        return value


class Box:
    def __init__(self, brine: Path, cap: Cost) -> None:
        self.brine, self.cap = brine, cap
        self.spent = Cost(0, 0)
        self.running: set[int] = set()
        self.daemons: dict[str, subprocess.Popen[bytes]] = {}
        self.set("minion").set("master").write("pillar/top.sls", "")
        (ROOT / "salt").mkdir()
        os.chdir(ROOT)
        os.environ["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        threading.Thread(target=self.guard_memory, daemon=True).start()

    def guard_memory(self) -> None:
        """An rlimit would count stacks that are reserved and never used."""
        while True:
            for pid in list(self.running):
                if kib(pid, "VmRSS") > self.cap.mib * 1024:
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.05)

    def write(self, name: str, contents: str | bytes) -> str:
        path = ROOT / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return str(path)

    def write_all(self, files: Mapping[str, str | bytes]) -> Self:
        for name, contents in files.items():
            self.write(name, contents)
        return self

    def zeros(self, name: str, size: int) -> str:
        os.truncate(self.write(name, ""), size)
        return str(ROOT / name)

    def tool(self, name: str, script: str) -> Self:
        """Stands in for a program."""
        os.chmod(self.write(f"/usr/local/sbin/{name}", f"#!/bin/sh\n{script}\n"), 0o755)
        return self

    def set(self, daemon: str, **settings: object) -> Self:
        return self.write_all({daemon: json.dumps(SETTINGS[daemon] | settings)})

    def spawn(self, line: list[str], output: int, errors: int) -> subprocess.Popen[bytes]:
        # A child's peak starts at its parent's, which may have just built a large input.
        Path("/proc/self/clear_refs").write_text("5")
        line = ["prlimit", f"--cpu={int(self.cap.seconds) + 1}", "--core=0", str(self.brine), *line]
        process = subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        self.running.add(process.pid)
        return process

    def run(self, command: str, *args: object) -> Outcome:
        line = [*command.split(), "-c", str(ROOT), *map(str, args)]
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = self.spawn(line, out.fileno(), err.fileno())
            _, status, usage = os.wait4(process.pid, 0)
            self.running.remove(process.pid)
            process.returncode = os.waitstatus_to_exitcode(status)
            output, errors = (os.pread(f.fileno(), 1 << 25, 0).decode(errors="replace") for f in (out, err))
        used = Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
        self.spent = Cost(self.spent.seconds + used.seconds, max(self.spent.mib, used.mib))
        outcome = Outcome(process.returncode, output, errors)
        expect(outcome.status >= 0 and "panicked" not in errors, f"it died at {used}, with {outcome}")
        return outcome

    def call(self, *args: object) -> Outcome:
        return self.run("call", "--local", "--retcode-passthrough", "--out=json", *args)

    def render(self, text: str | bytes, renderer: str = "jinja") -> Outcome:
        """What it renders to is not printed, so that no limit on output stands in for the one tried."""
        path = self.write("template", text)
        call = f"{{% do salt['slsutil.renderer']('{path}', default_renderer='{renderer}') %}}"
        return self.call("slsutil.renderer", self.write("caller", call), "default_renderer=jinja")

    def apply(self, sls: str, *args: object) -> Outcome:
        return self.write_all({"salt/main.sls": sls}).call("state.apply", "main", *args)

    def state(self, function: str, name: str, **arguments: object) -> Outcome:
        items = [{key: value} for key, value in {"name": name, **arguments}.items()]
        return self.apply("#!json\n" + json.dumps({"it": {function: items}}))

    def start(self, command: str, *args: object, folder: str = "") -> Self:
        """One whose settings have a folder of their own goes by its name."""
        with open(ROOT / f"{folder or command}.log", "ab") as log:
            line = [command, "-c", str(ROOT / folder), "-l", "info", *map(str, args)]
            self.daemons[folder or command] = self.spawn(line, log.fileno(), log.fileno())
        return self

    def stop(self, command: str, how: signal.Signals = signal.SIGTERM) -> None:
        peak = self.cost().mib
        daemon = self.daemons.pop(command)
        self.spent = Cost(self.spent.seconds + cpu_seconds(daemon.pid), peak)
        self.running.remove(daemon.pid)
        daemon.send_signal(how)
        daemon.wait()

    def log(self, command: str) -> str:
        return (ROOT / f"{command}.log").read_text(errors="replace")

    def await_log(self, command: str, words: str, seconds: float = 60) -> None:
        until(f"the {command} logs {words!r}", lambda: words in self.log(command), seconds)

    def master(self) -> Self:
        self.start("master")
        until("the master answers", lambda: self.run("run", "jobs.active").status == 0)
        return self

    def fleet(self) -> Self:
        """A master and the minion `box`."""
        self.master().start("minion").await_log("minion", "Minion is ready")
        return self

    def start_job_with_master_away(self, template: str) -> str:
        """The minion renders it once the master has stopped. Gives the job's id."""
        os.mkfifo(ROOT / "go")
        wait = f"{{% do salt['cmd.run']('cat {ROOT}/go') %}}"
        started = self.salt("--async", "slsutil.renderer", self.write("template", wait + template))
        with open(ROOT / "go", "w"):
            self.stop("master")
        return started.works().output.split()[-1]

    def salt(self, *args: object) -> Outcome:
        return self.run("exec", "--out=json", "--static", "-t", 120, "box", *args)

    def logged(self, command: str, words: str) -> int:
        return self.log(command).count(words)

    def cost(self) -> Cost:
        for command, daemon in self.daemons.items():
            is_well = daemon.poll() is None and "panicked" not in self.log(command)
            expect(is_well, f"the {command} died, with status {daemon.poll()}: {self.log(command)[-600:]}")
        pids = [daemon.pid for daemon in self.daemons.values()]
        peak = max([self.spent.mib, *(kib(pid, "VmHWM") / 1024 for pid in pids)])
        return Cost(self.spent.seconds + sum(map(cpu_seconds, pids)), peak)

    def start_clock(self) -> Self:
        """Leaves out what came before, such as making keys."""
        self.spent.seconds -= self.cost().seconds
        return self

    def finish(self) -> Cost:
        """Whatever the trial did, the fleet still answers and the caps held."""
        cost = self.cost()
        if {"master", "minion"} <= self.daemons.keys():
            equal(self.salt("test.ping").value(), True)
        expect(cost.seconds <= self.cap.seconds and cost.mib <= self.cap.mib, f"{cost} is over {self.cap}")
        return cost
