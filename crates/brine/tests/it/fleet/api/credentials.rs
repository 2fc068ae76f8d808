//! Crosses every route and client that the API describes with credentials that must not work.

use brine_value::Value;

use super::http::{Http, Response, WEBSOCKET};
use super::{SITE, at};
use crate::fleet::rig::{Fleet, MASTER, until};

/// A new route that is in neither list must refuse a stranger, and a user whose permissions do not cover it.
const FOR_ANYONE: &[&str] = &[
    "GET /",
    "GET /app/{path}",
    "GET /console/api/session",
    "GET /console/{path}",
    "GET /favicon.ico",
    "GET /login",
    "GET /openapi.json",
    "GET /static/{path}",
];
const FOR_ANY_USER: &[&str] = &[
    "GET /console/api/drift",
    "GET /console/api/fleet",
    "GET /console/api/fleet/{mid}",
    "GET /console/api/functions",
    "GET /console/api/jobs",
    "GET /console/api/jobs/{jid}",
    "GET /console/api/matches",
    "GET /console/api/returns/{jid}",
    "GET /console/api/tags",
    "GET /console/api/tallies/{jid}",
    "GET /events",
    "GET /stats",
    "GET /ws",
    "GET /ws/{token}",
    "POST /hook/{tag}",
    "POST /login",
    "POST /logout",
    "POST /token",
];
/// Only the code that `brine demo` prints opens it.
const FOR_NO_LOGIN: &str = "POST /console/api/ticket";
/// Its `ssh` leaves a mark, and connects to nothing.
const ROSTER: &str = "box: {host: 127.0.0.1, ssh_options: ['ProxyCommand=touch ROOT/ran-ssh']}";

/// What a client shows. Each part is put wherever the route could look for it.
#[derive(Debug)]
enum Shown {
    Nothing,
    Token(String),
    Cookie(String),
    Password(&'static str, &'static str),
}

struct Probe {
    route: String,
    takes_token: bool,
    /// The entries of the body, without credentials.
    body: String,
}

