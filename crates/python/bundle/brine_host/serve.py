"""What Brine may ask of Python."""

from __future__ import annotations

import functools
import inspect
import io
import sys
from typing import Any, Callable

from . import channel, dunders, environment, errors, installed, loader, logs, memory, pydsl


def load(address: dict[str, Any]) -> object:
    with dunders.frame():
        return loader.describe(loader.load(address))


def call(address: dict[str, Any], name: str, args: list[Any], kwargs: dict[str, Any]) -> object:
    with dunders.frame():
        function = loader.function(address, name)
        if address["kind"] == "grains":
            dunders.grains.overlay(args.pop())
            offered = {"grains": dunders.grains, "proxy": None}
            kwargs = {name: offered[name] for name in offered.keys() & inspect.signature(function).parameters}
        if address["kind"] == "states" and name == "mod_aggregate":
            function = functools.partial(_aggregate, function)
        if address["kind"] == "renderers":
            _as_renderers_expect(args, kwargs)
            function = pydsl.within_a_run(function) if address["stem"] == "pydsl" else function
        environment.share(may_have_changed_in_brine=True)
        try:
            answer = function(*args, **kwargs)
        except TypeError as error:
            # With no frame below this one, the call itself was refused.
            if error.__traceback__ and not error.__traceback__.tb_next:
                raise errors.BadArguments(*error.args) from None
            raise
        finally:
            sys.stdout.flush()
            environment.share(may_have_changed_in_brine=False)
            if "retcode" in dunders.context:
                channel.ask("retcode", dunders.context.pop("retcode"))
        # Read here, while `__pillar__` and its kind still mean this call's.
        if type(answer) is dunders.Live:
            return answer.value()
        return answer.getvalue() if isinstance(answer, io.StringIO) else answer


def _aggregate(hook: Callable[..., Any], lows: list[dict[str, Any]], running: object) -> list[object]:
    """Answers with all the states, as the hook changes the others in place."""
    lows[0]["__agg__"] = True
    return [hook(lows[0], lows, running), *lows[1:]]


def _as_renderers_expect(args: list[Any], kwargs: dict[str, Any]) -> None:
    if isinstance(args[0], str):
        args[0] = io.StringIO(args[0])
    if not kwargs["context"]:
        del kwargs["context"]
    kwargs["renderers"] = dunders.Renderers()


def main(log_level: str) -> None:
    logs.start(log_level)
    channel.handlers.update(load=load, call=call, folders=installed.folders)
    channel.handlers.update(copy_context=memory.copy, inherit_context=memory.inherit)
    channel.serve()
