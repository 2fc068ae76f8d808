"""Records the names of Salt's modules, by which lint tells what Brine lacks from what is misspelt.

usage: python3 tests/reference/record_names.py BRINE    (after scripts/install-salt)

A row of crates/lint/src/salt-names.tsv is a kind, a module and, if Brine has that module too, the
functions that only Salt has, on any system.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from record_signatures import FOLDERS, RELEASES, signatures

WITHOUT_FUNCTIONS = ("renderers", "sdb")
TABLE = Path(__file__).parents[2] / "crates/lint/src/salt-names.tsv"


def modules(folder: str) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for release in RELEASES:
        salt = next((Path.home() / f".cache/brine/salt-{release}").glob("lib/*/site-packages/salt"))
        for file in [*salt.glob(f"{folder}/[a-z]*.py"), *salt.glob(f"{folder}/[a-z]*/__init__.py")]:
            text = file.read_text()
            stem = file.parent.name if file.stem == "__init__" else file.stem
            virtual = "".join(re.findall(r"^def __virtual__.*?(?=^\S)", text, re.DOTALL | re.MULTILINE))
            names = re.findall(r'^__virtualname__ = "(\w+)"', text, re.MULTILINE)
            names += re.findall(r'return "(\w+)"', virtual)
            aliases = "".join(re.findall(r"^__virtual_aliases__ = .*", text, re.MULTILINE))
            # A provider also takes functions from its neighbours, under their own names.
            borrowed = re.findall(r"^\s*([a-z]\w*) = \w*[.\w]*namespaced_function", text, re.MULTILINE)
            for name in (names or [stem]) + re.findall(r'"(\w+)"', aliases):
                found[name].update(borrowed, (function for function, _ in signatures(file)))
    return found


def main() -> None:
    built_in = json.loads(subprocess.check_output([sys.argv[1], "functions"]))
    rows = [f"{folder}\t{module}" for folder in WITHOUT_FUNCTIONS for module in modules(folder)]
    for kind, folder in FOLDERS.items():
        own = {name.split(".")[0] for name in built_in[kind]}
        for module, functions in modules(folder).items():
            lacking = sorted(name for name in functions if f"{module}.{name}" not in built_in[kind])
            rows.append(f"{folder}\t{module}" + (f"\t{' '.join(lacking) or '-'}" if module in own else ""))
    TABLE.write_text("\n".join(sorted(rows)) + "\n")


if __name__ == "__main__":
    main()
