"""Loading one file by Salt's rules."""

from __future__ import annotations

import functools
import importlib
import inspect
import linecache
import os
import sys
import types
from typing import Any, Callable

from . import dunders, errors

# The name that each kind has within `salt.loaded.ext`, where it differs from its folder.
TAGS = {"modules": "module", "renderers": "render", "returners": "returner"}


class Loaded:
    def __init__(self, module: types.ModuleType, names: list[str]) -> None:
        self.module = module
        self.names = names
        # None if `__virtual__` refused.
        self.functions: dict[str, Callable[..., Any]] | None = None
        self.reason: str | None = None


_loaded: dict[str, Loaded] = {}
_generation = 0


def load(address: dict[str, Any]) -> Loaded:
    _follow_sync(address)
    path = address["path"]
    if path not in _loaded:
        _loaded[path] = _admit(_execute(address["kind"], address["stem"], path), address["stem"])
    return _loaded[path]


def function(address: dict[str, Any], name: str) -> Callable[..., Any]:
    loaded = load(address)
    if address["kind"] == "states":
        vars(loaded.module).update(__env__=dunders.job["saltenv"], __instance_id__=dunders.job["jid"])
    if address["kind"] == "runners":
        job = {"__jid__": dunders.job["jid"], "__tag__": dunders.runner_tag()}
        vars(loaded.module).update(job, __jid_event__=dunders.JobEvents())
    return (loaded.functions or {})[name]


def _follow_sync(address: dict[str, Any]) -> None:
    global _generation
    errors.synced = address["synced"]
    sys.path += [folder for folder in address["utils"] if folder not in sys.path]
    if address["generation"] == _generation:
        return
    _generation = address["generation"]
    _loaded.clear()
    linecache.clearcache()
    importlib.invalidate_caches()
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__file__", "")).startswith(address["synced"]):
            del sys.modules[name]


def _execute(kind: str, stem: str, path: str) -> types.ModuleType:
    module = types.ModuleType(f"salt.loaded.ext.{TAGS.get(kind, kind)}.{stem}")
    module.__file__ = path
    folder = os.path.dirname(path)
    if os.path.basename(path) == "__init__.py":
        module.__path__ = [folder]
        module.__package__ = module.__name__
        folder = os.path.dirname(folder)
    sys.modules[module.__name__] = module
    # Compiled afresh: cached bytecode goes by timestamps, which miss a quick edit.
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec", dont_inherit=True)
    injected = dunders.for_module(kind)
    vars(module).update(injected)
    sys.path.append(folder)
    try:
        exec(code, vars(module))
    finally:
        sys.path.remove(folder)
    _inject(module, injected)
    return module


def _inject(module: types.ModuleType, injected: dict[str, object]) -> None:
    """Replaces the placeholders that some files assign, such as `__opts__ = {...}` for their defaults."""
    defaults = vars(module).get("__opts__")
    own_salt = vars(module).get("__salt__")
    vars(module).update(injected)
    if type(defaults) is dict and defaults:
        vars(module)["__opts__"] = {**defaults, **dunders.opts}
    # Grains files build their own, as Salt gives them none.
    if type(own_salt) is dict and own_salt:
        vars(module)["__salt__"] = own_salt


def _admit(module: types.ModuleType, stem: str) -> Loaded:
    names = vars(module)
    loaded = Loaded(module, [stem])
    if callable(names.get("__init__")):
        names["__init__"](dunders.opts)
    if callable(names.get("__virtual__")):
        verdict = names["__virtual__"]()
        if isinstance(verdict, tuple):
            verdict, loaded.reason = verdict[0], str(verdict[1])
        chosen = names.get("__virtualname__", verdict)
        loaded.names = [chosen if isinstance(chosen, str) and chosen else stem]
        if not verdict:
            return loaded
    loaded.names += names.get("__virtual_aliases__", ())
    aliases = names.get("__func_alias__", {})
    loaded.functions = {
        aliases.get(name, name): names[name]
        for name in sorted(names.get("__load__", names))
        if not name.startswith("_") and _is_own_function(names[name]) and _meets_dependencies(names[name])
    }
    return loaded


def _is_own_function(value: Any) -> bool:
    if isinstance(value, functools.partial):
        return True
    return inspect.isfunction(value) and str(value.__module__).startswith("salt.loaded")


def _meets_dependencies(value: object) -> bool:
    """See `salt.utils.decorators.depends`."""
    return not getattr(value, "__unmet_dependency__", False)


def describe(loaded: Loaded) -> dict[str, object]:
    if loaded.functions is None:
        return {"names": loaded.names, "reason": loaded.reason}
    outputters = vars(loaded.module).get("__outputter__", {})
    functions = [
        [name, function.__doc__ or "", outputters.get(name), _parameters(function)]
        for name, function in loaded.functions.items()
    ]
    return {"names": loaded.names, "functions": functions}


def _parameters(function: Callable[..., Any]) -> list[tuple[str, str, object]]:
    described: list[tuple[str, str, object]] = []
    for name, parameter in inspect.signature(function).parameters.items():
        default = parameter.default
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            described.append(
                (name, "rest" if parameter.kind is parameter.VAR_POSITIONAL else "keywords", None)
            )
        elif default is parameter.empty:
            described.append((name, "required", None))
        elif default is None or isinstance(default, (str, int, float, list, tuple, dict)):
            described.append((name, "optional", default))
        else:
            # Its repr would hold an address, and differ on every load.
            described.append((name, "optional", f"<{type(default).__name__}>"))
    return described
