//! Whole lines from a source that is still being written.

use std::io::{self, Read};

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 256 << 10;
/// What is left over waits for the next check.
const MAX_BYTES_A_CHECK: usize = 16 << 20;

/// Holds the start of a line whose end has not been written yet.
#[derive(Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    /// Gives `visit` each line that is ready, and says whether the source has no more for the present.
    pub fn read(&mut self, source: &mut dyn Read, mut visit: impl FnMut(&str)) -> io::Result<bool> {
        let (mut chunk, mut total) = ([0; 64 << 10], 0);
        while total < MAX_BYTES_A_CHECK {
            let length = match source.read(&mut chunk) {
                Ok(0) => return Ok(true),
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => break,
                read => read?,
            };
            total += length;
            for piece in chunk[..length].split_inclusive(|&byte| byte == b'\n') {
                self.0.extend(piece.iter().take(MAX_LINE_BYTES - self.0.len()));
                if piece.ends_with(b"\n") {
                    visit(String::from_utf8_lossy(&self.0).trim_end_matches(['\n', '\r']));
                    self.0.clear();
                }
            }
        }
        Ok(false)
    }
}
