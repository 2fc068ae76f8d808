//! One set of scenarios for Brine's minion: over both links to Brine's master, and under Salt's masters.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use brine_protocol::CHUNK_SIZE;
use brine_value::{Dict, Value};
use rustix::process::Signal;

use super::rig::{Fleet, MASTER, Ran, parse, until};
use super::stock::Salt;

const MASTER_SETTINGS: &str = "nodegroups: {second: 'L@b'}\nfile_recv: True\npeer: {a: [test.echo]}\n\
    peer_run: {a: [test.arg]}\nallow_minion_key_revoke: True\n\
    event_return: rawfile_json\nrawfile_json.filename: ROOT/events";
const MINE: &str = "mine_functions: {name: {mine_function: grains.get, key: id}}";
/// For minion `b`. They count only on Salt's protocol.
const STRICT: &str =
    "sign_pub_messages: True\nencryption_algorithm: OAEP-SHA224\nsigning_algorithm: PKCS1v15-SHA224";

struct Trial {
    fleet: Fleet,
    /// `None` for Brine's master.
    master: Option<Salt>,
}

#[test]
fn over_the_native_link() {
    let trial = Trial::run(None, "", "");
    assert!(trial.fleet.path("a/etc/salt/pki/minion/native_masters").exists());
}

#[test]
fn over_salts_protocol() {
    let trial = Trial::run(None, "", "master_link: salt");
    assert!(!trial.fleet.path("a/etc/salt/pki/minion/native_masters").exists());
}

#[test]
fn under_salt_3006() {
    let unusual =
        "hash_type: sha512\nfile_buffer_size: 700000\nzmq_filtering: True\nsigning_algorithm: PKCS1v15-SHA1";
    Trial::run(Some(Salt::V3006), unusual, "");
}

#[test]
fn under_salt_3008() {
    Trial::run(Some(Salt::V3008), "", "");
}

impl Trial {
    fn run(master: Option<Salt>, master_settings: &str, minion_settings: &str) -> Self {
        let settings = format!("{MASTER_SETTINGS}\n{master_settings}");
        let fleet = master.map_or_else(|| Fleet::new(&settings), |salt| Fleet::under(salt, &settings));
        fleet.write("pillar/top.sls", "base: {a: [own]}");
        fleet.write("pillar/own.sls", "team: {name: rød}");
        let mut trial = Self { fleet, master };
        trial.keys_are_accepted(minion_settings);
        trial.every_kind_of_target_is_matched();
        trial.a_highstate_gets_its_pillar_and_files();
        trial.minions_share_and_send();
        trial.events_beacons_and_the_schedule_reach_the_bus();
        trial.a_job_is_found_and_killed();
        trial.a_return_outlasts_a_restart_of_both_ends();
        trial.a_deleted_key_shuts_out_only_its_minion();
        trial
    }

    /// A line that begins with Salt's name for a command of the master's.
    fn command(&self, line: &str) -> Ran {
        let (name, rest) = line.split_once(' ').unwrap();
        match self.master {
            Some(salt) => self.fleet.run_stock(salt, MASTER, line),
            None => self.fleet.run(&format!("{} {rest}", name.strip_prefix("salt-").unwrap_or("exec"))),
        }
    }

    /// Not with `--static`, which costs Salt 3008 a further job.
    fn salt(&self, line: &str) -> Value {
        let ran = self.command(&format!("salt --out=json --out-indent=-1 --timeout 30 {line}"));
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        ran.out.lines().flat_map(|line| parse(line).as_dict().unwrap().pairs()).collect::<Dict>().into()
    }

    fn start_job(&self, line: &str) -> String {
        self.command(&format!("salt --async {line}")).out.split_whitespace().last().unwrap().into()
    }

    fn await_return(&self, jid: &str, text: &str) {
        let returns = || self.command(&format!("salt-run jobs.lookup_jid {jid}")).out;
        until(&format!("job {jid} returns {text:?}"), || returns().contains(text));
    }

    fn call(&self, node: &str, line: &str) -> Value {
        let ran = self.fleet.run_on(node, &format!("call --out=json {line}"), "");
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        parse(&ran.out).get("local").unwrap()
    }

    /// The data of the first event with this tag, and this text in it, that the master has written down.
    fn await_event(&self, tag: &str, text: &str) -> Value {
        let find = || {
            let events = self.fleet.read("events");
            let line = events
                .split_inclusive('\n')
                .find(|it| it.ends_with('\n') && it.contains(tag) && it.contains(text));
            line.and_then(|line| parse(line).get("data"))
        };
        until(&format!("the event {tag} is fired"), || find().is_some());
        find().unwrap()
    }

    /// On Salt's protocol, Brine's master counts a ready minion as connected only once it has answered a probe.
    fn await_connections(&self) {
        until("both minions are connected", || {
            self.master.is_some()
                || parse(&self.fleet.out("run --out=json manage.links")).get("down") == Some(parse("[]"))
        });
    }

