"""Random Jinja templates. Expressions are built by type, so that most of them render."""

import re
from random import Random

# A capital letter after `$` stands for an expression of that type, and `$A` for one of any type.
# The forms before the `;;` hold no other expression.
EXPRESSIONS = {
    "I": r"""0 ¦ 1 ¦ 2 ¦ 3 ¦ -1 ¦ -7 ¦ 10 ¦ 255 ¦ 0x1f ¦ 1_000 ¦ i ¦ j ¦ ns.n ¦ 9223372036854775807 ;;
        $I + $I ¦ $I - $I ¦ $I * $I ¦ $I // $I ¦ $I % $I ¦ $I ** $N ¦ -$I ¦ +$I ¦ $I|abs ¦ $S|length ¦
        $L|count ¦ $D|length ¦ $S|int ¦ $S|int($I) ¦ $S|int(0, 16) ¦ $F|int ¦ $B|int ¦ $B + $I ¦ $M|sum ¦
        $M|sum(start=$I) ¦ $M|max ¦ $M|min ¦ $M|first ¦ $M[$N] ¦ $S.find($S) ¦ $S.rfind($S, $N) ¦
        $S.count($S) ¦ $S.index($S) ¦ $L.count($A) ¦ $L.index($A) ¦ $S|wordcount ¦ $I|round ¦
        $I|round($N) ¦ $R|sum(attribute='n') ¦ $I.bit_length() ¦ $I if $B else $I""",
    "N": "0 ¦ 1 ¦ 2 ¦ 3 ¦ 5 ¦ 12 ¦ -1 ¦ -2 ;;",
    "F": r"""0.0 ¦ 0.5 ¦ 1.5 ¦ 2.5 ¦ -2.675 ¦ 1e16 ¦ 1e-5 ¦ 0.1 ¦ 1234.5678 ;;
        $F + $F ¦ $F - $I ¦ $F * $F ¦ $I / $I ¦ $F / $F ¦ $F // $F ¦ $F % $F ¦ $I % $F ¦ $F ** $N ¦ -$F ¦
        $F|abs ¦ $F|round ¦ $F|round($N) ¦ $F|round($N, 'ceil') ¦ $I|round($N, 'floor') ¦ $S|float ¦
        $I|float ¦ $M|avg""",
    "B": r"""true ¦ false ¦ True ;;
        $A == $A ¦ $A != $A ¦ $I < $F ¦ $I <= $I < $I ¦ $S > $S ¦ $M >= $M ¦ $T < $T ¦ $S in $S ¦
        $A in $L ¦ $S not in $D ¦ not $A ¦ $B and $B ¦ $B or $B ¦ $A is defined ¦ $A is none ¦
        $A is string ¦ $A is number ¦ $A is integer ¦ $A is float ¦ $A is boolean ¦ $A is mapping ¦
        $A is not sequence ¦ $A is iterable ¦ $A is callable ¦ $A is list ¦ $A is true ¦ $A is false ¦
        $A is escaped ¦ $I is odd ¦ $I is even ¦ $I is divisibleby($I) ¦ $S is lower ¦ $S is upper ¦
        $A is eq($A) ¦ $I is gt($I) ¦ $A is in($L) ¦ $A is sameas(none) ¦ $S is match($P) ¦
        $A is equalto($A) ¦ $S.startswith($S) ¦ $S.endswith(($S, $S)) ¦ $S.isdigit() ¦ $S.isalpha() ¦
        $S.isalnum() ¦ $S.isspace() ¦ $S.istitle() ¦ $S.isidentifier() ¦ $A|to_bool ¦ $A|is_list ¦
        $A|is_iter ¦ $S|is_hex ¦ $L|exactly_one_true ¦ $S|contains_whitespace""",
    "S": r"""'' ¦ 'a' ¦ 'b' ¦ 'ab' ¦ ' ' ¦ 'Hello big World' ¦ ' pad\t' ¦ 'a,b,,c' ¦
        'one\ntwo\n\n three\n' ¦ '12' ¦ '-3.5' ¦ '1e3' ¦ '0x1F' ¦ 'é ßǆ' ¦ "it's" ¦ '<b>"x" & y</b>' ¦
        'yes' ¦ 'a_b-c.d' ¦ 'k: v' ¦ 'a\\b' ¦ s ¦ t ;;
        $S + $S ¦ $A ~ $A ¦ $S * $N ¦ $S[$N] ¦ $S[$N:] ¦ $S[:$N] ¦ $S[$N:$N:$N] ¦ $A|string ¦ $S|upper ¦
        $S|lower ¦ $S|title ¦ $S|capitalize ¦ $S|trim ¦ $S|trim($S) ¦ $S|center($N) ¦ $S|indent ¦
        $S|indent($N, $B, $B) ¦ $S|replace($S, $S) ¦ $S|replace($S, $A, $N) ¦ $S|truncate($N, $B, $S, 0) ¦
        $S|wordwrap($N, $B) ¦ $S|reverse ¦ $S|first ¦ $S|last ¦ $A|e ¦ $S|safe ¦ $S|forceescape ¦
        $S|striptags ¦ $S|urlencode ¦ $D|urlencode ¦ $D|xmlattr ¦ $I|filesizeformat($B) ¦ $L|join ¦
        $L|join($S) ¦ $R|join($S, attribute='k') ¦ $A|json ¦ $A|tojson ¦ $D|json(indent=2) ¦ $A|yaml ¦
        $D|yaml(false) ¦ $A|python ¦ $A|pprint ¦ $A|yaml_encode ¦ $A|yaml_dquote ¦ $S|yaml_squote ¦
        $S|quote ¦ $S|regex_escape ¦ $S|base64_encode ¦ $S|md5 ¦ $S|regex_replace($P, '[\\g<0>]') ¦
        $S|to_snake_case ¦ $S|to_camelcase ¦ '%s|%r' % ($A, $A) ¦ '%s' % $A ¦ '%05d %x' % ($I, $I) ¦
        '%-8.2f|%g|%e' % ($F, $F, $F) ¦ '%(a)s' % $D ¦ '%5s'|format($A) ¦ '{} {!r}'.format($A, $A) ¦
        '{:>6}|{k:^5}'.format($A, k=$S) ¦ '{:+,.2f} {:#06x}'.format($F, $I) ¦ '{0[0]}'.format($L) ¦
        $S.upper() ¦ $S.title() ¦ $S.swapcase() ¦ $S.capitalize() ¦ $S.casefold() ¦ $S.strip() ¦
        $S.lstrip($S) ¦ $S.rstrip($S) ¦ $S.replace($S, $S, $N) ¦ $S.join($W) ¦ $S.zfill($N) ¦
        $S.ljust($N, '.') ¦ $S.center($N, '*') ¦ $S.expandtabs($N) ¦ $S.removeprefix($S) ¦ $W|max ¦
        $S if $A else $S""",
    "P": r"'a' ¦ '^.' ¦ '\\w+' ¦ '(a)|(b)' ¦ '\\s*$' ¦ '[^a-c]' ¦ '\\b' ¦ '(?i)h(.)' ¦ 'o*?' ¦ '(?<=a).' ;;",
    "M": r"""[] ¦ [3, 1, 2] ¦ [1, 1, 0] ¦ m ;;
        [$I, $I] ¦ range($N)|list ¦ range($N, $N, $N)|list ¦ $M + $M ¦ $M|sort ¦ $M|sort(reverse=$B) ¦
        $M|select('odd')|list ¦ $M|reject('lt', $I)|list ¦ $W|map('length')|list ¦
        $R|map(attribute='n')|list ¦ $M|unique ¦ $M[::$N] ¦ $M|union($M)|sort ¦ $M|difference($M)|sort""",
    "W": r"""['b', 'A', 'a'] ¦ ['x'] ;;
        [$S, $S] ¦ $S.split() ¦ $S.split($S) ¦ $S.rsplit($S, $N) ¦ $S.split(none, $N) ¦
        $S.splitlines($B) ¦ $S|list ¦ $W|sort ¦ $W|sort(case_sensitive=true) ¦ $W|map('upper')|list ¦
        $L|map('string')|list ¦ $W|select('match', $P)|list ¦ $D.keys()|list ¦ $D|sort""",
    "R": r"""[{'k': 'b', 'n': 2}, {'k': 'A', 'n': 1}, {'k': 'a', 'n': 2, 'x': 0}] ;;
        [{'k': $S, 'n': $I}] ¦ $R + $R ¦ $R|sort(attribute='n,k') ¦ $R|selectattr('x', 'defined')|list ¦
        $R|rejectattr('n', 'eq', $N)|list""",
    "L": r"""[] ¦ l ¦ [1, 'a', none] ¦ [[1], [2, [3]]] ;;
        $M ¦ $W ¦ $R ¦ [$A] ¦ [$A, $A,] ¦ $L + $L ¦ $L * $N ¦ $L[$N:$N] ¦ $L|reverse|list ¦
        $L|batch($N)|list ¦ $L|batch(2, $A)|list ¦ $L|slice($N)|list ¦ $L|slice(3, $A)|list ¦
        $L|select|list ¦ $L|reject('none')|list ¦ $L|unique ¦ $L|sort ¦ $L|flatten ¦ $L|zip($L)|list ¦
        $L|zip_longest($L)|list ¦ $D|dictsort ¦ $D|dictsort(by='value') ¦ $D.items()|list ¦
        $D|items|list ¦ $D.values()|list ¦ $R|groupby('k')|map('list')|list ¦
        $R|groupby('x', default=$I)|map('first')|list ¦ $R|map(attribute='x', default=$A)|list ¦ $T|list ¦
        $A|sequence ¦ $L.copy() ¦ $M|intersect($M)|sort""",
    "T": r"() ¦ (1, 'a') ;; ($A,) ¦ ($I, $I) ¦ $T + $T ¦ $T[$N:] ¦ $S.partition($S) ¦ $S.rpartition($S)",
    "D": r"""{} ¦ d ¦ {'b': 1, 'a': {'c': [2]}} ;;
        {'a': $A} ¦ {$S: $A, $S: $A} ¦ {$I: $A, 'b': $A} ¦ dict(a=$A) ¦ dict($D, b=$A) ¦
        dict($W|zip($L)) ¦ dict(**$D) ¦ $D.copy() ¦ $D|json|load_json ¦ (($D|yaml) ~ '')|load_yaml ¦
        $D|set_dict_key_value('a:z', $A) ¦ $D.fromkeys($W, $I)""",
    "A": r"""none ¦ x ¦ y ;;
        $I ¦ $I ¦ $F ¦ $B ¦ $S ¦ $S ¦ $S ¦ $L ¦ $L ¦ $T ¦ $D ¦ $A and $A ¦ $A or $A ¦ $A if $B ¦ $D.a ¦
        $D[$S] ¦ $D.get($S, $A) ¦ $L[$N] ¦ $L.0 ¦ $L|first ¦ $L|last ¦ $D.z|default($A) ¦ nope|d($A) ¦
        $A|default($A, true) ¦ $D|traverse('a:c:0', $A) ¦ $S|regex_search($P) ¦ $S|regex_match($P) ¦
        $S|load_yaml ¦ $S|to_num ¦ $D.items() ¦ $D.keys() ¦ range($N) ¦ f($A)""",
}
# `$X` is a body, `$V` a variable that bodies share, and `$Q` something that only a loop has.
STATEMENTS = r"""text ¦ \n ¦ \t é ¦ {# note #} ¦ {% raw %} {{ x }} {% endraw %} ¦ {{ $V }} ¦
    {{ $V }} ¦ {{ $V is defined }} ¦ {{ $V|default('-') }} ¦ {% set $V = $N %} ¦ {{ l }}{{ d }} ¦
    {{ ns.n }} ;;
    {{ $A }} ¦ {% set $V = $A %} ¦ {% set $V = $V ~ $N %} ¦ {% set $V, $V = $A, $A %} ¦
    {% set $V %}$X{% endset %} ¦ {% set $V | upper %}$X{% endset %} ¦ {% set ns.n = ns.n + $I %} ¦
    {% if $B %}$X{% endif %} ¦ {% if $A %}$X{% elif $B %}$X{% else %}$X{% endif %} ¦
    {% for $V in $L|list %}$X{% endfor %} ¦ {% for $V in $M %}$X$Q$X{% endfor %} ¦
    {% for $V in $M if $V is odd %}$Q$X{% else %}$X{% endfor %} ¦
    {% for $V, $V in $D.copy().items() %}$X$Q{% endfor %} ¦ {% for $V in $S %}$Q{% endfor %} ¦
    {% for x in [1, [2, [3]]] recursive %}$Q{{ loop(x) if x is list else x }}$X{% endfor %} ¦
    {% with $V = $A, $V = $V %}$X{% endwith %} ¦ {% with %}$X{% endwith %} ¦
    {% filter trim %}$X{% endfilter %} ¦
    {% macro g($V, k=$A) %}$X{{ k }}{% endmacro %}$X{{ g($A) }}{{ g(1, k=2) }} ¦
    {% macro g() %}$X{{ varargs }}{{ kwargs }}{% endmacro %}{{ g(*$L, **$D) }} ¦
    {% macro h() %}$X{{ caller($A) }}{% endmacro %}{% call($V) h() %}$X{% endcall %} ¦
    {% autoescape true %}$X{{ $S }}{% endautoescape %} ¦ {% load_yaml as $V %}a: {{ $I }}{% endload %} ¦
    {% do l.append($I) %} ¦ {% do l.extend($M) %} ¦ {% do l.insert($N, $S) %} ¦ {{ l.pop($N) }} ¦
    {% do l.reverse() %} ¦ {% do m.sort() %}{{ m }} ¦ {% do m.remove($N) %} ¦ {% do d.update($D) %} ¦
    {{ d.pop($S, $A) }} ¦ {{ d.popitem() }} ¦ {{ d.setdefault($S, $M) }} ¦
    {% set $V = l %}{% do l.clear() %} ¦ {% set c = joiner($S) %}{{ c() }}{{ c() }} ¦
    {% set c = cycler($A, $A) %}{{ c.next() }}{{ c.current }} ¦ {% include 'shown.jinja' %} ¦
    {% import 'shown.jinja' as o with context %}{{ o.x }}{{ o.k() }} ¦
    {% from 'shown.jinja' import k, x %}{{ k() }}"""
