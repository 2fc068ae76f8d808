"""The page of commands, from the binary's own help."""

import re
import subprocess

INTRODUCTION = """\
# Commands

Each command is `brine NAME`. Most also have a name from Salt, which is a link to the same binary.
`--help` and the man pages say the same as this page.
"""
LISTED = re.compile(r"^  (\S+) +(.+?)(?: \((salt\S*)\))?$", re.MULTILINE)
# Its text follows on the same line, or on lines that are indented further than any flag.
ENTRY = re.compile(r" {2,6}(\S+(?: \S+)*)(?: {2,}(.*))?\n((?: {7,}.*\n)*)")


def help_of(*command: str) -> str:
    return subprocess.check_output(command, text=True, env={})


def prose(text: str) -> str:
    """Keeps Markdown from reading anything into a help text, but for its own code spans."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    pieces[::2] = [re.sub(r"([*<\\~]|\b_|_\b)", r"\\\1", piece) for piece in pieces[::2]]
    return "".join(pieces)


def table(entries: str) -> str:
    if unread := ENTRY.sub("", entries):
        raise ValueError(f"this part of a help text is not a flag: {unread!r}")
    rows = [(f"`{flag}`", prose(f"{text} {more}")) for flag, text, more in ENTRY.findall(entries)]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows]
    return "| Argument | Meaning |\n|---|---|\n" + "".join(lines)


def link(title: str) -> str:
    return f"[`{title}`](#{title.replace(' ', '-')})"


def section(brine: str, name: str, title: str, first_with: dict[str, str]) -> list[str]:
    """`first_with` remembers which command each group of flags was first shown for."""
    about = help_of(brine, name, "--help").partition("\nUsage: ")[0]
    usage, *groups = help_of(brine, name, "-h").partition("Usage: ")[2].rstrip().split("\n\n")
    parts = [f"## {title}\n", *(f"{prose(paragraph)}\n" for paragraph in about.split("\n\n"))]
    parts.append(f"```\n{usage}\n```\n")
    for group in groups:
        heading, _, entries = group.partition(":\n")
        if not entries.startswith("  "):
            parts.append(f"{prose(group)}\n")
        elif (first := first_with.setdefault(group, title)) != title:
            parts.append(f"**{heading}:** as for {link(first)}.\n")
        else:
            parts += [f"**{heading}**\n", table(entries + "\n")]
    return parts


def page(brine: str) -> str:
    index, sections = "| Command | Also | Use |\n|---|---|---|\n", []
    first_with: dict[str, str] = {}
    for name, use, salt_name in LISTED.findall(help_of(brine, "--help")):
        title = salt_name or f"brine {name}"
        index += f"| {link(title)} | {f'`brine {name}`' if salt_name else ''} | {prose(use)} |\n"
        sections += section(brine, name, title, first_with)
    return "\n".join([INTRODUCTION, index, *sections])
