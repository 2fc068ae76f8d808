//! dpkg's record of what is installed, read without starting a process.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::rc::Rc;

use brine_host::read_regular;
use brine_runtime::prelude::*;
use brine_text::glob;

use crate::pkg::provider::Inventory;

const STATUS: &str = "/var/lib/dpkg/status";
/// What an interrupted dpkg has not yet merged into the status file.
const JOURNAL: &str = "/var/lib/dpkg/updates/[0-9]*";

/// dpkg replaces the file whenever it changes, so its inode, size and time identify its contents.
type Edition = (u64, u64, i64, i64);

#[derive(Default)]
struct Cache(RefCell<Option<(Edition, Rc<Inventory>)>>);

pub fn inventory(view: &View) -> Result<Rc<Inventory>> {
    let file = std::fs::metadata(STATUS).map_err(|cause| Error::io(format_args!("read {STATUS}"), cause))?;
    let edition = (file.ino(), file.size(), file.ctime(), file.ctime_nsec());
    let cache = view.cache::<Cache>();
    if let Some((_, inventory)) = cache.0.borrow().as_ref().filter(|(cached, _)| *cached == edition) {
        return Ok(inventory.clone());
    }
    let (mut status, mut journal) = (read_regular(STATUS)?, glob::expand(JOURNAL));
    journal.sort();
    // A dpkg that is running removes entries as it merges them.
    for entry in journal.iter().filter_map(|path| read_regular(path).ok()) {
        status.push(b'\n');
        status.extend(entry);
    }
    let inventory = Rc::new(parse(&String::from_utf8_lossy(&status)));
    cache.0.replace(Some((edition, inventory.clone())));
    Ok(inventory)
}

/// The fields that matter of one package's paragraph.
#[derive(Default)]
pub struct Stanza<'a> {
    package: &'a str,
    architecture: &'a str,
    status: &'a str,
    pub version: &'a str,
}

impl Stanza<'_> {
    pub fn name(&self, native: &str) -> String {
        qualify(self.package, self.architecture, native)
    }
}

pub fn qualify(package: &str, architecture: &str, native: &str) -> String {
    if ["", "all", "any", native].contains(&architecture) {
        package.into()
    } else {
        format!("{package}:{architecture}")
    }
}

pub fn stanzas(text: &str) -> impl Iterator<Item = Stanza<'_>> {
    let stanzas = text.split("\n\n").map(|paragraph| {
        let mut stanza = Stanza::default();
        let fields =
            paragraph.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split_once(':'));
        for (field, value) in fields {
            match field {
                "Package" => stanza.package = value.trim(),
                "Architecture" => stanza.architecture = value.trim(),
                "Status" => stanza.status = value.trim(),
                "Version" => stanza.version = value.trim(),
                _ => {}
            }
        }
        stanza
    });
    stanzas.filter(|stanza| !stanza.package.is_empty())
}

fn parse(status: &str) -> Inventory {
    let stanzas: Vec<_> = stanzas(status).collect();
    let native = stanzas.iter().find(|stanza| stanza.package == "dpkg").map_or("", |dpkg| dpkg.architecture);
    let mut inventory = Inventory { architecture: native.into(), ..Inventory::default() };
    let latest: BTreeMap<_, _> = stanzas.iter().map(|stanza| (stanza.name(native), stanza)).collect();
    for (name, stanza) in latest {
        let mut words = stanza.status.split(' ');
        let (selection, state) = (words.next(), words.next_back().unwrap_or_default());
        if selection == Some("hold") {
            inventory.held.insert(name.clone());
        }
        if selection == Some("purge") && state == "installed" {
            inventory.doomed.insert(name.clone(), stanza.version.into());
        }
        match state {
            "installed" | "triggers-pending" | "triggers-awaited" => {
                inventory.installed.insert(name, stanza.version.into())
            }
            "config-files" => inventory.removed.insert(name, stanza.version.into()),
            _ => None,
        };
    }
    inventory
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packages_are_sorted_by_their_last_status() {
        let stanzas = [
            ("dpkg", "install ok installed", "arm64"),
            ("libc6", "hold ok installed", "armhf"),
            ("old", "deinstall ok config-files", "all"),
            ("doomed", "purge ok installed", "all"),
            ("interrupted", "install ok installed", "arm64"),
            ("interrupted", "install reinstreq half-installed", "arm64"),
        ];
        let stanzas = stanzas.map(|(name, status, architecture)| {
            format!("Package: {name}\nStatus: {status}\nArchitecture: {architecture}\nVersion: 1:2\nDescription: x\n Version: 9\n")
        });
        let inventory = parse(&stanzas.join("\n"));
        assert_eq!(Vec::from_iter(inventory.installed.keys()), ["doomed", "dpkg", "libc6:armhf"]);
        assert_eq!(Vec::from_iter(inventory.removed), [("old".into(), "1:2".into())]);
        assert_eq!(Vec::from_iter(inventory.doomed.keys()), ["doomed"]);
        assert_eq!(Vec::from_iter(inventory.held), ["libc6:armhf"]);
    }
}
