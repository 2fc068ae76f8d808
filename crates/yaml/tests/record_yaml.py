"""Records how Salt reads and writes YAML, JSON and command-line arguments.

Run it with Salt 3008's Python. It rewrites `answers.jsonl` beside itself; a number as its argument
sets how many random inputs of each kind join the fixed ones.
"""

import importlib
import json
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

salt_args = importlib.import_module("salt.utils.args")
salt_yaml = importlib.import_module("salt.utils.yaml")
standard_yaml = importlib.import_module("salt.serializers.yaml")

SCALARS = """
0 00 0644 0755 089 -010 +010 0o17 0x1F -0x1f 0x_ 0b101 0b2 1_000 1__ 0_7 1:30 -1:30:05 1:60 01:30 1:30.5
9223372036854775807 9223372036854775808 -9223372036854775809 0x1FFFFFFFFFFFFFFFF
1. 1.5 .5 -.5 +1.5 1_0.0_1 1e3 1.e3 1.0e+3 1.0E-3 1.0e+400 .inf -.Inf +.INF .nan -.nan . 1.2.3 -0.0 0.1e+17
yes Yes YES yEs no on off Off y n true False ~ null Null NULL None nil = << - ? 2001-12-14 2001-1-4
2001-12-14t21:59:43.10-05:00 2001-12-14T21:59:43Z 2001-1-4T1:59:43. 2001-12-14T21:59 é 😀
""".split()

DOCUMENTS = [
    "",
    "# only a comment",
    "\ufeffa: 1\r\nb: |\r\n  x\r\n  y\r\n",
    "a: |\n  no final newline",
    "a: >-\n  folded\n  text\n\n  more\nb: |+\n  kept\n\n",
    "a: [1,\n2]\nb: 'x\ny'",
    "a: 1\nb: 2\na: 3",
    "1: a\n1.0: b",
    "on: a\n~: b\n1.5: c\n=: d",
    "a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a, z: 4}",
    "a: &a {x: 1}\nb: &b {y: 2}\nc: {<<: [*a, *b], z: 3}",
    "a: &a {x: 1}\nb: &b {x: 2}\nc:\n  <<: [*a, *b]",
    "a: &a {x: 1}\nb: &b {x: 2}\nc: {<<: [*a, *b], x: 3}",
    "a: &a {x: 1}\nb: &b {<<: *a, y: 2}\nc: {<<: *b, <<: {z: 3}, '<<': 4}",
    "<<: 1",
    "<<: [1]",
    "a: &a [1]\nb: &b {c: *a}\nd: [*b, *a, *b]",
    "a: *missing",
    "a: &x 1\nb: &x 2",
    "a: 1\n---\nb: 2",
    "---\na: 1\n...\n",
    "a:\n\tb: 1",
    "a: b: c",
    "a: 1\n b: 2",
    "a:\n  - 1\n b: 2",
    "a: 'open\nb: 2",
    "a: [1\nb: 2",
    'a: "\\q"',
    "a: 1\nb: \x01",
    "a: {{ b }}",
    "a: 1\na: 2\nb: [",
    "[!!str 1, !!int '010', !!float 1, !!bool 'Yes', !!null x, ! 12, !!python/unicode 1, !!timestamp x]",
    "[!!binary aGk, !!binary 'aG k=', !!set {1}, !!omap [a: 1], !!pairs [a: 1, a: 2], !!seq [], !!map {}]",
    "!!binary " + "QUJD" * 30,
    "!!str [a]",
    "!!map a",
    "!!int x",
    "!secret a",
    "!!python/object/apply:os.getcwd []",
]

TOKENS = [*"ab1:-[]{},#'\"|>!\n", ": ", "- ", "\n  ", "\n  ", " ", " ", "&x ", "*x", "<<: ", "0", ".", "---"]
WORDS = [*SCALARS, "", " ", "\n", "\t", ": ", " #", "'", '"', "\x1b", "\x85", "a long run of words " * 3]

YAML_STYLES: list[dict[str, Any]] = [
    {},
    {"default_flow_style": False},
    {"default_flow_style": True, "width": 30},
    {"default_flow_style": False, "indent": 4, "allow_unicode": False, "sort_keys": False},
    {"explicit_start": True, "explicit_end": True},
    {"default_style": '"'},
    {"default_style": "|"},
    {"canonical": True},
]

