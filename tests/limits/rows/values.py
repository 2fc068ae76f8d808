"""Values, templates, filters and data formats."""

from ..box import Box, Outcome, equal
from ..trial import bound, each, lasting, trial


def nested_at_run_time(depth: int) -> str:
    wrap = f"{{% for _ in range({depth}) %}}{{% set it.v = [it.v] %}}{{% endfor %}}"
    return "{% set it = namespace(v=1) %}" + wrap


def returned(box: Box, text: str, renderer: str, *args: str) -> Outcome:
    return box.call("slsutil.renderer", box.write("data", text), f"default_renderer={renderer}", *args)


NESTING = "Nesting of lists and dicts"
bound(NESTING, "200 levels", lambda box, n: box.render("[" * n + "1" + "]" * n, "yaml"))
bound(NESTING, "200 levels", lambda box, n: box.render("[" * n + "1" + "]" * n, "json"))
bound(NESTING, "200 levels", lambda box, n: box.render(nested_at_run_time(n) + "{{ it.v | tojson }}"), over=2)


@trial(NESTING)
def far_too_deep(box: Box, _: int) -> None:
    for use in ("it.v | yaml", "it.v | json", "{'a': {'b': it.v}} | xml"):
        box.render(nested_at_run_time(100_000) + f"{{{{ {use} }}}}").refused("levels")
    for renderer, opening in [("yaml", "["), ("yaml", "- "), ("yaml", "{a: "), ("json", '{"a":')]:
        box.render(opening * 1_000_000, renderer).refused("200 levels")
    for outputter in ("json", "nested", "yaml", "raw"):
        returned(box, "[" * 190 + "]" * 190, "json", f"--out={outputter}").works()


