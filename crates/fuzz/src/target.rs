//! An expression, a delimiter, and the node groups `a` and `b`.

use brine_target::{KINDS, Subject};
use brine_value::{Data, Value, dict, list};

use crate::{Target, accepted, fields, options_and_text, seed};

pub const TARGET: Target = Target { name: "target", run, seeds };

const EXPRESSIONS: [&str; 8] = [
    "web[0-9]*",
    "web1,db?",
    "a",
    "net:eth0:*",
    "192.0.2.0/255.255.255.0",
    "G@os:deb* and not ( L@a,web1 or E@w.b\\d ) and N@a",
    "S@2001:db8::/32 or I@roles:web or J|@net|eth0|^1",
    "P@users:name:(ann|bob) not N@b",
];

fn run(input: &[u8]) -> bool {
    let (options, text) = options_and_text(input);
    let [expression, delimiter, a, b] = fields(&text);
    let words = |text: &str| Data::list(text.split(' '));
    let expression = if options < 128 { expression.into() } else { words(expression) };
    let nodegroups = Data::map([("a", a.into()), ("b", words(b))]);
    let grains = dict! {
        "os" => "Debian", "roles" => list!["web", 1, Value::None], "net" => dict! { "eth0" => "1:é", 2 => true },
        "users" => list![dict! { "name" => "ann" }], "ipv4" => list!["192.0.2.7"], "ipv6" => list!["2001:db8::1"],
    };
    let subject = Subject { id: "web1", grains: &grains, pillar: &|| Ok(grains.clone()) };
    let kind = KINDS[usize::from(options) % KINDS.len()];
    let parsed = brine_target::Target::parse(kind, &expression, delimiter, &nodegroups);
    accepted(parsed.and_then(|target| target.matches(&subject)))
}

fn seeds() -> Vec<Vec<u8>> {
    let each = |kind| EXPRESSIONS.map(|text| seed(kind, format!("{text}\0:\0web* or N@b\0db1 db2")));
    (0..KINDS.len() as u8).flat_map(each).collect()
}
