//! Carries out the operator's commands.

use brine_protocol::client::{Absence, Answer, Command};
use brine_protocol::{Jid, TargetSpec};
use brine_value::{Error, ErrorKind, Result};
use tokio::sync::mpsc;

use crate::store::{TargetRecord, TargetStatus};
use crate::{Master, Operator};

/// Rows read from the store at a time.
const PAGE: usize = 100;

/// The way back to the operator.
pub(crate) struct Answers(mpsc::Sender<Answer>);

impl Answers {
    pub async fn give(&self, answer: Answer) -> Result<()> {
        self.0.send(answer).await.map_err(|_| Error::new(ErrorKind::Cancelled, "The operator has left"))
    }

    pub async fn unwanted(&self) {
        self.0.closed().await;
    }
}

impl Master {
    /// Carries out one command. Drop the receiver to stop waiting, but let this finish, so that a stored
    /// job is also sent.
    pub async fn execute(&self, _operator: &Operator, command: Command, answers: mpsc::Sender<Answer>) {
        let answers = Answers(answers);
        let outcome = match command {
            Command::Publish { target, call, user, patience } => {
                self.publish((target, call, user), patience, &answers).await
            }
            Command::RefreshKeys {} => self.act_on_keys().await,
            Command::ListJobs {} => self.list_jobs(&answers).await,
            Command::LookUpJob { jid } => self.look_up_job(jid, &answers).await,
            Command::Presence { target } => self.report_presence(target, &answers).await,
        };
        let last =
            outcome.map_or_else(|error| Answer::Failed { message: error.to_string() }, |()| Answer::Done {});
        drop(answers.give(last).await);
    }

    async fn list_jobs(&self, answers: &Answers) -> Result<()> {
        let mut after = None;
        loop {
            let page = self.store.jobs(after, PAGE).await?;
            let Some(last) = page.last() else { return Ok(()) };
            after = Some(last.order.jid.clone());
            for record in page {
                answers.give(Answer::Job { record }).await?;
            }
        }
    }

    async fn look_up_job(&self, jid: Jid, answers: &Answers) -> Result<()> {
        let mut after = None;
        loop {
            let page = self.store.targets(jid.clone(), after, PAGE).await?;
            let Some(last) = page.last() else { return Ok(()) };
            after = Some(last.id.clone());
            for target in page {
                answers.give(stored_answer(target)).await?;
            }
        }
    }

    async fn report_presence(&self, target: TargetSpec, answers: &Answers) -> Result<()> {
        for minion in self.find_targets(target).await? {
            answers
                .give(Answer::Presence { id: minion.record.id, connected: minion.route.is_some() })
                .await?;
        }
        Ok(())
    }
}

fn stored_answer(TargetRecord { id, status, result }: TargetRecord) -> Answer {
    match (result, status) {
        (Some(result), _) => Answer::Return { id, result },
        (None, TargetStatus::Undelivered) => Answer::Missing { id, absence: Absence::NotConnected },
        (None, TargetStatus::Lost) => Answer::Missing { id, absence: Absence::Lost },
        (None, _) => Answer::Missing { id, absence: Absence::NoResponse },
    }
}
