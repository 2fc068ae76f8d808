//! Engines: tasks that run beside a master or a minion, and put events on the bus.
//!
//! An engine is a [`Kind`] in the list that the daemon gives to [`run`].

mod bus;
mod junos_syslog;
mod options;
mod script;

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use brine_value::{Data, Result, bail};
use tokio::time::{Instant, sleep};

pub use bus::{Bus, Permitted};
pub use junos_syslog::{JUNOS_SYSLOG, line as syslog_line};
pub use options::Options;
pub use script::SCRIPT;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
/// An engine that ran for this long before it failed gets the first pause again.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub type Running<'a> = Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>;

pub trait Engine: Send {
    /// Runs until it fails, and is then called again. Dropping the future must stop all that it started.
    fn run<'a>(&'a mut self, bus: &'a Bus) -> Running<'a>;
}

pub struct Kind {
    pub name: &'static str,
    /// Checks the options, and starts nothing.
    pub read: fn(&mut Options) -> Result<Box<dyn Engine>>,
}

/// Keeps the engines of the `engines` setting running. It returns at once if there are none.
pub async fn run(bus: Bus, kinds: &[Kind]) {
    let mut running = Vec::new();
    for (name, given) in bus.config().engines() {
        // The `reactor` setting starts it, and its options here only tune Salt's threads.
        if name == "reactor" {
            continue;
        }
        match read(kinds, &name, &given) {
            Ok(engine) => running.push(Box::pin(keep_running(name, engine, &bus))),
            Err(error) => log::error!("Engine {name} could not be started! {error}"),
        }
    }
    // Not spawned, so that they have stopped what they started by the time that the daemon exits.
    poll_fn(|waker| {
        running.retain_mut(|engine| engine.as_mut().poll(waker).is_pending());
        if running.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

fn read(kinds: &[Kind], name: &str, given: &Data) -> Result<Box<dyn Engine>> {
    let mut options = Options::new(given)?;
    let module = options.take::<String>("engine_module")?.unwrap_or_else(|| name.into());
    let Some(kind) = kinds.iter().find(|kind| kind.name == module) else {
        let known: Vec<_> = kinds.iter().map(|kind| kind.name).collect();
        bail!(Unavailable, "Brine has no engine '{module}' here; it has {}", known.join(", "));
    };
    let engine = (kind.read)(&mut options)?;
    options.finish().map(|()| engine)
}

async fn keep_running(name: String, mut engine: Box<dyn Engine>, bus: &Bus) {
    let mut pause = FIRST_PAUSE;
    loop {
        log::info!("Starting engine {name}");
        let started = Instant::now();
        let cause = engine.run(bus).await.map_or_else(|error| error.to_string(), |()| "It ended".into());
        if started.elapsed() >= LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        log::error!("Engine {name} failed, and starts again in {} s: {cause}", pause.as_secs());
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
