//! The worker's side: it runs one job, and sends its requests and its log to whoever started it.

use std::collections::HashMap;
use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use brine_config::Config;
use brine_host::{Cancel, heap};
use brine_protocol::frame::{self, Decoder, MAX_FRAME};
use brine_protocol::worker::{Assignment, FromWorker, ToWorker};
use brine_protocol::{Protocol, Reply, Request};
use brine_runtime::{GrainsSource, JOB_STACK_BYTES, Node};
use brine_secrets::hide_in_log;
use brine_value::{Data, Dict, Error, ErrorKind, Result, Str, Value};
use log::{LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::line::BlockingLine;
use crate::masterless::{own_node, uses_master};
use crate::masters::Masters;
use crate::pillar::PillarCopy;
use crate::spool::Entry;
use crate::{Dialer, Upstream, caller, execute, served_node};

/// Gives the ways to the masters in these settings.
pub type Dialers = fn(&Arc<Config>) -> Result<Vec<Arc<dyn Dialer>>>;

/// Is the whole life of a worker process, whose logger it sets. `build` gives the node for the assignment;
/// its files and pillar are replaced by the master's, if there is one.
pub fn serve(
    mut input: File,
    mut output: File,
    build: impl FnOnce(&Assignment) -> Result<Node>,
    dialers: Dialers,
) -> Result<()> {
    let mut decoder = Decoder::new(MAX_FRAME);
    let assignment: Assignment = greet(Protocol::WORKER, &mut decoder, &mut input, &mut output)?;
    let entry = Entry::new(assignment.spool.clone(), &assignment.order.jid, assignment.master.clone());
    let _held = entry.hold()?;

    let parent = Parent::taking_the_log(output, &assignment.log_level);
    let copy = Arc::new(PillarCopy::default());
    assignment.pillar.iter().for_each(|pillar| copy.set(pillar.clone()));
    let node = build(&assignment)?;
    let secrets = node.secrets();
    secrets.mark(&assignment.secrets);
    let inherited = Mutex::new(Some(assignment.grains.clone()));
    let grains = Arc::new(WorkerGrains { inherited, own: node.grains.clone(), parent: parent.clone() });
    let (config, master) = (node.config.clone(), assignment.master.clone());
    let lifeline = Lifeline { parent: parent.clone(), config, master, dialers, own: OnceLock::new() };
    let node = match uses_master(&node.config) {
        true => served_node(Node { grains, ..node }, Arc::new(lifeline), copy),
        false => own_node(Node { grains, ..node }, copy, Some(parent.clone())),
    };

    work_while_listening(input, decoder, parent.clone(), node.grains.clone(), move |cancel| {
        let result = execute::hidden(&execute::run(node, &assignment.order, cancel), &secrets);
        entry.keep(&result);
        if parent.send(&FromWorker::Return { result }).is_err() {
            entry.sync();
        }
        Ok(())
    })
}

/// Exchanges greetings, and gives the message that follows.
pub(super) fn greet<Opening: DeserializeOwned>(
    protocol: Protocol,
    decoder: &mut Decoder,
    input: &mut File,
    output: &mut File,
) -> Result<Opening> {
    let greeting = decoder.read_from(input)?.ok_or_else(minion_gone)?;
    frame::write_to(output, &protocol.greeting())?;
    protocol.check(&greeting)?;
    decoder.read_from(input)?.ok_or_else(minion_gone)
}

pub(super) fn work_while_listening(
    input: File,
    decoder: Decoder,
    parent: Arc<Parent>,
    grains: Arc<dyn GrainsSource>,
    work: impl FnOnce(Cancel) -> Result<()> + Send + 'static,
) -> Result<()> {
    // A minion that did not start this worker can reach it only by a signal.
    let cancel = Cancel::on_interrupt();
    let job_cancel = cancel.clone();
    let no_thread = |cause| Error::io("start a thread", cause);
    thread::Builder::new()
        .spawn(move || listen(input, decoder, &parent, &*grains, &cancel))
        .map_err(no_thread)?;
    let work = || {
        heap::grow_by_huge_pages();
        work(job_cancel)
    };
    let job = thread::Builder::new().stack_size(JOB_STACK_BYTES).spawn(work).map_err(no_thread)?;
    job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// When the minion goes away the job carries on.
fn listen(
    mut input: File,
    mut decoder: Decoder,
    parent: &Parent,
    grains: &dyn GrainsSource,
    cancel: &Cancel,
) {
    while let Ok(Some(message)) = decoder.read_from(&mut input) {
        match message {
            ToWorker::Reply { number, reply } => {
                let asker = parent.open.lock().as_mut().and_then(|open| open.remove(&number));
                drop(asker.map(|asker| asker.send(reply)));
            }
            ToWorker::Cancel {} => cancel.cancel(),
            ToWorker::GrainsWanted { name } => {
                let all = grains.grains();
                let wanted = name
                    .map_or(all.clone(), |name| all.get(&name).map(|it| (name, it)).into_iter().collect());
                drop(
                    parent.send(&FromWorker::Grains {
                        grains: Value::from(wanted).freeze().unwrap_or_default(),
                    }),
                );
            }
        }
    }
    *parent.open.lock() = None;
}

fn minion_gone() -> Error {
    Error::new(ErrorKind::Unavailable, "The minion that started this worker has stopped")
}

pub(super) struct Parent {
    output: Mutex<File>,
    next_number: AtomicU64,
    /// Who waits for each reply. `None` once the minion has gone.
    open: Mutex<Option<HashMap<u64, mpsc::Sender<Reply>>>>,
}

impl Parent {
    /// From here on, the process's log goes to the parent.
    pub fn taking_the_log(output: File, log_level: &str) -> Arc<Self> {
        let open = Mutex::new(Some(HashMap::new()));
        let parent = Arc::new(Self { output: Mutex::new(output), next_number: AtomicU64::new(0), open });
        if log::set_boxed_logger(Box::new(ForwardedLog(parent.clone()))).is_ok() {
            log::set_max_level(log_level.parse().unwrap_or(LevelFilter::Warn));
        }
        parent
    }

    pub fn send(&self, message: &FromWorker) -> Result<()> {
        frame::write_to(&mut *self.output.lock(), message)
    }
}

impl Upstream for Parent {
    fn ask(&self, request: Request) -> Result<Reply> {
        frame::check_size(&request)?;
        let (number, (asker, reply)) = (self.next_number.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        self.open.lock().as_mut().ok_or_else(minion_gone)?.insert(number, asker);
        self.send(&FromWorker::Request { number, request }).map_err(|_| minion_gone())?;
        reply.recv().map_err(|_| minion_gone())
    }
}

/// The master through the minion, and by a connection of the worker's own once the minion has stopped.
struct Lifeline {
    parent: Arc<Parent>,
    config: Arc<Config>,
    master: Str,
    dialers: Dialers,
    own: OnceLock<Result<BlockingLine>>,
}

impl Lifeline {
    fn connect(&self) -> Result<BlockingLine> {
        let mut dialers = (self.dialers)(&self.config)?;
        dialers.retain(|dialer| dialer.master() == self.master);
        caller::connect_in_background(Masters::new(dialers, &self.config)?)
    }
}

impl Upstream for Lifeline {
    fn ask(&self, request: Request) -> Result<Reply> {
        if self.own.get().is_none() {
            match self.parent.ask(request.clone()) {
                Err(error) if error.kind() == ErrorKind::Unavailable => {}
                answered => return answered,
            }
        }
        self.own.get_or_init(|| self.connect()).as_ref().map_err(Error::clone)?.ask(request)
    }
}

/// The minion's grains, which cost the worker nothing, until the job changes them.
struct WorkerGrains {
    inherited: Mutex<Option<Data>>,
    own: Arc<dyn GrainsSource>,
    parent: Arc<Parent>,
}

impl GrainsSource for WorkerGrains {
    fn grains(&self) -> Dict {
        self.inherited.lock().as_ref().map_or_else(|| self.own.grains(), Data::thaw_dict)
    }

    fn written(&self) -> Option<Dict> {
        self.own.written()
    }

    fn refresh(&self) {
        self.inherited.lock().take();
        self.own.refresh();
        // A minion that has stopped works them out when it starts again.
        drop(self.parent.send(&FromWorker::GrainsChanged {}));
    }
}

struct ForwardedLog(Arc<Parent>);

impl Log for ForwardedLog {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let (level, message) = (record.level().to_string(), hide_in_log(record.args().to_string()));
        // A log that cannot be sent must not stop the work that it describes.
        drop(self.0.send(&FromWorker::Log { level, target: record.target().into(), message }));
    }

    fn flush(&self) {}
}
