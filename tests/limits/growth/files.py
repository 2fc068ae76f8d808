"""Large files, large folders and archives."""

import shutil
from collections.abc import Callable

from ..box import ROOT, Box, Outcome
from ..trial import each, job

LINE = "option_@ = a value, é\n"
TARGET = "/srv/out/file"
EDITS: dict[str, tuple[str, dict[str, object]]] = {
    "replace one line": ("file.replace", {"pattern": "^option_7 .*", "repl": "x"}),
    "replace every line": ("file.replace", {"pattern": "value", "repl": "worth"}),
    "replace some lines": ("file.replace", {"pattern": "0 = a", "repl": "0 = the"}),
    "line": ("file.line", {"content": "x", "mode": "ensure", "after": "^option_7 "}),
    "line, deleting": ("file.line", {"match": "0 = a", "content": "x", "mode": "delete"}),
    "blockreplace": ("file.blockreplace", {"content": "x", "append_if_not_found": True}),
    "append": ("file.append", {"text": ["x", "y"]}),
    "comment": ("file.comment", {"regex": "^option_1"}),
    "keyvalue": ("file.keyvalue", {"key": "option_7", "value": "x", "separator": " = "}),
}


def edited(function: str, arguments: dict[str, object]) -> Callable[[Box, int], Outcome]:
    return lambda box, n: box.state(function, box.write(TARGET, each(LINE, n)), **arguments).says('"diff"')


def managed(old: Callable[[int], str], new: Callable[[int], str]) -> Callable[[Box, int], Outcome]:
    def play(box: Box, n: int) -> Outcome:
        box.write_all({TARGET: old(n), "salt/new": new(n)})
        return box.state("file.managed", TARGET, source="salt://new").says("@@")

    return play


def folder(box: Box, n: int) -> Box:
    return box.write_all({f"salt/tree/d{i // 10}/f{i}": f"{i}\n" for i in range(n)})


def recurse(box: Box, n: int) -> None:
    folder(box, n).write_all({f"/srv/out/stale{i}": "" for i in range(n // 10)})
    for _ in range(2):
        box.state("file.recurse", "/srv/out", source="salt://tree", clean=True).works()


def directory(box: Box, n: int) -> None:
    path = f"{ROOT}/salt/tree"
    folder(box, n).state("file.directory", path, file_mode="600", dir_mode="700", recurse=["mode"]).works()
    box.state("file.absent", path).works()


def cleaned(box: Box, n: int) -> Outcome:
    kept = each("/srv/out/f@: {file.managed: [contents: x, makedirs: true, require_in: [/srv/out]]}\n", n)
    return box.apply(kept + "/srv/out: {file.directory: [clean: true]}")


def extracted(kind: str) -> Callable[[Box, int], None]:
    def play(box: Box, n: int) -> None:
        folder(box, n)
        source = shutil.make_archive(f"{ROOT}/packed", kind, ROOT / "salt", "tree")
        for _ in range(2):
            box.state("archive.extracted", "/srv/out", source=source, user="daemon", clean=True).works()

    return play


def appended(box: Box, n: int) -> Outcome:
    text = each("another_@ = x\n", n).splitlines()
    return box.state("file.append", box.write(TARGET, each(LINE, n)), text=text)


for name, (function, arguments) in EDITS.items():
    job(f"files: {name}", 10_000, edited(function, arguments))
job("files: appending many lines", 300, appended, is_square=True)
job(
    "files: a large copy",
    20 << 20,
    lambda box, n: box.state("file.managed", "/srv/f", source=box.zeros("f", n)),
)
job("diff: reversed", 5000, managed(lambda n: each(LINE, n), lambda n: each(LINE, n)[::-1]))
job("diff: every other line", 5000, managed(lambda n: each("a@\nb@\n", n), lambda n: each("a@\nc@\n", n)))
job("diff: repeated lines", 5000, managed(lambda n: "a\nb\n" * n, lambda n: "b\nb\na\n" * n))
job("files: recurse", 1000, recurse)
job("files: directory and absent", 1000, directory)
job("files: a cleaned directory", 500, cleaned)
job("archives: tar", 1000, extracted("gztar"))
job("archives: zip", 1000, extracted("zip"))
