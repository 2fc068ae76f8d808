//! What a daemon serves over HTTP by itself: the metrics and the `webhook` engine. The API shares the set-up
//! of a port and of TLS.

mod exporter;
mod server;
mod webhook;

pub use exporter::Exporter;
pub use server::{acceptor, as_shown, bind};
pub use webhook::WEBHOOK;
