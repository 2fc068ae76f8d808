"""Compiling, applying and linting states."""

from collections.abc import Callable

from ..box import Box, Outcome, equal
from ..trial import each, job

NOP, CHANGE = "test.nop: []", "test.succeed_with_changes"
# A main SLS for each size.
SHAPES: dict[str, Callable[[int], str]] = {
    "many": lambda n: each(f"s@: {{{NOP}}}\n", n),
    "chain": lambda n: each("s@: {test.nop: [require: [test: s^]]}\n", n) + f"s{n}: {{{NOP}}}",
    "watch chain": lambda n: each(f"s@: {{{CHANGE}: [watch: [s^]]}}\n", n) + f"s{n}: {{{NOP}}}",
    "prereq pairs": lambda n: each(f"a@: {{test.nop: [prereq: [b@]]}}\nb@: {CHANGE}\n", n // 2),
    "wide require": lambda n: each(f"s@: {{{NOP}}}\n", n) + f"z: {{test.nop: [require: [{each('s@,', n)}]]}}",
    "wide require_in": lambda n: each("s@: {test.nop: [require_in: [test: z]]}\n", n) + f"z: {{{NOP}}}",
    "require_in by name": lambda n: (
        each("s@: {test.nop: [name: n@, require_in: [test: n^]]}\n", n) + f"z: {{test.nop: [name: n{n}]}}"
    ),
    "wide listen_in": lambda n: each(f"s@: {{{CHANGE}: [listen_in: [test: z]]}}\n", n) + f"z: {{{NOP}}}",
    "wide onchanges": lambda n: each("s@: {test.nop: [onchanges: [z]]}\n", n) + f"z: {CHANGE}",
    "wildcard requisites": lambda n: each(
        f"a@-x: {{{NOP}}}\nb@: {{test.nop: [require: ['a@-*']]}}\n", n // 2
    ),
    "a long require_in": lambda n: (
        each(f"s@: {{{NOP}}}\n", n) + f"z: {{test.nop: [require_in: [{each('s@,', n)}]]}}"
    ),
    "use": lambda n: each("s@: {test.nop: [use: [test: z]]}\n", n) + "z: {test.nop: [comment: x]}",
    "names": lambda n: f"s: {{test.nop: [names: [{each('n@,', n)}]]}}",
    "excludes": lambda n: each(f"a@: {{{NOP}}}\nb@: {{{NOP}}}\n", n) + f"exclude: [{each('id: a@,', n)}]",
}


def applied(shape: Callable[[int], str]) -> Callable[[Box, int], Outcome]:
    return lambda box, n: box.apply(shape(n))


def tree(box: Box, files: int, body: str = f"s@: {{{NOP}}}\n") -> str:
    """Gives the line that includes them all."""
    for n in range(files):
        box.write(f"salt/part/f{n}.sls", body.replace("@", str(n)))
    box.write("salt/top.sls", "base: {'*': [main]}")
    return f"include: [{each('part.f@,', files)}]\n"


def failures(box: Box, n: int) -> None:
    chain = each("s@: {test.nop: [require: [s^]]}\n", n) + f"s{n}: test.fail_without_changes"
    box.apply(chain).refused("One or more requisite failed")


def missing(box: Box, n: int) -> None:
    box.apply(each("s@: {test.nop: [require: [gone@]]}\n", n)).refused("does not exist")


def globbed(box: Box, n: int) -> Outcome:
    tree(box, n)
    return box.apply("include: [part.*]")


def files(box: Box, n: int) -> None:
    for _ in range(2):
        equal(
            len(box.apply(each("/srv/out/f@: {file.managed: [contents: x, makedirs: true]}\n", n)).value()), n
        )


def lint(body: str, says: str) -> Callable[[Box, int], object]:
    def play(box: Box, n: int) -> None:
        outcome = box.write_all({"salt/main.sls": tree(box, n, body)}).run("lint", "salt")
        equal(outcome.says(says).status, int(bool(says)))

    return play


for name, shape in SHAPES.items():
    job(f"states: {name}", 2000, applied(shape))
job("states: a failed chain", 2000, failures)
job("states: missing requisites", 1000, missing)
job("states: files", 1000, files)
job("states: includes", 500, lambda box, n: box.apply(tree(box, n)))
job("states: a glob of includes", 500, globbed)
job(
    "states: excluded files",
    500,
    lambda box, n: box.apply(tree(box, n) + f"exclude: [{each('sls: part.other@,', n)}]"),
)
job(
    "states: sls requisites",
    500,
    lambda box, n: box.apply(tree(box, n) + each("t@: {test.nop: [require: [sls: part.f@]]}\n", n)),
)
job(
    "states: extends",
    500,
    lambda box, n: box.apply(tree(box, n) + "extend:\n" + each("  s@: {test: [comment: x]}\n", n)),
)
job("lint: a sound tree", 500, lint("/etc/f@: {file.managed: [contents: x]}\n", ""))
job("lint: a mistake in each file", 200, lint("s@: {file.managed: [nme: x, require: [gone@]]}\n", "gone1"))
job(
    "lint: one long file",
    1000,
    lambda box, n: (
        box.write_all({"salt/a.sls": each("/f@:\n  file.managed:\n    - mod: 644\n", n)})
        .run("lint", "salt")
        .says("mod")
    ),
)
