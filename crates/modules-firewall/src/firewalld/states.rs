//! The `firewalld` states. They edit the permanent configuration, and then reload it.

use std::collections::HashSet;

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::tool::needs;

use super::functions::{default_zone, get_icmp_types, get_masquerade, get_services, get_zones, reload_rules};
use super::{Member, Owner, Request, describe_forward, forward};

pub static STATES: Module = Module::new("firewalld", &[&PRESENT, &SERVICE]).when(|view| {
    needs(view, "firewall-cmd", "firewall-cmd is not available, firewalld is probably not installed.")
});

/// Some calls, and their entry in the state's `changes`.
struct Step {
    requests: Vec<Request>,
    report: Dict,
}

impl Step {
    fn new(requests: Vec<Request>, key: &str, old: impl Into<Value>, new: impl Into<Value>) -> Self {
        Self { requests, report: dict! { key => dict! { "old" => old, "new" => new } } }
    }
}

/// The steps that one zone or service needs.
struct Survey<'a> {
    view: &'a View,
    owner: Owner<'a>,
    /// One that does not exist cannot be asked, and will start empty.
    exists: bool,
    steps: Vec<Step>,
}

impl Survey<'_> {
    fn compare(&mut self, key: &str, member: Member, wanted: Vec<String>, prune: bool) -> Result<()> {
        if wanted.is_empty() && !prune {
            return Ok(());
        }
        let current = if self.exists { self.owner.list(self.view, member)? } else { Vec::new() };
        let (mut seen, kept): (HashSet<_>, HashSet<_>) = (current.iter().collect(), wanted.iter().collect());
        let added: Vec<_> = wanted.iter().filter(|item| seen.insert(*item)).cloned().collect();
        let removed = current.iter().filter(|item| prune && !kept.contains(item));
        let mut requests: Vec<_> = added.iter().map(|item| self.owner.add(member, item)).collect();
        requests.extend(removed.map(|item| self.owner.remove(member, item)));
        let describe = |items: &[String]| -> Value {
            match member {
                Member::Forward => items.iter().map(|item| describe_forward(item)).collect::<List>().into(),
                _ => items.to_vec().into(),
            }
        };
        if !requests.is_empty() {
            let new = if prune { wanted } else { [current.clone(), added].concat() };
            self.steps.push(Step::new(requests, key, describe(&current), describe(&new)));
        }
        Ok(())
    }
}

#[derive(Params)]
struct Zone {
    block_icmp: Option<Vec<String>>,
    #[default(false)]
    prune_block_icmp: bool,
    default: Option<bool>,
    masquerade: Option<bool>,
    ports: Option<Vec<String>>,
    #[default(false)]
    prune_ports: bool,
    port_fwd: Option<Vec<String>>,
    #[default(false)]
    prune_port_fwd: bool,
    services: Option<Vec<String>>,
    #[default(false)]
    prune_services: bool,
    interfaces: Option<Vec<String>>,
    #[default(false)]
    prune_interfaces: bool,
    sources: Option<Vec<String>>,
    #[default(false)]
    prune_sources: bool,
    rich_rules: Option<Vec<String>>,
    #[default(false)]
    prune_rich_rules: bool,
}

impl Zone {
    fn steps(self, view: &View, name: &str) -> Result<Vec<Step>> {
        let forwards =
            self.port_fwd.iter().flatten().map(|text| parse_forward(text)).collect::<Result<_>>()?;
        let rich_rules = self.rich_rules.iter().flatten().map(|rule| quote_values(rule)).collect();
        let (zones, owner) = (get_zones(view, true)?, Owner::zone(name, true));
        let exists = zones.iter().any(|zone| zone == name);
        let mut survey = Survey { view, owner, exists, steps: Vec::new() };
        if !exists {
            // Only a live zone can become the default.
            let requests =
                vec![Request::new(format!("--new-zone={name}")).permanent(true), Request::new("--reload")];
            survey.steps.push(Step::new(requests, name, zones, name));
        }
        let blocked = known_icmp_types(view, self.block_icmp.unwrap_or_default())?;
        survey.compare("icmp_types", Member::IcmpBlock, blocked, self.prune_block_icmp)?;
        if self.default == Some(true)
            && let Some(old) = Some(default_zone(view)?).filter(|old| old != name)
        {
            survey.steps.push(Step::new(
                vec![Request::new(format!("--set-default-zone={name}"))],
                "default",
                old,
                name,
            ));
        }
        if let Some(wanted) = self.masquerade
            && wanted != (exists && get_masquerade(view, Some(name), true)?)
        {
            let (verb, done) = if wanted { ("add", "set") } else { ("remove", "disabled") };
            let requests = vec![owner.request(format!("--{verb}-masquerade"))];
            survey.steps.push(Step::new(
                requests,
                "masquerade",
                !wanted,
                format!("Masquerading successfully {done}."),
            ));
        }
        for (key, member, wanted, prune) in [
            ("ports", Member::Port, self.ports, self.prune_ports),
            ("port_fwd", Member::Forward, Some(forwards), self.prune_port_fwd),
            ("services", Member::Service, self.services, self.prune_services),
            ("interfaces", Member::Interface, self.interfaces, self.prune_interfaces),
            ("sources", Member::Source, self.sources, self.prune_sources),
            ("rich_rules", Member::RichRule, Some(rich_rules), self.prune_rich_rules),
        ] {
            survey.compare(key, member, wanted.unwrap_or_default(), prune)?;
        }
        Ok(survey.steps)
    }
}

