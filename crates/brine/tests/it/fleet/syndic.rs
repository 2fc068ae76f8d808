//! Masters under a master. Each site is a fleet of its own, with a node `syndic`.

mod guards;
mod outages;

use std::fs;

use brine_protocol::Jid;
use brine_protocol::client::Progress::{Queued, Returned, Running};
use rustix::process::Signal;

use super::operator::await_progress;
use super::rig::{Fleet, MASTER, parse, until};
use super::stock::Salt;

const SYNDIC: &str = "syndic";
const READY: &str = "Syndic is ready";

fn settings_over(syndics: &str) -> String {
    format!("auto_accept: True\norder_masters: True\nallowed_syndics: {syndics}")
}

fn over(syndics: &str) -> Fleet {
    Fleet::new(&settings_over(syndics))
}

impl Fleet {
    /// The id is in the minion's file, and the rest in the master's, as Salt's documentation has it.
    pub fn configure_syndic(&self, id: &str, settings: &str) {
        self.write("syndic/master", &format!("{}\n{settings}\n", self.read("master/master")));
        self.write("syndic/minion", &format!("root_dir: ROOT/syndic\nid: {id}\nmaster: 127.0.0.1\n"));
    }

    fn aim_syndic_at(&self, top: &Fleet, id: &str, settings: &str) {
        self.configure_syndic(
            id,
            &format!("syndic_master: 127.0.0.1\nsyndic_master_port: {}\n{settings}", top.port),
        );
    }

    pub fn start_syndic(&mut self) {
        self.start_as(SYNDIC, "syndic");
        self.await_log(SYNDIC, READY);
    }

    fn join(&mut self, top: &Fleet, id: &str) {
        self.aim_syndic_at(top, id, "");
        self.start_syndic();
    }

