//! The `hosts` functions and the `host` states.

mod file;
mod states;

use brine_runtime::prelude::*;

use self::file::HostsFile;
pub use self::states::STATES;

pub static FUNCTIONS: Module = Module::new(
    "hosts",
    &[&LIST_HOSTS, &GET_IP, &GET_ALIAS, &HAS_PAIR, &SET_HOST, &ADD_HOST, &RM_HOST, &SET_COMMENT],
);

/// Returns the names and the comment of each address in the hosts file, which the option `hosts.file` names.
///
///     salt '*' hosts.list_hosts
#[function]
fn list_hosts(view: &View) -> Result<Dict> {
    Ok(HostsFile::read(view)?.to_dict())
}

/// Returns the first address that has this name, or nothing.
///
///     salt '*' hosts.get_ip db
#[function]
fn get_ip(view: &View, host: &str) -> Result<String> {
    Ok(HostsFile::read(view)?.addresses_of(host).into_iter().next().unwrap_or_default())
}

/// Lists the names of an address.
///
///     salt '*' hosts.get_alias 10.0.0.5
#[function]
fn get_alias(view: &View, ip: &str) -> Result<Vec<String>> {
    Ok(HostsFile::read(view)?.entry(ip).names)
}

/// Says whether an address has this name, or all of these names.
///
///     salt '*' hosts.has_pair 10.0.0.5 db
#[function]
fn has_pair(view: &View, ip: &str, alias: Vec<String>) -> Result<bool> {
    let names = HostsFile::read(view)?.entry(ip).names;
    Ok(alias.iter().all(|name| names.contains(name)))
}

/// Replaces the names of an address with those in `alias`. With none, the address is removed.
///
///     salt '*' hosts.set_host 10.0.0.5 'db db.example.com'
#[function]
fn set_host(context: &Context, ip: &str, alias: &str, comment: Option<&str>) -> Result<bool> {
    HostsFile::edit(context, |hosts| hosts.set_names(ip, alias, comment)).map(|()| true)
}

/// Adds a name to an address.
///
///     salt '*' hosts.add_host 10.0.0.5 db
#[function]
fn add_host(context: &Context, ip: &str, alias: &str) -> Result<bool> {
    HostsFile::edit(context, |hosts| hosts.add_name(ip, alias)).map(|()| true)
}

/// Takes a name from an address, and removes the line if it was the last.
///
///     salt '*' hosts.rm_host 10.0.0.5 db
#[function]
fn rm_host(context: &Context, ip: &str, alias: &str) -> Result<bool> {
    let mut hosts = HostsFile::read(context)?;
    hosts.remove_name(ip, alias);
    hosts.save(context).map(|()| true)
}

/// Sets the comment of an address, and says whether the address is listed.
///
///     salt '*' hosts.set_comment 10.0.0.5 'the main database'
#[function]
fn set_comment(context: &Context, ip: &str, comment: &str) -> Result<bool> {
    HostsFile::edit(context, |hosts| hosts.set_comment(ip, comment))
}
