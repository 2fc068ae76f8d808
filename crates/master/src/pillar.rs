//! Renders each minion's pillar, on a node with that minion's id and grains.

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_host::Cancel;
use brine_protocol::client::Answer;
use brine_protocol::{Environment, JobReturn, PillarQuery, Reply, TargetSpec};
use brine_runtime::{Context, JOB_STACK_BYTES, Job, Node, PillarRequest};
use brine_value::merge::{Strategy, merge_into};
use brine_value::{Data, Result, Value, bail};

use crate::commands::Answers;
use crate::finders::SharedFinders;
use crate::pillar_cache::Occasion;
use crate::pool::Pool;
use crate::vault::without_seals;
use crate::{Master, Peer};

/// A template that hangs would hold its place in the pool for ever.
const TIME_LIMIT: Duration = Duration::from_secs(300);

pub(crate) fn pool(config: &Config) -> Pool {
    let size = config.int("worker_threads").unwrap_or_default().clamp(1, 1024);
    Pool::new("pillar", size as usize, JOB_STACK_BYTES)
}

impl Master {
    pub(crate) async fn render_pillar(&self, peer: &Peer, query: PillarQuery) -> Result<Reply> {
        let (grains, keep, cause) = (proven_grains(peer, &query.grains)?, query.keep, query.cause.clone());
        let (pillar, secrets) = match self.pillar_cache.is_on() {
            true => self.cached_pillar(peer, &grains, query).await?,
            false => self.fresh_pillar(peer, &grains, query).await?,
        };
        self.note_render(peer, keep.then_some((grains, &pillar)), &secrets).await?;
        self.announce_pillar(peer.id(), cause).await;
        Ok(Reply::Pillar { pillar, secrets })
    }

    /// A job's overrides are laid over the cached pillar, and never enter it. Nor does a pillar with errors.
    async fn cached_pillar(
        &self,
        peer: &Peer,
        grains: &Data,
        mut query: PillarQuery,
    ) -> Result<(Data, Data)> {
        let (cache, overrides) = (&self.pillar_cache, query.overrides.take());
        let occasion = Occasion::new(peer.key(), &query);
        if query.keep && !query.spares_cache {
            self.clear_pillars(vec![peer.id().clone()]).await?;
        }
        let open = |stored: Data| {
            Some((self.vault.open_pillar(&stored).ok()?, self.vault.secrets_of(&stored).ok()?))
        };
        let (pillar, secrets) = match cache.get(peer.id(), &occasion).await?.and_then(open) {
            Some(cached) => cached,
            None => {
                let (pillar, secrets) = self.fresh_pillar(peer, grains, query).await?;
                if pillar.get("_errors").is_none() {
                    let sealed =
                        self.vault.seal_pillar(&pillar, &secrets, &self.finders.of_lists.of(&secrets))?;
                    cache
                        .put(peer.id(), occasion, sealed)
                        .await
                        .unwrap_or_else(|error| log::error!("{error}"));
                }
                (pillar, secrets)
            }
        };
        let pillar =
            overrides.map_or(Ok(pillar.clone()), |it| overridden(&self.node.config, &pillar, &it))?;
        // The overrides may hold more, and `secret_pillar_keys` may have changed since.
        let marks = self.node.secrets().fresh();
        marks.mark(&secrets);
        marks.mark_listed(&pillar);
        Ok((pillar.clone(), self.finders.of_lists.of(&marks.all()).found_in(&pillar)))
    }

    pub(crate) async fn clear_pillar_cache(&self, target: TargetSpec) -> Result<()> {
        self.clear_pillars(self.find_targets(target).await?.into_iter().map(|it| it.record.id).collect())
            .await
    }

    pub(crate) async fn show_pillar_cache(
        &self,
        target: TargetSpec,
        pillarenv: Option<Environment>,
        answers: &Answers,
    ) -> Result<()> {
        for minion in self.find_targets(target).await? {
            let id = minion.record.id;
            if let Some(value) = self.pillar_cache.latest(&id, &pillarenv).await? {
                let result = JobReturn {
                    value: without_seals(&value),
                    retcode: 0,
                    outputter: None,
                    ..JobReturn::default()
                };
                answers.give(Answer::Return { id, result }).await?;
            }
        }
        Ok(())
    }

    async fn fresh_pillar(&self, peer: &Peer, grains: &Data, query: PillarQuery) -> Result<(Data, Data)> {
        let node = Node { id: peer.id().to_str(), grains: Arc::new(grains.clone()), ..self.node.clone() };
        let (connection, cancel) = (peer.connection().clone(), Cancel::default());
        let (job_cancel, finders) = (cancel.clone(), self.finders.of_lists.clone());
        let render = move || {
            if !connection.is_open() {
                bail!(Cancelled, "The minion left before its pillar was rendered");
            }
            compile_and_search(node, query, job_cancel, &finders)
        };
        let start = std::time::Instant::now();
        let Ok(pillar) = tokio::time::timeout(TIME_LIMIT, self.pillar_pool.run(render)).await else {
            cancel.cancel();
            bail!(Timeout, "Pillar timed out after {} seconds", TIME_LIMIT.as_secs());
        };
        self.metrics.pillar_renders.record_since(start);
        pillar
    }
}

/// As [`compile_pillar`], with a list of the secrets in the pillar. A pillar file may decrypt those of other
/// minions on the way, and they are not listed.
pub fn compile_with_secrets(node: Node, query: PillarQuery, cancel: Cancel) -> Result<(Data, Data)> {
    compile_and_search(node, query, cancel, &SharedFinders::default())
}

fn compile_and_search(
    node: Node,
    query: PillarQuery,
    cancel: Cancel,
    finders: &SharedFinders,
) -> Result<(Data, Data)> {
    let node = node.with_own_secrets();
    let secrets = node.secrets();
    let pillar = compile_pillar(node, query, cancel).map_err(|error| secrets.finder().error(error))?;
    let found = finders.of(&secrets.all()).found_in(&pillar);
    Ok((pillar, found))
}

/// Renders on the calling thread, which needs a job's stack. `node` has the minion's id and grains.
pub fn compile_pillar(node: Node, query: PillarQuery, cancel: Cancel) -> Result<Data> {
    let job = Job { function: "pillar.items".into(), cancel, ..Job::default() };
    let request = PillarRequest {
        saltenv: query.saltenv.map(|name| name.to_str()),
        pillarenv: query.pillarenv.map(|name| name.to_str()),
        overrides: query.overrides.map(|overrides| overrides.thaw_dict()),
    };
    Value::Dict(Context::within(node, job, 1).compile_pillar(&request)?).freeze()
}

fn overridden(config: &Config, pillar: &Data, overrides: &Data) -> Result<Data> {
    let strategy = config.text("pillar_source_merging_strategy").and_then(|name| Strategy::from_name(&name));
    let (strategy, pillar) = (strategy.unwrap_or(Strategy::Recurse), pillar.thaw_dict());
    merge_into(&pillar, &overrides.thaw_dict(), strategy, config.flag("pillar_merge_lists"));
    Value::Dict(pillar).freeze()
}

/// Grains are the minion's own word, except for `id`, on which pillars decide who gets a secret.
pub(crate) fn proven_grains(peer: &Peer, grains: &Data) -> Result<Data> {
    let Some(entries) = grains.as_map() else { bail!(Type, "The grains of {} are not a dict", peer.id()) };
    let others = entries.iter().filter(|(name, _)| name.as_str() != Some("id")).cloned();
    Ok(Data::map(others.chain([("id".into(), peer.id().to_str().into())])))
}
