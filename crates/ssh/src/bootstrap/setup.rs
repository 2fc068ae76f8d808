//! The host's side of a bootstrap. Only a worker that `salt-ssh` sent has these functions.

use std::path::{Path, PathBuf};

use brine_config::{Config, Role, read_mapping};
use brine_host::{Access, Command, read_regular};
use brine_link::{Identity, pem};
use brine_runtime::prelude::*;
use brine_yaml::Style;

use super::obstacles;
use super::service::{Manager, succeed};
use crate::binaries::OWN_BINARY;

pub static MODULE: Module = Module::new("bootstrap", &[&CONFIRM, &IDENTITY, &INSTALL, &RESTORE]);

const COMMANDS: &str = "/usr/local/bin";
pub(super) const BINARY: &str = "/usr/local/bin/brine";
pub(super) const MINION: &str = "/usr/local/bin/salt-minion";
pub(super) const CONFIG_FOLDER: &str = "/etc/salt";
pub(super) const SETTINGS: &str = "/etc/salt/minion.d/bootstrap.conf";

/// Checks that the host can become the minion that these settings describe. Returns its public `key`, making
/// the pair if there is none, and the `id` that it has had as a minion so far.
///
///     salt-ssh web bootstrap.identity '{id: web}'
#[function]
fn identity(_context: &Context, settings: Dict) -> Result<Dict> {
    obstacles::check_machine()?;
    let mut config = minion_config()?;
    let is_named = config.given("id").is_some() || Path::new(CONFIG_FOLDER).join("minion_id").exists();
    let is_minion = is_named && config.path("pki_dir").join("minion.pem").exists();
    let id = is_minion.then(|| config.id()).transpose()?;
    for (name, value) in settings.pairs() {
        config.set(&name.to_str(), value.freeze()?);
    }
    obstacles::check_later_files(&settings)?;
    obstacles::check_master_key(&config)?;
    Ok(dict! { "key" => pem::encode_public(Identity::of(&config)?.public_key()), "id" => id })
}

/// Installs the running binary as the minion, with these settings, and starts it. What it replaces is kept
/// until `bootstrap.confirm`. A running minion with nothing new is left alone, unless `restart`.
///
///     salt-ssh web bootstrap.install '{id: web, master: salt.example.org}'
#[function]
fn install(context: &Context, settings: Dict, #[default(false)] restart: bool) -> Result<Dict> {
    let (writer, is_upgrade) = (context.writer(), Path::new(BINARY).exists());
    writer.create_directory(COMMANDS, Access::mode(0o755))?;
    writer.create_directory(Path::new(SETTINGS).with_file_name(""), Access::mode(0o755))?;
    if is_upgrade && !Path::new(SETTINGS).exists() {
        writer.replace_file(SETTINGS, "", Access::PRIVATE_FILE)?;
    }
    // A setting in minion.d replaces the whole of that in the main file.
    if let (Some(Value::Dict(own)), Some(Value::Dict(given))) =
        (main_settings()?.get("grains"), settings.get("grains"))
    {
        own.update(&given);
        settings.insert("grains", own);
    }
    let text = brine_yaml::dump(&settings.into(), &Style { flow: Some(false), ..Style::default() })?;
    let text = format!("# `brine bootstrap` replaces this file.\n{text}");
    let binary = replace(context, BINARY, &read_regular(OWN_BINARY)?, Access::mode(0o755))?;
    let settings = replace(context, SETTINGS, text.as_bytes(), Access::PRIVATE_FILE)?;
    succeed(context, &Command::new(BINARY).args(["link", COMMANDS]))?;

    let (manager, config) = (Manager::of_this_machine(), minion_config()?);
    manager.register(context)?;
    // Whatever is kept has not been seen to connect, in this run or in one that was cut short.
    let is_settled = is_upgrade && !restart && !kept(BINARY).exists() && !kept(SETTINGS).exists();
    let service = match is_settled && Manager::running_minion(&config).is_some() {
        true => "unchanged",
        false => manager.restart(context, &config).map(|()| "started")?,
    };
    Ok(dict! { "binary" => binary, "settings" => settings, "service" => service })
}

/// Drops what `bootstrap.install` kept.
///
///     salt-ssh web bootstrap.confirm
#[function]
fn confirm(context: &Context) -> Result<bool> {
    [BINARY, SETTINGS].into_iter().try_for_each(|path| context.writer().remove(kept(path)).map(drop))?;
    Ok(true)
}

/// Puts back what `bootstrap.install` kept, and starts that minion. Returns whether there was anything.
///
///     salt-ssh web bootstrap.restore
#[function]
fn restore(context: &Context) -> Result<bool> {
    put_back(context)
}

/// `bootstrap.restore`, which the host's shell also runs when a bootstrap's connection ends.
pub fn put_back(context: &Context) -> Result<bool> {
    let replaced: Vec<_> = [BINARY, SETTINGS].into_iter().filter(|path| kept(path).exists()).collect();
    if replaced.is_empty() {
        return Ok(false);
    }
    replaced.into_iter().try_for_each(|path| context.writer().rename(kept(path), path))?;
    Manager::of_this_machine().restart(context, &minion_config()?).map(|()| true)
}

/// Changes a file in one step, and says what that did. What an unconfirmed run kept is older, and stays.
fn replace(context: &Context, path: &str, contents: &[u8], access: Access) -> Result<&'static str> {
    let exists = Path::new(path).exists();
    if exists && read_regular(path)? == contents {
        return Ok("unchanged");
    }
    if exists && !kept(path).exists() {
        context.writer().hard_link(path, kept(path))?;
    }
    context.writer().replace_file(path, contents, access)?;
    Ok(if exists { "replaced" } else { "installed" })
}

fn kept(path: &str) -> PathBuf {
    Path::new(path).with_added_extension("previous")
}

pub(super) fn main_settings() -> Result<Dict> {
    let file = Path::new(CONFIG_FOLDER).join("minion");
    if file.exists() { read_mapping(&file) } else { Ok(Dict::new()) }
}

fn minion_config() -> Result<Config> {
    Config::load(Role::Minion, Path::new(CONFIG_FOLDER))
}
