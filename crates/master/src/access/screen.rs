//! Leaves out of a command's answers what its user may not see.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_protocol::client::{Answer, Cached, Command, Library};
use brine_protocol::event::is_masters_own;
use brine_protocol::{Event, Jid, JobRecord, MinionId, TargetSpec};
use brine_value::{Data, Result};
use tokio::sync::mpsc;

use super::Operator;
use super::judge::Judged;
use super::rules::bare;
use super::sight::Reach;
use super::targets::asks_of_pillar;
use super::user::User;
use crate::Master;
use crate::commands::Answers;

/// Answers that wait to be looked at.
const QUEUE: usize = 16;
/// A listener goes by matches on grains and pillar that are up to this old.
const STALENESS: Duration = Duration::from_secs(1);
const REMEMBERED_JOBS: usize = 32;
/// What follows these is a jid.
const JOB_TAGS: [&str; 5] = ["salt/job/", "salt/run/", "salt/wheel/", "salt/batch/", "salt/state_result/"];

pub(super) struct Screen {
    user: Arc<User>,
    start: Instant,
    subject: Subject,
}

enum Subject {
    /// The answers are of minions, or of one job that has a target among them.
    Minions(Reach),
    Jobs,
    Nothing,
    /// With what is seen of the latest jobs, and when that was worked out.
    Events(HashMap<Jid, (Instant, Option<Reach>)>),
}

impl Screen {
    fn new(user: &Arc<User>, subject: Subject) -> Self {
        Self { user: user.clone(), start: Instant::now(), subject }
    }

    /// `None` if nothing would be left out.
    fn unless_needless(user: &Arc<User>, subject: Subject) -> Option<Self> {
        let is_needless = matches!(&subject, Subject::Minions(reach) if reach.is_everywhere());
        (!is_needless && !user.rules.are_boundless()).then(|| Self::new(user, subject))
    }

    pub fn for_jobs(user: &Arc<User>) -> Option<Self> {
        Self::unless_needless(user, Subject::Jobs)
    }

    /// A job that the user may not see is as one that does not exist.
    pub async fn for_job(master: &Master, user: &Arc<User>, jid: &Jid) -> Result<Option<Self>> {
        let reach = seen_of(master, user, jid, Instant::now()).await?;
        Ok(Self::unless_needless(user, reach.map_or(Subject::Nothing, Subject::Minions)))
    }

    /// A runner's permission shows every minion, but not which of them a target on the pillar matches.
    pub async fn for_presence(master: &Master, user: &Arc<User>, target: &TargetSpec) -> Option<Self> {
        let reach = match asks_of_pillar(target) {
            true => master.reach([user.rules.on_minions_at_all()], Instant::now()).await,
            false => known_to(master, user, Instant::now()).await,
        };
        Self::unless_needless(user, Subject::Minions(reach))
    }

    pub async fn for_cache(
        master: &Master,
        user: &Arc<User>,
        target: &TargetSpec,
        part: &Cached,
    ) -> Option<Self> {
        let (function, runner) = match part {
            Cached::Grains => ("grains.items", "cache.grains"),
            Cached::Pillar => ("pillar.items", "cache.pillar"),
            Cached::Mine | Cached::MineEntry(_) => ("mine.get", "cache.mine"),
        };
        let reach = master.reach([user.rules.on_minions(&bare(function))], Instant::now()).await;
        Self::unless_needless(user, Subject::Minions(reach))
            .filter(|_| asks_of_pillar(target) || !user.rules.on_master(Library::Runner, &bare(runner)))
    }

    /// A highstate is seen where the user could run one, by either name.
    pub async fn for_highstates(master: &Master, user: &Arc<User>) -> Option<Self> {
        let [mut grant, other] =
            ["state.apply", "state.highstate"].map(|name| user.rules.on_minions(&bare(name)));
        grant.on_any_target |= other.on_any_target;
        grant.within.extend(other.within);
        Self::unless_needless(user, Subject::Minions(master.reach([grant], Instant::now()).await))
    }

    pub fn for_events(user: &Arc<User>) -> Self {
        Self::new(user, Subject::Events(HashMap::new()))
    }

    /// For a command that only reads, and so can be dropped at any point. It ends with the user's login.
    pub async fn run(
        mut self,
        master: &Arc<Master>,
        operator: &Operator,
        command: Command,
        answers: &Answers,
    ) -> Judged<()> {
        let (user, (sender, mut unseen)) = (self.user.clone(), mpsc::channel(QUEUE));
        let relay = async {
            while let Some(answer) = unseen.recv().await {
                if let Some(answer) = self.pass(master, answer).await? {
                    answers.give(answer).await?;
                }
            }
            Ok(())
        };
        let work = async { tokio::try_join!(master.run_command(operator, command, Answers(sender)), relay) };
        tokio::select! {
            outcome = work => Ok(outcome.map(drop)?),
            denial = master.outlast(&user) => Err(denial),
            () = answers.unwanted() => Ok(()),
        }
    }

