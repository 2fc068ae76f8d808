//! The branches and tags of a repository at one moment.

use std::collections::BTreeMap;

use brine_text::hash::Algorithm;
use brine_value::{Result, bail};

/// For `git for-each-ref`.
pub(super) const FORMAT: &str = "--format=%(objecttype)%(*objecttype) %(objectname) %(refname)";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RefType {
    Branch,
    Tag,
    Commit,
}

impl RefType {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "branch" => Self::Branch,
            "tag" => Self::Tag,
            "sha" => Self::Commit,
            _ => bail!(Config, "'{name}' is not one of the ref_types, which are branch, tag and sha"),
        })
    }
}

#[derive(Default)]
pub(crate) struct Refs {
    /// Of all the names and objects.
    pub digest: Vec<u8>,
    branches: BTreeMap<String, String>,
    tags: BTreeMap<String, String>,
}

impl Refs {
    /// Reads lines in [`FORMAT`].
    pub(super) fn parse(listing: &[u8]) -> Self {
        let mut refs = Self { digest: Algorithm::Sha256.digest(listing), ..Self::default() };
        for line in String::from_utf8_lossy(listing).lines() {
            let [kind, object, name] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
            let branch = name.strip_prefix("refs/remotes/").and_then(|rest| rest.split_once('/'));
            match (branch, name.strip_prefix("refs/tags/")) {
                _ if kind.ends_with("blob") => None,
                (Some((_, branch)), _) => refs.branches.insert(branch.into(), object.into()),
                (_, Some(tag)) => refs.tags.insert(tag.into(), object.into()),
                _ => None,
            };
        }
        refs
    }

    pub fn names<'a>(&'a self, kinds: &'a [RefType]) -> impl Iterator<Item = &'a str> {
        kinds.iter().filter_map(|&kind| self.of_kind(kind)).flat_map(BTreeMap::keys).map(String::as_str)
    }

    pub(super) fn object(&self, kind: RefType, name: &str) -> Option<&str> {
        self.of_kind(kind)?.get(name).map(String::as_str)
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &String> {
        self.branches.values().chain(self.tags.values())
    }

    fn of_kind(&self, kind: RefType) -> Option<&BTreeMap<String, String>> {
        match kind {
            RefType::Branch => Some(&self.branches),
            RefType::Tag => Some(&self.tags),
            RefType::Commit => None,
        }
    }
}

/// Whether git could take this for a commit's id, or the start of one.
pub(crate) fn is_commit_id(name: &str) -> bool {
    (4..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
