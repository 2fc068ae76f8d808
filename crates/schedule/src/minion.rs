//! Keeps a minion's schedule: follows its pillar, answers the `schedule` module, and starts the jobs.

use std::time::Duration;

use brine_master::JidClock;
use brine_minion::{Duty, Inbox, Post};
use brine_protocol::{Call, Handling, JobOrder};
use brine_value::{Data, Dict, Result, Value, args, bail};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::book::{Book, Edit, Problem};
use crate::clock::{Clock, rest};
use crate::entry::{SHARED, Surroundings};
use crate::errand::{self, Errand};
use crate::timetable::Timetable;
use crate::{startup, user};

/// Runs the schedule and `startup_states`.
pub const DUTY: Duty = Duty { name: errand::DUTY, run: |post, inbox| Box::pin(serve(post, inbox)) };

async fn serve(post: Post, mut inbox: Inbox) {
    let mut pillar = post.pillar();
    // Most minions never have a schedule, and hold no keeper.
    let mut keeper: Option<Box<Keeper>> = None;
    let mut is_connected = false;
    let mut news = News::Start;
    loop {
        if keeper.is_none() && (matches!(news, News::Errand(_)) || has_work(&post)) {
            keeper = Some(Box::new(Keeper::new(post.clone())));
        }
        let mut pause = None;
        if let Some(keeper) = &mut keeper {
            pause = Box::pin(keeper.attend(news, is_connected)).await;
        }
        news = tokio::select! {
            () = Box::pin(post.connected()), if !is_connected => News::Connected,
            Ok(()) = pillar.changed() => News::Pillar,
            errand = inbox.recv() => match errand {
                Some(errand) => News::Errand(errand),
                None => return,
            },
            () = rest(pause) => News::Time,
        };
        is_connected |= matches!(news, News::Connected);
    }
}

fn has_work(post: &Post) -> bool {
    let in_pillar = || post.pillar().borrow().as_ref().is_some_and(|pillar| pillar.get("schedule").is_some());
    post.config().flag("schedule") || post.config().flag("startup_states") || in_pillar()
}

enum News {
    Start,
    Connected,
    Pillar,
    Errand(Box<brine_minion::Errand>),
    Time,
}

struct Keeper {
    post: Post,
    book: Book,
    /// The last that rendered. A pillar that is broken for a while does not stop the jobs in it.
    pillar: Data,
    problems: Vec<Problem>,
    timetable: Timetable,
    is_running: bool,
    clock: Clock,
    jids: JidClock,
}

impl Keeper {
    fn new(post: Post) -> Self {
        Self {
            book: Book::configured(post.config()),
            post,
            pillar: Data::None,
            problems: Vec::new(),
            timetable: Timetable::new(fastrand::Rng::new()),
            is_running: false,
            clock: Clock::start(),
            jids: JidClock::default(),
        }
    }

    /// Gives the time until there is more to do.
    async fn attend(&mut self, news: News, is_connected: bool) -> Option<Duration> {
        self.start_due();
        let was_running = self.is_running;
        self.is_running = is_connected || self.post.config().flag("scheduler_before_connect");
        if self.follow_pillar() || matches!(news, News::Pillar) || self.is_running != was_running {
            self.revise().await;
        }
        match news {
            News::Connected => {
                if let Some(call) = startup::call(self.post.config()) {
                    self.start(call, Handling::default());
                }
            }
            News::Errand(errand) => {
                let answer = self.answer(&errand.request).await;
                errand.answer(answer);
            }
            News::Start | News::Pillar | News::Time => {}
        }
        self.timetable.pause(&self.clock.now())
    }

    /// Whether the pillar's schedule has changed.
    fn follow_pillar(&mut self) -> bool {
        let pillar = self.post.pillar().borrow().clone();
        let is_usable = |pillar: &Data| pillar.get("_errors").is_none() || !self.book.pillar.is_true();
        let Some(pillar) = pillar.filter(is_usable) else { return false };
        let schedule = pillar.get("schedule").cloned().unwrap_or_default();
        self.pillar = pillar;
        if schedule == self.book.pillar {
            return false;
        }
        if schedule.is_true() && schedule.as_map().is_none() {
            log::error!("The pillar's schedule will not run: Schedule must be of type dict.");
        }
        self.book.pillar = schedule;
        true
    }

    /// Brings the timetable into line with the book.
    async fn revise(&mut self) {
        if !self.is_running {
            return;
        }
        let mut whens = vec![self.pillar.get("whens").cloned().unwrap_or_default()];
        if self.book.all().values().iter().any(|entry| entry.get("when").is_some()) {
            let grain =
                self.post.in_context(|context| context.grains().get("whens").unwrap_or_default().freeze());
            whens.extend(
                grain.await.inspect_err(|error| log::error!("The grain 'whens' was not read: {error}")),
            );
        }
        let returners = self.post.config().get("schedule_returner").filter(Data::is_true);
        let returners =
            returners.or_else(|| self.pillar.get("schedule_returner").cloned()).unwrap_or_default();
        let (entries, problems) =
            self.book.entries(Surroundings { whens, returners, ..Surroundings::default() });
        problems.iter().filter(|problem| !self.problems.contains(problem)).for_each(Problem::log);
        self.problems = problems;
        self.timetable.set(entries, &self.clock.now());
    }

