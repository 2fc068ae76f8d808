//! Carries out a chunk of lowstate, and gives its answer the shape that Salt's client does.

use std::collections::BTreeMap;
use std::time::Duration;

use brine_master::microseconds;
use brine_protocol::client::{Answer, Command, Library, Submission};
use brine_protocol::{Call, Jid, JobOrder, JobReturn};
use brine_runners::{Family, account, no_return};
use brine_value::{Data, Str};
use hyper::StatusCode;
use tokio::time::timeout;

use crate::Site;
use crate::gate::Login;
use crate::lowstate::{Order, Shape};
use crate::reply::{Failure, Outcome};

/// Gives the entries for the answer's `return`: one, or for a batch one for each minion.
pub(crate) async fn carry_out(order: Order, login: &Login, site: &Site) -> Outcome<Vec<Data>> {
    match order {
        Order::Minions { mut job, subset, shape } => {
            if let Some(count) = subset {
                let presence = login.collect(Command::Presence { target: job.target.clone() }).await?;
                job.target = brine_runners::subset(job.target, count, presence.into_iter().map(Ok))?;
            }
            on_minions(*job, shape, login).await
        }
        Order::Master { library, call, wait, is_in_full } => {
            Ok(vec![on_master(library, call, wait, is_in_full, login).await?])
        }
        Order::Ssh(order) => Ok(vec![order.run(login, site).await?]),
    }
}

/// Asks whether the master would refuse it. A subset and the hosts of a roster are chosen only as it runs.
pub(crate) async fn rehearse(order: &Order, login: &Login) -> Outcome<()> {
    let command = match order {
        Order::Minions { job, subset: None, .. } => Command::Submit { job: (**job).clone() },
        Order::Master { library, call, wait, .. } => {
            let user = login.session.user.clone();
            Command::Invoke { library: *library, call: call.clone(), user, is_awaited: wait.is_some() }
        }
        Order::Minions { .. } | Order::Ssh(_) => return Ok(()),
    };
    login.collect(Command::Rehearse { command: Box::new(command) }).await.map(drop)
}

async fn on_minions(job: Submission, shape: Shape, login: &Login) -> Outcome<Vec<Data>> {
    let mut answers = login.ask(Command::Submit { job }).await?;
    let Some(Answer::Published { jid, .. }) = answers.next().await? else {
        return Ok(if shape == Shape::Series { Vec::new() } else { vec![Data::Map([].into())] });
    };
    if shape == Shape::Receipt {
        return Ok(vec![receipt(jid, login).await?]);
    }
    let mut returns: Vec<(Str, Data)> = Vec::new();
    while let Some(answer) = answers.next().await? {
        returns.push(match answer {
            Answer::Return { id, result } if shape == Shape::FullReturns => {
                (id.to_str(), in_full(result, Some(&jid)))
            }
            Answer::Return { id, result } => (id.to_str(), result.value),
            Answer::Missing { id, absence, last_seen, syndic } => {
                let result = no_return(&jid, absence, last_seen, syndic.as_deref());
                (id.to_str(), if shape == Shape::FullReturns { in_full(result, None) } else { result.value })
            }
            _ => continue,
        });
    }
    Ok(match shape {
        Shape::Series => returns.into_iter().map(|entry| Data::map([entry])).collect(),
        _ => vec![Data::map(BTreeMap::from_iter(returns))],
    })
}

fn in_full(JobReturn { value, retcode, outputter, .. }: JobReturn, jid: Option<&Jid>) -> Data {
    let given = [("out", outputter), ("jid", jid.map(Jid::to_str))];
    let given = given.into_iter().filter_map(|(name, text)| Some((name, Data::from(text?))));
    Data::map([("ret", value), ("retcode", retcode.into())].into_iter().chain(given))
}

async fn receipt(jid: Jid, login: &Login) -> Outcome<Data> {
    let id = |answer| if let Answer::Target { id, .. } = answer { Some(id.to_str()) } else { None };
    let described = login.collect(Command::DescribeJob { jid: jid.clone() }).await?;
    Ok(Data::map([
        ("jid", jid.to_str().into()),
        ("minions", Data::list(described.into_iter().filter_map(id))),
    ]))
}

async fn on_master(
    library: Library,
    call: Call,
    wait: Option<Duration>,
    is_in_full: bool,
    login: &Login,
) -> Outcome<Data> {
    let (user, is_awaited) = (login.session.user.clone(), wait.is_some());
    let mut answers =
        login.ask(Command::Invoke { library, call: call.clone(), user: user.clone(), is_awaited }).await?;
    let Some(Answer::Published { jid, .. }) = answers.next().await? else {
        return Err(Failure::unexpected_answer());
    };
    let (family, tag) = match library {
        Library::Runner => (Family::Runner, format!("salt/run/{jid}")),
        Library::Wheel => (Family::Wheel, format!("salt/wheel/{jid}")),
    };
    let Some(wait) = wait else { return Ok(Data::map([("tag", tag.into()), ("jid", jid.to_str())])) };
    let late = |_| Failure::new(StatusCode::GATEWAY_TIMEOUT, format!("RunnerClient job '{jid}' timed out"));
    let Some(Answer::Return { result, .. }) = timeout(wait, answers.next()).await.map_err(late)?? else {
        return Err(Failure::unexpected_answer());
    };
    if library == Library::Runner && !is_in_full {
        return Ok(result.value);
    }
    let ended = account::ended(&family.named(JobOrder::new(jid, call, user)), &result);
    Ok(match library {
        Library::Runner => {
            Data::map([("tag", ended.tag.clone().into()), ("data", ended.stamped(microseconds()).data)])
        }
        Library::Wheel => {
            let entries = ended.with("tag", &*tag).data;
            let entries = entries.as_map().unwrap_or_default().iter();
            let data = Data::map(entries.filter(|(name, _)| name.as_str() != Some("fun_args")).cloned());
            Data::map([("tag", tag.into()), ("data", data)])
        }
    })
}
