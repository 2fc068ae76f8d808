//! Contents from a `source`: chosen, fetched, checked against their hash and rendered.

use std::path::{Path, PathBuf};

use brine_runtime::prelude::*;
use brine_text::{path, suggest};

use super::{Arguments, reused};
use crate::content::Content;
use crate::permissions::Mode;
use crate::source::checksum::{Checksum, Names};
use crate::source::web::{self, Policy};
use crate::source::{Fetched, Location, Source, template};
use crate::states::{accumulated, await_file};

const UNABLE: &str = "Unable to manage file: ";

#[derive(Default)]
pub struct Supply {
    /// `None` leaves the contents of an existing file alone.
    pub content: Option<Content>,
    pub mode: Option<Mode>,
    pub origin: Origin,
}

#[derive(Default)]
pub enum Origin {
    #[default]
    Inline,
    Source,
    /// The contents are a download, which is kept in the cache or dropped from it once it is installed.
    Download {
        url: Str,
        tag: Option<String>,
        keep: bool,
    },
}

impl Origin {
    pub fn update_cache(&self, context: &Context, content: &Content) -> Result<()> {
        match self {
            Self::Download { url, tag, keep: true } => {
                web::keep(context, url, content, tag.as_deref()).map(drop)
            }
            Self::Download { url, .. } => web::forget(context, url),
            _ => Ok(()),
        }
    }
}

/// Why there are no contents. Salt leads some causes with a phrase in real runs only.
pub enum Refusal {
    Plain(Error),
    LedInRealRuns(Error),
    MissingLocalFile(PathBuf, Error),
}

