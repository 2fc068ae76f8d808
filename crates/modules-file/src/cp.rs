//! The `cp` functions: fetching the files of the file server and the web.

pub mod cached;
pub mod listing;
mod receive;

use std::path::{Path, PathBuf};

use brine_host::{Access, Links};
use brine_runtime::Listing;
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::path;

use self::listing::listing;
use crate::content::Content;
use crate::edit::utf8;
use crate::patterns::Filter;
use crate::permissions::Mode;
use crate::source::checksum::Checksum;
use crate::source::web::{self, Policy};
use crate::source::{Location, Source, environment, template};

pub static MODULE: Module = Module::new(
    "cp",
    &[
        &CACHE_DIR,
        &CACHE_FILE,
        &CACHE_FILES,
        &CACHE_MASTER,
        &GET_DIR,
        &GET_FILE,
        &GET_FILE_STR,
        &GET_TEMPLATE,
        &GET_URL,
        &HASH_FILE,
        &IS_CACHED,
        &receive::RECV,
        &receive::RECV_CHUNKED,
        &STAT_FILE,
    ],
);

const REGULAR_FILE: u32 = 0o100_000;

pub fn configured_algorithm(view: &View) -> Algorithm {
    view.config().text("hash_type").and_then(|name| Algorithm::from_name(&name)).unwrap_or(Algorithm::Sha256)
}

/// The hash of a `salt://` or local file, as `hsum` and `hash_type`.
///
///     salt '*' cp.hash_file salt://motd
#[function]
pub fn hash_file(view: &View, path: &str, saltenv: Option<&str>) -> Result<Value> {
    let Some(content) = Source::in_environment(view, path, saltenv)?.content(view)? else {
        return Ok("".into());
    };
    let algorithm = configured_algorithm(view);
    Ok(Checksum { algorithm, hex: content.hash(algorithm)? }.to_dict().into())
}

/// The mode of a `salt://` or local file: four octal digits, or with `octal=False` the number from `stat(2)`.
///
///     salt '*' cp.stat_file salt://bin/deploy
#[function]
pub fn stat_file(
    view: &View,
    path: &str,
    saltenv: Option<&str>,
    #[default(true)] octal: bool,
) -> Result<Option<Value>> {
    let fetched = Source::in_environment(view, path, saltenv)?.fetch(view, None, Policy::default())?;
    let describe = |mode: Mode| if octal { mode.into() } else { (REGULAR_FILE | mode.0).into() };
    Ok(fetched.and_then(|fetched| fetched.mode).map(describe))
}

/// The text of a `salt://`, web or local file, or false if there is none.
///
///     salt '*' cp.get_file_str salt://motd
#[function]
pub fn get_file_str(view: &View, path: &str, saltenv: Option<&str>) -> Result<Value> {
    let source = Source::in_environment(view, path, saltenv)?;
    source
        .content(view)?
        .map_or(Ok(false.into()), |content| Ok(utf8(source.redacted(), &content.bytes()?)?.into()))
}

/// Where the cache keeps its copy of a source. A local file needs none.
fn cache_path(view: &View, source: &Source) -> Result<PathBuf> {
    Ok(match &source.location {
        Location::Served { saltenv, path } => {
            let relative = path::normalize(&format!("/{saltenv}/{path}"));
            view.config().path("cachedir").join("files").join(relative.trim_start_matches('/'))
        }
        Location::Local(path) if path.is_absolute() => path.clone(),
        Location::Local(path) => bail!(Execution, "Path '{}' is not absolute", path.display()),
        Location::Web => web::cache_path(view, &source.url),
    })
}

/// Writes a file unless it is already so.
fn store(context: &Context, content: &Content, path: &Path, access: Access) -> Result<()> {
    if path.is_file() && content.equals(&Content::file(path))? {
        return Ok(());
    }
    content.write(context.writer(), path, access, Links::Follow)
}

pub fn store_in_cache(context: &Context, content: &Content, path: PathBuf) -> Result<PathBuf> {
    context.writer().create_directory(path.parent().unwrap_or(&path), Access::PRIVATE_DIRECTORY)?;
    store(context, content, &path, Access::PRIVATE_FILE).map(|()| path)
}

/// Writes to `dest`, or into it if it is a folder. `None` if the folder for it is missing.
fn deliver(
    context: &Context,
    content: &Content,
    source: &Source,
    dest: &str,
    makedirs: bool,
    if_new: Access,
) -> Result<Option<PathBuf>> {
    let mut path = PathBuf::from(dest);
    if dest.ends_with('/') || path.is_dir() {
        let name = path::basename(source.url.split('?').next().unwrap_or_default());
        path.push(if matches!(name, "" | "." | "..") { "index.html" } else { name });
    }
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    if !makedirs && !folder.is_dir() {
        return Ok(None);
    }
    context.writer().create_directory(folder, Access::KEEP)?;
    store(context, content, &path, if path.exists() { Access::KEEP } else { if_new }).map(|()| Some(path))
}

