//! The `config` module, which reads settings, grains and pillar as one.

use std::cell::OnceCell;
use std::path::Path;

use brine_config::{Config, Role};
use brine_runtime::prelude::*;
use brine_text::glob;
use brine_value::merge::{Strategy, merge_into};
use brine_value::traverse;

use crate::sdb;

pub static MODULE: Module = Module::new(
    "config",
    &[&GET, &OPTION, &MERGE, &DOT_VALS, &ITEMS, &BACKUP_MODE, &MANAGE_MODE, &VALID_FILEPROTO],
);

/// The last resort of every lookup, as YAML.
const MODULE_DEFAULTS: &[(&str, &str)] = &[
    ("aliases.file", "/etc/aliases"),
    ("ca.cert_base_path", "/etc/pki"),
    ("docker.exec_driver", "docker-exec"),
    ("hosts.file", "/etc/hosts"),
    ("ldap.anonymous", "true"),
    ("ldap.no_verify", "false"),
    ("ldap.port", "'389'"),
    ("ldap.scope", "2"),
    ("ldap.server", "localhost"),
    ("ldap.tls", "false"),
    ("mongo.db", "salt"),
    ("mongo.port", "27017"),
    ("redis.db", "'0'"),
    ("redis.host", "salt"),
    ("redis.port", "6379"),
    ("test.foo", "unconfigured"),
    ("virt", "{tunnel: false, images: /srv/salt-images}"),
];

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Settings,
    Grains,
    Pillar,
    /// The master's settings, which `pillar_opts` puts in the pillar.
    Master,
    Defaults,
}

impl Source {
    /// The sources, strongest first, without those that the caller omits.
    fn all_but(
        settings: bool,
        grains: bool,
        pillar: bool,
        master: bool,
    ) -> impl DoubleEndedIterator<Item = Self> {
        let sources = [Self::Settings, Self::Grains, Self::Pillar, Self::Master, Self::Defaults];
        let omitted = [settings, grains, pillar, master, false];
        sources.into_iter().zip(omitted).filter_map(|(source, omitted)| (!omitted).then_some(source))
    }

    /// `wanted` is a glob of the top-level names that will be read, so that only their defaults are parsed.
    fn read(self, view: &View, wanted: &str) -> Result<Dict> {
        Ok(match self {
            Self::Settings => view.opts().clone(),
            Self::Grains => view.grains().clone(),
            Self::Pillar => view.pillar()?.clone(),
            Self::Master => {
                view.pillar()?.get("master").and_then(|it| it.as_dict().cloned()).unwrap_or_default()
            }
            Self::Defaults => (MODULE_DEFAULTS.iter().filter(|(name, _)| glob::matches(wanted, name)))
                .map(|&(name, yaml)| Ok((name, brine_yaml::load(yaml)?)))
                .collect::<Result<_>>()?,
        })
    }
}

/// Returns the value at a path from the first of these that has it: settings, grains, pillar, the master's settings.
///
/// With `merge=recurse` or `merge=overwrite`, all of them are merged instead, the first being the strongest.
/// An `sdb://` address is replaced by its value. Secrets are hidden on the command line unless `unmask=True`.
///
///     salt '*' config.get nginx:port default=80
#[function]
fn get(
    view: &View,
    key: Value,
    #[default("")] default: Value,
    #[default(":")] delimiter: &str,
    merge: Option<&str>,
    #[default(false)] omit_opts: bool,
    #[default(false)] omit_pillar: bool,
    #[default(false)] omit_master: bool,
    #[default(false)] omit_grains: bool,
    _unmask: Option<bool>,
) -> Result<Value> {
    let path = key.to_str();
    let top = path.split_once(delimiter).filter(|_| !delimiter.is_empty()).map_or(&*path, |(top, _)| top);
    let sources = Source::all_but(omit_opts, omit_grains, omit_pillar, omit_master);
    if let Some(strategy) = merge {
        let merged = merged_entry(view, sources, top, strategy)?;
        let found = traverse::get_by(&merged.into(), &key, delimiter);
        return found.map_or(Ok(default), |value| sdb::get(view, value, false));
    }
    for source in sources {
        if let Some(value) = traverse::get_by(&source.read(view, top)?.into(), &key, delimiter) {
            return sdb::get(view, value, false);
        }
    }
    Ok(default)
}

/// A dict of the one top-level `name`, merged from every source.
fn merged_entry(
    view: &View,
    sources: impl DoubleEndedIterator<Item = Source>,
    name: &str,
    strategy: &str,
) -> Result<Dict> {
    if !matches!(strategy, "recurse" | "overwrite") {
        log::warn!("Unsupported merge strategy '{strategy}'. Falling back to 'recurse'.");
    }
    let strategy = if strategy == "overwrite" { Strategy::Overwrite } else { Strategy::Recurse };
    let merged = Dict::new();
    for source in sources.rev() {
        if let Some(value) = source.read(view, name)?.get(name) {
            let layer = dict! { name => value.deep_copy() };
            merge_into(&merged, &layer, strategy, master_merges_lists(view));
        }
    }
    Ok(merged)
}

