"""Packages whose versions are the targets of links."""

import os


def _read(path: str) -> str:
    return os.readlink(path) if os.path.islink(path) else ""


def version(name: str, **_: object) -> str:
    installed = _read(f"ROOT/packages/{name}")
    open("ROOT/pkg.asked", "w").close()
    return installed


def latest_version(name: str, **_: object) -> str:
    return _read(f"ROOT/packages/{name}.latest")


def upgrade_available(name: str) -> bool:
    return bool(latest_version(name))
