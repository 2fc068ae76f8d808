//! Turns each of Salt's commands into the master's requests, and their replies into Salt's.

use std::sync::Arc;

use brine_protocol::{PillarQuery, Reply, Request, TargetSpec};
use brine_value::{Data, Result, Str, bail};

use super::envelope::Proven;
use super::load::Load;
use super::session::Session;
use super::{Service, files};

impl Service {
    pub(super) async fn carry_out(self: &Arc<Self>, request: &Proven) -> Data {
        let (id, command) = (request.session.id(), request.load.command());
        self.dispatch(request).await.unwrap_or_else(|error| {
            let shown: String = command.escape_debug().take(64).collect();
            log::warn!("The request '{shown}' from {id} failed: {error}");
            match command {
                "_pillar" => Data::map([("_errors", Data::list([error.to_string()]))]),
                "minion_runner" => error.to_string().into(),
                "_file_recv" | "_mine" | "_mine_delete" | "_mine_flush" | "revoke_auth" => false.into(),
                _ if files::is_reading(command) => "".into(),
                _ => nothing(),
            }
        })
    }

    async fn dispatch(self: &Arc<Self>, request: &Proven) -> Result<Data> {
        let Proven { session, load, .. } = request;
        let change_mine = |set, remove, clear| Request::ChangeMine { set, remove, clear };
        if load.command() == "_return" {
            // Any answer, even to a repetition, tells the minion that its return is safe.
            self.master.await_cluster().await;
        }
        let change = match load.command() {
            command if files::is_reading(command) => return self.read_files(session, load).await,
            "_pillar" => return self.pillar(request).await,
            "_mine_get" => return self.read_mine(session, load).await,
            "pub_ret" => return self.published_returns(session, load).await,
            "_master_tops" | "_ext_nodes" => return Ok(nothing()),
            "_register_resources" if !load.flag("resources") => return Ok(Data::None),
            _ if request.is_repeated => bail!(Value, "It has been received before"),
            "_return" => return self.take_return(request).await.map(|()| Data::None),
            "_minion_event" => return self.take_events(session, load).await.map(|()| Data::None),
            "_file_recv" => return self.take_push(session, load).await.map(|()| true.into()),
            "minion_pub" => return self.publish_for(session, load).await,
            "minion_runner" => return self.run_for(session, load).await,
            "_mine" => change_mine(load.need("data", Load::get)?.clone(), Vec::new(), load.flag("clear")),
            "_mine_delete" => change_mine(Data::None, vec![load.need("fun", Load::text)?.into()], false),
            "_mine_flush" => change_mine(Data::None, Vec::new(), true),
            "revoke_auth" => Request::RevokeKey {},
            "_syndic_return" => bail!(Invocation, "{}", super::events::NO_SALT_SYNDIC),
            _ => bail!(Invocation, "Brine's master does not support it"),
        };
        self.tell(session, change).await.map(|()| true.into())
    }

    /// A Salt minion does not say whether it will keep the answer. Targets go by the latest of its own `pillarenv`.
    async fn pillar(&self, Proven { session, load, is_repeated, .. }: &Proven) -> Result<Data> {
        if load.flag("ext") {
            bail!(Invocation, "Brine's master does not support on-demand external pillars");
        }
        let overrides = load.get("pillar_override").filter(|overrides| overrides.is_true()).cloned();
        let pillarenv = load.environment("pillarenv")?;
        let query = PillarQuery {
            grains: load.need("grains", Load::get)?.clone(),
            saltenv: load.environment("saltenv")?,
            keep: overrides.is_none() && !is_repeated && session.pillarenv.lock().admits(&pillarenv),
            pillarenv,
            spares_cache: !load.flag("clean_cache"),
            cause: None,
            overrides,
        };
        match self.ask(session, Request::Pillar(query)).await {
            Reply::Pillar { pillar, .. } => Ok(pillar),
            other => other.unexpected(),
        }
    }

    /// By minion for one function. For several, by function first, without those that nobody has.
    async fn read_mine(&self, session: &Session, load: &Load) -> Result<Data> {
        let (functions, is_single): (Vec<Str>, _) = match load.text("fun") {
            Some(names) => (names.split(',').map(Str::from).collect(), !names.contains(',')),
            None => (load.list("fun").iter().map(|name| name.to_string().into()).collect(), false),
        };
        let entries = match self.ask(session, Request::ReadMine { target: target(load)?, functions }).await {
            Reply::Mine { entries, .. } => entries,
            other => return other.unexpected(),
        };
        let mut found = entries.as_map().unwrap_or_default().iter().filter(|(_, all)| all.is_true()).cloned();
        Ok(if is_single { found.next().map_or_else(nothing, |(_, all)| all) } else { Data::map(found) })
    }
}

pub(super) fn target(load: &Load) -> Result<TargetSpec> {
    let kind = load.text("tgt_type").unwrap_or("glob").into();
    Ok(TargetSpec { kind, expression: load.need("tgt", Load::get)?.clone(), delimiter: ":".into() })
}

/// An empty dict.
pub(super) fn nothing() -> Data {
    Data::Map([].into())
}