OTHERS = {
    "V": "x ¦ y ¦ z ;;",
    "Q": r"""{{ loop.index }} ¦ {{ loop.revindex0 }} ¦ {{ loop.first }}{{ loop.last }} ¦
        {{ loop.length }} ¦ {{ loop.depth }} ¦ {{ loop.previtem|d }}{{ loop.nextitem|d }} ¦
        {{ loop.cycle('o', 'e') }} ¦ {{ loop.changed(x) }} ¦
        {% if loop.index == 2 %}{% break %}{% endif %} ¦ {% if loop.first %}{% continue %}{% endif %} ;;""",
}
PREAMBLE = (
    "{% set i, j, s, t, x, y = 4, -3, 'Abc def', 'b', 'X', 0 %}"
    "{% set l, m, d = [1, 'b'], [2, 0, 1], {'a': 1} %}"
    "{% set ns = namespace(n=0) %}{% macro f(a, b=x) %}({{ a }}{{ b }}){% endmacro %}"
)
FILES = {
    "shown.jinja": "{{ y|d('-') }}{% set x = z|d('own') %}{% macro k() %}{{ x }}{{ y|d }}{% endmacro %}\n"
}
OPTIONS = ["trim_blocks", "lstrip_blocks", "keep_trailing_newline"]
MISTYPED = 0.04

