"""Exceptions, on their way to and from Brine."""

from __future__ import annotations

import builtins
import os
import sys
import traceback

BUNDLE = os.path.dirname(os.path.dirname(__file__))
# Salt reports these by their text alone, and any other as a crash.
EXPECTED = ("SaltInvocationError", "SaltRenderError", "SaltConfigurationError", "CommandExecutionError")
MAX_FRAMES = 50

# The folder that files are synced to, which errors show as the tree's own `_modules` and so on.
synced = ""
# The latest exception to go to Brine, with its text. If that text comes back, so does the exception.
_latest: tuple[str, BaseException] | None = None


class BadArguments(TypeError):
    """The arguments do not fit the function that Brine called."""


def for_brine(error: BaseException) -> tuple[str, str, list[tuple[str, int, str]]]:
    global _latest
    classes = [kind.__name__ for kind in type(error).__mro__]
    name = next((name for name in classes if name in EXPECTED), "")
    if isinstance(error, BadArguments):
        name, text = "TypeError", str(error)
    elif name:
        text = str(error)
    else:
        text = f"{classes[0]}: {error.msg if isinstance(error, SyntaxError) else error}"
    if isinstance(error, ImportError) and str(error.name).split(".")[0] == "salt":
        text += " (Salt's own package serves if it is installed in `python_interpreter`)"
    elif isinstance(error, ModuleNotFoundError):
        text += f" (the interpreter is {sys.executable}; `python_interpreter` can name another)"
    _latest = (text, error)
    return name, text, _user_frames(error)[:MAX_FRAMES]


def from_brine(name: str, message: str, with_places: str, os_number: int | None) -> BaseException:
    if _latest and _latest[0] and message.endswith(_latest[0]):
        return _latest[1]
    if name == "OSError" and os_number:
        # With its number, OSError becomes FileNotFoundError and the like.
        return OSError(os_number, message)
    import salt.exceptions

    kind = getattr(builtins, name, None) or getattr(salt.exceptions, name, salt.exceptions.SaltRenderError)
    error: BaseException = kind(with_places if name == "SaltRenderError" else message)
    return error


def _user_frames(error: BaseException) -> list[tuple[str, int, str]]:
    frames = [(it.filename, it.lineno, it.line) for it in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append((error.filename, error.lineno, error.text))
    return [
        (_shown(file), line or 0, (source or "").strip())
        for file, line, source in reversed(frames)
        if not file.startswith((BUNDLE, "<frozen"))
    ]


def _shown(file: str) -> str:
    return "_" + file[len(synced) + 1 :] if synced and file.startswith(synced + "/") else file
