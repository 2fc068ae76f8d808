//! Ids and typed messages between Brine's processes, and their framing. Nothing here opens a socket.
//!
//! Messages are msgpack with named fields. A reader skips fields that it does not know, so a field with a
//! default can be added freely; anything else raises the version in [`Protocol`].

pub mod client;
pub mod frame;
mod ids;
mod job;
pub mod link;
mod request;
mod version;
pub mod worker;

pub use ids::{Bytes, ContentHash, Environment, Jid, MinionId, PublicKey, ServedPath};
pub use job::{Call, JobOrder, JobRecord, JobReturn, TargetSpec};
pub use request::{CHUNK_SIZE, FileInfo, PillarQuery, Reply, Request};
pub use version::{Greeting, Protocol};
