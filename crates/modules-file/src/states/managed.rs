//! `file.managed`: its arguments, and how they become the file that is wanted.

mod check;
mod flags;
mod inline;
mod reused;
mod supply;
mod wanted;

use std::path::Path;

use brine_host::Links;
use brine_runtime::prelude::*;
use brine_value::FromValue;

pub use self::check::{CheckCommand, TemporaryName};
use self::inline::InlineOptions;
use self::supply::Supply;
pub use self::wanted::Wanted;
use super::{WindowsOnly, with_warning};
use crate::diff::Tolerance;
use crate::paths;
use crate::permissions::{Account, Mode, Owner, Permissions};
use crate::selinux::Label;
use crate::source::signature::Signers;
use crate::source::{SourceArguments, template};

#[derive(Params)]
pub struct Arguments {
    name: Str,
    #[group]
    source: SourceArguments,
    #[default(true)]
    keep_source: bool,
    #[group]
    ownership: Owner,
    mode: Option<FileMode>,
    attrs: Option<Str>,
    template: Option<Value>,
    #[default(false)]
    makedirs: bool,
    dir_mode: Option<Mode>,
    #[default(None)]
    context: Value,
    #[default(true)]
    replace: bool,
    #[default(None)]
    defaults: Value,
    #[default("")]
    backup: Value,
    #[default(true)]
    show_changes: bool,
    #[default(true)]
    create: bool,
    contents: Option<Value>,
    #[group]
    temporary: TemporaryName,
    #[group]
    inline: InlineOptions,
    #[default(true)]
    follow_symlinks: bool,
    check_cmd: Option<Vec<Str>>,
    #[default(false)]
    skip_verify: bool,
    selinux: Option<Label>,
    #[group]
    _windows: WindowsOnly,
    #[default(false)]
    _win_perms_reset: bool,
    #[default(true)]
    verify_ssl: bool,
    #[default(false)]
    use_etag: bool,
    #[default(None)]
    signature: Value,
    #[default(None)]
    source_hash_sig: Value,
    #[group]
    signers: Signers,
    #[group]
    tolerance: Tolerance,
    #[default(false)]
    new_file_diff: bool,
    #[default("gpg")]
    sig_backend: Str,
    #[default(None)]
    owner: Account,
    kwargs: Keywords,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileMode {
    Exact(Mode),
    /// That of the source.
    Keep,
}

impl FromValue for FileMode {
    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some(word) if word.eq_ignore_ascii_case("keep") => Ok(Self::Keep),
            _ => Mode::from_value(value).map(Self::Exact),
        }
    }
}

/// Keeps a file's contents, owner and mode as stated.
///
/// The contents come from `source` (a `salt://`, `file://` or web address, a path, or a list from which
/// the first that exists is taken), or from `contents`, `contents_pillar` or `contents_grains`. With
/// `template` they are rendered, with `defaults` and `context` as variables. A web source needs
/// `source_hash` (a hash, or the address of a list of them), `skip_verify` or `use_etag`. `signature`
/// and `source_hash_sig` name a GnuPG signature of the source or of its list of hashes, or are true if that
/// file carries its own.
///
/// `replace: False` leaves the contents of an existing file alone, and `mode: keep` takes the mode of
/// the source. `check_cmd` is given the name of a copy of the new file, and must succeed for it to be
/// installed. `backup: minion` keeps the old file in the cache folder.
///
///     /etc/nginx/nginx.conf:
///       file.managed:
///         - source: salt://nginx/nginx.conf.jinja
///         - template: jinja
///         - mode: '0644'
#[state]
pub fn managed(view: &View, #[group] mut arguments: Arguments) -> Result<Plan> {
    if arguments.name.is_empty() {
        bail!(Invocation, "Destination file name is required");
    }
    arguments.check()?;
    let name = paths::target(view, &arguments.name, "managed")?;
    arguments.ownership.user = arguments.ownership.user.or(arguments.owner.clone());
    let variables = template::variables(&arguments.defaults, &arguments.context)?;
    let inline = inline::content(view, &arguments, &variables)?;
    if !arguments.create && !Path::new(&name).is_file() && !paths::is_expected(view, &name) {
        return Ok(Plan::satisfied(format!("File {name} is not present and is not set for creation")));
    }
    let supply = if !arguments.replace && Path::new(&name).exists() {
        Supply::default()
    } else if arguments.source.source.is_true() {
        match supply::from_source(view, &name, &arguments, variables) {
            Ok(supply) => supply,
            Err(refusal) => return Ok(refusal.into_plan(view)),
        }
    } else {
        Supply { content: inline, ..Supply::default() }
    };
    let warns_of_file_mode = arguments.kwargs.0.contains("file_mode");
    let plan = arguments.into_wanted(view, name, supply).plan(view)?;
    Ok(match warns_of_file_mode {
        true => with_warning(
            plan,
            "The 'file_mode' argument will be ignored.  Please use 'mode' instead to set file permissions.",
        ),
        false => plan,
    })
}

impl Arguments {
    fn check(&self) -> Result<()> {
        const INLINE: &str = "'contents', 'contents_pillar', or 'contents_grains'";
        let inline_count = usize::from(self.contents.is_some()) + self.inline.lookup_count();
        if inline_count > 0 && self.source.source.is_true() {
            bail!(Invocation, "'source' cannot be used in combination with {INLINE}");
        } else if inline_count > 0 && self.mode == Some(FileMode::Keep) {
            bail!(Invocation, "Mode preservation cannot be used in combination with {INLINE}");
        } else if inline_count > 1 {
            bail!(
                Invocation,
                "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted"
            );
        }
        Ok(())
    }

    fn engine(&self) -> Option<Str> {
        self.template.as_ref().filter(|engine| engine.is_true()).map(Value::to_str)
    }

    fn exact_mode(&self) -> Option<Mode> {
        if let Some(FileMode::Exact(mode)) = self.mode { Some(mode) } else { None }
    }

    fn into_wanted(self, view: &View, name: String, supply: Supply) -> Wanted {
        let mode = if self.mode == Some(FileMode::Keep) { supply.mode } else { self.exact_mode() };
        Wanted {
            name,
            content: supply.content,
            origin: supply.origin,
            permissions: Permissions::new(view, self.ownership, mode),
            links: Links::follow_if(self.follow_symlinks),
            makedirs: self.makedirs,
            dir_mode: self.dir_mode,
            backup: self.backup,
            check: CheckCommand::new(self.check_cmd, self.temporary),
            show_changes: self.show_changes,
            new_file_diff: self.new_file_diff,
            tolerance: self.tolerance,
            flags: self.attrs,
            label: self.selinux,
        }
    }
}
