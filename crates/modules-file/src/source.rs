//! Where contents come from: `salt://`, a path on this machine, or the web.

pub mod checksum;
pub mod signature;
pub mod template;
pub mod web;
pub mod whole;

use std::path::PathBuf;

use brine_host::{Links, metadata};
use brine_runtime::prelude::*;
use brine_text::path;

use self::checksum::{Checksum, Names};
use self::signature::Signature;
use self::web::Policy;
use crate::content::Content;
use crate::permissions::Mode;

#[derive(Clone)]
pub enum Location {
    Served { saltenv: Str, path: String },
    Local(PathBuf),
    Web,
}

#[derive(Clone)]
pub struct Source {
    /// As the user wrote it.
    pub url: Str,
    pub location: Location,
}

pub struct Fetched {
    pub content: Content,
    /// That of the original, where it has one.
    pub mode: Option<Mode>,
    /// The entity tag of a fresh download.
    pub tag: Option<String>,
}

impl Source {
    pub fn parse(url: &Str, saltenv: &Str) -> Result<Self> {
        let location = match url.split_once("://").filter(|_| !path::is_absolute(url)) {
            Some(("salt", rest)) => {
                let (path, saltenv) = match rest.rsplit_once("?saltenv=") {
                    Some((path, saltenv)) => (path, saltenv.into()),
                    None => (rest.split("?env=").next().unwrap_or(rest), saltenv.clone()),
                };
                Location::Served { saltenv, path: path.trim_start_matches(['/', '|']).into() }
            }
            Some(("file", path)) => Location::Local(path.into()),
            Some(("http" | "https", _)) => Location::Web,
            Some((scheme, _)) => {
                let error = Error::new(ErrorKind::Invocation, format!("Cannot fetch {scheme}:// sources"));
                return Err(error.with_hint("use salt://, file://, http://, https:// or a path"));
            }
            None => Location::Local((**url).into()),
        };
        Ok(Self { url: url.clone(), location })
    }

    /// A source whose environment, unless its URL names one, is `saltenv` or else the current one.
    pub fn in_environment(view: &View, url: &str, saltenv: Option<&str>) -> Result<Self> {
        Self::parse(&url.into(), &environment(view, saltenv))
    }

    /// The URL without any password.
    pub fn redacted(&self) -> String {
        brine_http::redact(&self.url)
    }

    pub fn is_web(&self) -> bool {
        matches!(self.location, Location::Web)
    }

    /// `None` if a served or local file does not exist. A download that fails is an error.
    pub fn fetch(&self, view: &View, checksum: Option<&Checksum>, policy: Policy) -> Result<Option<Fetched>> {
        let on_disk = |path, mode| Fetched { content: Content::File(path), mode: Some(mode), tag: None };
        Ok(match &self.location {
            Location::Served { saltenv, path } => view
                .files()
                .fetch(saltenv, path)?
                .map(|file| on_disk(file.local_path, Mode(file.mode & 0o7777))),
            Location::Local(path) => {
                metadata(path, Links::Follow)?.map(|found| on_disk(path.clone(), Mode::of(&found)))
            }
            Location::Web => Some(web::fetch(view, &self.url, checksum, policy)?),
        })
    }

    /// The contents as they are now, with nothing checked against a hash.
    pub fn content(&self, view: &View) -> Result<Option<Content>> {
        Ok(self.fetch(view, None, Policy::default())?.map(|fetched| fetched.content))
    }

    /// What `source_hash` says that this source must hash to. The file server vouches for its own files.
    pub fn checksum(
        &self,
        view: &View,
        source_hash: &Value,
        names: &Names,
        policy: Policy,
        signature: Option<&Signature>,
    ) -> Result<Option<Checksum>> {
        let applies = source_hash.is_true() && !matches!(self.location, Location::Served { .. });
        applies
            .then(|| Checksum::resolve(view, &view.saltenv(), source_hash, names, policy, signature))
            .transpose()
    }

    pub fn unverifiable(&self) -> Error {
        let message = format!(
            "Unable to verify upstream hash of source file {}, please set source_hash or set skip_verify to \
             True",
            self.redacted()
        );
        Error::new(ErrorKind::Invocation, message)
    }

    /// As [`Self::unverifiable`], for the states that name `use_etag` as well.
    pub fn unverifiable_without_tag(&self) -> Error {
        self.unverifiable()
            .reword(ErrorKind::Invocation, |advice| advice.replace(" to True", " or use_etag to True"))
    }

    /// As [`Self::not_found`], for the states that fetch into the cache.
    pub fn not_cached(&self) -> Error {
        let message = format!("Failed to cache {}, check minion log for more information", self.redacted());
        Error::new(ErrorKind::NotFound, message).with_hint(self.not_found().message())
    }

    /// Fetches a source that must exist, and must match `source_hash` if there is one.
    pub fn verified(&self, view: &View, source_hash: &Value, names: &Names) -> Result<Content> {
        let checksum = self.checksum(view, source_hash, names, Policy::default(), None)?;
        let fetched =
            self.fetch(view, checksum.as_ref(), Policy::default())?.ok_or_else(|| self.not_found())?;
        checksum.map_or(Ok(()), |checksum| checksum.verify(&fetched.content, &self.redacted()))?;
        Ok(fetched.content)
    }

    pub fn not_found(&self) -> Error {
        let message = match &self.location {
            Location::Served { saltenv, .. } => {
                format!("Source file {} not found in saltenv '{saltenv}'", self.url)
            }
            Location::Local(path) => format!("Local file source {} does not exist", path.display()),
            Location::Web => format!("Source file '{}' not found", self.redacted()),
        };
        Error::new(ErrorKind::NotFound, message)
    }

    fn exists(&self, view: &View, policy: Policy) -> Result<bool> {
        Ok(match &self.location {
            Location::Served { saltenv, path } => view.files().fetch(saltenv, path)?.is_some(),
            Location::Local(path) => path.is_absolute() && path.exists(),
            Location::Web => web::exists(view, &self.url, policy),
        })
    }
}

/// The environment that a `saltenv` argument means.
pub fn environment(view: &View, saltenv: Option<&str>) -> Str {
    saltenv.filter(|name| !name.is_empty()).map_or_else(|| view.saltenv(), Str::from)
}

/// A source, or a list from which the first that exists is taken, and its hash.
#[derive(Params)]
pub struct SourceArguments {
    #[default(None)]
    pub source: Value,
    #[default("")]
    pub source_hash: Value,
    pub source_hash_name: Option<Str>,
}

impl SourceArguments {
    /// The source to use, with the `source_hash` that goes with it.
    pub fn choose(&self, view: &View, saltenv: &Str, policy: Policy) -> Result<(Source, Value)> {
        let Some(candidates) = self.source.to_vec() else {
            return Ok((Source::parse(&self.source.to_str(), saltenv)?, self.source_hash.clone()));
        };
        for candidate in candidates {
            let with_own_hash = candidate.as_dict().and_then(|pair| pair.pairs().into_iter().next());
            let (url, hash) = with_own_hash.unwrap_or((candidate, Value::None));
            let source = Source::parse(&url.to_str(), saltenv)?;
            if source.exists(view, policy)? {
                return Ok((source, if hash.is_true() { hash } else { self.source_hash.clone() }));
            }
        }
        bail!(Execution, "none of the specified sources were found")
    }
}

/// Tells the file server that a source is about to be fetched.
pub fn expect(view: &View, url: &str) {
    if let Ok(Source { location: Location::Served { saltenv, path }, .. }) =
        Source::in_environment(view, url, None)
    {
        view.files().expect(&saltenv, &path);
    }
}
