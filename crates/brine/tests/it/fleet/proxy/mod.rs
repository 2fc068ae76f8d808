//! Proxy minions: one to a process and many, with devices that work and devices that do not.

mod routers;
mod syslog;

use brine_value::Value;
use rustix::process::Signal;

use super::rig::{Fleet, parse, until};
use super::stock::Salt;

/// The node whose folder holds the configuration of every proxy.
const HOST: &str = "host";
const DUMMY: &str = "proxy: {proxytype: dummy}";
const CONTROL: &str = "metaproxy: deltaproxy";

impl Fleet {
    /// Gives each id a pillar file of its own.
    fn describe_devices(&self, pillars: &[(&str, &str)]) {
        self.write("pillar/top.sls", "base: {'*': [{{ grains.id }}]}");
        pillars.iter().for_each(|(id, text)| self.write(&format!("pillar/{id}.sls"), text));
    }

    /// Waits until so many minions of the process are ready.
    fn start_proxy(&mut self, id: &str, settings: &str, minions: usize) {
        let master = format!("master: 127.0.0.1\nmaster_port: {}", self.port);
        self.write("host/proxy", &format!("root_dir: ROOT/host\n{master}\n{settings}\n"));
        self.start_as(HOST, &format!("proxy --proxyid={id}"));
        self.await_proxies(minions);
    }

    fn await_proxies(&self, count: usize) {
        until("the proxies are ready", || self.log(HOST).matches("Minion is ready").count() >= count);
    }

    fn answer(&self, id: &str, call: &str) -> Value {
        self.salt(&format!("{id} {call}")).get(id).unwrap()
    }

    fn refusal(&self, line: &str) -> String {
        let ran = self.run(&format!("exec {line}"));
        assert_ne!(ran.code, 0, "{ran:?}");
        ran.out
    }
}

fn control(ids: &str) -> String {
    format!("proxy: {{proxytype: deltaproxy, ids: [{ids}]}}")
}