    fn keys_are_accepted(&mut self, settings: &str) {
        for (id, own) in [("a", "grains: {role: web}"), ("b", STRICT)] {
            self.fleet.configure_minion(
                id,
                &format!("id: {id}\nacceptance_wait_time: 0.5\n{MINE}\n{own}\n{settings}"),
            );
            self.fleet.start(id);
        }
        ["a", "b"].iter().for_each(|id| self.fleet.await_log(id, "has cached the public key"));
        assert!(self.fleet.run_on("a", "call test.ping", "").errors.contains("has cached the public key"));
        // Salt 3008 deletes a key before it files it as accepted, so a sign-in in between makes it pending again.
        let is_pending =
            |id: &&str| self.fleet.path("master/etc/salt/pki/master/minions_pre").join(id).exists();
        until("both minions are accepted", || {
            if ["a", "b"].iter().any(is_pending) {
                assert_eq!(self.command("salt-key -y -A").code, 0);
                return false;
            }
            ["a", "b"].iter().all(|id| self.fleet.log(id).contains("Minion is ready"))
        });
        self.await_connections();

        self.fleet.configure_minion("impostor", &format!("id: a\n{settings}"));
        let ran = self.fleet.run_on("impostor", "call test.ping", "");
        assert!(ran.code != 0 && ran.errors.contains("salt-key"), "{ran:?}");
    }

    /// Salt's command waits only for those that it expects, so each minion also writes down what it runs.
    fn every_kind_of_target_is_matched(&self) {
        self.salt("b grains.setval tier two");
        let targets = [
            ("'*'", "ab"),
            ("-E '[b-z]'", "b"),
            ("-L a,nobody", "a"),
            ("-G tier:two", "b"),
            ("-P 'role:w.b'", "a"),
            ("-I 'team|name|r*' --delimiter '|'", "a"),
            ("-J 'team:name:r.d'", "a"),
            ("-S 127.0.0.0/8", "ab"),
            ("-N second", "b"),
            ("-C 'G@role:web and not L@b'", "a"),
        ];
        for (number, (target, _)) in targets.iter().enumerate() {
            self.command(&format!("salt --timeout 30 {target} cmd.shell 'echo {number} >>$LEDGER'"));
        }
        for id in ["a", "b"] {
            let own = targets.iter().enumerate().filter(|(_, (_, ids))| ids.contains(id));
            let expected: String = own.map(|(number, _)| format!("{number}\n")).collect();
            assert_eq!(self.fleet.read(&format!("{id}.ledger")), expected, "{id}");
        }
        let answers = r#"{"a": {"test.echo": "x", "grains.get": "web"}}"#;
        assert_eq!(self.salt("a test.echo,grains.get x , key=role"), parse(answers));
    }