    async fn pass(&mut self, master: &Master, answer: Answer) -> Result<Option<Answer>> {
        Ok(match (&mut self.subject, answer) {
            (Subject::Jobs, Answer::Job { record }) => {
                let reach = master.reach_in(&self.user, &record, self.start).await;
                narrowed(master, record, &reach).await?
            }
            (Subject::Jobs, place @ Answer::Data { .. }) => Some(place),
            (Subject::Minions(reach), Answer::Job { record }) => narrowed(master, record, reach).await?,
            (Subject::Minions(reach), answer) => match &answer {
                Answer::Target { id, .. }
                | Answer::Return { id, .. }
                | Answer::Missing { id, .. }
                | Answer::Presence { id, .. }
                | Answer::Cached { id, .. } => reach.holds(id).then_some(answer),
                _ => None,
            },
            (Subject::Events(_), answer @ Answer::Listening {}) => Some(answer),
            (Subject::Events(_), answer) if self.user.rules.are_boundless() => Some(answer),
            (Subject::Events(jobs), Answer::Event { event }) => {
                let seen = match job_of(&event.tag) {
                    Some(jid) => {
                        if jobs.get(&jid).is_none_or(|(made, _)| made.elapsed() > STALENESS) {
                            if jobs.len() >= REMEMBERED_JOBS {
                                jobs.clear();
                            }
                            jobs.insert(
                                jid.clone(),
                                (Instant::now(), seen_of(master, &self.user, &jid, lately()).await?),
                            );
                        }
                        jobs[&jid].1.as_ref().and_then(|reach| job_event(event, reach))
                    }
                    None => other_event(master, &self.user, event).await,
                };
                seen.map(|event| Answer::Event { event })
            }
            _ => None,
        })
    }
}

fn lately() -> Instant {
    Instant::now().checked_sub(STALENESS).unwrap_or_else(Instant::now)
}

/// `None` if the user sees nothing of the job.
async fn seen_of(master: &Master, user: &User, jid: &Jid, since: Instant) -> Result<Option<Reach>> {
    let Some(job) = master.store.job(jid.clone()).await? else { return Ok(None) };
    let reach = master.reach_in(user, &job, since).await;
    Ok(master.touches(&reach, jid).await?.then_some(reach))
}

/// The minions whose names and presence the user may know.
async fn known_to(master: &Master, user: &User, since: Instant) -> Reach {
    match user.rules.on_master(Library::Runner, &bare("manage.status")) {
        true => Reach::EVERYWHERE,
        false => master.reach([user.rules.on_minions_at_all()], since).await,
    }
}

/// A target's own words may name other minions, or a pillar's value. `None` if none of the job is within reach.
async fn narrowed(master: &Master, mut record: Box<JobRecord>, reach: &Reach) -> Result<Option<Answer>> {
    if !reach.is_everywhere() {
        let ids = master.targets_within(reach, &record.order.jid, usize::MAX).await?;
        if ids.is_empty() {
            return Ok(None);
        }
        let expression = Data::list(ids.iter().map(MinionId::to_str));
        record.target = TargetSpec { kind: "list".into(), expression, delimiter: ":".into() };
    }
    Ok(Some(Answer::Job { record }))
}

fn job_of(tag: &str) -> Option<Jid> {
    Jid::new(JOB_TAGS.iter().find_map(|start| tag.strip_prefix(start))?.split('/').next()?).ok()
}

fn job_event(event: Event, reach: &Reach) -> Option<Event> {
    match event.data.get("id") {
        _ if reach.is_everywhere() => Some(event),
        Some(id) => reach.holds_named(id).then_some(event),
        None if event.tag.ends_with("/new") => {
            let event = ["minions", "missing"]
                .into_iter()
                .fold(event, |event, name| narrowed_entry(event, name, reach));
            let ids = event.data.get("minions").cloned().unwrap_or_default();
            Some(event.with("tgt", ids).with("tgt_type", "list"))
        }
        None => None,
    }
}

async fn other_event(master: &Master, user: &User, event: Event) -> Option<Event> {
    let (tag, rules) = (event.tag.clone(), &user.rules);
    if rules.on_master(Library::Runner, &bare("state.event")) {
        return Some(event);
    }
    if matches!(&*tag, "salt/auth" | "salt/key") {
        return rules.on_master(Library::Wheel, &bare("key.list_all")).then_some(event);
    }
    if tag.starts_with("salt/presence/") {
        let reach = known_to(master, user, lately()).await;
        return Some(
            ["present", "new", "lost"]
                .into_iter()
                .fold(event, |event, name| narrowed_entry(event, name, &reach)),
        );
    }
    let is_start = &*tag == "minion_start" || (tag.starts_with("salt/minion/") && tag.ends_with("/start"));
    let reach = match is_start {
        true => known_to(master, user, lately()).await,
        false => master.reach([rules.on_minions(&bare("state.event"))], lately()).await,
    };
    // The master stamps a minion's events with its id. In one of the master's own, an `id` proves nothing.
    let id = tag
        .strip_prefix("minion/refresh/")
        .map(Data::from)
        .or_else(|| event.data.get("id").filter(|_| !is_masters_own(&tag)).cloned());
    reach.holds_named(&id.unwrap_or_default()).then_some(event)
}

fn narrowed_entry(event: Event, name: &str, reach: &Reach) -> Event {
    match event.data.get(name).filter(|_| !reach.is_everywhere()).map(|ids| reach.narrow(ids)) {
        Some(ids) => event.with(name, ids),
        None => event,
    }
}
