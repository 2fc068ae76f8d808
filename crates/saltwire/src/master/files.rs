//! Salt's file requests, and the files that its minions push.

use std::collections::VecDeque;
use std::io::Write;

use aws_lc_rs::digest;
use brine_master::off_thread;
use brine_protocol::files::Upload;
use brine_protocol::{Bytes, ContentHash, Environment, FileInfo, Reply, Request, ServedPath};
use brine_text::hash::to_hex;
use brine_value::{Data, Error, Result, bail};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::Service;
use super::load::Load;
use super::session::Session;
use crate::msgpack::binary;

const READING: [&str; 10] = [
    "_dir_list",
    "_file_envs",
    "_file_find",
    "_file_hash",
    "_file_hash_and_stat",
    "_file_list",
    "_file_list_emptydirs",
    "_master_opts",
    "_serve_file",
    "_symlink_list",
];
const REGULAR_FILE: i64 = 0o100_000;
const MAX_PUSHES: usize = 16;

/// The files that one minion is in the middle of pushing, oldest first.
#[derive(Default)]
pub(super) struct Pushes(VecDeque<Push>);

struct Push {
    path: ServedPath,
    received: u64,
    hasher: digest::Context,
}

/// Whether a command only reads what every minion may read.
pub(super) fn is_reading(command: &str) -> bool {
    READING.contains(&command)
}

impl Service {
    pub(super) async fn read_files(&self, session: &Session, load: &Load) -> Result<Data> {
        match load.command() {
            "_file_envs" => self.environments(session).await.map(Data::list),
            "_master_opts" => self.state_settings(session).await,
            "_serve_file" => self.serve_file(session, load).await,
            "_file_find" | "_file_hash" | "_file_hash_and_stat" => self.describe_file(session, load).await,
            _ => self.list_files(session, load).await,
        }
    }

    async fn environments(&self, session: &Session) -> Result<Vec<String>> {
        match self.ask(session, Request::Environments {}).await {
            Reply::Environments { names } => Ok(names),
            other => other.unexpected(),
        }
    }

    async fn state_settings(&self, session: &Session) -> Result<Data> {
        let settings = match self.ask(session, Request::Settings {}).await {
            Reply::Settings { settings } => settings,
            other => return other.unexpected(),
        };
        let roots = self.environments(session).await?.into_iter().map(|name| (name, Data::List([].into())));
        let settings = settings.as_map().unwrap_or_default().iter().cloned();
        Ok(Data::map(settings.chain([("file_roots".into(), Data::map(roots))])))
    }

    async fn list_files(&self, session: &Session, load: &Load) -> Result<Data> {
        let prefix = ServedPath::new(load.text("prefix").unwrap_or_default().trim_matches('/'));
        let listing = match (load.environment("saltenv"), prefix) {
            (Ok(Some(saltenv)), Ok(prefix)) => self.ask(session, Request::Listing { saltenv, prefix }).await,
            _ if load.command() == "_symlink_list" => return Ok(super::commands::nothing()),
            _ => return Ok(Data::List([].into())),
        };
        let Reply::Listing { files, directories, empty_directories, symlinks } = listing else {
            return listing.unexpected();
        };
        Ok(match load.command() {
            "_file_list" => Data::list(files),
            "_dir_list" => Data::list(directories),
            "_file_list_emptydirs" => Data::list(empty_directories),
            _ => Data::map(symlinks),
        })
    }

    async fn describe_file(&self, session: &Session, load: &Load) -> Result<Data> {
        let found = match locate(load) {
            Some((saltenv, path)) => {
                match self.ask(session, Request::File { saltenv, path: path.clone() }).await {
                    Reply::File { info } => info.map(|info| (path, info)),
                    other => return other.unexpected(),
                }
            }
            None => None,
        };
        Ok(match (load.command(), found) {
            ("_file_hash", Some((_, info))) => hash(&info),
            ("_file_hash", None) => "".into(),
            ("_file_find", Some((path, info))) => {
                let path = Data::from(path.to_str());
                Data::map([
                    ("path", path.clone()),
                    ("rel", path),
                    ("stat", stat(&info)),
                    ("back", "roots".into()),
                ])
            }
            ("_file_find", None) => Data::map([("path", ""), ("rel", "")]),
            (_, Some((_, info))) => Data::list([hash(&info), stat(&info)]),
            (_, None) => Data::list(["".into(), Data::None]),
        })
    }