fn path_or(path: Option<PathBuf>, otherwise: impl Into<Value>) -> Value {
    path.map_or(otherwise.into(), Value::from)
}

/// A `source_hash` that is the hash itself.
fn given_checksum(source_hash: Option<&str>) -> Option<Checksum> {
    Checksum::bare(source_hash?.rsplit('=').next()?)
}

/// Copies a `salt://` or web file into the cache, and returns where it is, or false if there is none.
/// A cached download that matches `source_hash` is not fetched again.
///
///     salt '*' cp.cache_file salt://app/release.tgz
#[function]
pub fn cache_file(
    context: &Context,
    path: &str,
    saltenv: Option<&str>,
    source_hash: Option<&str>,
    #[default(true)] verify_ssl: bool,
    #[default(false)] use_etag: bool,
) -> Result<Value> {
    let context = &context.with_saltenv(environment(context, saltenv));
    let source = Source::in_environment(context, path, None)?;
    let cached = cache_path(context, &source)?;
    let policy = Policy { verify_ssl, use_etag, trust_cache: false };
    Ok(match (source.fetch(context, given_checksum(source_hash).as_ref(), policy)?, &source.location) {
        (_, Location::Local(_)) => cached.into(),
        (None, _) => false.into(),
        (Some(fetched), Location::Web) => {
            web::keep(context, path, &fetched.content, fetched.tag.as_deref())?.into()
        }
        (Some(fetched), _) => store_in_cache(context, &fetched.content, cached)?.into(),
    })
}

fn cache(context: &Context, url: &str, saltenv: Option<&str>) -> Result<Value> {
    cache_file(context, url, saltenv, None, true, false)
}

/// As `cp.cache_file`, for a list of files or for several with commas between them.
///
///     salt '*' cp.cache_files salt://motd,salt://issue
#[function]
pub fn cache_files(context: &Context, paths: Value, saltenv: Option<&str>) -> Result<List> {
    let urls = paths.to_vec().unwrap_or_else(|| paths.to_str().split(',').map(Value::from).collect());
    urls.iter().map(|url| cache(context, &url.to_str(), saltenv)).collect()
}

/// Copies every file of an environment into the cache, and lists the copies.
///
///     salt '*' cp.cache_master
#[function]
pub fn cache_master(context: &Context, saltenv: Option<&str>) -> Result<List> {
    listing(context, saltenv, "")?
        .files
        .iter()
        .map(|file| cache(context, &format!("salt://{file}"), saltenv))
        .collect()
}

/// The files and the empty folders below a `salt://` folder.
struct Folder {
    saltenv: Str,
    path: String,
    files: Vec<String>,
    empty_directories: Vec<String>,
}

impl Folder {
    fn list(view: &View, url: &str, saltenv: Option<&str>) -> Result<Self> {
        let Location::Served { saltenv, path } = Source::in_environment(view, url, saltenv)?.location else {
            bail!(Execution, "Unsupported path: {}", brine_http::redact(url));
        };
        let path = path.trim_end_matches('/').to_owned();
        let Listing { mut files, mut empty_directories, .. } = view.files().list(&saltenv, &path)?;
        let is_below = |served: &String| {
            served != &path
                && Path::new(served).starts_with(&path)
                && !served.split('/').any(|part| part == "..")
        };
        files.retain(is_below);
        empty_directories.retain(is_below);
        Ok(Self { saltenv, path, files, empty_directories })
    }

    fn source(&self, served: &str) -> Result<Source> {
        Source::parse(&format!("salt://{served}?saltenv={}", self.saltenv).into(), &self.saltenv)
    }
}

/// Copies a `salt://` folder into the cache, and lists the copies.
///
///     salt '*' cp.cache_dir salt://app/files include_pat='*.conf'
#[function]
pub fn cache_dir(
    context: &Context,
    path: &str,
    saltenv: Option<&str>,
    #[default(false)] include_empty: bool,
    #[group] filter: Filter,
) -> Result<List> {
    let (folder, copies) = (Folder::list(context, path, saltenv)?, List::new());
    let mut admitted = Vec::new();
    for file in &folder.files {
        if filter.admits(file)? {
            context.files().expect(&folder.saltenv, file);
            admitted.push(file);
        }
    }
    for file in admitted {
        copies.push(cache(context, &folder.source(file)?.url, None)?);
    }
    for empty in folder.empty_directories.iter().filter(|_| include_empty) {
        let copy = cache_path(context, &folder.source(empty)?)?;
        context.writer().create_directory(&copy, Access::PRIVATE_DIRECTORY)?;
        copies.push(copy);
    }
    Ok(copies)
}

/// Where the cache holds a file, or an empty string if it does not.
///
///     salt '*' cp.is_cached salt://motd
#[function]
pub fn is_cached(view: &View, path: &str, saltenv: Option<&str>) -> Result<Value> {
    let saltenv = environment(view, saltenv);
    let copy = cached::copy_of(view, &Source::parse(&path.into(), &saltenv)?, &saltenv)?;
    Ok(path_or(Some(copy).filter(|copy| copy.exists()), ""))
}

