//! Brine's master with unmodified Salt minions. They are slow to start, so each fleet goes through many steps.

mod guards;
mod mock;
mod replays;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use brine_config::{Config, Role};
use brine_link::Identity;
use brine_link::local::Client;
use brine_protocol::client::{Answer, Command};
use brine_value::{Data, Value};
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, parse, until};
use super::stock::Salt;

const STOCK: [&str; 2] = ["new", "old"];
const PKI: &str = "master/etc/salt/pki/master";

const SETTINGS: &str = "nodegroups: {pair: 'L@old,native'}\nfile_recv: True\ngather_job_timeout: 2\n\
    allow_minion_key_revoke: True\npeer: {'.*': [test.arg]}\npeer_run: {'.*': [manage.up]}";

fn run(fleet: &Fleet, line: &str) -> Value {
    parse(&fleet.out(&format!("run --out=json {line}")))
}

fn await_links(fleet: &Fleet, native: &[&str], salt: &[&str]) {
    until(&format!("{native:?} are on the native link and {salt:?} on Salt's"), || {
        let links = run(fleet, "manage.links").freeze().unwrap();
        let has = |name, ids: &[&str]| links.get(name) == Some(&Data::list(ids.iter().copied()));
        has("native", native) && has("salt", salt)
    });
}

/// Waits for the first event with this tag that the master has had.
fn event(fleet: &Fleet, tag: &str) -> Data {
    let config = Config::load(Role::Master, &fleet.path(MASTER)).unwrap();
    let mut client =
        Client::send(&config, &Command::Listen { patterns: vec![tag.into()], since: Some(0) }).unwrap();
    let mut found = None;
    until(&format!("the event {tag} is fired"), || {
        if let Some(Answer::Event { event }) = client.next_answer().unwrap() {
            found = Some(event.data);
        }
        found.is_some()
    });
    found.unwrap()
}

/// Asserts that both Salt minions give `expected`, in which `ID` stands for each one's id.
#[track_caller]
fn both(fleet: &Fleet, line: &str, expected: &str) {
    let entries = STOCK.map(|id| format!("\"{id}\": {}", expected.replace("ID", id)));
    assert_eq!(
        fleet.salt(&format!("-L old,new {line}")),
        parse(&format!("{{{}}}", entries.join(","))),
        "{line}"
    );
}

#[test]
fn a_mixed_fleet_does_its_daily_work() {
    let mut fleet = Fleet::new(SETTINGS);
    fleet.write("pillar/top.sls", "base: {'*': [own]}");
    fleet.write("pillar/own.sls", "secret: of {{ grains.id }}\ntier: {{ grains.tier }}");
    for (id, settings) in [
        ("old", "grains: {tier: web}\nzmq_filtering: True"),
        ("new", "grains: {tier: db}\nsign_pub_messages: True"),
        ("native", "grains: {tier: db}"),
    ] {
        fleet.configure_minion(id, &format!("id: {id}\n{settings}"));
    }
    fleet.start_stock(Salt::V3006, "old");
    fleet.start_stock(Salt::V3008, "new");
    fleet.start("native");
    until("all three are pending", || {
        ["old", "new", "native"].iter().all(|id| fleet.path(&format!("{PKI}/minions_pre/{id}")).exists())
    });
    fleet.out("key -A -y");
    await_links(&fleet, &["native"], &STOCK);

    targets_and_arguments(&fleet);
    states_and_files(&fleet);
    mine_events_and_peers(&fleet);
    own_jobs(&fleet);
    long_and_killed_jobs(&fleet);
    deleted_keys(&fleet);
}

