//! What Brine's minion does when the network repeats or alters its master's messages.

use std::sync::{Arc, Mutex};

use brine_link::rsa::{Digest, RsaPrivate};
use brine_saltwire::Socket;
use brine_saltwire::msgpack::{binary, bytes_of, pack, unpack};
use brine_saltwire::zmtp::SocketType;
use brine_value::{Data, Result};
use tokio::net::{TcpListener, TcpStream};

use super::super::rig::{Fleet, finish, until};
use super::super::wire::Wire;
use super::mock::{exchange, with};
use super::{PKI, await_links};

#[test]
fn a_recorded_job_runs_once_on_either_link_and_the_minion_carries_on() {
    let mut fleet = Fleet::of(&[]);
    let (tls, jobs) = (Wire::to(fleet.port), Wire::to(fleet.publish_port));
    fleet.add_behind("native", tls.port);
    fleet.add(&[("salty", &format!("master_link: salt\npublish_port: {}", jobs.port))]);
    await_links(&fleet, &["native"], &["salty"]);
    for (id, wire, connections) in [("native", tls, 2), ("salty", jobs, 1)] {
        let note = |word: &str| drop(fleet.salt(&format!("-t 60 {id} cmd.shell 'echo {word} >>$LEDGER'")));
        wire.replay(|| ["first", "second"].into_iter().for_each(note));
        until("it is connected", || fleet.log(id).matches("Minion is ready").count() >= connections);
        note("third");
        assert_eq!(fleet.log(id).matches("Executing command cmd.shell").count(), 3, "{id}");
        assert_eq!(fleet.read(&format!("{id}.ledger")), "first\nsecond\nthird\n");
    }
}

type Alteration = Arc<dyn Fn(Data) -> Data + Send + Sync>;

async fn relay(stream: TcpStream, master_port: u16, alter: Alteration) -> Result<()> {
    let mut socket = Socket::open(stream, SocketType::Router, false).await?;
    socket.set_limit(1 << 20);
    loop {
        let request = unpack(&socket.receive_payload().await?)?;
        let reply = pack(&alter(exchange(master_port, &request).await?));
        socket.send(&[b"", &reply]).await?;
    }
}

/// All that `salt-call` prints, when each reply of the master goes through `alter`.
async fn call(fleet: &Fleet, function: &str, alter: impl Fn(Data) -> Data + Send + Sync + 'static) -> String {
    let (listener, master_port) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), fleet.port);
    let (port, alter): (u16, Alteration) = (listener.local_addr().unwrap().port(), Arc::new(alter));
    fleet.write(
        "a/minion",
        &format!("id: a\nroot_dir: ROOT/a\nmaster: 127.0.0.1\nmaster_port: {port}\nmaster_link: salt"),
    );
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(relay(stream, master_port, alter.clone()));
        }
    });
    let child = fleet.command("a", &format!("call {function}")).spawn().unwrap();
    let ran = tokio::task::spawn_blocking(|| finish(child)).await.unwrap();
    ran.out + &ran.errors
}

fn kind(reply: &Data) -> &'static str {
    ["sig", "pillar"].into_iter().find(|name| reply.get(name).is_some()).unwrap_or("other")
}

/// A reply to a sign-in, without one field and with the same signature.
fn without(field: &str, reply: &Data) -> Data {
    let load = unpack(bytes_of(reply.get("load").unwrap()).unwrap()).unwrap();
    let kept = load.as_map().unwrap().iter().filter(|(name, _)| name.as_str() != Some(field)).cloned();
    with(reply, &[("load", binary(pack(&Data::map(kept))))])
}

#[tokio::test]
async fn a_minion_takes_no_reply_that_is_recorded_altered_or_of_version_2() {
    let fleet = Fleet::of(&[]);
    fleet.write("pillar/top.sls", "base: {a: [served]}");
    fleet.write("pillar/served.sls", "served: 1");
    fleet.write("salt/served", "");
    let recorded = Arc::new(Mutex::new(Vec::<Data>::new()));
    for function in ["cp.list_master", "pillar.ls"] {
        let recorded = recorded.clone();
        let record = move |reply: Data| {
            recorded.lock().unwrap().push(reply.clone());
            reply
        };
        assert!(call(&fleet, function, record).await.contains("- served"), "{function}");
    }
    for (swapped, function, complaint) in [
        ("sig", "pillar.ls", "invalid nonce"),
        ("pillar", "pillar.ls", "Pillar nonce verification failed"),
        ("other", "cp.list_master", "answers another request"),
    ] {
        let old = recorded.lock().unwrap().iter().find(|reply| kind(reply) == swapped).unwrap().clone();
        let said =
            call(&fleet, function, move |new| if kind(&new) == swapped { old.clone() } else { new }).await;
        assert!(said.contains(complaint) && !said.contains("- served"), "{said}");
    }

    let said = call(&fleet, "pillar.ls", |reply| without("session", &reply)).await;
    assert!(said.contains("invalid signature"), "{said}");
    let key = RsaPrivate::load(&fleet.path(&format!("{PKI}/master.pem"))).unwrap();
    let as_version_2 = move |reply: Data| {
        let reply = without("session", &reply);
        let signature = key.sign(Digest::Sha1, bytes_of(reply.get("load").unwrap()).unwrap()).unwrap();
        with(&reply, &[("sig", binary(signature))])
    };
    let said = call(&fleet, "pillar.ls", as_version_2).await;
    assert!(said.contains("speaks only version 2"), "{said}");
}
