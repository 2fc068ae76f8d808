//! What the providers that ask a tool for everything have in common.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use brine_runtime::prelude::*;

use super::provider::{Inventory, Item, Provider, Versions};

/// Every version on offer by name, newest first.
pub type Offers = BTreeMap<String, Vec<String>>;

/// The inode, size and time of change of a file, if it exists.
type Edition = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
struct Cache(RefCell<Option<(Vec<Edition>, Rc<Inventory>)>>);

/// Reads the inventory again only if one of these files has changed, or no database is where it usually is.
pub fn cached_inventory(
    view: &View,
    databases: &[&str],
    locks: &[&str],
    read: impl FnOnce() -> Result<Inventory>,
) -> Result<Rc<Inventory>> {
    let edition =
        |path| std::fs::metadata(path).ok().map(|it| (it.ino(), it.size(), it.ctime(), it.ctime_nsec()));
    let (editions, cache): (Vec<_>, _) =
        (databases.iter().chain(locks).map(edition).collect(), view.cache::<Cache>());
    let is_watched = editions.iter().take(databases.len()).any(Option::is_some);
    if let Some((_, inventory)) =
        cache.0.borrow().as_ref().filter(|(cached, _)| is_watched && *cached == editions)
    {
        return Ok(inventory.clone());
    }
    let inventory = Rc::new(read()?);
    cache.0.replace(Some((editions, inventory.clone())));
    Ok(inventory)
}

pub fn offers(provider: &dyn Provider, packages: impl IntoIterator<Item = (String, String)>) -> Offers {
    let mut offers = Offers::new();
    for (name, version) in packages {
        let versions = offers.entry(name).or_default();
        let place = versions.partition_point(|known| provider.compare_versions(known, &version).is_gt());
        if versions.get(place) != Some(&version) {
            versions.insert(place, version);
        }
    }
    offers
}

/// A search for names that fails finds nothing: in a dry run, their repository may be yet to come.
pub fn search_failed(names: &[&str], complaint: &str) -> Result<()> {
    if names.is_empty() {
        bail!(Execution, "Failed to list packages: {complaint}");
    }
    log::warn!("Failed to look for {}: {complaint}", names.join(", "));
    Ok(())
}

pub fn newest(offers: Offers) -> Versions {
    offers.into_iter().filter_map(|(name, versions)| Some((name, versions.into_iter().next()?))).collect()
}

/// Names as arguments, for tools that do not all know `--`.
pub fn operands<T: AsRef<str>>(names: &[T]) -> Result<Vec<&str>> {
    let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
    match names.iter().find(|name| name.starts_with('-')) {
        Some(name) => bail!(Invocation, "'{name}' is not a package name"),
        None => Ok(names),
    }
}

/// Items as arguments, with `separator` before a version.
pub fn spelled(items: &[Item], separator: char) -> Vec<String> {
    let spell = |item: &Item| match item {
        Item::Named { name, version: Some(version) } => format!("{name}{separator}{version}"),
        Item::Named { name, version: None } | Item::File(name) => name.clone(),
    };
    items.iter().map(spell).collect()
}
