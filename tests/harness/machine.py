"""Snapshots of the sandbox's files."""

import grp
import hashlib
import os
import pwd
import stat
from collections.abc import Iterator
from pathlib import Path

OUT = Path("/srv/out")
WRITES = Path("/run/sandbox-writes")
BASE = Path("/run/sandbox-base")
# Caches, logs and locks are the tools' own, and a dry run may write them.
TOOLS_OWN = [
    "srv/case/root",
    "var/cache/apt",
    "var/cache/dnf",
    "var/cache/zypp",
    "var/lib/dnf",
    "var/lib/zypp",
]
TOOLS_OWN += ["var/lib/rpm/rpmdb.sqlite-shm", "var/lib/rpm/rpmdb.sqlite-wal", "var/lib/rpm/.rpm.lock"]
TOOLS_OWN += [f"var/log/{name}.log" for name in ("dnf", "dnf.librepo", "dnf.rpm", "hawkey", "zypper")]
SCRATCH = {WRITES, BASE, Path("/run/zypp.pid"), *(WRITES / path for path in TOOLS_OWN)}
LARGEST_QUOTED = 2000


def walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path not in SCRATCH and path.name != "__pycache__":
            yield path
            if path.is_dir() and not path.is_symlink():
                yield from walk(path)


def every_write() -> dict[str, tuple[int, ...]]:
    """Changes with any write anywhere. Folders count by mode and owner, as temporary files touch them."""
    snapshot = {}
    for path in [*walk(WRITES), *walk(Path("/run"))]:
        status = path.lstat()
        stamps = () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_ctime_ns)
        snapshot[str(path).removeprefix(str(WRITES))] = (
            status.st_mode,
            status.st_uid,
            status.st_gid,
            *stamps,
        )
    return snapshot


def written_since(before: dict[str, tuple[int, ...]]) -> list[str]:
    after = every_write()
    changed = [path for path in before | after if before.get(path) != after.get(path)]
    # The overlay copies up the parents of whatever is written, scratch and temporary files included.
    return [path for path in changed if not is_copied_folder(path, before)]


def is_copied_folder(path: str, before: dict[str, tuple[int, ...]]) -> bool:
    return path not in before and path in ("/tmp", "/var", "/var/cache", "/var/tmp")


def out_folder() -> dict[str, str]:
    return {str(path.relative_to(OUT)): describe(path) for path in walk(OUT)}


def describe(path: Path) -> str:
    return f"{attributes(path)} {content(path, path.lstat().st_mode)}".removesuffix(" ")


def attributes(path: Path) -> str:
    status = path.lstat()
    users = {user.pw_uid: user.pw_name for user in pwd.getpwall()}
    groups = {group.gr_gid: group.gr_name for group in grp.getgrall()}
    owner = f"{users.get(status.st_uid, status.st_uid)}:{groups.get(status.st_gid, status.st_gid)}"
    return f"{stat.filemode(status.st_mode)} {owner}"


def content(path: Path, mode: int) -> str:
    if stat.S_ISLNK(mode):
        return f"-> {os.readlink(path)}"
    if not stat.S_ISREG(mode):
        return ""
    data = path.read_bytes()
    if len(data) > LARGEST_QUOTED:
        return f"sha256:{hashlib.sha256(data).hexdigest()}"
    return data.decode(errors="backslashreplace")