Forms = tuple[list[str], list[str]]


def parse(text: str) -> Forms:
    simple, compound = (
        [form.strip() for form in part.split("¦") if form.strip()] for part in text.split(";;")
    )
    return simple, compound


GRAMMAR = {kind: parse(text) for kind, text in (EXPRESSIONS | OTHERS).items()}
GRAMMAR["X"] = parse(STATEMENTS)


def expand(random: Random, kind: str, depth: int) -> str:
    if kind in EXPRESSIONS and kind != "N" and random.random() < MISTYPED:
        kind = random.choice("IFBSLTD")
    simple, compound = GRAMMAR[kind]
    # "Any type" is only a step towards one, and costs no depth.
    is_compound = compound and random.random() < (0.8 if depth > 0 else 0)
    form = random.choice(compound if is_compound else simple)
    if kind == "A" and depth <= 0 and random.random() < 0.8:
        form = "$" + random.choice("IFBSLTD")
    if kind == "X":
        form = form.replace(r"\n", "\n").replace(r"\t", "\t")

    def fill(found: re.Match[str]) -> str:
        if found[1] == "X":
            return body(random, depth - 1)
        below = depth if len(form) == 2 else min(depth - 1, 1) if kind == "X" else depth - 1
        text = expand(random, found[1], below)
        # Leaving the brackets out now and then tries the precedence.
        is_bare = found[1] in OTHERS or len(form) == 2 or text.isalpha() or random.random() < 0.1
        return text if is_bare else f"({text})"

    return re.sub(r"\$([A-Z])", fill, form)


def body(random: Random, depth: int) -> str:
    return "".join(
        expand(random, "X", depth) + random.choice(["", "", " ", "\n", "\n  "])
        for _ in range(random.randint(1, 3))
    )


def control_whitespace(random: Random, source: str) -> str:
    source = re.sub(r"\{[%{#](?= )", lambda tag: tag[0] + random.choice(["", "", "-", "+"]), source)
    return re.sub(
        r"(?<= )[%}#]\}", lambda tag: random.choice(["", "", "-", "+" * (tag[0] != "}}")]) + tag[0], source
    )


def template(random: Random) -> str:
    if random.random() < 0.6:
        return PREAMBLE + "{{ " + expand(random, random.choice("IFBSSSLLDA"), random.randint(1, 3)) + " }}"
    source = body(random, random.randint(1, 3))
    if random.random() < 0.7:
        return PREAMBLE + source
    options = ", ".join(f'"{name}": true' for name in OPTIONS if random.random() < 0.5)
    return f"#jinja2: {{{options}}}\n{PREAMBLE}{control_whitespace(random, source)}"
