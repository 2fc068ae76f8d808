//! Cron strings and dates, against what `record_times.py` recorded.

use std::iter::successors;

use brine_schedule::{Cron, Phrase};
use brine_value::{Value, json};
use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::TimeZone;

fn in_utc(reading: &Value) -> Timestamp {
    format!("{reading}Z").parse().unwrap()
}

/// Each row's kind, text, starting time and answers.
fn rows() -> impl Iterator<Item = Vec<Value>> {
    include_str!("../times.jsonl").lines().map(|line| json::load(line).unwrap().to_vec().unwrap())
}

#[test]
fn times_are_those_of_croniter_and_dateutil() {
    for row in rows() {
        let (text, start, zone) = (row[1].to_str(), in_utc(&row[2]), &TimeZone::UTC);
        let times: Vec<_> = match row[0].as_str() {
            Some("cron") => {
                let cron = Cron::parse(&text).ok();
                successors(Some(start), |time| cron.as_ref()?.next_after(*time, zone))
                    .skip(1)
                    .take(4)
                    .collect()
            }
            _ => Phrase::parse(&text).and_then(|phrase| phrase.as_of(start, zone)).into_iter().collect(),
        };
        assert_eq!(
            times,
            row[3].to_vec().unwrap().iter().map(in_utc).collect::<Vec<_>>(),
            "{text} from {start}"
        );
    }
}

#[test]
fn an_offset_in_a_date_is_honoured() {
    for text in
        ["2030-01-02T15:00:00Z", "2030-01-02 17:30+02:30", "Jan 2 2030 10am -0500", "2030-01-02 3pm UTC"]
    {
        let time =
            Phrase::parse(text).unwrap().next_after(Timestamp::UNIX_EPOCH, &super::simulation::new_york());
        assert_eq!(time, "2030-01-02T15:00:00Z".parse().ok(), "{text}");
    }
}

#[test]
fn mangled_text_is_refused_or_gives_a_later_time() {
    let (mut rng, zone) = (Rng::with_seed(3), super::simulation::new_york());
    let marks: Vec<_> = "0123456789*/-,#lw:+. é".chars().collect();
    for row in rows().flat_map(|row| [row.clone(), row.clone(), row]) {
        let (mut text, start): (Vec<_>, _) = (row[1].to_str().chars().collect(), in_utc(&row[2]));
        for _ in 0..rng.u8(1..4) {
            text.insert(rng.usize(..=text.len()), marks[rng.usize(..marks.len())]);
        }
        let text = String::from_iter(text);
        let by_cron = Cron::parse(&text).ok().and_then(|cron| cron.next_after(start, &zone));
        let by_phrase = Phrase::parse(&text).and_then(|phrase| phrase.next_after(start, &zone));
        assert!(by_cron.into_iter().chain(by_phrase).all(|time| time > start), "{text}");
    }
}
