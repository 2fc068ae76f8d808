//! One git remote: its settings, its copy on this machine, and the files in a commit.

mod access;
mod mount;
mod objects;
mod refs;
mod remote;
mod repository;
mod settings;
mod tree;

pub(crate) use mount::Mount;
pub(crate) use refs::{Refs, is_commit_id};
pub use remote::Remote;
pub use settings::Purpose;
