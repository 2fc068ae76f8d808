//! What is done on one master holds on all.

use std::fs;

use brine_protocol::client::{Answer, Command, Submission};
use brine_protocol::login::{Credentials, Secret, Visitor};
use brine_protocol::{Batch, BatchSize};
use rustix::process::Signal;

use super::super::operator::{ask_at, job};
use super::super::rig::{MASTER, parse, until};
use super::super::stock::free_port;
use super::{Cluster, MASTERS, PKI, Server};

const ALL_TRUE: &str = r#"{"a": true, "b": true, "c": true}"#;

#[test]
fn every_master_reaches_and_shows_the_whole_fleet() {
    let mut cluster = Cluster::new(
        "auto_accept: True\npillar_cache: True\nsecret_pillar_keys: [password]\nsharedsecret: sesame\nexternal_auth: {sharedsecret: {ann: ['.*']}}",
    );
    cluster.fleet.write("pillar/top.sls", "base: {'*': [data]}");
    cluster.fleet.write("pillar/data.sls", "owner: {{ grains.id }}");
    cluster.add(&["a", "b", "c"]);
    assert_eq!(["a", "b", "c"].map(|id| cluster.master_of(id)), [0, 1, 2]);
    MASTERS.iter().for_each(|node| assert_eq!(cluster.salt(node, "'*' test.ping"), parse(ALL_TRUE)));

    cluster.salt(MASTER, "b grains.setval role web");
    until("the grain is shared", || cluster.fleet.run("exec -G role:web test.ping").code == 0);
    assert_eq!(cluster.salt("third", "-I owner:a test.ping"), parse(r#"{"a": true}"#));
    cluster.salt(MASTER, "b mine.send test.echo dug");
    assert_eq!(cluster.salt(MASTER, "c mine.get '*' test.echo"), parse(r#"{"c": {"b": "dug"}}"#));

    cluster.fleet.write("pillar/data.sls", "owner: nobody\npassword: correct-horse");
    let owner = || cluster.salt(MASTER, "b pillar.items unmask=True").get("b").unwrap().get("owner").unwrap();
    assert_eq!(owner(), "b");
    cluster.run("third", "pillar.clear_pillar_cache b");
    assert_eq!(owner(), "nobody");

    let batch =
        cluster.out("second", "exec --batch 1 '*' cmd.run 'echo batched >> $LEDGER; sleep 0.3; echo done'");
    assert_eq!(batch.matches("done").count(), 3, "{batch}");
    // However little patience it has, a batch leaves another master the time to claim its target.
    let batch = Some(Batch { size: BatchSize::Count(1), wait_seconds: 0.0, max_failures: None });
    let hasty = Submission { batch, patience: Some(0), ..job(&cluster.fleet, "*", "test.ping") };
    let answers = ask_at(&cluster.fleet.path(MASTER), &Command::Submit { job: hasty }).unwrap();
    assert_eq!(answers.iter().filter(|it| matches!(it, Answer::Return { .. })).count(), 3, "{answers:?}");
    cluster.salt("third", "a event.send app/news");
    assert!(cluster.out("second", "run state.event app/news count=1 since=1h").contains(r#""id": "a""#));

    a_token_holds_and_ends_everywhere(&cluster);
    secrets_and_progress_reach_a_waiter_on_another_master(&cluster);

    cluster.fleet.stop("c", Signal::TERM);
    until("c is down", || cluster.out(MASTER, "run manage.down") == "- c\n");
    let jid = cluster.fleet.salt_async("--queue-for 1h c test.echo later");
    cluster.start_minion("c", 1, "master_type: failover");
    until("the job follows it", || {
        cluster.out("third", &format!("run jobs.lookup_jid {jid}")).contains("later")
    });

    // With a plain list, a minion stays connected to every master.
    cluster.start_minion("hot", 0, "");
    until("it has all three", || cluster.fleet.log("hot").matches("Minion is ready").count() == 3);
    MASTERS
        .iter()
        .for_each(|node| drop(cluster.salt(node, &format!("hot cmd.run 'echo {node} >> $LEDGER'"))));
    cluster.fleet.stop("third", Signal::KILL);
    cluster.salt(MASTER, "hot cmd.run 'echo still >> $LEDGER'");
    assert_eq!(cluster.fleet.read("hot.ledger"), "master\nsecond\nthird\nstill\n");
    assert_eq!(cluster.fleet.log("hot").matches("Minion is ready").count(), 3);
}

fn a_token_holds_and_ends_everywhere(cluster: &Cluster) {
    let ask = |node, credentials: &Credentials, command| {
        let visitor = Visitor { credentials: credentials.clone(), address: None };
        ask_at(&cluster.fleet.path(node), &Command::As { visitor, command: Box::new(command) })
    };
    let (eauth, username, password) = ("sharedsecret".into(), "ann".into(), Secret("sesame".into()));
    let login =
        ask(MASTER, &Credentials::Password { eauth, username, password }, Command::LogIn { seconds: None });
    let Some(Answer::Session { session }) = login.unwrap().pop() else { panic!("no session") };
    let token = Credentials::Token { token: session.token.unwrap() };
    let holds = || MASTERS.map(|node| ask(node, &token, Command::DescribeSession {}).is_ok());
    assert_eq!(holds(), [true; 3]);
    ask("second", &token, Command::LogOut {}).unwrap();
    assert_eq!(holds(), [false; 3]);
}

fn secrets_and_progress_reach_a_waiter_on_another_master(cluster: &Cluster) {
    cluster.salt(MASTER, "b saltutil.refresh_pillar");
    assert_eq!(
        cluster.salt("third", "b pillar.get password unmask=True"),
        parse(r#"{"b": "correct-horse"}"#)
    );
    assert_eq!(cluster.salt("third", "b cmd.run 'echo correct-horse | wc -c'"), parse(r#"{"b": "14"}"#));
    let dump = cluster.database.run("pg_dump", &["-d", &cluster.database.url("postgres")]);
    let holds = |text: &str| dump.contains(&brine_text::hash::to_hex(text.as_bytes()));
    assert!(holds("nobody") && !holds("correct-horse"));

    cluster.fleet.write("salt/plain.sls", "nothing: test.nop");
    let mut job = Submission { patience: Some(60), ..job(&cluster.fleet, "b", "state.apply plain") };
    job.handling.times_renders = true;
    let answers = ask_at(&cluster.fleet.path(MASTER), &Command::Submit { job }).unwrap();
    assert!(matches!(answers[1..], [Answer::Activity { .. }, Answer::Return { .. }]), "{answers:?}");
}

fn server_with_tls(port: u16) -> Server {
    let server = Server::create(port, "listen_addresses = '127.0.0.1'\nssl = on");
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=database \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for files in ["-keyout data/server.key -out data/server.crt", "-keyout other.key -out other.crt"] {
        server.run("/usr/bin/openssl", &Vec::from_iter(request.split(' ').chain(files.split(' '))));
    }
    server
}

#[test]
fn keys_are_shared_over_tls_and_a_deleted_one_is_out_everywhere_at_once() {
    let port = free_port();
    let server = server_with_tls(port);
    let url = format!(
        "postgresql://brine:hush@127.0.0.1:{port}/postgres?sslmode=verify-full&sslrootcert={}/data/server.crt",
        server.folder.display()
    );
    let mut cluster = Cluster::started(server, &url, "pillar_opts: True");
    cluster.fleet.write("a/minion", &format!("id: a\nroot_dir: ROOT/a\nmaster: '{}'", cluster.addresses[1]));
    cluster.fleet.start("a");
    cluster.fleet.await_log("second", "The key of a is pending");
    assert_eq!(
        cluster.run("third", "salt.cmd saltutil.wheel key.list unaccepted").get("return"),
        Some(parse(r#"{"minions_pre": ["a"]}"#))
    );
    cluster.out(MASTER, "key -y -a a");
    let pillar = cluster.salt(MASTER, "a pillar.items unmask=True").to_string();
    assert!(pillar.contains("ret_port") && !pillar.contains("hush"), "{pillar}");
    assert!(!cluster.fleet.path(MASTER).join(PKI).join("minions/a").exists());

    cluster.out("third", "key -y -d a");
    for node in MASTERS {
        let everyone = Command::Presence { target: job(&cluster.fleet, "*", "x").target };
        let known: Vec<Answer> = ask_at(&cluster.fleet.path(node), &everyone).unwrap();
        assert!(known.is_empty(), "{node} has {known:?}");
    }
    assert_eq!(cluster.database.sql("postgres", "SELECT count(*) FROM brine.minions"), "0");
    until("it is a stranger again", || cluster.out(MASTER, "key -l unaccepted").ends_with("\na\n"));

    cluster.fleet.stop("third", Signal::TERM);
    let (settings, refusal) = (cluster.fleet.read("third/master"), |cluster: &Cluster, cause: &str| {
        let ran = cluster.fleet.run_on("third", "master", "");
        assert!(ran.code != 0 && ran.errors.contains(cause) && !ran.errors.contains("hush"), "{ran:?}");
    });
    for (right, wrong, cause) in [
        ("data/server.crt", "other.crt", "invalid peer certificate"),
        ("@127.0.0.1", "@localhost", "not valid for name"),
        ("hush", "hushed", "password authentication failed"),
        ("verify-full", "disable", "no encryption"),
    ] {
        cluster.fleet.write("third/master", &settings.replace(right, wrong));
        refusal(&cluster, cause);
    }
    cluster.fleet.write("third/master", &settings);
    fs::remove_file(cluster.fleet.path("third").join(PKI).join("secrets.key")).unwrap();
    refusal(&cluster, "secrets.key is not its cluster's");
    fs::remove_dir_all(cluster.fleet.path("third").join(PKI)).unwrap();
    refusal(&cluster, "This master's key is not its cluster's");
}
