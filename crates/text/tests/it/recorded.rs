//! Replays `answers.jsonl`, which `record_python.py` writes.

use brine_text::codec::Codec;
use brine_text::hash::{Algorithm, from_hex, to_hex};
use brine_text::ip::{self, Class, Interface};
use brine_text::regex::{self, Flags, Regex};
use brine_text::{base64, diff, format, glob, lines, number, path, shell, version};
use brine_value::{Result, Value, args, dict, json, list};

#[test]
fn answers_equal_pythons() {
    let mut mismatches = Vec::new();
    for line in include_str!("answers.jsonl").lines() {
        let [name, arguments, expected] = &json::load(line).unwrap().to_vec().unwrap()[..] else {
            panic!("{line}")
        };
        let actual = answer(name.as_str().unwrap(), &arguments.to_vec().unwrap())
            .unwrap_or_else(|error| dict! { "error" => error.message() }.into());
        if actual != *expected {
            mismatches.push(format!("{name}{arguments}: {actual:?}, but Python gives {expected:?}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

fn answer(name: &str, arguments: &[Value]) -> Result<Value> {
    let text = |index: usize| arguments[index].as_str().unwrap();
    let pattern = || Regex::new(text(0), Flags::NONE);
    Ok(match name {
        "matches" => matches(&pattern()?, text(1))?,
        "replace" => pattern()?.replace(text(2), text(1), 0).map(|(new, count)| list![new, count])?.into(),
        "split" => pattern()?.split(text(1), 0)?.into(),
        "escape" => regex::escape(text(0)).into(),
        "diff" => {
            let spread = |index| text(index).chars().flat_map(|c| [c, '\n']).collect::<String>();
            diff::unified(&spread(0), &spread(1), "a", "b", arguments[2].as_int().unwrap() as usize).into()
        }
        "fnmatch" => glob::matches(text(0), text(1)).into(),
        "shell" => list![shell::split(text(0))?, shell::quote(text(0))].into(),
        "paths" => paths(text(0)),
        "lines" => list![lines::split(text(0), false), lines::split(text(0), true)].into(),
        "version" => (version::compare(text(0), text(1)) as i32).into(),
        "base64" => to_hex(&base64::decode(text(0))?).into(),
        "hash" => {
            let algorithm = Algorithm::from_name(text(0)).unwrap();
            list![algorithm.hex_of_reader(&b"text"[..]).unwrap(), to_hex(&algorithm.hmac(b"key", b"text"))]
                .into()
        }
        "format" => format::format_value(&arguments[0], text(1))?.into(),
        "percent" => format::percent(text(0), &arguments[1])?.into(),
        "braces" => {
            format::format(text(0), &args!["é", 3; "k" => "v", "d" => dict! {"a" => 1}, "l" => list![1, 2]])?
                .into()
        }
        "number" => match arguments[1].as_int() {
            Some(base) => number::parse_int(text(0), base as u32).map(|int| int.repr()).into(),
            None => number::parse_float(text(0)).map(brine_value::float_repr).into(),
        },
        "interface" => Interface::parse(text(0)).map(interface).into(),
        "decode" => Codec::from_name(text(1))?.decode(&from_hex(text(0)).unwrap(), text(2))?.into(),
        "encode" => to_hex(&Codec::from_name(text(1))?.encode(text(0), text(2))?).into(),
        _ => panic!("no function {name}"),
    })
}

fn matches(regex: &Regex, text: &str) -> Result<Value> {
    let describe = |found: regex::Match| {
        let description = list![found.start(), found.as_str()];
        found.groups().into_iter().for_each(|group| description.push(group));
        description
    };
    let all: Vec<_> = regex.find_all(text)?.into_iter().map(describe).collect();
    Ok(list![all, regex.match_start(text)?.is_some(), regex.full_match(text)?.is_some()].into())
}

fn paths(text: &str) -> Value {
    let pair = |(first, second): (&str, &str)| list![first, second];
    let relative = path::relative(&format!("/{text}"), "/a/b");
    list![
        path::normalize(text),
        pair(path::split(text)),
        pair(path::split_extension(text)),
        path::join(text, "x"),
        relative
    ]
    .into()
}

fn interface(parsed: Interface) -> Value {
    let hosts: Vec<_> = parsed.hosts().take(4).map(ip::to_text).collect();
    let classes = [Class::Private, Class::Reserved, Class::Multicast, Class::LinkLocal];
    let classes = classes.map(|class| class.contains(parsed.address)).to_vec();
    list![
        parsed.to_string(),
        parsed.network().to_string(),
        ip::to_text(parsed.netmask()),
        parsed.size(),
        hosts,
        classes
    ]
    .into()
}
