//! Peers that break the rules, against a master that the test starts.

mod data;
mod events;
mod floods;
mod publishing;
mod reports;
mod requests;

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;

use brine_link::{Identity, tls};
use brine_protocol::client::Command;
use brine_protocol::frame::{self, Decoder, MAX_EARLY_FRAME, MAX_FRAME};
use brine_protocol::link::{Admission, FromMinion, Hello, ToMinion};
use brine_protocol::{Greeting, Jid, JobReturn, MinionId, PillarQuery, Protocol, Reply, Request, TargetSpec};
use brine_value::Data;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use super::rig::{Fleet, parse, until};

trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<S: AsyncRead + AsyncWrite + Unpin> Stream for S {}

/// A TLS connection with a key of its own, on which anything can be sent.
struct Rogue {
    stream: Box<dyn Stream>,
    decoder: Decoder,
}

impl Rogue {
    async fn connect(fleet: &Fleet) -> Self {
        let identity = Identity::load_or_create(&fleet.path("rogue"), "minion", 2048).unwrap();
        let socket = TcpStream::connect(("127.0.0.1", fleet.port)).await.unwrap();
        let name = socket.peer_addr().unwrap().ip().into();
        let stream = tls::connector(&identity).unwrap().connect(name, socket).await.unwrap();
        Self { stream: Box::new(stream), decoder: Decoder::new(MAX_FRAME) }
    }

    async fn greet(fleet: &Fleet) -> Self {
        let mut rogue = Self::connect(fleet).await;
        rogue.send(&Protocol::LINK.greeting()).await;
        rogue.next::<Greeting>().await.unwrap();
        rogue
    }

    async fn sign_in(fleet: &Fleet, expected: Admission) -> Self {
        Self::sign_in_as(fleet, &Hello::new(MinionId::new("rogue").unwrap()), expected).await
    }

    async fn sign_in_as(fleet: &Fleet, hello: &Hello, expected: Admission) -> Self {
        let mut rogue = Self::greet(fleet).await;
        rogue.send(hello).await;
        assert_eq!(rogue.next().await, Some(expected));
        rogue
    }

    /// The master may have hung up already.
    async fn send_bytes(&mut self, bytes: &[u8]) {
        _ = self.stream.write_all(bytes).await;
        _ = self.stream.flush().await;
    }

    async fn send(&mut self, message: &impl Serialize) {
        self.send_bytes(&frame::encode(message).unwrap()).await;
    }

    /// `None` once the master has hung up.
    async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            if let Some(message) = self.decoder.pop().unwrap() {
                return Some(message);
            }
            let mut bytes = Vec::new();
            self.stream.read_buf(&mut bytes).await.ok().filter(|&count| count > 0)?;
            self.decoder.push(&bytes);
        }
    }

    async fn ask(&mut self, request: Request) -> Reply {
        self.send(&FromMinion::Request { number: 0, request }).await;
        loop {
            if let ToMinion::Reply { reply, .. } = self.next().await.unwrap() {
                return reply;
            }
        }
    }

    async fn is_cut_off(&mut self) -> bool {
        self.next::<Data>().await.is_none()
    }
}

fn pillar_request(claimed_id: &str) -> Request {
    Request::Pillar(PillarQuery {
        grains: Data::map([("id", claimed_id)]),
        keep: true,
        ..PillarQuery::default()
    })
}

fn ready_request(claimed_id: &str, lost: Vec<Jid>) -> Request {
    let grains = Data::map([("id", claimed_id)]);
    Request::Ready { grains, running: Vec::new(), lost, spool: None, sole_since: None }
}

fn mine_requests() -> [Request; 2] {
    let target = TargetSpec { kind: "glob".into(), expression: "*".into(), delimiter: ":".into() };
    [
        Request::ChangeMine { set: Data::map([("id", "a")]), remove: Vec::new(), clear: false },
        Request::ReadMine { target, functions: vec!["id".into()] },
    ]
}

fn forged_return(jid: &str) -> Request {
    Request::Return { jid: Jid::new(jid).unwrap(), result: JobReturn::failure("forged") }
}

#[tokio::test]
async fn a_minion_cannot_speak_for_another() {
    let fleet = Fleet::of(&[("a", "")]);
    fleet.write("pillar/top.sls", "base: {a: [secret], 'G@id:a': [secret]}");
    fleet.write("pillar/secret.sls", "secret: text");
    let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
    assert!(
        matches!(rogue.ask(pillar_request("a")).await, Reply::Pillar { pillar, .. } if !pillar.is_true())
    );
    let jid = fleet
        .salt_async("a cmd.shell 'until [ -e ROOT/go -o ! -d ROOT ]; do sleep 0.05; done; echo genuine'");
    assert!(matches!(rogue.ask(ready_request("a", vec![Jid::new(&jid).unwrap()])).await, Reply::Done {}));
    assert_eq!(fleet.out("exec -G id:a --preview-target"), "- a\n");
    assert!(matches!(rogue.ask(forged_return(&jid)).await, Reply::Refused { .. }));
    assert!(!fleet.out(&format!("run jobs.status {jid}")).contains("lost"));
    fleet.write("go", "");
    until("the return is stored", || fleet.out(&format!("run jobs.lookup_jid {jid}")) == "a:\n    genuine\n");

    let [change, read] = mine_requests();
    let owners = |reply| match reply {
        Reply::Mine { entries, .. } => entries.get("id").unwrap().to_string(),
        other => panic!("{other:?}"),
    };
    rogue.ask(change).await;
    assert_eq!(owners(rogue.ask(read.clone()).await), "{'rogue': 'a'}");

    fleet.out("key -d rogue -y");
    // Heartbeats may come first.
    let ending = async { while !rogue.is_cut_off().await {} };
    tokio::time::timeout(std::time::Duration::from_secs(60), ending).await.unwrap();
    fs::remove_dir_all(fleet.path("rogue")).unwrap();
    let mut heir = Rogue::sign_in(&fleet, Admission::Accepted).await;
    assert_eq!(owners(heir.ask(read).await), "{}");
}

