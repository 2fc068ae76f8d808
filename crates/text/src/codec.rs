//! Python's `str.encode` and `bytes.decode`, for the Unicode encodings, ASCII and Latin-1.

use std::ops::Range;

use brine_value::{Error, ErrorKind, Result, Value, bail};

use crate::{format, latin1};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Ascii,
    Latin1,
    Utf8,
    /// With a byte order mark.
    Utf8Signed,
    /// With a byte order mark, and little-endian unless the mark says otherwise.
    Utf16,
    Utf16Little,
    Utf16Big,
}

impl Codec {
    pub fn from_name(name: &str) -> Result<Self> {
        Ok(match name.to_ascii_lowercase().replace(['-', '_', ' '], "").as_str() {
            "ascii" | "usascii" => Self::Ascii,
            "latin1" | "latin" | "l1" | "iso88591" => Self::Latin1,
            "utf8" | "u8" | "utf" => Self::Utf8,
            "utf8sig" => Self::Utf8Signed,
            "utf16" => Self::Utf16,
            "utf16le" => Self::Utf16Little,
            "utf16be" => Self::Utf16Big,
            _ => {
                let error = Error::new(ErrorKind::Value, format!("unknown encoding: {name}"));
                return Err(error.with_hint(
                    "Brine knows utf-8, utf-8-sig, utf-16, utf-16-le, utf-16-be, latin-1 and ascii",
                ));
            }
        })
    }

    /// `errors` names what becomes of a character that the encoding lacks: `strict`, `ignore`,
    /// `replace`, `backslashreplace` or `xmlcharrefreplace`.
    pub fn encode(self, text: &str, errors: &str) -> Result<Vec<u8>> {
        let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
            mark.encode_utf16().chain(text.encode_utf16()).flat_map(bytes).collect()
        };
        Ok(match self {
            Self::Ascii => encode_narrow(text, "ascii", 0x80, errors)?,
            Self::Latin1 => encode_narrow(text, "latin-1", 0x100, errors)?,
            Self::Utf8 => text.into(),
            Self::Utf8Signed => [BYTE_ORDER_MARK, text].concat().into(),
            Self::Utf16 => utf16(BYTE_ORDER_MARK, u16::to_le_bytes),
            Self::Utf16Little => utf16("", u16::to_le_bytes),
            Self::Utf16Big => utf16("", u16::to_be_bytes),
        })
    }

    /// `errors` is `strict`, `ignore`, `replace` or `backslashreplace`.
    pub fn decode(self, bytes: &[u8], errors: &str) -> Result<String> {
        let decoder = |name, bytes| Decoder { name, bytes, errors, out: String::new() };
        match (self, bytes) {
            (Self::Latin1, _) => Ok(latin1::decode(bytes)),
            (Self::Ascii, _) => decoder("ascii", bytes).ascii(),
            (Self::Utf8Signed, [0xef, 0xbb, 0xbf, rest @ ..]) | (Self::Utf8 | Self::Utf8Signed, rest) => {
                decoder("utf-8", rest).utf8()
            }
            (Self::Utf16, [0xfe, 0xff, rest @ ..]) | (Self::Utf16Big, rest) => {
                decoder("utf-16-be", rest).utf16(u16::from_be_bytes)
            }
            (Self::Utf16, [0xff, 0xfe, rest @ ..]) | (Self::Utf16 | Self::Utf16Little, rest) => {
                decoder("utf-16-le", rest).utf16(u16::from_le_bytes)
            }
        }
    }
}

/// Text if the bytes are UTF-8, and otherwise the bytes.
pub fn text_or_bytes(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).map_or_else(|invalid| Value::bytes(invalid.into_bytes()), Value::from)
}

/// Salt's rule: the sample holds a NUL, or more than 30% of it is unprintable.
pub fn is_binary(sample: &[u8]) -> bool {
    let is_utf8 = str::from_utf8(sample).err().is_none_or(|error| error.error_len().is_none());
    let is_printable = |byte: u8| match byte {
        b' '..=b'~' | b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => true,
        0x80.. => is_utf8,
        _ => false,
    };
    let unprintable = sample.iter().filter(|&&byte| !is_printable(byte)).count();
    sample.contains(&0) || unprintable * 10 > sample.len() * 3
}

fn encode_narrow(text: &str, name: &str, limit: u32, errors: &str) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(text.len());
    for (position, c) in text.chars().enumerate() {
        match errors {
            _ if u32::from(c) < limit => out.push(c as u8),
            "ignore" => {}
            "replace" => out.push(b'?'),
            "backslashreplace" => out.extend(format::escape_code(c).bytes()),
            "xmlcharrefreplace" => out.extend(format!("&#{};", u32::from(c)).bytes()),
            "strict" | "surrogateescape" => {
                let what = match text.chars().skip(position).take_while(|&c| u32::from(c) >= limit).count() {
                    1 => format!("character '{}' in position {position}", format::escape_code(c)),
                    count => format!("characters in position {position}-{}", position + count - 1),
                };
                bail!(Value, "'{name}' codec can't encode {what}: ordinal not in range({limit})")
            }
            _ => bail!(Value, "unknown error handler name '{errors}'"),
        }
    }
    Ok(out)
}

struct Decoder<'a> {
    name: &'a str,
    bytes: &'a [u8],
    errors: &'a str,
    out: String,
}

impl Decoder<'_> {
    fn ascii(mut self) -> Result<String> {
        for (position, &byte) in self.bytes.iter().enumerate() {
            match byte.is_ascii() {
                true => self.out.push(byte.into()),
                false => self.invalid(position..position + 1, "ordinal not in range(128)")?,
            }
        }
        Ok(self.out)
    }

    fn utf8(mut self) -> Result<String> {
        let mut end = 0;
        for chunk in self.bytes.utf8_chunks() {
            self.out += chunk.valid();
            let start = end + chunk.valid().len();
            end = start + chunk.invalid().len();
            let reason = match chunk.invalid() {
                [] => continue,
                [0xc2..=0xf4, ..] if end == self.bytes.len() => "unexpected end of data",
                [0xc2..=0xf4, ..] => "invalid continuation byte",
                _ => "invalid start byte",
            };
            self.invalid(start..end, reason)?;
        }
        Ok(self.out)
    }

    fn utf16(mut self, unit: fn([u8; 2]) -> u16) -> Result<String> {
        let mut position = 0;
        for decoded in char::decode_utf16(self.bytes.as_chunks().0.iter().copied().map(unit)) {
            match decoded {
                Ok(c) => self.out.push(c),
                Err(_) => self.invalid(position..position + 2, "illegal encoding")?,
            }
            position += 2 * decoded.map_or(1, char::len_utf16);
        }
        if position < self.bytes.len() {
            self.invalid(position..self.bytes.len(), "truncated data")?;
        }
        Ok(self.out)
    }

    fn invalid(&mut self, span: Range<usize>, reason: &str) -> Result<()> {
        let bytes = &self.bytes[span.clone()];
        match self.errors {
            "ignore" => {}
            "replace" => self.out.push(char::REPLACEMENT_CHARACTER),
            "backslashreplace" => self.out.extend(bytes.iter().map(|&byte| format::escape_code(byte.into()))),
            "strict" => {
                let what = match bytes {
                    [byte] => format!("byte {byte:#04x} in position {}", span.start),
                    _ => format!("bytes in position {}-{}", span.start, span.end - 1),
                };
                bail!(Value, "'{}' codec can't decode {what}: {reason}", self.name)
            }
            other => bail!(Value, "unknown error handler name '{other}'"),
        }
        Ok(())
    }
}
