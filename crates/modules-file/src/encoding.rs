//! The `encoding` arguments.

use brine_runtime::prelude::*;
use brine_text::codec::Codec;

/// The codec that an `encoding` argument names, if it names one.
pub fn codec(encoding: &Option<Str>) -> Result<Option<Codec>> {
    encoding.as_deref().filter(|name| !name.is_empty()).map(Codec::from_name).transpose()
}

/// How text becomes the bytes of a file.
#[derive(Params)]
pub struct Output {
    pub encoding: Option<Str>,
    #[default("strict")]
    encoding_errors: Str,
}

impl Output {
    pub fn encode(&self, text: String) -> Result<Vec<u8>> {
        match codec(&self.encoding)? {
            Some(codec) => codec.encode(&text, &self.encoding_errors),
            None => Ok(text.into_bytes()),
        }
    }

    pub fn decode(&self, bytes: &[u8]) -> Result<String> {
        codec(&self.encoding)?.unwrap_or(Codec::Utf8Signed).decode(bytes, "strict")
    }
}
