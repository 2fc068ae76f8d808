//! Minions and their keys, from what the master knows. No minion is asked anything.

use std::collections::HashMap;

use brine_protocol::client::{Answer, Cached, Command};
use brine_protocol::survey::Survey;
use brine_protocol::{MinionId, TargetSpec};
use brine_value::{Data, Str};

use super::{parameter, survey, target};
use crate::gate::Login;
use crate::reply::{Failure, Outcome, Reply};
use crate::request::Request;

const MAX_GRAINS: usize = 16;
/// Of one grain in a listing.
const MAX_CHARACTERS: usize = 120;
const MAX_PREVIEWED: usize = 60;

/// `grains` is null for a minion whose grains the user may not read.
pub async fn list(request: Request, login: Login) -> Outcome {
    let (target, listed) = (target(&request), parameter(&request, "grains").unwrap_or_else(|| "".into()));
    let names: Vec<Str> = listed.split_terminator(',').map(Str::from).collect();
    if names.len() > MAX_GRAINS {
        return Err(Failure::bad_request(format!("Ask for at most {MAX_GRAINS} grains")));
    }
    let mut grains = cached(survey(&login, Survey::Grains { target: target.clone(), names }).await?);
    let row = |answer| {
        let Answer::Presence { id, connected, is_foreign, last_seen } = answer else { return None };
        let grains = grains.remove(&id).and_then(|all| Some(Data::list(all.as_list()?.iter().map(cell))));
        let link = connected.then_some(if is_foreign { "salt" } else { "native" });
        Some(Data::map([
            ("id", id.to_str().into()),
            ("link", link.map(Data::from).unwrap_or_default()),
            ("seen", last_seen.map(Data::from).unwrap_or_default()),
            ("grains", grains.unwrap_or_default()),
        ]))
    };
    let presence = login.collect(Command::Presence { target }).await?;
    Ok(Reply::returning(Data::list(presence.into_iter().filter_map(row))))
}

pub(super) fn cached(answers: Vec<Answer>) -> HashMap<MinionId, Data> {
    let entry = |answer| if let Answer::Cached { id, data, .. } = answer { Some((id, data)) } else { None };
    answers.into_iter().filter_map(entry).collect()
}

/// Each id, and whether it is connected.
pub(super) async fn presence(login: &Login, target: TargetSpec) -> Outcome<Vec<(MinionId, bool)>> {
    let entry = |answer| match answer {
        Answer::Presence { id, connected, .. } => Some((id, connected)),
        _ => None,
    };
    Ok(login.collect(Command::Presence { target }).await?.into_iter().filter_map(entry).collect())
}

fn cell(grain: &Data) -> Data {
    let text = match grain {
        Data::None => return Data::None,
        Data::List(items) => {
            Vec::from_iter(items.iter().take(MAX_CHARACTERS).map(Data::to_string)).join(", ")
        }
        other => other.to_string(),
    };
    text.chars().take(MAX_CHARACTERS).collect::<String>().into()
}

pub async fn show_grains(request: Request, login: Login) -> Outcome {
    let expression = Data::list([&*request.tail]);
    let target = TargetSpec { kind: "list".into(), expression, delimiter: ":".into() };
    let found = cached(login.collect(Command::ReadCache { target, part: Cached::Grains }).await?);
    Ok(Reply::returning(found.into_values().next().unwrap_or_default()))
}

pub async fn preview(request: Request, login: Login) -> Outcome {
    let matches = presence(&login, target(&request)).await?;
    let row =
        |(id, is_up): &(MinionId, bool)| Data::map([("id", id.to_str().into()), ("up", Data::Bool(*is_up))]);
    Ok(Reply::returning(Data::map([
        ("count", Data::Int(matches.len() as i64)),
        ("up", Data::Int(matches.iter().filter(|(_, is_up)| *is_up).count() as i64)),
        ("first", Data::list(matches.iter().take(MAX_PREVIEWED).map(row))),
    ])))
}

pub async fn list_keys(request: Request, login: Login) -> Outcome {
    let keys =
        survey(&login, Survey::Keys { only_pending: parameter(&request, "pending").is_some() }).await?;
    let key = |answer| if let Answer::Data { data } = answer { Some(data) } else { None };
    Ok(Reply::returning(Data::list(keys.into_iter().filter_map(key))))
}
