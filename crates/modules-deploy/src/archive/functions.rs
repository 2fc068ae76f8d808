//! The `archive` functions.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use brine_host::Command;
use brine_modules_file::source::template::render_text;
use brine_modules_file::source::{Source, web};
use brine_runtime::prelude::*;
use brine_text::glob;
use brine_toolkit::arguments::CommaList;
use brine_toolkit::tool;

use super::listing::{self, Listing};
use super::reader::{Archive, Format};
use super::unpack::{self, Trim, Unpacker, operand};
use super::{confinement, pack};

pub static FUNCTIONS: Module = Module::new(
    "archive",
    &[&CMD_UNZIP, &CMD_ZIP, &GUNZIP, &GZIP, &IS_ENCRYPTED, &LIST, &RAR, &TAR, &UNRAR, &UNZIP, &ZIP],
);

#[derive(Params)]
struct Retrieval {
    #[default("base")]
    saltenv: String,
    source_hash: Option<String>,
    #[default(false)]
    use_etag: bool,
}

impl Retrieval {
    /// Looks at a local copy of `name`. `clean` then drops it, if it was a download.
    fn inspect<T>(
        self,
        context: &Context,
        name: &str,
        clean: bool,
        look: impl FnOnce(PathBuf) -> Result<T>,
    ) -> Result<T> {
        let cached = context
            .call("cp.cache_file", args![name, self.saltenv, self.source_hash, true, self.use_etag])?;
        let Some(path) = cached.as_str().filter(|path| !path.is_empty()) else {
            bail!(Execution, "Failed to cache {}", brine_http::redact(name));
        };
        let answer = look(path.into());
        if clean && Source::in_environment(context, name, None)?.is_web() {
            web::forget(context, name)?;
        }
        answer
    }
}

/// Lists the paths in a tar, zip or rar archive, which may be a `salt://` or web address. `verbose` groups them by
/// type. `options` is a command that decompresses to standard output, and `clean` drops a download afterwards.
///
///     salt '*' archive.list salt://app/app-1.2.tar.gz
#[function]
fn list(
    context: &Context,
    name: &str,
    archive_format: Option<&str>,
    options: Option<String>,
    strip_components: Option<usize>,
    #[default(false)] clean: bool,
    #[default(false)] verbose: bool,
    #[group] retrieval: Retrieval,
) -> Result<Value> {
    let Some(format) = archive_format.or_else(|| Format::guess(name.split('?').next()?)) else {
        bail!(Execution, "Unable to guess archive format, please pass an 'archive_format' argument.");
    };
    let format = Format::from_name(format)?;
    let read = |path| Archive { path, format, password: None, decompressor: options }.entries(context);
    let entries =
        listing::strip(retrieval.inspect(context, name, clean, read)?, strip_components.unwrap_or(0));
    let listing = Listing::new(&entries, format);
    let mut names: Vec<_> = listing.names().cloned().collect();
    names.sort();
    Ok(if verbose { listing.to_dict().into() } else { names.into() })
}

/// Says whether a zip archive needs a password.
///
///     salt '*' archive.is_encrypted /srv/app.zip
#[function]
fn is_encrypted(
    context: &Context,
    name: &str,
    #[default(false)] clean: bool,
    #[group] retrieval: Retrieval,
) -> Result<bool> {
    retrieval.inspect(context, name, clean, |path| zip_archive(path, None).is_encrypted())
}

fn zip_archive(path: PathBuf, password: Option<String>) -> Archive {
    Archive { path, format: Format::Zip, password, decompressor: None }
}

fn rendered(view: &View, engine: Option<&str>, text: &str) -> Result<String> {
    engine.map_or(Ok(text.into()), |engine| render_text(view, engine, text, Dict::new()))
}

/// How a tool is run.
#[derive(Params)]
struct Run {
    template: Option<String>,
    cwd: Option<String>,
    runas: Option<String>,
}

impl Run {
    fn base(&self) -> &Path {
        Path::new(self.cwd.as_deref().unwrap_or("/"))
    }

    fn path(&self, view: &View, name: &str) -> Result<OsString> {
        Ok(operand(rendered(view, self.template.as_deref(), name)?).into())
    }

