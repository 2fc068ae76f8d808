//! Takes the files that minions push. Each lands whole, beneath its minion's own folder, or not at all.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_host::{Access, Host, Writer, open_regular, private};
use brine_protocol::files::Upload;
use brine_protocol::{MinionId, Reply};
use brine_text::hash::Algorithm;
use brine_value::{Error, Result, bail};

use crate::pool::off_thread;
use crate::{Master, Peer};

const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

impl Master {
    pub(crate) async fn take_upload(&self, peer: &Peer, upload: Upload) -> Result<Reply> {
        if let Some(message) = self.objection_to(&upload) {
            log::warn!("Minion {} may not push {}: {message}", peer.id(), upload.path.escape_debug());
            return Ok(Reply::Refused { message });
        }
        let folder = self.folder_of(peer.id());
        off_thread(move || receive(&folder, &upload)).await.map(|()| Reply::Done {})
    }

    /// Removes all that a minion has pushed, and its cached pillars.
    pub(crate) async fn remove_files_of(&self, id: &MinionId) -> Result<()> {
        let folder = self.folder_of(id);
        off_thread(move || Writer::new(&Host::default()).remove(folder).map(drop)).await?;
        self.pillar_cache.clear(id).await
    }

    fn folder_of(&self, id: &MinionId) -> PathBuf {
        self.node.config.path("cachedir").join("minions").join(&**id)
    }

    fn objection_to(&self, upload: &Upload) -> Option<String> {
        let megabytes = self.node.config.int("file_recv_max_size").unwrap_or_default().max(0) as u64;
        let size = upload.size.max(upload.offset.saturating_add(upload.bytes.0.len() as u64));
        if !self.node.config.flag("file_recv") {
            Some("The master does not have 'file_recv' set to 'True'".into())
        } else if size > megabytes.saturating_mul(1 << 20) {
            Some(format!("file_recv_max_size limit of {megabytes} MB exceeded"))
        } else if upload.path.split('/').any(|part| matches!(part, "" | ".")) {
            Some("The path does not name a file".into())
        } else {
            None
        }
    }
}

/// A part may come twice, if the connection broke before its reply.
fn receive(folder: &Path, upload: &Upload) -> Result<()> {
    let (incoming, target) = (folder.join("incoming"), folder.join("files").join(&*upload.path));
    let partial = incoming.join(Algorithm::Sha256.hex(&*upload.path));
    let is_whole = |path: &Path| upload.hash.as_ref().is_some_and(|hash| has_content(path, hash));
    if upload.offset == 0 {
        private::create_directory(folder)?;
        private::create_directory(&incoming)?;
        remove_abandoned(&incoming);
    } else if !fs::metadata(&partial).is_ok_and(|so_far| so_far.len() >= upload.offset) {
        if is_whole(&target) {
            return Ok(());
        }
        bail!(Execution, "The earlier parts of {} are not on the master", upload.path);
    }
    let outcome = write_part(&partial, upload).and_then(|()| match upload.hash {
        None => Ok(()),
        Some(_) if is_whole(&partial) => publish(&partial, &target),
        Some(_) => bail!(Execution, "{} arrived damaged; was it pushed twice at once?", upload.path),
    });
    outcome.inspect_err(|_| drop(fs::remove_file(&partial)))
}

fn write_part(partial: &Path, upload: &Upload) -> Result<()> {
    let write = || {
        let is_first = upload.offset == 0;
        let file = File::options().write(true).create(true).truncate(is_first).mode(0o600).open(partial)?;
        file.write_all_at(&upload.bytes.0, upload.offset)?;
        if upload.hash.is_some() { file.sync_all() } else { Ok(()) }
    };
    write().map_err(|cause| Error::io(format_args!("store {} on the master", upload.path), cause))
}

fn publish(partial: &Path, target: &Path) -> Result<()> {
    let host = Host::default();
    Writer::new(&host).create_directory(target.parent().unwrap_or(target), Access::PRIVATE_DIRECTORY)?;
    fs::rename(partial, target).map_err(|cause| Error::io(format_args!("write {}", target.display()), cause))
}

fn has_content(path: &Path, hash: &str) -> bool {
    let found = open_regular(path).ok().and_then(|(file, _)| Algorithm::Sha256.hex_of_reader(file).ok());
    found.as_deref() == Some(hash)
}

/// What cannot be removed is tried again at the next push.
fn remove_abandoned(incoming: &Path) {
    for entry in fs::read_dir(incoming).into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|written| written.elapsed().is_ok_and(|idle| idle > ABANDONED_AFTER)) {
            drop(fs::remove_file(entry.path()));
        }
    }
}
