//! The web console: its files, and the routes that only it needs. Reading needs no `netapi_enable_clients`.

pub mod assets;
pub mod drift;
pub mod fleet;
pub mod jobs;
pub mod run;
pub mod session;

use brine_protocol::TargetSpec;
use brine_protocol::client::{Answer, Command};
use brine_protocol::survey::Survey;
use brine_value::Str;

use crate::gate::Login;
use crate::reply::Outcome;
use crate::request::Request;

/// `None` for one that is absent or empty.
fn parameter(request: &Request, name: &str) -> Option<Str> {
    request
        .query()
        .find(|(given, value)| given == name && !value.is_empty())
        .map(|(_, value)| (*value).into())
}

/// Every minion, unless the query has a `tgt`.
fn target(request: &Request) -> TargetSpec {
    let expression = parameter(request, "tgt");
    let kind = expression.as_ref().and(parameter(request, "tgt_type")).unwrap_or_else(|| "glob".into());
    TargetSpec { kind, expression: expression.unwrap_or_else(|| "*".into()).into(), delimiter: ":".into() }
}

async fn survey(login: &Login, survey: Survey) -> Outcome<Vec<Answer>> {
    login.collect(Command::Survey { survey }).await
}