    /// Expands patterns, which are relative to `cwd`.
    fn sources(&self, view: &View, CommaList(patterns): CommaList) -> Result<Vec<PathBuf>> {
        let (mut paths, base) = (Vec::new(), self.base());
        for pattern in patterns {
            let pattern = rendered(view, self.template.as_deref(), &pattern)?;
            if !glob::is_pattern(&pattern) {
                paths.push(operand(pattern));
                continue;
            }
            let base = if pattern.starts_with('/') { Path::new("") } else { base };
            let found = glob::expand(base.join(&pattern));
            paths.extend(found.iter().map(|path| operand(path.strip_prefix(base).unwrap_or(path))));
        }
        Ok(paths)
    }

    fn lines(&self, context: &Context, command: Command) -> Result<Vec<String>> {
        let command = self.runas.iter().fold(command.merge_stderr(), Command::user);
        unpack::lines_of(context, &self.cwd.iter().fold(command, Command::cwd))
    }
}

/// Runs `tar` with `options`, whose last letter should be `f`, and returns what it prints. `sources` are the
/// paths or patterns to pack, and `dest` is the folder to unpack into. `template` renders the paths.
///
///     salt '*' archive.tar czf /tmp/etc.tar.gz /etc/hosts,/etc/motd
#[function(order = "options tarfile sources dest cwd")]
fn tar(
    context: &Context,
    options: &str,
    tarfile: &str,
    sources: Option<CommaList>,
    dest: Option<&str>,
    #[group] run: Run,
) -> Result<Vec<String>> {
    if options.is_empty() {
        bail!(Invocation, "Tar options can not be empty");
    }
    let mut command =
        tool::command(context, "tar")?.args(options.split_whitespace()).arg(run.path(context, tarfile)?);
    if let Some(dest) = dest {
        command = command.arg("-C").arg(run.path(context, dest)?);
    }
    run.lines(context, command.args(run.sources(context, sources.unwrap_or_default())?))
}

/// Compresses a file in place with `gzip`.
///
///     salt '*' archive.gzip /var/log/app.log options=-9
#[function(order = "sourcefile template runas options")]
fn gzip(
    context: &Context,
    sourcefile: &str,
    #[group] run: Run,
    options: Option<&str>,
) -> Result<Vec<String>> {
    run.lines(context, tool::command(context, "gzip")?.args(options).arg(run.path(context, sourcefile)?))
}

/// Decompresses a file in place with `gunzip`.
///
///     salt '*' archive.gunzip /var/log/app.log.gz
#[function(order = "gzipfile template runas options")]
fn gunzip(
    context: &Context,
    gzipfile: &str,
    #[group] run: Run,
    options: Option<&str>,
) -> Result<Vec<String>> {
    run.lines(context, tool::command(context, "gunzip")?.args(options).arg(run.path(context, gzipfile)?))
}

/// Packs the paths or patterns in `sources` with the system's `zip`, and returns what it prints.
///
///     salt '*' archive.cmd_zip /tmp/site.zip html cwd=/var/www
#[function]
fn cmd_zip(context: &Context, zip_file: &str, sources: CommaList, #[group] run: Run) -> Result<Vec<String>> {
    let command = tool::command(context, "zip")?.arg("-r").arg(run.path(context, zip_file)?);
    run.lines(context, command.args(run.sources(context, sources)?))
}

/// Packs the paths or patterns in `sources` into a zip archive, and returns the names in it. They are relative
/// to `cwd`. Large archives need no `zip64`.
///
///     salt '*' archive.zip /tmp/site.zip html cwd=/var/www
#[function]
fn zip(
    context: &Context,
    zip_file: &str,
    sources: CommaList,
    #[group] run: Run,
    #[default(false)] _zip64: bool,
) -> Result<Vec<String>> {
    let (sources, base) = (run.sources(context, sources)?, run.base());
    if run.runas.is_some() {
        bail!(Invocation, "'runas' needs the system's zip; use archive.cmd_zip");
    } else if base.is_relative() {
        bail!(Invocation, "cwd must be absolute");
    } else if run.cwd.is_none() && sources.iter().any(|source| source.is_relative()) {
        bail!(Invocation, "Relative paths require the 'cwd' parameter");
    }
    pack::zip(context, &base.join(run.path(context, zip_file)?), base, &sources)
}

