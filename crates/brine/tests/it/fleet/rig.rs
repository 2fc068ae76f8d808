//! Starts and stops daemons, and runs commands against them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use brine_text::shell;
use brine_value::{Value, json};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::stock::StockDaemons;

pub const BRINE: &str = env!("CARGO_BIN_EXE_brine");
pub const MASTER: &str = "master";

/// Long enough for a loaded machine. Only a failing test waits for all of it.
const PATIENCE: Duration = Duration::from_secs(90);

pub fn until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

pub fn parse(text: &str) -> Value {
    json::load(text).unwrap_or_else(|error| panic!("{error} in {text:?}"))
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

/// Each node has a folder named after it, which is its `root_dir` and holds its configuration.
pub struct Fleet {
    daemons: HashMap<String, Child>,
    pub stock: StockDaemons,
    folder: TempDir,
    pub port: u16,
    /// Where Salt's minions subscribe to jobs, or 0 if the master serves none.
    pub publish_port: u16,
}

impl Fleet {
    /// With no master yet.
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { daemons: HashMap::new(), stock: StockDaemons::default(), folder, port: 0, publish_port: 0 }
    }

    /// A master with these further settings, which serves the folders `salt`, `dev` and `pillar`.
    pub fn new(settings: &str) -> Self {
        let mut fleet = Self::empty();
        fleet.configure_master(settings);
        fleet.start_master();
        let log = fleet.log(MASTER);
        let port_after = |text| log.split(text).nth(1)?.lines().next()?.parse().ok();
        fleet.port = port_after("listening on 127.0.0.1:").unwrap();
        fleet.publish_port = port_after("Salt minions on 127.0.0.1:").unwrap_or_default();
        fleet.configure_master(settings);
        fleet
    }

    pub fn configure_master(&self, settings: &str) {
        let roots = "file_roots: {base: [ROOT/salt], dev: [ROOT/dev]}\npillar_roots: {base: [ROOT/pillar]}";
        let ports = format!("ret_port: {}\npublish_port: {}", self.port, self.publish_port);
        let place = format!("root_dir: ROOT/master\ninterface: 127.0.0.1\n{ports}");
        self.write("master/master", &format!("{place}\n{roots}\n{settings}\n"));
    }

    /// A master that accepts every key, and these minions, ready. Each is an id and further settings.
    pub fn of(minions: &[(&str, &str)]) -> Self {
        let mut fleet = Self::new("auto_accept: True\nnodegroups: {second: 'L@b'}");
        fleet.add(minions);
        fleet
    }

    pub fn add(&mut self, minions: &[(&str, &str)]) {
        for (id, settings) in minions {
            self.configure_minion(id, &format!("id: {id}\n{settings}"));
            self.start(id);
        }
        minions.iter().for_each(|(id, _)| self.await_log(id, "Minion is ready"));
    }

    /// Adds a minion that reaches the master through another port.
    pub fn add_behind(&mut self, id: &str, port: u16) {
        self.configure_minion_for(port, id, &format!("id: {id}"));
        self.start(id);
        self.await_log(id, "Minion is ready");
    }

    pub fn configure_minion(&self, node: &str, settings: &str) {
        self.configure_minion_for(self.port, node, settings);
    }

    fn configure_minion_for(&self, port: u16, node: &str, settings: &str) {
        let text = format!("root_dir: ROOT/{node}\nmaster: 127.0.0.1\nmaster_port: {port}\n{settings}\n");
        self.write(&format!("{node}/minion"), &text);
    }

    pub fn start_master(&mut self) {
        self.start(MASTER);
        self.await_log(MASTER, "listening on");
    }

    pub fn start(&mut self, node: &str) {
        self.start_as(node, if node == MASTER { "master" } else { "minion" });
    }

    /// Under umask 0, so that every test also shows that privacy does not rest on it. `$LEDGER` names a file
    /// of the node's own, `NODE.ledger`, for its jobs to write to.
    pub fn start_as(&mut self, node: &str, line: &str) {
        self.start_under(&[], node, line);
    }

    /// Under a command, such as `nsenter`, that goes on to become the daemon.
    pub fn start_under(&mut self, wrapper: &[&str], node: &str, line: &str) {
        let mut command = Command::new("sh");
        command
            .args(["-c", "umask 0; exec \"$@\"", "sh"])
            .args(wrapper)
            .arg(BRINE)
            .args(line.split(' '))
            .args(["-l", "info", "-c"])
            .arg(self.path(node))
            .env("LEDGER", self.path(&format!("{node}.ledger")));
        command.stderr(File::create(self.path(&format!("{node}.log"))).unwrap());
        assert!(self.daemons.insert(node.into(), command.spawn().unwrap()).is_none());
    }

    /// Gives the exit code, unless the signal killed it.
    pub fn stop(&mut self, node: &str, how: Signal) -> Option<i32> {
        let mut daemon = self.daemons.remove(node).unwrap();
        signal(daemon.id(), how);
        daemon.wait().unwrap().code()
    }

    pub fn process_id(&self, node: &str) -> u32 {
        self.daemons[node].id()
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// `ROOT` in the text stands for the fleet's folder.
    pub fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, self.expand(text)).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn log(&self, node: &str) -> String {
        self.read(&format!("{node}.log"))
    }

    pub fn await_log(&self, node: &str, text: &str) {
        until(&format!("{node} logs {text:?}"), || self.log(node).contains(text));
    }

    /// A command line after `brine`, to be run with a node's configuration.
    pub fn command(&self, node: &str, line: &str) -> Command {
        // Tests that were started in the background would pass on an ignored SIGINT.
        let mut command = Command::new("env");
        command.args(["--default-signal=INT", BRINE]);
        command.args(shell::split(&self.expand(line)).unwrap()).arg("-c").arg(self.path(node));
        command.env_remove("SUDO_USER").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run_on(&self, node: &str, line: &str, input: &str) -> Ran {
        let mut child = self.command(node, line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        finish(child)
    }

    pub fn run(&self, line: &str) -> Ran {
        self.run_on(MASTER, line, "")
    }

    /// What a command that must succeed prints.
    pub fn out(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        ran.out
    }

    /// The returns of a job that must succeed.
    pub fn salt(&self, line: &str) -> Value {
        parse(&self.out(&format!("exec --static --out=json {line}")))
    }

    /// Starts a job, and gives its jid.
    pub fn salt_async(&self, line: &str) -> String {
        self.out(&format!("exec --async {line}"))
            .strip_prefix("Executed command with job ID: ")
            .unwrap()
            .trim()
            .into()
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("ROOT", self.folder.path().to_str().unwrap())
    }
}

pub fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { code: output.status.code().unwrap_or(-1), out: text(output.stdout), errors: text(output.stderr) }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        for node in self.daemons.keys().cloned().collect::<Vec<_>>() {
            self.stop(&node, Signal::KILL);
            if std::thread::panicking() {
                eprintln!("--- {node}\n{}", self.log(&node));
            }
        }
    }
}
