//! The `junos_syslog` engine in real daemons. Its parser is tested in its own crate.

use std::net::UdpSocket;

use crate::fleet::rig::{Fleet, MASTER, until};

const COMMIT: &str = "<189>Mar  3 10:15:02 r1 mgd[4211]: UI_COMMIT_COMPLETED: commit complete";

fn engine(options: &str) -> String {
    format!("engines: [junos_syslog: {{address: 127.0.0.1, port: 0, {options}}}]")
}

pub fn send(fleet: &Fleet, node: &str, datagrams: &[&[u8]]) {
    let notice = "takes datagrams on ";
    fleet.await_log(node, notice);
    let (log, socket) = (fleet.log(node), UdpSocket::bind("127.0.0.1:0").unwrap());
    socket.connect(log.split(notice).nth(1).unwrap().lines().next().unwrap()).unwrap();
    datagrams.iter().for_each(|datagram| assert_eq!(socket.send(datagram).unwrap(), datagram.len()));
}

#[test]
fn lines_become_events_on_a_master_and_through_a_minion() {
    let mut fleet = Fleet::new(&format!("auto_accept: True\n{}", engine("severity: 5")));
    fleet.add(&[("a", &engine("topic: jnpr/syslog/daemon"))]);
    let structured = "<189>1 2026-03-03T10:15:06Z r2 mgd 4211 UI_COMMIT [junos@2636 username=\"ann\"] hello";
    send(
        &fleet,
        MASTER,
        &[COMMIT.replace("189", "188").as_bytes(), COMMIT.as_bytes(), structured.as_bytes()],
    );
    let events = fleet.events("jnpr/*", 2);
    assert_eq!(
        [&events[0].0, &events[1].0],
        ["jnpr/syslog/r1/UI_COMMIT_COMPLETED", "jnpr/syslog/r2/UI_COMMIT"]
    );
    assert_eq!(events[1].1.get("hostip").unwrap(), "127.0.0.1");
    send(&fleet, "a", &[COMMIT.as_bytes()]);
    let (_, data) = &fleet.events("jnpr/syslog/mgd", 1)[0];
    assert_eq!(data.get("data").unwrap().get("message").unwrap(), "commit complete");
}

#[test]
fn malformed_lines_and_a_flood_are_dropped_and_counted() {
    let fleet = Fleet::new(&engine("sender_rate: 2"));
    let long = format!("{COMMIT}{}", "x".repeat(9000));
    send(&fleet, MASTER, &[b"", b"\xff\xfe", b"<189>hello", long.as_bytes()]);
    send(&fleet, MASTER, &[COMMIT.as_bytes(); 40]);
    let counted = || {
        let log = fleet.log(MASTER);
        log.rsplit_once(" 4 malformed, ")?.1.split(' ').next()?.parse::<usize>().ok()
    };
    let stored = || fleet.tags().iter().filter(|tag| tag.starts_with("jnpr/")).count();
    until("each line is stored or counted", || counted().is_some_and(|count| count + stored() == 40));
    assert!((2..10).contains(&stored()));
}