    fn await_minions(&self, up: &str, down: &str) {
        let wanted = parse(&format!(r#"{{"up": {:?}, "down": {:?}}}"#, words(up), words(down)));
        until(&format!("the minions are {wanted}"), || {
            parse(&self.out("run manage.status --out=json")) == wanted
        });
    }

    fn start_job(&self, line: &str) -> Jid {
        Jid::new(&self.salt_async(line)).unwrap()
    }

    /// The ids that answer a ping.
    fn answering(&self, target: &str) -> String {
        let returns = self.salt(&format!("-t 60 {target} test.ping"));
        returns.as_dict().unwrap().keys().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    /// What `salt` says of a minion that cannot answer.
    fn absence_of(&self, id: &str) -> String {
        let ran = self.run(&format!("exec --static --out=json {id} test.ping"));
        assert_eq!(ran.code, 1, "{ran:?}");
        parse(&ran.out).get(id).unwrap().to_string()
    }
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

/// A command that goes on until the site has a file `go`.
fn held(site: &Fleet) -> String {
    site.expand("cmd.run 'while [ ! -e ROOT/go -a -d ROOT ]; do sleep 0.05; done; echo over'")
}

fn site(name: &str, minions: &[(&str, &str)]) -> Fleet {
    let rules = "secret_pillar_keys: [password]\npublisher_acl_blacklist: {modules: [test.echo]}";
    let mut site = Fleet::new(&format!("auto_accept: True\n{rules}"));
    site.write("pillar/top.sls", "base: {'*': [site]}");
    site.write("pillar/site.sls", &format!("site: {name}\npassword: open-sesame"));
    site.write("salt/top.sls", "base: {'*': [motd]}");
    site.write("salt/motd.sls", "ROOT/{{ grains.id }}.motd:\n  file.managed: [contents: {{ pillar.site }}]");
    site.add(minions);
    site
}

#[test]
fn a_master_commands_the_minions_behind_two_syndics() {
    let mut top = over("[east, west]");
    let (mut east, mut west) = (
        site("east", &[("e1", "grains: {role: web}"), ("e2", "")]),
        site("west", &[("w1", "grains: {role: web}")]),
    );
    top.add(&[("near", "")]);
    top.write("salt/top.sls", "base: {'*': [idle]}");
    top.write("salt/idle.sls", "idle: test.nop");
    east.join(&top, "east");
    west.join(&top, "west");

    assert_eq!(top.salt("-t 60 '*' state.apply").as_dict().unwrap().keys().len(), 4);
    assert_eq!(
        [east.read("e1.motd"), east.read("e2.motd"), west.read("w1.motd")],
        ["east\n", "east\n", "west\n"]
    );
    assert_eq!(top.answering("-G role:web"), "e1 w1");
    top.out("run cache.clear_grains tgt=e1");
    until("the site has sent the grains again", || top.out("run cache.grains tgt=e1").contains("role"));
    assert_eq!(top.answering("-C 'not I@site:east'"), "near w1");
    assert_eq!(top.answering("-b 1 '*'"), "e1 e2 near w1");
    assert!(east.path("syndic/etc/salt/pki/minion/syndic_master.pub").exists());
    assert_eq!(east.read("master/var/run/salt-syndic.pid"), east.process_id(SYNDIC).to_string());

    let cached = top.out("run cache.pillar tgt=e1");
    assert!(
        cached.contains("east") && !cached.contains("open-sesame") && !cached.contains("__brine"),
        "{cached}"
    );
    let barred = top.run("exec -t 60 e1 test.echo hello");
    assert!(barred.out.contains("publisher_acl_blacklist names"), "{barred:?}");

    a_job_is_found_and_killed(&top, &east);
    events_come_up(&top, &east);
    a_queued_job_waits_for_its_minion(&top, &mut east);
    the_minions_of_an_absent_syndic_are_named(&mut top, &mut west);

    east.stop("e2", Signal::TERM);
    east.out("key -y -d e2");
    top.await_minions("e1 near", "w1");
    top.out("key -y -d west");
    assert_eq!(top.answering("'*'"), "e1 near");
}

fn a_job_is_found_and_killed(top: &Fleet, east: &Fleet) {
    let jid = top.start_job(&format!("e1 {}", held(east)));
    await_progress(top, &jid, &[Running]);
    let found = top.salt(&format!("-t 60 e1 saltutil.find_job {jid}")).get("e1").unwrap();
    assert_eq!(found.get("fun").unwrap(), "cmd.run");
    assert!(top.out("run jobs.active").contains(&*jid));
    top.salt(&format!("-t 60 e1 saltutil.kill_job {jid}"));
    await_progress(top, &jid, &[Returned]);
    await_progress(east, &jid, &[Returned]);
}

fn events_come_up(top: &Fleet, east: &Fleet) {
    east.out("run event.send site/own");
    east.salt("-t 60 e2 event.send app/ready '{release: 7}'");
    for tag in ["app/ready", "syndic/east/app/ready"] {
        let (_, data) = top.events(tag, 1).remove(0);
        assert_eq!(data.get("id").unwrap(), "e2");
        assert_eq!(data.get("data").unwrap().get("release").unwrap(), parse("7"));
    }
    let tags = top.tags();
    assert!(tags.contains(&"salt/syndic/east/start".into()));
    assert!(!tags.iter().any(|tag| tag.contains("site/own") || tag.contains("east/salt/job")), "{tags:?}");
}

fn a_queued_job_waits_for_its_minion(top: &Fleet, east: &mut Fleet) {
    east.stop("e2", Signal::TERM);
    top.await_minions("e1 near w1", "e2");
    assert!(top.absence_of("e2").starts_with("Minion did not return. [Not connected]\nIt was last seen"));
    let jid = top.start_job("--queue-for 1h 'e*' cmd.run 'echo queued >>$LEDGER'");
    await_progress(top, &jid, &[Returned, Queued]);
    east.start("e2");
    await_progress(top, &jid, &[Returned, Returned]);
    assert_eq!([east.read("e1.ledger"), east.read("e2.ledger")], ["queued\n"; 2]);
}

fn the_minions_of_an_absent_syndic_are_named(top: &mut Fleet, west: &mut Fleet) {
    assert_eq!(west.stop(SYNDIC, Signal::TERM), Some(0));
    top.stop(MASTER, Signal::KILL);
    top.start_master();
    top.await_minions("e1 e2 near", "w1");
    let ran = top.run("exec --static --out=json -t 60 -G role:web state.apply");
    let returns = parse(&ran.out);
    assert!(ran.code == 1 && returns.get("e1").unwrap().as_dict().is_some(), "{ran:?}");
    let reason =
        "Minion did not return. [Not connected]\nIt is behind the syndic west, which is not connected.";
    assert!(returns.get("w1").unwrap().to_string().starts_with(reason), "{ran:?}");
}

#[test]
fn syndics_nest_and_carry_any_minion() {
    let (top, mut middle, mut low) = (over("[middle]"), over("[low]"), Fleet::of(&[("deep", "")]));
    middle.add(&[("middle", "")]);
    low.add_stock(&[(Salt::V3008, "stock", "")]);
    middle.join(&top, "middle");
    low.aim_syndic_at(&middle, "low", "syndic_forward_all_events: True");
    low.start_syndic();

    top.await_minions("deep middle stock", "");
    assert_eq!(top.answering("'*'"), "deep middle stock");
    low.out("run event.send site/own");
    middle.events("syndic/low/site/own", 1);
    low.salt("-t 60 deep event.send app/deep");
    assert_eq!(top.events("app/deep", 1)[0].1.get("id").unwrap(), "deep");

    low.stop(SYNDIC, Signal::KILL);
    top.await_minions("middle", "deep stock");
    assert!(top.absence_of("deep").contains("behind the syndic low,"));
}

#[test]
fn a_syndic_serves_each_master_of_a_list() {
    let ([first, mut second], mut site) = ([over("[east]"), over("[east]")], Fleet::of(&[("a", "")]));
    second.stop(MASTER, Signal::TERM);
    for file in ["pem", "pub"].map(|kind| format!("master/etc/salt/pki/master/master.{kind}")) {
        fs::copy(first.path(&file), second.path(&file)).unwrap();
    }
    second.start_master();
    // Two addresses of one master are as two members of a cluster.
    let (alias, ports) = (super::wire::Wire::to(first.port), [first.port, second.port]);
    let masters: Vec<_> = ports.iter().chain([&alias.port]).map(|port| format!("127.0.0.1:{port}")).collect();
    site.configure_syndic("east", &format!("syndic_master: {masters:?}\nsyndic_failover: ordered"));
    site.start_syndic();
    // A minion with the syndic's id and key, that is the first master's own.
    site.write("east/minion", &format!("{}master_port: {}", site.read("syndic/minion"), first.port));
    site.start("east");

    for (top, minions) in [(&first, "a east"), (&second, "a")] {
        top.await_minions(minions, "");
        assert_eq!(top.answering("'*'"), minions);
    }
    assert_eq!(first.log(MASTER).matches("The syndic east is connected").count(), 1);
}
