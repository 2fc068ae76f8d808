//! A container's settings: one table says how each is asked for, set and read back.

use std::collections::BTreeMap;

use brine_host::Command;
use brine_runtime::prelude::*;

use super::Translation;
use super::client::{Description, old_and_new};
use super::spelling::{self, Words, assignments, keys, pairs, several, single, size, switch};

/// What a container has of a setting, beyond what it was given.
#[derive(Clone, Copy, PartialEq)]
enum Otherwise {
    Nothing,
    /// The image's value, if it was given none.
    Image,
    /// The image's entries, under those given.
    ImageToo,
    /// Whatever the engine chooses or adds, so only what is given can be checked.
    Engine,
}

struct Setting {
    names: &'static [&'static str],
    flag: &'static str,
    path: &'static str,
    spell: fn(&Value) -> Words,
    otherwise: Otherwise,
}

const COMMAND: &str = "Config:Cmd";
const ENTRYPOINT: &str = "Config:Entrypoint";
const ENVIRONMENT: &str = "Config:Env";
const EXPOSED_PORTS: &str = "Config:ExposedPorts";
const HEALTH_CHECK: &str = "Config:Healthcheck";
const PORT_BINDINGS: &str = "HostConfig:PortBindings";
const VOLUMES: &str = "Config:Volumes";
const BINDS: &str = "HostConfig:Binds";

macro_rules! settings {
    ($($($name:literal)|+, $flag:literal, $path:expr, $spell:expr, $otherwise:ident;)*) => {
        &[$(Setting { names: &[$($name),+], flag: $flag, path: $path, spell: $spell, otherwise: Otherwise::$otherwise }),*]
    };
}

static SETTINGS: &[Setting] = settings! {
    "command" | "cmd", "", COMMAND, spelling::command_line, Image;
    "entrypoint", "", ENTRYPOINT, spelling::command_line, Image;
    "environment" | "env", "", ENVIRONMENT, assignments, ImageToo;
    "healthcheck", "", HEALTH_CHECK, spelling::health_check, ImageToo;
    "labels", "label", "Config:Labels", assignments, ImageToo;
    "ports", "expose", EXPOSED_PORTS, spelling::ports, ImageToo;
    "volumes", "volume", VOLUMES, keys, ImageToo;
    "user", "user", "Config:User", single, Image;
    "working_dir" | "workdir", "workdir", "Config:WorkingDir", single, Image;
    "stop_signal", "stop-signal", "Config:StopSignal", single, Image;
    "stop_timeout", "stop-timeout", "Config:StopTimeout", single, Engine;
    "hostname", "hostname", "Config:Hostname", single, Engine;
    "domainname", "domainname", "Config:Domainname", single, Engine;
    "stdin_open" | "interactive", "interactive", "Config:OpenStdin", switch, Nothing;
    "tty", "tty", "Config:Tty", switch, Nothing;
    "auto_remove" | "rm", "rm", "HostConfig:AutoRemove", switch, Nothing;
    "init", "init", "HostConfig:Init", switch, Nothing;
    "privileged", "privileged", "HostConfig:Privileged", switch, Nothing;
    "publish_all_ports" | "publish_all", "publish-all", "HostConfig:PublishAllPorts", switch, Nothing;
    "read_only", "read-only", "HostConfig:ReadonlyRootfs", switch, Nothing;
    "binds", "volume", BINDS, spelling::binds, Nothing;
    "cap_add", "cap-add", "HostConfig:CapAdd", spelling::capabilities, Nothing;
    "cap_drop", "cap-drop", "HostConfig:CapDrop", spelling::capabilities, Nothing;
    "cpu_period", "cpu-period", "HostConfig:CpuPeriod", single, Nothing;
    "cpu_quota", "cpu-quota", "HostConfig:CpuQuota", single, Nothing;
    "cpu_shares", "cpu-shares", "HostConfig:CpuShares", single, Nothing;
    "cpuset_cpus", "cpuset-cpus", "HostConfig:CpusetCpus", single, Nothing;
    "devices", "device", "HostConfig:Devices", spelling::devices, Nothing;
    "dns", "dns", "HostConfig:Dns", several, Nothing;
    "dns_opt", "dns-option", "HostConfig:DnsOptions", several, Nothing;
    "dns_search", "dns-search", "HostConfig:DnsSearch", several, Nothing;
    "extra_hosts", "add-host", "HostConfig:ExtraHosts", pairs, Nothing;
    "group_add", "group-add", "HostConfig:GroupAdd", several, Nothing;
    "ipc_mode", "ipc", "HostConfig:IpcMode", single, Engine;
    "links", "link", "HostConfig:Links", spelling::links, Nothing;
    "log_driver", "log-driver", "HostConfig:LogConfig:Type", single, Engine;
    "log_opt", "log-opt", "HostConfig:LogConfig:Config", assignments, Engine;
    "mem_limit" | "memory", "memory", "HostConfig:Memory", size, Nothing;
    "memswap_limit" | "memory_swap", "memory-swap", "HostConfig:MemorySwap", size, Engine;
    "network_mode", "network", "HostConfig:NetworkMode", single, Engine;
    "pid_mode", "pid", "HostConfig:PidMode", single, Nothing;
    "pids_limit", "pids-limit", "HostConfig:PidsLimit", single, Engine;
    "port_bindings" | "publish", "publish", PORT_BINDINGS, spelling::port_bindings, Nothing;
    "restart_policy" | "restart", "restart", "HostConfig:RestartPolicy", spelling::restart_policy, Nothing;
    "security_opt", "security-opt", "HostConfig:SecurityOpt", several, Engine;
    "shm_size", "shm-size", "HostConfig:ShmSize", size, Engine;
    "sysctls" | "sysctl", "sysctl", "HostConfig:Sysctls", assignments, Nothing;
    "tmpfs", "tmpfs", "HostConfig:Tmpfs", pairs, Nothing;
    "ulimits" | "ulimit", "ulimit", "HostConfig:Ulimits", spelling::ulimits, Engine;
    "userns_mode" | "user_ns_mode", "userns", "HostConfig:UsernsMode", single, Nothing;
    "volume_driver", "volume-driver", "HostConfig:VolumeDriver", single, Nothing;
    "volumes_from", "volumes-from", "HostConfig:VolumesFrom", several, Nothing;
};

