//! What the master refuses on Salt's protocol, and its settings for it.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use brine_saltwire::msgpack::binary;
use brine_saltwire::zmtp::SocketType;
use brine_value::Data;
use rustix::process::Signal;

use super::super::rig::{Fleet, MASTER, parse};
use super::mock::{Feed, Mock, connect, data, exchange, patiently, returning, with};
use super::{PKI, await_links, run};

const OPEN: &str = "auto_accept: True\nfile_recv: True";

/// All that Salt's minions send, and then what only its clients or its master's own processes do.
const COMMANDS: &str = "_dir_list _ext_nodes _file_envs _file_find _file_hash _file_hash_and_stat _file_list \
    _file_list_emptydirs _file_recv _master_opts _master_tops _mine _mine_delete _mine_flush _mine_get _minion_event \
    _pillar _register_resources _return _serve_file _symlink_list _syndic_return minion_pub minion_runner pub_ret \
    revoke_auth _prep_auth_info _send_pub publish runner wheel";

fn mining(value: i32) -> Data {
    data(&format!(r#"{{"cmd": "_mine", "data": {{"n": {value}}}}}"#))
}

#[tokio::test]
async fn a_job_goes_only_to_its_targets_connections() {
    let mut fleet = Fleet::of(&[("native", "")]);
    let ((first, mut first_feed), (_, mut second_feed)) =
        (Mock::ready(&fleet, "first").await, Mock::ready(&fleet, "second").await);
    let mut unclaimed = Feed::open(&fleet).await;
    assert_eq!(unclaimed.next(&first.fleet_key).await.unwrap().get("fun"), Some(&"saltutil.running".into()));

    fleet.salt("native test.ping");
    let jid = fleet.salt_async("-L first,native test.echo private");
    let job = first_feed.next(&first.fleet_key).await.unwrap();
    assert_eq!((job.get("jid"), job.get("tgt")), (Some(&jid.into()), Some(&Data::list(["first"]))));
    fleet.stop(MASTER, Signal::TERM);
    assert!(second_feed.ends_empty().await && unclaimed.ends_empty().await);
}

#[tokio::test]
async fn a_minion_speaks_only_for_itself() {
    let fleet = Fleet::new(OPEN);
    let ((owner, mut feed), (mut other, _other_feed)) =
        (Mock::ready(&fleet, "owner").await, Mock::ready(&fleet, "other").await);
    let jid = fleet.salt_async("owner test.ping");
    let job = feed.next(&owner.fleet_key).await.unwrap();
    other.ask(&returning(&job, "forged".into())).await.unwrap();
    assert_eq!(other.ask(&with(&mining(1), &[("id", "owner".into())])).await, None);

    // Anyone can repeat a sign-in. It gives no key that they can read, and disturbs nothing.
    exchange(fleet.port, &owner.sign_in_request(3)).await.unwrap();
    other.id = "owner".into();
    assert_eq!(other.sign_in().await, Some(false.into()));
    assert_eq!(other.ask(&mining(1)).await, None);
    no_command_works_without_the_key_of_its_id(&fleet, &mut other).await;
    no_event_has_anothers_tag(&fleet, &other).await;

    owner.ask(&returning(&job, true.into())).await.unwrap();
    assert_eq!(run(&fleet, &format!("jobs.lookup_jid {jid}")), parse(r#"{"owner": true}"#));
    assert_eq!(run(&fleet, "mine.get '*' n"), parse("{}"));
    await_links(&fleet, &[], &["other", "owner"]);
}

async fn no_command_works_without_the_key_of_its_id(fleet: &Fleet, other: &mut Mock) {
    let fields = data(
        r#"{"id": "owner", "key": "", "tgt": "*", "fun": "test.arg", "arg": [], "jid": "req", "return": 1, "tag": "forged",
        "data": {"n": 1}, "grains": {}, "saltenv": "base", "path": "file", "loc": 0}"#,
    );
    for command in COMMANDS.split(' ') {
        let load = with(&fields, &[("cmd", command.into())]);
        let clear = Data::map([("enc", "clear".into()), ("version", 3.into()), ("load", load.clone())]);
        let refusal = exchange(fleet.port, &clear).await.unwrap().to_string();
        assert!(refusal.contains("AuthenticationError"), "{command}: {refusal}");
        for (version, sender) in [(2, "owner"), (3, "stranger"), (3, "owner"), (3, "other")] {
            other.id = sender.into();
            assert_eq!(other.ask_with(version, &load).await, None, "{command} from {sender}");
        }
    }
}

async fn no_event_has_anothers_tag(fleet: &Fleet, other: &Mock) {
    for fields in [
        r#""tag": "salt/key/forged""#,
        r#""tag": "salt/auth/forged""#,
        r#""tag": "salt/minion/owner/forged""#,
        r#""events": [{"tag": "salt/job/1/ret/forged", "data": {}}]"#,
        r#""events": [{"tag": "own/forged", "data": {"id": "owner"}}], "pretag": "salt/job/1""#,
    ] {
        other.ask(&data(&format!(r#"{{"cmd": "_minion_event", {fields}}}"#))).await.unwrap();
    }
    let mut tags = fleet.tags();
    tags.retain(|tag| tag.ends_with("forged") || tag.contains("/ret/"));
    assert_eq!(tags, ["own/forged"]);
    assert_eq!(fleet.events("own/forged", 1)[0].1.get("id").unwrap(), "other");
}

#[tokio::test]
async fn a_recorded_request_does_nothing_a_second_time() {
    let mut fleet = Fleet::new(&format!("{OPEN}\nrequest_server_ttl: 600"));
    let (mut minion, _feed) = Mock::ready(&fleet, "a").await;
    let recorded = minion.envelope(&mining(1));
    for envelope in [&recorded, &minion.envelope(&mining(2)), &recorded] {
        exchange(fleet.port, envelope).await.unwrap();
    }
    assert_eq!(minion.ask(&with(&mining(3), &[("ts", (brine_master::now() - 601).into())])).await, None);
    fleet.stop(MASTER, Signal::TERM);
    fleet.start_master();
    minion.sign_in().await;
    assert_eq!(exchange(fleet.port, &recorded).await.unwrap(), "bad load".into());
    assert_eq!(run(&fleet, "mine.get a n"), parse(r#"{"a": 2}"#));
}

#[tokio::test]
async fn version_2_needs_the_setting_and_never_speaks_for_a_newer_minion() {
    let strict = Fleet::new(OPEN);
    let (minion, _feed) = Mock::ready(&strict, "a").await;
    assert_eq!(exchange(strict.port, &minion.sign_in_request(2)).await.unwrap(), "bad load".into());
    assert_eq!(minion.ask_with(2, &data(r#"{"cmd": "_file_envs"}"#)).await, None);
    strict.await_log(MASTER, "minimum_auth_version requires 3");

    let fleet = Fleet::new(&format!("{OPEN}\nminimum_auth_version: 2"));
    let ((newer, _feed), mut older) = (Mock::ready(&fleet, "newer").await, Mock::new(&fleet, "older"));
    older.sign_in().await;
    let vouched =
        |minion: &Mock| with(&mining(1), &[("tok", binary(minion.private.sign_x931(b"salt").unwrap()))]);
    assert_eq!(older.ask_with(2, &mining(1)).await, None);
    assert_eq!(older.ask_with(2, &vouched(&newer)).await, None);
    assert_eq!(newer.ask_with(2, &vouched(&newer)).await, None);
    assert_eq!(older.ask_with(2, &vouched(&older)).await, Some(true.into()));
}

#[tokio::test]
async fn a_minion_that_has_used_the_native_link_is_held_to_it() {
    let mut fleet = Fleet::new(OPEN);
    let (mut former, mut feed) = Mock::ready(&fleet, "a").await;
    fleet.add(&[("a", "")]);
    await_links(&fleet, &["a"], &[]);
    assert!(feed.ends_empty().await);
    assert_eq!(former.ask(&mining(1)).await, None);
    fleet.stop("a", Signal::TERM);
    fleet.stop(MASTER, Signal::TERM);
    fleet.start_master();
    assert_eq!(former.sign_in().await, Some(true.into()));
    fleet.await_log(MASTER, "salt-key --allow-salt-link a");

    let pin = format!("{PKI}/minions_native/a");
    let recorded = fleet.read(&pin);
    assert_eq!(fleet.run("key --allow-salt-link b").code, 1);
    assert_eq!(fleet.out("key --allow-salt-link a"), "Minion a may use Salt's protocol again.\n");
    assert_eq!(former.sign_in().await, None);

    fleet.write(&pin, &recorded.replacen('1', "2", 1));
    assert_eq!(former.sign_in().await, Some(true.into()));
    fleet.out("key -d a -y");
    assert!(!fleet.path(&pin).exists());
}

#[tokio::test]
async fn keys_change_when_one_is_deleted_and_with_time() {
    let mut fleet = Fleet::new(OPEN);
    let ((mut deleted, mut deleted_feed), (mut kept, mut feed)) =
        (Mock::ready(&fleet, "deleted").await, Mock::ready(&fleet, "kept").await);
    fleet.out("key -d deleted -y");
    assert!(deleted_feed.ends_empty().await);
    assert_eq!(deleted.ask(&mining(1)).await, None);
    fleet.salt_async("kept test.ping");
    assert_eq!(feed.next(&deleted.fleet_key).await, None);
    assert_eq!(kept.ask(&mining(1)).await, Some(true.into()));

    fleet.stop(MASTER, Signal::TERM);
    fleet.configure_master(&format!("{OPEN}\nrotate_aes_key: False"));
    fleet.start_master();
    deleted.sign_in().await;
    fleet.out("key -d deleted -y");
    kept.sign_in().await;
    assert_eq!(kept.fleet_key.key_string(), deleted.fleet_key.key_string());

    fleet.stop(MASTER, Signal::TERM);
    fleet.configure_master("publish_session: 1");
    fleet.start_master();
    kept.sign_in().await;
    let first = kept.fleet_key.key_string();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!(kept.ask(&mining(1)).await, None);
    kept.sign_in().await;
    assert_ne!(kept.fleet_key.key_string(), first);
}

#[tokio::test]
async fn bad_input_reaches_no_file_and_ends_one_connection_at_most() {
    let fleet = Fleet::new(&format!("{OPEN}\nfileserver_followsymlinks: False"));
    fleet.write("salt/served", "text");
    let mut oversized = connect(fleet.port, SocketType::Req).await;
    oversized.send_encoded(&[&[2][..], &(5u64 << 20).to_be_bytes()].concat()).await.unwrap();
    assert!(patiently(oversized.receive()).await.is_err());
    let deep = (0..300).fold(Data::None, |inner, _| Data::list([inner]));
    for envelope in [deep, Data::None, data(r#"{"enc": "aes", "version": 3, "id": "../a", "load": ""}"#)] {
        assert_eq!(exchange(fleet.port, &envelope).await.unwrap(), "bad load".into());
    }

    let (minion, _feed) = Mock::ready(&fleet, "a").await;
    for (saltenv, path, content) in [
        ("base", "served", "text"),
        ("dev", "served?saltenv=base", "text"),
        ("base", "../master/master", ""),
        ("base", "ROOT/master/master", ""),
        ("base", "master?saltenv=../master", ""),
    ] {
        let load = format!(r#"{{"cmd": "_serve_file", "loc": 0, "saltenv": "{saltenv}", "path": "{path}"}}"#);
        assert_eq!(
            minion.ask(&data(&fleet.expand(&load))).await.unwrap().get("data"),
            Some(&content.into()),
            "{path}"
        );
    }
    no_command_reaches_a_file_outside(&fleet, &minion).await;
    assert_eq!(minion.ask(&data(r#"{"cmd": "_prep_auth_info"}"#)).await, Some(data("{}")));
}

async fn no_command_reaches_a_file_outside(fleet: &Fleet, minion: &Mock) {
    fleet.write("outside", "hush");
    fleet.write("salt/inside", "hush");
    std::os::unix::fs::symlink(fleet.path("outside"), fleet.path("salt/link")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, fleet.path("salt/fifo"), rustix::fs::Mode::RUSR).unwrap();
    let (root, absolute) = (fleet.expand("ROOT"), fleet.expand("ROOT/outside"));
    let paths = ["inside", "../outside", &absolute, "inside\0", "link", "fifo"].map(|path| ("base", path));
    let environments = [("..", "outside"), (&*root, "outside"), ("base\0", "inside")];
    for command in ["_serve_file", "_file_find", "_file_hash", "_file_hash_and_stat", "_file_list"] {
        for (saltenv, path) in paths.into_iter().chain(environments) {
            let load = Data::map([("cmd", command), ("saltenv", saltenv), ("path", path), ("prefix", path)]);
            let reply = minion.ask(&with(&load, &[("loc", 0.into())])).await.unwrap().to_string();
            let tells = ["hush", "hsum", "stat", "side"].iter().any(|word| reply.contains(word));
            assert_eq!(tells, (saltenv, path) == ("base", "inside"), "{load}: {reply}");
        }
    }
    let push = data(r#"{"cmd": "_file_recv", "loc": 0, "size": 1, "data": "x"}"#);
    for (path, is_taken) in [("x", true), ("../x", false), (&*absolute, false), ("a\0b", false)] {
        let load = with(&push, &[("path", Data::list([path]))]);
        assert_eq!(minion.ask(&load).await, Some(is_taken.into()), "{path}");
    }
    assert_eq!(fleet.read("outside"), "hush");
}

#[tokio::test]
async fn native_minions_are_served_whatever_keeps_salts_out() {
    let mut fleet = Fleet::new(OPEN);
    fleet.stop(MASTER, Signal::TERM);
    for transport in ["tcp", "ws"] {
        fleet.configure_master(&format!("transport: {transport}"));
        let ran = fleet.run("master");
        assert!(
            ran.code != 0 && ran.errors.contains(&format!("'{transport}' transport is not supported")),
            "{ran:?}"
        );
    }

    fleet.configure_master(&format!("{OPEN}\nserve_salt_minions: False"));
    fleet.start_master();
    assert!(TcpStream::connect(("127.0.0.1", fleet.publish_port)).is_err());
    assert!(connect(fleet.port, SocketType::Req).await.peer().is_brine);
    assert_eq!(
        exchange(fleet.port, &Mock::new(&fleet, "a").sign_in_request(3)).await.unwrap(),
        "bad load".into()
    );
    fleet.stop(MASTER, Signal::TERM);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    fleet.publish_port = taken.local_addr().unwrap().port();
    fleet.configure_master(OPEN);
    fleet.start_master();
    fleet.await_log(MASTER, "NO SALT MINION CAN CONNECT");
    fleet.add(&[("native", "")]);
    assert_eq!(fleet.salt("native test.ping"), parse(r#"{"native": true}"#));
}

#[tokio::test]
async fn targets_go_by_a_minions_own_pillarenv_and_by_the_grains_that_it_comes_back_with() {
    let mut fleet = Fleet::new(OPEN);
    let (mut minion, mut feed) = Mock::ready(&fleet, "a").await;
    let matches =
        |fleet: &Fleet, os: &str| fleet.run(&format!("exec --preview-target -G os:{os}")).out.contains("- a");
    minion.ask_for_pillar("Visiting", "dev").await;
    assert!(matches(&fleet, "Mock") && !matches(&fleet, "Visiting"));

    let jid = fleet.salt_async("a test.sleep 60");
    feed.next(&minion.fleet_key).await.unwrap();
    fleet.stop(MASTER, Signal::TERM);
    fleet.start_master();
    minion.sign_in().await;
    let _feed = minion.subscribe(&fleet, "Changed", "Minion in blackout mode".into()).await;
    assert!(matches(&fleet, "Changed") && !matches(&fleet, "Mock"));
    let status = run(&fleet, &format!("jobs.status {jid}")).to_string();
    assert!(status.contains("delivered") && !status.contains("lost"), "{status}");
}

#[tokio::test]
async fn a_stranger_gets_no_text_signed_and_cannot_fill_the_log() {
    let fleet = Fleet::new(OPEN);
    let request = Mock::new(&fleet, "a").sign_in_request(3);
    let load = with(request.get("load").unwrap(), &[("nonce", "text of the stranger's own choice".into())]);
    assert!(exchange(fleet.port, &with(&request, &[("load", load)])).await.is_err());
    for _ in 0..200 {
        exchange(fleet.port, &Data::None).await.unwrap();
    }
    assert!((60..=120).contains(&fleet.log(MASTER).matches("was refused").count()));
}
