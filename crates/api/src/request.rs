//! What a handler is given.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use brine_link::room::Seat;
use brine_master::off_thread;
use brine_protocol::login::{Credentials, Secret};
use brine_value::{Data, Str};
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::http::request::Parts;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::gate::Login;
use crate::reply::{Failure, Outcome};
use crate::{Site, content};

pub(crate) const TOKEN_HEADER: &str = "x-auth-token";
pub(crate) const COOKIE_NAME: &str = "session_id";
/// For all the large bodies of the requests under way.
pub(crate) const BODY_MEMORY: usize = 64 << 20;
/// Large bodies that are parsed at once, which takes many times their size. The rest wait.
pub(crate) const MAX_PARSING: usize = 2;
/// A body up to this size is never refused for lack of memory, and is parsed on the spot.
const SMALL_BODY: usize = 16 << 10;
const BODY_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Request {
    pub site: Arc<Site>,
    pub head: Parts,
    pub address: IpAddr,
    /// The connection's place among the others.
    pub seat: Arc<Seat>,
    /// What follows the route's path, decoded.
    pub tail: String,
    /// Empty until [`Self::read_body`].
    pub body: Vec<u8>,
    pub memory: Option<OwnedSemaphorePermit>,
}

impl Request {
    /// `None` for one that is absent, empty or not ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn query(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes())
    }

    pub async fn read_body(&mut self, body: Incoming) -> Outcome<()> {
        let late =
            |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "The request's body took too long to arrive");
        timeout(BODY_TIME, self.gather(body)).await.map_err(late)?
    }

    async fn gather(&mut self, mut body: Incoming) -> Outcome<()> {
        let limit = self.site.settings.max_body_bytes;
        let mut has_ended = false;
        loop {
            if body.size_hint().lower().saturating_add(self.body.len() as u64) > limit as u64 {
                let message = format!("The body is over {limit} bytes; see max_request_body_size");
                return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message));
            }
            if has_ended {
                return Ok(());
            }
            let frame = body.frame().await.transpose();
            let frame =
                frame.map_err(|cause| Failure::bad_request(format!("The body cannot be read: {cause}")))?;
            has_ended = frame.is_none();
            let piece = frame.and_then(|frame| frame.into_data().ok()).unwrap_or_default();
            if self.body.len() + piece.len() > SMALL_BODY {
                self.reserve(piece.len())?;
            }
            self.body.extend_from_slice(&piece);
        }
    }

    fn reserve(&mut self, bytes: usize) -> Outcome<()> {
        let busy = |_| Failure::new(StatusCode::SERVICE_UNAVAILABLE, "Too many large requests are under way");
        let more = self.site.body_memory.clone().try_acquire_many_owned(bytes as u32).map_err(busy)?;
        match &mut self.memory {
            Some(held) => held.merge(more),
            None => self.memory = Some(more),
        }
        Ok(())
    }

    /// The body as data.
    pub async fn content(&self) -> Outcome<Data> {
        let kind = self.header("content-type").unwrap_or_default();
        if self.body.len() <= SMALL_BODY {
            return content::parse(kind, &self.body);
        }
        let turn = self.site.parsing.clone().acquire_owned().await;
        let (kind, body) = (kind.to_owned(), self.body.clone());
        let parse = move || {
            let _turn = turn;
            Ok(content::parse(&kind, &body))
        };
        off_thread(parse).await?
    }

    /// By the token in the header, or else in the cookie.
    pub async fn login(&self) -> Outcome<Login> {
        let token = match (self.header(TOKEN_HEADER), self.cookie()) {
            (Some(token), _) => token,
            (None, Some(token)) if self.is_from_own_origin() => token,
            (None, Some(_)) => {
                let message =
                    "The session cookie does not count in a request from another origin: send X-Auth-Token";
                return Err(Failure::unauthenticated(message));
            }
            (None, None) => return Err(Failure::unauthenticated("No authentication credentials given")),
        };
        self.enter(Credentials::Token { token: Secret(token.into()) }, None).await
    }

    pub async fn enter(&self, credentials: Credentials, seconds: Option<u64>) -> Outcome<Login> {
        let Credentials::Password { username: typed, .. } = credentials.clone() else {
            return self.site.gate.enter(credentials, self.address, seconds).await;
        };
        self.apply_acl(&typed, "Could not authenticate using provided credentials")?;
        let login = self.site.gate.enter(credentials, self.address, seconds).await?;
        // A directory may spell the name otherwise. The words are a wrong password's, so as not to confirm this one.
        let sentence =
            format!("Authentication failure of type \"eauth\" occurred for user {}.", typed.escape_debug());
        if let Err(failure) = self.apply_acl(&login.session.user, &sentence) {
            drop(login.passing());
            return Err(failure);
        }
        Ok(login)
    }

    fn apply_acl(&self, user: &Str, message: &str) -> Outcome<()> {
        if self.site.settings.addresses.admit_login(user, self.address) {
            return Ok(());
        }
        log::info!("[api_acl] Authentication failed for user {user:?} from IP {}", self.address);
        let reason = "api_acl does not let this user log in from this address";
        Err(Failure::unauthenticated(message).audited_as(reason.into(), Some(user)))
    }

    fn cookie(&self) -> Option<&str> {
        let lines = self.head.headers.get_all("cookie").iter().filter_map(|line| line.to_str().ok());
        let mut cookies = lines.flat_map(|line| line.split(';')).filter_map(|it| it.trim().split_once('='));
        cookies
            .find(|(name, _)| *name == COOKIE_NAME && self.site.settings.has_sessions)
            .map(|(_, token)| token)
    }

    /// False if a browser sent it for a page of another origin, which may share the cookie's site. Browsers
    /// leave out `Sec-Fetch-Site` over plain HTTP and on a WebSocket. Other clients send none of these headers.
    pub fn is_from_own_origin(&self) -> bool {
        if let Some(site) = self.head.headers.get("sec-fetch-site") {
            return site == "same-origin" || site == "none";
        }
        let is_own = |page: &str| {
            let (scheme, rest) = page.split_once("://")?;
            let is_as_secure = scheme == "https" || self.site.settings.tls.is_none();
            Some(is_as_secure && rest.split('/').next()?.eq_ignore_ascii_case(self.header("host")?))
        };
        let page = self.head.headers.get("origin").or_else(|| self.head.headers.get("referer"));
        page.is_none_or(|page| page.to_str().ok().and_then(is_own) == Some(true))
    }
}
