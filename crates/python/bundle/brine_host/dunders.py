"""What Salt's loader puts into every module: `__salt__`, `__pillar__` and the rest."""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import io
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any, Callable

from . import channel, environment

# What has been fetched for each call in progress. An inner call may have another pillar or environment.
_frames: list[dict[str, dict[Any, Any]]] = [{}]
_ABSENT = object()

# Each of these changes its first argument, `dest`.
_IN_PLACE = ("defaults.merge", "defaults.update", "slsutil.update")

context: dict[str, Any] = {}
# Some code reads `sys.modules[__salt__["test.ping"].__module__].__context__`.
__context__ = context


@contextlib.contextmanager
def frame() -> Iterator[None]:
    _frames.append({})
    try:
        yield
    finally:
        _frames.pop()


class Live(MutableMapping):  # type: ignore[type-arg]
    """One of Brine's dicts, fetched a key at a time, as reading every grain can wait for DNS."""

    def __init__(self, name: str, shares_changes: bool = True) -> None:
        self._name = name
        self._shares_changes = shares_changes

    @property
    def _known(self) -> dict[Any, Any]:
        return _frames[-1].setdefault(self._name, {})

    def __getitem__(self, key: object) -> Any:
        known = self._known
        if key not in known:
            known[key] = next(iter(channel.ask("entry", self._name, key)), _ABSENT)
        if known[key] is _ABSENT:
            raise KeyError(key)
        return known[key]

    def __setitem__(self, key: object, value: object) -> None:
        self._known[key] = value
        if self._shares_changes:
            channel.ask("set", self._name, key, value)

    def __delitem__(self, key: object) -> None:
        self[key]
        self._known[key] = _ABSENT

    def overlay(self, entries: Mapping[Any, Any]) -> None:
        """For the call in progress alone."""
        self._known.update(entries)

    def forget(self) -> None:
        _frames[-1].pop(self._name, None)
        _frames[-1].pop(f"all of {self._name}", None)

    def value(self) -> dict[Any, Any]:
        whole = f"all of {self._name}"
        if whole not in _frames[-1]:
            _frames[-1][whole] = {}
            _frames[-1][self._name] = {**channel.ask("entries", self._name), **self._known}
        return {key: value for key, value in self._known.items() if value is not _ABSENT}

    copy = __copy__ = value

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return copy.deepcopy(self.value(), memo)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    # So that isinstance(__opts__, dict) holds, as it does in Salt.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return dict


class Lowstate(Sequence):  # type: ignore[type-arg]
    """`__lowstate__`, which is large and seldom read."""

    def __getitem__(self, index: Any) -> Any:
        return Live("run")["lowstate"][index]

    def __len__(self) -> int:
        return len(Live("run")["lowstate"])


class Functions(Mapping):  # type: ignore[type-arg]
    """Functions of one kind by name, whether built into Brine or written in Python."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._replaced: dict[str, Callable[..., Any]] = {}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        from . import loader

        if name in self._replaced:
            return self._replaced[name]
        try:
            found = channel.ask("resolve", self._kind, name)
        except KeyError:
            raise KeyError(name) from None
        return loader.function(*found) if found else built_in(self._kind, name)

    def __setitem__(self, name: str, function: Callable[..., Any]) -> None:
        self._replaced[name] = function

    def __getattr__(self, module: str) -> Prefixed:
        if module.startswith("_"):
            raise AttributeError(module)
        return Prefixed(self, module)

    def __iter__(self) -> Iterator[str]:
        yield from channel.ask("names", self._kind)

    def __len__(self) -> int:
        return len(channel.ask("names", self._kind))

    def __bool__(self) -> bool:
        return True

    def value(self) -> Functions:
        return self


def built_in(kind: str, name: str) -> Callable[..., Any]:
    def call(*args: object, **kwargs: object) -> Any:
        kwargs = {key: value for key, value in kwargs.items() if not key.startswith("__pub_")}
        environment.share(may_have_changed_in_brine=False)
        try:
            if kind == "states":
                return channel.ask("state", name, list(args), kwargs, opts.get("test"))
            answer = channel.ask("runner" if kind == "runners" else "function", name, list(args), kwargs)
            if name in _IN_PLACE and (name == "slsutil.update" or kwargs.get("in_place", all(args[3:4]))):
                return _adopt(args[0] if args else kwargs["dest"], answer)
            return answer
        finally:
            environment.share(may_have_changed_in_brine=name.startswith("environ."))
            if name.startswith(("grains.", "saltutil.")):
                grains.forget()

    call.__name__ = name.partition(".")[2]
    return call


def _adopt(original: Any, changed: Any) -> Any:
    """Brings the changes that Brine made to its copy into the caller's own dicts."""
    if not (isinstance(original, dict) and isinstance(changed, dict)):
        return original if original == changed and type(original) is type(changed) else changed
    original.update({key: _adopt(original.get(key), value) for key, value in changed.items()})
    return original


class Prefixed:
    """The `cmd` in `__salt__.cmd.run`."""

    def __init__(self, functions: Functions, module: str) -> None:
        self._functions = functions
        self._module = module

    def __getattr__(self, name: str) -> Callable[..., Any]:
        try:
            return self._functions[f"{self._module}.{name}"]
        except KeyError:
            raise AttributeError(f"'{self._module}.{name}' is not available.") from None


class Renderers(dict):  # type: ignore[type-arg]
    """`__renderers__`: any of Brine's renderers, by name."""

    def __missing__(self, name: str) -> Callable[..., Any]:
        return functools.partial(_render, name)


class Serializers(dict):  # type: ignore[type-arg]
    """`__serializers__`: the functions of `salt.serializers`, by names such as `json.serialize`."""

    def __missing__(self, name: str) -> Any:
        module, _, function = name.partition(".")
        return getattr(importlib.import_module(f"salt.serializers.{module}"), function)


def _render(name: str, source: Any, saltenv: str = "base", sls: str = "", **kwargs: Any) -> Any:
    text = source if isinstance(source, str) else source.read()
    # The caller has chosen the renderer, so the file's own shebang must not choose again.
    text = "##" + text[2:] if text.startswith("#!") else text
    rendered = channel.ask("render", name, text, {**(kwargs.get("context") or {}), "sls": sls})
    return io.StringIO(rendered) if isinstance(rendered, str) else rendered


class JobEvents:
    """`__jid_event__`, which fires events beneath a runner's own tag."""

    def fire_event(self, data: object, tag: str) -> None:
        built_in("modules", "event.fire")(data, f"{runner_tag()}/{tag}")


def runner_tag() -> str:
    return f"salt/run/{job['jid']}"


salt = Functions("modules")
states = Functions("states")
runners = Functions("runners")
utils = Functions("utils")
grains = Live("grains")
pillar = Live("pillar")
opts = Live("opts", shares_changes=False)
job = Live("job")


def for_module(kind: str) -> dict[str, object]:
    shared: dict[str, object] = {
        "__salt__": runners if kind == "runners" else salt,
        "__utils__": utils,
        "__grains__": grains,
        "__pillar__": pillar,
        "__opts__": opts,
        "__context__": context,
        "__proxy__": {},
    }
    if kind == "states":
        neighbours = {"__low__": Live("low"), "__running__": Live("running"), "__lowstate__": Lowstate()}
        return {**shared, **neighbours, "__states__": states, "__serializers__": Serializers()}
    return {**shared, "__renderers__": Renderers()} if kind == "renderers" else shared
