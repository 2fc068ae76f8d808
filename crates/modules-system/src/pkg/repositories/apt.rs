//! The repositories of Debian and its relatives.

mod definition;
mod entry;
mod keys;
mod ppa;
mod sources;

use std::path::Path;

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_text::path;

use self::definition::{Definition, covers, find, named, same_architectures, subtract};
use self::entry::{Entry, is_yes};
pub use self::keys::KEY_FUNCTIONS;
use self::keys::{KeyId, Store};
use self::ppa::Ppa;
pub use self::ppa::has_ppas;
use self::sources::{Piece, Sources, holds_stanzas};
use super::{Comparison, Repositories, Settings};
use crate::pkg::transaction;

pub struct Apt;

/// One description for each combination of URI, suite and type.
fn describe(piece: &Piece) -> Vec<Dict> {
    let Some(entry) = &piece.entry else { return Vec::new() };
    let is_stanza = holds_stanzas(&piece.file);
    let one = |uri: &String, suite: &String, kind: &String| {
        let [uris, suites, types] = [uri, suite, kind].map(|only| vec![only.clone()]);
        let line = if is_stanza {
            Entry { uris, suites, types, ..entry.clone() }.to_line()
        } else {
            piece.text.trim().into()
        };
        dict! {
            "file" => &piece.file, "comps" => entry.components.clone(), "disabled" => entry.disabled,
            "enabled" => !entry.disabled, "dist" => suite, "suites" => entry.suites.clone(), "type" => kind,
            "types" => entry.types.clone(), "uri" => uri, "uris" => entry.uris.clone(), "line" => line,
            "architectures" => entry.architectures(),
            "signedby" => entry.option("signed-by").or((!is_stanza).then_some("")),
        }
    };
    let pairs = entry.uris.iter().flat_map(|uri| entry.suites.iter().map(move |suite| (uri, suite)));
    pairs.flat_map(|(uri, suite)| entry.types.iter().map(move |kind| one(uri, suite, kind))).collect()
}

/// The description that answers to `sought`.
fn describe_as(piece: &Piece, sought: &Entry) -> Dict {
    let mut descriptions = describe(piece);
    let is_sought = |description: &Dict| {
        let word = |key| vec![description.get(key).unwrap_or_default().to_string()];
        covers(
            &Entry { types: word("type"), uris: word("uri"), suites: word("dist"), ..sought.clone() },
            sought,
        )
    };
    descriptions.sort_by_key(|description| !is_sought(description));
    descriptions.into_iter().next().unwrap_or_default()
}

fn keyring(entry: &Entry) -> Option<&str> {
    entry.option("signed-by").filter(|file| file.starts_with('/') && !file.contains(','))
}

/// The keyring of an entry, if it is missing and the settings say where to get its key.
fn missing_keyring<'a>(entry: &'a Entry, settings: &Settings) -> Option<&'a str> {
    let has_key = ["keyid", "key_url", "key_text"]
        .iter()
        .any(|key| settings.0.get(*key).is_some_and(|it| it.is_true()));
    keyring(entry).filter(|file| has_key && !Path::new(file).exists())
}

fn install_key(context: &Context, entry: &Entry, settings: &Settings, ppa: Option<&Ppa>) -> Result<()> {
    let url = settings.get::<String>("key_url")?.filter(|url| !url.is_empty());
    let mut stores = Vec::from_iter(uses_apt_key(context, settings)?.then_some(Store::AptKey));
    if stores.is_empty() || missing_keyring(entry, settings).is_some() {
        let beside_others = url.as_deref().map(|url| path::join(keys::KEYRINGS, path::basename(url)));
        stores.extend(keyring(entry).map(String::from).or(beside_others).map(Store::Keyring));
    }
    let into_each = |add: &dyn Fn(&Store) -> Result<()>, sentence: &str| {
        if stores.is_empty() {
            bail!(Invocation, "missing 'signedby' option when apt-key is missing");
        }
        let reworded =
            |error: Error| error.reword(ErrorKind::Execution, |cause| format!("Error: {sentence}: {cause}"));
        stores.iter().try_for_each(add).map_err(reworded)
    };
    let mut ids = settings.get::<Vec<KeyId>>("keyid")?;
    if let (None, Some(ppa)) = (&ids, ppa) {
        ids = Some(vec![KeyId(ppa.fingerprint(context)?)]);
    }
    if let Some(ids) = ids {
        let Some(server) = settings.get::<Str>("keyserver")?.or(ppa.map(|_| ppa::KEYSERVER.into())) else {
            bail!(Invocation, "both keyserver and keyid options required.");
        };
        into_each(
            &|store| ids.iter().try_for_each(|id| store.receive(context, &server, id)),
            "key retrieval failed",
        )
    } else if let Some(url) = &url {
        let key = keys::download(context, url, settings.get("saltenv")?)?;
        into_each(&|store| store.add(context, key.clone()), &format!("failed to add key from {url}"))
    } else if let Some(text) = settings.get::<String>("key_text")? {
        into_each(&|store| store.add(context, text.clone().into()), "failed to add key")
    } else {
        Ok(())
    }
}

fn uses_apt_key(view: &View, settings: &Settings) -> Result<bool> {
    Ok(keys::uses_apt_key(view, settings.get("aptkey")?.unwrap_or(true)))
}

