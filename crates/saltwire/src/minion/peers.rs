//! The jobs and runners that a minion starts through a Salt master.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use brine_protocol::publication::Publication;
use brine_protocol::{Call, JobReturn, MinionId, Reply, TargetSpec};
use brine_value::{Data, Result, bail};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::requests::Translator;

/// Each look at the returns has the master read its job cache.
const PAUSE: Duration = Duration::from_millis(100);
/// How long a ticket that nobody closes outlasts its time.
const GRACE: Duration = Duration::from_secs(600);

pub(super) type Tickets = Mutex<HashMap<u64, Ticket>>;

pub(super) struct Ticket {
    jid: Data,
    awaited: HashSet<String>,
    returns: Vec<(MinionId, JobReturn)>,
    issued: Instant,
    term: Duration,
}

impl Translator {
    /// Unlike Brine's, Salt's master starts the work as soon as it is asked.
    pub async fn publish(&self, publication: Publication) -> Result<Reply> {
        match publication {
            Publication::Job { target, call, seconds } => self.start_job(target, &call, seconds).await,
            Publication::Runner { call, seconds } => {
                let fields = vec![("fun", call.function.clone().into()), ("arg", call.flat_arguments())];
                let value = self.channel.ask("minion_runner", fields).await?;
                let returns = vec![(self.channel.applicant.hello.id.clone(), job_return(value, None))];
                Ok(self.issue(Data::None, HashSet::new(), returns, seconds))
            }
            Publication::Collect { ticket, received } => self.collect(ticket, received).await,
            Publication::Close { ticket } => {
                self.memory.tickets.lock().remove(&ticket);
                Ok(Reply::Done {})
            }
        }
    }

    async fn start_job(&self, target: TargetSpec, call: &Call, seconds: u64) -> Result<Reply> {
        let fields = vec![
            ("fun", call.function.clone().into()),
            ("arg", call.flat_arguments()),
            ("tgt", target.expression),
            ("tgt_type", target.kind.into()),
            ("ret", "".into()),
            ("tmo", (seconds as i64).into()),
        ];
        let reply = self.ask_for_map("minion_pub", fields).await?;
        let Some(jid) = reply.get("jid").filter(|jid| jid.is_true()) else {
            let message =
                format!("The master's 'peer' setting does not allow {} on this target", call.function);
            return Ok(Reply::NotPermitted { message });
        };
        let awaited = reply.get("minions").and_then(Data::as_list).unwrap_or_default();
        Ok(self.issue(jid.clone(), awaited.iter().map(Data::to_string).collect(), Vec::new(), seconds))
    }

    fn issue(
        &self,
        jid: Data,
        awaited: HashSet<String>,
        returns: Vec<(MinionId, JobReturn)>,
        seconds: u64,
    ) -> Reply {
        let (ticket, mut tickets) = (fastrand::u64(..), self.memory.tickets.lock());
        tickets.retain(|_, old| old.issued.elapsed() < old.term);
        let term = Duration::from_secs(seconds).saturating_add(GRACE);
        tickets.insert(ticket, Ticket { jid, awaited, returns, issued: Instant::now(), term });
        Reply::Ticket { ticket }
    }

    async fn collect(&self, number: u64, received: usize) -> Result<Reply> {
        let open = self
            .memory
            .tickets
            .lock()
            .get(&number)
            .filter(|it| !it.awaited.is_empty())
            .map(|it| it.jid.clone());
        let mut found = Data::None;
        if let Some(jid) = open {
            sleep(PAUSE).await;
            found = self.ask_for_map("pub_ret", vec![("jid", jid)]).await?;
        }
        let mut tickets = self.memory.tickets.lock();
        let Some(ticket) = tickets.get_mut(&number) else { bail!(Timeout, "The publication has expired") };
        for (id, entry) in found.as_map().unwrap_or_default() {
            let id = id.to_string();
            if ticket.awaited.remove(&id) {
                let value = entry.get("ret").cloned().unwrap_or_default();
                ticket.returns.push((MinionId::new(&id)?, job_return(value, entry.get("out"))));
            }
        }
        let returns = ticket.returns.get(received..).unwrap_or_default().to_vec();
        Ok(Reply::Returns { returns, is_complete: ticket.awaited.is_empty() })
    }
}

fn job_return(value: Data, outputter: Option<&Data>) -> JobReturn {
    JobReturn {
        value,
        retcode: 0,
        outputter: outputter.and_then(Data::as_str).map(Into::into),
        ..JobReturn::default()
    }
}
