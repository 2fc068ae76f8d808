"""salt-ssh, with a stand-in for `ssh`."""

import os
from pathlib import Path
from signal import SIGINT, SIGSTOP

from ..box import Box, until
from ..trial import lasting, trial


def local_host(box: Box) -> Box:
    box.write("roster", "far: {host: 127.0.0.1, priv: agent-forwarding}")
    return box.tool("ssh", 'for last; do :; done; exec env -i PATH="$PATH" sh -c "$last"')


@trial("From starting `ssh`")
def silent_host(box: Box, _: int) -> None:
    box.tool("ssh", "exec sleep 999").write(
        "roster", "far: {host: 127.0.0.1, timeout: 3, priv: agent-forwarding}"
    )
    with lasting(3):
        box.run("ssh", "far", "test.ping").refused("3 seconds")


@trial("A return, or each stream", mib=512)
def loud_host(box: Box, size: int) -> None:
    local_host(box).run("ssh", "far", "-r", "echo fine").works().says("fine")
    for command in ("cat /dev/zero", "cat /dev/zero >&2"):
        box.run("ssh", "far", "-r", command).refused(f"more than {size >> 20} MiB")


@trial("From Ctrl-C until", seconds=10)
def frozen_worker(box: Box, seconds: int) -> None:
    worker = Path(box.write("worker", ""))
    local_host(box).start("ssh", "far", "cmd.run", f"echo $PPID >{worker}; sleep 999")
    until("the job runs", worker.read_text)
    os.kill(int(worker.read_text()), SIGSTOP)
    with lasting(seconds):
        box.stop("ssh", SIGINT)
