//! Facts about the machine, worked out on first use.
//!
//! Grains come in groups that share one piece of work. Each group declares its names, so reading a
//! grain, or missing one, never pays for another group's processes or DNS lookups.

mod distribution;
mod groups;
mod hardware;
pub mod interfaces;
mod network;
mod proxy;
mod system;
mod virtualization;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use brine_config::Config;
use brine_host::{Command, Host};
use brine_runtime::GrainsSource;
use brine_text::glob;
use brine_text::regex::{Flags, Regex};
use brine_value::{Data, Dict, LazyEntries, Str, Value, merge};
use parking_lot::{Mutex, MutexGuard};

use crate::groups::GROUPS;
pub use crate::proxy::DeviceGrains;

/// A tool that hangs costs its grains, not the job.
const TOOL_TIMEOUT: Duration = Duration::from_secs(10);

/// The grains of this machine. What one job works out, later jobs reuse until [`GrainsSource::refresh`].
pub struct Grains(Mutex<Arc<Machine>>);

impl Grains {
    pub fn new(config: Arc<Config>, id: Str) -> Self {
        Self(Mutex::new(Machine::new(config, id, None)))
    }

    /// A proxy minion's: its device's, in place of nearly all of this machine's.
    pub fn of_proxy(config: Arc<Config>, id: Str, device: DeviceGrains) -> Self {
        Self(Mutex::new(Machine::new(config, id, Some(device))))
    }

    fn machine(&self) -> MutexGuard<'_, Arc<Machine>> {
        self.0.lock()
    }
}

impl GrainsSource for Grains {
    fn grains(&self) -> Dict {
        let layers = Layers::new(self.machine().clone());
        if layers.machine.config.flag("skip_grains") {
            return Dict::new();
        }
        // With one entry, the dict is known to be true without being read whole.
        layers.load("id").into_iter().collect::<Dict>().with_lazy(Rc::new(layers))
    }

    fn refresh(&self) {
        let mut machine = self.machine();
        *machine = Machine::new(machine.config.clone(), machine.id.clone(), machine.device.clone());
    }

    fn written(&self) -> Option<Dict> {
        let Layers { file, configured, .. } = Layers::new(self.machine().clone());
        file.update(&configured);
        Some(file)
    }
}

/// The file that `grains.setval` writes, beside the minion's configuration.
pub fn grains_file(config: &Config) -> Option<PathBuf> {
    let directory = config.directory()?;
    Some(match config.text("proxyid") {
        Some(id) => directory.join("proxy.d").join(&*id).join("grains"),
        None => directory.join("grains"),
    })
}

/// What has been worked out so far.
struct Machine {
    config: Arc<Config>,
    id: Str,
    device: Option<DeviceGrains>,
    file: OnceLock<Data>,
    /// One for each of [`GROUPS`].
    groups: Vec<OnceLock<Data>>,
}

impl Machine {
    fn new(config: Arc<Config>, id: Str, device: Option<DeviceGrains>) -> Arc<Self> {
        Arc::new(Self {
            config,
            id,
            device,
            file: OnceLock::new(),
            groups: vec![OnceLock::new(); GROUPS.len()],
        })
    }

    /// A built-in grain, whatever the user has set it to.
    fn detected(&self, name: &str) -> Option<&Data> {
        let (group, found) =
            GROUPS.iter().zip(&self.groups).find(|(group, _)| group.names.contains(&name))?;
        found.get_or_init(|| Value::from((group.gather)(self)).freeze().unwrap_or_default()).get(name)
    }

    fn detected_text(&self, name: &str) -> &str {
        self.detected(name).and_then(Data::as_str).unwrap_or_default()
    }

    fn file(&self) -> &Data {
        self.file.get_or_init(|| {
            let Some(file) = grains_file(&self.config).filter(|file| file.exists()) else {
                return Data::None;
            };
            let grains = brine_config::read_mapping(&file).and_then(|grains| Value::from(grains).freeze());
            grains
                .inspect_err(|error| log::error!("Bad syntax in grains file! Skipping. {error}"))
                .unwrap_or_default()
        })
    }
}

/// The `grains` setting, over the grains file, over what is detected.
struct Layers {
    machine: Arc<Machine>,
    configured: Dict,
    file: Dict,
    /// On a proxy minion, what stands in for the detected grains.
    proxied: Option<Data>,
    blacklist: Vec<(Str, Option<Regex>)>,
}

impl Layers {
    fn new(machine: Arc<Machine>) -> Self {
        let compile = |pattern: Str| (pattern.clone(), Regex::new(&pattern, Flags::default()).ok());
        Self {
            configured: machine.config.get("grains").unwrap_or_default().thaw_dict(),
            file: machine.file().thaw_dict(),
            proxied: machine.device.as_ref().map(proxy::grains),
            blacklist: machine.config.texts("grains_blacklist").into_iter().map(compile).collect(),
            machine,
        }
    }

