//! Starts, stops and commands unmodified Salt daemons, on the same folders that Brine's use.

use std::collections::HashMap;
use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use brine_text::shell;
use brine_value::Value;
use rustix::process::{Pid, Signal, kill_process_group};

use super::rig::{Fleet, MASTER, Ran, finish, parse, until};

/// These lie in `master.d` and `minion.d`, and make Salt small and quick to try again.
const LIGHT_MASTER: &str = "worker_threads: 3\nenable_fqdns_grains: False\n";
const LIGHT_MINION: &str = "enable_fqdns_grains: False\nenable_gpu_grains: False\nacceptance_wait_time: 1\n\
    random_reauth_delay: 1\nrecon_default: 100\nrecon_max: 500\nauth_timeout: 15\nmaster_tries: -1\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Salt {
    V3006,
    V3008,
}

impl Salt {
    pub fn release(self) -> &'static str {
        match self {
            Self::V3006 => "3006",
            Self::V3008 => "3008",
        }
    }

    /// `$BRINE_SALT_3006` or `$BRINE_SALT_3008` names another virtual environment to try in its place.
    fn program(self, name: &str) -> PathBuf {
        let usual = || std::env::home_dir().unwrap().join(format!(".cache/brine/salt-{}", self.release()));
        let home = std::env::var_os(format!("BRINE_SALT_{}", self.release())).map_or_else(usual, Into::into);
        let program = home.join("bin").join(name);
        assert!(program.exists(), "{} is missing: run scripts/install-pythons", program.display());
        program
    }
}

/// Below the range from which the kernel hands out ports, so that no connection takes it meanwhile.
pub fn free_port() -> u16 {
    let mut candidates = std::iter::repeat_with(|| fastrand::u16(15_000..32_000));
    candidates.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// By node. Each leads a process group, since Salt's daemons are many processes.
#[derive(Default)]
pub struct StockDaemons(HashMap<String, Daemon>);

struct Daemon {
    leader: Child,
    log: PathBuf,
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // It fails only if they have all ended by themselves.
        _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
        self.leader.wait().unwrap();
        if std::thread::panicking() {
            eprintln!(
                "--- {}\n{}",
                self.log.display(),
                std::fs::read_to_string(&self.log).unwrap_or_default()
            );
        }
    }
}

impl Fleet {
    /// As [`Fleet::new`], with Salt's master.
    pub fn under(salt: Salt, settings: &str) -> Self {
        let mut fleet = Self::empty();
        (fleet.port, fleet.publish_port) = (free_port(), free_port());
        fleet.configure_master(settings);
        fleet.start_stock_master(salt);
        fleet
    }

    pub fn start_stock_master(&mut self, salt: Salt) {
        self.write("master/master.d/light.conf", LIGHT_MASTER);
        self.start_stock_as(salt, MASTER, "salt-master");
        until("Salt's master listens", || TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    /// As [`Fleet::add`], with Salt's minions.
    pub fn add_stock(&mut self, minions: &[(Salt, &str, &str)]) {
        for (salt, id, settings) in minions {
            self.configure_minion(id, &format!("id: {id}\n{settings}"));
            self.start_stock(*salt, id);
        }
        minions.iter().for_each(|(_, id, _)| self.await_log(id, "Minion is ready"));
    }

    /// Starts Salt's minion on a node that has been configured.
    pub fn start_stock(&mut self, salt: Salt, node: &str) {
        self.write(&format!("{node}/minion.d/light.conf"), LIGHT_MINION);
        // Salt takes a killed minion for a running one until init has reaped it.
        self.write(&format!("{node}/var/run/process_responsibility_salt-minion.pid"), "{}");
        self.start_stock_as(salt, node, "salt-minion");
    }

    pub fn start_stock_as(&mut self, salt: Salt, node: &str, line: &str) {
        let log = self.path(&format!("{node}.log"));
        let mut command = self.stock_command(salt, node, &format!("{line} -l info"));
        command.process_group(0).stdout(Stdio::null()).stderr(File::create(&log).unwrap());
        assert!(self.stock.0.insert(node.into(), Daemon { leader: command.spawn().unwrap(), log }).is_none());
    }

    /// Kills the daemon with all its processes.
    pub fn stop_stock(&mut self, node: &str) {
        drop(self.stock.0.remove(node).unwrap());
        if node == MASTER {
            until("the master's port is free", || TcpStream::connect(("127.0.0.1", self.port)).is_err());
        }
    }

    /// A line that starts with a program of Salt's environment, such as `salt-key` or `python`. It finds the
    /// node's configuration through `$SALT_CONFIG_DIR`.
    pub fn stock_command(&self, salt: Salt, node: &str, line: &str) -> Command {
        let words = shell::split(&self.expand(line)).unwrap();
        let mut command = Command::new(salt.program(&words[0]));
        command.args(&words[1..]).env("SALT_CONFIG_DIR", self.path(node)).env_remove("SUDO_USER");
        command.env("LEDGER", self.path(&format!("{node}.ledger")));
        // For the inotify beacon.
        command.env("PYTHONPATH", std::env::home_dir().unwrap().join(".cache/brine/pyinotify"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run_stock(&self, salt: Salt, node: &str, line: &str) -> Ran {
        finish(self.stock_command(salt, node, line).spawn().unwrap())
    }

    /// As [`Fleet::salt`], with Salt's own command.
    pub fn stock_salt(&self, salt: Salt, line: &str) -> Value {
        let ran = self.run_stock(salt, MASTER, &format!("salt --static --out=json --timeout 30 {line}"));
        assert_eq!(ran.code, 0, "{line}: {ran:?}");
        parse(&ran.out)
    }
}