    fn start_due(&mut self) {
        let runs = self.timetable.take_due(&self.clock.now(), |name| self.post.scheduled_jobs(name));
        let jobs: Vec<_> = runs.into_iter().map(|run| (run.call, run.entry.handling.clone())).collect();
        jobs.into_iter().for_each(|(call, handling)| self.start(call, handling));
    }

    fn start(&self, call: Call, mut handling: Handling) {
        let jid = match self.jids.next() {
            Ok(time) => time.marked(self.post.id()),
            Err(error) => return log::error!("{} was not started: {error}", call.function),
        };
        match &handling.schedule {
            Some(name) => log::info!("Running scheduled job: {name} with jid {jid}"),
            None => log::info!("Running startup_states with jid {jid}"),
        }
        handling.metadata = stamped(&handling.metadata);
        self.post.start_job(JobOrder { handling, ..JobOrder::new(jid, call, user(self.post.config())) });
    }

    async fn answer(&mut self, request: &Data) -> Result<Data> {
        match Errand::read(request)? {
            Errand::Read {} => {
                return Ok(Data::map([
                    ("own", named(&self.book.own)?),
                    ("pillar", named(&self.book.pillar)?),
                ]));
            }
            Errand::Status { key } => return Value::from(self.status(&key)).freeze(),
            Errand::Edit { edits, persist } => self.edit(&edits, persist).await?,
            Errand::Run { key } => self.run_now(&key)?,
            Errand::RefreshPillar {} => {
                let post = self.post.clone();
                tokio::spawn(async move {
                    let refresh =
                        post.in_context(|context| context.call("saltutil.refresh_pillar", args![]).map(drop));
                    refresh
                        .await
                        .unwrap_or_else(|error| log::error!("The pillar was not refreshed: {error}"));
                });
            }
        }
        Ok(Data::None)
    }

    /// A change that cannot be saved is not made.
    async fn edit(&mut self, edits: &[Edit], persist: bool) -> Result<()> {
        let book = self.book.edited(edits)?;
        if persist {
            let saved = book.clone();
            self.post.in_context(move |context| saved.save(context)).await?;
        }
        self.book = book;
        self.revise().await;
        Ok(())
    }

    fn run_now(&self, key: &str) -> Result<()> {
        let Some(entry) = self.timetable.entry(key) else {
            bail!(Execution, "{}", self.error(key).unwrap_or("The minion has not yet reached its master."));
        };
        if entry.is_full(|name| self.post.scheduled_jobs(name)) {
            bail!(Execution, "It is already running as often as its maxrunning allows.");
        }
        self.start(entry.call.clone(), entry.handling.clone());
        Ok(())
    }

    fn error(&self, key: &str) -> Option<&str> {
        self.problems
            .iter()
            .find(|problem| problem.is_fatal && *problem.key == *key)
            .map(|problem| &*problem.message)
    }

    fn status(&self, key: &str) -> Dict {
        let Some(entry) = self.book.all().get(key) else { return Dict::new() };
        let (status, record) = (entry.as_dict().cloned().unwrap_or_default(), self.timetable.record(key));
        status.insert("name", status.get("name").unwrap_or_else(|| key.into()));
        status.insert("_next_fire_time", self.timetable.next_time(key).map(Timestamp::as_second));
        if let Some(time) = record.last_run {
            status.insert("_last_run", time.as_second());
        }
        if let Some((time, reason)) = record.skipped {
            status.insert("_skipped", true);
            status.insert("_skipped_time", time.as_second());
            status.insert("_skip_reason", reason);
        }
        if let Some(error) = self.error(key) {
            status.insert("_error", error);
        }
        status
    }
}

/// A running schedule shows each entry with a `name`.
fn named(schedule: &Data) -> Result<Data> {
    let schedule = schedule.thaw_dict();
    for (key, entry) in schedule.pairs().iter().filter(|(key, _)| !SHARED.contains(&&*key.to_str())) {
        if let Some(entry) = entry.as_dict().filter(|entry| !entry.contains("name")) {
            entry.insert("name", key);
        }
    }
    Value::from(schedule).freeze()
}

/// With the three readings of the time that Salt adds to any metadata.
pub(crate) fn stamped(metadata: &Data) -> Data {
    let Some(given) = metadata.as_map() else { return Data::None };
    let now = Timestamp::now();
    let local = now.to_zoned_datetime(TimeZone::system());
    let stamps = [
        ("_TOS", local.strftime("%z").to_string()),
        ("_TS", local.strftime("%a %b %e %H:%M:%S %Y").to_string()),
        ("_TT", now.strftime("%Y %B %d %a %H %m").to_string()),
    ];
    let given = given.iter().filter(|(key, _)| stamps.iter().all(|(name, _)| key.as_str() != Some(name)));
    Data::map(given.cloned().chain(stamps.clone().map(|(name, time)| (name.into(), time.into()))))
}
