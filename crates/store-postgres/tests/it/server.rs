//! A private PostgreSQL server in a temporary folder, from Debian's package.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Server {
    pub folder: PathBuf,
    port: u16,
    /// It stops the server and removes the folder once its input closes, however the test ends.
    keeper: Child,
}

impl Server {
    /// It listens in its folder, and wherever `settings` say. Over TCP, the user `brine` needs TLS if the server has it,
    /// and the password `hush`. It is not started yet.
    pub fn create(port: u16, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap().keep();
        let keep = "read line; \"$0\" stop --silent --mode immediate --pgdata \"$1/data\"; rm -rf \"$1\"";
        let mut keeper = as_owner(PathBuf::from("sh"), &folder);
        keeper.args(["-c", keep]).args([program("pg_ctl"), folder.clone()]).process_group(0);
        let keeper =
            keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { folder, port, keeper };
        fs::write(server.folder.join("password"), "hush").unwrap();
        server.run(
            "initdb",
            &["--no-sync", "-E", "UTF8", "--locale=C", "-U", "brine", "--pwfile=password", "data"],
        );
        let kind = if settings.contains("ssl = on") { "hostssl" } else { "host" };
        let rules = format!("local all all trust\n{kind} all all all scram-sha-256\n");
        fs::write(server.folder.join("data/pg_hba.conf"), rules).unwrap();
        let mut file = File::options().append(true).open(server.folder.join("data/postgresql.conf")).unwrap();
        let place = format!(
            "port = {port}\nlisten_addresses = ''\nunix_socket_directories = '{}'",
            server.folder.display()
        );
        writeln!(file, "{place}\nfsync = off\nshared_buffers = 16MB\nmax_connections = 200\n{settings}")
            .unwrap();
        server
    }

    pub fn start(&self) {
        self.run("pg_ctl", &["start", "--wait", "--pgdata", "data", "--log", "log"]);
    }

    /// As in a crash.
    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "--mode", "immediate", "--pgdata", "data"]);
    }

    /// By the socket in its folder.
    pub fn url(&self, database: &str) -> String {
        format!("host={} port={} user=brine dbname={database}", self.folder.display(), self.port)
    }

    /// The rows that a statement gives, a line each.
    pub fn sql(&self, database: &str, statement: &str) -> String {
        self.run("psql", &["-XAtq", "-d", &self.url(database), "-c", statement]).trim_end().into()
    }

    /// Runs one of PostgreSQL's programs, or any other by its full path, in the folder and as its owner.
    pub fn run(&self, name: &str, arguments: &[&str]) -> String {
        let ran = as_owner(program(name), &self.folder).args(arguments).output().unwrap();
        let log = || fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        assert!(ran.status.success(), "{name}: {}{}", String::from_utf8_lossy(&ran.stderr), log());
        String::from_utf8(ran.stdout).unwrap()
    }
}

fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").expect("PostgreSQL is missing: run scripts/test");
    let folders = versions.map(|version| version.unwrap().path().join("bin"));
    folders.filter(|folder| folder.join("initdb").exists()).max().unwrap().join(name)
}

fn as_owner(program: PathBuf, folder: &Path) -> Command {
    let mut command = Command::new(program);
    if fs::metadata("/proc/self").unwrap().uid() == 0 {
        chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(folder).stdin(Stdio::null());
    command
}

impl Drop for Server {
    fn drop(&mut self) {
        self.keeper.wait().unwrap();
    }
}
