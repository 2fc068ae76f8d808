//! The life of a token, and the limits on logins.

use std::fs;

use brine_protocol::client::Command;
use brine_value::Data;
use rustix::process::Signal;

use super::super::operator::job;
use super::super::rig::{Fleet, MASTER, until};
use super::{BAD_TOKEN, FORBIDDEN, SECRET, settings};

#[test]
fn a_token_ends_at_its_time_or_at_logout_and_so_does_its_stream() {
    let overrides = "token_expire: 600\ntoken_expire_user_override: {sharedsecret: [ann]}";
    let fleet = Fleet::new(&(settings("'*': ['.*']") + overrides));
    let life = |name, seconds| fleet.user(name).session(Command::LogIn { seconds }).unwrap();
    let (brief, lasting, other) = (life("ann", Some(1)), life("bob", Some(1)), life("ann", None));
    assert_eq!([&brief, &lasting, &other].map(|it| (it.expire - it.start) / 1_000_000), [1, 600, 600]);

    let bob = fleet.bearer(&lasting);
    let described = bob.session(Command::DescribeSession {}).unwrap();
    assert_eq!((&*described.user, described.permissions), ("bob", Data::list([".*"])));
    assert!(described.token.is_none());
    assert_eq!(bob.refusal(Command::LogIn { seconds: None }), FORBIDDEN);
    let mut stream = bob.listen();
    bob.ask(Command::LogOut {}).unwrap();
    assert_eq!(bob.refusal(Command::DescribeSession {}), BAD_TOKEN);
    until("the stream ends", || stream.next_answer().is_err_and(|error| error.message() == BAD_TOKEN));

    let listen = Command::Listen { patterns: vec![], since: None };
    assert_eq!(fleet.bearer(&brief).refusal(listen), BAD_TOKEN);
    assert_eq!(
        fleet.bearer(&brief).refusal(Command::Submit { job: job(&fleet, "*", "test.ping") }),
        BAD_TOKEN
    );
    fleet.bearer(&other).session(Command::DescribeSession {}).unwrap();

    let files = [
        "var/cache/salt/master/brine.sqlite3",
        "var/cache/salt/master/brine.sqlite3-wal",
        "var/log/salt/audit",
        "../master.log",
    ];
    let written = files.map(|file| fs::read(fleet.path(MASTER).join(file)).unwrap()).concat();
    let written = String::from_utf8_lossy(&written);
    assert!(
        written.contains("sharedsecret")
            && !written.contains(SECRET)
            && !written.contains(&other.token.unwrap().0)
    );
}

#[test]
fn a_token_has_the_permissions_of_the_current_settings_unless_they_are_kept() {
    let mut fleet = Fleet::new(&settings("ann: [old], bob: [old]"));
    let sessions = ["ann", "bob"].map(|name| fleet.user(name).log_in().unwrap());
    let mut permissions_under = |settings: &str| {
        fleet.stop(MASTER, Signal::TERM);
        fleet.configure_master(settings);
        fleet.start_master();
        let described = sessions.each_ref().map(|it| fleet.bearer(it).session(Command::DescribeSession {}));
        described.map(|it| it.map_or_else(|error| error.to_string(), |it| it.permissions.to_string()))
    };
    assert_eq!(permissions_under(&settings("ann: [new]")), ["['new']", BAD_TOKEN]);
    assert_eq!(permissions_under(&(settings("ann: [new]") + "keep_acl_in_token: True")), ["['old']"; 2]);
    let barred = permissions_under(&(settings("'*': [new]") + "publisher_acl_blacklist: {users: [bob]}"));
    assert!(barred[0] == "['new']" && barred[1].starts_with(FORBIDDEN), "{barred:?}");
    assert_eq!(permissions_under("keep_acl_in_token: True"), [BAD_TOKEN; 2]);
}

#[test]
fn root_lists_and_ends_tokens() {
    let fleet = Fleet::new(&settings("'*': ['.*']"));
    let sessions = ["ann", "ann", "bob", "cy"].map(|name| fleet.user(name).log_in().unwrap());
    let run = |line: &str| fleet.out(&format!("run auth.{line} --out=json")).trim().to_owned();
    assert_eq!(run("list_tokens").matches("\"ann\"").count(), 2);
    let end = Command::EndSessionsOf { user: "cy".into(), eauth: None };
    assert_eq!(fleet.user("ann").refusal(end), FORBIDDEN);
    assert_eq!([run("del_user_tokens ann eauth=pam"), run("del_user_tokens ann")], ["0", "2"]);
    let line = format!("del_token {}", sessions[2].token.as_ref().unwrap().0);
    assert_eq!([run(&line), run(&line)], ["true", "false"]);
    let work = sessions.each_ref().map(|it| fleet.bearer(it).ask(Command::DescribeSession {}).is_ok());
    assert_eq!(work, [false, false, false, true]);
}

#[test]
fn wrong_logins_are_refused_and_then_slowed() {
    let fleet = Fleet::new(&(settings("'*': ['.*'], nobody: []") + "login_failure_limit: 2"));
    let error =
        |eauth, name, password| fleet.visitor(eauth, name, password).log_in().unwrap_err().to_string();
    for (name, password) in
        [("a", "wrong"), ("b", ""), ("", SECRET), ("minion:web1", SECRET), ("nobody", SECRET)]
    {
        let sentence = format!("Authentication failure of type \"eauth\" occurred for user {name}.");
        assert_eq!(error("sharedsecret", name, password), sentence);
    }
    assert!(error("file", "c", SECRET).contains("The eauth system \"file\" is not enabled"));
    assert!(error("yubico", "c", SECRET).contains("system \"yubico\" is not available"));

    error("sharedsecret", "ann", "one");
    error("sharedsecret", "ann", "two");
    assert!(error("sharedsecret", "ann", SECRET).starts_with("Too many logins have failed. Try again in "));
    let mut elsewhere = fleet.user("ann");
    elsewhere.1.address = "192.0.2.7".parse().ok();
    elsewhere.log_in().unwrap();
    let last = |line: &brine_value::Value| {
        ["outcome", "user", "address"].map(|it| line.get(it).unwrap_or_default().to_string())
    };
    let lines: Vec<_> = fleet.audit_lines().iter().rev().take(3).map(last).collect();
    assert_eq!(
        lines,
        [["allowed", "ann", "192.0.2.7"], ["throttled", "ann", "None"], ["unauthenticated", "ann", "None"]]
    );
}
