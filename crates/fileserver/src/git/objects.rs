//! Reading a bare repository, and copying its files out as `files/OBJECT/NAME` when they are first needed.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::time::Duration;

use brine_host::{Access, Command, Host, Links, Writer};
use brine_text::path::basename;
use brine_value::{Error, Result, bail};

const KEEP_UNREAD: Duration = Duration::from_secs(7 * 24 * 3600);
/// So few ids fit in the smallest pipe, so they can all be written before any answer is read.
pub(super) const BATCH: usize = 60;
/// A hook that runs `salt-run fileserver.update` has these set for its own repository.
const FOREIGN_VARIABLES: [&str; 7] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];

pub(super) struct Blob {
    pub object: Box<str>,
    pub size: u64,
}

pub(super) struct Objects {
    repository: PathBuf,
    files: PathBuf,
}

impl Objects {
    pub fn new(folder: &Path) -> Self {
        Self { repository: folder.join("repository.git"), files: folder.join("files") }
    }

    pub fn git(&self) -> Command {
        let git = Command::new("git").cwd("/").env("GIT_DIR", &self.repository);
        FOREIGN_VARIABLES.iter().fold(git, Command::env_remove)
    }

    pub fn place_of(&self, path: &str, blob: &Blob) -> PathBuf {
        self.files.join(&*blob.object).join(basename(path))
    }

    /// A copy that a power failure cut short does not count.
    pub fn is_copied(&self, path: &str, blob: &Blob) -> bool {
        fs::metadata(self.place_of(path, blob)).is_ok_and(|copy| copy.len() == blob.size)
    }

    pub fn copy_out(&self, files: &[(&str, &Blob)]) -> Result<()> {
        let (host, blobs) = (Host::default(), Vec::from_iter(files.iter().map(|(_, blob)| *blob)));
        self.read_each(&blobs, &mut |index, content| {
            let (writer, (path, blob)) = (Writer::new(&host), files[index]);
            writer.create_directory(self.files.join(&*blob.object), Access::PRIVATE_DIRECTORY)?;
            let mut draft = writer.draft(self.place_of(path, blob), Access::PRIVATE_FILE, Links::Keep)?;
            if draft.fill(content)? != blob.size {
                bail!(Execution, "git gave only a part of {path}");
            }
            draft.commit_unsynced()
        })
    }

    /// Streams each blob to `take`, with its position.
    pub fn read_each(
        &self,
        blobs: &[&Blob],
        take: &mut dyn FnMut(usize, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let failed = |cause| Error::io(format_args!("read {}", self.repository.display()), cause);
        for (number, batch) in blobs.chunks(BATCH).enumerate() {
            let mut git = self.start_reader(batch).map_err(failed)?;
            let outcome = git.stdout.take().map(BufReader::new).map_or(Ok(()), |mut output| {
                batch.iter().enumerate().try_for_each(|(index, blob)| {
                    let mut heading = String::new();
                    output.read_line(&mut heading).map_err(failed)?;
                    if heading != format!("{} blob {}\n", blob.object, blob.size) {
                        bail!(Execution, "{} lacks the object {}", self.repository.display(), blob.object);
                    }
                    take(number * BATCH + index, &mut (&mut output).take(blob.size))?;
                    output.skip_until(b'\n').map(drop).map_err(failed)
                })
            });
            git.wait().map_err(failed)?;
            outcome?;
        }
        Ok(())
    }

    fn start_reader(&self, blobs: &[&Blob]) -> io::Result<process::Child> {
        let (input, mut ids) = io::pipe()?;
        blobs.iter().try_for_each(|blob| writeln!(ids, "{}", blob.object))?;
        drop(ids);
        let mut git = process::Command::new("git");
        FOREIGN_VARIABLES.iter().for_each(|name| _ = git.env_remove(name));
        git.env("GIT_DIR", &self.repository).args(["cat-file", "--batch"]);
        git.stdin(input).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
    }

    /// Removes the copies that nobody has read for a week. What cannot be removed is tried again next time.
    pub fn prune(&self) {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let is_unread = |entry: fs::DirEntry| {
            let read = entry.metadata().and_then(|metadata| metadata.accessed());
            read.is_ok_and(|read| read.elapsed().is_ok_and(|idle| idle > KEEP_UNREAD))
        };
        for folder in entries(&self.files).map(|entry| entry.path()) {
            if entries(&folder).map(is_unread).reduce(|one, other| one && other) == Some(true) {
                drop(fs::remove_dir_all(folder));
            }
        }
    }
}

/// What a `git` command prints, or its complaint.
pub(super) fn run(git: &Command) -> Result<Vec<u8>> {
    let output = Writer::new(&Host::default()).run(git)?;
    if output.timed_out {
        bail!(Timeout, "git did not finish in time");
    }
    if !output.succeeded() {
        bail!(Execution, "{}", output.stderr_text().split_whitespace().collect::<Vec<_>>().join(" "));
    }
    Ok(output.stdout)
}
