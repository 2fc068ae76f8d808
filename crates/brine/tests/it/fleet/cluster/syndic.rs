//! A cluster above a syndic.

use rustix::process::Signal;

use super::{Cluster, MASTERS};
use crate::fleet::rig::{Fleet, parse, until};

#[test]
fn every_master_reaches_the_minions_behind_a_syndic() {
    let mut cluster = Cluster::new("auto_accept: True\norder_masters: True\nallowed_syndics: [east]");
    let mut site = Fleet::of(&[("far", "grains: {role: web}"), ("near", "")]);
    cluster.add(&["near"]);
    site.configure_syndic(
        "east",
        &format!("syndic_master: {:?}\nsyndic_failover: ordered", cluster.addresses),
    );
    site.start_syndic();
    site.await_log("syndic", "The minion near is refused");
    for node in MASTERS {
        cluster.await_up(node, "far");
        assert_eq!(cluster.salt(node, "-G role:web test.ping"), parse(r#"{"far": true}"#));
        assert!(!cluster.out(node, "key -L").contains("far"));
    }

    let mut others = MASTERS.to_vec();
    cluster.fleet.stop(others.remove(cluster_place(&cluster, &site)), Signal::KILL);
    until("the syndic moves", || site.log("syndic").matches("Syndic is ready").count() > 1);
    for node in &others {
        cluster.await_up(node, "far");
        assert_eq!(cluster.salt(node, "far test.ping"), parse(r#"{"far": true}"#));
    }

    site.stop("syndic", Signal::KILL);
    for node in &others {
        until("the minion is down", || cluster.out(node, "run manage.down").contains("- far\n"));
        assert!(cluster.fleet.run_on(node, "exec far test.ping", "").out.contains("behind the syndic east"));
    }
    cluster.out(others[0], "key -y -d east");
    until("the minion is gone", || !cluster.out(others[1], "run manage.status").contains("far"));
}

fn cluster_place(cluster: &Cluster, site: &Fleet) -> usize {
    let log = site.log("syndic");
    cluster.addresses.iter().position(|address| log.contains(&format!("Its master is {address}\n"))).unwrap()
}
