//! Keeps a proxy's device connected between jobs.

use std::sync::Arc;
use std::time::Duration;

use brine_minion::{Duty, Post};
use brine_protocol::Event;
use brine_runtime::Context;
use brine_value::{Data, Error, Result};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use crate::Proxy;

pub const DUTY: Duty = Duty { name: "proxy", run: |post, _| Box::pin(keep(post)) };

const BETWEEN_LOGINS: Duration = Duration::from_millis(20);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const WHILE_BUSY: Duration = Duration::from_secs(1);

/// Spaces out the logins of a process, which one authentication server may have to answer. It limits how often
/// they start, and not how many are under way, so a silent device holds up no other.
#[derive(Default)]
pub(crate) struct Logins(Mutex<Option<Instant>>);

impl Logins {
    fn next_turn(&self) -> Instant {
        let mut last = self.0.lock();
        let turn = last.map_or_else(Instant::now, |last| (last + BETWEEN_LOGINS).max(Instant::now()));
        *last.insert(turn)
    }
}

/// What a look at the device found.
enum Found {
    Alive,
    /// A job has it.
    Busy,
    /// It was connected, and is no longer. The master hears of that under the tag.
    Lost(Error, Option<String>),
    Unreachable(Error),
    /// Only another pillar can help.
    Misconfigured(Error),
}

async fn keep(post: Post) {
    let Some(proxy) = post.node().attachments.get::<Arc<Proxy>>().cloned() else { return };
    let (id, mut pillars) = (post.id(), post.pillar());
    let (mut is_connected, mut backoff) = (false, FIRST_PAUSE);
    drop(pillars.wait_for(Option::is_some).await);
    loop {
        if !is_connected {
            sleep_until(proxy.commons.logins.next_turn()).await;
        }
        let pillar = pillars.borrow_and_update().clone().unwrap_or_default();
        let (settings, owner) = (proxy.settings_in(&pillar), proxy.clone());
        let found = post.in_context(move |context| Ok(look(&owner, context, &pillar, is_connected))).await;
        proxy.declare_prepared();
        let pause = match found.unwrap_or_else(Found::Unreachable) {
            Found::Busy => Some(WHILE_BUSY),
            Found::Alive => {
                if !is_connected {
                    log::info!("Proxy {id} has reached its device");
                }
                (is_connected, backoff) = (true, FIRST_PAUSE);
                keep_alive_interval(&post, &proxy)
            }
            Found::Lost(error, tag) => {
                log::warn!("Proxy {id} has lost its device: {error}");
                announce(&post, tag).unwrap_or_else(|error| log::warn!("{error}"));
                is_connected = false;
                Some(Duration::ZERO)
            }
            Found::Unreachable(error) => {
                // At random, so that the devices behind one broken link do not come back at once.
                let pause = backoff.mul_f64(0.75 + fastrand::f64() / 4.0);
                log::error!("Proxy {id} cannot reach its device; next try in {pause:.0?}: {error}");
                (is_connected, backoff) = (false, LONGEST_PAUSE.min(backoff * 2));
                Some(pause)
            }
            Found::Misconfigured(error) => {
                // The master may have failed to render the pillar, or have been mended since.
                let pause = backoff.max(LONGEST_PAUSE / 10);
                log::error!("Proxy {id} has no device: {error}");
                (is_connected, backoff) = (false, LONGEST_PAUSE.min(pause * 2));
                Some(pause)
            }
        };
        let is_other =
            |pillar: &Option<Data>| pillar.as_ref().is_some_and(|it| proxy.settings_in(it) != settings);
        let has_changed = tokio::select! {
            () = sleep(pause.unwrap_or(Duration::MAX)) => false,
            _ = pillars.wait_for(is_other) => true,
        };
        if has_changed {
            (is_connected, backoff) = (false, FIRST_PAUSE);
        } else if proxy.slot.device().is_err() {
            let renewed = post.in_context(|context| context.node().pillar.refresh(context)).await;
            renewed.unwrap_or_else(|error| log::error!("The pillar of {id} was not renewed: {error}"));
        }
    }
}

fn keep_alive_interval(post: &Post, proxy: &Proxy) -> Option<Duration> {
    let minutes = post.config().seconds("proxy_keep_alive_interval")?;
    let is_wanted = proxy.stays_connected() && post.config().flag("proxy_keep_alive");
    is_wanted.then(|| minutes.saturating_mul(60).max(SHORTEST_INTERVAL))
}

fn announce(post: &Post, tag: Option<String>) -> Result<()> {
    let Some(tag) = tag else { return Ok(()) };
    post.send(vec![Event::wrapped(post.id(), &tag, Data::Map(Arc::default()))])
}

/// It keeps no job waiting while it waits for the device.
fn look(proxy: &Proxy, context: &Context, pillar: &Data, was_connected: bool) -> Found {
    let Some(is_new) = proxy.turn_if_idle().map(|mut turn| proxy.follow(&mut turn, pillar)) else {
        return Found::Busy;
    };
    let device = match proxy.slot.device() {
        Ok(device) => device,
        Err(error) => return Found::Misconfigured(error),
    };
    if was_connected && !is_new {
        if let Err(error) = device.keep_alive(&proxy.closing) {
            return Found::Lost(error, device.lost_tag());
        }
    } else if let Err(error) = device.connect(&proxy.closing) {
        return Found::Unreachable(error);
    }
    if let Some(_turn) = proxy.turn_if_idle().filter(|_| !proxy.stays_connected()) {
        device.shutdown();
    }
    if *proxy.is_prepared.borrow() {
        proxy.tell_master(context);
    }
    Found::Alive
}
