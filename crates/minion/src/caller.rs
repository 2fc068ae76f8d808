//! A node for `salt-call`, on a connection of its own. It never asks for jobs, so the daemon keeps them.

use std::sync::Arc;
use std::thread;

use brine_protocol::{Reply, Request};
use brine_runtime::Node;
use brine_value::{Error, Result};

use crate::line::{Backoff, BlockingLine, Line};
use crate::{Dialer, IfPending, Uplink, Upstream, governed, served_node};

/// `node`, with its files and pillar coming from the master. It fails unless the master accepts the key.
/// The connection lasts as long as the process.
pub fn through_master(node: Node, dialer: Box<dyn Dialer>) -> Result<Node> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Error::io("start the connection to the master", cause))?;
    let uplink = runtime.block_on(dialer.dial(IfPending::Fail))?;
    let line = Arc::new(Line::default());
    let master = Arc::new(BlockingLine { line: line.clone(), runtime: runtime.handle().clone() });
    let keeper =
        thread::Builder::new().spawn(move || runtime.block_on(stay_connected(&line, &*dialer, uplink)));
    keeper.map_err(|cause| Error::io("start a thread", cause))?;
    let config = match master.ask(Request::Settings {})? {
        Reply::Settings { settings } => governed(&node.config, &settings),
        other => return other.unexpected(),
    };
    Ok(served_node(Node { config, ..node }, master, Arc::default()))
}

/// A state run may restart the master that serves it.
async fn stay_connected(line: &Line, dialer: &dyn Dialer, first: Uplink) {
    let (mut backoff, mut dialed) = (Backoff::new(), Ok(first));
    loop {
        let ended = async {
            line.carry(dialed?, drop).await;
            Ok(())
        }
        .await;
        backoff.after(ended.err()).await;
        dialed = dialer.dial(IfPending::Fail).await;
    }
}
