//! Python's regular expressions, diffs, globs and other text tools.

pub mod base64;
pub mod codec;
pub mod date;
pub mod diff;
pub mod format;
pub mod glob;
pub mod hash;
pub mod html;
pub mod ip;
pub mod latin1;
pub mod lines;
pub mod number;
pub mod path;
pub mod pprint;
pub mod random;
pub mod regex;
pub mod shell;
pub mod size;
pub mod suggest;
pub mod url;
pub mod version;
pub mod wrap;
