//! The `docker_network` states.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;

use super::Translation;
use super::attachment::{Attachment, Attachments, disconnect};
use super::client::{self, Description, old_and_new};
use super::spelling::{Words, assignments, single, switch};

pub static STATES: Module = super::module("docker_network", &[&PRESENT, &ABSENT]);

/// A setting's names in a state, its flag, its path in a description, and how to read it.
type Setting = (&'static [&'static str], &'static str, &'static str, fn(&Value) -> Words);

static SETTINGS: [Setting; 8] = [
    (&["driver"], "driver", "Driver", single),
    (&["options", "driver_opts", "driver_opt"], "opt", "Options", assignments),
    (&["labels"], "label", "Labels", assignments),
    (&["internal"], "internal", "Internal", switch),
    (&["attachable"], "attachable", "Attachable", switch),
    (&["enable_ipv6", "ipv6"], "ipv6", "EnableIPv6", switch),
    (&["ipam_driver"], "ipam-driver", "IPAM:Driver", single),
    (&["ipam_opts"], "ipam-opt", "IPAM:Options", assignments),
];

/// The same for a pool of addresses.
static POOL_SETTINGS: [Setting; 4] = [
    (&["subnet"], "subnet", "Subnet", single),
    (&["iprange"], "ip-range", "IPRange", single),
    (&["gateway"], "gateway", "Gateway", single),
    (&["aux_addresses", "aux_address"], "aux-address", "AuxiliaryAddresses", assignments),
];

/// The value that the engine holds for the words of a flag.
fn typed(flag: &str, words: &[String]) -> Value {
    match flag {
        "internal" | "attachable" | "ipv6" => (!words.is_empty()).into(),
        "opt" | "label" | "ipam-opt" | "aux-address" => {
            Dict::from_iter(words.iter().filter_map(|word| word.split_once('='))).into()
        }
        _ => words.first().into(),
    }
}

