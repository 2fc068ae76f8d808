//! The names that a site has: minions, hosts and SLS files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_config::{Config, Role};
use brine_link::keyring::Keyring;
use brine_protocol::TargetSpec;
use brine_runtime::Node;
use brine_value::{Data, Result, Value};

use super::line::Line;
use super::{Offers, in_list, plain};
use crate::{foreground, wiring};

/// The flags after which a target holds no ids.
const OTHER_KINDS: [&str; 6] = ["grain", "grain_pcre", "ipcidr", "pcre", "pillar", "pillar_pcre"];

/// With the flags that change where names are found.
fn config(line: &Line) -> Result<Config> {
    let role = if line.command == "call" { Role::Minion } else { Role::Master };
    let directory = line.flag("config_dir").map_or_else(brine_config::default_directory, path);
    let mut config = Config::load(role, &directory)?;
    let text = |flag: &str| path(flag).display().to_string();
    line.flag("roster").into_iter().for_each(|kind| config.set("roster", kind));
    line.flag("roster_file").into_iter().for_each(|file| config.set("roster_file", text(file)));
    line.flag("master").into_iter().for_each(|master| config.set("master", master));
    line.flag("local").into_iter().for_each(|_| config.set("file_client", "local"));
    if line.flag("file_root").is_some() {
        config.set(
            "file_roots",
            Data::map([("base", Data::list(line.values("file_root").into_iter().map(text)))]),
        );
    }
    Ok(config)
}

/// With each `$NAME` and `${NAME}` of the environment replaced.
fn expanded(typed: &str) -> String {
    let mut pieces = typed.split('$');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) =
            piece.strip_prefix('{').and_then(|it| it.split_once('}')).unwrap_or(piece.split_at(end));
        format!("{text}{}{rest}", std::env::var(name).unwrap_or_default())
    })
}

fn path(typed: &str) -> PathBuf {
    let typed = expanded(typed);
    let typed = typed.as_str();
    let in_home = typed.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.or_else(|| std::path::absolute(typed).ok()).unwrap_or_else(|| Path::new(typed).into())
}

/// None that would be taken for a flag.
fn offered(names: impl IntoIterator<Item = impl ToString>) -> Offers {
    let mut offers = plain(names);
    offers.retain(|name, _| !name.starts_with('-'));
    offers
}

/// Of a kind that `salt-key --list` takes.
pub fn keys(line: &Line, kind: &str) -> Result<Offers> {
    let listing = Keyring::new(&config(line)?).list(kind)?.unwrap_or_default();
    Ok(offered(listing.values().iter().filter_map(Value::to_vec).flatten()))
}

pub fn targets(line: &Line, typed: &str) -> Result<Offers> {
    let is_over_ssh = matches!(line.command, "ssh" | "bootstrap");
    if line.flag("nodegroup").is_some() {
        let groups = config(line)?.get(if is_over_ssh { "ssh_list_nodegroups" } else { "nodegroups" });
        return Ok(offered(groups.unwrap_or_default().thaw_dict().keys()));
    }
    if OTHER_KINDS.iter().any(|kind| line.flag(kind).is_some()) {
        return Ok(Offers::new());
    }
    let ids = if is_over_ssh { hosts(line)? } else { keys(line, "accepted")? };
    Ok(if line.flag("list").is_some() { in_list(typed, ids) } else { ids })
}

fn hosts(line: &Line) -> Result<Offers> {
    foreground::run_job(wiring::local_node(Arc::new(config(line)?))?, "", |context| {
        let client = brine_ssh::Client::new(
            context.node().clone(),
            context.config().clone(),
            context.job().cancel.clone(),
        );
        let everything = TargetSpec { kind: "glob".into(), expression: "*".into(), delimiter: ":".into() };
        Ok(offered(client.select(&everything)?.into_iter().map(|host| host.id)))
    })
}

/// The node that has the command's files, if it can be had.
fn file_node(line: &Line) -> Result<Option<Node>> {
    let node = wiring::local_node(Arc::new(config(line)?))?;
    if line.command != "call" || !wiring::uses_master(&node.config) {
        return Ok(Some(node));
    }
    // A minion that has never reached its master would make a key, and ask to join.
    let has_joined = node.config.path("pki_dir").join("minion_master.pub").exists();
    has_joined.then(|| wiring::caller_node(node)).transpose()
}

pub fn environments(line: &Line) -> Result<Offers> {
    let Some(node) = file_node(line)? else { return Ok(Offers::new()) };
    Ok(offered(node.files.environments()?))
}

pub fn sls(line: &Line, saltenv: Option<&str>) -> Result<Offers> {
    let Some(node) = file_node(line)? else { return Ok(Offers::new()) };
    let saltenv =
        saltenv.map(Into::into).or_else(|| node.config.text("saltenv")).unwrap_or_else(|| "base".into());
    Ok(offered(brine_pillar::sls::list(&*node.files, &saltenv)?.iter().filter(|name| &***name != "top")))
}
