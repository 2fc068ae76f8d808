"""How this package reaches Brine, and its own parts."""

from __future__ import annotations

import importlib
import sys
import types
from importlib.machinery import ModuleSpec
from typing import Any, Callable

from brine_host import channel, dunders

# Where the file in Salt is not named as its module is.
MODULE_NAMES = {
    "cmdmod": "cmd",
    "aptpkg": "pkg",
    "yumpkg": "pkg",
    "useradd": "user",
    "groupadd": "group",
    "pip_state": "pip",
    "systemd_service": "service",
}


def built_in(name: str) -> Callable[..., Any]:
    """Brine's own function, even where the tree replaces it: the replacement may be the caller."""
    return dunders.built_in("modules", name)


class Client:
    """A way to the master at hand. It needs no settings, and holds nothing open."""

    opts = dunders.opts

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def destroy(self, *args: object) -> None:
        pass

    def __enter__(self) -> Any:
        return self

    __exit__ = destroy


def jinja_filter(name: str) -> Callable[..., Any]:
    """Many of Salt's helpers are Jinja filters too, and Brine has those."""
    return lambda *args, **kwargs: channel.ask("filter", name, list(args), kwargs)


def importing_on_use(package: str) -> Callable[[str], types.ModuleType]:
    """Code written for Salt reads `salt.utils.files` without importing it, since Salt always has."""

    def attribute(name: str) -> types.ModuleType:
        try:
            return importlib.import_module(f"{package}.{name}")
        except ModuleNotFoundError:
            raise AttributeError(f"Brine's salt package has no {package}.{name}") from None

    return attribute


class BuiltIns:
    """An importer for the modules of one kind."""

    def __init__(self, package: str) -> None:
        self._package = package

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, file = name.rpartition(".")
        kind = self._package.rpartition(".")[2]
        is_ours = package == self._package and channel.ask("is_module", kind, MODULE_NAMES.get(file, file))
        return ModuleSpec(name, self) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        _, kind, file = module.__name__.split(".")

        def function(name: str) -> Callable[..., Any]:
            if name.startswith("__"):
                raise AttributeError(name)
            # Grains files take these, as Salt gives them no `__salt__`.
            public = {"_run_quiet": "run", "_run_all_quiet": "run_all", "_retcode_quiet": "retcode"}
            return dunders.built_in(
                kind, f"{MODULE_NAMES.get(file, file)}.{public.get(name, name).rstrip('_')}"
            )

        vars(module)["__getattr__"] = function


def expose_built_ins(package: str) -> None:
    sys.meta_path.append(BuiltIns(package))
