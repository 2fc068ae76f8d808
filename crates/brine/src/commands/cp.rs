//! `salt-cp`: copies files to minions, as the arguments of jobs.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use brine_config::Config;
use brine_host::{open_regular, read_regular};
use brine_link::local::Client;
use brine_protocol::client::{Answer, Command};
use brine_protocol::{CHUNK_SIZE, Call, TargetSpec};
use brine_text::{base64, codec, path};
use brine_value::{Args, Data, Dict, Error, Result, Str, Value, args, bail};
use clap::Parser;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::exec::user_name;
use crate::cli::{self, ConfigFlags, Invocation, LogFlags, OutputFlags, Printer, TargetFlags};

/// Salt's exit status for a source that does not exist.
const NO_SOURCE: u8 = 42;

/// Copies files to the minions that a target matches.
#[derive(Parser)]
struct Flags {
    /// The minions: a glob on their ids, unless a flag says otherwise
    target: String,
    /// Files on this machine
    #[arg(required = true)]
    sources: Vec<PathBuf>,
    /// A file or a folder on the minions
    dest: String,

    #[command(flatten)]
    config: ConfigFlags,
    /// Send in chunks, which allows large files and folders, and keeps modes
    #[arg(short = 'C', long)]
    chunked: bool,
    /// Do not gzip the chunks
    #[arg(short, long)]
    no_compression: bool,
    /// Seconds to wait for a minion that disconnects [default: 5]
    #[arg(short, long, value_name = "SECONDS")]
    timeout: Option<u64>,

    #[command(flatten)]
    kind: TargetFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    log: LogFlags,
}

/// What each target returned, with `False` for one that did not.
type Returns = BTreeMap<Str, Value>;

/// A file or an empty folder, and where it goes.
type Item = (PathBuf, String);

struct Copier {
    flags: Flags,
    config: Config,
}

pub fn run(invocation: Invocation) -> Result<ExitCode> {
    let flags: Flags = invocation.parse_refusing(&["--hosts -H", "--range -R"])?;
    let config = flags.config.load_as_client()?;
    flags.log.start_quietly(&config);
    let (printer, mut sources) = (Printer::new(&flags.output, &config)?, Vec::new());
    for written in &flags.sources {
        let Ok(source) = fs::canonicalize(written) else {
            cli::complain(format_args!("{} does not exist", written.display()));
            return Ok(NO_SOURCE.into());
        };
        if source.is_dir() && !flags.chunked {
            let advice =
                "only files are supported in non-chunked mode. Use \"--chunked\" command line argument.";
            cli::say(format_args!("{} is a directory, {advice}", source.display()));
            return Ok(ExitCode::FAILURE);
        }
        sources.push(source);
    }
    let copier = Copier { flags, config };
    let returns =
        if copier.flags.chunked { copier.in_chunks(&sources)? } else { copier.at_once(&sources)? };
    if returns.is_empty() {
        cli::say("No minions matched the target. No command was sent, no jid was assigned.");
    }
    printer.print(&Dict::from_iter(returns).into(), None).map(|()| ExitCode::SUCCESS)
}

impl Copier {
    fn at_once(&self, sources: &[PathBuf]) -> Result<Returns> {
        let files = Dict::new();
        for source in sources {
            files.insert(source.clone(), codec::text_or_bytes(read_regular(source)?));
        }
        self.publish(self.target(), "cp.recv", args![files, &self.flags.dest])
    }

    fn in_chunks(&self, sources: &[PathBuf]) -> Result<Returns> {
        let (dest, mut items) = (&self.flags.dest, Vec::new());
        for source in sources {
            let is_only_file = sources.len() == 1 && !source.is_dir() && !dest.ends_with('/');
            let remote = if is_only_file { dest.clone() } else { beneath(dest, source) };
            collect((source.clone(), remote), &mut Vec::new(), &mut items)?;
        }
        let mut report: BTreeMap<Str, Dict> = BTreeMap::new();
        for (local, remote) in items {
            let returns = match local.is_dir() {
                true => self.publish(self.target(), "cp.recv_chunked", args![&remote, Value::None])?,
                false => self.send_file(&local, &remote)?,
            };
            returns.into_iter().for_each(|(id, value)| report.entry(id).or_default().insert(&remote, value));
        }
        Ok(report.into_iter().map(|(id, files)| (id, files.into())).collect())
    }

