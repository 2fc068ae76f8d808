//! One entry of a schedule, read and checked.

use std::ops::RangeInclusive;
use std::time::Duration;

use brine_protocol::{Call, Handling};
use brine_value::{Data, Error, ErrorKind, Result, Str, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::limits::Limits;
use crate::times::{Cron, Phrase};

pub(crate) const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";
pub(crate) const UNITS: [(&str, u64); 4] =
    [("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400)];
/// Keys of a schedule that are settings for all of its entries.
pub(crate) const SHARED: [&str; 4] = ["enabled", "skip_function", "skip_during_range", "splay"];
/// The fields that `schedule.list` shows.
pub(crate) const LISTED: [&str; 27] = [
    "after",
    "args",
    "cron",
    "days",
    "enabled",
    "function",
    "hours",
    "jid_include",
    "kwargs",
    "maxrunning",
    "metadata",
    "minutes",
    "name",
    "once",
    "once_fmt",
    "range",
    "return_config",
    "return_job",
    "return_kwargs",
    "returner",
    "run_after_skip_range",
    "run_on_start",
    "seconds",
    "skip_during_range",
    "splay",
    "until",
    "when",
];
/// `run` and `saved` are notes that Salt leaves in its file.
const UNLISTED: [&str; 8] =
    ["dry_run", "fun", "func", "run", "run_explicit", "saved", "skip_explicit", "skip_function"];
/// A hundred years, which keeps every sum of times in range.
const MAX_SECONDS: u64 = 100 * 365 * 86_400;

#[derive(Clone, Debug)]
pub struct Entry {
    /// Its key in the schedule.
    pub key: Str,
    /// What its jobs are known by.
    pub name: Str,
    pub call: Call,
    pub handling: Handling,
    /// What it asks for in vain.
    pub warnings: Vec<String>,
    pub(crate) timing: Timing,
    pub(crate) splay: RangeInclusive<u64>,
    pub(crate) run_on_start: Option<bool>,
    pub(crate) extra_runs: Vec<Phrase>,
    pub(crate) limits: Limits,
    pub(crate) skip_function: Option<Str>,
    pub(crate) max_running: Option<u64>,
    pub(crate) is_enabled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Timing {
    Every(Duration),
    Cron(Box<Cron>),
    /// From `when` or `once`.
    At(Vec<Phrase>),
}

/// What an entry takes from beyond itself.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The whole schedule, for its shared settings.
    pub schedule: Data,
    /// Maps of named times, of which the first to have a name counts.
    pub whens: Vec<Data>,
    /// `schedule_returner`.
    pub returners: Data,
}

/// An entry's fields, over the schedule's shared settings. One that is null is not there.
pub(crate) struct Fields<'a> {
    own: &'a Data,
    schedule: &'a Data,
}

impl Fields<'_> {
    pub fn get(&self, name: &str) -> Option<&Data> {
        let shared = SHARED.contains(&name).then_some(self.schedule);
        [self.own]
            .into_iter()
            .chain(shared)
            .find_map(|map| map.get(name).filter(|value| **value != Data::None))
    }

    fn text(&self, name: &str) -> Option<Str> {
        self.get(name).map(|value| value.to_string().into())
    }
}

impl Entry {
    pub fn parse(key: &str, entry: &Data, surroundings: &Surroundings) -> Result<Self> {
        if entry.as_map().is_none() {
            bail!(Value, "It should have a dict value, not {}", entry.thaw().type_name());
        }
        let fields = Fields { own: entry, schedule: &surroundings.schedule };
        let name = fields.text("name").unwrap_or_else(|| key.into());
        let is_off = |map: &Data| map.get("enabled").is_some_and(|enabled| !is_on(enabled));
        let max_running = fields.get("maxrunning").map_or(Ok(1), |most| count("maxrunning", most))?;
        Ok(Self {
            key: key.into(),
            call: call(&fields)?,
            handling: handling(&name, &fields, &surroundings.returners),
            name,
            warnings: warnings(&fields),
            timing: Timing::parse(&fields, &surroundings.whens)?,
            splay: fields.get("splay").filter(|splay| splay.is_true()).map_or(Ok(0..=0), splay)?,
            run_on_start: fields.get("run_on_start").map(is_on),
            extra_runs: moments(&fields, "run_explicit")?,
            limits: Limits::parse(&fields)?,
            skip_function: fields.text("skip_function"),
            max_running: fields.get("jid_include").is_none_or(is_on).then_some(max_running.max(1)),
            is_enabled: !is_off(entry)
                && !is_off(fields.schedule)
                && !fields.get("dry_run").is_some_and(is_on),
        })
    }
}

impl Timing {
    fn parse(fields: &Fields, whens: &[Data]) -> Result<Self> {
        let (when, cron, once) = (fields.get("when"), fields.text("cron"), fields.text("once"));
        if [when.is_some(), cron.is_some(), once.is_some()].iter().filter(|is_given| **is_given).count() > 1 {
            bail!(Value, "Unable to use \"when\", \"cron\", \"once\" options together");
        }
        if has_interval(fields) {
            let seconds = UNITS
                .iter()
                .filter_map(|(unit, size)| Some(number(unit, fields.get(unit)?).map(|it| it * *size as f64)));
            let seconds = seconds.sum::<Result<f64>>()?;
            if seconds == 0.0 {
                bail!(Value, "Its interval is 0, which would run it without pause");
            }
            return Ok(Self::Every(Duration::from_secs((seconds.round() as u64).clamp(1, MAX_SECONDS))));
        }
        if let Some(text) = cron {
            let explain = |cause: &str| format!("Invalid cron string '{text}': {cause}");
            return Ok(Self::Cron(
                Cron::parse(&text).map_err(|error| error.reword(ErrorKind::Value, explain))?.into(),
            ));
        }
        if let Some(text) = once {
            return Ok(Self::At(vec![moment(&text, fields.text("once_fmt").as_deref())?]));
        }
        Ok(Self::At(
            when.map_or(&[][..], Data::one_or_many)
                .iter()
                .map(|when| named_phrase(when, whens))
                .collect::<Result<_>>()?,
        ))
    }

    /// By the calendar. An interval has no such time.
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match self {
            Self::Every(_) => None,
            Self::Cron(cron) => cron.next_after(after, zone),
            Self::At(phrases) => phrases.iter().filter_map(|phrase| phrase.next_after(after, zone)).min(),
        }
    }
}

