//! A connection for one job, as `salt-call` has. It never asks for jobs, so the daemon keeps them.

use std::sync::Arc;
use std::thread;

use brine_protocol::{Call, Handling, Reply, Request};
use brine_runtime::{Answer, Node, View};
use brine_value::{Error, Result, Str};
use tokio::runtime::{Builder, Runtime};

use crate::line::{Backoff, BlockingLine, Line};
use crate::masters::Masters;
use crate::{Dialer, IfPending, Uplink, Upstream, execute, governed, served_node, upstream};

/// `node`, with its files and pillar coming from the first master that accepts its key. The connection
/// lasts as long as the process.
pub fn through_master(node: Node, dialers: Vec<Arc<dyn Dialer>>) -> Result<Node> {
    let (masters, runtime) = (Masters::new(dialers, &node.config)?, runtime()?);
    let first = runtime.block_on(masters.dial(IfPending::Fail))?;
    let master = Arc::new(keep_connected(runtime, masters, Some(first))?);
    let config = match master.ask(Request::Settings {})? {
        Reply::Settings { settings } => governed(&node.config, &settings),
        other => return other.unexpected(),
    };
    Ok(served_node(Node { config, ..node }, master, Arc::default()))
}

/// Puts a job that ran on a node from [`through_master`] in the master's history.
pub fn report(view: &View, call: Call, user: Str, answer: &Answer) -> Result<()> {
    let (finder, handling) = (view.finder(), Handling::default());
    let (call, result) = (call.hidden(&finder), execute::job_return(answer)?.hidden(&finder));
    match upstream(view)?.ask(Request::Report { call, user, result, jid: None, handling })? {
        Reply::Done {} => Ok(()),
        other => other.unexpected(),
    }
}

/// Requests wait for the connection, since the master may be restarting too.
pub(crate) fn connect_in_background(masters: Masters) -> Result<BlockingLine> {
    keep_connected(runtime()?, masters, None)
}

fn runtime() -> Result<Runtime> {
    let runtime = Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| Error::io("start the connection to the master", cause))
}

fn keep_connected(runtime: Runtime, masters: Masters, first: Option<(Str, Uplink)>) -> Result<BlockingLine> {
    let line = Arc::new(Line::default());
    let blocking = BlockingLine { line: line.clone(), runtime: runtime.handle().clone() };
    let keeper =
        thread::Builder::new().spawn(move || runtime.block_on(stay_connected(&line, &masters, first)));
    keeper.map(|_| blocking).map_err(|cause| Error::io("start a thread", cause))
}

/// A state run may restart the master that serves it.
async fn stay_connected(line: &Line, masters: &Masters, mut first: Option<(Str, Uplink)>) {
    let mut backoff = Backoff::default();
    loop {
        let ended = async {
            let (master, uplink) = match first.take() {
                Some(first) => first,
                None => masters.dial(IfPending::Fail).await?,
            };
            line.carry(master, uplink, |_, _| ()).await;
            Ok(())
        };
        backoff.after(ended.await.err()).await;
    }
}
