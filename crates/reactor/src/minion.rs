//! The reactor of a minion, which answers the events on its own bus with `caller` reactions.

use std::collections::BTreeMap;
use std::sync::Arc;

use brine_master::JidClock;
use brine_minion::{Duty, Post};
use brine_protocol::event::Lineage;
use brine_protocol::{Event, Jid};
use brine_runners::Family;
use brine_runtime::{Context, Job, Node};
use brine_value::{Result, bail};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use crate::loops::{LoopGuard, beginning};
use crate::reaction::{Action, Reaction};
use crate::render;
use crate::rules::{self, Rule};

pub const DUTY: Duty = Duty { name: "reactor", run: |minion, _| Box::pin(run(minion)) };

/// As many as the bus holds for a listener.
const REMEMBERED_LINEAGES: usize = 10_000;

struct Reactor {
    minion: Post,
    jids: JidClock,
    /// Of the latest reactions, by the jid that their events bear.
    lineages: Mutex<BTreeMap<Jid, Lineage>>,
}

async fn run(minion: Post) {
    let entries =
        rules::entries(minion.config()).inspect_err(|error| log::error!("{error}")).unwrap_or_default();
    let reactor = Arc::new(Reactor { minion, jids: JidClock::default(), lineages: Mutex::default() });
    let lanes: JoinSet<_> =
        rules::rules(&entries).into_iter().map(|rule| reactor.clone().follow(rule)).collect();
    lanes.join_all().await;
}

impl Reactor {
    async fn follow(self: Arc<Self>, rule: Rule) {
        let (mut guard, mut count) = (LoopGuard::default(), 0);
        loop {
            let mut events = self.minion.listen(vec![rule.pattern.clone()]);
            while let Some(event) = events.recv().await {
                count += 1;
                let lineage = self.lineage_of(&event).await.unwrap_or_else(|| beginning(count));
                let tag = event.tag.clone();
                if let Err(error) = self.answer(&rule, event, lineage, &mut guard).await {
                    log::error!("The reactor file {} failed for the event {tag}: {error}", rule.source);
                }
            }
            log::error!("The reactor file {} fell behind, and has missed events", rule.source);
        }
    }

    async fn lineage_of(&self, event: &Event) -> Option<Lineage> {
        self.lineages.lock().await.get(event.cause.as_ref()?).cloned()
    }

    async fn answer(&self, rule: &Rule, event: Event, lineage: Lineage, guard: &mut LoopGuard) -> Result<()> {
        let (tag, own) = (event.tag.clone(), rule.clone());
        let reactions =
            self.minion.in_context(move |context| render::reactions(context, &own, &event)).await?;
        if reactions.is_empty() {
            return Ok(());
        }
        let lineage = match guard.admit(&rule.source, &tag, lineage) {
            Ok(lineage) => lineage,
            Err(refusal) => return refusal.map_or(Ok(()), Err),
        };
        for Reaction { id, action, .. } in reactions {
            let jid = self.note(lineage.clone()).await?;
            if let Err(error) =
                self.minion.in_context(move |context| call(context.node(), &jid, action)).await
            {
                log::error!("Reaction '{id}' in {} failed for the event {tag}: {error}", rule.source);
            }
        }
        Ok(())
    }

    /// Gives the jid for a reaction.
    async fn note(&self, lineage: Lineage) -> Result<Jid> {
        let (jid, mut lineages) = (self.jids.next()?, self.lineages.lock().await);
        lineages.insert(jid.clone(), lineage);
        if lineages.len() > REMEMBERED_LINEAGES {
            lineages.pop_first();
        }
        Ok(jid)
    }
}

fn call(node: &Node, jid: &Jid, action: Action) -> Result<()> {
    let Action::Here(Family::Caller, call) = action else {
        bail!(Invocation, "It needs a master; a minion's reactor has only 'caller' reactions");
    };
    let job = Job { jid: jid.to_str(), function: call.function.clone(), ..Job::default() };
    let context = Context::new(node.clone(), job);
    let answer = context.call(&call.function, call.args())?;
    if context.retcode() != 0 {
        bail!(Execution, "{answer}");
    }
    Ok(())
}
