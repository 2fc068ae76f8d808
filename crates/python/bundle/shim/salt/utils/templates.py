"""File templates, by Brine's own renderers."""

from __future__ import annotations

import functools
import os
from typing import IO, Any

from brine_host import channel

from salt.utils import files

# Brine gives every template these itself.
OWN_VARIABLES = ("salt", "grains", "pillar", "opts")


def _render(
    engine: str,
    tmplsrc: str | IO[str],
    from_str: bool = False,
    to_str: bool = False,
    context: dict[str, Any] | None = None,
    tmplpath: str | None = None,
    **variables: Any,
) -> dict[str, Any]:
    if not isinstance(tmplsrc, str):
        tmplsrc = tmplsrc.read()
    elif not from_str:
        with files.fopen(os.path.join(tmplpath or "", tmplsrc)) as source:
            tmplsrc = source.read()
    text = _render_text(engine, tmplsrc, {**variables, **(context or {})})
    if to_str:
        return {"result": True, "data": text}
    descriptor, path = files.mkstemp(close_fd=False)
    with files.fopen(descriptor, "w") as output:
        output.write(text)
    return {"result": True, "data": path}


def _render_text(engine: str, tmplstr: str, context: dict[str, Any], tmplpath: str | None = None) -> str:
    variables = {name: value for name, value in context.items() if name not in OWN_VARIABLES}
    return str(channel.ask("template", engine, tmplstr, variables))


def py(sfn: str, string: bool = False, **kwargs: Any) -> dict[str, Any]:
    return _render("py", sfn, **{"to_str": string, **kwargs})


render_jinja_tmpl = functools.partial(_render_text, "jinja")
JINJA = functools.partial(_render, "jinja")
TEMPLATE_REGISTRY = {"jinja": JINJA, "py": py}