    async fn serve_file(&self, session: &Session, load: &Load) -> Result<Data> {
        let (Some((saltenv, path)), Ok(offset)) = (locate(load), load.need("loc", Load::int)?.try_into())
        else {
            return Ok(Data::map([("data", ""), ("dest", "")]));
        };
        let dest = ("dest", Data::from(path.to_str()));
        let bytes = match self.ask(session, Request::Chunk { saltenv, path, offset }).await {
            Reply::Chunk { bytes } => bytes.0,
            other => return other.unexpected(),
        };
        let Some(level) = load.int("gzip").filter(|&level| level > 0 && !bytes.is_empty()) else {
            return Ok(Data::map([("data", Data::Bytes(bytes)), dest]));
        };
        let compress = move || {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level.min(9) as u32));
            let written = encoder.write_all(&bytes).and_then(|()| encoder.finish());
            written.map_err(|cause| Error::io("compress a file", cause))
        };
        Ok(Data::map([("data", binary(off_thread(compress).await?)), dest, ("gzip", level.into())]))
    }

    pub(super) async fn take_push(&self, session: &Session, load: &Load) -> Result<()> {
        let names: Vec<_> = load.list("path").iter().map(Data::to_string).collect();
        let (path, bytes) = (ServedPath::new(&names.join("/"))?, load.need("data", Load::bytes)?);
        let offset = load.need("loc", Load::int)?.max(0) as u64;
        let mut push = session.pushes.lock().resume(&path, offset)?;
        push.hasher.update(bytes);
        push.received += bytes.len() as u64;
        let size = load.need("size", Load::int)?.max(0) as u64;
        let is_last = push.received >= size;
        let hash = is_last.then(|| ContentHash::from_digest(&to_hex(push.hasher.clone().finish().as_ref())));
        let upload = Upload { path, size, offset, bytes: Bytes(bytes.into()), hash };
        self.tell(session, Request::Upload(upload)).await?;
        if !is_last {
            session.pushes.lock().suspend(push);
        }
        Ok(())
    }
}

impl Pushes {
    fn resume(&mut self, path: &ServedPath, offset: u64) -> Result<Push> {
        let earlier =
            self.0.iter().position(|push| push.path == *path).and_then(|index| self.0.remove(index));
        match earlier {
            _ if offset == 0 => {
                Ok(Push { path: path.clone(), received: 0, hasher: digest::Context::new(&digest::SHA256) })
            }
            Some(push) if push.received == offset => Ok(push),
            _ => bail!(
                Execution,
                "A part of {} is out of turn; did the file grow meanwhile?",
                path.escape_debug()
            ),
        }
    }

    fn suspend(&mut self, push: Push) {
        self.0.push_back(push);
        if self.0.len() > MAX_PUSHES {
            self.0.pop_front();
        }
    }
}

/// `None` for a name that no served file can have. A path may end in a query, unless it starts with a bar.
fn locate(load: &Load) -> Option<(Environment, ServedPath)> {
    let given = load.text("path")?;
    let (path, query) =
        given.strip_prefix('|').map(|path| (path, "")).or(given.split_once('?')).unwrap_or((given, ""));
    let saltenv = match query.split('&').find_map(|pair| pair.strip_prefix("saltenv=")) {
        Some(name) => Environment::new(name).ok()?,
        None => load.environment("saltenv").ok()??,
    };
    Some((saltenv, ServedPath::new(path).ok()?))
}

fn hash(info: &FileInfo) -> Data {
    Data::map([("hsum", info.hash.to_str()), ("hash_type", "sha256".into())])
}

/// As Python lists it, with only the mode and the size.
fn stat(info: &FileInfo) -> Data {
    Data::list([REGULAR_FILE | i64::from(info.mode), 0, 0, 1, 0, 0, info.size as i64, 0, 0, 0])
}
