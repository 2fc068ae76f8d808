//! The web console, in headless Chromium. `console.py` has the steps.

use std::io::{BufRead, BufReader};
use std::process::Command;

use rustix::process::Signal;

use super::at;
use crate::fleet::demo;
use crate::fleet::rig::{BRINE, Fleet, finish, signal, until};

const MARKUP: &str = "<img src=x onerror=alert(1)>";
const STATES: &str = "
note:
  file.managed:
    - name: {{ opts.root_dir }}/note
    - contents: '<img src=x onerror=alert(1)>'
{% if grains.id == 'b' %}
broken:
  cmd.run:
    - name: |
        printf 'no %s' disk >&2
        exit 1 # second line
after:
  test.nop:
    - require: [broken]
{% elif grains.id == 'b2' %}
{{ missing.value }}
{% endif %}
";
const SCHEDULE: &str = "schedule: {keep: {function: state.apply, hours: 24, run_on_start: True}}";

/// Gives what went wrong, if anything did.
fn drive(arguments: &[&str]) -> Option<String> {
    let python = std::env::home_dir().unwrap().join(".cache/brine/playwright/bin/python3");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/fleet/api/console.py");
    match Command::new(python).arg(script).args(arguments).output() {
        Ok(output) if output.status.success() => None,
        Ok(output) => Some(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()),
        Err(cause) => Some(format!("{cause}: run scripts/install-playwright")),
    }
}

#[test]
fn every_page_works_and_shows_markup_as_text() {
    let (mut fleet, http) = Fleet::with_api("", "");
    fleet.write("salt/top.sls", "base: {'*': [site]}");
    fleet.write("salt/site.sls", STATES);
    fleet.add(&[("a", &format!("grains: {{motto: '{MARKUP}'}}")), ("b", ""), ("b2", SCHEDULE), ("gone", "")]);
    fleet.stop("gone", Signal::KILL);
    let key = fleet.read("master/etc/salt/pki/master/minions/a");
    for id in [MARKUP, "*", "other"] {
        fleet.write(&format!("master/etc/salt/pki/master/minions_pre/{id}"), &key);
    }
    fleet.run_on("b", "call state.apply", "");
    let ada = http.ada();
    until("the scheduled run and salt-call's are summed up", || {
        let drift = http.send("GET /console/api/drift", &ada, "").json();
        [1, 2].iter().all(|place| at(&drift, &format!("return/minions/{place}/run")).is_true())
    });
    let no_clients =
        fleet.read("master/master").replace("netapi_enable_clients:\n", "netapi_enable_clients: [] #");
    fleet.write("reader/master", &format!("{no_clients}\napi_pidfile: /reader.pid"));
    fleet.start_as("reader", "api");
    let reader = fleet.await_api("reader");
    if let Some(failure) = drive(&["fleet", &http.url, BRINE, &fleet.expand("ROOT"), &reader.url]) {
        panic!("{failure}");
    }

    let foreign =
        format!("{}\nOrigin: http://127.0.0.1:1", ada.replace("X-Auth-Token: ", "Cookie: session_id="));
    let job = r#"{"tgt": "a", "fun": "test.ping"}"#;
    http.send("POST /console/api/jobs", &foreign, job).fails(401, "another origin");
}

#[test]
fn the_demo_logs_one_visitor_in() {
    let temporary = tempfile::tempdir().unwrap();
    let mut demo = demo::start(temporary.path(), &["--stay"]);
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines().map(Result::unwrap);
    let failure = drive(&["demo", &lines.find(|line| line.starts_with("http://127.0.0.1:")).unwrap()]);
    signal(demo.id(), Signal::INT);
    assert_eq!(finish(demo).code, 0);
    assert!(failure.is_none(), "{}", failure.unwrap_or_default());
}
