//! The `archive.extracted` state: its arguments, and getting hold of the archive.

use std::path::{Path, PathBuf};

use brine_host::resolve_links;
use brine_modules_file::content::Content;
use brine_modules_file::paths;
use brine_modules_file::permissions::{Owner, Permissions};
use brine_modules_file::source::checksum::{Checksum, Names};
use brine_modules_file::source::signature::Signing;
use brine_modules_file::source::web::{self, Policy};
use brine_modules_file::source::{Location, Source, SourceArguments};
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_text::path;

use super::extraction::{Extraction, Record};
use super::reader::{Archive, Format};
use super::unpack::Trim;

#[derive(Params)]
pub struct Settings {
    #[default(false)]
    pub source_hash_update: bool,
    #[default(false)]
    skip_files_list_verify: bool,
    #[default(false)]
    skip_verify: bool,
    password: Option<String>,
    pub options: Option<String>,
    list_options: Option<String>,
    #[default(false)]
    pub force: bool,
    #[default(false)]
    pub overwrite: bool,
    #[default(false)]
    pub clean: bool,
    #[default(false)]
    pub clean_parent: bool,
    #[group]
    owner: Owner,
    pub if_missing: Option<String>,
    #[default(false)]
    pub trim_output: Trim,
    use_cmd_unzip: Option<bool>,
    #[default(true)]
    pub extract_perms: bool,
    #[default(true)]
    pub enforce_toplevel: bool,
    pub enforce_ownership_on: Option<String>,
    archive_format: Option<String>,
    #[default(false)]
    use_etag: bool,
    #[default(None)]
    signature: Value,
    #[group]
    signing: Signing,
    keep_source: Option<bool>,
    keep: Option<bool>,
}

/// All that is known before the archive has been read.
pub struct Request {
    /// With a final slash.
    pub name: String,
    pub source: Source,
    pub checksum: Option<Checksum>,
    pub format: Format,
    pub permissions: Permissions,
    pub settings: Settings,
}

/// Extracts a tar, zip or rar archive into the folder `name`, unless all its paths are already there. An archive
/// that would write outside that folder is refused, though its links may point anywhere. Rar needs `bsdtar`.
///
/// A web `source` needs `source_hash`, `skip_verify` or `use_etag`. `if_missing` names a path whose presence
/// means that there is nothing to do. `overwrite` extracts every time, and `source_hash_update` whenever the
/// hash has changed. `force` first removes paths of the wrong type, `clean` the archive's top-level paths, and
/// `clean_parent` all of `name`. `enforce_toplevel` demands a single top-level folder. `options` go to the
/// system's `tar` or `unzip`, and `list_options` is a command that decompresses to standard output.
///
///     /opt/app:
///       archive.extracted:
///         - source: salt://app/app-1.2.tar.gz
///         - options: --strip-components=1
///         - enforce_toplevel: False
///         - user: app
#[state(order = "name source! source_hash=None")]
pub fn extracted(
    view: &View,
    name: &str,
    #[group] sources: SourceArguments,
    #[group] settings: Settings,
    kwargs: Keywords,
) -> Result<Plan> {
    for unused in kwargs.0.keys() {
        log::warn!("archive.extracted has no use for the argument '{unused}'");
    }
    if settings.source_hash_update && !sources.source_hash.is_true() {
        log::warn!("The 'source_hash_update' argument is ignored when 'source_hash' is not also specified.");
    }
    crate::or_failure(plan(view, name, &sources, settings))
}

fn plan(view: &View, name: &str, sources: &SourceArguments, settings: Settings) -> Result<Plan> {
    let name = settings.destination(name)?;
    if let Some(path) = settings.if_missing.as_ref().filter(|path| Path::new(path).exists()) {
        return Ok(Plan::satisfied(format!("Path {path} exists")));
    }
    let request = Request::new(view, name, sources, settings)?;
    let shown = request.source.redacted();
    if request.settings.skip_files_list_verify
        && Record::of(view, &request).is_some_and(|record| record.is_kept())
    {
        return Ok(Plan::satisfied(format!(
            "Archive {shown} existing source sum is the same as the expected one and skip_files_list_verify \
             argument was set to True. Extraction is not needed"
        )));
    }
    let unexamined = format!(
        "Archive {shown} would be cached (if necessary) and checked to discover if extraction is needed"
    );
    let is_local = matches!(request.source.location, Location::Local(_));
    let Some(path) = request.copy_at_hand(view)? else {
        let expected = [Expected::Directory(request.name.as_str().into()), Expected::Unknown];
        let action = |context: &Context| Ok(request.fetch_and_extract(context).unwrap_or_else(failure));
        return Ok(Plan::change(Outcome::pending(unexamined), action).creating(expected));
    };
    Ok(match Extraction::plan(view, request, path)? {
        Plan::Change { preview, expected, action, .. } if !is_local && preview.result.is_none() => {
            Plan::change(Outcome::pending(unexamined), action).creating(expected)
        }
        plan => plan,
    })
}

