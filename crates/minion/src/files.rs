//! The master's files, for one job. Each question is asked once, so the job sees one version of each file.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex};

use brine_protocol::{Environment, FileInfo, Reply, Request, ServedPath};
use brine_runtime::{FileServer, Listing, ServedFile};
use brine_text::path::normalize;
use brine_value::{Error, Result, bail};

use crate::cache::Cache;
use crate::{Upstream, lock};

/// How often a file may change on the master while it is being fetched.
const MAX_ATTEMPTS: usize = 3;

type Place = (Environment, ServedPath);

pub(crate) struct MasterFiles {
    master: Arc<dyn Upstream>,
    cache: Cache,
    environments: Mutex<HashMap<(), Vec<String>>>,
    files: Mutex<HashMap<Place, Option<ServedFile>>>,
    listings: Mutex<HashMap<Place, Listing>>,
}

impl MasterFiles {
    pub fn new(master: Arc<dyn Upstream>, cache: Cache) -> Self {
        Self {
            master,
            cache,
            environments: Mutex::default(),
            files: Mutex::default(),
            listings: Mutex::default(),
        }
    }

    fn fetch_afresh(&self, place: &Place) -> Result<Option<ServedFile>> {
        let (saltenv, path) = place;
        for _ in 0..MAX_ATTEMPTS {
            let info =
                match self.master.ask(Request::File { saltenv: saltenv.clone(), path: path.clone() })? {
                    Reply::File { info: Some(info) } => info,
                    Reply::File { info: None } => return Ok(None),
                    other => return other.unexpected(),
                };
            if let Some(local_path) =
                self.cache.get(&info.hash, path, |file| self.download(place, &info, file))?
            {
                return Ok(Some(ServedFile { local_path, mode: info.mode }));
            }
        }
        bail!(Execution, "salt://{path} kept changing on the master while it was being fetched")
    }

    fn download(&self, (saltenv, path): &Place, info: &FileInfo, file: &mut dyn Write) -> Result<()> {
        let mut offset = 0;
        while offset < info.size {
            let bytes = match self.master.ask(Request::Chunk {
                saltenv: saltenv.clone(),
                path: path.clone(),
                offset,
            })? {
                Reply::Chunk { bytes } if bytes.0.is_empty() => break,
                Reply::Chunk { bytes } => bytes.0,
                other => return other.unexpected(),
            };
            file.write_all(&bytes).map_err(|cause| Error::io(format_args!("cache salt://{path}"), cause))?;
            offset += bytes.len() as u64;
        }
        Ok(())
    }

    fn list_afresh(&self, (saltenv, prefix): &Place) -> Result<Listing> {
        match self.master.ask(Request::Listing { saltenv: saltenv.clone(), prefix: prefix.clone() })? {
            Reply::Listing { files, directories, empty_directories, symlinks } => {
                Ok(Listing { files, directories, empty_directories, symlinks })
            }
            other => other.unexpected(),
        }
    }
}

impl FileServer for MasterFiles {
    fn environments(&self) -> Result<Vec<String>> {
        once(&self.environments, (), |()| match self.master.ask(Request::Environments {})? {
            Reply::Environments { names } => Ok(names),
            other => other.unexpected(),
        })
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<ServedFile>> {
        let Some(place) = place(saltenv, &normalize(path)) else { return Ok(None) };
        once(&self.files, place, |place| self.fetch_afresh(place))
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let Some(place) = place(saltenv, prefix.trim_start_matches('/')) else {
            return Ok(Listing::default());
        };
        once(&self.listings, place, |place| self.list_afresh(place))
    }
}

/// `None` where there can be nothing, as beyond the roots.
fn place(saltenv: &str, path: &str) -> Option<Place> {
    Environment::new(saltenv).ok().zip(ServedPath::new(path).ok())
}

/// The lock is held while asking, so that parallel states do not fetch one file twice.
fn once<K: Eq + std::hash::Hash, V: Clone>(
    answers: &Mutex<HashMap<K, V>>,
    question: K,
    ask: impl FnOnce(&K) -> Result<V>,
) -> Result<V> {
    let mut answers = lock(answers);
    if let Some(answer) = answers.get(&question) {
        return Ok(answer.clone());
    }
    let answer = ask(&question)?;
    answers.insert(question, answer.clone());
    Ok(answer)
}
