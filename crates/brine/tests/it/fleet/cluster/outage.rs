//! A cluster without its database, a master without most of it, and a cluster with Salt's minions.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use brine_config::{Config, Role};
use rustix::process::Signal;

use super::super::rig::{MASTER, finish, parse, signal, until};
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

#[test]
fn batches_wait_for_minions_that_move_and_a_master_with_only_a_heartbeat_stands_down() {
    let mut cluster = Cluster::new("auto_accept: True");
    let batch = |cluster: &Cluster, id: &str, script: &str| {
        let line = format!("exec -b 1 -t 5 {id} cmd.run 'echo ran >> $LEDGER; {script}'");
        cluster.fleet.command("third", &line).spawn().unwrap()
    };
    cluster.add(&["a"]);
    let moved = batch(&cluster, "a", HOLD);
    until("the job runs", || {
        cluster.database.sql("postgres", "SELECT status FROM brine.targets").contains("running")
    });
    signal(cluster.fleet.process_id("a"), Signal::STOP);
    cluster.fleet.stop(MASTER, Signal::TERM);
    until("a is down", || cluster.out("third", "run manage.down") == "- a\n");
    signal(cluster.fleet.process_id("a"), Signal::CONT);
    cluster.await_up("third", "a");

    // A superuser has no limit on connections.
    cluster.database.sql("postgres", "CREATE ROLE limited LOGIN IN ROLE brine");
    cluster
        .fleet
        .write("master/master", &cluster.fleet.read("master/master").replace("user=brine", "user=limited"));
    cluster.fleet.start_master();
    cluster.add(&["b"]);
    cluster.add(&["c"]);
    assert_eq!(["a", "b", "c"].map(|id| cluster.master_of(id)), [1, 0, 0]);
    cluster.database.sql("postgres", "ALTER ROLE limited CONNECTION LIMIT 1");
    let end_the_rest = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE usename = 'limited' AND query NOT LIKE 'WITH own AS%'";
    until("only its heartbeat is left", || cluster.database.sql("postgres", end_the_rest).is_empty());

    let stranded = batch(&cluster, "b", "true");
    let deletion = cluster.fleet.run_on("third", "key -y -d c", "");
    let is_expelled = || cluster.database.sql("postgres", "SELECT count(*) FROM brine.masters") == "2";
    let is_named = deletion.code != 0 && deletion.errors.contains("yet to act on it: master");
    assert!(is_named || is_expelled(), "{deletion:?}");
    until("it is expelled", is_expelled);
    assert!(!is_healthy(&cluster.addresses[0]));
    let stranded = finish(stranded);
    cluster.database.sql("postgres", "ALTER ROLE limited CONNECTION LIMIT -1");
    until("it is back", || is_healthy(&cluster.addresses[0]));

    cluster.fleet.write("go", "");
    for (id, ran) in [("a", finish(moved)), ("b", stranded)] {
        assert!(ran.code == 0 && ran.out.contains("retcode"), "{ran:?}");
        assert_eq!(cluster.fleet.read(&format!("{id}.ledger")), "ran\n");
    }
}
