//! What each route does.

mod digest;
pub mod events;
pub mod files;
pub mod functions;
pub mod hook;
pub mod sessions;
pub mod stats;
pub mod websocket;
