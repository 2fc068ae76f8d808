//! Runaway templates meet a stated limit.

use brine_value::{ErrorKind, dict};

use crate::fixture::{Fixture, on_job_stack};

fn assert_limited(source: &str, words: &str) {
    let files = dict! {
        "includes" => "{% include 'includes' %}",
        "imports" => "{% import 'imports' as again %}",
        "extends" => "{% extends 'extends' %}",
    };
    let error = Fixture::with_files(files).render(source).err().expect(words);
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    assert!(error.message().contains(words), "{error}");
}

#[test]
fn recursion_is_bounded() {
    on_job_stack(|| {
        let (opening, closing) = ("{% if 1 %}".repeat(90), "{% endif %}".repeat(90));
        let chain = " + 1".repeat(490);
        for source in [
            "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
            "{% include 'includes' %}",
            "{% import 'imports' as it %}",
            "{% extends 'extends' %}",
            "{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}",
            "{% block b %}{{ self.b() }}{% endblock %}",
            &format!("{{% macro m() %}}{opening}{{{{ m(){chain} }}}}{closing}{{% endmacro %}}{{{{ m() }}}}"),
        ] {
            assert_limited(source, "maximum recursion depth");
        }
        let deep = "{% macro m(n) %}{{ m(n - 1) if n else 'end' }}{% endmacro %}{{ m(190) }}";
        assert_eq!(Fixture::default().render(deep).unwrap().0, "end");
    });
}

#[test]
fn nesting_in_the_source_is_bounded() {
    on_job_stack(|| {
        for opening in ["(", "[", "-", "not ", "f(", "a[", "1 if 1 else ", "a is b ("] {
            assert_limited(&format!("{{{{ {}", opening.repeat(10_000)), "nested more than 100");
        }
        assert_limited(&"{% if 1 %}".repeat(10_000), "nested more than 100");
        for link in [" + 1", " or 1", ".a", "[0]", " | abs", "()", " if 1"] {
            assert_limited(&format!("{{{{ a{} }}}}", link.repeat(10_000)), "more than 500 operations");
        }
    });
}

#[test]
fn giant_values_are_refused() {
    assert_limited("{{ range(10 ** 12) }}", "Range too big");
    assert_limited("{{ 'x' * 10 ** 12 }}", "256 MiB");
    assert_limited("{{ [0] * 10 ** 30 }}", "10000000 items");
    assert_limited("{{ 9 ** (9 ** 9) }}", "65536 bits");
    assert_limited("{{ 'a\nb' | indent(10 ** 12) }}", "256 MiB");
    assert_limited("{{ [1] | batch(10 ** 12, 0) }}", "10000000 items");
}

#[test]
fn growth_in_a_loop_is_bounded() {
    let doubling = |first: &str, operator: &str| {
        format!(
            "{{% set it = namespace(v={first}) %}}\
             {{% for _ in range(99) %}}{{% set it.v = it.v {operator} it.v %}}{{% endfor %}}"
        )
    };
    assert_limited(&doubling("'x'", "~"), "256 MiB");
    assert_limited(&doubling("'x'", "+"), "256 MiB");
    assert_limited(&doubling("[1]", "+"), "10000000 items");
    assert_limited(&doubling("3", "*"), "65536 bits");
}

#[test]
fn a_long_chain_of_objects_is_freed_without_recursion() {
    let chain =
        "{% set it = namespace(v=1) %}{% for _ in range(50000) %}{% set it.v = joiner(it.v) %}{% endfor %}";
    assert_eq!(Fixture::default().render(chain).unwrap().0, "");
}

#[test]
fn a_long_render_can_be_cancelled() {
    let fixture = Fixture { checks_left: Some(3).into(), ..Fixture::default() };
    let endless = "{% set items = [1] %}{% for item in items %}{% do items.append(item) %}{% endfor %}";
    assert_eq!(fixture.render(endless).err().map(|error| error.kind()), Some(ErrorKind::Cancelled));
}
