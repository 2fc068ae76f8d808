//! Keeps secrets out of the store. Salt's minions and older ones hide none, so the master hides them for all.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use brine_protocol::event::Original;
use brine_protocol::{Call, Event, Handling, Jid, JobOrder, JobReturn, MinionId, frame};
use brine_secrets::Finder;
use brine_value::{Data, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::finders::SharedFinders;
use crate::roster::Candidate;
use crate::vault::sealed_secrets;
use crate::{Master, Occurrence, Peer};

/// Secrets of a minion's earlier pillars, which its files may still hold.
const MAX_FORMER_BYTES: usize = 256 << 10;

/// How many different lists of jobs' secrets are remembered for one minion.
const MAX_GIVEN: usize = 16;

#[derive(Default)]
pub(crate) struct Finders {
    /// By sealed list, which minions with the same secrets have in common.
    of_pillars: SharedFinders,
    pub of_lists: Arc<SharedFinders>,
    /// For the secrets in the jobs that each minion was last sent, the oldest first.
    given: Mutex<HashMap<MinionId, Vec<(Data, Finder)>>>,
}

/// What a stored job's masks stand for.
#[derive(Serialize, Deserialize)]
struct Real {
    call: Call,
    metadata: Data,
    secrets: Data,
}

impl Master {
    fn stored_pillar(&self, id: &MinionId) -> Data {
        self.roster.candidate(id).map(|minion| minion.record.pillar).unwrap_or_default()
    }

    /// For the secrets in `content` that the minion's pillars have held, or that its jobs have been given.
    pub(crate) fn finder_for(&self, id: &MinionId, content: &Data) -> Finder {
        let stored = self.stored_pillar(id);
        let own = sealed_secrets(&stored).map(|sealed| {
            self.finders.of_pillars.under(sealed, || {
                let secrets = self.vault.open(sealed).inspect_err(|error| log::error!("{error}"));
                Finder::new(&secrets.unwrap_or_default())
            })
        });
        let given = self.finders.given.lock().get(id).cloned().unwrap_or_default();
        let all =
            given.into_iter().map(|(_, finder)| finder).chain(own).chain([self.node.secrets().finder()]);
        self.finders.of_lists.of(&Data::list(all.map(|finder| finder.found_in(content))))
    }

    /// For the secrets in `content`, which is of no one minion. `named` lists those that its source knows.
    pub(crate) fn finder_for_own(&self, content: &Data, named: &Data) -> Finder {
        let known = self.node.secrets().fresh();
        known.mark_given(content);
        let lists = if self.vault.has_key() { self.roster.in_pillars(sealed_secrets) } else { Vec::new() };
        let of_minions = self.secrets_among(content, lists.iter()).unwrap_or_default();
        self.node.secrets().finder().with(&Data::list([named.clone(), known.all(), of_minions]), content)
    }

    /// The pillar to store, with `secrets` added to the minion's, unless nothing changes. `kept` replaces the last.
    fn pillar_to_store(&self, id: &MinionId, kept: Option<&Data>, secrets: &Data) -> Result<Option<Data>> {
        let stored = self.stored_pillar(id);
        // What another key sealed is lost, and this is how it is replaced.
        let known = self.vault.secrets_of(&stored).unwrap_or_default();
        let has_news = !names(secrets).is_subset(&names(&known));
        let pillar = match kept {
            Some(kept) => kept.clone(),
            None if has_news => self.vault.open_pillar(&stored).unwrap_or_default(),
            None => return Ok(None),
        };
        let finders = &self.finders.of_lists;
        let all =
            if has_news { joined(secrets, &known, &finders.of(&known).found_in(&pillar)) } else { known };
        self.vault.seal_pillar(&pillar, &all, &finders.of(&all)).map(Some)
    }

    /// Keeps what a render has shown of a minion. Unless the minion keeps that pillar, only its secrets count.
    pub(crate) async fn note_render(
        &self,
        peer: &Peer,
        kept: Option<(Data, &Data)>,
        secrets: &Data,
    ) -> Result<()> {
        if kept.is_none() && !secrets.is_true() {
            return Ok(());
        }
        let id = peer.id();
        let _turn = self.roster.with_member(peer, |member| member.renders())?.lock_owned().await;
        let pillar = self.pillar_to_store(id, kept.as_ref().map(|(_, pillar)| *pillar), secrets)?;
        let stored_grains =
            || self.roster.candidate(id).map(|minion| minion.record.grains).unwrap_or_default();
        match pillar {
            Some(_) => {
                self.remember(peer, kept.map_or_else(stored_grains, |(grains, _)| grains), pillar).await
            }
            None => Ok(()),
        }
    }

    /// The return to store, and the one for whoever waits.
    pub(crate) async fn screen_return(
        &self,
        id: &MinionId,
        jid: &Jid,
        result: JobReturn,
    ) -> Result<[JobReturn; 2]> {
        if matches!(result.value, Data::None | Data::Bool(_)) {
            let result = JobReturn { secrets: Data::None, ..result };
            return Ok([result.clone(), result]);
        }
        let (mut finder, names_secrets) = (self.finder_for(id, &result.value), result.secrets.is_true());
        if names_secrets {
            finder = self
                .finders
                .of_lists
                .of(&Data::list([result.secrets.clone(), finder.found_in(&result.value)]));
        }
        let result = JobReturn { secrets: Data::None, ..result };
        let hidden = result.hidden(&finder);
        let is_shown = (!finder.is_empty() || names_secrets)
            && self.recent_job(jid).await?.is_some_and(|job| job.order.shows_secrets());
        Ok([hidden.clone(), if is_shown { result.naming(&finder) } else { hidden }])
    }

    /// For a copy outside the store, of a return that may have been shown in full.
    pub fn hide_in_return(&self, id: &MinionId, result: JobReturn) -> JobReturn {
        result.hidden(&self.finder_for(id, &result.value))
    }

    /// With no original.
    pub(crate) fn hide_in_event(&self, id: &MinionId, event: Event) -> Event {
        let finder = self.finder_for(id, &event.content());
        Event { original: None, ..Event { original: None, ..event }.hidden(&finder, id) }
    }

    /// The event to store, from a minion or else of the master's own. `named` lists the secrets that its source knows.
    pub(crate) fn seal_event(&self, from: Option<&MinionId>, real: Event, named: &Data) -> Result<Event> {
        let content = real.content();
        let mut event = match from {
            Some(id) => {
                real.hidden(&self.finder_for(id, &content).with(named, &content), id).with("id", id.to_str())
            }
            None => real.hidden(&self.finder_for_own(&content, named), &self.node.id),
        };
        event.original =
            event.original.map(|open| self.vault.seal(&open).map(Original::Sealed)).transpose()?;
        Ok(event)
    }

    /// The event with its original, for a reactor. If the key has been lost, it has only its masks.
    pub fn unseal_event(&self, occurrence: &Occurrence) -> Event {
        let original = occurrence.sealed.as_ref().and_then(|sealed| {
            self.vault.open::<Original>(&sealed.0).inspect_err(|error| log::error!("{error}")).ok()
        });
        Event { original, ..occurrence.event.clone() }.stamped(occurrence.stamp)
    }

    /// For a job that a minion has run for itself.
    pub(crate) fn hide_in_report(&self, id: &MinionId, order: JobOrder) -> JobOrder {
        let (given, content) = (self.node.secrets().fresh(), content_of(&order));
        order.call.mark_secrets(&given);
        order.hidden(&self.finder_for(id, &content).with(&given.all(), &content))
    }

    /// For a runner, which is never run from the store.
    pub(crate) fn finder_for_run(&self, order: &JobOrder, result: &Data) -> Finder {
        self.finder_for_own(&Data::list([content_of(order), result.clone()]), &order.handling.secrets)
    }

    /// The order to store. If its arguments hold a secret, only [`Self::unseal`] makes it fit to send.
    pub(crate) fn seal(&self, order: JobOrder, targets: &[Candidate]) -> Result<JobOrder> {
        let (known, content) = (self.node.secrets().fresh(), content_of(&order));
        let publisher = order.publisher().and_then(|id| self.roster.candidate(&MinionId::new(id).ok()?));
        order.mark_secrets(&known);
        known.mark(&self.node.secrets().finder().found_in(&content));
        let lists = targets.iter().chain(&publisher).filter_map(|it| sealed_secrets(&it.record.pillar));
        known.mark(&self.secrets_among(&order.call.flat_arguments(), lists)?);
        let finder = known.finder();
        let (secrets, mut stored) = (finder.found_in(&content), order.hidden(&finder));
        if !finder.is_empty() && (secrets.is_true() || stored.call != order.call) {
            let real = Real { call: order.call, metadata: order.handling.metadata, secrets };
            stored.handling.sealed = Some(self.vault.seal(&real)?);
        }
        Ok(stored)
    }

    /// The secrets in these sealed lists that are in `arguments` to the letter. A finder for each would hold the job up.
    fn secrets_among<'a>(
        &self,
        arguments: &Data,
        sealed: impl Iterator<Item = &'a Arc<[u8]>>,
    ) -> Result<Data> {
        let lists: HashSet<_> = sealed.take_while(|_| arguments.is_true()).collect();
        if lists.is_empty() {
            return Ok(Data::None);
        }
        let (packed, mut found) = (frame::pack(arguments)?, Vec::new());
        let text = String::from_utf8_lossy(&packed);
        for secrets in lists.into_iter().filter_map(|sealed| self.vault.open::<Vec<Data>>(sealed).ok()) {
            found.extend(secrets.into_iter().filter(|it| it.as_str().is_some_and(|it| text.contains(it))));
        }
        Ok(Data::list(found))
    }

    /// If the key has been lost, the job becomes one that fails and says so. It must not run with masks.
    /// Its secrets are from now on hidden in what `targets` send, and in what no other minion does.
    pub(crate) fn unseal<'a>(
        &self,
        order: JobOrder,
        targets: impl IntoIterator<Item = &'a MinionId>,
    ) -> JobOrder {
        let Some(sealed) = &order.handling.sealed else { return order };
        let Real { call, metadata, secrets } = self.vault.open(&sealed.0).unwrap_or_else(|error| {
            let message = format!("{} was not run: {}", order.call.function, error.message());
            log::error!("Job {}: {message}", order.jid);
            let failing = Call {
                function: "test.exception".into(),
                positional: vec![message.into()],
                named: Vec::new(),
            };
            Real { call: failing, metadata: Data::None, secrets: Data::None }
        });
        let (finder, mut given) = (Finder::new(&secrets), self.finders.given.lock());
        for id in targets {
            let lists = given.entry(id.clone()).or_default();
            lists.retain(|(known, _)| *known != secrets);
            lists.push((secrets.clone(), finder.clone()));
            lists.drain(..lists.len().saturating_sub(MAX_GIVEN));
        }
        JobOrder { call, handling: Handling { metadata, secrets, sealed: None, ..order.handling }, ..order }
    }
}

fn content_of(order: &JobOrder) -> Data {
    Data::list([order.call.flat_arguments(), order.handling.metadata.clone()])
}

fn names(secrets: &Data) -> HashSet<String> {
    secrets.as_list().unwrap_or_default().iter().map(Data::to_string).collect()
}

/// The new secrets, the known ones that are `in_use`, and the latest of the rest.
fn joined(new: &Data, known: &Data, in_use: &Data) -> Data {
    let (repeated, in_use, mut bytes) = (names(new), names(in_use), 0);
    let is_kept = |secret: &&Data| match secret.to_string() {
        name if repeated.contains(&name) => false,
        name if in_use.contains(&name) => true,
        name => {
            bytes += name.len();
            bytes <= MAX_FORMER_BYTES
        }
    };
    let others = known.as_list().unwrap_or_default().iter().filter(is_kept);
    Data::list(new.as_list().unwrap_or_default().iter().chain(others).cloned())
}
