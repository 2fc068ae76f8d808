"""The page of settings, from the table that the binary is built with."""

import ast
import json
import re
from pathlib import Path
from typing import Any

TABLE = Path(__file__).resolve().parents[2] / "crates/config/src/table.rs"
INTRODUCTION = """\
# Settings

Every setting that Brine knows by name. [Configuration](../configuration.md) says where to write them.

## Supported

A blank means that the setting is absent until you give it; a page under *See* may say what happens then.
A list of one may be written as plain text. Leaving `gpg_cache` out is not the same as setting it to `false`.

| Setting | Type | Minion's default | Master's default | See |
|---|---|---|---|---|"""
OTHER_CLASSES = {
    "Protective": (
        "Refused",
        "These ask for a protection that Brine lacks. The daemon that one is meant for does not start\n"
        "unless it has its default value.",
    ),
    "Lacking": ("Not supported", "These have no effect. A warning names any that is not at its default."),
    "Tuning": (
        "Not needed",
        "These tune Python or ZeroMQ, or mean nothing on Linux, and are accepted silently.",
    ),
}
TYPES = {
    "Flag": "boolean",
    "Number": "number",
    "Text": "text",
    "List": "list",
    "Map": "dict",
    "Any": "varies",
}
# These mention settings without explaining them.
NOT_EXPLAINING = ("compatibility.md", "performance.md")

# The table's expressions are also Python's, once `&[` is `[`. Each of its names stands for this.
CONSTANTS: dict[str, Any] = {"Null": None, "Off": False, "On": True, "Neither": {}}
CONSTRUCTORS: dict[str, Any] = {
    "Int": int,
    "Float": float,
    "Word": str,
    "Items": list,
    "Entries": dict,
    "Both": lambda both: {"minion": both, "master": both},
    "Each": lambda minion, master: {"minion": minion, "master": master},
    "Minion": lambda minion: {"minion": minion},
    "Master": lambda master: {"master": master},
}


def parsed(rust: str) -> ast.expr:
    return ast.parse(rust.replace("&[", "[").strip(), mode="eval").body


def value(node: ast.expr, constants: dict[str, Any]) -> Any:
    match node:
        case ast.Name(name):
            return constants[name]
        case ast.Call(ast.Name(name), arguments):
            return CONSTRUCTORS[name](*(value(argument, constants) for argument in arguments))
        case ast.List(items) | ast.Tuple(items):
            return [value(item, constants) for item in items]
    return ast.literal_eval(node)


def settings() -> list[tuple[str, str, str, dict[str, Any]]]:
    """Each one's name, class, kind and defaults."""
    source, constants = TABLE.read_text(), dict(CONSTANTS)
    for name, rust in re.findall(r"^const (\w+): \w+ =(.*?);$", source, re.MULTILINE | re.DOTALL):
        constants[name] = value(parsed(rust), constants)
    rows = re.findall(r'^    Setting\("(.+?)", (\w+), (\w+), (.+)\),$', source, re.MULTILINE)
    if len(rows) != source.count(" Setting("):
        raise ValueError(f"{TABLE} has a setting that is not written on one line")
    return [(name, how, kind, value(parsed(defaults), constants)) for name, how, kind, defaults in rows]


def default(defaults: dict[str, Any], role: str) -> str:
    return f"`{json.dumps(defaults[role])}`".replace("|", r"\|") if role in defaults else ""


def page(docs: Path) -> str:
    texts = {path: path.read_text() for path in sorted(docs.glob("*.md")) if path.name not in NOT_EXPLAINING}
    lines = [INTRODUCTION]
    by_class: dict[str, list[str]] = {how: [] for how in OTHER_CLASSES}
    for name, how, kind, defaults in settings():
        if how != "Honoured":
            by_class[how].append(f"`{name}`")
        elif not name.startswith("__"):
            # A name of one word, such as `user`, is too often something else.
            mention = re.compile(rf"`{re.escape(name)}[`:]")
            pages = [path for path, text in texts.items() if "_" in name and mention.search(text)]
            see = ", ".join(f"[{path.stem}](../{path.name})" for path in pages)
            cells = [f"`{name}`", TYPES[kind], default(defaults, "minion"), default(defaults, "master"), see]
            lines.append(f"| {' | '.join(cells)} |")
    for how, (title, meaning) in OTHER_CLASSES.items():
        lines.append(f"\n## {title}\n\n{meaning}\n\n{', '.join(by_class[how])}")
    return "\n".join(lines) + "\n"
