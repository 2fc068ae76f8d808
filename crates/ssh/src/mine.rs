//! The mine, with no master to keep it: each host that is asked about runs its `mine_functions`, once a command.
//!
//! The request comes from a host, so it chooses among what the others publish and never names a function to run.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use brine_protocol::TargetSpec;
use brine_runtime::{Context, Job, Node};
use brine_target::{Subject, Target};
use brine_value::{Data, Result, Str, args};
use parking_lot::Mutex;

use crate::client::Client;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::job;
use crate::roster::Entry;
use crate::visit::{Purpose, Visit};

/// Each host's entries, by function.
#[derive(Default)]
pub(crate) struct Mines(Mutex<HashMap<Str, Arc<OnceLock<Data>>>>);

/// The entries that `reader` may read, by function and then by host.
pub(crate) fn read(client: &Client, reader: Node, target: &TargetSpec, functions: &[Str]) -> Result<Data> {
    let (owners, mut mines) = (client.select(target)?, Vec::new());
    client.for_each(
        &owners,
        |owner| mine_of(client, owner),
        |owner, mine| {
            mines.push((owner.id.clone(), mine));
            Ok(())
        },
    )?;
    mines.sort_by(|(first, _), (second, _)| first.cmp(second));
    let reader = Context::within(reader, Job::default(), 1);
    let by_host = |function: &Str| {
        Data::map(
            mines.iter().filter_map(|(id, mine)| Some((id.clone(), open(mine.get(function)?, &reader)?))),
        )
    };
    Ok(Data::map(functions.iter().map(|function| (function.clone(), by_host(function)))))
}

fn mine_of(client: &Client, owner: &Entry) -> Data {
    let gather = || {
        let destination = Destination::new(owner, &client.settings)?;
        let update = |visit: &mut Visit| {
            job::expect_success(visit.run(job::order("mine.update", &args![])?)?)?;
            Ok(std::mem::take(&mut visit.mine))
        };
        Visit::pay(client, &destination, Purpose::Mine, update)
    };
    let left_out = |failure: Failure| {
        log::error!("{} is left out of the mine: {}", owner.id, failure.summary());
        Data::None
    };
    let mine = client.mines.0.lock().entry(owner.id.clone()).or_default().clone();
    mine.get_or_init(|| gather().unwrap_or_else(left_out)).clone()
}

/// The answer in an entry, unless its `allow_tgt` leaves the reader out or does not parse.
fn open(entry: &Data, reader: &Context) -> Option<Data> {
    let Some((expression, kind)) = brine_master::mine_readers(entry) else {
        return Some(brine_master::mine_answer(entry).clone());
    };
    let readers =
        Target::parse(kind, expression, ":", &reader.config().get("nodegroups").unwrap_or_default()).ok()?;
    let subject =
        Subject { id: &reader.node().id, grains: reader.grains(), pillar: &|| reader.pillar().cloned() };
    readers.matches(&subject).ok()?.then(|| brine_master::mine_answer(entry).clone())
}
