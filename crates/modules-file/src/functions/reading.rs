//! Functions that read, search and hash the contents of files.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use brine_host::{Command, open_regular, read_regular};
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::regex::{Flags, Regex};
use brine_text::{glob, shell};
use brine_toolkit::tool;
use brine_value::limits::MAX_TEXT;

use crate::content::Content;
use crate::edit::{self, BackupSuffix, Edit, replace};
use crate::source::checksum::{Checksum, LENGTHS, Names};
use crate::source::signature::Signing;
use crate::source::web::Policy;
use crate::source::{Source, SourceArguments};
use crate::{diff, paths};

pub static MODULE: Module = Module::new(
    "file",
    &[
        &CHECK_HASH,
        &CONTAINS,
        &CONTAINS_GLOB,
        &CONTAINS_REGEX,
        &EXTRACT_HASH,
        &GET_DIFF,
        &GET_HASH,
        &GET_SOURCE_SUM,
        &GET_SUM,
        &GREP,
        &READ,
        &SEARCH,
        &SEEK_READ,
        &SOURCE_LIST,
    ],
);

/// The text of a file, or with `binary` its bytes.
///
///     salt '*' file.read /etc/motd
#[function]
pub fn read(path: &str, #[default(false)] binary: bool) -> Result<Value> {
    let bytes = read_regular(path)?;
    Ok(if binary { Value::bytes(bytes) } else { edit::utf8(path, &bytes)?.into() })
}

/// Up to `size` bytes of a file, from `offset`.
///
///     salt '*' file.seek_read /var/log/syslog 4096 0
#[function]
pub fn seek_read(view: &View, path: &str, size: usize, offset: u64) -> Result<Value> {
    if size > MAX_TEXT {
        bail!(Limit, "Cannot read more than {} MiB at once", MAX_TEXT >> 20);
    }
    let (mut file, mut bytes) = (open_regular(paths::expand(view, path))?.0, Vec::new());
    let read =
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(size as u64).read_to_end(&mut bytes));
    read.map_err(|error| Error::io(format_args!("read {path}"), error))?;
    Ok(Value::bytes(bytes))
}

pub fn hash(path: &str, form: &str) -> Result<String> {
    let Some(algorithm) = Algorithm::from_name(form) else { bail!(Value, "Invalid hash type: {form}") };
    Content::file(path).hash(algorithm)
}

/// The hash of a file. `form` is `md5`, `sha1`, `sha224`, `sha256`, `sha384` or `sha512`.
///
///     salt '*' file.get_hash /etc/hosts
#[function]
pub fn get_hash(
    view: &View,
    path: &str,
    #[default("sha256")] form: &str,
    #[default(65536)] _chunk_size: Value,
) -> Result<String> {
    hash(&paths::expand(view, path), form)
}

/// As `file.get_hash`, but a missing file gives `File not found` and no error.
///
///     salt '*' file.get_sum /etc/hosts sha512
#[function]
pub fn get_sum(view: &View, path: &str, #[default("sha256")] form: &str) -> Result<String> {
    let path = paths::expand(view, path);
    if Path::new(&path).is_file() { hash(&path, form) } else { Ok("File not found".into()) }
}

/// Whether a file has a hash, given alone or as `TYPE=HASH` or `TYPE:HASH`.
///
///     salt '*' file.check_hash /etc/hosts md5=d41d8cd98f00b204e9800998ecf8427e
#[function]
pub fn check_hash(view: &View, path: &str, file_hash: &str) -> Result<bool> {
    let by_length = || Some((Algorithm::from_hex_length(file_hash.len())?.name(), file_hash));
    let Some((form, wanted)) = file_hash.split_once([':', '=']).or_else(by_length) else {
        bail!(
            Invocation,
            "Hash {file_hash} (length: {}) could not be matched to a supported hash type. The supported hash \
             types and lengths are: {LENGTHS}",
            file_hash.len()
        );
    };
    Ok(hash(&paths::expand(view, path), form)?.eq_ignore_ascii_case(wanted))
}

/// The hash that a `source_hash` argument stands for, as `hash_type` and `hsum`.
///
///     salt '*' file.get_source_sum /tmp/app.tgz source_hash=https://example.com/SHA256SUMS
#[function]
pub fn get_source_sum(
    view: &View,
    #[default("")] file_name: &str,
    #[default("")] source: &str,
    #[default(None)] source_hash: Value,
    source_hash_name: Option<&str>,
    #[default("base")] saltenv: Str,
    #[default(true)] verify_ssl: bool,
    #[group] signing: Signing,
) -> Result<Dict> {
    let names = Names { source_hash_name, target: file_name, source };
    let policy = Policy { verify_ssl, ..Policy::default() };
    let signature = signing.of_hashes()?;
    Ok(Checksum::resolve(view, &saltenv, &source_hash, &names, policy, signature.as_ref())?.to_dict())
}

/// The hash for a file from a local list of hashes, as `hash_type` and `hsum`. If no line names the
/// file, it is the first in the list.
///
///     salt '*' file.extract_hash /tmp/SHA256SUMS sha256 app.tgz
#[function]
pub fn extract_hash(
    hash_fn: &str,
    #[default("sha256")] hash_type: &str,
    #[default("")] file_name: &str,
    #[default("")] source: &str,
    source_hash_name: Option<&str>,
) -> Result<Option<Dict>> {
    let (list, names) = (read_regular(hash_fn)?, Names { source_hash_name, target: file_name, source });
    Ok(Checksum::extract(&diff::readable(&list), &names, Algorithm::from_name(hash_type))
        .map(|sum| sum.to_dict()))
}

