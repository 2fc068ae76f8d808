//! A minion with no master: its files and pillar are its machine's own, and its only jobs those that it starts.

use std::convert::Infallible;
use std::sync::Arc;

use brine_config::Config;
use brine_protocol::{PillarQuery, Reply, Request};
use brine_runtime::{Context, Node, PillarRequest, PillarSource};
use brine_value::{Dict, Result, Value};

use crate::Upstream;
use crate::pillar::PillarCopy;
use crate::session::Session;

/// Whether files and pillar come from a master.
pub fn uses_master(config: &Config) -> bool {
    config.text("file_client").as_deref() != Some("local")
}

/// `node`, keeping its pillar between jobs. A worker gives its `minion`, which then follows each refresh.
pub(crate) fn own_node(node: Node, copy: Arc<PillarCopy>, minion: Option<Arc<dyn Upstream>>) -> Node {
    Node { pillar: Arc::new(KeptPillar { source: node.pillar.clone(), copy, minion }), ..node }
}

struct KeptPillar {
    source: Arc<dyn PillarSource>,
    copy: Arc<PillarCopy>,
    minion: Option<Arc<dyn Upstream>>,
}

impl PillarSource for KeptPillar {
    fn compile(&self, context: &Context, request: &PillarRequest) -> Result<Dict> {
        self.source.compile(context, request)
    }

    fn current(&self, context: &Context) -> Result<Dict> {
        self.copy.get().map_or_else(|| self.source.current(context), |pillar| Ok(pillar.thaw_dict()))
    }

    fn refresh(&self, context: &Context) -> Result<()> {
        self.copy.set(Value::from(self.source.current(context)?).freeze()?);
        if let Some(minion) = &self.minion {
            // One that has stopped renders its pillar when it starts again.
            drop(minion.ask(Request::Pillar(PillarQuery { keep: true, ..PillarQuery::default() })));
        }
        Ok(())
    }
}

impl Session {
    /// In place of a connection.
    pub async fn stand_alone(&self) -> Infallible {
        self.lost.lock().drain(..).for_each(|entry| entry.remove());
        self.renew_own_pillar().await;
        self.minion.has_connected.send_replace(true);
        log::info!("Minion is ready, with no master");
        std::future::pending().await
    }

    /// A worker asks a minion with no master for nothing else.
    pub async fn renew_own_pillar(&self) -> Reply {
        let renewed = self.in_context(|context| context.node().pillar.refresh(context)).await;
        renewed.unwrap_or_else(|error| log::error!("Pillar failed to render: {error}"));
        Reply::Done {}
    }
}