fn has_interval(fields: &Fields) -> bool {
    UNITS.iter().any(|(unit, _)| fields.get(unit).is_some())
}

fn call(fields: &Fields) -> Result<Call> {
    let Some(function) = ["function", "func", "fun"].into_iter().find_map(|name| fields.get(name)) else {
        bail!(Value, "It names no function");
    };
    let Some(function) = function.as_str().map(Str::from) else {
        bail!(Value, "Its function must be one name, not {function}");
    };
    let Some(positional) = fields.get("args").map_or(Some(&[][..]), Data::as_list) else {
        bail!(Value, "Its args are not a list");
    };
    let Some(named) = fields.get("kwargs").map_or(Some(&[][..]), Data::as_map) else {
        bail!(Value, "Its kwargs are not a dict");
    };
    let named = named.iter().map(|(name, value)| (name.to_string().into(), value.clone())).collect();
    Ok(Call { function, positional: positional.to_vec(), named })
}

fn handling(name: &Str, fields: &Fields, shared_returners: &Data) -> Handling {
    let mut returners = Vec::<Str>::new();
    let named = fields.get("returner").into_iter().chain([shared_returners]).flat_map(Data::one_or_many);
    for returner in named.filter_map(Data::as_str).filter(|name| !name.is_empty()).map(Str::from) {
        if !returners.contains(&returner) {
            returners.push(returner);
        }
    }
    Handling {
        returners,
        ret_config: fields.text("return_config"),
        ret_kwargs: fields.get("return_kwargs").cloned().unwrap_or_default(),
        metadata: fields.get("metadata").filter(|it| it.as_map().is_some()).cloned().unwrap_or_default(),
        schedule: Some(name.clone()),
        is_unreported: !fields.get("return_job").is_none_or(is_on),
        ..Handling::default()
    }
}

