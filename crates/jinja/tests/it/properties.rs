//! Whatever the source, compiling and rendering end in text or an error, and leave nothing behind.

use std::rc::Rc;

use brine_value::{Object, Value, dict};
use fastrand::Rng;

use crate::fixture::{Fixture, on_job_stack};
use crate::recorded;

const FRAGMENTS: &str = "{{ }} {% %} {# #} - + \n \r\n \t ( ) [ ] { } , : . | ~ * ** / // % = == < ' \" \\ # ## \
    é « \u{85} 0 1 -1 0x 1e 1.5 _ 9223372036854775807 a given none '' 'é' [] {} in is not if else endif for endfor \
    set endset macro endmacro call raw endraw block loop range";

const VALUES: &[&str] = &[
    "none",
    "true",
    "0",
    "-1",
    "3",
    "2.5",
    "1e308",
    "9223372036854775807",
    "(-9223372036854775807 - 1)",
    "(10 ** 30)",
    "''",
    "'é b\n<c>'",
    "'0.a'",
    "'upper'",
    "'a'.encode()",
    "[]",
    "[1, 'a', none]",
    "[[1, 2], [3]]",
    "(1,)",
    "{}",
    "{'a': 1}",
    "range(3)",
    "nope",
    "([1] | select)",
    "namespace(a=1)",
    "range",
];

const FILTERS: &str = "abs attr batch capitalize center default dictsort escape filesizeformat first float \
    forceescape format groupby indent int items join last length list lower map max min pprint random reject \
    rejectattr replace reverse round safe select selectattr slice sort string striptags sum title tojson trim \
    truncate unique upper urlencode urlize wordcount wordwrap xmlattr";

#[test]
fn damaged_templates_fail_with_a_place_and_no_panic() {
    on_job_stack(|| {
        let (mut random, fragments) =
            (Rng::with_seed(1), FRAGMENTS.split(' ').chain([" "]).collect::<Vec<_>>());
        for case in recorded::cases() {
            let (fixture, original) = (recorded::fixture(&case), case.get("template").unwrap().to_str());
            for _ in 0..25 {
                let mut source: Vec<char> = original.chars().collect();
                for _ in 0..random.usize(1..4) {
                    let start = random.usize(..=source.len());
                    let end = (start + random.usize(..4)).min(source.len());
                    source.splice(start..end, random.choice(&fragments).unwrap().chars());
                }
                let source = String::from_iter(source);
                fixture.checks_left.set(Some(10));
                if let Err(error) = fixture.render(&source) {
                    assert!(!error.places().is_empty(), "{source:?} gave {error}");
                }
            }
        }
    });
}

#[test]
fn operators_and_filters_take_any_values_without_panic() {
    let (mut random, filters) = (Rng::with_seed(2), FILTERS.split(' ').collect::<Vec<_>>());
    for _ in 0..15_000 {
        let [a, b, c, d] = [(); 4].map(|()| *random.choice(VALUES).unwrap());
        let arguments = [b, c, d][..random.usize(..4)].join(", ");
        let operator = random.choice(["+", "-", "*", "/", "//", "%", "**", "~", "<", "==", "in"]).unwrap();
        let source = match random.u8(..8) {
            0 => format!("{{{{ {a} {operator} {b} }}}}"),
            1 => format!("{{{{ {a}[{b}:{c}:{d}] }}}}"),
            2 => format!("{{{{ {a}[{b}] }}}}"),
            3 => format!(
                "{{{{ {}({arguments}) | list }}}}",
                random.choice(["range", "dict", "lipsum"]).unwrap()
            ),
            _ => format!("{{{{ {a} | {}({arguments}) }}}}", random.choice(&filters).unwrap()),
        };
        if let Err(error) = Fixture::default().render(&source) {
            assert_eq!(error.places().len(), 1, "{source:?} gave {error}");
        }
    }
}

struct Marker;

impl Object for Marker {
    fn type_name(&self) -> &'static str {
        "Marker"
    }
}

#[test]
fn a_render_frees_what_it_held() {
    let library = "{% set kept = marker %}{% macro m() %}{{ kept }}{% endmacro %}{% do shared.append(m) %}";
    for source in [
        "{% macro m() %}{{ m }}{% endmacro %}",
        "{% macro m() %}{% set own = kept %}{% macro inner() %}{% endmacro %}{% endmacro %}{{ m() }}",
        "{% for i in [kept, kept] if i %}{{ loop.index }}{% break %}{% endfor %}",
        "{% for i in [kept, kept] %}{{ loop.index / 0 }}{% endfor %}",
        "{% for i in [[kept]] recursive %}{{ loop(i) if i is iterable }}{% endfor %}",
        "{% set space = namespace(kept=kept) %}{% set space.own = space %}",
        "{% set shared = [] %}{% import 'library' as library with context %}",
        "{% set own = self %}{% block b %}{% set block = self.b %}{% endblock %}",
    ] {
        let marker = Rc::new(Marker);
        let variables = dict! { "marker" => Value::Object(marker.clone()) };
        let source = format!("{{% set kept = marker %}}{source}");
        drop(Fixture { variables, ..Fixture::with_files(dict! { "library" => library }) }.render(&source));
        assert_eq!(Rc::strong_count(&marker), 1, "{source}");
    }
}
