//! A minion's files against a master of version 1. The fleet's tests cover the rest.

use std::fs;

use brine_config::{Config, Role};
use brine_protocol::{Bytes, CHUNK_SIZE, MASTER_TOO_OLD, Request};
use brine_text::hash::Algorithm;
use brine_value::dict;

use super::*;

/// Serves one content as `present`.
struct OldMaster {
    content: Vec<u8>,
    refusals: Mutex<usize>,
}

impl Upstream for OldMaster {
    fn ask(&self, request: Request) -> Result<Reply> {
        Ok(match request {
            Request::File { path, .. } => {
                let hash = ContentHash::from_digest(&Algorithm::Sha256.hex(&self.content));
                let info = FileInfo { hash, size: self.content.len() as u64, mode: 0o644 };
                Reply::File { info: (&*path == "present").then_some(info) }
            }
            Request::Chunk { offset, .. } => {
                let chunk = self.content[offset as usize..].chunks(CHUNK_SIZE).next().unwrap_or_default();
                Reply::Chunk { bytes: Bytes(chunk.into()) }
            }
            _ => {
                *self.refusals.lock() += 1;
                Reply::Refused { message: MASTER_TOO_OLD.into() }
            }
        })
    }
}

#[test]
fn a_master_of_version_1_serves_files_of_any_size() {
    let mut random = fastrand::Rng::with_seed(1);
    for size in [0, 1, CHUNK_SIZE, CHUNK_SIZE + 1, 5 * CHUNK_SIZE + 3] {
        let (folder, mut content) = (tempfile::tempdir().unwrap(), vec![0; size]);
        random.fill(&mut content);
        let settings = dict! { "root_dir" => folder.path().to_str().unwrap() };
        let master = Arc::new(OldMaster { content, refusals: Mutex::default() });
        let files = MasterFiles::new(
            master.clone(),
            Cache::new(&Config::from_settings(Role::Minion, &settings).unwrap()),
        );
        files.expect("base", "present");
        assert!(files.fetch("base", "absent").unwrap().is_none());
        assert!(
            fs::read(files.fetch("base", "present").unwrap().unwrap().local_path).unwrap() == master.content
        );
        assert_eq!(*master.refusals.lock(), 1);
    }
}
