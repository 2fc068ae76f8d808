"""Runs one command line, inside the sandbox."""

import os
import subprocess
import tempfile
from pathlib import Path

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
PLAIN_ENV = {
    "PATH": SYSTEM_PATH,
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "CACHE": str(Path.home() / ".cache/brine"),
    "FIXTURES": str(Path(__file__).resolve().parents[1] / "fixtures"),
}
COMMAND_SECONDS = 240


def run(command: str, folder: Path, env: dict[str, str]) -> tuple[int, str, str]:
    """Gives the exit status, the output and the errors."""
    # Files, not pipes: a service that the command starts may hold them open.
    with tempfile.TemporaryFile(dir="/dev/shm") as out, tempfile.TemporaryFile(dir="/dev/shm") as err:
        status = subprocess.call(
            ["bash", "-c", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            timeout=COMMAND_SECONDS,
        )
        stdout, stderr = (os.pread(f.fileno(), 1 << 26, 0).decode(errors="replace") for f in (out, err))
    return status, stdout, stderr
