//! Runs a tree's own Python in a child interpreter.
//!
//! The interpreter starts when a job first needs a Python file, and ends with the job. Brine and the
//! child take turns: while one waits for an answer it serves the other's requests, to any depth.

mod bundle;
mod callbacks;
mod catalog;
mod codec;
mod interpreter;
mod kept_grains;
mod session;
mod signature;
mod states;

use brine_runtime::{Context, Extensions, Function, Kind, Lookup, Plan};
use brine_value::{Args, Data, Dict, Result, Value};

pub use crate::bundle::stand_in;
pub use crate::catalog::{suppliers, tree_folders as folders};
use crate::kept_grains::KeptGrains;
use crate::session::Session;
use crate::signature::Signatures;

#[derive(Default)]
pub struct Python {
    signatures: Signatures,
    grains: KeptGrains,
}

impl Python {
    fn session(&self, context: &Context) -> std::rc::Rc<Session> {
        context.extension_state(|| Session::new(self.signatures.clone()))
    }
}

impl Extensions for Python {
    fn find(&self, context: &Context, kind: Kind, name: &str, is_built_in: bool) -> Lookup {
        self.session(context).find(context, kind, name, is_built_in).map(|found| found.map(|it| it.function))
    }

    fn list(&self, context: &Context, kind: Kind, prefix: &str) -> Vec<(String, &'static Function)> {
        self.session(context).list(context, kind, prefix)
    }

    fn call(&self, context: &Context, kind: Kind, name: &str, args: Args) -> Result<Value> {
        self.session(context).call(context, kind, name, args)
    }

    fn plan(&self, context: &Context, name: &str, args: Args) -> Plan {
        states::plan(self.session(context), name, args)
    }

    fn grains(&self, context: &Context) -> Dict {
        self.session(context).grains(context, &self.grains)
    }

    fn reload(&self, context: &Context) {
        self.grains.expire(&context.node().id);
        self.session(context).reload();
    }

    fn memory(&self, context: &Context) -> Option<Data> {
        self.session(context).memory(context)
    }

    fn inherit(&self, context: &Context, memory: Data) {
        self.session(context).inherit(memory);
    }
}
