//! `fire_event` and `state_events`: telling the master of each state as it ends.

use brine_config::Role;
use brine_runtime::Context;
use brine_value::{Dict, Value, args, dict};

pub struct Announcer {
    /// `state_events`.
    tells_of_all: bool,
    /// The states in the run.
    count: usize,
    has_failed: bool,
}

impl Announcer {
    pub fn new(context: &Context, count: usize) -> Self {
        // If a master of a cluster dies, another learns from these how far its orchestration had come.
        let is_clustered = context.config().role() == Role::Master && context.config().flag("store_url");
        let tells_of_all =
            is_clustered || context.opts().get("state_events").is_some_and(|flag| flag.is_true());
        Self { tells_of_all, count, has_failed: false }
    }

    /// An event that cannot be sent fails no state.
    pub fn announce(&mut self, context: &Context, low: &Dict, report: &Dict) {
        let wish = low.get("fire_event").filter(Value::is_true);
        if wish.is_none() && !self.tells_of_all {
            return;
        }
        let (jid, id, data) = (&context.job().jid, &context.node().id, dict! { "ret" => report });
        let field = |key: &str| report.get(key).unwrap_or_default();
        let tag = match wish {
            Some(Value::Bool(_)) => format!("salt/state_result/{jid}/{id}/{}", field("name")),
            Some(name) => format!("salt/state_result/{jid}/{id}/{name}"),
            None => {
                data.insert("len", self.count);
                format!("salt/job/{jid}/prog/{id}/{}", field("__run_num__"))
            }
        };
        let sent = match context.config().role() {
            Role::Master => context.call("event.fire", args![data, &tag]),
            _ if context.config().text("file_client").as_deref() == Some("local") => return,
            _ => context.call("event.fire_master", args![data, &tag; "preload" => dict! { "jid" => jid }]),
        };
        if let Err(error) = sent
            && !std::mem::replace(&mut self.has_failed, true)
        {
            log::warn!("The event {tag} was not sent: {error}");
        }
    }
}
