"""Random trees of `test` states, joined by every kind of requisite."""

import copy
from collections.abc import Iterator
from random import Random
from typing import Any

# SLS files by name. In all text, `@` stands for the tree's own folder.
Tree = dict[str, dict[str, Any]]

FUNCTIONS = ["succeed_with_changes", "succeed_without_changes"] * 3 + [
    "fail_with_changes",
    "fail_without_changes",
    "configurable_test_state",
]
# The state that names one of these runs after its target, and for the others before.
AFTER = ["require", "watch", "onchanges", "onfail"]
AFTER += [f"{kind}_any" for kind in AFTER] + ["onfail_all", "prereq_in", "listen", "use"]
BEFORE = ["require_in", "watch_in", "onchanges_in", "onfail_in", "prereq", "listen_in", "use_in"]
ORDERS = [1, 2, 2, 0, -1, -2, 10_003, 50_000, "first", "last"]


class Builder:
    def __init__(self, random: Random) -> None:
        self.random = random
        # Requisites mostly follow this order, which is not the written one, so that few trees have a cycle.
        self.ids = random.sample(["a1", "a2", "b1", "b2", "c1", "c2", "d1", "d2"], random.randint(2, 8))
        included = random.randint(0, len(self.ids) - 1)
        self.homes = {id: "first" if index < included else "init" for index, id in enumerate(self.ids)}
        self.namings = {id: self.naming(id) for id in self.ids}
        self.keywords = random.sample(AFTER + BEFORE, random.randint(1, 6))

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def naming(self, id: str) -> dict[str, Any]:
        if self.chance(0.15):
            return {"names": [f"n{id}", {f"m{id}": [{"comment": "own"}]} if self.chance(0.3) else f"m{id}"]}
        return {"name": f"n{id}"} if self.chance(0.2) else {}

    def reference(self, id: str, keyword: str, target: str) -> Any:
        """Forms that only Brine takes, which docs/differences.md lists, are left out."""
        name = f"n{target}" if "name" in self.namings[target] and self.chance(0.4) else target
        is_listener, is_reversed = keyword.startswith("listen"), keyword.endswith("_in") or keyword == "use"
        if self.homes[target] != self.homes[id] and not is_listener and self.chance(0.25):
            return {"sls": "@" if self.homes[target] == "init" else self.random.choice(["@.first", "@.f*"])}
        if not is_listener and self.chance(0.01):
            return {"test": self.random.choice([f"{name[:-1]}*", "missing"])}
        forms: list[Any] = [{"test": name}] * 6 + [name] * 2 * (keyword != "listen_in")
        if not is_listener and not is_reversed:
            forms += [{"id": name}, {"test": f"*{target}"}, {"test": f"[{target[0]}]{target[1]}"}]
            forms += [{"test": f"n{target}"}] * bool(self.namings[target])
        return self.random.choice(forms)

    def arguments(self, id: str) -> list[Any]:
        position, given = self.ids.index(id), {}
        for keyword in self.keywords:
            allowed = self.ids[:position] if keyword in AFTER else self.ids[position + 1 :]
            allowed = self.ids if self.chance(0.01) else allowed
            if allowed and self.chance(1.3 / (len(self.keywords) + 1)):
                targets = self.random.sample(allowed, self.random.randint(1, min(3, len(allowed))))
                given[keyword] = [self.reference(id, keyword, target) for target in targets]
        options: list[tuple[str, float, list[Any]]] = [
            ("order", 0.2, ORDERS),
            ("failhard", 0.08, [True]),
            ("comment", 0.3, [f"from {id}"]),
        ]
        given |= {name: self.random.choice(values) for name, odds, values in options if self.chance(odds)}
        return [{name: value} for name, value in given.items()]

    def declaration(self, id: str) -> dict[str, Any]:
        function, arguments = self.random.choice(FUNCTIONS), self.arguments(id)
        arguments += [{name: value} for name, value in self.namings[id].items()]
        if function == "configurable_test_state":
            arguments += [{"result": self.chance(0.6)}]
        return {f"test.{function}": arguments}

    def tree(self) -> Tree:
        files: Tree = {"init": {}, "first": {}}
        for id in self.random.sample(self.ids, len(self.ids)):
            files[self.homes[id]][id] = self.declaration(id)
        if files["first"]:
            files["init"]["include"] = ["@.first"]
            extended = [id for id in files["first"] if self.chance(0.2)]
            function = self.random.choice(["test", "test", "test.succeed_with_changes"])
            extensions = {id: {function: self.arguments(id)} for id in extended}
            files["init"] |= {"extend": extensions} if extensions else {}
        return files


def smaller(data: Any) -> Iterator[Any]:
    """Each copy that lacks one state, argument or reference."""
    keys = list(data) if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else []
    for key in keys:
        if len(data) > 1 or isinstance(data, list) and isinstance(data[key], dict):
            without = copy.copy(data)
            del without[key]
            yield without
    for key in keys:
        for part in smaller(data[key]):
            changed = copy.copy(data)
            changed[key] = part
            yield changed
