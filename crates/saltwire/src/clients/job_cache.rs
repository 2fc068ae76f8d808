//! The files of Salt's `local_cache`, which `LocalClient` reads for itself. Only its own jobs are copied there.

use std::convert::Infallible;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_host::{Access, Host, Links, Writer, private};
use brine_master::off_thread;
use brine_protocol::{Jid, JobReturn, MinionId};
use brine_text::hash::Algorithm;
use brine_value::{Data, Error, Result, bail};
use tokio::time::sleep;

use crate::msgpack;

const PRUNING: Duration = Duration::from_secs(600);
/// It tells the jobs copied here from those that a Salt master left, which are not Brine's to remove.
const MARK: &str = ".brine";

pub(super) struct JobCache {
    root: PathBuf,
    hash: Algorithm,
    /// Zero keeps them for good.
    term: Duration,
}

impl JobCache {
    pub fn new(config: &Config) -> Result<Self> {
        let name = config.text("hash_type").unwrap_or_default();
        let Some(hash) = Algorithm::from_name(&name) else {
            bail!(Config, "The hash_type '{name}' is not known")
        };
        let term = config.seconds("keep_jobs_seconds").unwrap_or_default();
        Ok(Self { root: config.path("cachedir").join("jobs"), hash, term })
    }

    pub async fn keep_load(self: &Arc<Self>, jid: &Jid, load: Data, minions: Data) -> Result<()> {
        let (root, folder) = (self.root.clone(), self.folder(jid));
        off_thread(move || {
            private::create_directory(&root)?;
            write(&folder, &[(MARK, Data::None), (".minions.p", minions), (".load.p", load)])
        })
        .await
    }

    pub async fn keep_return(&self, jid: &Jid, id: &MinionId, result: JobReturn) -> Result<()> {
        let folder = self.folder(jid).join(&**id);
        let codes = [("retcode", result.retcode.into()), ("success", (result.retcode == 0).into())];
        let entry = Data::map([("return", result.value)].into_iter().chain(codes));
        let files: Vec<_> = result
            .outputter
            .map(|name| ("out.p", name.into()))
            .into_iter()
            .chain([("return.p", entry)])
            .collect();
        off_thread(move || write(&folder, &files)).await
    }

    fn folder(&self, jid: &Jid) -> PathBuf {
        let digits = self.hash.hex(&**jid);
        self.root.join(&digits[..2]).join(&digits[2..])
    }

    pub async fn keep_pruned(self: &Arc<Self>) -> Infallible {
        while !self.term.is_zero() {
            sleep(PRUNING.min(self.term)).await;
            let cache = self.clone();
            off_thread(move || cache.prune()).await.unwrap_or_else(|error| log::warn!("{error}"));
        }
        std::future::pending().await
    }

    fn prune(&self) -> Result<()> {
        let inside =
            |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_old = |job: &PathBuf| {
            let made = fs::metadata(job.join(MARK)).and_then(|mark| mark.modified());
            made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > self.term))
        };
        let mut old = inside(self.root.clone()).flat_map(inside).filter(is_old);
        old.try_for_each(|job| Writer::new(&Host::default()).remove(job).map(drop))
    }
}

/// Each file appears whole. None waits for the disk, since the store has the job.
fn write(folder: &Path, files: &[(&str, Data)]) -> Result<()> {
    folder.parent().into_iter().chain([folder]).try_for_each(private::create_directory)?;
    let host = Host::default();
    for (name, data) in files {
        let path = folder.join(name);
        let mut draft = Writer::new(&host).draft(&path, Access::PRIVATE_FILE, Links::Keep)?;
        let written = std::io::Write::write_all(&mut draft, &msgpack::pack(data));
        written.map_err(|cause| Error::io(format_args!("write {}", path.display()), cause))?;
        draft.commit_unsynced()?;
    }
    Ok(())
}
