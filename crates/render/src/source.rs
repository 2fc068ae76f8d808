//! Reading what the user wrote.

use std::path::Path;

use brine_runtime::{Source, Template};
use brine_value::{Error, ErrorKind, Place, Result};

pub(crate) const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The text of a template, with its byte order mark if it has one.
pub(crate) fn read(template: &Template) -> Result<String> {
    match template.source {
        Source::Text(text) => Ok(text.into()),
        Source::File(path) => read_file(template.name, path),
    }
}

/// `name` is the file as the user knows it.
pub(crate) fn read_file(name: &str, path: &Path) -> Result<String> {
    String::from_utf8(brine_host::read_regular(path)?).map_err(|invalid| {
        let (valid, rest) = invalid.as_bytes().split_at(invalid.utf8_error().valid_up_to());
        let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
        let byte = rest.first().copied().unwrap_or_default();
        Error::new(ErrorKind::Render, format!("{name} is not UTF-8 text: it has the byte {byte:#04x}"))
            .at(Place::new(name, line as u32))
            .with_hint("save the file as UTF-8")
    })
}
