//! The history, a page at a time, and a job's targets, grouped by result.

use std::collections::HashMap;

use brine_master::comparable;
use brine_protocol::client::{Answer, Command, Progress};
use brine_protocol::survey::Survey;
use brine_protocol::{Batch, BatchSize, Jid, JobOrigin, JobRecord, JobReturn, MinionId, frame};
use brine_text::hash::Algorithm;
use brine_value::{Data, Result};

use super::{parameter, survey};
use crate::gate::Login;
use crate::lowstate::with;
use crate::reply::{Failure, Outcome, Reply};
use crate::request::Request;

const PAGE: usize = 100;
/// Of a job's target, and of its arguments, in the history.
const MAX_CHARACTERS: usize = 200;
/// Of the results that come with a job. The others are fetched one by one.
const MAX_SAMPLE_BYTES: usize = 2 << 20;

/// `next` is the `before` of the following page, or null after the last.
pub async fn list(request: Request, login: Login) -> Outcome {
    let before = parameter(&request, "before").map(|jid| Jid::new(&jid)).transpose()?;
    let search = parameter(&request, "search").map(|text| text.to_lowercase()).unwrap_or_default();
    let mut answers = login.ask(Command::Survey { survey: Survey::Jobs { before } }).await?;
    let (mut jobs, mut next) = (Vec::new(), Data::None);
    while next == Data::None {
        match answers.next().await? {
            Some(Answer::Job { record }) => {
                let job = in_brief(&record);
                jobs.extend(has_words(&job, &search).then_some(job));
                if jobs.len() == PAGE {
                    next = record.order.jid.to_str().into();
                }
            }
            Some(Answer::Data { data }) => next = data,
            _ => break,
        }
    }
    Ok(Reply::returning(Data::map([("jobs", Data::list(jobs)), ("next", next)])))
}

fn described(JobRecord { order, target, created, origin, batch, .. }: &JobRecord) -> Data {
    let started_by = match (&order.handling.schedule, origin) {
        (Some(_), _) => "schedule",
        (None, JobOrigin::Reported) => "minion",
        (None, JobOrigin::Runner) => "runner",
        (None, JobOrigin::Published) => "master",
    };
    let expression = match target.expression.as_list() {
        Some(ids) => Vec::from_iter(ids.iter().map(Data::to_string)).join(","),
        None => target.expression.to_string(),
    };
    Data::map([
        ("jid", order.jid.to_str().into()),
        ("time", Data::Int(*created)),
        ("user", order.user.clone().into()),
        ("started_by", started_by.into()),
        ("fun", order.call.function.clone().into()),
        ("line", super::run::line_of(&order.call).into()),
        ("tgt", expression.into()),
        ("tgt_type", target.kind.clone().into()),
        ("pace", batch.as_ref().map(pace).unwrap_or_default()),
    ])
}

/// As the keywords that would ask for it.
fn pace(batch: &Batch) -> Data {
    let size = match batch.size {
        BatchSize::Count(count) => count.to_string(),
        BatchSize::Percent(share) => format!("{share}%"),
    };
    Data::map([
        ("batch", size.into()),
        ("batch_wait", Data::Float(batch.wait_seconds)),
        ("failhard", Data::Bool(batch.max_failures.is_some())),
    ])
}

fn in_brief(record: &JobRecord) -> Data {
    ["line", "tgt"].into_iter().fold(described(record), |job, name| {
        let text = job.get(name).and_then(Data::as_str).unwrap_or_default();
        with(&job, name, text.chars().take(MAX_CHARACTERS).collect::<String>())
    })
}

fn has_words(job: &Data, search: &str) -> bool {
    let texts = || job.as_map().unwrap_or_default().iter().filter_map(|(_, value)| value.as_str());
    search.split_whitespace().all(|word| texts().any(|text| text.to_lowercase().contains(word)))
}

