//! Jobs and runners that a Salt minion publishes, under `peer` and `peer_run`.

use std::collections::HashMap;
use std::time::Duration;

use brine_master::now;
use brine_protocol::publication::Publication;
use brine_protocol::{Call, JobReturn, MinionId, Reply, Request, frame};
use brine_value::{Args, Data, Result, bail};
use brine_yaml::argument;
use tokio::time::sleep;

use super::Service;
use super::commands::{nothing, target};
use super::load::Load;
use super::session::Session;

const USUAL_SECONDS: f64 = 5.0;
const MAX_SECONDS: f64 = 24.0 * 3600.0;
/// For the publisher's last look at the returns.
const GRACE_SECONDS: i64 = 30;
/// The minion gives up on a request after a minute, and sends it again.
const RUNNER_SECONDS: u64 = 55;
const RUNNER_CHECK: Duration = Duration::from_millis(50);
/// Past this many, the oldest is forgotten.
const MAX_PUBLICATIONS: usize = 32;

/// By ticket. A Salt minion asks for all the returns each time, so they are kept until it must have finished.
#[derive(Default)]
pub(super) struct Publications(HashMap<u64, Published>);

#[derive(Default)]
struct Published {
    returns: Vec<(MinionId, JobReturn)>,
    is_complete: bool,
    expires: i64,
}

impl Publications {
    pub fn forget_expired(&mut self) {
        self.0.retain(|_, published| published.expires >= now());
    }

    fn keep(&mut self, ticket: u64, published: Published) {
        self.0.insert(ticket, published);
        if let Some(oldest) = self.0.keys().min().copied().filter(|_| self.0.len() > MAX_PUBLICATIONS) {
            self.0.remove(&oldest);
        }
    }
}

impl Service {
    /// The ticket stands for the jid, which the minion uses only to ask for the returns.
    pub(super) async fn publish_for(&self, session: &Session, load: &Load) -> Result<Data> {
        if load.flag("ret") {
            bail!(Invocation, "Brine's master does not support a returner for a minion's publication");
        }
        let (target, call) = (target(load)?, call(load)?);
        let timeout = load.get("tmo").and_then(|seconds| seconds.to_string().parse().ok());
        let seconds = timeout.unwrap_or(USUAL_SECONDS).clamp(1.0, MAX_SECONDS).ceil() as u64;
        let minions = self.master.permitted_targets(&session.peer, target.clone(), &call).await;
        let Some(ticket) = self.ticket(session, Publication::Job { target, call, seconds }).await? else {
            return Ok(nothing());
        };
        let mut published =
            Published { expires: now() + seconds as i64 + GRACE_SECONDS, ..Published::default() };
        self.collect(session, ticket, &mut published).await?;
        session.publications.lock().keep(ticket, published);
        Ok(Data::map([("jid", ticket.to_string().into()), ("minions", minions)]))
    }

    pub(super) async fn published_returns(&self, session: &Session, load: &Load) -> Result<Data> {
        let ticket = load.need("jid", Load::text)?.parse().unwrap_or_default();
        let Some(mut published) = session.publications.lock().0.remove(&ticket) else { return Ok(nothing()) };
        // A ticket that has expired leaves the returns that came in time.
        drop(self.collect(session, ticket, &mut published).await);
        let describe = |(id, result): &(MinionId, JobReturn)| {
            let fields = [("ret", result.value.clone()), ("retcode", result.retcode.into())];
            let outputter = result.outputter.clone().map(|name| ("out", name.into()));
            (id.to_str(), Data::map(fields.into_iter().chain(outputter)))
        };
        let returns = Data::map(published.returns.iter().map(describe));
        frame::check_size(&returns)?;
        session.publications.lock().keep(ticket, published);
        Ok(returns)
    }

    pub(super) async fn run_for(&self, session: &Session, load: &Load) -> Result<Data> {
        let runner = Publication::Runner { call: call(load)?, seconds: RUNNER_SECONDS };
        let Some(ticket) = self.ticket(session, runner).await? else { return Ok(nothing()) };
        let (mut published, deadline) = (Published::default(), now() + RUNNER_SECONDS as i64);
        while !published.is_complete {
            if now() >= deadline {
                bail!(Timeout, "The runner has not finished within {RUNNER_SECONDS} seconds, and goes on");
            }
            self.collect(session, ticket, &mut published).await?;
            sleep(RUNNER_CHECK).await;
        }
        Ok(published.returns.pop().map_or_else(nothing, |(_, result)| result.value))
    }

    /// `None` if the master's rules do not allow it.
    async fn ticket(&self, session: &Session, publication: Publication) -> Result<Option<u64>> {
        match self.ask(session, Request::Publish(publication)).await {
            Reply::Ticket { ticket } => Ok(Some(ticket)),
            Reply::NotPermitted { .. } => Ok(None),
            other => other.unexpected(),
        }
    }

    /// Takes the returns that have come. The first time, it also starts the work.
    async fn collect(&self, session: &Session, ticket: u64, published: &mut Published) -> Result<()> {
        while !published.is_complete {
            let question = Publication::Collect { ticket, received: published.returns.len() };
            let reply = self.ask(session, Request::Publish(question)).await;
            let Reply::Returns { returns, is_complete } = reply else { return reply.unexpected() };
            if returns.is_empty() && !is_complete {
                return Ok(());
            }
            published.returns.extend(returns);
            published.is_complete = is_complete;
        }
        self.tell(session, Request::Publish(Publication::Close { ticket })).await
    }
}

/// The minion sends the arguments as they were typed.
fn call(load: &Load) -> Result<Call> {
    let given = Call::from_flat(load.need("fun", Load::text)?, load.list("arg"));
    let unparsed: Vec<_> = load.list("no_parse").iter().map(Data::to_string).collect();
    let mut args = Args { positional: Vec::new(), ..given.args() };
    for item in &given.positional {
        let Some(word) = item.as_str() else {
            args.positional.push(item.thaw());
            continue;
        };
        let parsed = argument::parse_all_except(&[word.into()], &unparsed);
        args.positional.extend(parsed.positional);
        args.named.extend(parsed.named);
    }
    Call::new(&given.function, &args)
}
