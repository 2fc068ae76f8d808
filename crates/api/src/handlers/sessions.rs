//! `/login`, `/logout` and `/token`. A session is the master's token, so the API keeps nothing.

use brine_protocol::client::Command;
use brine_value::{Data, FromValue};
use hyper::header::{HeaderName, SET_COOKIE, WWW_AUTHENTICATE};

use crate::gate::Login;
use crate::lowstate;
use crate::reply::{Failure, Outcome, Reply};
use crate::request::{COOKIE_NAME, Request, TOKEN_HEADER};

const INCOMPLETE: &str = "Require \"username\", \"password\", and \"eauth\" params";

pub async fn invite(_: Request) -> Outcome {
    let invitation = Data::map([("status", Data::None), ("return", "Please log in".into())]);
    Ok(Reply::data(invitation).with(WWW_AUTHENTICATE, "Session"))
}

pub async fn log_in(request: Request) -> Outcome {
    let content = request.content().await?;
    let chunk = lowstate::chunks(&content)?.first().cloned().unwrap_or_default();
    let login = enter(&request, &chunk, Failure::unauthenticated(INCOMPLETE)).await?;
    let session = &login.session;
    let about = [("user", session.user.clone().into()), ("perms", sorted(&session.permissions))];
    let reply = Reply::returning(Data::list([described(&login, about)]));
    let reply = reply.with(HeaderName::from_static(TOKEN_HEADER), login.token());
    // Another origin's page could otherwise put its own session in the place of the user's.
    if !request.is_from_own_origin() {
        return Ok(reply);
    }
    Ok(with_cookie(reply, &request, &login))
}

pub fn with_cookie(reply: Reply, request: &Request, login: &Login) -> Reply {
    let seconds = (login.session.expire - login.session.start) / 1_000_000;
    reply.with(SET_COOKIE, &cookie(request, login.token(), seconds))
}

pub async fn log_out(request: Request, login: Login) -> Outcome {
    login.collect(Command::LogOut {}).await?;
    Ok(Reply::returning("Your token has been cleared").with(SET_COOKIE, &cookie(&request, "", 0)))
}

pub async fn make_tokens(request: Request) -> Outcome {
    let (content, mut tokens) = (request.content().await?, Vec::new());
    for chunk in lowstate::chunks(&content)? {
        let login = enter(&request, chunk, Failure::bad_request(INCOMPLETE)).await?;
        let groups = Some(Data::list(login.session.groups.clone())).filter(Data::is_true);
        let about = [("name", login.session.user.clone().into())];
        tokens.push(described(&login, about.into_iter().chain(groups.map(|groups| ("groups", groups)))));
    }
    Ok(Reply::data(Data::list(tokens)))
}

async fn enter(request: &Request, chunk: &Data, if_incomplete: Failure) -> Outcome<Login> {
    let password = lowstate::password(chunk).ok_or(if_incomplete)?;
    let seconds = chunk.get("token_expire").map_or(Ok(None), |seconds| Option::from_value(seconds.thaw()))?;
    request.enter(password, seconds).await
}

fn described(login: &Login, more: impl IntoIterator<Item = (&'static str, Data)>) -> Data {
    let seconds = |microseconds: i64| Data::Float(microseconds as f64 / 1e6);
    let common = [
        ("token", login.token().into()),
        ("expire", seconds(login.session.expire)),
        ("start", seconds(login.session.start)),
        ("eauth", login.session.eauth.clone().into()),
    ];
    Data::map(common.into_iter().chain(more))
}

/// As in Salt: names first, each entry once, and an empty dict for none.
fn sorted(permissions: &Data) -> Data {
    let mut entries = permissions.as_list().unwrap_or_default().to_vec();
    entries.sort_by_cached_key(|entry| (entry.as_str().is_none(), entry.to_string()));
    entries.dedup();
    if entries.is_empty() { Data::Map([].into()) } else { Data::list(entries) }
}

fn cookie(request: &Request, token: &str, seconds: i64) -> String {
    let settings = &request.site.settings;
    let path = if settings.prefix.is_empty() { "/" } else { &settings.prefix };
    let is_encrypted = settings.tls.is_some() || request.header("x-forwarded-proto") == Some("https");
    let secure = if is_encrypted { "; Secure" } else { "" };
    format!("{COOKIE_NAME}={token}; Max-Age={seconds}; Path={path}; HttpOnly; SameSite=Strict{secure}")
}
