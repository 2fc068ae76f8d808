//! Python's `base64`.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use brine_value::{Error, ErrorKind, Result, bail};

const ENGINE: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The bytes that fill one 76-character line of MIME.
const LINE_BYTES: usize = 57;

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    ENGINE.encode(bytes)
}

/// Python's `encodebytes`: lines of 76 characters, each ending in a newline.
pub fn encode_lines(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().chunks(LINE_BYTES).map(|line| encode(line) + "\n").collect()
}

/// Python's `b64decode`: characters outside the alphabet are skipped, and full padding ends the data.
pub fn decode(text: impl AsRef<[u8]>) -> Result<Vec<u8>> {
    let mut digits = Vec::new();
    let mut padding = 0;
    for &byte in text.as_ref() {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/') {
            digits.push(byte);
            padding = 0;
        } else if byte == b'=' && digits.len() % 4 >= 2 {
            padding += 1;
            if (digits.len() + padding).is_multiple_of(4) {
                break;
            }
        }
    }
    match (digits.len() % 4, (digits.len() + padding) % 4) {
        (_, 0) => ENGINE.decode(digits).map_err(|cause| Error::new(ErrorKind::Value, cause.to_string())),
        (1, _) => bail!(
            Value,
            "Invalid base64-encoded string: number of data characters ({}) cannot be 1 more than a multiple of 4",
            digits.len()
        ),
        _ => bail!(Value, "Incorrect padding"),
    }
}