#[test]
fn the_dummy_device_answers_as_salts_does() {
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.start_proxy("d1", DUMMY, 1);
    for pair in parse(include_str!("dummy.json")).to_vec().unwrap() {
        let [call, expected] = &pair.to_vec().unwrap()[..] else { panic!("{pair}") };
        let answer = fleet.answer("d1", &call.to_str());
        if *call == "grains.ls" {
            let mut further = answer.to_vec().unwrap();
            further.retain(|name| !expected.to_vec().unwrap().contains(name));
            assert_eq!(further, ["brineversion"]);
        } else {
            assert_eq!(answer, *expected, "{call}");
        }
    }
    let called = fleet.run_on(HOST, "call --proxyid d1 --out=json grains.get dummy_grain_2", "");
    assert_eq!(parse(&called.out), parse(r#"{"local": "two"}"#), "{called:?}");
    assert_eq!(fleet.stop(HOST, Signal::TERM), Some(0));
    assert_eq!(fleet.run_on(HOST, "proxy", "").code, 64);
    assert!(fleet.run_on(HOST, "proxy --proxyid ../up", "").errors.contains("is not a valid"));
}

#[test]
fn the_hosting_machine_is_not_managed_by_accident() {
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.start_proxy("d1", DUMMY, 1);
    fleet.write("salt/accounts.sls", "root: group.present");
    for call in ["user.info root", "pkg.refresh_db", "disk.usage", "state.apply accounts test=True"] {
        let refusal = fleet.refusal(&format!("d1 {call}"));
        assert!(refusal.contains("would act on the machine that hosts this proxy minion"), "{refusal}");
    }
    assert_eq!(fleet.answer("d1", "sys.list_functions user"), parse("[]"));
}

#[test]
fn each_hosted_id_is_a_minion_of_its_own() {
    let mut fleet = Fleet::new("auto_accept: True");
    let ticking = "schedule: {tick: {function: event.send, args: [tick/a], seconds: 1}}";
    let watching = "beacons: {inotify: [{files: {ROOT/watched: {mask: [modify]}}}]}";
    fleet.write("watched", "");
    fleet.describe_devices(&[
        ("hub", &control("a, b")),
        ("a", &format!("{DUMMY}\n{ticking}\nsite: {{{{ grains.get('dummy_grain_1') }}}}")),
        ("b", &format!("{DUMMY}\n{watching}\nsite: other")),
        ("c", DUMMY),
    ]);
    fleet.write("salt/top.sls", "base: {'dummy_grain_1:one': [{match: grain}, note]}");
    fleet.write("salt/note.sls", "ROOT/{{ grains.id }}.note: {file.managed: [contents: {{ pillar.site }}]}");
    fleet.write("host/proxy.d/b/own.conf", "grains: {rack: 7}");
    fleet.start_proxy("hub", &format!("{CONTROL}\nschedule: {{hubs: {{function: test.ping, days: 1}}}}"), 3);

    assert_eq!(fleet.salt("-G os:proxy test.ping"), parse(r#"{"hub": true, "a": true, "b": true}"#));
    assert_ne!(
        fleet.read("master/etc/salt/pki/master/minions/a"),
        fleet.read("master/etc/salt/pki/master/minions/b")
    );
    fleet.salt("-G dummy_grain_1:one state.apply");
    assert_eq!([fleet.read("a.note"), fleet.read("b.note")], ["one\n", "other\n"]);
    fleet.salt("a pkg.install vim");
    assert_eq!(fleet.salt("-L a,b pkg.installed vim"), parse(r#"{"a": true, "b": false}"#));
    assert_eq!(fleet.events("tick/a", 1)[0].1.get("id").unwrap(), "a");
    until("b's beacon has seen a change", || {
        fleet.write("watched", "again");
        fleet.tags().iter().any(|tag| tag.starts_with("salt/beacon/b/inotify/"))
    });

    fleet.salt("a grains.setval rack 3");
    fleet.salt("b schedule.add kept function=test.ping days=1");
    fleet.write("pillar/hub.sls", &control("b, c"));
    fleet.salt("hub saltutil.refresh_pillar");
    fleet.await_proxies(4);
    assert!(fleet.refusal("a test.ping").contains("Not connected"));
    assert_eq!(fleet.answer("c", "test.ping"), parse("true"));

    fleet.write("pillar/hub.sls", &control("a, b, c"));
    assert_eq!(fleet.stop(HOST, Signal::TERM), Some(0));
    fleet.start_as(HOST, "proxy --proxyid=hub");
    fleet.await_proxies(4);
    assert_eq!(fleet.salt("-L a,b,c grains.get rack"), parse(r#"{"a": 3, "b": 7, "c": ""}"#));
    let entries = |id| fleet.answer(id, "schedule.list return_yaml=False").to_string();
    assert!(entries("b").contains("kept") && !entries("c").contains("kept"));
    assert!(entries("hub").contains("hubs") && !entries("c").contains("hubs"));
}

#[test]
fn a_device_takes_one_job_at_a_time_and_holds_up_no_other() {
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.describe_devices(&[("hub", &control("a, b")), ("a", DUMMY), ("b", DUMMY)]);
    fleet.start_proxy("hub", CONTROL, 3);
    let first = fleet.salt_async("a cmd.run 'touch ROOT/first; sleep 600'");
    until("the first job runs", || fleet.path("first").exists());
    let second = fleet.salt_async("a file.touch ROOT/second");
    until("the second job waits", || fleet.answer("a", &format!("saltutil.find_job {second}")).is_true());
    assert_eq!(fleet.answer("b", "test.ping"), parse("true"));
    assert!(!fleet.path("second").exists());
    fleet.salt(&format!("a saltutil.kill_job {first}"));
    until("the second job runs", || fleet.path("second").exists());
}

#[test]
fn a_broken_device_affects_no_other_and_can_be_mended() {
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.describe_devices(&[
        ("hub", &control("dead, bare, alien, unread, '../up', good")),
        ("dead", "proxy: {proxytype: dummy, raise_minion_error: True, password: hunter2}"),
        ("bare", "other: 1"),
        ("alien", "proxy: {proxytype: napalm, password: hunter2}"),
        ("unread", DUMMY),
        ("good", DUMMY),
    ]);
    fleet.write("host/proxy.d/unread/bad.conf", "a: [");
    fleet.start_proxy("hub", CONTROL, 5);
    assert_eq!(fleet.answer("good", "test.ping"), parse("true"));
    assert!(fleet.run("exec dead test.ping").out.contains("False"));
    assert!(fleet.refusal("bare test.ping").contains("No proxy key found in pillar or opts for id bare"));
    assert!(fleet.refusal("alien test.ping").contains("The proxytype 'napalm' is not supported"));
    fleet.await_log(HOST, "Proxy dead cannot reach its device; next try in 2s: Raising A MinionError.");
    fleet.await_log(HOST, "Proxy ../up is not started");

    fleet.write("host/proxy.d/unread/bad.conf", "");
    fleet.describe_devices(&[("dead", DUMMY), ("bare", DUMMY), ("good", "{{ broken")]);
    fleet.run("exec -L dead,bare,good saltutil.refresh_pillar");
    fleet.await_proxies(6);
    let all = parse(r#"{"dead": true, "bare": true, "unread": true, "good": true}"#);
    assert_eq!(fleet.salt("-L dead,bare,unread,good test.ping"), all);
    assert_eq!(fleet.salt("-G dummy_grain_1:one test.ping"), all);
    assert!(!fleet.log(HOST).contains("hunter2"));
}

#[test]
fn a_salt_proxys_key_goes_on_working() {
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.describe_devices(&[("d1", DUMMY)]);
    fleet.configure_minion(HOST, "enable_fqdns_grains: False");
    fleet.write("host/proxy", &fleet.read("host/minion"));
    fleet.start_stock_as(Salt::V3006, HOST, "salt-proxy --proxyid=d1 --disable-keepalive");
    until("Salt's proxy has saved its schedule", || fleet.path("host/proxy.d/d1/_schedule.conf").exists());
    fleet.stop_stock(HOST);
    fleet.start_proxy("d1", "", 1);
    assert_eq!(fleet.answer("d1", "config.get cachedir"), *fleet.expand("ROOT/host/var/cache/salt/proxy/d1"));
    assert!(
        !fleet.log(HOST).contains("ERROR") && !fleet.log(HOST).contains("WARNING"),
        "{}",
        fleet.log(HOST)
    );
}

#[test]
fn hosted_ids_serve_a_salt_master() {
    let mut fleet = Fleet::under(Salt::V3006, "auto_accept: True");
    fleet.describe_devices(&[("hub", &control("a, b")), ("a", DUMMY), ("b", DUMMY)]);
    fleet.write("salt/top.sls", "base: {'os:proxy': [{match: grain}, note]}");
    fleet.write(
        "salt/note.sls",
        "ROOT/{{ grains.id }}.note: {file.managed: [contents: {{ grains.dummy_grain_3 }}]}",
    );
    fleet.start_proxy("hub", &format!("{CONTROL}\nauth_timeout: 15"), 3);
    let salt = |line| fleet.stock_salt(Salt::V3006, line);
    assert_eq!(salt("-G dummy_grain_1:one test.ping"), parse(r#"{"a": true, "b": true}"#));
    salt("b state.apply");
    assert_eq!([fleet.read("a.note"), fleet.read("b.note")], ["", "three\n"]);
}
