"""Records Python's answers for the text crate's tests. Run it with Salt's own Python.

Usage: record_python.py [RANDOM_CASES] > it/answers.jsonl
"""

import base64
import difflib
import fnmatch
import hashlib
import hmac
import ipaddress
import itertools
import json
import posixpath
import random
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from salt.utils.versions import LooseVersion

Case = tuple[Any, ...]

PATTERNS = r"""
a$ a\Z ^a (?m)^a$ .* (?s).* \<a\> [[a] [a&&b] [a~~b] [[:alpha:]] []a] [^]a] [a-] [\d-] [\w.]+ \W+ \s+ \S+ \d+
\ba\b \B (?a)\w+ (?a)\b. (?i)É (?ai)É (?i:A)b (?i)(a)\1 \141 \0 [\1] \x61 \u00e9 a{,2} a{2} a{ a{} a{x} a*?
a*+b
(?>a|ab)b |a (?=a)* (?:)* (?P<n>a)(?P=n) (a)?(?(1)b|c) (?P<n>a)?(?(n)b) (?<=a)b (?<!a|b)b (?#note)a
(?x)a#note (a)|(b) (?<=a*)b a(?i) \h \e \8 (a\1) * a** ^* ( ) [a [b-a] [\d-a] (?P<1>a) (?P<n>a)(?P<n>b)
(?P=n) (?<n>a) (?z) (?i (?-:a) a{2,1} \x6 \ \400 (?(2)a) (a)(?(1)a|b|c)
""".split()
SUBJECTS = ["", "ab\n", "aa b\nAb <a>[&-", "é²\x1c É a\u0301"]
REPLACEMENTS = r"\1 \g<1> \g<n>x \g<0> \n\t \0 \101 \\ \- \2 \10 \g<x> \g<1 \g \q \ $1".split()
PATTERN_PIECES = r"a a b . \w \s ^ $ \b ( ) (?: (?= (?! | * + ? *? {2} [ ] - [^a] \1".split()
VALUES: list[Any] = [0, -1234567, True, 1234.5678, -0.0, 1e-7, 1e16, 100.0, "héllo", None, [1, "a"]]
SPECS = "5 <8 *^9 =+9 012, _x #b #X c .3 .0 .2f #.0f e .3G #g z.1f ,.1% s d ,n ,_ .f abc".split()
PERCENT = "%s %r %a %5s| %-9.2s| %05d %+i %.4d %#x %o %c %.2f %010.1e %g %% %y % %s%s %(a)s".split()
BRACES = (
    "{}{} {1}{0} {k!r:>6} {{}} {0:{1}} {d[a]} {l[1]} {}{0} {0}{} {2} {x} { } {0!x} {0:{1:{0}}} {0.}".split()
)
NUMBERS = [
    "12",
    " -1_0 ",
    "1__0",
    "_1",
    "+7",
    "0x1f",
    "0x_f",
    "010",
    "00",
    "1e3",
    "1_0.5",
    ".5",
    "-inf",
    "",
    "-",
]
ADDRESSES = """10.1.2.3/8 8.8.8.8/255.255.255.252 1.2.3.4/0.0.0.1 127.0.0.1 0.0.0.0/0 01.2.3.4 1.2.3.4/33 ::/0
2001:db8::1/126 fe80::1/64 ::ffff:10.0.0.1 ff02::1 4000::1 240.0.0.1 ::1/ffff:: 1.2.3""".split()
BYTES = ["", "68c3a9", "ff61", "e282", "e28261", "fffe6100", "efbbbf61", "610000dc62"]
CODECS = ["utf-8", "ascii", "latin-1", "utf-8-sig", "utf-16-le"]


def matches(pattern: str, text: str) -> list[Any]:
    compiled = re.compile(pattern)
    found = [[len(text[: m.start()].encode()), m[0], *m.groups()] for m in compiled.finditer(text)]
    return [found, bool(compiled.match(text)), bool(compiled.fullmatch(text))]


def interface(text: str) -> list[Any] | None:
    try:
        parsed = ipaddress.ip_interface(text)
    except ValueError:
        return None
    address, network = parsed.ip, parsed.network
    hosts = [str(host) for host in itertools.islice(network.hosts(), 4)]
    classes = [address.is_private, address.is_reserved, address.is_multicast, address.is_link_local]
    return [str(parsed), str(network), str(network.netmask), network.num_addresses, hosts, classes]


def number(text: str, base: int | None) -> Any:
    try:
        return repr(float(text) if base is None else int(text, base))
    except ValueError:
        return None


