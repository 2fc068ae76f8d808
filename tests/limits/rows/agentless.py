"""salt-ssh, with a stand-in for `ssh`."""

from ..box import Box
from ..trial import lasting, trial


@trial("From starting `ssh`")
def silent_host(box: Box, _: int) -> None:
    box.tool("ssh", "exec sleep 999").write(
        "roster", "far: {host: 127.0.0.1, timeout: 3, priv: agent-forwarding}"
    )
    with lasting(3):
        box.run("ssh", "far", "-r", "true").refused("3 seconds")


@trial("A return, or each stream", mib=512)
def loud_host(box: Box, size: int) -> None:
    box.tool("ssh", 'for last; do :; done; exec sh -c "$last"')
    box.write("roster", "far: {host: 127.0.0.1, priv: agent-forwarding}")
    box.run("ssh", "far", "-r", "echo fine").works().says("fine")
    for command in ("cat /dev/zero", "cat /dev/zero >&2"):
        box.run("ssh", "far", "-r", command).refused(f"more than {size >> 20} MiB")
