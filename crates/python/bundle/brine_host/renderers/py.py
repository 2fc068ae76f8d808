"""The `py` renderer: the file is a module, and what its `run()` returns is the result."""

from __future__ import annotations

import linecache
import types
from typing import Any, TextIO

from brine_host import dunders


def render(source: TextIO, saltenv: str = "base", sls: str = "", **kwargs: Any) -> Any:
    from salt.exceptions import SaltRenderError

    name, text, variables = kwargs["template_name"], source.read(), kwargs.get("context") or {}
    module = types.ModuleType(name)
    given = {"salt": dunders.salt, "grains": dunders.grains, "pillar": dunders.pillar, "opts": dunders.opts}
    names = {**given, "saltenv": saltenv, "sls": sls, "context": variables, **variables}
    vars(module).update(dunders.for_module("renderers"), __env__=saltenv, __sls__=sls, **names)
    vars(module)["__file__"] = kwargs.get("tmplpath")
    # Tracebacks then show the file as the user names it, with its lines.
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    exec(compile(text, name, "exec", dont_inherit=True), vars(module))
    # As in Salt, these win over the file's own names, even `import salt`.
    vars(module).update(names)
    if not callable(getattr(module, "run", None)):
        raise SaltRenderError(f"{name} has no run() function")
    return module.run()