/// The first of a list of sources that exists, with its hash.
///
///     salt '*' file.source_list '[salt://motd.web, salt://motd]' '' base
#[function]
pub fn source_list(view: &View, source: Value, source_hash: Value, saltenv: Str) -> Result<Value> {
    let (source, hash) = SourceArguments { source, source_hash, source_hash_name: None }.choose(
        view,
        &saltenv,
        Policy::default(),
    )?;
    Ok(Value::tuple([source.url.into(), hash]))
}

/// A unified diff of two files, each a path or a `salt://` or web address. With an `ignore_`
/// argument, it returns whether they differ in more than that, and the diff.
///
///     salt '*' file.get_diff /etc/motd salt://motd
#[function]
pub fn get_diff(
    view: &View,
    file1: Str,
    file2: Str,
    #[default("base")] saltenv: Str,
    #[default(true)] show_filenames: bool,
    #[default(true)] show_changes: bool,
    #[default(false)] template: bool,
    #[default(None)] source_hash_file1: Value,
    #[default(None)] source_hash_file2: Value,
    #[group] tolerance: diff::Tolerance,
) -> Result<Value> {
    let fetch = |url: &Str, hash| {
        Source::parse(url, &saltenv)?.verified(
            view,
            hash,
            &Names { source_hash_name: None, target: "", source: url },
        )
    };
    let (old, new) = (fetch(&file1, &source_hash_file1)?, fetch(&file2, &source_hash_file2)?);
    let diff = if old.equals(&new)? {
        String::new()
    } else if template && view.config().flag("obfuscate_templates") {
        diff::OBFUSCATED.into()
    } else if !show_changes {
        diff::HIDDEN.into()
    } else {
        diff::describe(&old, &new, if show_filenames { [&file1, &file2] } else { ["", ""] })?
    };
    if !tolerance.is_asked_for() {
        return Ok(diff.into());
    }
    Ok(Value::tuple([(!diff.is_empty() && !tolerance.covers(&diff)).into(), diff.into()]))
}

/// Applies `test` to the text of a file. What is not a file holds nothing.
fn holds(view: &View, path: &str, test: impl FnOnce(&str) -> Result<bool>) -> Result<bool> {
    let path = paths::expand(view, path);
    Ok(Path::new(&path).is_file() && test(&diff::readable(&read_regular(path)?))?)
}

/// Whether a file holds some text.
///
///     salt '*' file.contains /etc/hosts localhost
#[function]
pub fn contains(view: &View, path: &str, text: Value) -> Result<bool> {
    holds(view, path, |contents| Ok(contents.contains(text.to_str().trim())))
}

/// Whether the whole text of a file matches a glob.
///
///     salt '*' file.contains_glob /etc/hosts '*localhost*'
#[function]
pub fn contains_glob(view: &View, path: &str, glob_expr: &str) -> Result<bool> {
    holds(view, path, |contents| Ok(glob::matches(glob_expr, contents)))
}

/// Whether a line of a file matches a regular expression, once the characters in `lchar` are off its start.
///
///     salt '*' file.contains_regex /etc/hosts '^127\.'
#[function]
pub fn contains_regex(view: &View, path: &str, regex: &str, #[default("")] lchar: &str) -> Result<bool> {
    let regex = Regex::new(regex, Flags::NONE)?;
    holds(view, path, |contents| {
        let mut lines =
            contents.split_inclusive('\n').map(|line| line.trim_start_matches(|c| lchar.contains(c)));
        lines.try_fold(false, |found, line| Ok(found || regex.is_match(line)?))
    })
}

/// Whether a regular expression matches anywhere in a file.
///
///     salt '*' file.search /etc/ssh/sshd_config '^Port '
#[function]
pub fn search(
    view: &View,
    path: &str,
    pattern: &str,
    #[default(8)] flags: Value,
    #[default(1)] _bufsize: Value,
    #[default(false)] ignore_if_missing: bool,
    #[default(false)] multiline: bool,
) -> Result<bool> {
    let flags = Flags::from_value(&flags)? | Flags::MULTILINE.when(multiline);
    let Some(path) = edit::existing(view, path, ignore_if_missing)? else { return Ok(false) };
    replace::search(&Edit::open_text(&path, BackupSuffix(None))?.old, pattern, flags)
}

/// Runs `grep` on a file or a glob. Each option is an argument of its own, after `--` on the command line.
///
///     salt '*' file.grep /etc/passwd nobody -- -i
#[function]
pub fn grep(view: &View, path: &str, pattern: &str, opts: Rest) -> Result<Dict> {
    let mut command = Command::new("grep");
    for option in opts.0 {
        let words = shell::split(&option.to_str())?;
        if words.len() > 1 {
            bail!(
                Invocation,
                "Passing multiple command line arguments in a single string is not supported, please pass \
                 the following arguments separately: {option}"
            );
        }
        command = command.args(words);
    }
    let path = paths::expand(view, path);
    let files =
        Some(glob::expand(&path)).filter(|files| !files.is_empty()).unwrap_or_else(|| vec![path.into()]);
    Ok(tool::report(&view.host().probe(&command.args(["-e", pattern, "--"]).args(files))?))
}