    fn get(&self, name: &str) -> Option<Value> {
        if let Some(configured) = self.configured.get(name) {
            return Some(configured);
        }
        let is_blocked = self.blacklist.iter().any(|(pattern, regex)| {
            glob::matches(pattern, name)
                || regex.as_ref().is_some_and(|it| matches!(it.full_match(name), Ok(Some(_))))
        });
        let detected = || {
            let grain = match &self.proxied {
                Some(proxied) if !proxy::OF_THE_PROCESS.contains(&name) => proxied.get(name),
                _ => self.machine.detected(name),
            };
            grain.map(|grain| thaw(name, grain))
        };
        match self.file.get(name) {
            _ if is_blocked => None,
            Some(Value::Dict(written)) if self.machine.config.flag("grains_deep_merge") => {
                let merged = detected().and_then(|it| it.as_dict().cloned()).unwrap_or_default();
                merge::update(&merged, &written, false);
                Some(merged.into())
            }
            written => written.or_else(detected),
        }
    }
}

impl LazyEntries for Layers {
    fn load(&self, key: &str) -> Vec<(Str, Value)> {
        self.get(key).map(|value| (key.into(), value)).into_iter().collect()
    }

    fn load_rest(&self) -> Vec<(Str, Value)> {
        let built_in = GROUPS.iter().flat_map(|group| group.names).map(|&name| Str::from(name));
        let written = self.file.keys().into_iter().chain(self.configured.keys()).map(|name| name.to_str());
        let proxied = self.proxied.iter().filter_map(Data::as_map).flatten();
        let built_in = built_in.chain(proxied.map(|(name, _)| name.to_string().into()));
        built_in.chain(written).flat_map(|name| self.load(&name)).collect()
    }
}

/// Shared data has no tuples, and templates compare these grains with tuples.
fn thaw(name: &str, grain: &Data) -> Value {
    let items = |list: &Data| list.thaw().to_vec().unwrap_or_default();
    match (name, grain) {
        ("osrelease_info", _) => Value::tuple(items(grain)),
        ("kernelparams", Data::List(pairs)) => {
            Value::List(pairs.iter().map(|pair| Value::tuple(items(pair))).collect())
        }
        _ => grain.thaw(),
    }
}

/// The text of a system file, if it can be read.
fn read(path: impl AsRef<Path>) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// A system file that holds one value.
fn read_value(path: impl AsRef<Path>) -> Option<String> {
    Some(read(path)?.trim_matches(|c: char| c.is_whitespace() || c == '\0').to_owned())
}

fn exists(path: &str) -> bool {
    Path::new(path).exists()
}

fn which(program: &str) -> Option<PathBuf> {
    Host::default().which(program)
}

/// What a tool prints, if it is installed and succeeds.
fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let command = Command::new(which(program)?).args(arguments).timeout(TOOL_TIMEOUT);
    let output = Host::default().probe(&command).inspect_err(|error| log::warn!("{error}")).ok()?;
    output.succeeded().then(|| output.stdout_text().trim().to_owned())
}

/// The `name: value` lines of a text, trimmed.
fn fields(text: &str, separator: char) -> impl Iterator<Item = (&str, &str)> {
    text.lines()
        .filter_map(move |line| line.split_once(separator))
        .map(|(name, value)| (name.trim(), value.trim()))
}

#[cfg(test)]
mod tests {
    use brine_config::Role;
    use brine_value::dict;

    use super::*;

    fn groups_gathered(grains: &Grains) -> Vec<&'static str> {
        let machine = grains.machine();
        GROUPS
            .iter()
            .zip(&machine.groups)
            .filter(|(_, it)| it.get().is_some())
            .map(|(group, _)| group.names[0])
            .collect()
    }

    #[test]
    fn a_lookup_gathers_only_its_own_group() {
        let config =
            Config::from_settings(Role::Minion, &dict! { "grains" => dict! { "fqdn" => "a.test" } }).unwrap();
        let source = Grains::new(config.into(), "box".into());
        let grains = source.grains();
        assert!(!grains.is_empty() && grains.contains("os") && !grains.contains("roles"));
        assert_eq!(grains.get("fqdn").unwrap(), "a.test");
        assert_eq!(groups_gathered(&source), ["id", "os"]);
    }

    #[test]
    fn jobs_share_the_grains_file_until_a_refresh_but_not_their_changes() {
        let directory = tempfile::tempdir().unwrap();
        let write = |text| std::fs::write(directory.path().join("grains"), text).unwrap();
        let source = Grains::new(Config::load(Role::Minion, directory.path()).unwrap().into(), "box".into());
        let roles = || source.grains().get("roles").unwrap();
        write("roles: [web]");
        roles().as_list().unwrap().push("changed");
        write("roles: [db]");
        assert_eq!(roles().to_string(), "['web']");
        source.refresh();
        assert_eq!(roles().to_string(), "['db']");
    }
}
