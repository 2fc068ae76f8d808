//! The mine, kept by the master.

use std::sync::Arc;

use brine_protocol::{Reply, Request, TargetSpec};
use brine_runtime::Mine;
use brine_value::{Data, Result, Str};

use crate::Upstream;

pub(crate) struct MasterMine(pub Arc<dyn Upstream>);

impl Mine for MasterMine {
    fn change(&self, set: Data, remove: Vec<Str>, clear: bool) -> Result<()> {
        match self.0.ask(Request::ChangeMine { set, remove, clear })? {
            Reply::Done {} => Ok(()),
            other => other.unexpected(),
        }
    }

    fn read(&self, expression: Data, kind: &str, functions: Vec<Str>) -> Result<(Data, Data)> {
        let target = TargetSpec { kind: kind.into(), expression, delimiter: ":".into() };
        match self.0.ask(Request::ReadMine { target, functions })? {
            Reply::Mine { entries, secrets } => Ok((entries, secrets)),
            other => other.unexpected(),
        }
    }
}
