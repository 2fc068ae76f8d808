//! The table of routes. Dispatch and the OpenAPI description come from it, and the test of credentials from that.

use std::pin::Pin;

use hyper::{Method, StatusCode};

use crate::console::{assets, drift, fleet, jobs, run, session};
use crate::gate::Login;
use crate::handlers::{events, files, functions, hook, sessions, stats, websocket};
use crate::openapi;
use crate::reply::Outcome;
use crate::request::Request;
use crate::settings::Settings;

type Answering = Pin<Box<dyn Future<Output = Outcome> + Send>>;

pub(crate) struct Route {
    pub method: Method,
    /// Beneath `root_prefix`, with no slash at the end.
    pub path: String,
    pub tail: Tail,
    pub handler: Handler,
    pub summary: &'static str,
    /// The name of the body's schema in `openapi.yaml`.
    pub takes: Option<&'static str>,
    pub gives: Gives,
    pub status: StatusCode,
}

/// What follows a route's path, with its name.
#[derive(Clone, Copy)]
pub(crate) enum Tail {
    Nothing,
    Segment(&'static str),
    /// Any number of segments, or none.
    Rest(&'static str),
}

#[derive(Clone, Copy)]
pub(crate) enum Handler {
    Open(fn(Request) -> Answering),
    /// The credentials are in the body or the path, and the handler shows them to the master.
    Credentials(fn(Request) -> Answering),
    /// The master has known the token in the header or the cookie.
    Token(fn(Request, Login) -> Answering),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gives {
    /// JSON or YAML, as the request asks.
    Data,
    Type(&'static str),
    Nothing,
}

macro_rules! open {
    ($handle:path) => {
        Handler::Open(|request| Box::pin($handle(request)))
    };
}

macro_rules! credentials {
    ($handle:path) => {
        Handler::Credentials(|request| Box::pin($handle(request)))
    };
}

macro_rules! token {
    ($handle:path) => {
        Handler::Token(|request, login| Box::pin($handle(request, login)))
    };
}

/// The first route that fits a request serves it.
#[rustfmt::skip]
pub(crate) fn table(settings: &Settings) -> Vec<Route> {
    use Tail::{Rest, Segment};
    let stats = if settings.has_open_stats { open!(stats::show) } else { token!(stats::show_to_user) };
    let hook = if settings.open_hook.is_some() { open!(hook::fire_for_anyone) } else { token!(hook::fire) };
    let mut routes = vec![
        get("", open!(functions::welcome), "List the clients"),
        post("", token!(functions::run_as_user), "Run functions").taking("Lowstate"),
        post("/run", credentials!(functions::run), "Run functions, with credentials in each").taking("SignedLowstate"),
        post("/token", credentials!(sessions::make_tokens), "Make a token").taking("Login"),
        get("/keys", token!(functions::list_keys), "List the keys by status"),
        get("/keys", token!(functions::show_key), "Show a key's fingerprint").then(Segment("mid")),
        post("/keys", credentials!(functions::make_key), "Make and accept a minion's key pair").taking("NewKey").giving("application/x-tar"),
        get("/events", token!(events::stream), "Follow the events, as server-sent events").giving("text/event-stream"),
        get("/ws", token!(websocket::open), "Follow the events over a WebSocket").upgrading(),
        get("/ws", credentials!(websocket::open_by_path), "The same, with the token in the path").then(Segment("token")).upgrading(),
        get("/stats", stats, "Show the server's counters"),
        get("/openapi.json", open!(openapi::describe), "Describe the API").giving("application/json"),
    ];
    if settings.has_sessions {
        routes.extend([
            get("/login", open!(sessions::invite), "Ask for a login"),
            post("/login", credentials!(sessions::log_in), "Log in, for a token and a cookie").taking("Login"),
            post("/logout", token!(sessions::log_out), "Withdraw the token"),
            get("/minions", token!(functions::show_grains), "Show every minion's grains"),
            get("/minions", token!(functions::show_grains), "Show a minion's grains").then(Segment("mid")),
            post("/minions", token!(functions::start_jobs), "Start jobs, and do not wait").taking("Job").accepting(),
            get("/jobs", token!(functions::list_jobs), "List the jobs"),
            get("/jobs", token!(functions::show_job), "Show a job and its returns").then(Segment("jid")),
            get("/console/api/session", open!(session::describe), "Say who is logged in, if anyone"),
            post("/console/api/ticket", credentials!(session::redeem), "Log in with the one-time code of `brine demo`").taking("Anything"),
            get("/console/api/tags", token!(session::stream_tags), "Follow the events' tags").giving("text/event-stream"),
            get("/console/api/fleet", token!(fleet::list), "List the minions that match ?tgt and ?tgt_type, with the ?grains"),
            get("/console/api/fleet", token!(fleet::show_grains), "Show the grains that the master has of a minion").then(Segment("mid")),
            get("/console/api/matches", token!(fleet::preview), "Count the minions that match ?tgt and ?tgt_type"),
            get("/console/api/keys", token!(fleet::list_keys), "List the keys, or the ?pending ones, with fingerprints"),
            get("/console/api/drift", token!(drift::show), "Sum up each minion's last highstate, or its last ?dry one"),
            get("/console/api/jobs", token!(jobs::list), "List a page of the jobs ?before one that fit a ?search, newest first"),
            post("/console/api/jobs", token!(run::start), "Start a job, whose arguments may be one `line`").taking("Job"),
            get("/console/api/jobs", token!(jobs::show), "Show a job's targets, grouped by result").then(Segment("jid")),
            post("/console/api/stops", token!(jobs::stop), "Take a job back from the targets that have not been sent it").then(Segment("jid")),
            get("/console/api/tallies", token!(jobs::tally), "Count a job's targets").then(Segment("jid")),
            get("/console/api/returns", token!(jobs::show_return), "Show the return of one ?id").then(Segment("jid")),
            get("/console/api/functions", token!(run::list_functions), "List the built-in functions, with signatures and help"),
            get("/console", open!(assets::file), "The web console").then(Rest("path")).giving("*/*"),
        ]);
    }
    routes.push(post(&settings.hook_path, hook, "Fire an event under salt/netapi/hook").then(Rest("tag")).taking("Anything"));
    if settings.favicon.is_some() {
        routes.push(get("/favicon.ico", open!(files::favicon), "The file that `favicon` names").giving("image/*"));
    }
    if settings.static_folder.is_some() {
        routes.push(get(&settings.static_path, open!(files::from_folder), "A file beneath `static`").then(Rest("path")).giving("*/*"));
    }
    if settings.app.is_some() {
        routes.push(get(&settings.app_path, open!(files::app), "The page that `app` names").then(Rest("path")).giving("text/html"));
    }
    routes
}

fn get(path: &str, handler: Handler, summary: &'static str) -> Route {
    let (method, tail, gives, status) = (Method::GET, Tail::Nothing, Gives::Data, StatusCode::OK);
    Route { method, path: path.into(), tail, handler, summary, takes: None, gives, status }
}

fn post(path: &str, handler: Handler, summary: &'static str) -> Route {
    Route { method: Method::POST, ..get(path, handler, summary) }
}

impl Route {
    fn then(self, tail: Tail) -> Self {
        Self { tail, ..self }
    }

    fn taking(self, schema: &'static str) -> Self {
        Self { takes: Some(schema), ..self }
    }

    fn giving(self, content_type: &'static str) -> Self {
        Self { gives: Gives::Type(content_type), ..self }
    }

    fn accepting(self) -> Self {
        Self { status: StatusCode::ACCEPTED, ..self }
    }

    fn upgrading(self) -> Self {
        Self { gives: Gives::Nothing, status: StatusCode::SWITCHING_PROTOCOLS, ..self }
    }

    /// `None` if the path is not this route's.
    pub fn tail_of<'a>(&self, path: &'a str) -> Option<&'a str> {
        let rest = path.strip_prefix(&self.path).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        let tail = rest.trim_matches('/');
        let fits = match self.tail {
            Tail::Nothing => tail.is_empty(),
            Tail::Segment(_) => !tail.is_empty() && !tail.contains('/'),
            Tail::Rest(_) => true,
        };
        fits.then_some(tail)
    }
}
