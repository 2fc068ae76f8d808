//! Ids and typed messages between Brine's processes, and their framing. Nothing here opens a socket.
//!
//! Messages are msgpack with named fields. A reader skips fields that it does not know, so a field with a
//! default can be added where an older reader can do without it. Anything else needs a new version in
//! [`Protocol`], and is sent only to a peer that speaks it.

pub mod client;
pub mod event;
pub mod files;
mod fingerprint;
pub mod frame;
mod hiding;
mod ids;
mod job;
pub mod link;
pub mod login;
mod progress;
pub mod publication;
mod request;
pub mod survey;
pub mod syndic;
mod version;
pub mod worker;

pub use event::Event;
pub use fingerprint::{fingerprint, pem};
pub use ids::{Bytes, ContentHash, Environment, Jid, MinionId, PublicKey, ServedPath};
pub use job::{Batch, BatchSize, Call, Handling, JobOrder, JobOrigin, JobRecord, JobReturn, TargetSpec};
pub use progress::Activity;
pub use request::{CHUNK_SIZE, FileInfo, PillarQuery, Reply, Request};
pub use version::{Greeting, MASTER_TOO_OLD, Protocol, TRANSLATED};
