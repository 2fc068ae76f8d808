"""What a run changed outside /srv/out, in words that hold on any Debian machine."""

import difflib
import fnmatch
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .machine import BASE, LARGEST_QUOTED, OUT, WRITES, attributes

NOISE = {
    "compared on its own, or part of the sandbox": [str(OUT), str(WRITES), str(BASE)],
    "the product's own cache and logs": ["/srv/case/root", "*/__pycache__"],
    "the tools' caches": ["/var/cache/ldconfig", "/root/.cache", "/var/lib/apt/lists"],
    "the package managers' caches": ["/var/cache/apt", "/var/cache/dnf", "/var/cache/zypp"],
    "what a running systemd remembers": ["/run/systemd/transient", "/run/systemd/units"],
    "what a virtual environment copies from the machine's Python": [
        *(
            f"*/site-packages/{name}"
            for name in ("pip", "pip-*", "setuptools*", "pkg_resources", "*distutils*")
        ),
        *("*/bin/[Aa]ctivate*", "*/bin/pip", "*/bin/pip3*"),
    ],
    "logs, which hold times": ["/var/log"],
    "locks and process ids": ["*.lock", "*/lock", "*/lock-frontend", "*/Lock", "*.pid"],
    "a tool's copy of the version before its last write": ["/etc/*-", "/var/*-old"],
    "database storage, which the cases query": [
        "/var/lib/postgresql/*/*/*",
        "/var/lib/dnf",
        "/var/lib/rpm",
        "/var/lib/zypp",
    ],
}
IS_NOISE = re.compile("|".join(fnmatch.translate(glob) for globs in NOISE.values() for glob in globs)).match
# Their records share lines, so a diff by lines would depend on the neighbours.
IN_PARAGRAPHS = {"/var/lib/dpkg/status", "/var/lib/apt/extended_states", "/var/cache/debconf/config.dat"}
SKELETON = Path("/etc/skel")
SECONDS_A_DAY = 86400
# Paths, what varies in them between runs or machines, and what stands for it.
VARYING = [
    ("/etc/shadow", rb":%d:" % (time.time() // SECONDS_A_DAY), b":TODAY:"),
    ("/etc/sub[ug]id", rb":\d+:", b":FIRST:"),
    ("/var/spool/cron/crontabs/*", rb"\A# DO NOT EDIT.*\n# \(.*\n# \(.*\n", b""),
]


@dataclass
class Entry:
    attributes: str
    content: bytes


def snapshot() -> dict[str, Entry | None]:
    """Each path that the sandbox has written, as it stands. One that was removed is `None`."""
    return {path: read(Path(path)) for path in [*below(WRITES, ""), *below(Path("/run"), "/run")]}


def below(folder: Path, shown_as: str) -> Iterator[str]:
    for child in folder.iterdir():
        path = f"{shown_as}/{child.name}"
        if not IS_NOISE(path):
            yield path
            if child.is_dir() and not child.is_symlink():
                yield from below(child, path)


def read(path: Path) -> Entry | None:
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return Entry(f"{attributes(path)} -> {os.readlink(path)}", b"")
        content = path.read_bytes() if stat.S_ISREG(mode) else b""
    except (FileNotFoundError, NotADirectoryError):
        return None
    for glob, varying, constant in VARYING:
        if fnmatch.fnmatchcase(str(path).removeprefix(str(BASE)), glob):
            content = re.sub(varying, constant, content)
    return Entry(attributes(path), content)


def since(before: dict[str, Entry | None]) -> dict[str, str]:
    after = snapshot()
    changes = {}
    for path in sorted(before | after):
        old = before[path] if path in before else original(path)
        if old != (new := after.get(path)):
            changes[path.removeprefix("/")] = change(path, old, new)
    return changes


def original(path: str) -> Entry | None:
    return None if path.startswith("/run/") else read(Path(f"{BASE}{path}"))


def change(path: str, old: Entry | None, new: Entry | None) -> str:
    if new is None:
        return "removed"
    if old is not None and old.content == new.content:
        return f"now {new.attributes}"
    if old is None and (model := read(SKELETON / Path(path).name)) and model.content == new.content:
        return f"new {new.attributes} as in {SKELETON}"
    try:
        text = edits(path, old.content.decode(), new.content.decode()) if old else new.content.decode()
    except UnicodeDecodeError:
        text = digest(new.content)
    if old is None and len(text) > LARGEST_QUOTED:
        text = digest(new.content)
    return f"{'edited' if old else 'new'} {new.attributes} {text}".removesuffix(" ")


def edits(path: str, old: str, new: str) -> str:
    """The lines that went and came, without those around them, which differ between machines."""
    record = re.compile(r".+?(?:\n\n|\Z)" if path in IN_PARAGRAPHS else r"[^\n]*\n|[^\n]+", re.DOTALL)
    diff = list(difflib.unified_diff(record.findall(old), record.findall(new), n=0))
    return "".join(line for line in diff[2:] if not line.startswith("@@"))


def digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
