"""Plays one case inside the sandbox, and prints each step's answer and broken promises as JSON."""

import fnmatch
import json
import os
import re
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from . import footprint, machine, packages, shell
from .answers import distil, is_ignored, is_state_run, state_id
from .case import Case, Step, load

HOME = Path("/srv/case")
ENV = shell.PLAIN_ENV | {"PATH": f"{HOME}/bin:{shell.SYSTEM_PATH}", "SALT_CONFIG_DIR": f"{HOME}/etc"}
SETTINGS = {
    "id": "box",
    "master": "127.0.0.1",
    "file_client": "local",
    "root_dir": f"{HOME}/root",
    "enable_fqdns_grains": "False",
    "file_roots": f"{{base: [{HOME}/salt]}}",
    "pillar_roots": f"{{base: [{HOME}/pillar]}}",
}
# Log lines, and Python's warnings about Salt's own code.
NOISE = re.compile(r"^\[.*|^/.*Warning: .*\n  .*", re.MULTILINE)


@dataclass
class Played:
    answer: Any = None
    problems: list[str] = field(default_factory=list)
    printed: str = ""
    exit: int = 0

    def shell(self, command: str) -> tuple[str, str]:
        self.exit, stdout, stderr = shell.run(command, HOME, ENV)
        self.printed += stdout + stderr
        return stdout, stderr

    def call(self, arguments: str) -> dict[str, Any]:
        stdout, stderr = self.shell(f"salt-call --out=json --retcode-passthrough {arguments}")
        try:
            returned = json.loads(stdout)["local"]
        except ValueError:
            unlogged = [line for line in distil(NOISE.sub("", stderr)).splitlines() if line]
            return {"exit": self.exit, "error": unlogged[0] if unlogged else ""}
        # Lets `says` match the text as a user reads it, not as JSON escapes it.
        self.printed += json.dumps(returned, ensure_ascii=False).replace("\\n", "\n").replace('\\"', '"')
        return {"exit": self.exit, "states" if is_state_run(returned) else "return": distil(returned)}

    def apply(self, step: Step) -> dict[str, Any]:
        before, untouched = machine.every_write(), footprint.snapshot()
        dry = self.call(f"state.apply {step.argument} test=True")
        self.problems += [f"the dry run wrote {path}" for path in machine.written_since(before)]
        real = self.call(f"state.apply {step.argument}")
        files, elsewhere, exit_status = machine.out_folder(), footprint.since(untouched), self.exit
        again = self.call(f"state.apply {step.argument}")
        self.exit = exit_status

        foretold = {report["state"]: report for report in dry.get("states", [])}
        for report in reports(real, step.words("unforeseen")):
            if report["state"] in foretold and not foretells(foretold[report["state"]], report):
                self.problems.append(f"the dry run did not foretell {report['state']}")
        for report in reports(again, step.words("always")):
            if report["changes"]:
                self.problems.append(f"the second run changed {report['state']}: {report['changes']}")
        if "states" not in real:
            self.problems.append(f"no state ran: {real}")
        elsewhere = {
            path: text for path, text in elsewhere.items() if not is_ignored(step, f"machine/{path}")
        }
        answer = {"dry": dry, "real": real, "files": files, "again": again}
        return answer | ({"machine": elsewhere} if elsewhere else {})


def reports(run: dict[str, Any], exempt: list[str]) -> list[dict[str, Any]]:
    return [
        report
        for report in run.get("states", [])
        if not any(fnmatch.fnmatchcase(state_id(report), pattern) for pattern in exempt)
    ]


def foretells(dry: dict[str, Any], real: dict[str, Any]) -> bool:
    if dry["result"] is False:
        return real["result"] is False
    if dry["result"] is None or dry["changes"]:
        return bool(real["changes"]) or real["result"] is False
    return real["result"] is True and not real["changes"]


def play(step: Step) -> Played:
    played = Played()
    if step.verb == "apply":
        played.answer = played.apply(step)
    elif step.verb == "call":
        played.answer = played.call(step.argument)
    else:
        stdout, _ = played.shell(f"salt-call {step.argument}" if step.verb == "print" else step.argument)
        played.answer = {"exit": played.exit, "lines": distil(stdout).split("\n")}
    if step.verb == "setup" and played.exit:
        sys.exit(f"{step.line}\nexited {played.exit}: {played.printed}")
    return played


def lay_out(case: Case, salt_call: Path) -> None:
    own = case.files.get("etc/minion", "")
    usual = [f"{key}: {value}\n" for key, value in SETTINGS.items() if f"\n{key}:" not in f"\n{own}"]
    for folder in (machine.OUT, HOME / "bin", HOME / "root", HOME / "salt", HOME / "pillar"):
        folder.mkdir(parents=True)
    for name, text in (case.files | {"etc/minion": "".join(usual) + own}).items():
        path = HOME / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if name.startswith("bin/"):
            path.chmod(0o755)
    (HOME / "bin/salt-call").symlink_to(salt_call)
    # Salt's is a program of its own, and Brine goes by the name of the link.
    salt_ssh = salt_call.with_name("salt-ssh")
    (HOME / "bin/salt-ssh").symlink_to(salt_ssh if salt_ssh.exists() else salt_call)


def main() -> None:
    case_path, salt_call, who, *python = sys.argv[1:]
    case = load(Path(case_path))
    os.umask(0o022)
    if case.packages:
        packages.unpack(case.packages)
    lay_out(case, Path(salt_call))
    if python:
        usual = Path("/usr/local/bin/python3")
        usual.unlink(missing_ok=True)
        usual.symlink_to(python[0])
    if who == "salt" and case.salt_library:
        ENV["PYTHONPATH"] = str(Path(salt_call).parents[2] / case.salt_library)
    steps = [Played() if step.own and who == "salt" else play(step) for step in case.steps]
    json.dump([asdict(played) for played in steps], sys.stdout)


if __name__ == "__main__":
    main()