pub fn failure(error: Error) -> Outcome {
    Outcome::failed(error.to_string())
}

impl Settings {
    /// Checks the paths, and gives `name` a final slash.
    fn destination(&self, name: &str) -> Result<String> {
        let folder = format!("{}/", name.trim_end_matches('/'));
        let is_relative = |path: &Option<String>| path.as_ref().is_some_and(|path| !path::is_absolute(path));
        let is_outside =
            |path: &String| !Path::new(&path::normalize(path)).starts_with(path::normalize(name));
        let problem = if self.skip_files_list_verify && self.skip_verify {
            r#"Only one of "skip_files_list_verify" and "skip_verify" can be set to True"#.into()
        } else if !path::is_absolute(name) {
            format!("{name} is not an absolute path")
        } else if Path::new(name.trim_end_matches('/')).is_file() {
            format!("{} exists and is not a directory", name.trim_end_matches('/'))
        } else if is_relative(&self.if_missing) {
            "Value for 'if_missing' is not an absolute path".into()
        } else if is_relative(&self.enforce_ownership_on) {
            "Value for 'enforce_ownership_on' is not an absolute path".into()
        } else if self.enforce_ownership_on.as_ref().is_some_and(is_outside) {
            format!("Value for 'enforce_ownership_on' must be within {folder}")
        } else if self.clean && self.clean_parent {
            "Only one of 'clean' and 'clean_parent' can be set to True".into()
        } else {
            return Ok(folder);
        };
        bail!(Invocation, "{problem}")
    }

    fn permissions(&self, view: &View) -> Result<Permissions> {
        let permissions = Permissions::new(view, self.owner.clone(), None);
        match (permissions.unknown_user(), permissions.unknown_group()) {
            _ if permissions.are_expected(view) => Ok(permissions),
            (Some(user), _) => bail!(Execution, "User {user} does not exist"),
            _ => bail!(Execution, "Group {} does not exist", self.owner.group),
        }
    }

    fn format(&self, source: &Source) -> Result<Format> {
        let guess = Format::guess(source.url.split(['?', '#']).next().unwrap_or_default());
        let format = match self.archive_format.as_ref().map(|name| name.to_lowercase()).as_deref().or(guess) {
            Some(name @ ("tar" | "rar" | "zip")) => Format::from_name(name)?,
            Some(name) => bail!(
                Invocation,
                "Invalid archive_format '{name}'. Either set it to a supported value (tar, rar, zip) or remove \
                 this argument and the archive format will be guessed based on file extension."
            ),
            None => bail!(
                Invocation,
                "Could not guess archive_format from the value of the 'source' argument. Please set this \
                 archive_format to one of the following: tar, rar, zip"
            ),
        };
        let problem = match format {
            Format::Rar if self.uses_tool(format) => {
                "The 'options' argument is only compatible with the following archive formats: tar, zip"
            }
            Format::Rar | Format::Tar if self.password.is_some() => {
                "The 'password' argument is only supported for zip archives"
            }
            Format::Zip if self.options.is_some() && self.use_cmd_unzip == Some(false) => {
                "'use_cmd_unzip' cannot be set to False if CLI options are being specified (via the 'options' \
                 argument). Either remove 'use_cmd_unzip', or set it to True."
            }
            Format::Zip if self.password.is_some() && self.uses_tool(format) => {
                "'password' cannot be used with 'options' or 'use_cmd_unzip', as unzip would show it to every user"
            }
            _ => return Ok(format),
        };
        bail!(Invocation, "{problem}")
    }

    /// Whether the system's `tar` or `unzip` does the extracting.
    pub fn uses_tool(&self, format: Format) -> bool {
        self.options.as_ref().is_some_and(|options| !options.is_empty())
            || format == Format::Zip && self.use_cmd_unzip == Some(true)
    }

