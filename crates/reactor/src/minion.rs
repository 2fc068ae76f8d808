//! The reactor of a minion, which answers the events on its own bus with `caller` reactions.

use brine_minion::{Duty, Post};
use brine_protocol::Event;
use brine_runners::Family;
use brine_runtime::Context;
use brine_value::{Result, bail};
use tokio::task::JoinSet;

use crate::reaction::{Action, Reaction};
use crate::render;
use crate::rules::{self, Rule};

pub const DUTY: Duty = Duty { name: "reactor", run: |minion, _| Box::pin(run(minion)) };

async fn run(minion: Post) {
    let entries =
        rules::entries(minion.config()).inspect_err(|error| log::error!("{error}")).unwrap_or_default();
    let lanes: JoinSet<_> =
        rules::rules(&entries).into_iter().map(|rule| follow(minion.clone(), rule)).collect();
    lanes.join_all().await;
}

async fn follow(minion: Post, rule: Rule) {
    loop {
        let mut events = minion.listen(vec![rule.pattern.clone()]);
        while let Some(event) = events.recv().await {
            let (tag, own) = (event.tag.clone(), rule.clone());
            let done = minion.in_context(move |context| react(context, &own, &event)).await;
            done.unwrap_or_else(|error| {
                log::error!("The reactor file {} failed for the event {tag}: {error}", rule.source)
            });
        }
        log::error!("The reactor file {} fell behind, and has missed events", rule.source);
    }
}

fn react(context: &Context, rule: &Rule, event: &Event) -> Result<()> {
    for Reaction { id, action } in render::reactions(context, rule, event)? {
        let Action::Here(Family::Caller, call) = action else {
            bail!(
                Invocation,
                "Reaction '{id}' needs a master; a minion's reactor has only 'caller' reactions"
            );
        };
        context.call(&call.function, call.args())?;
    }
    Ok(())
}
