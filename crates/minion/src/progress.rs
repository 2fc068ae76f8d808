//! Tells whoever waits for a job how it is getting on, if the job asks for that.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use brine_protocol::{Activity, JobOrder, Reply, Request};
use brine_runtime::{Node, Observer};

use crate::Upstream;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

/// `false` once nobody is listening.
type Tell = Arc<dyn Fn(Activity) -> bool + Send + Sync>;

/// Sends the latest step at intervals, from a thread of its own, so that no state waits for the network.
pub(crate) struct Reporter {
    observer: Observer,
    tell: Tell,
    times_renders: bool,
    /// Dropping it ends the thread.
    _running: mpsc::Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Reporter {
    pub fn to_master(node: &Node, order: &JobOrder) -> Option<Self> {
        let (master, jid) = (node.attachments.get::<Arc<dyn Upstream>>()?.clone(), order.jid.clone());
        Self::start(order, move |activity| {
            matches!(master.ask(Request::Progress { jid: jid.clone(), activity }), Ok(Reply::Done {}))
        })
    }

    /// `None` unless the job asks for reports.
    pub fn start(order: &JobOrder, tell: impl Fn(Activity) -> bool + Send + Sync + 'static) -> Option<Self> {
        let (interval, times_renders) = (order.handling.progress, order.handling.times_renders);
        if interval.is_none() && !times_renders {
            return None;
        }
        let (observer, tell): (_, Tell) = (Observer::default(), Arc::new(tell));
        let (running, ended) = mpsc::channel();
        let thread = interval.and_then(|interval| {
            let (observer, tell) = (observer.clone(), tell.clone());
            let interval = Duration::from_millis(interval).max(SHORTEST_INTERVAL);
            let report = move || {
                while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout)
                    && observer
                        .take_step()
                        .is_none_or(|text| tell(Activity::Step { text: text.into() }.bounded()))
                {
                }
            };
            thread::Builder::new().spawn(report).ok()
        });
        Some(Self { observer, tell, times_renders, _running: running, thread })
    }

    pub fn attach(reporter: &Option<Self>, node: Node) -> Node {
        reporter.iter().fold(node, |node, reporter| reporter.observer.attach(node))
    }

    /// Gives the thread, which may still be sending its last report.
    pub fn finish(self) -> Option<JoinHandle<()>> {
        if self.times_renders {
            (self.tell)(Activity::Renders { times: self.observer.render_times() }.bounded());
        }
        self.thread
    }
}
