"""Debian packages that one case needs, and that would change what the others find on the machine."""

import subprocess
import tempfile
import threading
from pathlib import Path

CACHE = Path("/var/cache/brine-tests")
ONE_DOWNLOAD = threading.Lock()


def archive(names: list[str]) -> Path:
    return CACHE / f"{'+'.join(names)}.tar"


def download(names: list[str]) -> None:
    """Keeps the files of these packages, and of those that they need and the machine lacks."""
    CACHE.mkdir(exist_ok=True)
    with ONE_DOWNLOAD, tempfile.TemporaryDirectory(dir=CACHE) as folder:
        if archive(names).exists():
            return
        options = ["--download-only", "--reinstall", "--no-install-recommends", "-qq"]
        options += [f"-oDir::Cache::archives={folder}", "-oDebug::NoLocking=1", "-oAPT::Sandbox::User=root"]
        subprocess.check_call(["apt-get", "install", *options, *names], stdout=subprocess.DEVNULL)
        joined = Path(folder, "files.tar")
        with joined.open("wb") as files:
            for package in Path(folder).glob("*.deb"):
                subprocess.check_call(["dpkg-deb", "--fsys-tarfile", package], stdout=files)
        joined.rename(archive(names))


def unpack(names: list[str]) -> None:
    subprocess.check_call(["tar", "-xf", archive(names), "--ignore-zeros", "--keep-directory-symlink", "-C/"])
