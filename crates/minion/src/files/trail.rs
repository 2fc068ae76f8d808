//! The files that a job used, in order, kept for the next job that starts with the same file.
//!
//! A trail only says what to ask for early. So one that is damaged, or cannot be written, costs round trips
//! and nothing else. Each line is a hash (none for an absent file), an environment and a path, between tabs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use brine_protocol::ContentHash;
use brine_text::hash::Algorithm;

use super::{Place, place};
use crate::cache::{Cache, mark_used};

pub(super) struct Trail {
    path: PathBuf,
    former: String,
    progress: Progress,
}

enum Progress {
    /// The job has so far used what these many bytes of the former trail list, so nothing is written.
    Following(usize),
    Writing(File),
    Failed,
}

impl Trail {
    pub fn starting_at((saltenv, path): &Place, cache: &Cache) -> Self {
        let name = format!("trail-{}", Algorithm::Sha256.hex(format!("{saltenv}\t{path}")));
        let path = cache.root().join(name);
        let former = fs::read_to_string(&path).inspect(|_| mark_used(&path)).unwrap_or_default();
        Self { path, former, progress: Progress::Following(0) }
    }

    pub fn former_steps(&self) -> impl Iterator<Item = (Place, Option<ContentHash>)> {
        self.former.lines().filter_map(|line| {
            let (hash, rest) = line.split_once('\t')?;
            let (saltenv, path) = rest.split_once('\t')?;
            Some((place(saltenv, path)?, ContentHash::new(hash).ok()))
        })
    }

    pub fn step(&mut self, (saltenv, path): &Place, hash: Option<&ContentHash>) {
        let line = format!("{}\t{saltenv}\t{path}\n", hash.map_or("", |hash| &**hash));
        if let Err(cause) = self.add(&line) {
            log::debug!("Cannot write {}: {cause}", self.path.display());
            self.progress = Progress::Failed;
        }
    }

    fn add(&mut self, line: &str) -> io::Result<()> {
        match &mut self.progress {
            Progress::Following(length) if self.former[*length..].starts_with(line) => *length += line.len(),
            Progress::Following(length) => {
                let so_far = [&self.former[..*length], line].concat();
                if let Some(folder) = self.path.parent() {
                    brine_host::private::create_directory(folder)
                        .map_err(|it| io::Error::other(it.to_string()))?;
                }
                // Another job may be writing its own, so this one takes a new file.
                drop(fs::remove_file(&self.path));
                let mut file = File::options().write(true).create_new(true).mode(0o600).open(&self.path)?;
                file.write_all(so_far.as_bytes())?;
                self.progress = Progress::Writing(file);
            }
            Progress::Writing(file) => file.write_all(line.as_bytes())?,
            Progress::Failed => {}
        }
        Ok(())
    }
}
