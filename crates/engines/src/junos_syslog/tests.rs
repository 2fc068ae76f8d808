use std::net::IpAddr;
use std::time::Duration;

use brine_value::{Data, json};
use fastrand::Rng;
use tokio::time::Instant;

use super::line::{Line, decode, parse};
use super::{Selection, Throttle};
use crate::Options;

fn options(text: &str) -> Options {
    Options::new(&brine_yaml::load(text).unwrap().freeze().unwrap()).unwrap()
}

fn address(last: u8) -> IpAddr {
    IpAddr::from([192, 0, 2, last])
}

#[test]
fn tags_and_data_are_salts() {
    let recorded = json::load(include_str!("../../tests/junos_syslog.json")).unwrap().freeze().unwrap();
    let list = |name| recorded.get(name).and_then(Data::as_list).unwrap();
    let mut heard = Vec::new();
    for pair in list("lines") {
        let [text, expected] = pair.as_list().unwrap() else { panic!("{pair}") };
        // Salt drops a message of two lines.
        if text.as_str().unwrap().ends_with("lines\nof text") {
            continue;
        }
        let data = parse(text.as_str().unwrap()).map(|line| line.to_data(address(1), "NOW"));
        assert_eq!(data.clone().unwrap_or_default().thaw(), expected.thaw(), "{text}");
        heard.extend(data);
    }
    assert!(heard.len() > 10);
    for pair in list("selections") {
        let [given, expected] = pair.as_list().unwrap() else { panic!("{pair}") };
        let selection = Selection::read(&mut Options::new(given).unwrap()).unwrap();
        assert_eq!(&Data::list(heard.iter().filter_map(|data| selection.tag(data))), expected, "{given}");
    }
}

#[test]
fn each_of_a_devices_formats_names_the_same_host_and_event() {
    let forms: [(&[u8], &str); 7] = [
        (b" 2026 r1 mgd[7]: UI_COMMIT: done", "done"),
        (b".123 r1 mgd[7]: UI_COMMIT: done", "done"),
        (b".123 2026  r1 mgd[7]: UI_COMMIT: done", "done"),
        (b" r1 mgd[7]: %DAEMON-5-UI_COMMIT: done", "done"),
        (b" r1 mgd[7]: %CHANGE-LOG-6-UI_COMMIT: done", "done"),
        (b" r1 mgd[7]: UI_COMMIT: Z\xfcrich, Z\xc3\xbcrich", "Zürich, Zürich"),
        (b" r1 mgd[7]: UI_COMMIT: (comment: one\ntwo)\n", "(comment: one\ntwo)"),
    ];
    for (rest, message) in forms {
        let text = decode(&[b"<189>Mar  3 10:15:02", rest].concat());
        let line = parse(&text).unwrap();
        assert_eq!(
            (line.hostname, line.daemon, line.event, line.message),
            ("r1", "mgd", "UI_COMMIT", message)
        );
    }
    assert_eq!(parse("<189>Mar  3 10:15:02 2026 mgd[7]: UI_COMMIT: done").unwrap().hostname, "2026");
}

fn text_of(rng: &mut Rng, alphabet: &str, longest: usize) -> String {
    let alphabet: Vec<_> = alphabet.chars().collect();
    (0..rng.usize(1..=longest)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
}

/// A line in each form, read back as it was written, and then damaged.
#[test]
fn any_line_is_read_back_and_no_damage_reaches_a_tag() {
    let (mut rng, mut survivors) = (Rng::with_seed(5424), 0);
    for _ in 0..3000 {
        let (priority, pid) = (rng.u8(..=191), rng.u32(..).to_string());
        let hostname = &format!("r{}", text_of(&mut rng, "ab1-_.", 9));
        let daemon = &format!("d{}", text_of(&mut rng, "mgd/-_.", 9));
        let event = &text_of(&mut rng, "UI_COMT2", 12);
        let message = &format!("m{}", text_of(&mut rng, "aé :[]\"\\<>-/{%", 30));
        let elements =
            ["-", "[a@1]", r#"[junos@2636.1 user="a \"]\" b" path="c\\"][x y="\]"]"#][rng.usize(..3)];
        for raw in [
            &format!("<{priority}>Mar  3 10:15:02 {hostname} {daemon}[{pid}]: {event}: {message}"),
            &format!(
                "<{priority}>1 2026-03-03T10:15:06.1Z {hostname} {daemon} {pid} {event} {elements} {message}"
            ),
            &format!("<{priority}>1 - {hostname} {daemon} {pid} - {elements} \u{feff}{event}: {message}\n"),
        ] {
            assert_eq!(
                parse(raw),
                Some(Line { priority, hostname, daemon, pid: Some(&pid), event, message, raw })
            );
            let mut damaged: Vec<_> = raw.chars().collect();
            let start = rng.usize(..damaged.len());
            let end = damaged.len().min(start + rng.usize(..20));
            damaged.splice(start..end, text_of(&mut rng, "é\0\n /:[]\"\\<>-9*", 3).chars());
            if let Some(line) = parse(&String::from_iter(damaged)) {
                let is_one_part =
                    |part: &str| !part.is_empty() && !part.contains(['/', '*', ' ', '\0', '\n']);
                assert!(is_one_part(line.hostname) && is_one_part(line.event), "{line:?}");
                survivors += 1;
            }
        }
    }
    assert!((1000..8000).contains(&survivors), "{survivors}");
}

#[test]
fn a_flooding_sender_leaves_room_for_others() {
    let mut throttle = Throttle::read(&mut options("{sender_rate: 3, total_rate: 5}")).unwrap();
    let start = Instant::now();
    let mut admitted = |last, now| (0..100).filter(|_| throttle.admits(address(last), now)).count();
    assert_eq!([1, 2, 3].map(|last| admitted(last, start)), [3, 2, 0]);
    assert_eq!(admitted(3, start + Duration::from_secs(1)), 3);
}

#[test]
fn a_wrong_option_is_named() {
    for name in ["address: router", "port: 70000", "sender_rate: 0", "event: {a: b}"] {
        let error = super::read(&mut options(name)).err().unwrap();
        assert!(error.message().contains(name.split(':').next().unwrap()), "{error}");
    }
}
