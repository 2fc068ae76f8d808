"""Lives in one machine's sandbox. It runs each command that it reads, and answers with a line of JSON."""

import json
import os
import shutil
import socket
import sys
from pathlib import Path

from .. import shell

PROGRAMS = Path("/usr/local/bin")
HOSTS = ("master", "web1", "web2", "db1", "app1", "r1")


def furnish(name: str, brine: str) -> None:
    """Makes this a machine on which Brine has just been installed."""
    socket.sethostname(name)
    names = ["localhost", *(f"{host}.example.test {host}" for host in HOSTS)]
    Path("/etc/hosts").write_text("".join(f"127.0.0.1 {line}\n" for line in names))
    Path("/etc/resolv.conf").unlink(missing_ok=True)
    Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    for folder in ("/etc/salt", "/srv/salt", "/srv/pillar", "/var/cache/salt", "/var/log/salt"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("/etc/salt/master.d").mkdir(parents=True)
    Path("/etc/salt/master.d/loopback.conf").write_text("interface: 127.0.0.1\n")
    programs = {"brine": brine, "systemctl": f"{shell.PLAIN_ENV['FIXTURES']}/manual/systemctl"}
    for program, target in programs.items():
        (PROGRAMS / program).unlink(missing_ok=True)
        (PROGRAMS / program).symlink_to(target)
    status, _, complaint = shell.run(f"brine link --force {PROGRAMS}", PROGRAMS, shell.PLAIN_ENV)
    if status:
        sys.exit(complaint)


def main() -> None:
    if not os.environ.get("IN_SANDBOX"):
        sys.exit("this rewrites /etc, so it runs only in scripts/sandbox")
    os.umask(0o022)
    furnish(*sys.argv[1:])
    for line in sys.stdin:
        status, printed, _ = shell.run(f"exec 2>&1\n{json.loads(line)}", Path("/root"), shell.PLAIN_ENV)
        print(json.dumps([status, printed]), flush=True)


if __name__ == "__main__":
    main()
