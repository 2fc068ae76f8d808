//! Keeps the running beacons in step with the settings, the pillar and the `beacons` functions.

use std::collections::BTreeMap;
use std::io::{self, PipeWriter};
use std::pin::pin;
use std::sync::Arc;

use brine_minion::{Duty, Inbox, Post};
use brine_value::{Data, Error, Result, Str, Value, bail};
use tokio::task::JoinSet;

use crate::settings::Settings;
use crate::table::{ENABLED, Request, Table, switched};
use crate::watchdog;
use crate::watcher::Assignment;

pub const DUTY: Duty = Duty { name: "beacons", run: |post, inbox| Box::pin(serve(post, inbox)) };

struct Keeper {
    post: Post,
    own: Data,
    pillar: Data,
    may_start: bool,
    /// A beacon that has ended by itself stays here, and so stays ended until its configuration changes.
    started: BTreeMap<Str, Started>,
    /// Each gives its beacon back if that has had its `run_once`.
    watchdogs: JoinSet<Option<Assignment>>,
}

struct Started {
    configuration: Data,
    /// The beacon stops when this is closed.
    _leash: PipeWriter,
}

async fn serve(post: Post, mut inbox: Inbox) {
    let (mut pillar, mut connected) = (post.pillar(), pin!(post.connected()));
    let mut keeper = Keeper {
        own: beacons_in("the settings", post.config().get("beacons")),
        pillar: Data::None,
        may_start: post.config().flag("beacons_before_connect"),
        started: BTreeMap::new(),
        watchdogs: JoinSet::new(),
        post: post.clone(),
    };
    pillar.mark_changed();
    loop {
        // In this order, so that an errand sees the pillar that was refreshed before it.
        let outcome = tokio::select! {
            biased;
            Ok(()) = pillar.changed() => {
                let beacons = pillar.borrow_and_update().as_ref().and_then(|all| all.get("beacons").cloned());
                keeper.pillar = beacons_in("pillar", beacons);
                keeper.reconcile()
            }
            () = &mut connected, if !keeper.may_start => {
                keeper.may_start = true;
                keeper.reconcile()
            }
            Some(ended) = keeper.watchdogs.join_next() => ended.ok().flatten().map_or(Ok(()), |spent| keeper.retire(&spent)),
            Some(errand) = inbox.recv() => {
                let answer = keeper.obey(&errand.request);
                errand.answer(answer);
                Ok(())
            }
            else => return,
        };
        outcome.unwrap_or_else(|error| log::error!("{error}"));
    }
}

fn beacons_in(source: &str, given: Option<Data>) -> Data {
    let given = given.unwrap_or_default();
    if given.is_true() && given.as_map().is_none() {
        log::error!("Beacons must be of type dict. Those in {source} are not, so none of them runs");
    }
    given
}

impl Keeper {
    fn table(&self) -> Table {
        Table { own: self.own.thaw_dict(), pillar: self.pillar.thaw_dict() }
    }

    fn obey(&mut self, request: &Data) -> Result<Data> {
        let Some(request) = Request::read(request) else {
            bail!(Invocation, "The running minion does not know this request about beacons; restart it");
        };
        self.apply(request)?;
        self.table().to_data()
    }

    fn apply(&mut self, request: Request) -> Result<()> {
        let own = self.own.thaw_dict();
        match request {
            Request::List => return Ok(()),
            Request::Set(name, configuration) => own.insert(name, configuration),
            Request::Delete(name) => drop(own.remove(name.as_str())),
            Request::Reset => own.entries_mut().clear(),
            Request::Restart => self.started.clear(),
        }
        self.own = Value::from(own).freeze()?;
        self.reconcile()
    }

    /// Shows a `run_once` beacon as disabled, unless it is pillar's or has been changed meanwhile.
    fn retire(&mut self, spent: &Assignment) -> Result<()> {
        if self.own.get(&spent.name) != Some(&spent.configuration) {
            return Ok(());
        }
        self.apply(Request::Set(spent.name.to_string(), switched(&spent.configuration.thaw(), false)))
    }

    fn wanted(&self) -> Result<BTreeMap<Str, Data>> {
        let all = self.table().merged();
        if !self.may_start || all.remove(ENABLED).is_some_and(|enabled| !enabled.is_true()) {
            return Ok(BTreeMap::new());
        }
        let named = all.pairs().into_iter().map(|(name, given)| Settings::new(&name.to_str(), given));
        named.filter(Settings::is_enabled).map(|it| Ok((it.name, it.given.freeze()?))).collect()
    }

    /// A beacon whose configuration is unchanged is left running, so that it misses nothing.
    fn reconcile(&mut self) -> Result<()> {
        let wanted = self.wanted()?;
        self.started.retain(|name, started| wanted.get(name) == Some(&started.configuration));
        for (name, configuration) in wanted {
            if self.started.contains_key(&name) {
                continue;
            }
            let (leash, _leash) =
                io::pipe().map_err(|cause| Error::io(format_args!("start the beacon {name}"), cause))?;
            self.started.insert(name.clone(), Started { configuration: configuration.clone(), _leash });
            let assignment =
                Assignment { post: self.post.clone(), name, configuration, leash: Arc::new(leash) };
            self.watchdogs.spawn(watchdog::supervise(assignment));
        }
        Ok(())
    }
}