/// Packs the paths or patterns in `sources` with the system's `rar`, and returns what it prints.
///
///     salt '*' archive.rar /tmp/site.rar html cwd=/var/www
#[function]
fn rar(context: &Context, rarfile: &str, sources: CommaList, #[group] run: Run) -> Result<Vec<String>> {
    let command = tool::command(context, "rar")?.args(["a", "-idp"]).arg(run.path(context, rarfile)?);
    run.lines(context, command.args(run.sources(context, sources)?))
}

/// Unpacks a rar archive into `dest` with the system's `unrar` or `rar`, and returns what it prints.
///
///     salt '*' archive.unrar /tmp/site.rar /var/www excludes='*.bak'
#[function(order = "rarfile dest excludes template runas trim_output")]
fn unrar(
    context: &Context,
    rarfile: &str,
    dest: &str,
    excludes: Option<CommaList>,
    #[group] run: Run,
    #[default(false)] trim_output: Trim,
) -> Result<Vec<String>> {
    let tool =
        tool::command(context, "unrar").or_else(|missing| tool::command(context, "rar").or(Err(missing)))?;
    let excludes = excludes.unwrap_or_default().0.into_iter().map(|pattern| format!("-x{pattern}"));
    // Without a final slash, the tool takes a folder that does not exist for a name in the archive.
    let operands =
        [run.path(context, rarfile)?, run.path(context, &format!("{}/", dest.trim_end_matches('/')))?];
    Ok(trim_output.cut_with_note(run.lines(context, tool.args(["x", "-idp"]).args(excludes).args(operands))?))
}

#[derive(Params)]
struct Unzipping {
    zip_file: String,
    dest: String,
    excludes: Option<CommaList>,
    options: Option<String>,
    template: Option<String>,
    runas: Option<String>,
    #[default(false)]
    trim_output: Trim,
    password: Option<String>,
}

impl Unzipping {
    /// The archive and a destination that it stays within.
    fn checked(&self, view: &View) -> Result<(Archive, PathBuf)> {
        let path =
            |name| rendered(view, self.template.as_deref(), name).map(|name| Path::new("/").join(name));
        let (archive, destination) =
            (zip_archive(path(&self.zip_file)?, self.password.clone()), path(&self.dest)?);
        confinement::check(&archive.entries(view)?, &destination, &[], None)?;
        Ok((archive, destination))
    }
}

/// Unpacks a zip archive into `dest` with the system's `unzip`, and returns what it prints.
///
///     salt '*' archive.cmd_unzip /tmp/site.zip /var/www options=-o
#[function]
fn cmd_unzip(context: &Context, #[group] job: Unzipping) -> Result<Vec<String>> {
    if job.password.is_some() {
        bail!(Invocation, "unzip would show 'password' to every user; use archive.unzip");
    }
    let (archive, destination) = job.checked(context)?;
    let mut command =
        unpack::unzip_command(context, &archive.path, &destination, &job.options.unwrap_or_default())?;
    if let Some(CommaList(excludes)) = job.excludes {
        command = command.arg("-x").args(excludes.iter().map(operand));
    }
    let lines = Run { template: None, runas: job.runas, cwd: None }.lines(context, command)?;
    Ok(job.trim_output.cut_with_note(lines))
}

/// Unpacks a zip archive into `dest`, apart from the names in `excludes`, and returns the names.
///
///     salt '*' archive.unzip /tmp/site.zip /var/www
#[function]
fn unzip(
    context: &Context,
    #[group] job: Unzipping,
    #[default(true)] extract_perms: bool,
) -> Result<Vec<String>> {
    if job.runas.is_some() || job.options.is_some() {
        bail!(Invocation, "'runas' and 'options' need the system's unzip; use archive.cmd_unzip");
    }
    let (archive, destination) = job.checked(context)?;
    let excludes = &job.excludes.unwrap_or_default().0;
    let unpacker = Unpacker { destination: &destination, keeps_modes: extract_perms, excludes };
    Ok(job.trim_output.cut_with_note(unpacker.unpack(context, &archive)?))
}
