//! `parallel: True`: states on threads of their own, each with a context of its own.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use brine_host::ChildDefaults;
use brine_runtime::{Context, JOB_STACK_BYTES, Job, Node};
use brine_value::{Data, Dict, Error, ErrorKind, Place, Result, Value};
use foldhash::HashMap;
use jiff::tz::TimeZone;

use super::report::Report;
use super::task::{Mode, Task};

/// Threads at once, whatever `state_max_parallel` says. Further states wait for one to end.
const MAX_THREADS: usize = 256;

/// The entries of `opts` that a run sets for itself.
const RUN_OPTIONS: [&str; 3] = ["test", "saltenv", "pillarenv"];

pub struct Pool {
    limit: usize,
    running: usize,
    backlog: VecDeque<(usize, Result<Parcel>)>,
    /// The run number of each step that is running or in the backlog.
    numbers: HashMap<usize, usize>,
    /// The pillar last sent, and its frozen copy.
    pillar: Option<(Dict, Data)>,
    sender: Sender<(usize, Result<Data>)>,
    receiver: Receiver<(usize, Result<Data>)>,
}

pub struct Ended {
    pub step: usize,
    pub number: usize,
    pub report: Result<Report>,
}

impl Pool {
    pub fn new(limit: Option<i64>) -> Self {
        let limit =
            limit.and_then(|limit| usize::try_from(limit).ok()).unwrap_or(MAX_THREADS).clamp(1, MAX_THREADS);
        let (sender, receiver) = mpsc::channel();
        Self {
            limit,
            running: 0,
            backlog: VecDeque::new(),
            numbers: HashMap::default(),
            pillar: None,
            sender,
            receiver,
        }
    }

    pub fn holds(&self, step: usize) -> bool {
        !self.numbers.is_empty() && self.numbers.contains_key(&step)
    }

    pub fn start(&mut self, context: &Context, step: usize, number: usize, task: &Task) {
        self.numbers.insert(step, number);
        let parcel = self.pack(context, task);
        self.backlog.push_back((step, parcel));
        self.fill();
    }

    /// A state that has ended. `None` if there is none under way, or none has ended and `wait` is off.
    pub fn receive(&mut self, wait: bool) -> Option<Ended> {
        if self.running == 0 {
            return None;
        }
        let (step, data) = if wait { self.receiver.recv().ok()? } else { self.receiver.try_recv().ok()? };
        self.running -= 1;
        self.fill();
        let report = data.map(|data| Report { data: data.thaw_dict(), calls: 1 });
        Some(Ended { step, number: self.numbers.remove(&step)?, report })
    }

    fn fill(&mut self) {
        while self.running < self.limit
            && let Some((step, parcel)) = self.backlog.pop_front()
        {
            self.running += 1;
            let sender = self.sender.clone();
            let started = parcel.and_then(|parcel| {
                let work = move || drop(sender.send((step, parcel.perform_to_the_end())));
                let thread = thread::Builder::new().name("state".into()).stack_size(JOB_STACK_BYTES);
                thread.spawn(work).map_err(|error| Error::io("start a thread for a parallel state", error))
            });
            if let Err(error) = started {
                drop(self.sender.send((step, Err(error))));
            }
        }
    }

    fn pack(&mut self, context: &Context, task: &Task) -> Result<Parcel> {
        let pillar = context.pillar()?;
        let frozen = match self.pillar.take().filter(|(sent, _)| sent.id() == pillar.id()) {
            Some((_, frozen)) => frozen,
            None => Value::from(pillar).freeze()?,
        };
        self.pillar = Some((pillar.clone(), frozen.clone()));
        let options: Dict = RUN_OPTIONS.into_iter().map(|name| (name, context.opts().get(name))).collect();
        Ok(Parcel {
            node: context.node().clone(),
            job: context.job().clone(),
            call_depth: context.call_depth(),
            children: context.host().children.clone(),
            options: Value::from(options).freeze()?,
            pillar: frozen,
            extension_memory: context.extension_memory(),
            low: Value::from(&task.low).freeze()?,
            triggers: Value::from(task.triggers.clone()).freeze()?,
            place: (task.place)(),
            mode: task.mode,
            zone: task.zone.clone(),
        })
    }
}

/// A task and its context, in a form that crosses threads.
struct Parcel {
    node: Node,
    job: Job,
    call_depth: u32,
    children: ChildDefaults,
    options: Data,
    pillar: Data,
    extension_memory: Option<Data>,
    low: Data,
    triggers: Data,
    place: Option<Place>,
    mode: Mode,
    zone: TimeZone,
}

impl Parcel {
    /// Always answers, or the run would wait for ever.
    fn perform_to_the_end(self) -> Result<Data> {
        panic::catch_unwind(AssertUnwindSafe(|| self.perform()))
            .unwrap_or_else(|_| Err(Error::new(ErrorKind::Execution, "Parallel process failed to return")))
    }

    fn perform(self) -> Result<Data> {
        let mut context = Context::within(self.node, self.job, self.call_depth)
            .with_pillar(self.pillar.thaw_dict())
            .with_children(self.children);
        if let Some(memory) = self.extension_memory {
            context.inherit_extension_memory(memory);
        }
        for (name, value) in self.options.thaw_dict().pairs() {
            context = context.with_option(&name.to_str(), value);
        }
        let (low, place) = (self.low.thaw_dict(), self.place);
        let task = Task {
            all: Rc::new([low.clone()]),
            low,
            results: Dict::new(),
            place: Rc::new(move || place.clone()),
            mode: self.mode,
            zone: self.zone,
            triggers: self.triggers.thaw().as_dict().cloned(),
        };
        let mut report = task.perform(&context);
        report.mark_parallel();
        Value::from(report.data).freeze()
    }
}
