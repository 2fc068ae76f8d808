"""Replacing a file in one step."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from salt.utils.files import fopen, remove

atomic_rename = os.rename


@contextlib.contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(filename) or ".", prefix=".brine-")
    try:
        with fopen(descriptor, mode) as opened:
            yield opened
            if os.path.isfile(filename):
                old = os.stat(filename)
                os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, old.st_mode)
        os.rename(draft, filename)
    finally:
        remove(draft)