def aliased(box: Box, items: int) -> Outcome:
    return box.render(f"- &a [{'0,' * 9999}]\n" + "- *a\n" * (items // 10_000), "yaml")


bound("Items, once aliases", "10000000", aliased, under=20_000)
bound("Items, once aliases", "10000000", lambda box, n: box.render(f"{{% do [0] * {n} %}}"), mib=600)
bound(
    "Items, once aliases",
    "10000000",
    lambda box, n: box.render(f"[{'0,' * n}0]", "json"),
    under=None,
    mib=600,
)
bound("One string", "256 MiB", lambda box, n: box.render(f"{{% do 'x' * {n} %}}"), mib=600)


@trial("One string", seconds=15, mib=900)
def built_piece_by_piece(box: Box, size: int) -> None:
    piece = f"{{% set s = 'x' * {size >> 8} %}}"
    for text in (
        "{% for _ in range(100000) %}{{ s }}{% endfor %}",
        "{{ ([s] * 100000) | join }}",
        "{{ [s] * 100000 }}",
        "{{ ([s] * 100000) | tojson }}",
    ):
        box.render(piece + text).refused("longer than")


@trial("Functions calling functions")
def calling_itself(box: Box, levels: int) -> None:
    box.render("{{ salt['slsutil.renderer']('/srv/trial/template') }}").refused(str(levels))


bound("Tags within tags", "100", lambda box, n: box.render("{% if 1 %}" * n + "{% endif %}" * n), under=2)
bound("Tags within tags", "100", lambda box, n: box.render(f"{{{{ {'(' * n}1{')' * n} }}}}"), under=2)
bound("Operators, filters", "500", lambda box, n: box.render(f"{{{{ 1{' | abs' * n} }}}}"), under=1)
bound(
    "Macros, includes",
    "recursion depth",
    lambda box, n: box.render(f"{{% macro m(n) %}}{{{{ n and m(n - 1) }}}}{{% endmacro %}}{{{{ m({n}) }}}}"),
    under=2,
)
bound(
    "Passes of loops",
    "loop passes",
    lambda box, n: box.render(
        f"{{% set l = [0] * 10000 %}}{{% for _ in range({n // 10_000}) %}}{{% for _ in l %}}"
        + "{% endfor %}" * 2
    ),
    under=None,
    seconds=30,
)
bound("Items in a `range`", "Range too big", lambda box, n: box.render(f"{{% do range({n}) %}}"))
bound("Size of an integer", "65536 bits", lambda box, n: box.render(f"{{% do 2 ** {n - 1} %}}"), under=None)


@trial("Lines of output that errors", mib=1024)
def traced_lines(box: Box, lines: int) -> None:
    for count, is_traced in [(lines - 10, True), (lines + 10, False)]:
        outcome = box.apply(f"{{{{ '\\n' * {count} }}}}\na: b: c\n").refused("mapping values")
        equal("main.sls:2" in outcome.output + outcome.errors, is_traced)


bound(
    "Groups within",
    "30 levels",
    lambda box, n: box.render(f"{{{{ 'a' | regex_search('{'(' * n}a{')' * n}') }}}}"),
)


@trial("Backtracking in one search", seconds=30)
def backtracking(box: Box, _: int, choices: int) -> None:
    box.render(r"{{ ('a' * 60) | regex_search('^(a|aa)+\\1b(?=c)') }}").refused("too complex")
    box.render(f"{{{{ ('a' * {choices + 1}) | regex_search('(?:a(?!b))*c') }}}}").refused("too complex")


bound("Digits in a decimal", "too many digits", lambda box, n: box.render(f"{{{{ {'1' * n} > 0 }}}}"))
bound("Digits in a whole", "4300", lambda box, n: box.render("1" * n, "yaml"))
bound("Digits in a whole", "4300", lambda box, n: box.render("1" * n, "json"))


@trial("Items from `product`", seconds=10, mib=1024)
def combinations(box: Box, items: int) -> None:
    for expression in (
        "range(3163) | product(range(3163))",
        "range(11) | permutations",
        "range(26) | combinations(13)",
        "([[0] * 10000] * 1001) | flatten",
        "'10.0.0.0/8' | network_hosts",
    ):
        box.render(f"{{% do {expression} | list %}}").refused(str(items))


@trial("A `json_query`", mib=600)
def queries(box: Box, tokens: int, steps: int) -> None:
    box.render(f"{{{{ 1 | json_query('a' ~ '.a' * {tokens // 2 - 1}) }}}}").works()
    box.render(f"{{{{ 1 | json_query('a' ~ '.a' * {tokens // 2 + 1}) }}}}").refused(f"{tokens} tokens")
    box.render("{{ [1] | json_query('@' ~ ' | [@, @][]' * 40) }}").refused(f"{steps} steps")


@trial("One run of `gpg`")
def stuck_gpg(box: Box, seconds: int) -> None:
    box.tool("gpg", "exec sleep 999")
    with lasting(seconds):
        box.render(
            "a: |\n  -----BEGIN PGP MESSAGE-----\n  x\n  -----END PGP MESSAGE-----", "yaml|gpg"
        ).refused("gpg")


bound(
    "Text in one YAML",
    "aliases",
    lambda box, n: box.render(f"- &a {'x' * (1 << 20)}\n" + "- *a\n" * (n >> 20), "yaml"),
    under=2 << 20,
)


@trial("`--out-indent`")
def wide_indent(box: Box, most: int) -> None:
    printed = box.call("test.ping", f"--out-indent={10**12}").works().output
    equal(printed.splitlines()[1], " " * most + '"local": true')


def with_secrets(box: Box, values: list[str]) -> Box:
    box.set("minion", secret_pillar_keys=["vault"])
    return box.write_all({"pillar/top.sls": "base: {'*': [a]}", "pillar/a.sls": f"vault: {values}"})


def shown(box: Box, expression: str) -> str:
    sls = f"a: {{test.configurable_test_state: [comment: '<{{{{ {expression} }}}}>']}}"
    (state,) = box.apply(sls).value().values()
    return str(state["comment"])


@trial("Shortest secret")
def short_secrets(box: Box, length: int) -> None:
    with_secrets(box, ["q" * length, "z" * (length - 1)])
    equal(shown(box, "pillar.vault | join(' ')"), f"<{'*' * 10} {'z' * (length - 1)}>")


@trial("Longest secret whose")
def long_secrets(box: Box, size: int) -> None:
    with_secrets(box, [each("q@", size)[:size], each("z@", size)[: size + 1]])
    equal("*" in shown(box, "pillar.vault[0] | base64_encode"), True)
    equal("*" in shown(box, "pillar.vault[1] | base64_encode"), False)
    equal(shown(box, "pillar.vault[1]"), f"<{'*' * 10}>")
