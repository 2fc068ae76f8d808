"""Pillar, templates, YAML and outputters."""

import json
from collections.abc import Callable

from ..box import Box, Outcome, equal
from ..trial import each, job

# Each has `N` for its size.
TEMPLATES = {
    "a loop": "{% for i in range(N) %}line {{ i }} of {{ loop.length }}\n{% endfor %}",
    "growing a dict": "{% set d = {} %}{% for i in range(N) %}{% do d.update({i: i}) %}{% endfor %}{{ d }}",
    "unique and sort": "{{ range(N) | map('string') | list | unique | sort | join(',') }}",
    "unique dicts": "{% set l = [] %}{% for i in range(N // 10) %}{% do l.append({'a': i}) %}{% endfor %}"
    "{{ l | groupby('a') | length }}{{ l | unique | length }}",
    "sets": "{% set l = range(N) | list %}{{ l | union(l) }}{{ l | intersect(l) }}{{ l | difference(l) }}",
    "serializers": "{% set d = dict(range(N) | zip('x' * N)) %}{{ d | yaml | load_yaml | json | load_json }}",
    "regex": "{{ ('é word ' * N) | regex_replace('w(or)d', '\\\\1') | wordwrap | indent }}",
}


def rendered(text: Callable[[int], str], renderer: str = "jinja") -> Callable[[Box, int], Outcome]:
    return lambda box, n: box.render(text(n), renderer)


def sized(template: str) -> Callable[[Box, int], Outcome]:
    return rendered(lambda n: template.replace("N", str(n)))


def pillar(body: str, top: Callable[[int], str], **settings: object) -> Callable[[Box, int], None]:
    def play(box: Box, n: int) -> None:
        box.write_all({f"pillar/p{i}.sls": body.replace("@", str(i)) for i in range(n)})
        box.write_all({"pillar/top.sls": top(n), "pillar/all.sls": f"include: [{each('p@,', n)}]"})
        equal(len(box.set("minion", **settings).call("pillar.items").value()["all"]), n)

    return play


def listed(n: int) -> str:
    return f"base: {{'*': [{each('p@,', n)}]}}"


def printed(outputter: str) -> Callable[[Box, int], Outcome]:
    def play(box: Box, n: int) -> Outcome:
        path = box.write("data", json.dumps([{"name": f"n{i}", "size": i, "tag": "a b"} for i in range(n)]))
        return box.call("slsutil.renderer", path, "default_renderer=json", f"--out={outputter}").says("n1")

    return play


for name, template in TEMPLATES.items():
    job(f"templates: {name}", 10_000, sized(template))
for name, (start, step) in {
    "emptying a dict": ("dict(range(N) | zip(range(N)))", "it.pop(i)"),
    "indexing text": ("'x' * N", "it[i]"),
}.items():
    template = f"{{% set it = {start} %}}{{% for i in range(N) %}}{{{{ {step} }}}}{{% endfor %}}"
    job(f"templates: {name}", 2000, sized(template), is_square=True)
job("templates: a long source", 5000, rendered(lambda n: each("{% set v@ = @ %}{{ v@ }} é\n", n)))
job("templates: one long line", 5000, rendered(lambda n: each("k@: {{ @ }}, ", n).join("{}"), "jinja|yaml"))
job("templates: macros", 2000, rendered(lambda n: each("{% macro m@() %}@{% endmacro %}{{ m@() }}\n", n)))
job("yaml: keys", 10_000, rendered(lambda n: each("k@:\n  - a: @\n", n), "yaml"))
job("yaml: anchors", 5000, rendered(lambda n: each("a@: &a@ {x: @}\nb@: {<<: *a@}\n", n), "yaml"))
job("yaml: one merge", 5000, rendered(lambda n: f"a: &a {{{each('k@: 1,', n)}}}\nb: {{<<: *a}}", "yaml"))
job("pillar: files", 500, pillar("all: {k@: {a: 1, b: [1, 2]}}\nown@: 1", listed))
job("pillar: includes", 500, pillar("all: {k@: {a: 1}}", lambda n: "base: {'*': [all]}"))
job("pillar: a glob", 500, pillar("all: {k@: {a: 1}}", lambda n: "base: {'*': ['p*']}"))
job("pillar: merged lists", 500, pillar("all: [item@]", listed, pillar_merge_lists=True), is_square=True)
job(
    "pillar: a large top file",
    500,
    pillar("all: {k@: 1}", lambda n: "base:\n" + each("  box or m@: [p@]\n", n)),
)
job("pillar: secrets", 500, pillar("all: {k@: hunter-@-hunter}", listed, secret_pillar_keys=["all"]))
for outputter in ("nested", "yaml", "json", "txt", "raw", "pprint", "table"):
    job(f"output: {outputter}", 5000, printed(outputter))
job(
    "output: highstate",
    2000,
    lambda box, n: box.apply(each("s@: test.succeed_with_changes\n", n), "--out=highstate").says("Succeeded"),
)