impl Refusal {
    pub fn into_plan(self, view: &View) -> Plan {
        match self {
            Self::Plain(error) => Plan::failed(error.to_string()),
            Self::LedInRealRuns(error) => {
                Plan::failed(format!("{UNABLE}{error}")).in_dry_run(error.to_string())
            }
            Self::MissingLocalFile(path, error) => match await_file(view, path, format!("{UNABLE}{error}")) {
                failed @ Plan::Settled { .. } => failed.in_dry_run(error.to_string()),
                pending => pending,
            },
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Plain(led(error))
    }
}

fn led(error: Error) -> Error {
    error.reword(ErrorKind::Execution, |cause| format!("{UNABLE}{cause}"))
}

pub fn from_source(
    view: &View,
    name: &str,
    arguments: &Arguments,
    variables: Dict,
) -> Result<Supply, Refusal> {
    let Arguments { skip_verify, verify_ssl, use_etag, .. } = *arguments;
    let policy = Policy { verify_ssl, trust_cache: skip_verify, use_etag };
    let (source, source_hash) = arguments.source.choose(view, &view.saltenv(), policy)?;
    let names = Names {
        source_hash_name: arguments.source.source_hash_name.as_deref(),
        target: name,
        source: &source.url,
    };
    let source_hash = if skip_verify { Value::None } else { source_hash };
    let list_signature = arguments.signers.signature(&arguments.source_hash_sig, &arguments.sig_backend)?;
    let checksum = source.checksum(view, &source_hash, &names, policy, list_signature.as_ref());
    let checksum = checksum.map_err(led).map_err(Refusal::LedInRealRuns)?;
    if source.is_web() {
        match &checksum {
            None if !skip_verify && !use_etag => return Err(Refusal::LedInRealRuns(source.unverifiable())),
            // The hash shows that there is nothing to download.
            Some(sum)
                if arguments.engine().is_none()
                    && Path::new(name).is_file()
                    && sum.matches(&Content::file(name))? =>
            {
                return Ok(Supply::default());
            }
            _ => {}
        }
    }
    let fetch = || fetch(view, name, &source, checksum.as_ref(), policy);
    // Other renderers, and gpg, want a file.
    let is_plain = !source.is_web() && checksum.is_none() && !arguments.signature.is_true();
    let Fetched { content, mode, tag } = match arguments.engine().as_deref() {
        Some("jinja") if is_plain => reused::template(view, &source, fetch)?,
        _ => fetch()?,
    };
    if let Some(signature) = arguments.signers.signature(&arguments.signature, &arguments.sig_backend)? {
        let failed = |cause: &str| format!("Failed checking new file's signature: {cause}");
        signature
            .verify(view, &content)
            .map_err(|error| Refusal::Plain(error.reword(ErrorKind::Execution, failed)))?;
    }
    let Some(engine) = arguments.engine() else {
        let download = Origin::Download { url: source.url.clone(), tag, keep: arguments.keep_source };
        return Ok(Supply {
            content: Some(content),
            mode,
            origin: if source.is_web() { download } else { Origin::Source },
        });
    };
    let all = template_variables(view, name, &source, arguments);
    all.update(&variables);
    Ok(Supply {
        content: Some(template::rendered(view, &engine, &source, content, all)?),
        mode,
        origin: Origin::Source,
    })
}

fn fetch(
    view: &View,
    name: &str,
    source: &Source,
    checksum: Option<&Checksum>,
    policy: Policy,
) -> Result<Fetched, Refusal> {
    let fetched =
        source.fetch(view, checksum, policy).map_err(|error| {
            Refusal::LedInRealRuns(error.reword(ErrorKind::Execution, |cause| {
                format!("Failed to cache {}: {cause}", source.redacted())
            }))
        })?;
    let Some(fetched) = fetched else {
        return Err(match &source.location {
            Location::Local(path) => Refusal::MissingLocalFile(path.clone(), source.not_found()),
            Location::Served { saltenv, path } => {
                Refusal::LedInRealRuns(suggesting(view, saltenv, path, source.not_found()))
            }
            Location::Web => Refusal::LedInRealRuns(source.not_found()),
        });
    };
    let verified = match checksum {
        None => Ok(()),
        Some(checksum) if !Path::new(name).exists() => checksum.verify(&fetched.content, name),
        Some(checksum) => checksum.verify(&fetched.content, &source.redacted()).map_err(|error| {
            error.reword(ErrorKind::Execution, |mismatch| {
                format!(
                    "{mismatch}. If the 'source_hash' value refers to a remote file with multiple possible \
                     matches, then it may be necessary to set 'source_hash_name'."
                )
            })
        }),
    };
    verified.map(|()| fetched).map_err(Refusal::Plain)
}

/// Points to the folder, or the nearby file, that a missing `salt://` source may have meant.
fn suggesting(view: &View, saltenv: &str, wanted: &str, error: Error) -> Error {
    let Ok(nearby) = view.files().list(saltenv, path::dirname(wanted)) else { return error };
    if nearby.directories.iter().any(|folder| folder == wanted.trim_end_matches('/')) {
        return error.with_hint("that is a folder; copy it with file.recurse");
    }
    let with_suffix = |file: &&String| file.strip_prefix(wanted).is_some_and(|rest| rest.starts_with('.'));
    match nearby.files.iter().find(with_suffix).or_else(|| suggest::closest(wanted, &nearby.files)) {
        Some(file) => error.with_hint(format!("did you mean salt://{file}?")),
        None => error,
    }
}

/// A template sees the state's own arguments, those that Salt does not know among them.
fn template_variables(view: &View, name: &str, source: &Source, arguments: &Arguments) -> Dict {
    let variables = dict! {
        "name" => name,
        "source" => &source.url,
        "user" => &arguments.ownership.user,
        "group" => &arguments.ownership.group,
        "mode" => arguments.exact_mode(),
        "attrs" => arguments.attrs.clone(),
    };
    variables.update(&arguments.kwargs.0);
    if arguments.owner.is_given() {
        variables.insert("owner", &arguments.owner);
    }
    if let Some(accumulator) = accumulated::for_template(view, name) {
        variables.insert("accumulator", accumulator);
    }
    variables
}
