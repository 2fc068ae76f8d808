//! Who is logged in, the one-time login, and the stream that says when to look again.

use brine_protocol::login::Credentials;
use brine_text::hash::{Algorithm, to_hex};
use brine_text::random::secure_bytes;
use brine_value::{Data, Result};
use parking_lot::Mutex;

use crate::gate::Login;
use crate::handlers::{events, sessions};
use crate::reply::{Failure, Outcome, Reply, to_json};
use crate::request::Request;

const CODE_BYTES: usize = 16;

/// Credentials that the first to show a code may use. Only the code's hash is kept.
#[derive(Default)]
pub(crate) struct Ticket(Mutex<Option<(Vec<u8>, Credentials)>>);

impl Ticket {
    /// Gives the code. An earlier one stops working.
    pub fn issue(&self, credentials: Credentials) -> Result<String> {
        let code = to_hex(&secure_bytes(CODE_BYTES)?);
        *self.0.lock() = Some((Algorithm::Sha256.digest(code.as_bytes()), credentials));
        Ok(code)
    }

    fn take(&self, code: &str) -> Option<Credentials> {
        let shown = Algorithm::Sha256.digest(code.as_bytes());
        let mut ticket = self.0.lock();
        ticket.take_if(|(hash, _)| *hash == shown).map(|(_, credentials)| credentials)
    }
}

/// A stranger learns only which systems take a login.
pub async fn describe(request: Request) -> Outcome {
    let site = &request.site;
    let systems = site.node.config.given("external_auth").and_then(Data::as_map).unwrap_or_default();
    let mut about = vec![("systems", Data::list(systems.iter().map(|(name, _)| name.clone())))];
    match request.login().await {
        Ok(login) => about.extend([
            ("user", login.session.user.clone().into()),
            ("eauth", login.session.eauth.clone().into()),
            ("expire", (login.session.expire / 1_000_000).into()),
            ("now", brine_master::now().into()),
            ("clients", Data::list(site.settings.clients.clone())),
            ("version", env!("CARGO_PKG_VERSION").into()),
        ]),
        Err(failure) if failure.is_refusal() => {}
        Err(failure) => return Err(failure),
    }
    Ok(Reply::returning(Data::map(about)))
}

pub async fn redeem(request: Request) -> Outcome {
    let content = request.content().await?;
    let code = content.get("ticket").and_then(Data::as_str).filter(|_| request.is_from_own_origin());
    let spent = || Failure::unauthenticated("This one-time login has been used, or is not valid.");
    let credentials = code.and_then(|code| request.site.ticket.take(code)).ok_or_else(spent)?;
    let login = request.enter(credentials, None).await?;
    Ok(sessions::with_cookie(Reply::returning("Welcome"), &request, &login))
}

/// As `/events`, without the data, which for a large job is most of its returns.
pub async fn stream_tags(request: Request, login: Login) -> Outcome {
    events::stream_as(&request, &login, |event| {
        format!("data: {}\n\n", to_json(&event.tag.clone().into()).unwrap_or_default())
    })
    .await
}