/// The settings that a state gives, by their path in a description.
pub struct Options(BTreeMap<&'static str, Vec<String>>);

impl Options {
    pub fn read(translation: &Translation, arguments: &Dict) -> Result<Self> {
        let mut given = BTreeMap::new();
        for setting in SETTINGS {
            if let Some(value) = translation.take(arguments, setting.names)? {
                let invalid =
                    |cause: &str| format!("Invalid argument '{}': {cause}", setting.names.join("' or '"));
                let words =
                    (setting.spell)(&value).map_err(|error| error.reword(ErrorKind::Invocation, invalid))?;
                given.insert(setting.path, words);
            }
        }
        // A state never waits on its container.
        arguments.remove("detach");
        translation.refuse_the_rest(arguments)?;
        let mut options = Self(given);
        let published: Vec<_> = options
            .of(PORT_BINDINGS)
            .iter()
            .filter_map(|it| Some(it.rsplit(':').next()?.to_owned()))
            .collect();
        options.0.entry(EXPOSED_PORTS).or_default().extend(published);
        Ok(options)
    }

    fn of(&self, path: &str) -> &[String] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    /// The client takes only a program as the entry point, so its arguments go before the command.
    fn program_and_arguments(&self) -> impl Iterator<Item = &String> {
        self.of(ENTRYPOINT).iter().chain(self.of(COMMAND))
    }

    /// Completes `docker create`.
    pub fn add_to(&self, mut create: Command, image: &str) -> Result<Command> {
        for setting in SETTINGS.iter().filter(|setting| !setting.flag.is_empty()) {
            let words =
                self.of(setting.path).iter().filter(|word| setting.path != VOLUMES || !self.is_bound(word));
            create = create.args(words.map(|word| format!("--{}={word}", setting.flag)));
        }
        let health = |word: &String| {
            if word == "cmd=NONE" { "--no-healthcheck".into() } else { format!("--health-{word}") }
        };
        let mut words = self.program_and_arguments();
        if let Some(entrypoint) = self.0.get(ENTRYPOINT) {
            let program = entrypoint.first().and_then(|_| words.next());
            create = create.arg(format!("--entrypoint={}", program.map_or("", String::as_str)));
        }
        Ok(self
            .add_environment(create)?
            .args(self.of(HEALTH_CHECK).iter().map(health))
            .args(["--", image])
            .args(words))
    }

    /// Variables often hold secrets, so none goes on the command line.
    fn add_environment(&self, mut create: Command) -> Result<Command> {
        let mut file = String::new();
        for assignment in self.of(ENVIRONMENT) {
            let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
            if !assignment.contains(['\n', '\r']) {
                file += &format!("{assignment}\n");
            } else if name.starts_with("DOCKER_") || name.starts_with("LD_") {
                bail!(Invocation, "The variable {name} cannot have a line break");
            } else {
                // The file has one variable a line, so this one passes through the client's own environment.
                create = create.arg(format!("--env={name}")).env(name, value);
            }
        }
        Ok(create.arg("--env-file=/dev/stdin").stdin(file))
    }

    fn is_bound(&self, path: &str) -> bool {
        self.of(BINDS).iter().any(|bind| bind.split(':').nth(1) == Some(path))
    }

    /// The entry point and the command as one list, since the border between them makes no difference.
    fn process(&self, image: &Description) -> Words {
        let mut words =
            if self.0.contains_key(ENTRYPOINT) { Vec::new() } else { several(&image.at(ENTRYPOINT))? };
        words.extend(self.program_and_arguments().cloned());
        if self.of(ENTRYPOINT).is_empty() && self.of(COMMAND).is_empty() {
            words.extend(several(&image.at(COMMAND))?);
        }
        Ok(words)
    }

    /// What a container has of a setting and what it should have, in a form that compares.
    fn compare(
        &self,
        setting: &Setting,
        container: &Description,
        image: &Description,
    ) -> Result<[Vec<String>; 2]> {
        let read = |description: &Description| (setting.spell)(&description.at(setting.path));
        let (mut old, mut new) = (read(container)?, self.of(setting.path).to_vec());
        let key = |word: &String| word.split('=').next().map(String::from);
        match setting.otherwise {
            _ if setting.path == ENTRYPOINT => return Ok(Default::default()),
            _ if setting.path == COMMAND => {
                return Ok([[several(&container.at(ENTRYPOINT))?, old].concat(), self.process(image)?]);
            }
            Otherwise::Image if new.is_empty() => new = read(image)?,
            Otherwise::ImageToo => new.extend(read(image)?),
            Otherwise::Engine if new.is_empty() || new.iter().all(|word| old.contains(word)) => {
                old.clone_from(&new)
            }
            _ => {}
        }
        if setting.otherwise == Otherwise::ImageToo {
            new = new
                .into_iter()
                .rev()
                .map(|word| (key(&word), word))
                .collect::<BTreeMap<_, _>>()
                .into_values()
                .collect();
        }
        // The client adds its own proxy settings, and Salt also lists what is bound as a volume.
        old.retain(|word| {
            setting.path != ENVIRONMENT
                || new.contains(word)
                || !is_proxy_variable(word)
                || new.iter().any(|it| key(it) == key(word))
        });
        Ok([old, new].map(|mut words| {
            words.retain(|word| setting.path != VOLUMES || !self.is_bound(word));
            words.sort();
            words.dedup();
            words
        }))
    }

    /// Each setting in which a container differs, by section.
    pub fn differences(&self, container: &Description, image: &Description) -> Result<Dict> {
        let mut sections = BTreeMap::<_, Dict>::new();
        for setting in SETTINGS {
            let [old, new] = self.compare(setting, container, image)?;
            if let Some((section, key)) = setting.path.split_once(':').filter(|_| old != new) {
                sections.entry(section).or_default().insert(key, old_and_new(old, new));
            }
        }
        Ok(sections.into_iter().collect())
    }
}

fn is_proxy_variable(assignment: &str) -> bool {
    let assignment = assignment.to_lowercase();
    assignment
        .split_once("_proxy=")
        .is_some_and(|(scheme, _)| ["http", "https", "ftp", "no", "all"].contains(&scheme))
}
