//! `/stats`, under the names that CherryPy gives its counters.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use brine_master::microseconds;
use brine_value::Data;

use super::events::MAX_STREAMS;
use crate::gate::Login;
use crate::reply::{Outcome, Reply};
use crate::request::Request;

pub struct Stats {
    /// In microseconds since 1970.
    start: i64,
    begun: AtomicI64,
    ended: AtomicI64,
}

/// A request that is under way.
pub struct Counted<'a>(&'a Stats);

impl Stats {
    pub fn starting_now() -> Self {
        Self { start: microseconds(), begun: AtomicI64::new(0), ended: AtomicI64::new(0) }
    }

    pub fn count_request(&self) -> Counted<'_> {
        self.begun.fetch_add(1, Relaxed);
        Counted(self)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, Relaxed);
    }
}

pub async fn show_to_user(request: Request, _: Login) -> Outcome {
    show(request).await
}

pub async fn show(request: Request) -> Outcome {
    let site = &request.site;
    let (start, now) = (site.stats.start as f64 / 1e6, microseconds() as f64 / 1e6);
    let (ended, begun) = (site.stats.ended.load(Relaxed), site.stats.begun.load(Relaxed));
    let counters = [
        ("Current Requests", Data::Int(begun - ended)),
        ("Current Streams", Data::Int((MAX_STREAMS - site.streams.available_permits()) as i64)),
        ("Current Time", now.into()),
        ("Requests/Second", (begun as f64 / (now - start)).into()),
        ("Start Time", start.into()),
        ("Total Requests", begun.into()),
        ("Uptime", (now - start).into()),
    ];
    let is_on = site.settings.collects_stats;
    let shown = [("Enabled", is_on.into())].into_iter().chain(counters.into_iter().filter(|_| is_on));
    Ok(Reply::data(Data::map([("CherryPy Applications", Data::map(shown))])))
}
