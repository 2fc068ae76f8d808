//! What the master counts, and those counts in Prometheus's text format. Names that start with `salt_` are Salt's.

use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use brine_protocol::files::{Delivery, FileQuestion};
use brine_protocol::link::Admission;
use brine_protocol::publication::Publication;
use brine_protocol::{Reply, Request};

use crate::Master;

/// In milliseconds.
const BOUNDS: [u64; 12] = [1, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];
const SIGN_IN_RESULTS: [&str; 5] = ["success", "pending", "rejected", "denied", "max_minions"];
/// By Salt's name for the request, where it has one.
const REQUEST_KINDS: [&str; 17] = [
    "other",
    "ready",
    "running",
    "_return",
    "_master_opts",
    "_pillar",
    "_file_envs",
    "_file_list",
    "_file_hash",
    "_serve_file",
    "_file_recv",
    "_mine",
    "_mine_get",
    "minion_pub",
    "minion_runner",
    "pub_ret",
    "_minion_event",
];

fn kind_of(request: &Request) -> &'static str {
    match request {
        Request::Ready { .. } => "ready",
        Request::Running { .. } => "running",
        Request::Report { .. } | Request::Return { .. } => "_return",
        Request::Events { .. } => "_minion_event",
        Request::Settings {} => "_master_opts",
        Request::Pillar(_) => "_pillar",
        Request::Environments {} | Request::Files { question: FileQuestion::Environments {}, .. } => {
            "_file_envs"
        }
        Request::Listing { .. } | Request::Files { question: FileQuestion::Listing { .. }, .. } => {
            "_file_list"
        }
        Request::File { .. } => "_file_hash",
        Request::Chunk { .. } | Request::Files { .. } => "_serve_file",
        Request::Upload(_) => "_file_recv",
        Request::ChangeMine { .. } => "_mine",
        Request::ReadMine { .. } => "_mine_get",
        Request::Publish(Publication::Job { .. }) => "minion_pub",
        Request::Publish(Publication::Runner { .. }) => "minion_runner",
        Request::Publish(Publication::Collect { .. }) => "pub_ret",
        _ => "other",
    }
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub(crate) struct Histogram {
    /// The last is for what exceeds every bound.
    buckets: [Counter; BOUNDS.len() + 1],
    microseconds: Counter,
}

impl Histogram {
    pub fn record_since(&self, start: Instant) {
        let taken = start.elapsed().as_micros() as u64;
        self.buckets[BOUNDS.partition_point(|bound| bound * 1000 < taken)].add(1);
        self.microseconds.add(taken as usize);
    }

    fn count(&self) -> u64 {
        self.buckets.iter().map(Counter::get).sum()
    }
}

#[derive(Default)]
pub struct Metrics {
    /// Those that ended before sign-in.
    pub refused_connections: Counter,
    pub reactions_started: Counter,
    pub reactions_failed: Counter,
    pub reaction_loops: Counter,
    pub reactor_lag: AtomicU64,
    pub(crate) drifted_trees: AtomicU64,
    pub(crate) jobs_published: Counter,
    pub(crate) jobs_lost: Counter,
    pub(crate) pillar_renders: Histogram,
    /// The failed, then the successful.
    returns: [Counter; 2],
    sign_ins: [Counter; SIGN_IN_RESULTS.len()],
    requests: [Histogram; REQUEST_KINDS.len()],
    requests_open: AtomicU64,
    bytes_served: Counter,
}

/// Counts a request as open until it is dropped.
pub(crate) struct Measurement<'a> {
    metrics: &'a Metrics,
    kind: usize,
    start: Instant,
}

impl Metrics {
    pub(crate) fn measure(&self, request: &Request) -> Measurement<'_> {
        self.requests_open.fetch_add(1, Relaxed);
        let name = kind_of(request);
        let kind = REQUEST_KINDS.iter().position(|kind| *kind == name).unwrap_or_default();
        Measurement { metrics: self, kind, start: Instant::now() }
    }

    pub(crate) fn count_return(&self, retcode: i32) {
        self.returns[usize::from(retcode == 0)].add(1);
    }

    pub(crate) fn count_sign_in(&self, admission: Admission) {
        let [success, pending, rejected, denied, full] = &self.sign_ins;
        match admission {
            Admission::Accepted => success.add(1),
            Admission::Pending => pending.add(1),
            Admission::Rejected => rejected.add(1),
            Admission::Denied => denied.add(1),
            Admission::Full => full.add(1),
        }
    }
}

impl Measurement<'_> {
    pub fn note(&self, reply: &Reply) {
        match reply {
            Reply::Files { reply, .. } => self.note(reply),
            Reply::Chunk { bytes } => self.metrics.bytes_served.add(bytes.0.len()),
            Reply::Bundle { files, .. } => {
                for file in files {
                    if let Delivery::Found { content: Some(bytes), .. } = file {
                        self.metrics.bytes_served.add(bytes.0.len());
                    }
                }
            }
            _ => {}
        }
    }
}