    fn a_highstate_gets_its_pillar_and_files(&self) {
        let (fleet, mut large) = (&self.fleet, vec![0; 5 * CHUNK_SIZE + 17]);
        fastrand::Rng::with_seed(1).fill(&mut large);
        fleet.write("salt/top.sls", "base: {second: [{match: nodegroup}, absent], a: [main]}");
        fleet.write(
            "salt/main.sls",
            "ROOT/out/tree: {file.recurse: [source: salt://tree, include_empty: True, file_mode: keep]}\n\
             ROOT/out/team: {file.managed: [contents: {{ pillar.team.name }}]}",
        );
        fleet.write("salt/tree/deep/é.txt", "text");
        fleet.write("salt/tree/nothing", "");
        fleet.write("salt/treetop", "beside the tree");
        fs::create_dir(fleet.path("salt/tree/bare")).unwrap();
        fs::write(fleet.path("salt/tree/large"), &large).unwrap();
        fs::set_permissions(fleet.path("salt/tree/large"), fs::Permissions::from_mode(0o750)).unwrap();
        fleet.write("dev/note", "from dev");
        self.salt("a state.apply");
        assert!(fs::read(fleet.path("out/tree/large")).unwrap() == large);
        assert_eq!(fs::metadata(fleet.path("out/tree/large")).unwrap().permissions().mode() & 0o777, 0o750);
        assert_eq!([fleet.read("out/team"), fleet.read("out/tree/deep/é.txt")], ["rød\n", "text"]);
        assert!(fleet.path("out/tree/bare").is_dir() && fleet.path("out/tree/nothing").is_file());
        assert_eq!(fs::read_dir(fleet.path("out/tree")).unwrap().count(), 4);

        assert_eq!(self.call("b", "state.show_top"), parse(r#"{"base": ["absent"]}"#));
        assert_eq!(self.call("b", "cp.get_file_str salt://note saltenv=dev"), "from dev");
        assert_eq!(self.call("b", "cp.cache_file salt://missing"), parse("false"));
        assert_eq!(self.call("b", "pillar.items"), parse("{}"));
    }

    fn minions_share_and_send(&self) {
        assert_eq!(self.call("b", "mine.get '*' name"), parse(r#"{"a": "a", "b": "b"}"#));
        self.call("a", "mine.send test.echo for-b allow_tgt=b");
        assert_eq!(
            ["a", "b"].map(|id| self.call(id, "mine.get a test.echo")),
            ["{}", r#"{"a": "for-b"}"#].map(parse)
        );
        self.call("a", "mine.delete name");
        self.call("b", "mine.flush");
        assert_eq!(self.call("b", "mine.get '*' name"), parse("{}"));

        assert_eq!(self.call("a", "cp.push ROOT/out/tree/large upload_path=/up/large"), parse("true"));
        let contents = |path| fs::read(self.fleet.path(path)).unwrap();
        assert!(
            contents("master/var/cache/salt/master/minions/a/files/up/large") == contents("out/tree/large")
        );

        assert_eq!(
            self.call("a", "publish.publish '*' test.echo hi timeout=60"),
            parse(r#"{"a": "hi", "b": "hi"}"#)
        );
        assert_eq!(self.call("a", "publish.runner test.arg arg=[1]").get("args"), Some(parse("[1]")));
        assert_eq!(self.call("b", "publish.publish a test.echo hi"), parse("{}"));
    }

    fn events_beacons_and_the_schedule_reach_the_bus(&self) {
        assert_eq!(self.await_event("salt/minion/a/start", "").get("id"), Some("a".into()));
        self.call("a", "event.send app/sent '{n: 1}'");
        let sent = self.await_event(r#""tag": "app/sent""#, "_minion_event");
        assert_eq!([sent.get("id"), sent.get("data").unwrap().get("n")], [Some("a".into()), Some(1.into())]);

        self.fleet.write("watched", "");
        self.call("a", "beacons.add inotify '[files: {ROOT/watched: {mask: [modify]}}]'");
        let tag = self.fleet.expand("salt/beacon/a/inotify/ROOT/watched");
        until("the beacon watches", || {
            self.fleet.write("watched", "again");
            self.fleet.read("events").contains(&tag)
        });
        let seen = self.await_event(&tag, "");
        assert_eq!([seen.get("id"), seen.get("change")], ["a", "IN_MODIFY"].map(|it| Some(it.into())));

        self.call("a", "schedule.add timed function=test.echo job_args=[on-time] hours=1 run_on_start=True");
        let returned = self.await_event("/ret/a", r#""return": "on-time""#);
        assert_eq!(returned.get("schedule"), Some("timed".into()));
        self.await_return(&returned.get("jid").unwrap().to_string(), "on-time");
    }

    fn a_job_is_found_and_killed(&self) {
        let jid = self.start_job("a cmd.shell 'touch ROOT/started; sleep 600'");
        until("the job starts", || self.fleet.path("started").exists());
        let found = self.salt(&format!("a saltutil.find_job {jid}")).get("a").unwrap();
        assert_eq!(found.get("fun"), Some("cmd.shell".into()));
        self.salt(&format!("a saltutil.kill_job {jid}"));
        self.await_return(&jid, "cancelled");
    }

    fn a_return_outlasts_a_restart_of_both_ends(&mut self) {
        let wait = "touch ROOT/waiting; until test -e ROOT/go; do sleep 0.1; done; echo outlasted";
        let jid = self.start_job(&format!("a cmd.shell '{wait}'"));
        until("the job starts", || self.fleet.path("waiting").exists());
        match self.master {
            Some(_) => self.fleet.stop_stock(MASTER),
            None => drop(self.fleet.stop(MASTER, Signal::KILL)),
        }
        self.fleet.write("go", "");
        let spooled = self.fleet.path(&format!("a/var/cache/salt/minion/spool/{jid}.return"));
        until("the job ends", || spooled.exists());
        self.fleet.stop("a", Signal::KILL);
        match self.master {
            Some(salt) => self.fleet.start_stock_master(salt),
            None => self.fleet.start_master(),
        }
        self.fleet.start("a");
        until("b is back", || self.fleet.log("b").matches("Minion is ready").count() == 2);
        until("the return is delivered", || !spooled.exists());
        self.await_return(&jid, "outlasted");
        self.fleet.await_log("a", "Minion is ready");
        self.await_connections();
    }

    /// On Salt's protocol this also replaces the fleet's key.
    fn a_deleted_key_shuts_out_only_its_minion(&self) {
        assert_eq!(self.salt("'*' test.ping"), parse(r#"{"a": true, "b": true}"#));
        assert_eq!(self.command("salt-key -y -d b").code, 0);
        assert_eq!(self.salt("'*' test.ping"), parse(r#"{"a": true}"#));
        assert!(self.fleet.run_on("b", "call test.ping", "").errors.contains("has cached the public key"));
        let revoked = self.fleet.run_on("a", "call saltutil.revoke_auth", "");
        assert!(!revoked.errors.contains("not stored"), "{revoked:?}");
        assert!(!self.fleet.path("master/etc/salt/pki/master/minions/a").exists());
    }
}
