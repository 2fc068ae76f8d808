//! What must hold for any input, and what is checked on the disk or at a limit.

use std::fs;

use brine_text::regex::{self, Flags, Regex};
use brine_text::{base64, diff, format, glob, shell};
use brine_value::{ErrorKind, Value, args, dict};
use fastrand::Rng;

/// Up to `most` of the space-separated `pieces`, run together.
fn text(rng: &mut Rng, pieces: &str, most: usize) -> String {
    let pieces: Vec<_> = pieces.split(' ').collect();
    (0..rng.usize(..=most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

#[test]
fn a_pattern_is_refused_at_once_or_runs() {
    let pieces = r"a é . \ \b \B \w \1 \x 1 0 ^ $ ( ) ) () (a) (? (?: (?= (?<= (?<! (?> (?P<n> (?P=n) (?(1) i - : | * + ? { } , [ ] #";
    let mut rng = Rng::with_seed(1);
    for _ in 0..5_000 {
        let pattern = text(&mut rng, pieces, 7);
        let Ok(regex) = Regex::new(&pattern, Flags::from_bits(rng.i64(..128))) else { continue };
        let subject = text(&mut rng, "a é \n 1", 5);
        let replaced =
            regex.replace(&subject, r"\g<0>", 0).unwrap_or_else(|error| panic!("{pattern}: {error}"));
        assert_eq!(replaced.0, subject, "{pattern}");
    }
}

#[test]
fn escaped_and_quoted_text_reads_back() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..300 {
        let word: String = (0..rng.usize(..8)).map(|_| rng.char('\0'..'\u{100}')).collect();
        assert!(
            Regex::new(&regex::escape(&word), Flags::VERBOSE).unwrap().full_match(&word).unwrap().is_some()
        );
        assert_eq!(shell::split(&shell::join([&word, &word])).unwrap(), [word.as_str(); 2]);
        assert_eq!(
            base64::decode(base64::encode_lines(word.repeat(20))).unwrap(),
            word.repeat(20).as_bytes()
        );
    }
}

#[test]
fn any_template_is_formatted_or_refused() {
    let pieces = r"{ { } } % % ( ) [ ] : ! . , _ * # - + < ^ = 0 1 a é s r d f g c x z \ \g<";
    let values = [Value::from(-12), 1.5e300.into(), f64::NAN.into(), "é".into(), dict! { "a" => 1 }.into()];
    let regex = Regex::new("(?P<a>.)", Flags::NONE).unwrap();
    let mut rng = Rng::with_seed(3);
    for _ in 0..5_000 {
        let (template, value) = (text(&mut rng, pieces, 6), &values[rng.usize(..values.len())]);
        let results = [
            format::percent(&template, value),
            format::format(&template, &args![value, value; "a" => value]),
            format::format_value(value, &template),
            regex.replace("é", &template, 0).map(|(text, _)| text),
        ];
        assert!(
            results
                .iter()
                .all(|result| result.as_ref().err().is_none_or(|error| !error.message().is_empty()))
        );
    }
}

#[test]
fn huge_widths_and_deep_patterns_meet_a_limit() {
    assert_eq!(format::percent("%999999999999s", &1.into()).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(
        format::format("{:.99999999999999999999f}", &args![1.0]).unwrap_err().kind(),
        ErrorKind::Limit
    );
    assert_eq!(Regex::new(&"(".repeat(100_000), Flags::NONE).unwrap_err().kind(), ErrorKind::Limit);
    assert_eq!(format::percent("%.70000f", &0.5.into()).unwrap().len(), 70_002);
}

fn patch(old: &str, diff: &str) -> String {
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let (mut new, mut position) = (String::new(), 0);
    for line in diff.split_inclusive('\n').skip(2) {
        let (mark, rest) = line.split_at(1);
        if mark == "@" {
            let span = rest.split(' ').nth(1).unwrap().trim_start_matches('-');
            let start = span.split(',').next().unwrap().parse::<usize>().unwrap()
                - usize::from(!span.ends_with(",0"));
            new += &old[position..start].concat();
            position = start;
        }
        if mark == " " || mark == "-" {
            assert_eq!(old[position], rest);
            position += 1;
        }
        if mark == " " || mark == "+" {
            new += rest;
        }
    }
    new + &old[position..].concat()
}

#[test]
fn a_diff_applied_to_the_old_text_gives_the_new() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..500 {
        let most = [5, 30, 400][rng.usize(..3)];
        let [old, new] = [(); 2].map(|()| text(&mut rng, "a\n a\n b\n c\n \n", most));
        assert_eq!(patch(&old, &diff::unified(&old, &new, "", "", rng.usize(..4))), new);
    }
}

#[test]
fn a_diff_past_the_step_limit_still_applies() {
    let numbered =
        |stride: usize| (0..100_000).map(|line| format!("{}\n", line * stride % 101)).collect::<String>();
    let (old, new) = (numbered(1), numbered(2));
    assert_eq!(patch(&old, &diff::unified(&old, &new, "", "", 3)), new);
}

#[test]
fn many_stars_do_not_take_exponential_time() {
    assert!(!glob::matches(&("*a".repeat(50) + "b"), &"a".repeat(500)));
}

#[test]
fn globs_expand_by_component_and_skip_hidden_names() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("d")).unwrap();
    for name in ["b.conf", "a.conf", ".c.conf", "d/e.conf"] {
        fs::write(root.path().join(name), "").unwrap();
    }
    let prefix = format!("{}/", root.path().display());
    let expand = |pattern| -> Vec<_> {
        glob::expand(format!("{prefix}{pattern}"))
            .iter()
            .map(|path| path.to_str().unwrap().replace(&prefix, ""))
            .collect()
    };
    assert_eq!(expand("*.conf"), ["a.conf", "b.conf"]);
    assert_eq!(expand(".*"), [".c.conf"]);
    assert_eq!(expand("*/e.conf"), ["d/e.conf"]);
    assert_eq!(expand("*/"), ["d/"]);
    assert!(expand("missing").is_empty());
}
