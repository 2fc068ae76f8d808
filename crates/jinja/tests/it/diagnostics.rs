//! Places, hints and the map from output to source.

use brine_value::dict;

use crate::fixture::Fixture;

#[test]
fn an_error_shows_its_line_and_how_it_was_reached() {
    let library = "{% macro port(host) %}\n{{ [1,\n  host.prot] | join }}{% endmacro %}";
    let outer = "\n{% from 'library' import port %}\n{% set settings = {'port': 1} %}{{ port(settings) }}";
    let fixture = Fixture::with_files(dict! { "library" => library, "outer" => outer });
    assert_eq!(
        fixture.render("{% include 'outer' %}").err().unwrap().to_string(),
        "'dict object' has no attribute 'prot'
  at library:3
    |   host.prot] | join }}{% endmacro %}
  from outer:3
    | {% set settings = {'port': 1} %}{{ port(settings) }}
  from main:1
    | {% include 'outer' %}
  hint: did you mean 'port'?"
    );
}

#[test]
fn common_mistakes_get_a_hint() {
    let files = dict! { "library" => "{% set nginx = 1 %}", "needy" => "{{ setting }}" };
    let fixture = Fixture { variables: dict! { "grains" => dict! {} }, ..Fixture::with_files(files) };
    for (source, line, hint) in [
        ("{{ grain }}", 1, "did you mean 'grains'?"),
        ("{% set users = 1 %}\n{{ usres }}", 2, "did you mean 'users'?"),
        ("{% for i in [1] %}{% set found = 1 %}{% endfor %}{{ found }}", 1, "'found' is set in this file"),
        ("{% set setting = 1 %}{% import 'needy' as it %}", 1, "'with context'"),
        ("{% import 'library' as it %}{{ it.ngnix }}", 1, "did you mean 'nginx'?"),
        ("{{ grains.iteritems() }}", 1, "write 'items'"),
        ("{{ grains.os }}", 1, "use .get('os')"),
        ("{{ 1 | defualt }}", 1, "did you mean 'default'?"),
        ("{{ 1 is defnied }}", 1, "did you mean 'defined'?"),
        ("{{ 'a' | indent(widht=1) }}", 1, "did you mean 'width'?"),
        ("\n{% for a in b %}\n{% if a %}{% endif %}\n", 3, "the 'for' on line 2 is not closed"),
        ("{% if a %}\n{% endfi %}", 2, "did you mean 'endif'?"),
        ("{{ a\nb: c", 2, "the tag opened on line 1"),
        ("{{ f(1,\n2 }}", 2, "a bracket opened on line 1"),
        ("{{ 0644 }}", 1, "in quotes"),
        ("{% set a['b'] = 1 %}", 1, "update"),
        ("{% for key, value in {'abc': 1} %}{% endfor %}", 1, ".items()"),
    ] {
        let error = fixture.render(source).err().expect(source);
        assert!(error.hint().is_some_and(|given| given.contains(hint)), "{source}: {error}");
        assert_eq!(error.places()[0].line, line, "{source}");
    }
}

#[test]
fn loop_controls_need_a_loop() {
    for source in ["{% break %}", "{% for a in [] %}{% macro m() %}{% continue %}{% endmacro %}{% endfor %}"]
    {
        assert!(Fixture::default().render(source).err().unwrap().message().contains("loop"));
    }
}

#[test]
fn output_lines_lead_back_to_their_source() {
    let files =
        dict! { "part" => "{# note #}\nb\nc", "library" => "\n{% macro m() -%}\nd\ne\n{%- endmacro %}" };
    let source = "{% from 'library' import m -%}\n{% for _ in 'xy' -%}\na\n{% endfor -%}\n\
                  {% include 'part' %}\n  {{ m() | indent(2) }}\n{{ 'f\\ng' }}\n{% filter upper %}h\ni{% endfilter %}";
    let (text, lines) = Fixture::with_files(files).render(source).unwrap();
    let mapped = (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty());
    let mapped: Vec<_> =
        mapped.map(|(number, line)| format!("{}@{}", line.trim(), lines.place(number).unwrap())).collect();
    assert_eq!(
        mapped.join(" "),
        "a@main:3 a@main:3 b@part:2 c@part:3 d@library:3 e@library:4 f@main:7 g@main:7 H@main:8 I@main:9"
    );
}