JSON_TEXTS = [
    *"""NaN -Infinity 1e5 1E-2 -0 -0.0 01 1. 1e - .5 123456789012345678901234567890 tru [1,] [1 {"a" {"a":1,}
    {a:1} {"a":1,"a":2,"b":[]} "\\ud83d\\ude00\\u00e9\\/\\b" "\\x" "\\u12" "é "é"x "\\""".split(),
    "",
    ' [ 1 ,\r\n { "a" : null } ] ',
    '[\n"a\tb"]',
]

JSON_STYLES: list[dict[str, Any]] = [
    {},
    {"indent": 2, "sort_keys": True, "ensure_ascii": False},
    {"indent": 0},
    {"separators": [",", ":"]},
]

ARGUMENTS = [
    *SCALARS,
    *"""a=1 a=b=c a==b a= =a 1a=2 a.b-c=[1] é=1 _a=None --- ... | ! > * #a a#b [a,b] [a {a} @x %x "1" ''
    1_ a_1 !!binary a=|""".split(),
    *[
        "",
        " ",
        "1 # c",
        "a # c",
        "a: b",
        "{a: b}",
        "- a",
        "a\nb",
        "a=1\n",
        "a=1\nb",
        "a\tb",
        " 1 ",
        "[a] # c",
    ],
]


def outcome(work: Callable[[Any], Any], given: Any) -> dict[str, Any]:
    """The repr of the answer, or the problem and its line."""
    try:
        return {"repr": repr(work(given))}
    except Exception as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", None) or str(error)
        if problem == "second occurrence":
            problem = "found duplicate anchor"
        # Salt goes on to print PyYAML's nodes.
        problem = "unacceptable key" if "unacceptable key" in problem else problem
        return {"problem": problem, "line": mark and mark.line + 1}


def random_value(chance: random.Random, depth: int = 0) -> Any:
    def text() -> str:
        return "".join(chance.choices(WORDS, k=chance.choice([1, 1, 2, 5])))

    size = range(chance.randrange(4))
    match chance.randrange(6 if depth < 3 else 4):
        case 0:
            return chance.choice([None, True, -7, 2**70, 0.1, 1e17, 1e-7, float("inf")])
        case 4:
            return [random_value(chance, depth + 1) for _ in size]
        case 5:
            return {text(): random_value(chance, depth + 1) for _ in size}
        case _:
            return text()


def cases(count: int) -> Iterator[dict[str, Any]]:
    chance = random.Random(1)
    noise = ["".join(chance.choices(TOKENS, k=chance.randrange(1, 12))) for _ in range(count)]
    for text in [f"a: {scalar}" for scalar in SCALARS] + DOCUMENTS + noise:
        yield {"kind": "load", "text": text, **outcome(salt_yaml.safe_load, text)}
    for text in ["[0644, 00, 089, -010]", "a: 1\nb: 2\na: 3", "{<<: [{x: 1}, {x: 2, y: 3}], y: 4}"]:
        yield {"kind": "standard", "text": text, **outcome(standard_yaml.deserialize, text)}

    values = [json.dumps(random_value(chance), ensure_ascii=False) for _ in range(count)]
    for text in [json.dumps(SCALARS), *values]:
        for kind, dump, styles in [
            ("dump", salt_yaml.safe_dump, YAML_STYLES),
            ("json-dump", json.dumps, JSON_STYLES),
        ]:
            style = chance.choice(styles)
            yield {"kind": kind, "text": text, "style": style, "dumped": dump(json.loads(text), **style)}
    for text in DOCUMENTS:
        if "repr" in outcome(salt_yaml.safe_load, text):
            yield {"kind": "redump", "text": text, "dumped": salt_yaml.safe_dump(salt_yaml.safe_load(text))}

    for text in JSON_TEXTS:
        yield {"kind": "json-load", "text": text, **outcome(json.loads, text)}
    for text in ARGUMENTS:
        yield {"kind": "argument", "text": text, "repr": repr(salt_args.parse_input([text], condition=False))}


if __name__ == "__main__":
    lines = (json.dumps(case) + "\n" for case in cases(int(sys.argv[1]) if sys.argv[1:] else 150))
    Path(__file__).with_name("answers.jsonl").write_text("".join(lines))