/// Salt takes this from the master's configuration on the same machine, never from the minion's.
fn master_merges_lists(view: &View) -> bool {
    #[derive(Default)]
    struct MergesLists(OnceCell<bool>);
    let load =
        || Config::load(Role::Master, Path::new("/etc/salt")).is_ok_and(|it| it.flag("pillar_merge_lists"));
    *view.cache::<MergesLists>().0.get_or_init(load)
}

/// Returns a top-level key, dots and all, from the first of these that has it: settings, grains, pillar,
/// the master's settings. With `wildcard` the key is a glob, and the result a dict of all that match.
///
///     salt '*' config.option redis.host
#[function]
fn option(
    view: &View,
    value: &str,
    default: Option<Value>,
    #[default(false)] omit_opts: bool,
    #[default(false)] omit_grains: bool,
    #[default(false)] omit_pillar: bool,
    #[default(false)] omit_master: bool,
    #[default(false)] omit_all: bool,
    #[default(false)] wildcard: bool,
) -> Result<Value> {
    let sources = Source::all_but(omit_opts, omit_grains, omit_pillar, omit_master)
        .filter(|source| !omit_all || *source == Source::Defaults);
    if wildcard {
        let found = matching(view, sources.rev(), value)?;
        return Ok(default.filter(|_| found.is_empty()).unwrap_or(found.into()));
    }
    for source in sources {
        if let Some(found) = source.read(view, value)?.get(value) {
            return Ok(found);
        }
    }
    Ok(default.unwrap_or_else(|| "".into()))
}

/// The top-level entries that match a glob. A later source wins.
fn matching(view: &View, sources: impl Iterator<Item = Source>, pattern: &str) -> Result<Dict> {
    let found = Dict::new();
    for source in sources {
        for (name, value) in source.read(view, pattern)?.pairs() {
            if name.as_str().is_some_and(|name| glob::matches(pattern, name)) {
                found.insert(name, value);
            }
        }
    }
    Ok(found)
}

/// Returns a top-level key from the settings, the master's settings and the pillar. Lists are joined and
/// dicts are combined; otherwise the first to have the key wins.
///
///     salt '*' config.merge schedule
#[function]
fn merge(
    view: &View,
    value: &str,
    #[default("")] default: Value,
    #[default(false)] omit_opts: bool,
    #[default(false)] omit_master: bool,
    #[default(false)] omit_pillar: bool,
) -> Result<Value> {
    let mut merged = Value::None;
    for (source, omitted) in
        [(Source::Settings, omit_opts), (Source::Master, omit_master), (Source::Pillar, omit_pillar)]
    {
        let found = if omitted { None } else { source.read(view, value)?.get(value) };
        merged = match (merged, found.unwrap_or_default()) {
            (Value::None, weaker) => weaker,
            (Value::Dict(stronger), Value::Dict(weaker)) => {
                Value::Dict(weaker.pairs().into_iter().chain(stronger.pairs()).collect())
            }
            (Value::List(first), Value::List(second)) => [first.to_vec(), second.to_vec()].concat().into(),
            (stronger, _) => stronger,
        };
    }
    Ok(if merged.is_none() {
        Source::Defaults.read(view, value)?.get(value).unwrap_or(default)
    } else {
        merged
    })
}

/// Returns the settings, the master's included, whose names start with `value` and a dot.
///
///     salt '*' config.dot_vals mysql
#[function]
fn dot_vals(view: &View, value: &str) -> Result<Dict> {
    matching(view, [Source::Master, Source::Settings].into_iter(), &format!("{value}.*"))
}

/// Returns every setting of the minion.
///
///     salt '*' config.items
#[function]
fn items(view: &View) -> Result<Dict> {
    Ok(view.opts().clone())
}

/// Returns `backup` if it is given, else the `backup_mode` setting.
///
///     salt '*' config.backup_mode
#[function]
fn backup_mode(view: &View, #[default("")] backup: Value) -> Result<Value> {
    Ok(if backup.is_true() { backup } else { view.opts().get("backup_mode").unwrap_or_else(|| "".into()) })
}

/// Returns a file mode as text of at least four digits.
///
///     salt '*' config.manage_mode 644
#[function]
fn manage_mode(mode: Value) -> Result<Option<String>> {
    let text = (!mode.is_none()).then(|| mode.to_str().replace("0o", "0"));
    Ok(text.map(|text| format!("{:0>4}", text.trim_matches(['"', '\'']).trim_start_matches('0'))))
}

/// Tells whether a URI has one of the schemes that Salt's `source` arguments take.
///
///     salt '*' config.valid_fileproto salt://motd
#[function]
fn valid_fileproto(uri: &str) -> Result<bool> {
    let scheme = uri.split_once(':').map(|(scheme, _)| scheme.to_lowercase());
    Ok(matches!(scheme.as_deref(), Some("salt" | "file" | "http" | "https" | "ftp" | "swift" | "s3")))
}