/// The settings that a state gives. The engine chooses the rest.
struct Settings(Vec<(&'static Setting, Vec<String>)>);

impl Settings {
    fn take(table: &'static [Setting], translation: &Translation, arguments: &Dict) -> Result<Self> {
        let mut given = Vec::new();
        for setting @ (names, _, _, spell) in table {
            if let Some(value) = translation.take(arguments, names)? {
                given.push((setting, spell(&value)?));
            }
        }
        Ok(Self(given))
    }

    fn flags(&self) -> impl Iterator<Item = String> {
        self.0
            .iter()
            .flat_map(|((_, flag, ..), words)| words.iter().map(move |word| format!("--{flag}={word}")))
    }

    /// The settings under the engine's keys.
    fn describe(&self) -> Dict {
        self.0.iter().map(|((_, flag, path, _), words)| (*path, typed(flag, words))).collect()
    }

    fn differences(&self, current: &Description) -> Result<Dict> {
        let differences = Dict::new();
        for ((_, flag, path, spell), new) in &self.0 {
            let old = spell(&current.at(path))?;
            let is_switched_off = new.is_empty() && current.at(path).as_bool() == Some(true);
            if is_switched_off || !new.iter().all(|word| old.contains(word)) {
                differences.insert(*path, old_and_new(current.at(path), typed(flag, new)));
            }
        }
        Ok(differences)
    }
}

struct Wanted {
    name: String,
    settings: Settings,
    pools: Vec<Settings>,
}

impl Wanted {
    fn read(name: String, translation: &Translation, arguments: &Dict) -> Result<Self> {
        let settings = Settings::take(&SETTINGS, translation, arguments)?;
        let mut pools = vec![Settings::take(&POOL_SETTINGS, translation, arguments)?];
        for pool in arguments.remove("ipam_pools").and_then(|pools| pools.to_vec()).unwrap_or_default() {
            let Some(pool) = pool.as_dict() else { bail!(Invocation, "Each of 'ipam_pools' must be a dict") };
            pools.push(Settings::take(&POOL_SETTINGS, translation, pool)?);
            translation.refuse_the_rest(pool)?;
        }
        pools.retain(|pool| !pool.0.is_empty());
        // The client always refuses a second network of one name.
        arguments.remove("check_duplicate");
        translation.refuse_the_rest(arguments)?;
        Ok(Self { name, settings, pools })
    }

    fn differences(&self, network: &Description) -> Result<Dict> {
        let differences = self.settings.differences(network)?;
        let current = network.at("IPAM:Config").to_vec().unwrap_or_default();
        let fits = |pool: &Settings, it: &Value| {
            pool.differences(&Description(it.clone())).is_ok_and(|it| it.is_empty())
        };
        if !self.pools.iter().all(|pool| current.iter().any(|it| fits(pool, it))) {
            let pools: List = self.pools.iter().map(Settings::describe).collect();
            differences.insert("IPAM", dict! { "Config" => old_and_new(current, pools) });
        }
        Ok(differences)
    }

    fn create(&self, context: &Context) -> Result<()> {
        let flags = self.settings.flags().chain(self.pools.iter().flat_map(Settings::flags));
        let create = client::command(context, ["network", "create"])?.args(flags).args(["--", &self.name]);
        let failed = |cause: &str| format!("Failed to create network '{}': {cause}", self.name);
        client::run(context, &create).map(drop).map_err(|error| error.reword(ErrorKind::Execution, failed))
    }

    /// Makes the network in place of `old`, whose containers come back if `reconnect` says so.
    fn replace(
        &self,
        context: &Context,
        old: &Description,
        reconnect: impl Fn(&String) -> bool,
        changes: &Dict,
    ) -> Result<()> {
        let mut returning = Vec::new();
        for container in members(old).into_iter().filter(reconnect) {
            let mut attachments = Attachments::of(&Description::require(context, "container", &container)?)?;
            returning.push((container, attachments.0.remove(&self.name).unwrap_or_else(Attachment::plain)));
        }
        remove(context, old, changes)?;
        self.create(context)?;
        changes.insert("recreated", true);
        for (container, attachment) in &returning {
            // Its old address may lie outside the new subnet.
            let connect = |attachment: &Attachment| attachment.connect(context, &self.name, container);
            connect(attachment).or_else(|_| connect(&Attachment::plain()))?;
        }
        changes.remove("disconnected");
        let (back, gone) =
            members(old).into_iter().partition(|it| returning.iter().any(|(name, _)| name == it));
        note(changes, "reconnected", back);
        note(changes, "disconnected", gone);
        Ok(())
    }
}

fn note(changes: &Dict, key: &str, containers: Vec<String>) {
    if !containers.is_empty() {
        changes.insert(key, containers);
    }
}

fn members(network: &Description) -> Vec<String> {
    network.dict("Containers").values().into_iter().map(|member| Description(member).name()).collect()
}

fn remove(context: &Context, network: &Description, changes: &Dict) -> Result<()> {
    let name = network.name();
    members(network).iter().try_for_each(|container| disconnect(context, &name, container))?;
    note(changes, "disconnected", members(network));
    let failed = |cause: &str| format!("Failed to remove network: {cause}");
    client::tell(context, ["network", "rm", "--", &name])
        .map(drop)
        .map_err(|it| it.reword(ErrorKind::Execution, failed))
}

fn report(result: Result<()>, comment: String, changes: Dict) -> Outcome {
    result
        .map_or_else(|error| Outcome::failed(error.to_string()), |()| Outcome::succeeded(comment))
        .with_changes(changes)
}

/// Those of `containers` that run, and a warning for each of the others.
fn running_containers(view: &View, containers: &[String]) -> Result<(Vec<String>, Vec<String>)> {
    let (mut running, mut warnings) = (Vec::new(), Vec::new());
    for name in containers {
        match Description::named(view, "container", name)? {
            None => warnings.push(format!("The following containers do not exist: {name}.")),
            Some(it) if it.state() == "stopped" => {
                warnings.push(format!("The following containers are not running: {name}."))
            }
            Some(container) => running.push(container.name()),
        }
    }
    Ok((running, warnings))
}

/// Makes sure that a network exists with the given settings, such as `driver`, `subnet` and `labels`, and
/// that `containers` are on it. If a setting differs it is made anew, and with `reconnect` its containers return.
///
///     backend:
///       docker_network.present:
///         - subnet: 172.28.0.0/24
#[state]
fn present(
    view: &View,
    name: String,
    #[group] translation: Translation,
    containers: Option<CommaList>,
    #[default(true)] reconnect: bool,
    kwargs: Keywords,
) -> Result<Plan> {
    let old = Description::named(view, "network", &name)?;
    let wanted = Wanted::read(name.clone(), &translation, &kwargs.0)?;
    let differences =
        old.as_ref().map(|old| wanted.differences(old)).transpose()?.filter(|it| !it.is_empty());
    let (listed, warnings) = running_containers(view, containers.as_ref().map_or(&[], |it| &it.0))?;
    let attached = old.as_ref().map(members).unwrap_or_default();
    let joining: Vec<_> = listed.iter().filter(|it| !attached.contains(it)).cloned().collect();
    let unchanged = format!("Network '{name}' already exists, and is configured as specified");
    let (pending, done) = match (&old, &differences) {
        (None, _) => ("Network will be created", format!("Network '{name}' created")),
        (_, Some(_)) => (
            "Network would be recreated with new config",
            format!("Network '{name}' was replaced with updated config"),
        ),
        _ if joining.is_empty() => return Ok(Outcome { warnings, ..Outcome::succeeded(unchanged) }.into()),
        _ => ("Containers would be connected", unchanged),
    };
    let changes: Dict = differences.into_iter().map(|differences| (&name, differences)).collect();
    let preview =
        Outcome { warnings: warnings.clone(), ..Outcome::pending(pending).with_changes(changes.copy()) };
    Ok(Plan::change(preview, move |context| {
        let returns = |it: &String| if containers.is_some() { listed.contains(it) } else { reconnect };
        let result = match &old {
            None => wanted.create(context).map(|()| changes.insert("created", true)),
            Some(old) if !changes.is_empty() => wanted.replace(context, old, returns, &changes),
            Some(_) => Ok(()),
        };
        let connect = |container: &String| Attachment::plain().connect(context, &name, container);
        let result = result
            .and_then(|()| joining.iter().try_for_each(connect))
            .map(|()| note(&changes, "connected", joining));
        Ok(Outcome { warnings, ..report(result, done, changes) })
    }))
}

/// Makes sure that a network does not exist, disconnecting its containers if it does.
///
///     backend:
///       docker_network.absent
#[state]
fn absent(view: &View, name: String) -> Result<Plan> {
    let Some(network) = Description::named(view, "network", &name)? else {
        return Ok(Plan::satisfied(format!("Network '{name}' already absent")));
    };
    Ok(Plan::change(Outcome::pending(format!("Network '{name}' will be removed")), move |context| {
        let changes = Dict::new();
        let result = remove(context, &network, &changes).map(|()| changes.insert("removed", true));
        Ok(report(result, format!("Removed network '{name}'"), changes))
    }))
}
