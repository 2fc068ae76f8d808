//! Python's `urllib.parse.quote`.

use std::fmt::Write;

/// Percent-encodes a part of a URL. In a query a space is `+`; in a path a slash stays.
pub fn quote(bytes: &[u8], in_query: bool) -> String {
    let mut quoted = String::new();
    for &byte in bytes {
        match byte {
            b' ' if in_query => quoted.push('+'),
            b'/' if !in_query => quoted.push('/'),
            _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => quoted.push(byte.into()),
            _ => _ = write!(quoted, "%{byte:02X}"),
        }
    }
    quoted
}
