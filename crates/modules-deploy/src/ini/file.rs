//! An INI file on disk, and setting many of its options at once.

use brine_host::{Access, Links, metadata, read_regular};
use brine_runtime::prelude::*;
use brine_text::codec::Codec;

use super::document::Document;

pub struct IniFile {
    path: String,
    encoding: String,
    original: String,
    pub document: Document,
}

impl IniFile {
    /// A file that does not exist is empty.
    pub fn open(path: &str, separator: &str, encoding: Option<&str>) -> Result<Self> {
        let encoding = encoding.unwrap_or("utf-8");
        let bytes =
            metadata(path, Links::Follow)?.map(|_| read_regular(path)).transpose()?.unwrap_or_default();
        let original = Codec::from_name(encoding)?.decode(&bytes, "strict").map_err(|error| {
            error.reword(ErrorKind::Execution, |cause| {
                format!("Unable to open file '{path}'. Exception: {cause}")
            })
        })?;
        let document = Document::parse(&original, separator);
        Ok(Self { path: path.into(), encoding: encoding.into(), original, document })
    }

    pub fn is_changed(&self) -> bool {
        self.document.text() != self.original
    }

    pub fn save(&self, context: &Context) -> Result<()> {
        if !self.is_changed() {
            return Ok(());
        }
        let bytes = Codec::from_name(&self.encoding)?.encode(&self.document.text(), "strict")?;
        context.writer().replace_file(&self.path, bytes, Access::KEEP)
    }

    /// Sets the options of one section, and returns Salt's account of what changed.
    pub fn update(&mut self, section: &str, options: &Dict, is_spaced: bool) -> Result<Dict> {
        let (is_new, changes) = (!self.document.has_section(section), Dict::new());
        self.document.add_section(section)?;
        for (key, value) in options.pairs() {
            let (key, wanted) = (key.to_str(), as_written(&value));
            let current = self.document.get(section, &key);
            if current.as_ref() != Some(&wanted) {
                self.document.set(section, &key, &wanted, is_spaced)?;
                changes.insert(key, change(current, wanted));
            }
        }
        Ok(if is_new { change(Value::None, self.document.options(section)) } else { changes })
    }
}

/// A value as the file would give it back.
pub fn as_written(value: &Value) -> String {
    value.to_str().trim_start_matches([' ', '\t']).trim_end().into()
}

pub fn change(before: impl Into<Value>, after: impl Into<Value>) -> Dict {
    dict! { "before" => before.into(), "after" => after.into() }
}

/// The options that belong to no section, and the sections.
pub fn partition(sections: &Dict) -> (Dict, Vec<(Str, Dict)>) {
    let (loose, mut named) = (Dict::new(), Vec::new());
    for (key, value) in sections.pairs() {
        match value.as_dict() {
            Some(options) => named.push((key.to_str(), options.clone())),
            None => loose.insert(key, value),
        }
    }
    (loose, named)
}
