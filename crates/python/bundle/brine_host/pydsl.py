"""Salt's `pydsl` renderer keeps its books on the state run in progress, and that run is Brine's."""

from __future__ import annotations

import importlib
from typing import Any, Callable


class Run:
    """As much of Salt's `HighState` as the renderer uses. Files to include are left to Brine's compiler."""

    def __init__(self) -> None:
        self.building_highstate: dict[str, Any] = {}
        self._pydsl_all_decls: dict[str, Any] = {}
        self._pydsl_render_stack: list[Any] = []
        self._pydsl_sls_matches: dict[str, Any] = {}
        self.included: list[dict[str, str]] = []

    def render_state(self, sls: str, saltenv: str, *others: object) -> tuple[dict[str, Any], list[str]]:
        self.included.append({saltenv: sls})
        return {}, []

    def merge_included_states(self, *states: object) -> None:
        """`render_state` gave none."""

    clean_duplicate_extends = merge_included_states


def within_a_run(render: Callable[..., Any]) -> Callable[..., Any]:
    def rendering(*args: object, **kwargs: object) -> Any:
        salt_run, run = importlib.import_module("salt.state").HighState, Run()
        usual, salt_run.get_active = salt_run.get_active, lambda: run
        try:
            states = render(*args, rendered_sls=set(), **kwargs)
        finally:
            salt_run.get_active = usual
        if run.included:
            states["include"] = run.included + states.get("include", [])
        return states

    return rendering