fn targets_and_arguments(fleet: &Fleet) {
    for (target, expected) in [
        ("'*'", "native new old"),
        ("-E 'n.*'", "native new"),
        ("-L old,native", "native old"),
        ("-G tier:db", "native new"),
        ("-P 'tier:w.b'", "old"),
        ("-I 'secret:of new'", "new"),
        ("-J 'tier:^w'", "old"),
        ("-S 127.0.0.0/8", "native new old"),
        ("-N pair", "native old"),
        ("-C 'G@tier:db and not native'", "new"),
    ] {
        let pings = Data::map(expected.split(' ').map(|id| (id, true)));
        assert_eq!(fleet.salt(&format!("{target} test.ping")), pings.thaw(), "{target}");
    }
    both(fleet, "test.arg_clean 1 é n=[2]", r#"{"args": [1, "é"], "kwargs": {"n": [2]}}"#);
    both(fleet, "test.echo,grains.get hi,id", r#"{"test.echo": "hi", "grains.get": "ID"}"#);
    assert_eq!(fleet.run("exec -L old,new cmd.run 'exit 3'").code, 1);
}

fn states_and_files(fleet: &Fleet) {
    let mut random = fastrand::Rng::with_seed(1);
    let large: Vec<u8> = (0..(3 << 20) + 7).map(|_| random.u8(..)).collect();
    fleet.write("salt/top.sls", "base: {'*': [site]}");
    fleet.write("salt/tree/empty", "");
    fleet.write("salt/secret.j2", "{{ pillar.secret }}");
    fs::write(fleet.path("salt/tree/large"), &large).unwrap();
    fs::set_permissions(fleet.path("salt/tree/large"), fs::Permissions::from_mode(0o750)).unwrap();
    fleet.write(
        "salt/site.sls",
        "ROOT/{{ grains.id }}/secret:\n  file.managed: [source: 'salt://secret.j2', template: jinja]\n\
         ROOT/{{ grains.id }}/tree:\n  file.recurse: [source: 'salt://tree', file_mode: keep]",
    );
    fleet.salt("'*' state.apply");
    assert!(!fleet.out("exec -L old,new state.apply").contains("changed="));
    both(fleet, "cp.list_master", r#"["secret.j2", "site.sls", "top.sls", "tree/empty", "tree/large"]"#);
    both(fleet, "cp.cache_file salt://absent", "false");
    for id in STOCK {
        assert_eq!(fleet.read(&format!("{id}/secret")).trim(), format!("of {id}"));
        assert_eq!(
            fs::metadata(fleet.path(&format!("{id}/tree/large"))).unwrap().permissions().mode() & 0o777,
            0o750
        );
        fleet.salt(&format!("{id} cp.get_file salt://tree/large ROOT/{id}/unzipped gzip=1"));
        fleet.salt(&format!("{id} cp.push ROOT/{id}/unzipped upload_path=/back"));
        for copy in
            [format!("{id}/tree/large"), format!("master/var/cache/salt/master/minions/{id}/files/back")]
        {
            assert!(fs::read(fleet.path(&copy)).unwrap() == large, "{copy}");
        }
    }
}

fn mine_events_and_peers(fleet: &Fleet) {
    fleet.salt("'*' mine.send who mine_function=grains.get id");
    let everyone = r#"{"native": "native", "new": "new", "old": "old"}"#;
    until("the mine is full", || run(fleet, "mine.get '*' who") == parse(everyone));
    both(fleet, "mine.get '*' who", everyone);
    fleet.salt("old mine.delete who");
    until("an entry is deleted", || run(fleet, "mine.get old who") == parse("{}"));

    for id in STOCK {
        fleet.salt(&format!("{id} event.send app/{id} '{{n: 1}}'"));
        let sent = event(fleet, &format!("app/{id}"));
        assert_eq!((sent.get("id"), sent.get("data").unwrap().get("n")), (Some(&id.into()), Some(&1.into())));
        assert_eq!(event(fleet, &format!("salt/minion/{id}/start")).get("id"), Some(&id.into()));
    }

    let published = fleet.salt("-L old,new publish.publish 'n*' test.arg 5 timeout=60").freeze().unwrap();
    for (publisher, target) in [("old", "new"), ("old", "native"), ("new", "native")] {
        let arguments = published.get(publisher).and_then(|returns| returns.get(target)?.get("args"));
        assert_eq!(arguments, Some(&Data::list([5])), "{published}");
    }
    both(fleet, "publish.publish native cmd.run id", "{}");
    both(fleet, "publish.runner manage.up", r#"["native", "new", "old"]"#);
}

fn own_jobs(fleet: &Fleet) {
    let ran = fleet.run_stock(Salt::V3008, "new", "salt-call test.echo by-hand");
    assert_eq!(ran.code, 0, "{ran:?}");
    fleet.salt("old schedule.add once function=test.fib job_args=[7] seconds=3600 run_on_start=True");
    until("both are in the history", || {
        let history = fleet.out("run jobs.list_jobs");
        history.contains("by-hand") && history.matches("test.fib").count() > 1
    });
}

fn long_and_killed_jobs(fleet: &Fleet) {
    // Longer than the master waits for a minion that says nothing.
    both(fleet, "-t 5 test.sleep 9", "true");
    let jid = fleet.salt_async("-L old,new test.sleep 600");
    until("the job runs on both", || {
        fleet.out(&format!("exec -L old,new saltutil.find_job {jid}")).matches("pid").count() == 2
    });
    fleet.salt(&format!("-L old,new saltutil.kill_job {jid}"));
    STOCK.iter().for_each(|id| fleet.await_log(MASTER, &format!("Minion {id} lost job {jid}")));
    assert_eq!(run(fleet, "jobs.active"), parse("{}"));
}

fn deleted_keys(fleet: &Fleet) {
    fleet.out("key -d old -y");
    assert_eq!(fleet.salt("'*' test.ping"), parse(r#"{"native": true, "new": true}"#));
    fleet.await_log(MASTER, "The key that Salt minions share has been changed");
    until("it is pending again", || fleet.path(&format!("{PKI}/minions_pre/old")).exists());
    fleet.out("key -a old -y");
    await_links(fleet, &["native"], &STOCK);
    both(fleet, "pillar.ls", r#"["secret", "tier"]"#);

    fleet.salt_async("new saltutil.revoke_auth");
    until("the key is revoked", || !fleet.path(&format!("{PKI}/minions/new")).exists());
}

#[test]
fn minions_follow_a_signed_master_through_restarts() {
    let mut fleet = Fleet::new("auto_accept: True\nmaster_sign_pubkey: True");
    let trusting = "verify_master_pubkey_sign: True\nalways_verify_signature: True\ngrains: {tier: web}\n\
        mine_functions: {test.ping: []}";
    for id in STOCK {
        fleet.write(
            &format!("{id}/etc/salt/pki/minion/master_sign.pub"),
            &fleet.read(&format!("{PKI}/master_sign.pub")),
        );
    }
    let other_digests =
        format!("{trusting}\nencryption_algorithm: OAEP-SHA224\nsigning_algorithm: PKCS1v15-SHA224");
    fleet.add_stock(&[(Salt::V3006, "old", trusting), (Salt::V3008, "new", &other_digests)]);
    await_links(&fleet, &[], &STOCK);

    let jid = fleet
        .salt_async("-L old,new cmd.run 'echo ran >> $LEDGER; until [ -e ROOT/go ]; do sleep 0.2; done'");
    until("the job runs", || STOCK.iter().all(|id| !fleet.read(&format!("{id}.ledger")).is_empty()));
    fleet.stop(MASTER, Signal::KILL);
    fleet.start_master();
    await_links(&fleet, &[], &STOCK);
    fleet.write("go", "");
    let returns = parse(r#"{"new": "", "old": ""}"#);
    until("the job returns", || run(&fleet, &format!("jobs.lookup_jid {jid}")) == returns);
    assert_eq!(STOCK.map(|id| fleet.read(&format!("{id}.ledger"))), ["ran\n"; 2]);
    assert!(!fleet.log(MASTER).contains("lost job"));

    // Another master, with an endorsed key laid out as Salt 3008 does, that knows only the minions' keys.
    fleet.stop(MASTER, Signal::TERM);
    Identity::load_or_create(&fleet.path(PKI), "successor", 2048).unwrap();
    for kind in ["pem", "pub"] {
        let path = fleet.path(&format!("{PKI}/master.{kind}"));
        fs::remove_file(&path).and_then(|()| symlink(format!("successor.{kind}"), &path)).unwrap();
    }
    fs::remove_dir_all(fleet.path("master/var/cache")).unwrap();
    fleet.start_master();
    await_links(&fleet, &[], &STOCK);
    let pings = parse(r#"{"new": true, "old": true}"#);
    assert_eq!(fleet.salt("-G tier:web test.ping"), pings);
    until("the mine is filled", || run(&fleet, "mine.get '*' test.ping") == pings);

    STOCK.iter().for_each(|id| fleet.stop_stock(id));
    await_links(&fleet, &[], &[]);
    assert!(fleet.run("exec old test.ping").out.contains("Not connected"));
}

#[test]
fn a_proxy_minion_takes_jobs() {
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.write("pillar/top.sls", "base: {device: [device]}");
    fleet.write("pillar/device.sls", "proxy: {proxytype: dummy}");
    fleet.configure_minion("device", "enable_fqdns_grains: False");
    fleet.write("device/proxy", &fleet.read("device/minion"));
    fleet.start_stock_as(Salt::V3006, "device", "salt-proxy --proxyid=device --disable-keepalive");
    await_links(&fleet, &[], &["device"]);
    assert_eq!(fleet.salt("-I proxy:proxytype:dummy test.ping"), parse(r#"{"device": true}"#));
}
