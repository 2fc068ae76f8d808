//! Carries out the operator's commands.

use std::collections::HashMap;
use std::sync::Arc;

use brine_protocol::client::{Absence, Answer, Command, Library, Progress, Submission};
use brine_protocol::{Jid, TargetSpec};
use brine_value::{Data, Error, ErrorKind, Result, bail};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::roster::Candidate;
use crate::store::{TargetRecord, TargetStatus};
use crate::{Eventually, Master, Operator};

/// Rows read from the store at a time.
const PAGE: usize = 100;

/// `None` from one that has stopped.
type Duty = Box<dyn Fn(Data) -> Option<Eventually<'static, Data>> + Send>;
/// The parts of the master that work by themselves, by name.
pub(crate) type Duties = Mutex<HashMap<&'static str, Duty>>;

/// The way back to the operator.
pub(crate) struct Answers(pub mpsc::Sender<Answer>);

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
    pub async fn execute(
        self: &Arc<Self>,
        operator: &Operator,
        command: Command,
        answers: mpsc::Sender<Answer>,
    ) {
        let answers = Answers(answers);
        let last = self.judge_and_run(operator, command, &answers).await;
        drop(answers.give(last.map_or_else(Answer::from, |()| Answer::Done {})).await);
    }

    /// For a command that has been judged.
    pub(crate) async fn run_command(
        self: &Arc<Self>,
        operator: &Operator,
        command: Command,
        answers: Answers,
    ) -> Result<()> {
        match command {
            Command::Publish { target, call, user, patience } => {
                self.submit(operator, Submission::new(target, call, user, patience), &answers).await
            }
            Command::Submit { job } => self.submit(operator, job, &answers).await,
            Command::DescribeJob { jid } => self.describe_job(jid, &answers).await,
            Command::ActiveJobs {} => self.list_active_jobs(&answers).await,
            Command::StopJob { jid } => self.withdraw(&jid).await,
            Command::ReadCache { target, part } => self.read_cache(operator, target, part, &answers).await,
            Command::ClearCache { target, parts } => self.clear_cache(target, parts).await,
            Command::StartRunner { call, user } => {
                self.invoke(operator, Library::Runner, call, user, false, &answers).await
            }
            Command::KeepRun { order, result } => self.keep_run(operator, order, result).await,
            Command::Fire { events } => self.fire(operator, events).await,
            Command::Listen { patterns, since } => self.listen(patterns, since, &answers).await,
            Command::FollowAll {} => self.follow_all(&answers).await,
            Command::AskDuty { name, request } => self.ask_duty(&name, request, &answers).await,
            Command::Syndic(errand) => self.run_errand(errand, &answers).await,
            Command::RefreshKeys {} => self.act_on_keys().await,
            Command::PreserveMinions { ids } => self.preserve_minions(ids).await,
            Command::ListJobs {} => self.list_jobs(&answers).await,
            Command::LookUpJob { jid } => self.look_up_job(jid, &answers).await,
            Command::ClearPillarCache { target } => self.clear_pillar_cache(target).await,
            Command::ShowPillarCache { target, pillarenv } => {
                self.show_pillar_cache(target, pillarenv, &answers).await
            }
            Command::Presence { target } => self.report_presence(target, &answers).await,
            Command::Survey { survey } => self.survey(survey, &answers).await,
            Command::As { .. } => bail!(Invocation, "A command can carry only one login"),
            Command::LogIn { seconds } => self.log_in(operator, seconds, &answers).await,
            Command::DescribeSession {} | Command::ApproveSsh { .. } => {
                answers.give(Answer::Session { session: operator.session()?.clone() }).await
            }
            Command::Rehearse { .. } => bail!(Invocation, "A rehearsal cannot be rehearsed"),
            Command::NoteRebuff { rebuff } => {
                self.audit_rebuff(operator, rebuff).await;
                Ok(())
            }
            Command::ListSessions {} => self.list_sessions(&answers).await,
            Command::EndSession { token } => self.end_session(&token, &answers).await,
            Command::EndSessionsOf { user, eauth } => self.end_sessions_of(&user, eauth, &answers).await,
            Command::LogOut {} => self.log_out(operator).await,
            Command::Invoke { library, call, user, is_awaited } => {
                self.invoke(operator, library, call, user, is_awaited, &answers).await
            }
        }
    }

    /// Has `answer` take the `AskDuty` commands for this name.
    pub fn answer_for(
        &self,
        name: &'static str,
        answer: impl Fn(Data) -> Option<Eventually<'static, Data>> + Send + 'static,
    ) {
        self.duties.lock().insert(name, Box::new(answer));
    }

    async fn ask_duty(&self, name: &str, request: Data, answers: &Answers) -> Result<()> {
        let Some(answer) = self.duties.lock().get(name).and_then(|duty| duty(request)) else {
            bail!(Unavailable, "This master is not running its {name}");
        };
        answers.give(Answer::Data { data: answer.await? }).await
    }

    async fn list_jobs(&self, answers: &Answers) -> Result<()> {
        let mut after = None;
        loop {
            let page = self.store.jobs(after, PAGE).await?;
            let Some(last) = page.last() else { return Ok(()) };
            after = Some(last.order.jid.clone());
            for record in page {
                answers.give(Answer::Job { record: Box::new(record) }).await?;
            }
        }
    }

    async fn list_active_jobs(&self, answers: &Answers) -> Result<()> {
        for record in self.store.open_jobs().await? {
            answers.give(Answer::Job { record: Box::new(record) }).await?;
        }
        Ok(())
    }

    async fn describe_job(&self, jid: Jid, answers: &Answers) -> Result<()> {
        let Some(record) = self.store.job(jid.clone()).await? else { return Ok(()) };
        answers.give(Answer::Job { record: Box::new(record) }).await?;
        let describe =
            |it: TargetRecord| Answer::Target { id: it.id, progress: progress(it.status), result: it.result };
        self.list_targets(jid, describe, answers).await
    }

    async fn look_up_job(&self, jid: Jid, answers: &Answers) -> Result<()> {
        let answer = |TargetRecord { id, status, result }| match (result, status) {
            (Some(result), _) => Answer::Return { id, result },
            (None, TargetStatus::Undelivered) => self.missing(id, Absence::NotConnected),
            (None, TargetStatus::Lost) => self.missing(id, Absence::Lost),
            (None, _) => self.missing(id, Absence::NoResponse),
        };
        self.list_targets(jid, answer, answers).await
    }

    async fn list_targets(
        &self,
        jid: Jid,
        answer: impl Fn(TargetRecord) -> Answer,
        answers: &Answers,
    ) -> Result<()> {
        let mut after = None;
        loop {
            let page = self.store.targets(jid.clone(), after, PAGE).await?;
            let Some(last) = page.last() else { return Ok(()) };
            after = Some(last.id.clone());
            for target in page {
                answers.give(answer(target)).await?;
            }
        }
    }

    async fn report_presence(&self, target: TargetSpec, answers: &Answers) -> Result<()> {
        for Candidate { record, route, last_seen } in self.find_targets(target).await? {
            let is_foreign = route.as_ref().is_some_and(|route| !route.connection.is_native());
            answers
                .give(Answer::Presence { id: record.id, connected: route.is_some(), last_seen, is_foreign })
                .await?;
        }
        Ok(())
    }
}

pub(crate) fn progress(status: TargetStatus) -> Progress {
    match status {
        TargetStatus::Held | TargetStatus::Queued | TargetStatus::Sent => Progress::Queued,
        TargetStatus::Delivered => Progress::Delivered,
        TargetStatus::Running => Progress::Running,
        TargetStatus::Returned => Progress::Returned,
        TargetStatus::Lost => Progress::Lost,
        TargetStatus::Undelivered => Progress::Undelivered,
    }
}