fn known_icmp_types(view: &View, wanted: Vec<String>) -> Result<Vec<String>> {
    let known = if wanted.is_empty() { Vec::new() } else { get_icmp_types(view, true)? };
    let (valid, invalid): (Vec<_>, Vec<_>) = wanted.into_iter().partition(|name| known.contains(name));
    invalid.iter().for_each(|name| log::error!("{name} is an invalid ICMP type"));
    Ok(valid)
}

fn parse_forward(text: &str) -> Result<String> {
    match text.splitn(4, ':').collect::<Vec<_>>()[..] {
        [port, to_port, protocol] => Ok(forward(port, to_port, protocol, "")),
        [port, to_port, protocol, address] => Ok(forward(port, to_port, protocol, address)),
        _ => bail!(Invocation, "'{text}' in port_fwd is not PORT:TO_PORT:PROTOCOL[:ADDRESS]"),
    }
}

/// Puts a rich rule's values in double quotes, as firewalld lists them.
fn quote_values(rule: &str) -> String {
    let quote = |word: &str| match word.split_once('=') {
        Some((name, value)) if !value.contains('"') => format!("{name}=\"{}\"", value.trim_matches('\'')),
        _ => word.into(),
    };
    rule.trim().split(' ').map(quote).collect::<Vec<_>>().join(" ")
}

fn service_steps(view: &View, name: &str, ports: Vec<String>, protocols: Vec<String>) -> Result<Vec<Step>> {
    let exists = get_services(view, true)?.iter().any(|service| service == name);
    let mut survey = Survey { view, owner: Owner::Service(name), exists, steps: Vec::new() };
    survey.compare("ports", Member::Port, ports, true)?;
    survey.compare("protocols", Member::Protocol, protocols, true)?;
    if !exists {
        let requests = vec![Request::new(format!("--new-service={name}")).permanent(true)];
        // Salt reports only the contents of a new service, but an empty one is a change too.
        let step = if survey.steps.is_empty() {
            Step::new(requests, "service", (), name)
        } else {
            Step { requests, report: Dict::new() }
        };
        survey.steps.insert(0, step);
    }
    Ok(survey.steps)
}

/// `preview` makes the dry run's answer from the changes.
fn plan(
    view: &View,
    name: &str,
    steps: Result<Vec<Step>>,
    preview: impl FnOnce(Dict) -> Result<Outcome>,
) -> Result<Plan> {
    let steps = match steps {
        Ok(steps) if steps.is_empty() => {
            return Ok(Plan::satisfied(format!("'{name}' is already in the desired state.")));
        }
        Ok(steps) => steps,
        Err(error) if error.kind() == ErrorKind::Execution && view.expects(&Expected::Unknown) => {
            let comment =
                format!("Configuration for '{name}' may change, once earlier states have run: {error}");
            return Ok(Outcome::pending(comment).into());
        }
        Err(error) => return Ok(Plan::failed(format!("Error: {error}"))),
    };
    let success = format!("'{name}' was configured.");
    Ok(Plan::change(preview(steps.iter().flat_map(|step| step.report.pairs()).collect())?, move |context| {
        let (changes, mut is_edited) = (Dict::new(), false);
        let made: Result<()> = steps.iter().try_for_each(|step| {
            step.requests.iter().try_for_each(|request| request.run(context).map(|_| is_edited = true))?;
            changes.update(&step.report);
            Ok(())
        });
        // Whatever was made before a failure must go live too: the next run will not see it as a change.
        let reloaded = if is_edited { reload_rules(context).map(drop) } else { Ok(()) };
        let outcome = match made.and(reloaded) {
            Ok(()) => Outcome::succeeded(success),
            Err(error) => Outcome::failed(format!("Error: {error}")),
        };
        Ok(outcome.with_changes(changes))
    }))
}

/// Makes sure that a zone exists and has these settings. Each list is added to what the zone has, and its
/// `prune_` argument removes everything else. A `port_fwd` entry is `PORT:TO_PORT:PROTOCOL[:ADDRESS]`.
///
///     public:
///       firewalld.present:
///         - services: [ssh, https]
///         - prune_services: True
#[state]
fn present(view: &View, name: &str, #[group] zone: Zone) -> Result<Plan> {
    plan(view, name, zone.steps(view, name), |changes| {
        let options = brine_output::Options::from_opts(&Dict::new());
        let shown = brine_output::format("nested", &changes.into(), &options)?;
        Ok(Outcome::pending(format!("Configuration for '{name}' will change:\n{}", shown.trim_end())))
    })
}

/// Makes sure that a service is defined with exactly these ports and protocols.
///
///     app:
///       firewalld.service:
///         - ports: [8080/tcp]
#[state]
fn service(
    view: &View,
    name: &str,
    ports: Option<Vec<String>>,
    protocols: Option<Vec<String>>,
) -> Result<Plan> {
    let steps = service_steps(view, name, ports.unwrap_or_default(), protocols.unwrap_or_default());
    plan(view, name, steps, |changes| {
        Ok(Outcome::pending(format!("Configuration for '{name}' will change.")).with_changes(changes))
    })
}
