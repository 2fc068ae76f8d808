//! Each minion's last highstate, and the states that fail on the most minions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use brine_protocol::survey::Survey;
use brine_value::Data;

use super::fleet::{cached, presence};
use super::{parameter, survey, target};
use crate::gate::Login;
use crate::lowstate::with;
use crate::reply::{Outcome, Reply};
use crate::request::Request;

const MAX_FAILING: usize = 20;
const BLOCKED: &str = "One or more requisite failed";

/// What is `failing` is a state, or the `error` of a run that did not compile. Its `minions` are places in the
/// list of minions.
pub async fn show(request: Request, login: Login) -> Outcome {
    let (target, is_dry) = (target(&request), parameter(&request, "dry").is_some());
    let mut runs = cached(survey(&login, Survey::Highstates { target: target.clone(), is_dry }).await?);
    let (mut minions, mut failing) = (Vec::new(), BTreeMap::<_, (Data, Vec<i64>)>::new());
    for (place, (id, is_up)) in (0..).zip(presence(&login, target).await?) {
        let run = runs.remove(&id).unwrap_or_default();
        let failures = run.get("failures").and_then(Data::as_list).unwrap_or_default();
        let error = run.get("error").filter(|it| it.is_true()).map(|it| Data::map([("error", it.clone())]));
        for failure in failures.iter().chain(&error) {
            let name = ["sls", "id", "function", "error"].map(|name| failure.get(name).map(Data::to_string));
            let key = (name, is_blocked(failure));
            let (_, places) = failing.entry(key).or_insert_with(|| (failure.clone(), Vec::new()));
            if places.last() != Some(&place) {
                places.push(place);
            }
        }
        let names = Data::list(failures.iter().filter_map(|failure| failure.get("id").cloned()));
        let run = if run.is_true() { with(&run, "failures", names) } else { Data::None };
        minions.push(Data::map([("id", id.to_str().into()), ("up", is_up.into()), ("run", run)]));
    }
    let mut failing = Vec::from_iter(failing.into_values());
    failing.sort_by_key(|(failure, places)| (is_blocked(failure), Reverse(places.len())));
    let failing = failing.into_iter().take(MAX_FAILING).map(|(failure, places)| {
        with(&with(&failure, "blocked", is_blocked(&failure)), "minions", Data::list(places))
    });
    Ok(Reply::returning(Data::map([("minions", Data::list(minions)), ("failing", Data::list(failing))])))
}

/// It never ran, because another state failed.
fn is_blocked(failure: &Data) -> bool {
    failure.get("comment").and_then(Data::as_str).is_some_and(|comment| comment.starts_with(BLOCKED))
}