def diff(old: str, new: str, context: int) -> str:
    return "".join(
        difflib.unified_diff([*map("{}\n".format, old)], [*map("{}\n".format, new)], "a", "b", n=context)
    )


def paths(path: str) -> list[Any]:
    split = [posixpath.split(path), posixpath.splitext(path)]
    return [
        posixpath.normpath(path),
        *split,
        posixpath.join(path, "x"),
        posixpath.relpath("/" + path, "/a/b"),
    ]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "matches": matches,
    "replace": lambda pattern, template, text: re.subn(pattern, template, text),
    "split": re.split,
    "escape": re.escape,
    "diff": diff,
    "fnmatch": lambda pattern, text: fnmatch.fnmatchcase(text, pattern),
    "shell": lambda line: [shlex.split(line), shlex.quote(line)],
    "paths": paths,
    "lines": lambda text: [text.splitlines(), text.splitlines(True)],
    "version": lambda a, b: (LooseVersion(a) > LooseVersion(b)) - (LooseVersion(a) < LooseVersion(b)),
    "base64": lambda text: base64.b64decode(text).hex(),
    "hash": lambda name: [
        getattr(hashlib, name)(b"text").hexdigest(),
        hmac.new(b"key", b"text", name).hexdigest(),
    ],
    "format": format,
    "percent": lambda template, value: template % value,
    "braces": lambda template: template.format("é", 3, k="v", d={"a": 1}, l=[1, 2]),
    "number": number,
    "interface": interface,
    "decode": lambda digits, codec, errors: bytes.fromhex(digits).decode(codec, errors),
    "encode": lambda text, codec, errors: text.encode(codec, errors).hex(),
}


def chosen_cases() -> Iterator[Case]:
    product = itertools.product
    yield from product(["matches"], PATTERNS, SUBJECTS[1:])
    yield from product(["replace"], ["(?P<n>a)|b"], REPLACEMENTS, ["abc"])
    yield from product(["replace"], ["x*", "|a", "$"], ["-"], ["axb\n"])
    yield from product(["split"], [",", "(,)|(;)", r"\b", ""], ["a,b;c"])
    yield ("escape", "a-b_c.d e\n#é/:")
    yield from product(["hash"], ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"])
    yield from product(["format"], VALUES, SPECS)
    yield from [("format", 10**22, ","), ("format", 10**22, "#x")]
    yield from product(["percent"], PERCENT, [-255, 65, 2.5, "héllo", {"a": 1}])
    yield from product(["braces"], BRACES)
    yield from product(["number"], NUMBERS, [None, 0, 10, 16])
    yield from product(["interface"], ADDRESSES)
    yield from product(["decode"], BYTES, CODECS, ["strict", "replace"])
    yield from product(["encode"], ["aé", "€€"], CODECS, ["strict", "backslashreplace"])


def random_cases(rng: random.Random) -> Iterator[Case]:
    def text(pieces: Sequence[str], most: int) -> str:
        return "".join(rng.choices(pieces, k=rng.randint(0, most)))

    yield ("matches", text(PATTERN_PIECES, 6), rng.choice(SUBJECTS))
    yield ("fnmatch", text("ab*?[]!-", 6), text("ab-]", 3))
    yield ("shell", text("a '\"\\$", 7))
    yield ("paths", text(["a", "b", "/", "/", ".", ".."], 7))
    yield ("lines", text("a\n\r\x0c\x85", 6))
    yield ("version", "1" + text(["0", "1", "10", ".", "a", "-"], 4), "1" + text(["0", "2", ".", "rc"], 4))
    yield ("base64", text("aZ=+\n", 9))
    # One character a line. From 200 lines up, popular ones start no match.
    old = text("aaaaaaaabcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", rng.choice([9, 9, 40, 400]))
    new = "".join(line if rng.random() > 3 / len(old) else text("abcZ", 3) for line in old)
    yield ("diff", old, new, rng.choice([0, 1, 3]))


def main() -> None:
    warnings.simplefilter("ignore")
    rng = random.Random(1)
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    for name, *arguments in itertools.chain(chosen_cases(), *(random_cases(rng) for _ in range(rounds))):
        try:
            answer = FUNCTIONS[name](*arguments)
        except (re.error, ValueError, TypeError, LookupError, OverflowError) as error:
            answer = {"error": str(error)}
        print(json.dumps([name, arguments, answer]))


if __name__ == "__main__":
    main()
