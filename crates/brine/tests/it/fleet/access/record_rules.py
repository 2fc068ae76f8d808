"""Prints whether Salt allows each of some calls under each of some lists of permissions.

After scripts/install-salt:  ~/.cache/brine/salt-3008/bin/python record_rules.py >rules.json
"""

import importlib
import json
import tempfile
from pathlib import Path
from typing import Any

MINIONS = ["web1", "web2", "db1"]
NODEGROUPS = {"front": "web* and not web2"}
FORMS = [{"args": ["a.*", None, "3$"]}, {"kwargs": {"env": "dev$", "who": None}}]
RULES: list[list[Any]] = [
    [".*"],
    ["app.go"],
    ["app.go$", "go"],
    ["(", "other.*", 7],
    [{"*": ["app.*"]}],
    [{"web*": ["app.*"]}],
    [{"web*": "app.go"}, {"db1": [".*"]}],
    [{"L@web1,db1": [".*"]}],
    [{"N@front": [".*"]}],
    [{"not db*": ["other.go"]}],
    [{"web1": [".*"], "db1": [".*"]}],
    [{"web*": [{"app.go": FORMS}]}],
    [{"*": [{"app.*": {"args": ["apple"], "kwargs": {"env": "prod"}}}]}],
    ["@runner"],
    ["@wheels"],
    ["@app"],
    ["@jobs", "@ap"],
    [{"@runner": ["app.go$"]}],
    [{"@app": ["gone"]}, {"@wheel": ["other.*"]}],
    [{"@app": [{"go": FORMS}]}],
    [{"@runners": [{"app.go": {"args": ["apple"]}}]}],
]
# The first word is a glob on minions, or a library of the master's.
CALLS: list[tuple[str, str, list[Any], dict[str, Any]]] = [
    ("web1", "app.go", [], {}),
    ("web*", "app.gone", [], {}),
    ("*1", "app.go", [], {}),
    ("*", "other.go", [], {}),
    ("web2", "other.go", [], {}),
    ("db1", "app.go", ["apple"], {"env": "production"}),
    ("web1", "app.go", ["apple", [1], 3, "more"], {}),
    ("web1", "app.go", ["apple", [1], 33], {}),
    ("web1", "app.go", ["apple"], {}),
    ("web1", "app.go", ["pear"], {"env": "dev", "who": 1, "more": 2}),
    ("web1", "app.go", [], {"env": "dev"}),
    ("runner", "app.go", [], {}),
    ("runner", "app.gone", [], {}),
    ("runner", "other.go", [], {}),
    ("runner", "app.go", ["apple", None, 3], {}),
    ("wheel", "app.go", [], {"env": "dev", "who": "me"}),
    ("wheel", "other.go", [], {}),
]


def allows(
    judge: Any, rules: list[Any], where: str, function: str, arg: list[Any], kwarg: dict[str, Any]
) -> bool:
    if where in ("runner", "wheel"):
        try:
            return judge.spec_check(rules, function, {"arg": arg, "kwarg": kwarg}, where) is True
        except TypeError:
            return False
    flat = [*arg, {"__kwarg__": True, **kwarg}] if kwarg else arg
    return bool(judge.auth_check(rules, function, flat, where, minions=judge.check_minions(where)["minions"]))


def main() -> None:
    # Salt is in the interpreter that runs this, and not in the one that checks it.
    config, minions, crypt = (
        importlib.import_module(f"salt.{it}") for it in ("config", "utils.minions", "crypt")
    )
    with tempfile.TemporaryDirectory() as root:
        Path(root, "master").write_text(json.dumps({"root_dir": root, "nodegroups": NODEGROUPS}))
        opts = config.master_config(f"{root}/master")
        accepted = Path(opts["pki_dir"], "minions")
        accepted.mkdir(parents=True)
        for name in MINIONS:
            (accepted / name).write_text(crypt.gen_keys(2048)[1])
        judge = minions.CkMinions(opts)
        assert sorted(judge.check_minions("*")["minions"]) == sorted(MINIONS)
        rows = [
            [rules, "".join("y" if allows(judge, rules, *it) else "." for it in CALLS)] for rules in RULES
        ]
    calls, answers = (",\n".join(map(json.dumps, part)) for part in (CALLS, rows))
    print(f'{{"nodegroups": {json.dumps(NODEGROUPS)},\n"calls": [\n{calls}\n],\n"rules": [\n{answers}\n]}}')


main()
