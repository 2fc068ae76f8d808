//! One connection to a higher master. Any failure ends it, and the next one makes up for that.

use std::collections::HashSet;
use std::convert::Infallible;
use std::time::Duration;

use brine_minion::{Dialer, IfPending, Line, Uplink};
use brine_protocol::client::Answer;
use brine_protocol::syndic::{self, Ask, Errand, Opening, Told};
use brine_protocol::{Reply, Request};
use brine_value::{Error, ErrorKind, Result, Str, bail};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::Syndic;
use crate::lower::Answers;

/// How much later each member of a cluster is chosen than the one before it.
const STAGGER: Duration = Duration::from_millis(250);

/// The right to the one session with a higher master or cluster.
struct Claim<'a> {
    served: &'a watch::Sender<HashSet<i64>>,
    identity: i64,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.served.send_modify(|served| _ = served.remove(&self.identity));
    }
}

impl Syndic {
    /// It fails only if no session began.
    pub(crate) async fn connect_and_serve(&self, rank: usize) -> Result<()> {
        let (master, line) = (self.higher[rank].master(), Line::default());
        let uplink = self.dial(rank).await?;
        tokio::select! {
            biased;
            () = line.carry(master.clone(), uplink, |_, _| {}) => Ok(()),
            ended = self.serve(&master, rank, &line) => ended,
        }
    }

    async fn dial(&self, rank: usize) -> Result<Uplink> {
        let (dialer, master) = (&self.higher[rank], self.higher[rank].master());
        let uplink = dialer.dial(IfPending::Wait).await.map_err(|error| match error.kind() {
            ErrorKind::Unavailable => error.with_hint(
                "Brine's syndic needs Brine's master above it, and cannot serve a Salt master; \
                 see syndic_master and syndic_master_port",
            ),
            _ => error,
        })?;
        if uplink.version < syndic::SINCE {
            bail!(Unavailable, "The master {master} is too old to have syndics; upgrade and restart it");
        }
        Ok(uplink)
    }

    async fn serve(&self, master: &str, rank: usize, line: &Line) -> Result<()> {
        let Told::Identity { number: identity } = ask(line, Ask::Identify {}).await? else { return unfit() };
        let _claim = self.claim(identity, rank).await;
        let (started, spool) = (brine_master::microseconds(), self.lower.identity().await?);
        if spool == identity {
            bail!(Config, "The syndic_master {master} is the syndic's own master");
        }
        let Told::Awaited { jobs: awaited } = ask(line, Ask::Begin { started, spool }).await? else {
            return unfit();
        };
        let (channel, session) = (Str::from(format!("{}/{identity}", self.id)), fastrand::i64(..));
        let (syndic, forwards_all_events) = (self.id.clone(), self.forwards_all_events);
        let opening =
            Opening { syndic, channel: channel.clone(), session, spool, awaited, forwards_all_events };
        let mut reports = self.lower.send(Errand::Open(opening)).await?;
        // Its first word says that it takes the session's work.
        reports.next().await?;
        let Err(error) = tokio::select! {
            ended = self.carry_up(master, line, &channel, reports) => ended,
            ended = self.carry_down(line, &channel, session) => ended,
        };
        log::warn!("The session with the master {master} ended: {error}");
        Ok(())
    }

    async fn claim(&self, identity: i64, rank: usize) -> Claim<'_> {
        loop {
            drop(self.served.subscribe().wait_for(|served| !served.contains(&identity)).await);
            sleep(STAGGER * rank as u32).await;
            if self.served.send_if_modified(|served| served.insert(identity)) {
                return Claim { served: &self.served, identity };
            }
        }
    }

    /// One report at a time, so that a mark follows only what the higher master has stored.
    async fn carry_up(
        &self,
        master: &str,
        line: &Line,
        channel: &Str,
        mut reports: Answers,
    ) -> Result<Infallible> {
        while let Some(answer) = reports.next().await? {
            match answer {
                Answer::Syndic(Told::Report(report)) => {
                    let is_complete = matches!(report, syndic::Report::Complete {});
                    let Told::Taken { refusals } = ask(line, Ask::Report(report)).await? else {
                        return unfit();
                    };
                    refusals.iter().for_each(|why| log::warn!("From the master {master}: {why}"));
                    if is_complete {
                        log::info!("Syndic is ready to receive requests! Its master is {master}");
                    }
                }
                Answer::Syndic(Told::Mark(mark)) => {
                    self.lower.carry_out(Errand::Acknowledge { channel: channel.clone(), mark }).await?;
                }
                _ => {}
            }
        }
        unfit()
    }

    async fn carry_down(&self, line: &Line, channel: &Str, session: i64) -> Result<Infallible> {
        while let Told::Work(work) = ask(line, Ask::Collect {}).await? {
            self.lower.carry_out(Errand::Work { channel: channel.clone(), session, work }).await?;
        }
        unfit()
    }
}

async fn ask(line: &Line, ask: Ask) -> Result<Told> {
    match line.ask(Request::Syndic(ask)).await? {
        Reply::Syndic(told) => Ok(told),
        other => other.unexpected(),
    }
}

fn unfit<T>() -> Result<T> {
    Err(Error::new(ErrorKind::Value, "A master's answer does not fit the syndic's request"))
}