fn warnings(fields: &Fields) -> Vec<String> {
    let is_known = |name: &str| name.starts_with('_') || LISTED.contains(&name) || UNLISTED.contains(&name);
    let names = fields.own.as_map().unwrap_or_default().iter().map(|(name, _)| name.to_string());
    let mut warnings: Vec<_> = names
        .filter(|name| !is_known(name))
        .map(|name| format!("'{name}' is not an option of a schedule"))
        .collect();
    match (has_interval(fields), ["when", "cron", "once"].into_iter().find(|name| fields.get(name).is_some()))
    {
        (true, Some(other)) => warnings.push(format!("'{other}' has no effect beside an interval")),
        (false, None) => warnings.push("it has no interval, 'when', 'cron' or 'once'".into()),
        _ => {}
    }
    if fields.get("metadata").is_some_and(|metadata| metadata.as_map().is_none()) {
        warnings.push("'metadata' is left out, as it is not a dictionary".into());
    }
    if fields.text("return_job").as_deref() == Some("nocache") {
        warnings.push("its returns are stored in spite of 'return_job: nocache'".into());
    }
    warnings
}

fn splay(splay: &Data) -> Result<RangeInclusive<u64>> {
    let Some((start, end)) = splay.get("start").zip(splay.get("end")) else {
        return count("splay", splay).map(|most| most.min(1)..=most);
    };
    let seconds = count("splay", start)?..=count("splay", end)?;
    if seconds.is_empty() {
        bail!(Value, "Invalid Splay, end must be larger than start");
    }
    Ok(seconds)
}

/// As Python's `int` reads it.
fn count(name: &str, value: &Data) -> Result<u64> {
    number(name, value).map(|number| number as u64)
}

fn number(name: &str, value: &Data) -> Result<f64> {
    let number = value.thaw().as_float().or_else(|| value.as_str()?.trim().parse().ok());
    match number.filter(|number| (0.0..=MAX_SECONDS as f64).contains(number)) {
        Some(number) => Ok(number),
        None => bail!(Value, "'{name}' must be a number from 0 to {MAX_SECONDS}, not {value:?}"),
    }
}

pub(crate) fn is_on(flag: &Data) -> bool {
    flag.is_true() && flag.as_str() != Some("false")
}

pub(crate) fn named_phrase(when: &Data, whens: &[Data]) -> Result<Phrase> {
    phrase("when", whens.iter().find_map(|named| named.get(when.as_str()?)).unwrap_or(when))
}

pub(crate) fn phrase(field: &str, text: &Data) -> Result<Phrase> {
    text.as_str().and_then(Phrase::parse).ok_or_else(|| {
        Error::new(ErrorKind::Value, format!("Invalid date string {text} in '{field}'")).with_hint(match text
        {
            Data::Int(_) => "YAML reads 17:00 as a number, so put it in quotes",
            _ => "write it as '5:00pm', 'Monday 17:00' or '2030-12-25 17:00'",
        })
    })
}

pub(crate) fn moment(text: &str, format: Option<&str>) -> Result<Phrase> {
    let format = format.unwrap_or(TIME_FORMAT);
    let unreadable =
        || Error::new(ErrorKind::Value, format!("Date string could not be parsed: {text}, {format}"));
    Phrase::in_format(text, format).ok_or_else(unreadable)
}

/// A list of `time` and `time_fmt`.
pub(crate) fn moments(fields: &Fields, name: &str) -> Result<Vec<Phrase>> {
    let read = |item: &Data| {
        moment(&item.get("time").unwrap_or(item).to_string(), item.get("time_fmt").and_then(Data::as_str))
    };
    fields.get(name).map_or(&[][..], Data::one_or_many).iter().map(read).collect()
}