#[tokio::test]
async fn bad_input_ends_one_connection_and_nothing_else() {
    let fleet = Fleet::of(&[("a", "")]);
    let announce = |length: usize| (length as u32 + 1).to_be_bytes();
    let mut rogue = Rogue::connect(&fleet).await;
    rogue.send_bytes(&announce(MAX_EARLY_FRAME)).await;
    assert!(rogue.is_cut_off().await);

    let mut random = fastrand::Rng::with_seed(3);
    let mut noise = || (0..100).map(|_| random.u8(..)).collect::<Vec<u8>>();
    let nested = [&announce(99_999)[..], &[0x91; 100_000]].concat();
    for bytes in [announce(MAX_FRAME).to_vec(), nested, [&announce(99)[..], &noise()].concat()] {
        let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
        rogue.send_bytes(&bytes).await;
        assert!(rogue.is_cut_off().await);
    }
    for first in [0x16, 0xff, b'G'] {
        let mut socket = TcpStream::connect(("127.0.0.1", fleet.port)).await.unwrap();
        socket.write_all(&[&[first][..], &[0; 10], &noise()].concat()).await.unwrap();
        _ = socket.read_to_end(&mut Vec::new()).await;
    }
    fleet.await_log("master", "does not speak ZeroMQ");
    fleet.salt("a test.ping");
    assert_eq!(fleet.log("a").matches("Minion is ready").count(), 1);
}

#[tokio::test]
async fn a_newer_peer_is_told_the_version_and_refused() {
    let fleet = Fleet::of(&[]);
    let newer = |protocol: Protocol| Greeting { version: 99, newest: None, ..protocol.greeting() };
    let mut rogue = Rogue::connect(&fleet).await;
    rogue.send(&newer(Protocol::LINK)).await;
    rogue.send(&Hello::new(MinionId::new("rogue").unwrap())).await;
    assert_eq!(rogue.next::<Greeting>().await.unwrap().version, 1);
    assert!(rogue.is_cut_off().await);
    assert_eq!(fleet.out("key -l accepted"), "Accepted Keys:\n");

    let mut socket = UnixStream::connect(fleet.path("master/var/run/salt/master/brine.sock")).unwrap();
    let frames = [frame::encode(&newer(Protocol::CLIENT)), frame::encode(&Command::ListJobs {})];
    socket.write_all(&frames.map(Result::unwrap).concat()).unwrap();
    let mut answer = Vec::new();
    socket.read_to_end(&mut answer).unwrap();
    assert_eq!(answer, frame::encode(&Protocol::CLIENT.greeting()).unwrap());
}

fn assert_none_is_world_writable(path: &Path) {
    // A running minion's spool loses its files.
    let Ok(metadata) = fs::metadata(path) else { return };
    assert_eq!(metadata.mode() & 0o002, 0, "{}", path.display());
    if metadata.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| assert_none_is_world_writable(&entry.unwrap().path()));
    }
}

/// Folders may be open, as long as no file is reached through them.
fn assert_no_file_is_open_to_others(path: &Path) {
    if let Some(metadata) = fs::metadata(path).ok().filter(|it| it.mode() & 0o077 != 0) {
        assert!(metadata.is_dir(), "{}", path.display());
        fs::read_dir(path)
            .unwrap()
            .for_each(|entry| assert_no_file_is_open_to_others(&entry.unwrap().path()));
    }
}

#[test]
fn keys_stores_caches_and_sockets_are_private_under_any_umask() {
    let keeping =
        "pillar_cache: True\nfile_recv: True\nsecret_pillar_keys: [password]\naudit_log_file: /var/audit/log";
    let mut fleet = Fleet::new(&format!("auto_accept: True\nlog_level_logfile: info\n{keeping}"));
    fleet.write("pillar/top.sls", "base: {a: [secret]}");
    fleet.write("pillar/secret.sls", "password: swordfish");
    fleet.add(&[("a", "log_level_logfile: info\ncache_jobs: True")]);
    fleet.write("salt/file", "text");
    fleet.salt("a cp.push ROOT/salt/file");
    let cached = fleet.salt("a cp.cache_file salt://file").get("a").unwrap().to_string();
    let private = [
        "master/etc/salt/pki/master",
        "master/etc/salt/pki/master/master.pem",
        "master/etc/salt/pki/master/secrets.key",
        "master/var/audit/log",
        "master/var/cache/salt/master/brine.sqlite3",
        "master/var/cache/salt/master/brine.sqlite3-wal",
        "master/var/run/salt/master",
        "master/var/run/salt/master/brine.sock",
        "a/etc/salt/pki/minion/minion.pem",
        "a/var/cache/salt/minion/served",
        &cached,
    ];
    for path in private {
        assert_eq!(fs::metadata(fleet.path(path)).unwrap().mode() & 0o077, 0, "{path}");
    }
    for folder in ["master/etc/salt/pki", "master/var/cache", "a/etc/salt/pki", "a/var/cache"] {
        assert_no_file_is_open_to_others(&fleet.path(folder));
    }
    for folder in ["master/etc", "master/var", "a/etc", "a/var"] {
        assert_none_is_world_writable(&fleet.path(folder));
    }
}
