//! One syslog line, in the BSD form or that of RFC 5424.

use std::net::IpAddr;

use brine_value::Data;

const MAX_PRIORITY: u8 = 191;
const UNKNOWN_DAEMON: &str = "unknown";
const NO_EVENT: &str = "SYSTEM";
const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    pub priority: u8,
    pub hostname: &'a str,
    pub daemon: &'a str,
    pub pid: Option<&'a str>,
    pub event: &'a str,
    pub message: &'a str,
    pub raw: &'a str,
}

impl Line<'_> {
    pub fn to_data(&self, sender: IpAddr, received: &str) -> Data {
        let priority = i64::from(self.priority);
        let fields: [(&str, Data); 10] = [
            ("priority", priority.into()),
            ("severity", (priority % 8).into()),
            ("facility", (priority / 8).into()),
            ("timestamp", received.into()),
            ("hostname", self.hostname.into()),
            ("daemon", self.daemon.into()),
            ("message", self.message.into()),
            ("event", self.event.into()),
            ("raw", self.raw.into()),
            ("hostip", sender.to_string().into()),
        ];
        Data::map(fields.into_iter().chain(self.pid.map(|pid| ("pid", pid.into()))))
    }
}

/// UTF-8, with any other byte read as Latin-1, which is what a user's terminal may have sent the device.
pub fn decode(datagram: &[u8]) -> String {
    (datagram.utf8_chunks())
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().copied().map(char::from)))
        .collect()
}

pub fn parse(raw: &str) -> Option<Line<'_>> {
    let mut rest = Rest(raw);
    // A relay may put the device's address first.
    if rest.word(|c| c.is_ascii_digit() || c == '.').is_some() {
        rest.sign(':')?;
    }
    rest.sign('<')?;
    let priority = rest.digits()?.parse().ok().filter(|priority| *priority <= MAX_PRIORITY)?;
    rest.sign('>')?;
    let plain =
        Line { priority, hostname: "", daemon: UNKNOWN_DAEMON, pid: None, event: NO_EVENT, message: "", raw };
    match rest.0.strip_prefix("1 ") {
        Some(rest) => structured(rest, plain),
        None => traditional(rest, plain),
    }
}

fn traditional<'a>(mut rest: Rest<'a>, plain: Line<'a>) -> Option<Line<'a>> {
    rest.word(|c| c.is_ascii_alphabetic())
        .filter(|month| month.len() == 3 && month.starts_with(char::is_uppercase))?;
    rest.digits()?;
    rest.word(|c| c.is_ascii_digit() || c == ':')
        .filter(|time| time.split(':').map(str::is_empty).eq([false; 3]))?;
    if let Some(fraction) = rest.0.strip_prefix('.') {
        rest.0 = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
    }
    rest = rest.after_year().unwrap_or(rest);
    let hostname = rest.word(is_in_name)?;
    let mut after_daemon = rest;
    let Some((daemon, pid)) = after_daemon.daemon() else {
        return Some(Line { hostname, message: rest.message(), ..plain });
    };
    let (event, message) = split_event(after_daemon.message());
    // As in Salt, whose tags reactors match: without a pid, the event's name is lost.
    Some(Line { hostname, daemon, pid, event: pid.and(event).unwrap_or(NO_EVENT), message, ..plain })
}

fn structured<'a>(text: &'a str, plain: Line<'a>) -> Option<Line<'a>> {
    let mut parts = text.splitn(6, ' ');
    let mut field = |is_allowed: fn(char) -> bool| {
        let part = parts.next().filter(|part| !part.is_empty() && part.chars().all(is_allowed))?;
        Some(Some(part).filter(|part| *part != "-"))
    };
    field(|c| c.is_ascii_digit() || "-+:.TZ".contains(c))?;
    let hostname = field(|c| is_in_name(c) || c == ':')?.unwrap_or("-");
    let daemon = field(is_in_daemon)?.unwrap_or(UNKNOWN_DAEMON);
    let (pid, named) = (field(is_in_name)?, field(is_in_name)?);
    let message = Rest(after_elements(parts.next()?)?).message().trim_start_matches('\u{feff}');
    let (event, message) = if named.is_some() { (named, message) } else { split_event(message) };
    Some(Line { hostname, daemon, pid, event: event.unwrap_or(NO_EVENT), message, ..plain })
}

/// What follows the structured data, which is `-` or elements in brackets.
fn after_elements(text: &str) -> Option<&str> {
    let ends_here = |rest: &&str| rest.is_empty() || rest.starts_with(BLANKS);
    if !text.starts_with('[') {
        return text.strip_prefix('-').filter(ends_here);
    }
    let (mut characters, mut is_quoted) = (text.chars(), false);
    loop {
        match characters.next()? {
            '\\' if is_quoted => drop(characters.next()),
            '"' => is_quoted = !is_quoted,
            ']' if !is_quoted && !characters.as_str().starts_with('[') => {
                return Some(characters.as_str()).filter(ends_here);
            }
            _ => {}
        }
    }
}

fn split_event(message: &str) -> (Option<&str>, &str) {
    let is_word = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let named =
        message.split_once(": ").map(|(name, message)| (without_priority(name).unwrap_or(name), message));
    let named = named.filter(|(name, _)| is_word(name));
    named.map_or((None, message), |(name, message)| (Some(name), message))
}

/// With `explicit-priority`, a device writes `%FACILITY-SEVERITY-EVENT`.
fn without_priority(name: &str) -> Option<&str> {
    let (label, event) = name.strip_prefix('%')?.rsplit_once('-')?;
    let (facility, severity) = label.rsplit_once('-')?;
    (facility.chars().all(is_in_name) && matches!(severity.as_bytes(), [b'0'..=b'7'])).then_some(event)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-.".contains(c)
}

fn is_in_daemon(c: char) -> bool {
    is_in_name(c) || c == '/'
}

/// The text still to read. Blanks may come before any part.
#[derive(Clone, Copy)]
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn word(&mut self, is_allowed: fn(char) -> bool) -> Option<&'a str> {
        let text = self.0.trim_start_matches(BLANKS);
        let (word, rest) = text.split_at(text.find(|c| !is_allowed(c)).unwrap_or(text.len()));
        self.0 = rest;
        Some(word).filter(|word| !word.is_empty())
    }

    fn digits(&mut self) -> Option<&'a str> {
        self.word(|c| c.is_ascii_digit())
    }

    fn sign(&mut self, sign: char) -> Option<()> {
        self.0 = self.0.trim_start_matches(BLANKS).strip_prefix(sign)?;
        Some(())
    }

    /// `name:` or `name[pid]:`.
    fn daemon(&mut self) -> Option<(&'a str, Option<&'a str>)> {
        let (name, mut pid) = (self.word(is_in_daemon)?, None);
        if self.sign('[').is_some() {
            pid = Some(self.digits()?);
            self.sign(']')?;
        }
        self.sign(':').map(|()| (name, pid))
    }

    /// Four digits are a year if a host's name follows, and else are that name.
    fn after_year(mut self) -> Option<Self> {
        self.word(is_in_name).filter(|year| year.len() == 4 && year.bytes().all(|c| c.is_ascii_digit()))?;
        let mut ahead = self;
        ahead.word(is_in_name)?;
        ahead.0.starts_with(BLANKS).then_some(self)
    }

    /// All that is left, up to the end of the last line that is not blank.
    fn message(self) -> &'a str {
        let text = self.0.trim_start_matches(BLANKS);
        let end = text.trim_end_matches(BLANKS).len();
        text[end..].find('\n').map_or(text, |more| &text[..end + more])
    }
}
