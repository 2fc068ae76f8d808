//! The `Host` lines of OpenSSH's configuration as a roster. `ssh` itself applies the rest of the file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_host::read_regular;
use brine_text::glob;
use brine_value::{Dict, Result, dict};

pub(super) fn hosts(settings: &Config) -> Result<Dict> {
    let own_folder = std::env::home_dir().unwrap_or_default().join(".ssh");
    let named = settings.given("ssh_config_file").map(|_| settings.path("ssh_config_file"));
    // An empty name stands for the usual file, since naming that would make `ssh` skip the machine's own.
    let fields = dict! { "ssh_config" => named.clone().unwrap_or_default() };
    let (hosts, mut seen) = (Dict::new(), HashSet::new());
    let mut files = vec![named.unwrap_or_else(|| own_folder.join("config"))];
    while let Some(file) = files.pop() {
        if !seen.insert(file.canonicalize().unwrap_or_else(|_| file.clone())) {
            continue;
        }
        for line in String::from_utf8_lossy(&read_regular(&file)?).trim_start_matches('\u{feff}').lines() {
            let words = line.split(|letter: char| letter.is_whitespace() || letter == '=');
            let words = words.filter(|word| !word.is_empty()).take_while(|word| !word.starts_with('#'));
            let mut words = words.map(|word| word.trim_matches('"'));
            match words.next().unwrap_or_default().to_lowercase().as_str() {
                "host" => {
                    let names = words.filter(|name| !name.contains(['*', '?', '!']));
                    names.for_each(|name| hosts.insert(name, &fields));
                }
                "include" => files.extend(words.flat_map(|pattern| included(pattern, &own_folder))),
                _ => {}
            }
        }
    }
    Ok(hosts)
}

fn included(pattern: &str, own_folder: &Path) -> Vec<PathBuf> {
    let in_home = |rest| own_folder.with_file_name(rest);
    glob::expand(pattern.strip_prefix("~/").map_or_else(|| own_folder.join(pattern), in_home))
}
