//! The REST API, as `salt-api` and inside the master.

mod browsers;
mod console;
mod credentials;
pub(super) mod http;
mod serving;
mod streams;

use std::process::Command;

use brine_value::Value;
use rustix::process::Signal;

use self::http::Http;
use super::rig::{Fleet, MASTER, Ran, finish, parse};

const API: &str = "api";
const SITE: &str = "app: ROOT/site/index.html, static: ROOT/site/static";

/// `keys` go under `rest_cherrypy`. TLS is off unless they name a certificate.
fn settings(keys: &str, more: &str) -> String {
    let plain = if keys.contains("ssl_crt") { "" } else { "disable_ssl: True, " };
    format!(
        "{}rest_cherrypy: {{host: 127.0.0.1, port: 0, {plain}{keys}}}\n{more}",
        include_str!("master.conf")
    )
}

impl Fleet {
    /// A master with the users of `master.conf`, and its API.
    fn with_api(keys: &str, more: &str) -> (Self, Http) {
        let mut fleet = Self::new(&settings(keys, more));
        fleet.write("users", "ada:lovelace\nbob:builder\n");
        fleet.write("site/index.html", "<p>app</p>\n");
        fleet.write("site/static/style.css", "p {}\n");
        let http = if more.contains("api_in_master") { fleet.await_api(MASTER) } else { fleet.start_api() };
        (fleet, http)
    }

    fn start_api(&mut self) -> Http {
        self.write("api/master", &self.read("master/master"));
        self.start_as(API, "api");
        self.await_api(API)
    }

    pub(super) fn await_api(&self, node: &str) -> Http {
        self.await_log(node, "The API is served on");
        let log = self.log(node);
        let url = log.split("The API is served on ").nth(1).unwrap().lines().next().unwrap();
        Http::at(url)
    }
}

/// The lowstate for a function on minions.
fn local(target: &str, function: &str) -> String {
    format!(r#"{{"client": "local", "tgt": "{target}", "fun": "{function}"}}"#)
}

/// Follows keys, and places in lists, with slashes between.
fn at(value: &Value, path: &str) -> Value {
    let found = brine_value::traverse::get(value, path, "/");
    found.unwrap_or_else(|| panic!("no {path} in {value}"))
}

#[test]
fn it_answers_as_salts_api_did() {
    let (mut fleet, http) = Fleet::with_api(SITE, "");
    fleet.add(&[("a", ""), ("b", ""), ("gone", "")]);
    fleet.stop("gone", Signal::KILL);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/fleet/api/exchanges.py");
    let output = Command::new("python3").args([script, "check", &http.port.to_string()]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

fn pepper(fleet: &Fleet, http: &Http, password: &str, line: &str) -> Ran {
    let cache = std::env::home_dir().unwrap().join(".cache/brine");
    let program = cache.join("pepper/bin/pepper");
    assert!(program.exists(), "{} is missing: run scripts/install-pythons", program.display());
    let mut command = Command::new("python3");
    // Without site packages, where it could find Salt and print through that.
    command.arg("-S").arg(program).args(brine_text::shell::split(line).unwrap());
    command
        .env("PYTHONPATH", std::env::join_paths(["pepper", "setuptools"].map(|it| cache.join(it))).unwrap());
    command.envs([("SALTAPI_URL", &*http.url), ("SALTAPI_USER", "ada"), ("SALTAPI_PASS", password)]);
    command.envs([("SALTAPI_EAUTH", "file"), ("no_proxy", "*")]).env("HOME", fleet.path(""));
    finish(command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap())
}

#[test]
fn pepper_does_its_work() {
    let (mut fleet, http) = Fleet::with_api("", "api_in_master: True");
    fleet.add(&[("a", "grains: {role: web}"), ("b", "")]);
    for (line, path, wanted) in [
        ("'*' test.ping", "return/0/b/ret", "True"),
        ("-G role:web test.arg one k=2", "return/0/a/ret/kwargs/k", "2"),
        ("-L a,b --batch 1 test.ping", "return/1", "True"),
        ("--client local_async a test.ping", "return/0/minions", "['a']"),
        ("--client runner manage.up", "return/0/data/return", "['a', 'b']"),
        ("--client runner test.arg one k=2", "return/0/data/return/kwargs/k", "2"),
        ("--client runner_async test.arg", "return/0/tag", "salt/run/"),
        ("--client wheel key.name_match match=b", "return/0/data/return/minions", "['b']"),
        ("a test.retcode 3", "return/0/a/retcode", "3"),
        ("--run-uri a test.echo hello", "return/0/a/ret", "hello"),
        ("--make-token a test.ping", "return/0/a/ret", "True"),
        (r#"--json '[{"client": "local", "tgt": "b", "fun": "test.ping"}]'"#, "return/0/b/ret", "True"),
    ] {
        let ran = pepper(&fleet, &http, "lovelace", line);
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        assert!(at(&parse(&ran.out), path).to_string().contains(wanted), "{line}: {ran:?}");
    }
    let polled = pepper(&fleet, &http, "lovelace", "--fail-if-incomplete a test.echo hello");
    assert!(polled.code == 0 && polled.out.contains("hello"), "{polled:?}");

    assert_eq!(pepper(&fleet, &http, "wrong", "--make-token a test.ping").code, 0, "the token is kept");
    let refused = pepper(&fleet, &http, "wrong", "a test.ping");
    assert!(refused.code == 1 && refused.errors.contains("Authentication denied"), "{refused:?}");
}
