//! The event bus of the daemon that a node belongs to: the master's on a master, and else the minion's own.

use brine_config::Role;
use brine_protocol::Event;
use brine_protocol::client::Command;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};
use brine_text::{base64, glob};
use brine_value::Data;
use brine_value::json::{self, Style};

pub use crate::listener::Listener;
use crate::{Answers, ask, ask_minion};

pub static MODULE: Module = Module::new("event", &[&SEND]);
pub static STATE_RUNNER: Module = Module::new("state", &[&WATCH_MASTER]);
pub static STATE_FUNCTION: Module = Module::new("state", &[&WATCH_MINION]);

pub(crate) fn ask_daemon(view: &View, command: Command) -> Result<Answers> {
    match view.config().role() {
        Role::Master => ask(view, command),
        Role::Minion => ask_minion(view, command),
    }
}

/// The error is of the kind `Unavailable` if the daemon is not running.
pub fn fire(view: &View, event: Event) -> Result<()> {
    let event = event.hidden(&view.finder(), &view.node().id);
    event.check()?;
    ask_daemon(view, Command::Fire { events: vec![event] })?.try_for_each(|answer| answer.map(drop))
}

/// Fires an event on the master's bus.
///
///     salt-run event.send myco/deploy/done '{"version": 4}'
#[function]
fn send(context: &Context, tag: &str, data: Option<Value>) -> Result<bool> {
    let data = data.filter(Value::is_true).unwrap_or_else(|| Dict::new().into());
    fire(context, Event::new(tag, data.freeze()?)).map(|()| true)
}

#[derive(Params)]
struct Watch {
    #[default("*")]
    tagmatch: Str,
    #[default(-1)]
    count: i64,
    #[default(false)]
    quiet: bool,
    sock_dir: Option<Str>,
    #[default(false)]
    pretty: bool,
}

/// Prints the master's events as they happen, each as its tag, a tab and its data in JSON. `tagmatch` is a
/// glob or a regular expression, and `count` ends it after so many. `since` first replays the stored events
/// from a time: a date and time, or how long ago, such as `10m`.
///
///     salt-run state.event 'salt/beacon/*' since=1h pretty=True
#[function(name = "event")]
fn watch_master(
    view: &View,
    #[group] watch: Watch,
    #[default("master")] node: &str,
    since: Option<Value>,
) -> Result<()> {
    watch.run(view, node, since.as_ref().map(microseconds_of).transpose()?)
}

/// Prints the events on the minion's own bus as they happen, each as its tag, a tab and its data in JSON.
/// `tagmatch` is a glob or a regular expression, and `count` ends it after so many.
///
///     salt-call --local state.event pretty=True
#[function(name = "event")]
fn watch_minion(view: &View, #[group] watch: Watch, #[default("minion")] node: &str) -> Result<()> {
    watch.run(view, node, None)
}

impl Watch {
    fn run(&self, view: &View, node: &str, since: Option<i64>) -> Result<()> {
        let role = view.config().role().name();
        if node != role || self.sock_dir.as_ref().is_some_and(|it| view.config().path("sock_dir") != **it) {
            let error = Error::new(
                ErrorKind::Invocation,
                format!("This can only watch the {role} whose settings it has"),
            );
            return Err(error
                .with_hint("use salt-run for a master and salt-call for a minion, with -c for another one"));
        }
        let expression = Regex::new(&format!(r"\A(?:{})\Z", self.tagmatch), Flags::default()).ok();
        let is_like =
            |tag: &str| expression.as_ref().is_some_and(|it| matches!(it.match_start(tag), Ok(Some(_))));
        let style = Style { indent: self.pretty.then_some(4), sort_keys: self.pretty, ..Style::default() };
        let (mut listener, mut left) = (Listener::open(view, "*", since)?, self.count);
        log::info!("Listening for events");
        while let Some(Event { tag, data, .. }) = listener.next(view, None)? {
            if !glob::matches(&self.tagmatch, &tag) && !is_like(&tag) {
                continue;
            }
            let is_read = self.quiet
                || crate::say(format_args!("{tag}\t{}", json::dump(&without_bytes(&data), &style)?));
            left -= i64::from(left > 0);
            if left == 0 || !is_read {
                break;
            }
        }
        Ok(())
    }
}

/// As in Salt, bytes are shown as their text, or in base64 if they are none.
fn without_bytes(data: &Data) -> Value {
    match data {
        Data::Bytes(bytes) => {
            str::from_utf8(bytes).map_or_else(|_| base64::encode(bytes).into(), Value::from)
        }
        _ if let Some(entries) = data.as_map() => entries
            .iter()
            .map(|(key, value)| (without_bytes(key), without_bytes(value)))
            .collect::<Dict>()
            .into(),
        _ if let Some(items) = data.as_list() => Value::List(items.iter().map(without_bytes).collect()),
        _ => data.thaw(),
    }
}

/// A time with no zone is in UTC, as an event's `_stamp` is.
pub(crate) fn microseconds_of(since: &Value) -> Result<i64> {
    let text = since.to_str();
    let ago = |span: jiff::SignedDuration| jiff::Timestamp::now().checked_sub(span.abs());
    let in_utc = |time: jiff::civil::DateTime| jiff::tz::Offset::UTC.to_timestamp(time);
    match text.parse().and_then(ago).or_else(|_| text.parse()).or_else(|_| text.parse().and_then(in_utc)) {
        Ok(time) => Ok(time.as_microsecond()),
        Err(_) => bail!(
            Invocation,
            "since={text} is neither a time, such as 2030-12-25T18:00:00, nor an age, such as 10m"
        ),
    }
}
