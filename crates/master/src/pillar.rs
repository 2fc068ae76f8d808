//! Renders each minion's pillar, on a node with that minion's id and grains.

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_host::Cancel;
use brine_protocol::PillarQuery;
use brine_runtime::{Context, JOB_STACK_BYTES, Job, Node, PillarRequest};
use brine_value::{Data, Result, Value, bail};

use crate::pool::Pool;
use crate::{Master, Peer};

/// A template that hangs would hold its place in the pool for ever.
const TIME_LIMIT: Duration = Duration::from_secs(300);

pub(crate) fn pool(config: &Config) -> Pool {
    let size = config.int("worker_threads").unwrap_or_default().clamp(1, 1024);
    Pool::new("pillar", size as usize, JOB_STACK_BYTES)
}

impl Master {
    pub(crate) async fn render_pillar(&self, peer: &Peer, query: PillarQuery) -> Result<Data> {
        let grains = proven_grains(peer, &query.grains)?;
        let node = Node { id: peer.id().to_str(), grains: Arc::new(grains.clone()), ..self.node.clone() };
        let (keep, connection, cancel) = (query.keep, peer.connection().clone(), Cancel::default());
        let job = Job { function: "pillar.items".into(), cancel: cancel.clone(), ..Job::default() };
        let render = move || {
            if !connection.is_open() {
                bail!(Cancelled, "The minion left before its pillar was rendered");
            }
            let request = PillarRequest {
                saltenv: query.saltenv.map(|name| name.to_str()),
                pillarenv: query.pillarenv.map(|name| name.to_str()),
                overrides: query.overrides.map(|overrides| overrides.thaw_dict()),
            };
            Value::Dict(Context::within(node, job, 1).compile_pillar(&request)?).freeze()
        };
        let Ok(pillar) = tokio::time::timeout(TIME_LIMIT, self.pillar_pool.run(render)).await else {
            cancel.cancel();
            bail!(Timeout, "Pillar timed out after {} seconds", TIME_LIMIT.as_secs());
        };
        let pillar = pillar?;
        if keep {
            self.remember(peer, grains, Some(pillar.clone())).await?;
        }
        Ok(pillar)
    }
}

/// Grains are the minion's own word, except for `id`, on which pillars decide who gets a secret.
pub(crate) fn proven_grains(peer: &Peer, grains: &Data) -> Result<Data> {
    let Some(entries) = grains.as_map() else { bail!(Type, "The grains of {} are not a dict", peer.id()) };
    let others = entries.iter().filter(|(name, _)| name.as_str() != Some("id")).cloned();
    Ok(Data::map(others.chain([("id".into(), peer.id().to_str().into())])))
}
