//! The grammar of compound targets, their limits, and what they read.

use brine_target::{KINDS, Subject, Target};
use brine_value::{Data, ErrorKind, Result, bail, dict};
use fastrand::Rng;

fn matches(kind: &str, expression: &str, nodegroups: &Data) -> Result<bool> {
    let grains = dict! { "os" => "Debian", "roles" => vec!["web"], "ipv4" => vec!["192.0.2.7"] };
    let subject = Subject { id: "web1", grains: &grains, pillar: &|| bail!(Render, "The pillar was read") };
    Target::parse(kind, &expression.into(), ":", nodegroups)?.matches(&subject)
}

fn compound(expression: &str) -> Result<bool> {
    matches("compound", expression, &Data::None)
}

/// A random expression with its truth. `level` is 0 for an `or`, 1 for an `and` and 2 for an operand.
fn generate(rng: &mut Rng, level: u8, depth: u8) -> (String, bool) {
    const TERMS: &[(&str, bool)] = &[
        ("web*", true),
        ("db*", false),
        ("G@os:deb*", true),
        ("G@roles:db", false),
        ("L@a,web1", true),
        ("E@eb", false),
        ("S@192.0.2.0/24", true),
        ("P@os:ubuntu", false),
    ];
    if level < 2 {
        let (texts, truths): (Vec<_>, Vec<_>) =
            (0..rng.u8(1..4)).map(|_| generate(rng, level + 1, depth)).unzip();
        return match level {
            0 => (texts.join(" or "), truths.contains(&true)),
            _ => (texts.join(" and "), !truths.contains(&false)),
        };
    }
    match rng.u8(..if depth < 3 { 5 } else { 3 }) {
        3 => {
            let (text, truth) = generate(rng, 2, depth + 1);
            (format!("not {text}"), !truth)
        }
        4 => {
            let (text, truth) = generate(rng, 0, depth + 1);
            (format!("( {text} )"), truth)
        }
        _ => rng.choice(TERMS).map(|&(text, truth)| (text.to_owned(), truth)).unwrap(),
    }
}

#[test]
fn operators_bind_as_in_python_and_a_nodegroup_is_one_operand() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let (text, truth) = generate(&mut rng, 0, 0);
        assert_eq!(compound(&text).unwrap(), truth, "{text}");
        let nodegroups = Data::map([("group", format!("{text} or db*"))]);
        assert_eq!(matches("compound", "not N@group", &nodegroups).unwrap(), !truth, "{text}");
    }
}

#[test]
fn any_text_gives_an_answer_or_names_its_mistake() {
    const PIECES: &[&str] = &[
        " ", " ", "and", "or", "not", "(", ")", "G", "P", "N", "S", "E", "L", "@", "é", ":", "*", "[", "/",
        "os", "1",
    ];
    let mut rng = Rng::with_seed(2);
    for _ in 0..3000 {
        let text: String = (0..rng.u8(..12)).filter_map(|_| rng.choice(PIECES).copied()).collect();
        let kind =
            rng.choice(KINDS.iter().filter(|kind| !kind.starts_with("pillar")).collect::<Vec<_>>()).unwrap();
        if let Err(error) = matches(kind, &text, &Data::None) {
            assert_eq!(error.kind(), ErrorKind::Invocation, "{kind} {text}: {error}");
        }
    }
}

#[test]
fn the_pillar_is_read_only_when_the_answer_depends_on_it() {
    assert!(compound("web* or I@a:b").unwrap());
    assert!(!compound("db* and I@a:b").unwrap());
    assert_eq!(compound("web* and I@a:b").unwrap_err().message(), "The pillar was read");
}

#[test]
fn nesting_and_expansion_are_bounded() {
    assert_eq!(compound(&"( ".repeat(50_000)).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(compound(&"not ".repeat(50_000)).unwrap_err().kind(), ErrorKind::Limit);

    let cycle = Data::map([("a", "N@b"), ("b", "web1 or N@a")]);
    assert!(matches("nodegroup", "a", &cycle).unwrap_err().message().contains("illegal nested nodegroup"));

    let message = |target: String| compound(&target).unwrap_err().message().to_owned();
    assert!(message("E@a or ".repeat(10_001) + "x").contains("10000 regular expressions"));
    assert!(message(format!("E@a or E@{}", "a".repeat(1 << 20))).contains("1 MiB"));
    assert_eq!(matches("pcre", &"a".repeat(2 << 20), &Data::None).unwrap_err().kind(), ErrorKind::Limit);

    let fan_out = Data::map([("a", "N@b or ".repeat(1000) + "x"), ("b", "x or ".repeat(1000) + "x")]);
    assert_eq!(matches("nodegroup", "a", &fan_out).unwrap_err().kind(), ErrorKind::Limit);
}
