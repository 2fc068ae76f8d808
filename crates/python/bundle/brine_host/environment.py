"""Keeps `os.environ` and the environment of the job's commands the same, as they are in Salt."""

from __future__ import annotations

import os

from . import channel

_agreed = dict(os.environ)


def share(may_have_changed_in_brine: bool) -> None:
    changes = {name: os.environ.get(name) for name, _ in _agreed.items() ^ os.environ.items()}
    if not (changes or may_have_changed_in_brine):
        return
    variables = channel.ask("environment", changes)
    for name in _agreed.keys() - variables.keys():
        os.environ.pop(name, None)
    os.environ.update(variables)
    _agreed.clear()
    _agreed.update(os.environ)