/// With `template`, a source and a destination are themselves templates.
fn render_names(view: &View, names: [&str; 2], engine: Option<&str>) -> Result<[String; 2]> {
    let render = |name: &str| {
        engine.map_or(Ok(name.into()), |engine| template::render_text(view, engine, name, Dict::new()))
    };
    Ok([render(names[0])?, render(names[1])?])
}

/// Copies a `salt://` file to `dest`, and returns that path, or an empty string if there is no such file.
/// `template` renders the two names, and not the contents. `gzip` makes no difference.
///
///     salt '*' cp.get_file salt://vimrc /etc/vim/vimrc.local
#[function]
pub fn get_file(
    context: &Context,
    path: &str,
    dest: &str,
    saltenv: Option<&str>,
    #[default(false)] makedirs: bool,
    template: Option<&str>,
    _gzip: Option<Value>,
    _kwargs: Keywords,
) -> Result<Value> {
    let [path, dest] = render_names(context, [path, dest], template)?;
    let source = Source::in_environment(context, &path, saltenv)?;
    match source.content(context)? {
        None => Ok("".into()),
        Some(_) if dest.is_empty() => cache(context, &path, saltenv),
        Some(content) => {
            Ok(path_or(deliver(context, &content, &source, &dest, makedirs, Access::KEEP)?, false))
        }
    }
}

/// Copies a `salt://` folder into `dest`, and lists what it wrote.
///
///     salt '*' cp.get_dir salt://app/files /srv/app
#[function]
pub fn get_dir(
    context: &Context,
    path: &str,
    dest: &str,
    saltenv: Option<&str>,
    template: Option<&str>,
    _gzip: Option<Value>,
    _kwargs: Keywords,
) -> Result<Vec<String>> {
    let [path, dest] = render_names(context, [path, dest], template)?;
    let folder = Folder::list(context, &path, saltenv)?;
    let copy_of = |served: &String| {
        format!("{dest}/{}", served[path::dirname(&folder.path).len()..].trim_start_matches('/'))
    };
    folder.files.iter().for_each(|file| context.files().expect(&folder.saltenv, file));
    for file in &folder.files {
        let source = folder.source(file)?;
        let content = source.content(context)?.ok_or_else(|| source.not_found())?;
        deliver(context, &content, &source, &copy_of(file), true, Access::KEEP)?;
    }
    for empty in &folder.empty_directories {
        context.writer().create_directory(copy_of(empty), Access::KEEP)?;
    }
    let mut copies: Vec<_> = folder.files.iter().chain(&folder.empty_directories).map(copy_of).collect();
    copies.sort();
    Ok(copies)
}

/// Renders a template to `dest`, and returns that path, or an empty string if there is no such template.
/// Further keyword arguments, and the keys of `context`, become its variables.
///
///     salt '*' cp.get_template salt://motd.jinja /etc/motd
#[function]
pub fn get_template(
    context: &Context,
    path: &str,
    dest: &str,
    #[default("jinja")] template: &str,
    saltenv: Option<&str>,
    #[default(false)] makedirs: bool,
    kwargs: Keywords,
) -> Result<Value> {
    let source = Source::in_environment(context, path, saltenv)?;
    let Some(content) = source.content(context)? else { return Ok("".into()) };
    let given = kwargs.0.remove("context").unwrap_or_default();
    let content = template::rendered(
        context,
        template,
        &source,
        content,
        template::variables(&kwargs.0.into(), &given)?,
    )?;
    if dest.is_empty() {
        return Ok(store_in_cache(context, &content, web::cache_path(context, path))?.into());
    }
    Ok(path_or(deliver(context, &content, &source, dest, makedirs, Access::PRIVATE_FILE)?, ""))
}

/// Fetches a web, `salt://` or `file://` address to `dest`, and returns that path. With an empty `dest` it
/// goes to the cache, and with `dest=None` its text is returned.
///
///     salt '*' cp.get_url https://example.com/app.tgz /tmp/app.tgz
#[function]
pub fn get_url(
    context: &Context,
    path: &str,
    #[default("")] dest: Option<&str>,
    saltenv: Option<&str>,
    #[default(false)] makedirs: bool,
    source_hash: Option<&str>,
) -> Result<Value> {
    let source = Source::in_environment(context, path, saltenv)?;
    match dest {
        None => get_file_str(context, path, saltenv),
        Some(dest) if !dest.is_empty() && !matches!(source.location, Location::Local(_)) => {
            let checksum = given_checksum(source_hash);
            let Some(fetched) = source.fetch(context, checksum.as_ref(), Policy::default())? else {
                return Ok(false.into());
            };
            checksum.map_or(Ok(()), |checksum| checksum.verify(&fetched.content, &source.redacted()))?;
            Ok(path_or(deliver(context, &fetched.content, &source, dest, makedirs, Access::KEEP)?, ""))
        }
        Some(_) => cache_file(context, path, saltenv, source_hash, true, false),
    }
}