impl Drop for Measurement<'_> {
    fn drop(&mut self) {
        self.metrics.requests_open.fetch_sub(1, Relaxed);
        self.metrics.requests[self.kind].record_since(self.start);
    }
}

impl Master {
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// It lists the open files, so it may block.
    pub fn metrics_page(&self) -> String {
        let (metrics, mut page) = (&self.metrics, Page::default());
        let ids = self.roster.ids();
        let connected = ids.iter().filter(|id| self.roster.is_connected_here(id)).count();
        let open_files = std::fs::read_dir("/proc/self/fd").map_or(0, Iterator::count);
        let plain = [
            ("salt_master_connected_minions_count", "Minions that can take jobs", connected as u64),
            ("brine_master_accepted_minions_count", "Accepted keys", ids.len() as u64),
            ("brine_master_pending_minions_count", "Pending keys", self.keys.pending_count() as u64),
            (
                "salt_master_workers_queue_depth",
                "Requests being answered",
                metrics.requests_open.load(Relaxed),
            ),
            ("salt_process_open_fds", "Open files and sockets", open_files as u64),
            ("salt_jobs_published_total", "Jobs stored and sent", metrics.jobs_published.get()),
            ("brine_jobs_lost_total", "Jobs that a minion had and will not return", metrics.jobs_lost.get()),
            ("brine_reactions_started_total", "Reactions started", metrics.reactions_started.get()),
            (
                "brine_reactions_failed_total",
                "Reactions that failed to render, start or run",
                metrics.reactions_failed.get(),
            ),
            ("brine_reaction_loops_total", "Reaction loops stopped", metrics.reaction_loops.get()),
            (
                "brine_reactor_lag_events",
                "Events that the slowest reactor file has yet to see",
                metrics.reactor_lag.load(Relaxed),
            ),
            (
                "brine_cluster_drifted_trees",
                "State and pillar trees that differ between masters",
                metrics.drifted_trees.load(Relaxed),
            ),
            ("brine_fileserver_served_bytes_total", "File contents sent", metrics.bytes_served.get()),
            (
                "brine_connections_refused_total",
                "Connections that failed before sign-in",
                metrics.refused_connections.get(),
            ),
        ];
        for (name, help, value) in plain {
            page.start(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help);
            page.sample("", "", value);
        }
        page.start("salt_jobs_completed_total", "counter", "Returns stored");
        page.by_label("success", &["false", "true"], metrics.returns.iter().map(Counter::get));
        page.start("salt_auth_attempts_total", "counter", "Sign-ins");
        page.by_label("result", &SIGN_IN_RESULTS, metrics.sign_ins.iter().map(Counter::get));
        page.start("salt_master_requests_handled_total", "counter", "Requests answered");
        page.by_label("cmd", &REQUEST_KINDS, metrics.requests.iter().map(Histogram::count));
        page.start("salt_master_requests_duration_milliseconds", "histogram", "Time to answer a request");
        for (kind, times) in
            REQUEST_KINDS.iter().zip(&metrics.requests).filter(|(_, times)| times.count() > 0)
        {
            page.histogram(&format!("cmd=\"{kind}\""), times);
        }
        page.start("brine_pillar_render_duration_milliseconds", "histogram", "Time to render a pillar");
        page.histogram("", &metrics.pillar_renders);
        page.text
    }
}

#[derive(Default)]
struct Page {
    text: String,
    /// The metric that samples belong to.
    name: &'static str,
}

impl Page {
    fn start(&mut self, name: &'static str, kind: &str, help: &str) {
        self.name = name;
        _ = writeln!(self.text, "# HELP {name} {help}.\n# TYPE {name} {kind}");
    }

    fn sample(&mut self, suffix: &str, labels: &str, value: impl Display) {
        let labels = if labels.is_empty() { String::new() } else { format!("{{{labels}}}") };
        _ = writeln!(self.text, "{}{suffix}{labels} {value}", self.name);
    }

    fn by_label(&mut self, label: &str, names: &[&str], values: impl Iterator<Item = u64>) {
        names
            .iter()
            .zip(values)
            .for_each(|(name, value)| self.sample("", &format!("{label}=\"{name}\""), value));
    }

    fn histogram(&mut self, labels: &str, histogram: &Histogram) {
        let (bounds, mut count) = (BOUNDS.iter().map(u64::to_string).chain(["+Inf".into()]), 0);
        for (bound, bucket) in bounds.zip(&histogram.buckets) {
            count += bucket.get();
            self.sample("_bucket", format!("{labels},le=\"{bound}\"").trim_start_matches(','), count);
        }
        self.sample("_sum", labels, histogram.microseconds.get() as f64 / 1000.0);
        self.sample("_count", labels, count);
    }
}
