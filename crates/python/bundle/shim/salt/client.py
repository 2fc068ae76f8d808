"""Calling functions on the minion at hand, or from the master on its minions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from brine_host import dunders

from ._support import Client, built_in

# The arguments that follow `tgt` and `fun`. Salt orders them differently for each method.
_USUAL = ("arg", "timeout", "tgt_type", "ret", "kwarg")
_UNTIMED = ("arg", "tgt_type", "ret", "kwarg")
# These only choose what Salt prints or keeps open.
_IDLE = ("verbose", "progress", "show_jid", "show_timeout", "listen", "full_return")


class Caller:
    def __init__(self, c_path: str | None = None, mopts: object = None) -> None:
        self.opts, self.functions = dunders.opts, dunders.salt
        self.sminion = self

    def cmd(self, fun: str, *args: object, **kwargs: object) -> Any:
        return self.functions[fun](*args, **kwargs)

    function = cmd


class LocalClient(Client):
    def cmd(self, tgt: object, fun: str, *args: object, **kwargs: object) -> dict[str, Any]:
        """A minion that does not return has `False`."""
        named = _named(("arg", "timeout", "tgt_type", "ret", "jid", "full_return", "kwarg"), args, kwargs)
        replies = _run(tgt, fun, named)
        if named.get("full_return"):
            return {minion: "failed" not in reply and reply for minion, reply in replies.items()}
        return {minion: "failed" not in reply and reply["ret"] for minion, reply in replies.items()}

    def cmd_subset(self, tgt: object, fun: str, *args: object, **kwargs: object) -> dict[str, Any]:
        return self.cmd(tgt, fun, **{"subset": 3, **_named((*_UNTIMED, "subset"), args, kwargs)})

    def cmd_iter(self, tgt: object, fun: str, *args: object, **kwargs: object) -> Iterator[dict[str, Any]]:
        named = _named(_USUAL, args, kwargs)
        for minion, reply in _run(tgt, fun, named).items():
            if "failed" not in reply:
                yield {minion: reply}
            elif named.get("expect_minions"):
                yield {minion: {"failed": True}}

    cmd_cli = cmd_iter_no_block = cmd_iter

    def cmd_full_return(self, tgt: object, fun: str, *args: object, **kwargs: object) -> dict[str, Any]:
        each = self.cmd_iter(tgt, fun, **_named((*_USUAL[:4], "verbose", "kwarg"), args, kwargs))
        return {minion: reply for one in each for minion, reply in one.items()}

    def cmd_batch(self, tgt: object, fun: str, *args: object, **kwargs: object) -> Iterator[dict[str, Any]]:
        for one in self.cmd_iter(tgt, fun, **{"batch": "10%", **_named((*_UNTIMED, "batch"), args, kwargs)}):
            yield {minion: reply.get("ret") for minion, reply in one.items()}

    def cmd_async(self, tgt: object, fun: str, *args: object, **kwargs: object) -> Any:
        """The job's id, or 0 if no minion matches."""
        named = _named(("arg", "tgt_type", "ret", "jid", "kwarg"), args, kwargs)
        return _run(tgt, fun, {**named, "asynchronous": True}).get("jid", 0)


def get_local_client(*args: object, **kwargs: object) -> LocalClient:
    return LocalClient()


def _named(names: tuple[str, ...], args: tuple[object, ...], kwargs: dict[str, object]) -> dict[str, object]:
    if len(args) > len(names):
        raise TypeError(f"too many positional arguments; these may follow 'fun': {', '.join(names)}")
    return {**dict(zip(names, args)), **kwargs}


def _run(tgt: object, fun: str, named: dict[str, object]) -> dict[str, Any]:
    given = {name: value for name, value in named.items() if value and name not in _IDLE}
    replies: dict[str, Any] = built_in("saltutil.cmd")(tgt, fun, **given)
    return replies