    /// Each chunk goes only to the minions that took all the earlier ones, so that no copy has a gap.
    fn send_file(&self, local: &Path, remote: &str) -> Result<Returns> {
        let ((file, metadata), mut returns) = (open_regular(local)?, Returns::new());
        let unreadable = |cause| Error::io(format_args!("read {}", local.display()), cause);
        let (mut target, compresses) = (self.target(), !self.flags.no_compression);
        loop {
            let (mut chunk, is_first) = (Vec::new(), returns.is_empty());
            if (&file).take(CHUNK_SIZE as u64).read_to_end(&mut chunk).map_err(unreadable)? == 0 && !is_first
            {
                return Ok(returns);
            }
            let chunk = base64::encode(if compresses { gzip(&chunk).map_err(unreadable)? } else { chunk });
            let args = args![remote, chunk, !is_first, compresses, i64::from(metadata.mode() & 0o7777)];
            let mut latest = self.publish(target, "cp.recv_chunked", args)?;
            returns.values_mut().filter(|value| is_success(value)).for_each(|value| *value = false.into());
            returns.append(&mut latest);
            let ids: Vec<_> =
                returns.iter().filter(|(_, value)| is_success(value)).map(|(id, _)| id.clone()).collect();
            if ids.is_empty() {
                return Ok(returns);
            }
            target = TargetSpec { kind: "list".into(), expression: Data::list(ids), delimiter: ":".into() };
        }
    }

    fn publish(&self, target: TargetSpec, function: &str, args: Args) -> Result<Returns> {
        let patience = self.flags.timeout.or_else(|| self.config.seconds("timeout").map(|it| it.as_secs()));
        let command =
            Command::Publish { target, call: Call::new(function, &args)?, user: user_name(), patience };
        let (mut client, mut returns) = (Client::send(&self.config, &command)?, Returns::new());
        while let Some(answer) = client.next_answer()? {
            match answer {
                Answer::Return { id, result, .. } => returns.insert(id.to_str(), result.value.thaw()),
                Answer::Missing { id, .. } => returns.insert(id.to_str(), false.into()),
                _ => None,
            };
        }
        Ok(returns)
    }

    fn target(&self) -> TargetSpec {
        let Flags { target, kind, .. } = &self.flags;
        let ids = target.split([',', ' ']).filter(|id| !id.is_empty());
        kind.spec(if kind.list { Data::list(ids) } else { target.as_str().into() }, &[])
    }
}

fn is_success(value: &Value) -> bool {
    matches!(value, Value::Bool(true))
}

fn beneath(folder: &str, local: &Path) -> String {
    path::join(folder, &local.file_name().unwrap_or_default().to_string_lossy())
}

/// Adds the files and empty folders at or beneath an item. `ancestors` are the real folders on the way to it.
fn collect((local, remote): Item, ancestors: &mut Vec<PathBuf>, items: &mut Vec<Item>) -> Result<()> {
    let unreadable = |cause| Error::io(format_args!("read {}", local.display()), cause);
    let (real, mut entries) = (fs::canonicalize(&local).map_err(unreadable)?, Vec::new());
    if ancestors.contains(&real) {
        bail!(Invocation, "{} is a link to a folder that holds it", local.display());
    }
    if real.is_dir() {
        let listed = fs::read_dir(&local).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        entries = listed.map_err(unreadable)?;
        entries.sort();
    }
    if entries.is_empty() {
        items.push((local, remote.clone()));
    }
    ancestors.push(real);
    entries.into_iter().try_for_each(|entry: PathBuf| {
        collect((entry.clone(), beneath(&remote, &entry)), ancestors, items)
    })?;
    ancestors.pop();
    Ok(())
}

fn gzip(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish())
}