    fn policy(&self) -> Policy {
        Policy { use_etag: self.use_etag, ..Policy::default() }
    }
}

impl Request {
    fn new(view: &View, name: String, sources: &SourceArguments, settings: Settings) -> Result<Self> {
        let permissions = settings.permissions(view)?;
        if !sources.source.is_true() {
            bail!(Invocation, "Invalid source \"{}\"", sources.source);
        }
        let (mut source, hash) = sources.choose(view, &view.saltenv(), settings.policy())?;
        if let Location::Local(path) = &source.location {
            let path = PathBuf::from(paths::expand(view, &path.to_string_lossy()));
            if !path.is_file() && !paths::is_expected(view, &path) {
                bail!(NotFound, "Source file '{}' does not exist", path.display());
            }
            source = Source { url: Str::from(&*path.to_string_lossy()), location: Location::Local(path) };
        }
        let format = settings.format(&source)?;
        let names =
            Names { source_hash_name: sources.source_hash_name.as_deref(), target: "", source: &source.url };
        let signature = settings.signing.of_hashes()?;
        let checksum = (hash.is_true() && !settings.skip_verify)
            .then(|| {
                Checksum::resolve(view, &view.saltenv(), &hash, &names, settings.policy(), signature.as_ref())
            })
            .transpose()?;
        Ok(Self { name, source, checksum, format, permissions, settings })
    }

    fn keeps_source(&self) -> bool {
        self.settings.keep_source.or(self.settings.keep).unwrap_or(true)
    }

    /// The archive, if it can be had without a download.
    fn copy_at_hand(&self, view: &View) -> Result<Option<PathBuf>> {
        match &self.source.location {
            Location::Local(path) => path.is_file().then(|| resolve_links(path)).transpose(),
            Location::Served { .. } => {
                Ok(Some(self.source.content(view)?.ok_or_else(|| self.source.not_cached())?.path()?))
            }
            Location::Web => {
                let cached = web::cache_path(view, &self.source.url);
                let Some(checksum) =
                    self.checksum.as_ref().filter(|_| self.keeps_source() && cached.is_file())
                else {
                    return Ok(None);
                };
                Ok(checksum.matches(&Content::file(&cached))?.then_some(cached))
            }
        }
    }

    fn fetch_and_extract(self, context: &Context) -> Result<Outcome> {
        let (url, keeps_source) = (self.source.url.clone(), self.keeps_source());
        if self.checksum.is_none() && !self.settings.skip_verify && !self.settings.use_etag {
            return Err(self.source.unverifiable_without_tag());
        }
        let fetched = self.source.fetch(context, self.checksum.as_ref(), self.settings.policy())?;
        let fetched = fetched.ok_or_else(|| self.source.not_cached())?;
        self.verify_hash(&fetched.content)?;
        let path = web::keep(context, &url, &fetched.content, fetched.tag.as_deref())?;
        let outcome = Extraction::plan(context, self, path).and_then(|plan| plan.apply(context));
        if !keeps_source {
            web::forget(context, &url)?;
        }
        outcome
    }

    pub fn verify_hash(&self, content: &Content) -> Result<()> {
        match &self.checksum {
            Some(checksum) if !checksum.matches(content)? => {
                let (shown, wanted) = (self.source.redacted(), &checksum.hex);
                let message = format!("{shown} does not match the desired source_hash {wanted}");
                let actual = format!("its hash is {}", content.hash(checksum.algorithm)?);
                Err(Error::new(ErrorKind::Execution, message).with_hint(actual))
            }
            _ => Ok(()),
        }
    }

    /// The archive at `path`, once its signature and password are in order.
    pub fn open(&self, view: &View, path: PathBuf) -> Result<Archive> {
        let settings = &self.settings;
        if let Some(signature) = settings.signing.of_file(&settings.signature)? {
            let sentence = |cause: &str| format!("Failed verifying the source file's signature: {cause}");
            let verdict = signature.verify(view, &Content::file(&path));
            verdict.map_err(|error| error.reword(ErrorKind::Execution, sentence))?;
        }
        let (password, decompressor) = (settings.password.clone(), settings.list_options.clone());
        let archive = Archive { path, format: self.format, password, decompressor };
        if archive.password.is_none() && archive.is_encrypted()? {
            bail!(
                Invocation,
                "Archive {} is password-protected, but no password was specified. Please set the 'password' \
                 argument.",
                self.source.redacted()
            );
        }
        Ok(archive)
    }
}
