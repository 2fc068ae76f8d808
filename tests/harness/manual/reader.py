"""Follows a page as its reader would, with a sandbox for each machine that it names."""

import json
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from ..case import PROJECT
from . import output
from .page import Command, Earlier, File, steps

PAUSE_SECONDS = 0.1


class Wrong(Exception):
    pass


@dataclass
class Reader:
    brine: Path
    patience_seconds: float = 90
    machines: dict[str, subprocess.Popen[str]] = field(default_factory=dict)
    learned: dict[str, str] = field(default_factory=dict)

    def boot(self, name: str) -> subprocess.Popen[str]:
        sandbox = [str(PROJECT / "scripts/sandbox")]
        # The first machine has answered by now, so it has its private loopback, which the others join.
        if first := next(iter(self.machines.values()), None):
            sandbox = ["nsenter", f"--net=/proc/{first.pid}/ns/net", *sandbox, "--net"]
        resident = [sys.executable, "-B", "-m", f"{__package__}.resident", name, str(self.brine)]
        return subprocess.Popen(sandbox + resident, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, name: str, line: str) -> tuple[int, str]:
        if name not in self.machines:
            self.machines[name] = self.boot(name)
        machine = self.machines[name]
        assert machine.stdin and machine.stdout
        print(json.dumps(line), file=machine.stdin, flush=True)
        if not (answer := machine.stdout.readline()):
            raise Wrong(f"the sandbox of {name} ended during `{line}`")
        status, printed = json.loads(answer)
        return status, printed

    def write(self, file: File) -> None:
        text, path = shlex.quote(output.filled_in(file.text, self.learned)), shlex.quote(file.path)
        status, printed = self.run(file.machine, f'mkdir -p "$(dirname {path})" && printf %s {text} >{path}')
        if status:
            raise Wrong(f"{file.place}: {printed}")

    def enter(self, command: Command) -> None:
        line, shown = (output.filled_in(text, self.learned) for text in (command.line, command.shown))
        deadline = time.monotonic() + (self.patience_seconds if command.is_repeated else 0)
        while True:
            status, printed = self.run(command.machine, line)
            if line.startswith(("salt ", "salt-ssh ")):
                printed = output.in_order_of_id(printed)
            if status == command.status and (learned := output.match(shown, printed)) is not None:
                self.learned |= learned
                return
            if time.monotonic() >= deadline:
                raise Wrong(
                    f"{command.place}: {command.machine}# {line}\n"
                    f"--- should exit {command.status} and print\n{shown}"
                    f"--- but exited {status} and printed\n{printed}"
                )
            time.sleep(PAUSE_SECONDS)

    def follow(self, page: Path) -> None:
        for step in list(steps(page)):
            match step:
                case Earlier():
                    self.follow(step.path)
                case File():
                    self.write(step)
                case Command():
                    self.enter(step)

    def fault_in(self, page: Path) -> str | None:
        """The first thing that is wrong, since what follows depends on it."""
        try:
            self.follow(page)
        except (Wrong, ValueError, OSError) as error:
            return str(error)
        finally:
            # At the end of its input a resident leaves, and takes the machine's daemons with it.
            for machine in self.machines.values():
                machine.communicate()
        return None
