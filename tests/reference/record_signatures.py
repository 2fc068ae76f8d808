"""Records the signatures in Salt's modules of the names that Brine has, into salt-signatures.tsv.

usage: python3 tests/reference/record_signatures.py BRINE    (after scripts/install-salt)
"""

import ast
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

RELEASES = ("3008", "3006")
FOLDERS = {"functions": "modules", "states": "states", "runners": "runners", "wheel": "wheel"}
# Where several files claim a name, the one that serves Debian.
DEBIAN_FILES = {
    "group": "groupadd",
    "lowpkg": "dpkg_lowpkg",
    "pkg": "aptpkg",
    "service": "systemd_service",
    "shadow": "linux_shadow",
    "sysctl": "linux_sysctl",
    "user": "useradd",
    "virtualenv": "virtualenv_mod",
    "x509": "x509_v2",
}


def find(kind: str, module: str) -> tuple[str, Path] | None:
    # Salt 3008 keeps the junos functions, but not the proxy that they need.
    for release in ("3006",) if module == "junos" else RELEASES:
        home = Path.home() / f".cache/brine/salt-{release}"
        folder = next(home.glob(f"lib/*/site-packages/salt/{FOLDERS[kind]}"))
        named = [folder / f"{name}.py" for name in (DEBIAN_FILES.get(module), module)]
        renamed = (f for f in sorted(folder.glob("*.py")) if f'__virtualname__ = "{module}"' in f.read_text())
        if file := next((f for f in named if f.exists()), None) or next(renamed, None):
            return release, file
    return None


def spell(argument: ast.arg, default: ast.expr | None) -> str:
    if default is None:
        return argument.arg
    if isinstance(default, ast.Name) and default.id == "DEFAULT_TARGET_DELIM":
        return f"{argument.arg}=':'"
    try:
        return f"{argument.arg}={ast.literal_eval(default)!r}"
    except ValueError:
        return f"{argument.arg}=..."


def parameters(arguments: ast.arguments) -> list[str]:
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + list(arguments.defaults)
    return [
        *map(spell, arguments.args, defaults),
        *([f"*{arguments.vararg.arg}"] if arguments.vararg else []),
        *map(spell, arguments.kwonlyargs, arguments.kw_defaults),
        *([f"**{arguments.kwarg.arg}"] if arguments.kwarg else []),
    ]


def signatures(file: Path) -> Iterator[tuple[str, list[str]]]:
    body = ast.parse(file.read_text()).body
    assigned = {ast.unparse(node.targets[0]): node.value for node in body if isinstance(node, ast.Assign)}
    names = ast.literal_eval(assigned["__func_alias__"]) if "__func_alias__" in assigned else {}
    defined = {node.name: node.args for node in body if isinstance(node, ast.FunctionDef)}
    for name, value in assigned.items():
        original = (
            value.args[0]
            if isinstance(value, ast.Call) and "alias_function" in ast.unparse(value.func)
            else value
        )
        if isinstance(original, ast.Name) and original.id in defined:
            defined[name] = defined[original.id]
    for name, arguments in defined.items():
        if not name.startswith("_"):
            yield names.get(name, name), parameters(arguments)


def main() -> None:
    built_in = json.loads(subprocess.check_output([sys.argv[1], "functions"]))
    rows = []
    for kind, functions in built_in.items():
        for module in {name.split(".")[0] for name in functions}:
            if found := find(kind, module):
                release, file = found
                rows += [
                    "\t".join([kind, f"{module}.{name}", release, *params])
                    for name, params in signatures(file)
                ]
    Path(__file__).with_name("salt-signatures.tsv").write_text("\n".join(sorted(rows)) + "\n")


if __name__ == "__main__":
    main()
