//! The backends of the file server, and git remotes for files and pillar.
//!
//! Each remote is a bare repository in `cachedir`, which the system's `git` keeps. Files are read from commits,
//! never from a work tree, so a fetch changes nothing that a reader holds.

mod backend;
mod git;
mod gitfs;
mod layers;
mod pillar;
mod survey;
mod updates;

pub use backend::{Backend, configured};
pub use git::{Purpose, Remote};
pub use layers::Layers;
pub use pillar::{PillarRemotes, PillarTree};
pub use survey::{Survey, SurveyedTree};
pub use updates::{keep_updated, served_remotes, update_all};
