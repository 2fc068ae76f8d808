//! The native TLS link.
