//! `format_events`: in place of each event, all that is known of the jobs or the minions that it concerns.

use std::collections::{BTreeMap, BTreeSet};

use brine_protocol::client::{Command, Submission};
use brine_protocol::{Call, Event, TargetSpec};
use brine_value::Data;

use crate::gate::Login;
use crate::reply::to_json;

/// Each message repeats them all, so the oldest are forgotten.
const MAX_JOBS: usize = 100;
const GRAINS: &str = "grains.items";

pub struct Digest {
    login: Login,
    jobs: BTreeMap<String, Job>,
    /// With their grains, once a job has returned those.
    minions: BTreeMap<String, Option<Data>>,
}

#[derive(Default)]
struct Job {
    about: Vec<(&'static str, Data)>,
    minions: BTreeMap<String, Data>,
}

impl Digest {
    pub fn new(login: Login) -> Self {
        Self { login, jobs: BTreeMap::new(), minions: BTreeMap::new() }
    }

    /// Gives the messages to send.
    pub async fn take_in(&mut self, event: &Event) -> Vec<String> {
        let field = |name: &str| event.data.get(name).cloned().unwrap_or_default();
        let ids =
            |name: &str| field(name).as_list().unwrap_or_default().iter().map(Data::to_string).collect();
        let news = match event.tag.split('/').collect::<Vec<_>>()[..] {
            ["salt", "job", jid, "new"] => {
                let names = [
                    ("jid", "jid"),
                    ("start_time", "_stamp"),
                    ("fun", "fun"),
                    ("tgt", "tgt"),
                    ("tgt_type", "tgt_type"),
                ];
                let (targets, waiting): (BTreeSet<String>, _) =
                    (ids("minions"), Data::map([("success", false)]));
                let minions = targets.into_iter().map(|id| (id, waiting.clone())).collect();
                *self.job(jid) =
                    Job { about: names.map(|(name, source)| (name, field(source))).into(), minions };
                vec![self.shown_jobs()]
            }
            ["salt", "job", jid, "ret", id] => {
                let result = Data::map(["return", "retcode", "success"].map(|name| (name, field(name))));
                self.job(jid).minions.insert(id.into(), result);
                let mut news = vec![self.shown_jobs()];
                if field("fun").as_str() == Some(GRAINS) {
                    self.minions.insert(id.into(), Some(field("return")));
                    news.push(self.shown_minions());
                }
                news
            }
            ["salt", "key"] => {
                match field("act").as_str() {
                    Some("delete") => drop(self.minions.remove(&field("id").to_string())),
                    Some("accept") => _ = self.minions.entry(field("id").to_string()).or_default(),
                    _ => {}
                }
                vec![self.shown_minions()]
            }
            ["salt", "presence", "present"] => self.note_presence(ids("present")).await.into_iter().collect(),
            _ => Vec::new(),
        };
        news.iter().filter_map(|data| to_json(data).ok()).collect()
    }

    fn job(&mut self, jid: &str) -> &mut Job {
        if self.jobs.len() >= MAX_JOBS && !self.jobs.contains_key(jid) {
            self.jobs.pop_first();
        }
        self.jobs.entry(jid.into()).or_default()
    }

    /// Asks the minions that are new for their grains, if the user may.
    async fn note_presence(&mut self, present: BTreeSet<String>) -> Option<Data> {
        if present.iter().eq(self.minions.keys()) {
            return None;
        }
        let new = Data::list(present.iter().filter(|id| !self.minions.contains_key(*id)).cloned());
        self.minions =
            present.into_iter().map(|id| (id.clone(), self.minions.remove(&id).flatten())).collect();
        if new.is_true() {
            let target = TargetSpec { kind: "list".into(), expression: new, delimiter: ":".into() };
            let job =
                Submission::new(target, Call::from_flat(GRAINS, &[]), self.login.session.user.clone(), None);
            drop(self.login.collect(Command::Submit { job }).await);
        }
        Some(self.shown_minions())
    }

    fn shown_jobs(&self) -> Data {
        let shown = |job: &Job| {
            let is_complete =
                job.minions.values().all(|result| result.get("success").is_some_and(Data::is_true));
            let state = Data::from(if is_complete { "complete" } else { "running" });
            Data::map(
                job.about
                    .iter()
                    .cloned()
                    .chain([("minions", Data::map(job.minions.clone())), ("state", state)]),
            )
        };
        Data::map([("jobs", Data::map(self.jobs.iter().map(|(jid, job)| (jid.as_str(), shown(job)))))])
    }

    fn shown_minions(&self) -> Data {
        let shown = |(id, grains): (&String, &Option<Data>)| {
            Data::map(
                grains
                    .clone()
                    .map(|grains| ("grains", grains))
                    .into_iter()
                    .chain([("id", id.as_str().into())]),
            )
        };
        Data::map([("minions", Data::list(self.minions.iter().map(shown)))])
    }
}
