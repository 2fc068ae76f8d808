//! Peers that take all that they can, beside a healthy minion.

use std::time::Duration;

use brine_protocol::frame::MAX_FRAME;
use brine_protocol::link::{Admission, FromMinion};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{Fleet, Rogue, parse, pillar_request, until};

/// It signs in, renders its pillar and returns, all at the first attempt.
fn assert_a_new_minion_works(fleet: &mut Fleet) {
    fleet.add(&[("healthy", "")]);
    assert_eq!(fleet.salt("healthy pillar.items"), parse(r#"{"healthy": {}}"#));
    assert!(!fleet.log("healthy").contains("ERROR"), "{}", fleet.log("healthy"));
}

#[tokio::test]
async fn idle_strangers_do_not_keep_a_minion_from_signing_in() {
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).unwrap();
    let mut fleet = Fleet::of(&[]);
    let mut strangers = Vec::new();
    // More than there are handshakes of each: those that say nothing, and those that begin and stop.
    for opening in [&[][..], &[0x16]].repeat(1200) {
        let mut socket = TcpStream::connect(("127.0.0.1", fleet.port)).await.unwrap();
        socket.write_all(opening).await.unwrap();
        strangers.push(socket);
    }
    assert_a_new_minion_works(&mut fleet);
    assert!(fleet.log("master").contains("a place that another connection needed"));
}

#[tokio::test]
async fn a_flood_of_requests_holds_up_only_its_sender() {
    let mut fleet = Fleet::of(&[]);
    fleet.write("pillar/top.sls", "base: {rogue: [slow]}");
    fleet.write(
        "pillar/slow.sls",
        "{% do salt['file.touch']('ROOT/rendering') %}{% do salt['test.sleep'](600) %}",
    );
    let mut connections = Vec::new();
    for _ in 0..8 {
        let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
        for number in 0..100 {
            rogue.send(&FromMinion::Request { number, request: pillar_request("rogue") }).await;
        }
        connections.push(rogue);
    }
    until("a pillar is being rendered", || fleet.path("rendering").exists());
    assert_a_new_minion_works(&mut fleet);
}

#[tokio::test]
async fn one_minion_can_fill_only_so_much_memory() {
    let mut fleet = Fleet::of(&[]);
    let unfinished = [&(MAX_FRAME as u32).to_be_bytes()[..], &vec![0; MAX_FRAME - 1]].concat();
    let mut connections = Vec::new();
    for number in 0..4 {
        let mut rogue = Rogue::sign_in(&fleet, Admission::Accepted).await;
        if number < 2 {
            rogue.send_bytes(&unfinished).await;
        } else {
            assert!(
                timeout(Duration::from_secs(2), rogue.send_bytes(&unfinished)).await.is_err(),
                "it was read"
            );
        }
        connections.push(rogue);
    }
    assert_a_new_minion_works(&mut fleet);
}