impl Probe {
    fn send(&self, http: &Http, shown: &Shown) -> Response {
        let (header, token, signature) = match shown {
            Shown::Nothing => (String::new(), "-", String::new()),
            Shown::Token(token) => {
                (format!("X-Auth-Token: {token}"), &**token, format!(r#", "token": "{token}""#))
            }
            Shown::Cookie(token) => (format!("Cookie: session_id={token}"), "-", String::new()),
            Shown::Password(user, password) => (
                String::new(),
                "-",
                format!(r#", "eauth": "file", "username": "{user}", "password": "{password}""#),
            ),
        };
        let parts = [("{token}", token), ("{mid}", "a"), ("{jid}", "20200101000000000000"), ("{tag}", "ran")];
        let line = parts.iter().fold(self.route.clone(), |line, (name, part)| line.replace(name, part));
        let upgrade = if line.contains("/ws") { WEBSOCKET } else { "" };
        let body =
            if line.starts_with("POST") { format!("{{{}{signature}}}", self.body) } else { String::new() };
        http.send(&line, &format!("{header}\n{upgrade}"), &body)
    }

    fn fitting(&self, http: &Http, user: &'static str, password: &'static str) -> Shown {
        match self.takes_token || self.route.contains("{token}") {
            true => Shown::Token(http.token(user, password, "")),
            false => Shown::Password(user, password),
        }
    }
}

fn chunk(fleet: &Fleet, client: &str) -> String {
    let call = match client.split('_').next().unwrap() {
        "local" => format!(r#""tgt": "a", "fun": "file.touch", "arg": ["ROOT/ran-{client}"]"#),
        "runner" => format!(r#""fun": "salt.cmd", "arg": ["file.touch", "ROOT/ran-{client}"]"#),
        "wheel" => format!(r#""fun": "key.gen_keys", "keydir": "ROOT/ran-{client}""#),
        "ssh" => r#""tgt": "box", "fun": "true", "raw_shell": true"#.into(),
        other => panic!("no call for the client {other}"),
    };
    fleet.expand(&format!(r#""client": "{client}", {call}"#))
}

fn probes(fleet: &Fleet, description: &Value, clients: &[String]) -> Vec<Probe> {
    let (mut probes, mut open) = (Vec::new(), Vec::new());
    let entries = |value: &Value| value.as_dict().unwrap().pairs();
    for (path, methods) in entries(&at(description, "paths")) {
        for (method, operation) in entries(&methods) {
            let route = format!("{} {path}", method.to_string().to_uppercase());
            let takes = operation.get("requestBody").map(|body| body.to_string()).unwrap_or_default();
            let bodies = match () {
                () if takes.contains("Lowstate") => {
                    clients.iter().map(|client| chunk(fleet, client)).collect()
                }
                () if takes.contains("Job") => vec![chunk(fleet, "local_async")],
                () => vec![r#""mid": "ran""#.into()],
            };
            match &*at(&operation, "x-access").to_string() {
                "open" => open.push(route),
                access => probes.extend(bodies.into_iter().map(|body| Probe {
                    route: route.clone(),
                    takes_token: access == "token",
                    body,
                })),
            }
        }
    }
    open.sort();
    assert_eq!(open, FOR_ANYONE);
    probes
}

/// The marks that functions have left, the jobs, the new key and the hook's events.
fn effects(fleet: &Fleet, http: &Http, ada: &str, stream: &mut Response) -> (usize, usize, bool, usize) {
    let names = std::fs::read_dir(fleet.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    let marks = names.filter(|name| name.to_string_lossy().starts_with("ran-")).count();
    assert_eq!(http.send("POST /hook/end", ada, "").status, 200);
    let tags = std::iter::from_fn(|| stream.next_event()).map(|event| at(&event, "tag").to_string());
    let tags: Vec<_> = tags.take_while(|tag| !tag.ends_with("/end")).collect();
    let count = |ending| tags.iter().filter(|tag| tag.ends_with(ending)).count();
    (marks, count("/new"), fleet.out("key -l accepted").contains("ran"), count("/hook/ran"))
}

fn cross(more: &str) {
    let more = format!("login_failure_limit: 0\nnetapi_allow_raw_shell: True\n{more}");
    let (mut fleet, http) = Fleet::with_api(&format!("{SITE}, favicon: ROOT/site/index.html"), &more);
    fleet.write(
        &format!("{}/roster", if more.contains("api_in_master") { MASTER } else { super::API }),
        ROSTER,
    );
    fleet.add(&[("a", "")]);
    let description = http.send("GET /openapi.json", "", "").json();
    let clients = at(&http.send("GET /", "", "").json(), "clients");
    let described = at(&description, "components/schemas/Chunk/allOf/1/properties/client/enum");
    assert_eq!(clients, described);
    let clients: Vec<_> = clients.to_vec().unwrap().iter().map(Value::to_string).collect();
    let (probes, ada) = (probes(&fleet, &description, &clients), http.ada());
    let mut stream = http.send("GET /events", &ada, "");

    let withdrawn = http.token("ada", "lovelace", "");
    assert_eq!(http.send("POST /logout", &format!("X-Auth-Token: {withdrawn}"), "").status, 200);
    let dead = ["0".repeat(64), http.token("ada", "lovelace", r#", "token_expire": 0"#), withdrawn];
    let mut useless = vec![Shown::Nothing, Shown::Password("ada", "builder"), Shown::Password("ada", "")];
    useless.extend(dead.into_iter().flat_map(|token| [Shown::Cookie(token.clone()), Shown::Token(token)]));
    for probe in &probes {
        for shown in &useless {
            let is_incomplete = probe.route == "POST /token" && !matches!(shown, Shown::Password(..));
            let status = probe.send(&http, shown).status;
            assert_eq!(
                status,
                if is_incomplete { 400 } else { 401 },
                "{} {} {shown:?}",
                probe.route,
                probe.body
            );
        }
        if probe.route == FOR_NO_LOGIN {
            probe.send(&http, &probe.fitting(&http, "ada", "lovelace")).fails(401, "unauthenticated");
        } else if !FOR_ANY_USER.contains(&&*probe.route) {
            probe.send(&http, &probe.fitting(&http, "bob", "builder")).fails(401, "forbidden");
        }
    }
    assert_eq!(effects(&fleet, &http, &ada, &mut stream), (0, 0, false, 0));

    // The same requests work for a user who may make them.
    for probe in probes.iter().filter(|probe| probe.route != FOR_NO_LOGIN) {
        let response = probe.send(&http, &probe.fitting(&http, "ada", "lovelace"));
        assert!(response.status < 300, "{} {}: {}", probe.route, probe.body, response.text());
    }
    until("every client has left its mark", || {
        clients.iter().all(|it| fleet.path(&format!("ran-{it}")).exists())
    });
    let (marks, jobs, has_key, hooks) = effects(&fleet, &http, &ada, &mut stream);
    assert_eq!((marks, jobs > clients.len(), has_key, hooks), (clients.len(), true, true, 1));
}

#[test]
fn nothing_runs_without_credentials_that_cover_it() {
    cross("");
}

#[test]
fn nor_does_it_inside_the_master() {
    cross("api_in_master: True");
}
