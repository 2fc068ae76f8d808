//! Junos proxies against the stand-in device.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::Signal;

use super::{CONTROL, HOST, control};
use crate::fleet::rig::{Fleet, MASTER, parse, until};
use crate::fleet::stock::free_port;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).canonicalize().unwrap()
}

/// Any number of devices on one port, with their RPCs in the fleet's file `rpcs`.
struct StandIn(Child);

impl StandIn {
    fn start(fleet: &Fleet, port: u16, options: &[&str]) -> Self {
        let mut command = Command::new(in_repository("tests/fixtures/junos/device"));
        command.args(["--port", &port.to_string()]).args(options).arg("--log").arg(fleet.path("rpcs"));
        command.arg("--replies").arg(in_repository("tests/fixtures/junos/replies/router"));
        let mut device = Self(command.stdout(Stdio::piped()).spawn().unwrap());
        let said = BufReader::new(device.0.stdout.take().unwrap()).lines().next();
        assert!(said.is_some(), "the stand-in did not start: run scripts/install-junos-device");
        device
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        _ = self.0.kill();
        self.0.wait().unwrap();
    }
}

fn login(id: &str, port: u16) -> String {
    format!(
        "proxy: {{proxytype: junos, host: 127.0.0.1, port: {port}, username: lab-{id}, password: lab123}}"
    )
}

#[test]
fn the_example_site_undoes_a_commit_that_syslog_reports() {
    let examples = in_repository("examples");
    let example = |name: &str| std::fs::read_to_string(examples.join(name)).unwrap();
    let mut fleet = Fleet::new("auto_accept: True");
    fleet.stop(MASTER, Signal::TERM);
    fleet.write(
        "master/master.d/site.conf",
        &example("master.conf").replace("/srv/site", examples.to_str().unwrap()),
    );
    fleet.start_master();
    let (port, syslog) = (free_port(), free_port().to_string());
    let _device = StandIn::start(&fleet, port, &["--syslog", &syslog]);
    let on_loopback = format!("address: 127.0.0.1\n      port: {syslog}");
    fleet.write("host/proxy.d/site.conf", &example("proxy.conf").replace("port: 516", &on_loopback));
    fleet.write("host/proxy.d/edge1/login.conf", &login("edge1", port));
    fleet.start_proxy("routers", "", 2);
    assert_eq!(fleet.salt("-I proxy:host:edge1 test.ping"), parse(r#"{"edge1": true}"#));

    let runs = || fleet.log(HOST).matches("Executing command state.apply").count();
    let configuration = || fleet.answer("edge1", "junos.rpc get-config format=set").to_string();
    fleet.salt("-G os_family:junos state.apply");
    until("the highstate's commit has had its reaction", || runs() == 2);
    assert!(configuration().contains("set system host-name edge1"), "{}", configuration());

    assert_eq!(fleet.answer("edge1", "junos.set_hostname scribble").get("out"), Some(true.into()));
    until("the commit and its repair have had their reactions", || runs() == 4);
    assert!(configuration().contains("set system host-name edge1"), "{}", configuration());
    assert_eq!(fleet.read("rpcs").matches("Restored the baseline").count(), 2);
}

#[test]
fn a_silent_device_holds_up_no_other_and_a_lost_one_is_found_again() {
    let mut fleet = Fleet::new("auto_accept: True");
    let (port, silent) = (free_port(), TcpListener::bind("127.0.0.1:0").unwrap());
    let device = StandIn::start(&fleet, port, &[]);
    fleet.describe_devices(&[
        ("hub", &control("r1, r2, mute")),
        ("r1", &login("r1", port)),
        ("r2", &login("r2", port)),
        ("mute", &login("mute", silent.local_addr().unwrap().port())),
    ]);
    fleet.write("host/proxy.d/r2/own.conf", "proxy_always_alive: False");
    fleet.start_proxy("hub", &format!("{CONTROL}\nproxy_keep_alive_interval: 0.005"), 3);
    assert_eq!(fleet.salt("-G junos_facts:2RE:True test.ping"), parse(r#"{"r1": true, "r2": true}"#));
    assert!(!fleet.log(HOST).contains("Proxy mute"), "its first try is over");
    assert!(fleet.refusal("r1 pkg.list_pkgs").contains("would act on the machine that hosts"));
    let goodbyes = |id: &str| {
        fleet.read("rpcs").lines().filter(|line| line.contains(id) && line.contains("close-session")).count()
    };
    assert_eq!([goodbyes("\"r1\""), goodbyes("\"r2\"")], [0, 2]);

    drop(device);
    assert_eq!(fleet.events("junos/proxy/127.0.0.1/stop", 1)[0].1.get("id").unwrap(), "r1");
    fleet.await_log(HOST, "Proxy r1 cannot reach its device");
    let _device = StandIn::start(&fleet, port, &[]);
    until("r1 is connected again", || fleet.log(HOST).matches("Proxy r1 has reached").count() == 2);
    assert!(!fleet.log(HOST).contains("lab123"));
}
