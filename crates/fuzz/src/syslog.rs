//! One datagram.

use std::net::Ipv4Addr;

use brine_engines::syslog_line::{decode, parse};
use brine_protocol::Event;
use brine_value::json;

use crate::{Target, accepted};

pub const TARGET: Target = Target { name: "syslog", run, seeds };

const STRUCTURED: &str =
    r#"<165>1 2026-03-03T10:15:02.1Z r1 mgd 7 UI_COMMIT [junos@2636 user="a\"]"][b] done"#;

fn run(datagram: &[u8]) -> bool {
    let text = decode(datagram);
    let Some(line) = parse(&text) else { return false };
    // These two make the usual tag, where a slash would let a sender choose its place.
    assert!(!line.hostname.contains('/') && !line.event.contains('/'), "{line:?}");
    let tag = format!("jnpr/syslog/{}/{}", line.hostname, line.event);
    accepted(Event::new(tag, line.to_data(Ipv4Addr::LOCALHOST.into(), "")).check_from("proxy"))
}

fn seeds() -> Vec<Vec<u8>> {
    let recorded = json::load(include_str!("../../engines/tests/junos_syslog.json")).expect("it is JSON");
    let cases = recorded.get("lines").and_then(|cases| cases.to_vec()).unwrap_or_default();
    let lines = cases.iter().filter_map(|case| Some(case.to_vec()?.first()?.to_string()));
    lines.chain([STRUCTURED.into()]).map(String::into_bytes).collect()
}
