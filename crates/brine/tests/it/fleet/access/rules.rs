//! Lists of permissions, with the answers that `record_rules.py` took from Salt.

use brine_protocol::Call;
use brine_protocol::client::{Command, Library, Submission};
use brine_value::Data;
use rustix::process::Signal;

use super::super::operator::job;
use super::super::rig::{Fleet, parse};
use super::settings;

#[test]
fn rules_allow_what_they_allow_in_salt() {
    let recorded = parse(include_str!("rules.json")).freeze().unwrap();
    let rows = |name| recorded.get(name).unwrap().as_list().unwrap().iter().map(|row| row.as_list().unwrap());
    let users = rows("rules")
        .enumerate()
        .map(|(index, row)| format!("user{index}: {}", row[0]).replace("None", "null"));
    let nodegroups = format!("nodegroups: {}", recorded.get("nodegroups").unwrap());
    let mut fleet = Fleet::new(&(settings(&users.collect::<Vec<_>>().join(", ")) + &nodegroups));
    fleet.add(&[("web1", ""), ("web2", ""), ("db1", "")]);
    // Only their keys are needed.
    for id in ["web1", "web2", "db1"] {
        fleet.stop(id, Signal::KILL);
    }
    for (index, row) in rows("rules").enumerate() {
        let user = fleet.user(&format!("user{index}"));
        let mark = |call| match user.ask(command(&fleet, call)) {
            Ok(_) => 'y',
            Err(error) if error.message().contains("may not run") => '.',
            Err(error) => panic!("{error}"),
        };
        assert_eq!(rows("calls").map(mark).collect::<String>(), row[1].to_string(), "{}", row[0]);
    }
}

fn command(fleet: &Fleet, row: &[Data]) -> Command {
    let named = row[3].as_map().unwrap().iter().map(|(name, value)| (name.to_string().into(), value.clone()));
    let call = Call {
        function: row[1].to_string().into(),
        positional: row[2].as_list().unwrap().into(),
        named: named.collect(),
    };
    let library = match row[0].as_str().unwrap() {
        "runner" => Library::Runner,
        "wheel" => Library::Wheel,
        target => return Command::Submit { job: Submission { call, ..job(fleet, target, "test.ping") } },
    };
    Command::Invoke { library, call, user: "root".into(), is_awaited: false }
}

#[test]
fn the_star_is_for_unnamed_users_unless_the_rules_are_permissive() {
    let users = settings("'*': [all], ann: [own], 'a*': [glob], 'ann%': [group]");
    for (more, expected) in [("", "['own', 'glob']"), ("permissive_acl: True", "['all', 'own', 'glob']")] {
        let fleet = Fleet::new(&format!("{users}{more}"));
        let granted =
            ["ann", "bob", ".*"].map(|name| fleet.user(name).log_in().unwrap().permissions.to_string());
        assert_eq!(granted, [expected, "['all']", "['all']"]);
    }
}
