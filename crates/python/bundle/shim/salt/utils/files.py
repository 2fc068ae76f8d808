"""Opening and removing files."""

from __future__ import annotations

import contextlib
import fcntl
import os
from collections.abc import Iterator
from typing import IO, Any

from salt._support import jinja_filter
from salt.utils import stringutils

REMOTE_PROTOS = ("http", "https", "ftp", "swift", "s3")
VALID_PROTOS = ("salt", "file", *REMOTE_PROTOS)
TEMPFILE_PREFIX = "__salt.tmp."


def fopen(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    if "b" not in mode:
        kwargs.setdefault("encoding", "utf-8")
        kwargs.setdefault("newline", "")
    return open(file, mode, *args, **kwargs)


@contextlib.contextmanager
def flopen(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    with fopen(file, mode, *args, **kwargs) as opened:
        fcntl.flock(opened, fcntl.LOCK_EX if set(mode) & set("wa+") else fcntl.LOCK_SH)
        yield opened


def mkstemp(*args: Any, close_fd: bool = True, **kwargs: Any) -> Any:
    import tempfile

    descriptor, path = tempfile.mkstemp(*args, **{"prefix": TEMPFILE_PREFIX, **kwargs})
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


@contextlib.contextmanager
def set_umask(mask: int | None) -> Iterator[None]:
    before = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(tgt: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(tgt)


def rm_rf(path: str) -> None:
    import shutil

    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)


def normalize_mode(mode: object) -> str | None:
    return None if mode is None else str(mode).replace("0o", "0").strip("\"'").lstrip("0").zfill(4)


@contextlib.contextmanager
def fpopen(file: Any, *args: Any, uid: int = -1, gid: int = -1, mode: int | None = None) -> Iterator[IO[Any]]:
    with fopen(file, *args) as opened:
        os.fchown(opened.fileno(), uid, gid)
        if mode is not None:
            os.fchmod(opened.fileno(), mode)
        yield opened


def get_umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def copyfile(source: str, dest: str) -> None:
    import shutil

    from salt.utils.atomicfile import atomic_open

    with open(source, "rb") as original, atomic_open(dest, "wb") as copy:
        shutil.copyfileobj(original, copy)


def recursive_copy(source: str, dest: str) -> None:
    import shutil

    shutil.copytree(source, dest, copy_function=shutil.copyfile, dirs_exist_ok=True)


def st_mode_to_octal(mode: int) -> str:
    return f"{mode & 0o7777:04o}"


def is_text(fp_: Any, blocksize: int = 512) -> bool:
    if hasattr(fp_, "read"):
        return not stringutils.is_binary(fp_.read(blocksize))
    return bool(jinja_filter("is_text_file")(fp_))


rename = os.rename
is_binary = jinja_filter("is_bin_file")
is_empty = jinja_filter("is_empty")
list_files = jinja_filter("list_files")