/// Of the targets that the user may see. Null if there are none.
pub async fn tally(request: Request, login: Login) -> Outcome {
    let jid = Jid::new(&request.tail)?;
    if let Some(Answer::Data { data }) = survey(&login, Survey::Tally { jid: jid.clone() }).await?.pop() {
        return Ok(Reply::returning(data));
    }
    // The store's count is of every target, so the master keeps it from a user who may not see them all.
    let mut answers = login.ask(Command::DescribeJob { jid }).await?;
    let Some(Answer::Job { .. }) = answers.next().await? else { return Ok(Reply::returning(Data::None)) };
    let (mut targets, mut open, mut returned, mut failed) = (0_i64, 0_i64, 0_i64, 0_i64);
    while let Some(Answer::Target { progress, result, .. }) = answers.next().await? {
        targets += 1;
        open += i64::from(matches!(progress, Progress::Queued | Progress::Delivered | Progress::Running));
        returned += i64::from(matches!(progress, Progress::Returned));
        failed += i64::from(result.is_some_and(|result| result.retcode != 0));
    }
    let counts = [("targets", targets), ("open", open), ("returned", returned), ("failed", failed)];
    Ok(Reply::returning(Data::map(counts)))
}

/// Takes the job back from the targets that have not been sent it. As starting one, it needs `local_async`.
pub async fn stop(request: Request, login: Login) -> Outcome {
    if !request.site.settings.clients.iter().any(|client| &**client == "local_async") {
        return Err(Failure::bad_request("Stopping a job needs local_async in netapi_enable_clients"));
    }
    login.collect(Command::StopJob { jid: Jid::new(&request.tail)? }).await?;
    Ok(Reply::returning(Data::Bool(true)))
}

/// Null for a job that does not exist, or that the user may not see.
pub async fn show(request: Request, login: Login) -> Outcome {
    let mut answers = login.ask(Command::DescribeJob { jid: Jid::new(&request.tail)? }).await?;
    let Some(Answer::Job { record }) = answers.next().await? else { return Ok(Reply::returning(Data::None)) };
    let mut groups = Groups::default();
    while let Some(Answer::Target { id, progress, result }) = answers.next().await? {
        groups.add(&id, progress, result.map(|result| unwrapped(result, record.origin)))?;
    }
    let groups = groups.all.into_iter().map(|(about, ids)| with(&about, "ids", Data::list(ids)));
    Ok(Reply::returning(with(&described(&record), "groups", Data::list(groups))))
}

pub async fn show_return(request: Request, login: Login) -> Outcome {
    let Some(id) = parameter(&request, "id") else { return Ok(Reply::returning(Data::None)) };
    let wanted = Survey::Target { jid: Jid::new(&request.tail)?, id: MinionId::new(&id)? };
    match survey(&login, wanted).await?.pop() {
        Some(Answer::Target { result: Some(result), .. }) => Ok(Reply::returning(result.value)),
        _ => Ok(Reply::returning(Data::None)),
    }
}

/// A runner's return is stored inside the event that told of it.
fn unwrapped(result: JobReturn, origin: JobOrigin) -> JobReturn {
    match result.value.get("return").filter(|_| origin == JobOrigin::Runner).cloned() {
        Some(value) => JobReturn { value, ..result },
        None => result,
    }
}

#[derive(Default)]
struct Groups {
    all: Vec<(Data, Vec<Data>)>,
    /// By status, exit code and the hash of the result.
    places: HashMap<(&'static str, Option<i32>, Vec<u8>), usize>,
    sample_bytes: usize,
}

impl Groups {
    fn add(&mut self, id: &MinionId, progress: Progress, result: Option<JobReturn>) -> Result<()> {
        let packed = frame::pack(&result.as_ref().map(|result| comparable(&result.value)))?;
        let key = (progress.word(), result.as_ref().map(|it| it.retcode), Algorithm::Sha256.digest(&packed));
        let place = *self.places.entry(key).or_insert(self.all.len());
        if place == self.all.len() {
            let mut about = vec![("status", Data::from(progress.word()))];
            if let Some(JobReturn { value, retcode, .. }) = result {
                about.push(("retcode", retcode.into()));
                if self.sample_bytes + packed.len() <= MAX_SAMPLE_BYTES {
                    self.sample_bytes += packed.len();
                    about.push(("value", value));
                }
            }
            self.all.push((Data::map(about), Vec::new()));
        }
        self.all[place].1.push(id.to_str().into());
        Ok(())
    }
}
