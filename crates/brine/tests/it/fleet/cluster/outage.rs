//! A cluster without its database, and one with Salt's minions.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use brine_config::{Config, Role};
use rustix::process::Signal;

use super::super::rig::{MASTER, parse, until};
use super::super::stock::Salt;
use super::{Cluster, HOLD, MASTERS};

fn is_healthy(address: &str) -> bool {
    let (mut socket, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    socket.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.0 200") || answer.starts_with("HTTP/1.0 503"), "{answer}");
    answer.contains(" 200 ")
}

/// One port of a load balancer, which sends each new connection to the chosen master.
fn balance(listener: TcpListener, ports: [i64; 3], chosen: Arc<AtomicUsize>) {
    let carry = |from: &TcpStream, to: &TcpStream| {
        let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
        thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
    };
    thread::spawn(move || {
        for minion in listener.incoming().flatten() {
            if let Ok(master) = TcpStream::connect(format!("127.0.0.1:{}", ports[chosen.load(SeqCst)])) {
                carry(&minion, &master);
                carry(&master, &minion);
            }
        }
    });
}

/// Starts the Salt minion `stock`, behind a load balancer that begins with the second master.
fn add_stock(cluster: &mut Cluster) -> Arc<AtomicUsize> {
    let chosen = Arc::new(AtomicUsize::new(1));
    let [requests, jobs] = ["ret_port", "publish_port"].map(|setting| {
        let port_of =
            |node| Config::load(Role::Master, &cluster.fleet.path(node)).unwrap().int(setting).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        balance(listener, MASTERS.map(port_of), chosen.clone());
        port
    });
    cluster.fleet.port = requests;
    cluster.fleet.add_stock(&[(Salt::V3008, "stock", &format!("publish_port: {jobs}"))]);
    chosen
}

#[test]
fn masters_sit_out_an_outage_and_salts_minion_moves_with_its_load_balancer() {
    let mut cluster = Cluster::new("auto_accept: True");
    let chosen = add_stock(&mut cluster);
    cluster.add(&["a", "b"]);
    cluster.await_up("third", "stock");
    assert_eq!(cluster.run("third", "manage.links").get("salt"), Some(parse(r#"["stock"]"#)));
    let jid = cluster.fleet.salt_async(&format!("'*' cmd.run 'touch $LEDGER; {HOLD}; echo kept'"));
    until("all have begun", || {
        ["a", "b", "stock"].iter().all(|id| cluster.fleet.path(&format!("{id}.ledger")).exists())
    });

    cluster.database.stop();
    until("no master is healthy", || !cluster.addresses.iter().any(|address| is_healthy(address)));
    let refused = cluster.fleet.run("exec a test.ping");
    assert!(refused.code != 0 && refused.errors.contains("Cannot use the cluster's database"), "{refused:?}");
    cluster.fleet.write("go", "");
    cluster.fleet.await_log("b", "is not delivered yet");
    cluster.fleet.await_log("stock", &format!("Returning information for job: {jid}"));

    cluster.database.start();
    until("every master is healthy", || cluster.addresses.iter().all(|address| is_healthy(address)));
    let returns = parse(r#"{"a": "kept", "b": "kept", "stock": "kept"}"#);
    until("the returns are stored", || cluster.run("third", &format!("jobs.lookup_jid {jid}")) == returns);
    assert_eq!(["a", "b"].map(|id| cluster.fleet.log(id).matches("Minion is ready").count()), [1, 1]);

    chosen.store(2, SeqCst);
    cluster.fleet.stop("second", Signal::KILL);
    cluster.fleet.await_log("third", "Minion stock takes jobs");
    cluster.await_up(MASTER, "stock");
    assert_eq!(cluster.salt(MASTER, "stock test.ping"), parse(r#"{"stock": true}"#));
}
