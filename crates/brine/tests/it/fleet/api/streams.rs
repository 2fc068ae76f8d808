//! `/events` and `/ws`.

use super::http::{Response, WEBSOCKET};
use super::{at, local};
use crate::fleet::rig::{Fleet, parse};

fn ready(mut socket: Response) -> Response {
    assert_eq!(socket.header("sec-websocket-accept"), Some("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
    socket.say("websocket client ready");
    assert_eq!(socket.hear().unwrap(), "server received message");
    socket
}

#[test]
fn a_stream_carries_what_its_user_may_see_until_the_logout() {
    let (mut fleet, http) = Fleet::with_api("", "");
    fleet.add(&[("a", ""), ("b", "")]);
    let (ada, bob) = (http.ada(), format!("X-Auth-Token: {}", http.token("bob", "builder", "")));
    let mut limited = http.send("GET /events", &bob, "");
    let mut plain = ready(http.send("GET /ws", &format!("{ada}\n{WEBSOCKET}"), ""));
    let mut digest = ready(http.send("GET /ws?format_events", &format!("{ada}\n{WEBSOCKET}"), ""));

    assert_eq!(http.send("POST /", &ada, &local("a", "grains.items")).status, 200);
    let mut events =
        std::iter::from_fn(|| plain.hear()).map(|text| parse(text.strip_prefix("data: ").unwrap()));
    let returned = events.find(|event| at(event, "tag").to_string().ends_with("/ret/a")).unwrap();
    let job = format!("jobs/{}", at(&returned, "data/jid"));
    let mut next = |path: &str| at(&parse(&digest.hear().unwrap()), path).to_string();
    assert_eq!(next(&format!("{job}/state")), "running");
    assert_eq!(next(&format!("{job}/state")), "complete");
    assert_eq!(next("minions/0/grains/id"), "a");

    fleet.salt("b test.echo theirs");
    fleet.salt("a test.echo ours");
    let first =
        std::iter::from_fn(|| limited.next_event()).find_map(|event| at(&event, "data").get("return"));
    assert_eq!(first.unwrap().to_string(), "ours");

    for header in [ada, bob] {
        assert_eq!(http.send("POST /logout", &header, "").status, 200);
    }
    // Each read fails if nothing comes for long.
    while limited.next_event().is_some() {}
    while plain.hear().is_some() {}
}

#[test]
fn stalled_streams_hold_up_nothing_and_miss_nothing() {
    const EVENTS: usize = 60;
    let (mut fleet, http) = Fleet::with_api("", "");
    fleet.add(&[("a", "")]);
    let ada = http.ada();
    let mut stalled: Vec<_> = (0..3).map(|_| http.send("GET /events", &ada, "")).collect();
    let mut reading = http.send("GET /events", &ada, "");
    let next_hook = |stream: &mut Response| {
        let mut tags = std::iter::from_fn(|| stream.next_event()).map(|event| at(&event, "tag").to_string());
        tags.find_map(|tag| tag.strip_prefix("salt/netapi/hook/")?.parse::<usize>().ok())
    };
    // Each event holds this twice, so together they are more than every buffer on the way takes.
    let filler = format!("\"{}\"", "x".repeat(150_000));
    for number in 0..EVENTS {
        assert_eq!(http.send(&format!("POST /hook/{number}"), &ada, &filler).status, 200);
        assert_eq!(next_hook(&mut reading), Some(number));
    }
    assert_eq!(http.send("POST /", &ada, &local("a", "test.ping")).text(), r#"{"return": [{"a": true}]}"#);
    for number in 0..EVENTS {
        assert_eq!(next_hook(&mut stalled[0]), Some(number));
    }

    // A long listing goes to its caller, and not into the history of events.
    let text = "x".repeat(5000);
    fleet.salt(&format!("a test.echo {text}"));
    assert!(http.send("GET /jobs", &ada, "").text().contains(&text));
    let mut events = std::iter::from_fn(|| reading.next_event()).map(|event| at(&event, "data"));
    let listed =
        events.find_map(|data| data.get("return").filter(|_| at(&data, "fun") == "runner.jobs.list_jobs"));
    assert_eq!(listed.unwrap(), "VALUE_TRIMMED");
}
