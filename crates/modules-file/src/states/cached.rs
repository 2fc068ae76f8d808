//! `file.cached` and `file.not_cached`.

use std::path::{Path, PathBuf};

use brine_host::resolve_links;
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;

use super::await_file;
use crate::content::Content;
use crate::cp::cached::copy_of;
use crate::cp::{configured_algorithm, store_in_cache};
use crate::paths;
use crate::source::checksum::{Checksum, Names};
use crate::source::signature::Signing;
use crate::source::web::{self, Policy};
use crate::source::{Location, Source};

/// Keeps a copy of a `salt://` or web file in the cache, where `cp.is_cached` finds it.
///
/// A web file needs `source_hash`, `skip_verify` or `use_etag`, as in `file.managed`, and without a hash the
/// server is asked on every run. A file of this machine is only checked.
///
///     https://example.com/app-1.2.tgz:
///       file.cached:
///         - source_hash: https://example.com/SHA256SUMS
#[state]
pub fn cached(
    view: &View,
    name: Str,
    #[default("")] source_hash: Value,
    source_hash_name: Option<&str>,
    #[default(false)] skip_verify: bool,
    #[default("base")] saltenv: Str,
    #[default(false)] use_etag: bool,
    #[group] signing: Signing,
) -> Result<Plan> {
    let (source, policy) = (Source::parse(&name, &saltenv)?, Policy { use_etag, ..Policy::default() });
    if source.is_web() && !source_hash.is_true() && !skip_verify && !use_etag {
        return Err(source.unverifiable_without_tag());
    }
    let (names, signature) = (Names { source_hash_name, target: "", source: &name }, signing.of_hashes()?);
    let resolve = || Checksum::resolve(view, &saltenv, &source_hash, &names, policy, signature.as_ref());
    let checksum = (source_hash.is_true() && !skip_verify).then(resolve).transpose()?;
    if let Location::Local(path) = &source.location {
        return check_local(view, &real_path(view, path)?, checksum);
    }
    let algorithm =
        checksum.as_ref().map_or_else(|| configured_algorithm(view), |checksum| checksum.algorithm);
    let path = copy_of(view, &source, &saltenv)?;
    let old_hash = path.is_file().then(|| Content::file(&path).hash(algorithm)).transpose()?;
    CacheEntry { source, saltenv, policy, checksum, algorithm, path, old_hash }.plan(view)
}

fn real_path(view: &View, path: &Path) -> Result<PathBuf> {
    resolve_links(paths::expand(view, &path.to_string_lossy()))
}

fn check_local(view: &View, path: &Path, checksum: Option<Checksum>) -> Result<Plan> {
    if !path.exists() {
        return Ok(await_file(view, path, format!("File {} is not present on the minion", path.display())));
    }
    let present = format!("File {} is present on the minion", path.display());
    let Some(Checksum { algorithm, hex: wanted }) = checksum else { return Ok(Plan::satisfied(present)) };
    Ok(match Content::file(path).hash(algorithm)? {
        hash if hash == wanted => Plan::satisfied(format!("{present} and has hash {hash}")),
        hash => Plan::failed(format!(
            "{present}, but the hash ({hash}) does not match the specified hash ({wanted})"
        )),
    })
}

struct CacheEntry {
    source: Source,
    saltenv: Str,
    policy: Policy,
    checksum: Option<Checksum>,
    algorithm: Algorithm,
    path: PathBuf,
    /// Of the copy that is there.
    old_hash: Option<String>,
}

impl CacheEntry {
    fn plan(self, view: &View) -> Result<Plan> {
        let shown = self.source.redacted();
        let new_hash = match &self.checksum {
            Some(checksum) => Some(checksum.hex.clone()),
            None if self.source.is_web() => None,
            None => Some(
                self.source.content(view)?.ok_or_else(|| self.source.not_cached())?.hash(self.algorithm)?,
            ),
        };
        let reason = match (&self.old_hash, new_hash) {
            (Some(old), Some(new)) if *old == new => {
                return Ok(
                    Plan::satisfied(self.comment()).in_dry_run(format!("File already cached: {shown}"))
                );
            }
            (Some(_), Some(_)) => "Hashes don't match.\n",
            (Some(_), None) => "No hash found. ",
            (None, _) => "",
        };
        let (preview, expected) = (
            Outcome::pending(format!("{reason}File will be cached: {shown}")),
            Expected::File(self.path.clone()),
        );
        Ok(Plan::change(preview, |context| self.fetch(context)).creating([expected]))
    }

    fn comment(&self) -> String {
        match &self.checksum {
            Some(checksum) => {
                format!("File is already cached to {} with hash {}", self.path.display(), checksum.hex)
            }
            None => format!("File is cached to {}", self.path.display()),
        }
    }

    fn fetch(self, context: &Context) -> Result<Outcome> {
        let (context, source) = (&context.with_saltenv(self.saltenv.clone()), &self.source);
        let fetched =
            source.fetch(context, self.checksum.as_ref(), self.policy)?.ok_or_else(|| source.not_cached())?;
        self.checksum
            .iter()
            .try_for_each(|checksum| checksum.verify(&fetched.content, &source.redacted()))?;
        match source.is_web() {
            true => web::keep(context, &source.url, &fetched.content, fetched.tag.as_deref())?,
            false => store_in_cache(context, &fetched.content, self.path.clone())?,
        };
        let (outcome, new_hash) = (Outcome::succeeded(self.comment()), fetched.content.hash(self.algorithm)?);
        if self.old_hash.as_ref() != Some(&new_hash) {
            outcome.changes.insert("hash", dict! { "old" => self.old_hash, "new" => new_hash });
        }
        Ok(outcome)
    }
}

/// Removes the cache's copy of a `salt://` or web file.
///
///     https://example.com/app-1.1.tgz:
///       file.not_cached
#[state]
pub fn not_cached(view: &View, name: Str, #[default("base")] saltenv: Str) -> Result<Plan> {
    let source = Source::parse(&name, &saltenv)?;
    if let Location::Local(path) = &source.location {
        let path = real_path(view, path)?;
        return Ok(Plan::satisfied(format!("File {} is a local path, no action taken", path.display())));
    }
    let path = copy_of(view, &source, &saltenv)?;
    if !path.is_file() && !view.expects(&Expected::File(path.clone())) {
        return Ok(Plan::satisfied(format!("{} is not cached", source.redacted())));
    }
    let changes = dict! { "deleted" => true };
    let preview =
        Outcome::pending(format!("{} would be deleted", path.display())).with_changes(changes.copy());
    Ok(Plan::change(preview, move |context| {
        match source.is_web() {
            true => web::forget(&context.with_saltenv(saltenv), &name)?,
            false => drop(context.writer().remove(&path)?),
        }
        Ok(Outcome::succeeded(format!("{} was deleted", path.display())).with_changes(changes))
    }))
}
