//! The pillar, rendered by the master.

use std::sync::Arc;

use brine_protocol::{Environment, Jid, PillarQuery, Reply, Request};
use brine_runtime::{Context, Node, PillarRequest, PillarSource};
use brine_value::{Data, Dict, Result, Str, Value};
use tokio::sync::watch;

use crate::{Duty, Inbox, Post, Upstream, ask_duty};

/// Renews a running minion's copy when `salt-call` asks.
pub const PILLAR_DUTY: Duty = Duty { name: "pillar", run: |post, inbox| Box::pin(serve(post, inbox)) };

async fn serve(post: Post, mut inbox: Inbox) {
    while let Some(errand) = inbox.recv().await {
        // The caller may be running locally because the master is away, and so does not wait for that.
        let waiting = if post.has_master() {
            errand.answer(Ok(Data::None));
            None
        } else {
            Some(errand)
        };
        let renewed = Box::pin(post.in_context(|context| context.node().pillar.refresh(context))).await;
        renewed.unwrap_or_else(|error| log::error!("The pillar was not refreshed: {error}"));
        waiting.into_iter().for_each(|errand| errand.answer(Ok(Data::None)));
    }
}

/// Has the minion that runs on this machine, if one does, renew its copy.
pub(crate) fn refresh_running_minion(context: &Context) {
    if let Err(error) = ask_duty(context, PILLAR_DUTY.name, Data::None) {
        log::debug!("No running minion refreshed its pillar: {error}");
    }
}

/// What the minion keeps between jobs. It is never written to disk.
#[derive(Default)]
pub(crate) struct PillarCopy(watch::Sender<Option<Data>>);

impl PillarCopy {
    pub fn get(&self) -> Option<Data> {
        self.0.borrow().clone()
    }

    pub fn set(&self, pillar: Data) {
        self.0.send_replace(Some(pillar));
    }

    pub fn watch(&self) -> watch::Receiver<Option<Data>> {
        self.0.subscribe()
    }
}

/// On a node whose master asks for each grain that the pillar reads, so that the others are never worked out.
pub(crate) struct GrainsOnDemand;

/// These are cheap, and so many pillars read them that they are not worth a round trip.
const POPULAR_GRAINS: [&str; 7] =
    ["os", "os_family", "osrelease", "osmajorrelease", "oscodename", "osfinger", "kernel"];

fn grains_to_send(context: &Context) -> Dict {
    let grains = context.grains();
    if context.node().attachments.get::<GrainsOnDemand>().is_none() {
        return grains.clone();
    }
    let names = grains.loaded_keys().into_iter().chain(POPULAR_GRAINS.map(Value::from));
    names.filter_map(|name| grains.get(&name).map(|grain| (name, grain))).collect()
}

pub(crate) struct MasterPillar {
    pub master: Arc<dyn Upstream>,
    pub copy: Arc<PillarCopy>,
}

impl MasterPillar {
    fn renew_copy(&self, context: &Context, spares_cache: bool) -> Result<()> {
        let query =
            PillarQuery { keep: true, spares_cache, ..Self::query(context, &PillarRequest::default())? };
        self.fetch(context, query).map(|pillar| self.copy.set(pillar))
    }

    fn query(context: &Context, request: &PillarRequest) -> Result<PillarQuery> {
        let config = context.config();
        let saltenv = request.saltenv.clone().or_else(|| config.text("saltenv"));
        let implied = || saltenv.clone().filter(|_| config.flag("pillarenv_from_saltenv"));
        Ok(PillarQuery {
            grains: Value::from(grains_to_send(context)).freeze()?,
            pillarenv: environment(
                request.pillarenv.clone().or_else(implied).or_else(|| config.text("pillarenv")),
            )?,
            saltenv: environment(saltenv)?,
            overrides: request
                .overrides
                .as_ref()
                .map(|overrides| Value::from(overrides).freeze())
                .transpose()?,
            cause: Jid::new(&context.job().jid).ok(),
            ..PillarQuery::default()
        })
    }

    fn fetch(&self, context: &Context, query: PillarQuery) -> Result<Data> {
        match self.master.ask(Request::Pillar(query))? {
            Reply::Pillar { pillar, secrets } => {
                mark_secrets(context.node(), &pillar, &secrets);
                Ok(pillar)
            }
            other => other.unexpected(),
        }
    }
}

impl PillarSource for MasterPillar {
    fn compile(&self, context: &Context, request: &PillarRequest) -> Result<Dict> {
        Ok(self.fetch(context, Self::query(context, request)?)?.thaw_dict())
    }

    fn current(&self, context: &Context) -> Result<Dict> {
        if self.copy.get().is_none() {
            self.refresh(context)?;
        }
        Ok(self.copy.get().unwrap_or_default().thaw_dict())
    }

    fn refresh(&self, context: &Context) -> Result<()> {
        self.renew_copy(context, true)
    }

    fn refresh_uncached(&self, context: &Context) -> Result<()> {
        self.renew_copy(context, false)
    }
}

/// Those that the master names, and those under the minion's own `secret_pillar_keys`.
pub(crate) fn mark_secrets(node: &Node, pillar: &Data, named: &Data) {
    let secrets = node.secrets();
    secrets.mark(named);
    secrets.mark_listed(pillar);
}

pub(crate) fn environment(name: Option<Str>) -> Result<Option<Environment>> {
    name.as_deref().map(Environment::new).transpose()
}
