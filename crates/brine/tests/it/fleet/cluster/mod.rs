//! Three masters on one PostgreSQL database.

mod drift;
mod faults;
mod outage;
mod relocation;
#[path = "../../../../../store-postgres/tests/it/server.rs"]
mod server;
mod sharing;
mod syndic;
mod takeover;

use std::fs;

use brine_link::Identity;
use brine_value::Value;

use self::server::Server;
use super::rig::{Fleet, MASTER, parse, until};
use super::stock::free_port;

const MASTERS: [&str; 3] = [MASTER, "second", "third"];
const PKI: &str = "etc/salt/pki/master";

struct Cluster {
    fleet: Fleet,
    database: Server,
    /// Where each master takes minions.
    addresses: Vec<String>,
}

impl Cluster {
    /// On loopback, with masters that start together.
    fn new(settings: &str) -> Self {
        let database = Server::create(5432, "");
        let url = database.url("postgres");
        Self::started(database, &url, settings)
    }

    fn started(database: Server, url: &str, settings: &str) -> Self {
        let mut cluster = Self::configured(database, url, ["127.0.0.1"; 3], settings);
        MASTERS.iter().for_each(|node| cluster.fleet.start_as(node, "master"));
        MASTERS.iter().for_each(|node| cluster.fleet.await_log(node, "listening on"));
        cluster
    }

    /// The masters have one key pair and the same roots. `NODE` in the settings stands for each one's name.
    fn configured(database: Server, url: &str, hosts: [&str; 3], settings: &str) -> Self {
        database.start();
        let (fleet, mut addresses) = (Fleet::empty(), Vec::new());
        let (private_key, _) = Identity::generate(2048).unwrap();
        let mut ports = std::collections::HashSet::new();
        let mut unused_port = || std::iter::repeat_with(free_port).find(|port| ports.insert(*port)).unwrap();
        for (node, host) in MASTERS.into_iter().zip(hosts) {
            let (port, publish_port) = (unused_port(), unused_port());
            let text = format!(
                "id: NODE\nroot_dir: ROOT/NODE\ninterface: {host}\nret_port: {port}\npublish_port: {publish_port}\n\
                 file_roots: {{base: [ROOT/salt]}}\npillar_roots: {{base: [ROOT/pillar]}}\nstore_url: '{url}'\n{settings}\n"
            );
            fleet.write(&format!("{node}/master"), &text.replace("NODE", node));
            fs::create_dir_all(fleet.path(node).join(PKI)).unwrap();
            fs::write(fleet.path(node).join(PKI).join("master.pem"), &private_key).unwrap();
            fs::write(fleet.path(node).join(PKI).join("secrets.key"), [7; 32]).unwrap();
            addresses.push(format!("{host}:{port}"));
        }
        Self { fleet, database, addresses }
    }

    /// Starts a minion whose list of masters begins with the one at this place.
    fn start_minion(&mut self, id: &str, first: usize, settings: &str) {
        let masters: Vec<_> = self.addresses.iter().cycle().skip(first).take(MASTERS.len()).collect();
        self.fleet.write(
            &format!("{id}/minion"),
            &format!("id: {id}\nroot_dir: ROOT/{id}\nmaster: {masters:?}\n{settings}\n"),
        );
        self.fleet.start(id);
    }

    /// Minions that keep one connection, on each master in turn, and that every master knows to be up.
    fn add(&mut self, ids: &[&str]) {
        ids.iter().enumerate().for_each(|(place, id)| self.start_minion(id, place, "master_type: failover"));
        ids.iter().for_each(|id| MASTERS.iter().for_each(|node| self.await_up(node, id)));
    }

    fn await_up(&self, node: &str, id: &str) {
        until(&format!("{node} has {id}"), || {
            self.fleet.run_on(node, "run manage.up", "").out.contains(&format!("- {id}\n"))
        });
    }

    /// What a command that must succeed prints.
    fn out(&self, node: &str, line: &str) -> String {
        let ran = self.fleet.run_on(node, line, "");
        assert_eq!(ran.code, 0, "{line} on {node}: {ran:?}");
        ran.out
    }

    fn salt(&self, node: &str, line: &str) -> Value {
        parse(&self.out(node, &format!("exec --static --out=json -t 60 {line}")))
    }

    fn run(&self, node: &str, line: &str) -> Value {
        parse(&self.out(node, &format!("run --out=json {line}")))
    }

    /// The master that last found the minion ready.
    fn master_of(&self, id: &str) -> usize {
        let log = self.fleet.log(id);
        let address = log.rsplit("Its master is ").next().unwrap().lines().next().unwrap();
        self.addresses.iter().position(|known| known == address).unwrap()
    }
}

/// A command that ends once the file `go` exists.
const HOLD: &str = "while [ ! -e ROOT/go -a -d ROOT ]; do sleep 0.05; done";
