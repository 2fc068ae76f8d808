//! The `auth` runner: the tokens that logins have been given.

use brine_protocol::client::{Answer, Command};
use brine_protocol::login::{Secret, Session};
use brine_runtime::prelude::*;

use crate::ask;

pub static MODULE: Module = Module::new("auth", &[&DEL_TOKEN, &DEL_USER_TOKENS, &LIST_TOKENS]);

/// Ends a token and its event streams, and says whether there was one.
///
///     salt-run auth.del_token 6f1ed002ab5595859014ebf0951522d9
#[function]
fn del_token(context: &Context, token: &str) -> Result<bool> {
    Ok(!sessions(context, Command::EndSession { token: Secret(token.into()) })?.is_empty())
}

/// Ends all of a user's tokens, or those of one `eauth`, and says how many there were.
///
///     salt-run auth.del_user_tokens ann eauth=ldap
#[function]
fn del_user_tokens(context: &Context, user: Str, eauth: Option<Str>) -> Result<i64> {
    Ok(sessions(context, Command::EndSessionsOf { user, eauth })?.len() as i64)
}

/// Says whose each live token is, and its `start` and `expire` in seconds since 1970. The master does not keep
/// the tokens themselves.
///
///     salt-run auth.list_tokens
#[function]
fn list_tokens(view: &View) -> Result<List> {
    let mut all = sessions(view, Command::ListSessions {})?;
    all.sort_by_key(|session| session.start);
    let describe = |Session { user, eauth, start, expire, .. }| {
        let (start, expire) = (start / 1_000_000_i64, expire / 1_000_000_i64);
        dict! { "name" => user, "eauth" => eauth, "start" => start, "expire" => expire }
    };
    Ok(all.into_iter().map(describe).collect())
}

fn sessions(view: &View, command: Command) -> Result<Vec<Session>> {
    let session = |answer| if let Answer::Session { session } = answer { Some(session) } else { None };
    ask(view, command)?.filter_map(|answer| answer.map(session).transpose()).collect()
}
