//! Reading files, and changing them so that no reader ever sees half of a change.

mod access;
mod attributes;
mod draft;
mod in_place;
mod read;
#[cfg(test)]
mod tests;
mod tree;

pub use access::{Access, Links};
pub use draft::{Draft, temporary_name};
pub use read::{
    describe_kind, expand_home, metadata, open_regular, read_regular, read_start, resolve_links, scratch_file,
};