/// Writes the entry once its key is in place.
fn configure(
    context: &Context,
    definition: &Definition,
    settings: &Settings,
    ppa: Option<&Ppa>,
) -> Result<()> {
    let mut sources = Sources::read(definition.file.as_deref())?;
    let (edit, wanted) = (definition.apply(&mut sources)?, &definition.wanted);
    let is_vouched_for = wanted.option("signed-by").is_some() || wanted.option("trusted").is_some_and(is_yes);
    if edit.old.is_none() && !is_vouched_for && !uses_apt_key(context, settings)? {
        bail!(Invocation, "missing 'signedby' or 'trusted' option when apt-key is missing");
    }
    if edit.old.is_none() && ppa.map_or(Ok(false), |ppa| ppa.add_by_tool(context))? {
        // The tool adds archives enabled, and knows none of the other settings.
        let mut sources = Sources::read(definition.file.as_deref())?;
        let edit = definition.apply(&mut sources)?;
        return if edit.changes_nothing() { Ok(()) } else { sources.save(context).map(drop) };
    }
    install_key(context, wanted, settings, ppa.filter(|_| edit.old.is_none()))?;
    sources.save(context).map(drop)
}

/// The entries that removing `repo` takes out: a PPA goes with its sources.
fn unwanted(view: &View, repo: &str, settings: &Settings) -> Result<Vec<Entry>> {
    let Some(entry) = named(view, repo, settings)? else { return Ok(Vec::new()) };
    let sources = repo.starts_with("ppa:").then(|| Entry { types: vec!["deb-src".into()], ..entry.clone() });
    Ok([entry].into_iter().chain(sources).collect())
}

fn is_hit(entry: &Entry, unwanted: &Entry) -> bool {
    covers(entry, unwanted) && same_architectures(entry, unwanted)
}

impl Repositories for Apt {
    fn list(&self, _: &View, _: &Settings) -> Result<Dict> {
        let mut by_uri = std::collections::BTreeMap::<_, Vec<_>>::new();
        for description in Sources::read(None)?.pieces.iter().flat_map(describe) {
            by_uri.entry(description.get("uri").unwrap_or_default().to_str()).or_default().push(description);
        }
        Ok(by_uri.into_iter().collect())
    }

    fn get(&self, view: &View, repo: &str, settings: &Settings) -> Result<Dict> {
        let Some(sought) = named(view, repo, settings)? else { return Ok(Dict::new()) };
        Ok(find(&Sources::read(None)?, &sought)
            .map(|(_, piece, _)| describe_as(piece, &sought))
            .unwrap_or_default())
    }

    fn has(&self, view: &View, repo: &str, settings: &Settings) -> Result<bool> {
        let unwanted = unwanted(view, repo, settings)?;
        Ok(Sources::read(None)?.entries().any(|(_, _, entry)| unwanted.iter().any(|it| is_hit(entry, it))))
    }

    fn compare(&self, view: &View, repo: &str, settings: &Settings) -> Result<Comparison> {
        let definition = Definition::new(view, repo, settings)?;
        let edit = definition.apply(&mut Sources::read(definition.file.as_deref())?)?;
        let (wanted, keyring) =
            (describe_as(&edit.new, &definition.wanted), missing_keyring(&definition.wanted, settings));
        wanted.remove("file");
        wanted.remove("enabled");
        let side_effects = Dict::from_iter(keyring.map(|file| ("keyring", file)));
        if !edit.dropped.is_empty() {
            side_effects.insert("removed", edit.dropped.clone());
        }
        Ok(Comparison {
            current: edit.old.as_ref().map(|old| describe_as(old, &definition.wanted)).unwrap_or_default(),
            wanted,
            is_settled: edit.changes_nothing() && keyring.is_none(),
            side_effects,
            creates: keyring
                .into_iter()
                .chain([&*edit.new.file])
                .map(|file| Expected::File(file.into()))
                .collect(),
        })
    }

    fn modify(&self, context: &Context, repo: &str, settings: &Settings) -> Result<Dict> {
        let ppa = Ppa::parse(context, repo, settings)?;
        configure(context, &Definition::new(context, repo, settings)?, settings, ppa.as_ref())?;
        if settings.get("refresh_db")?.or(settings.get("refresh")?).unwrap_or(true) {
            context.call("pkg.refresh_db", args![])?;
        } else {
            transaction::forget_refresh(context);
        }
        Ok(dict! { repo => self.get(context, repo, settings)? })
    }

    fn delete(&self, context: &Context, repo: &str, settings: &Settings) -> Result<Value> {
        let mut sources = Sources::read(None)?;
        for unwanted in unwanted(context, repo, settings)? {
            sources.edit(|_, piece| {
                let entry = piece.entry.as_ref().filter(|entry| is_hit(entry, &unwanted))?;
                Some(subtract(entry, &unwanted).iter().map(|rest| piece.with(rest)).collect())
            });
        }
        let report = |(file, is_removed)| match is_removed {
            true => format!("File {file} containing repo '{repo}' has been removed."),
            false => format!("Repo '{repo}' has been removed from {file}.\n"),
        };
        let report: String = sources.save(context)?.into_iter().map(report).collect();
        if report.is_empty() {
            bail!(Execution, "Repo {repo} doesn't exist in the sources.list(s)");
        }
        context.call("pkg.refresh_db", args![])?;
        Ok(report.into())
    }
}
