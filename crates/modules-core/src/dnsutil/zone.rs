//! Reading a zone file.

use brine_runtime::prelude::*;

use crate::text_file::read_text;

/// Salt gives no longer time than this.
const WEEK: u64 = 7 * 86_400;

/// Returns the directives, the start of authority and the records of a zone file, or of the text `zone`.
///
///     salt '*' dnsutil.parse_zone /etc/bind/db.example.com
#[function]
pub(super) fn parse_zone(zonefile: Option<&str>, zone: Option<String>) -> Result<Value> {
    let text = zonefile.and_then(|path| read_text(path).ok()).or(zone);
    let Some(text) = text.filter(|text| !text.is_empty()) else {
        return Ok("Error: Zone data was not found".into());
    };
    let (zone, mut owner) = (Dict::new(), String::new());
    for entry in entries(&text) {
        let words: Vec<_> = entry.split_whitespace().collect();
        match words[..] {
            [] => {}
            [directive, value, ..] if let Some(name) = directive.strip_prefix('$') => {
                zone.insert(name, value)
            }
            _ => add_record(&zone, &mut owner, &words, !entry.starts_with([' ', '\t'])).ok_or_else(|| {
                Error::new(ErrorKind::Value, format!("Cannot read the zone's record '{}'", words.join(" ")))
            })?,
        }
    }
    Ok(zone.into())
}

/// The lines without their comments, with those between parentheses joined.
fn entries(text: &str) -> Vec<String> {
    let (mut entries, mut is_open) = (Vec::new(), false);
    let mut entry = String::new();
    for line in text.lines() {
        let mut is_quoted = false;
        for character in line.chars() {
            match character {
                ';' if !is_quoted => break,
                '(' | ')' if !is_quoted => is_open = character == '(',
                _ => entry.push(character),
            }
            is_quoted ^= character == '"';
        }
        if is_open { entry.push(' ') } else { entries.push(std::mem::take(&mut entry)) }
    }
    entries.push(entry);
    entries
}

/// A record that names no owner has that of the one before.
fn add_record(zone: &Dict, owner: &mut String, mut words: &[&str], starts_line: bool) -> Option<()> {
    let origin = zone.get("ORIGIN").map(|origin| origin.to_str());
    let expanded = |word: &str| origin.as_deref().filter(|_| word == "@").unwrap_or(word).to_owned();
    if starts_line && words.first() != Some(&"IN") {
        *owner = expanded(words.split_off_first()?);
        if let Some(origin) = origin.as_ref().filter(|origin| !owner.ends_with('.') && ***origin != **owner) {
            *owner = format!("{owner}.{origin}");
        }
    }
    let is_time = |word: &str| word.starts_with(|first: char| first.is_ascii_digit());
    let (before, rest) = words.split_at(words.iter().position(|word| *word != "IN" && !is_time(word))?);
    let time_to_live = before.iter().find(|word| is_time(word));
    let append = |kind: &str, item: Value| {
        let items = zone.get(kind).and_then(|items| items.as_list().cloned()).unwrap_or_default();
        items.push(item);
        zone.insert(kind, items);
    };
    match *rest {
        ["SOA", source, contact, serial, refresh, retry, expire, minimum] => zone.update(&dict! {
            "ORIGIN" => &*owner,
            "NETWORK" => "IN",
            "SOURCE" => expanded(source),
            "CONTACT" => contact.replacen('.', "@", 1),
            "SERIAL" => serial,
            "REFRESH" => seconds(refresh)?,
            "RETRY" => seconds(retry)?,
            "EXPIRE" => seconds(expire)?,
            "MINTTL" => seconds(minimum)?,
        }),
        ["NS", server] => append("NS", expanded(server).into()),
        ["MX", priority, host] => {
            append("MX", dict! { "priority" => priority, "host" => expanded(host) }.into())
        }
        ["SOA" | "NS" | "MX", ..] | [] | [_] => return None,
        [kind, ref data @ ..] => {
            let records = zone.get(kind).and_then(|records| records.as_dict().cloned()).unwrap_or_default();
            let target = expanded(&data.join(" "));
            match time_to_live.filter(|_| matches!(kind, "A" | "AAAA")) {
                Some(time) => records.insert(&*owner, dict! { "TARGET" => target, "TTL" => *time }),
                None => records.insert(&*owner, target),
            }
            zone.insert(kind, records);
        }
    }
    Some(())
}

/// A time such as `3600` or `1h30m`.
fn seconds(time: &str) -> Option<u64> {
    let mut total = 0_u64;
    for part in time.to_ascii_lowercase().split_inclusive(char::is_alphabetic) {
        let count = part.trim_end_matches(char::is_alphabetic);
        let unit = match &part[count.len()..] {
            "" | "s" => 1,
            "m" => 60,
            "h" => 3600,
            "d" => 86_400,
            "w" => WEEK,
            _ => return None,
        };
        total = total.saturating_add(count.parse::<u64>().ok()?.saturating_mul(unit));
    }
    Some(total.min(WEEK))
}
