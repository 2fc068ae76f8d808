//! The `host` states.

use brine_runtime::prelude::*;
use brine_text::ip::Interface;

use super::file::HostsFile;

pub static STATES: Module = Module::new("host", &[&PRESENT, &ABSENT, &ONLY]).failing_plainly();

/// What a state has to say of an edit, in a dry run and in a real one.
#[derive(Default)]
struct Report {
    foreseen: Vec<String>,
    done: Vec<String>,
    changes: Dict,
    warnings: Vec<String>,
}

impl Report {
    fn say(&mut self, foreseen: String, done: String) {
        self.foreseen.push(foreseen);
        self.done.push(done);
    }

    fn find(&mut self, finding: String) {
        self.say(finding.clone(), finding);
    }

    fn record(&self, kind: &str, address: &str, item: &str) {
        let group = self.changes.get(kind).and_then(|group| group.as_dict().cloned()).unwrap_or_default();
        group.insert(address, list![item]);
        self.changes.insert(kind, group);
    }

    fn into_plan(self, hosts: HostsFile, foreseen_changes: Dict) -> Plan {
        let Self { foreseen, done, changes, warnings } = self;
        let done = Outcome { warnings: warnings.clone(), changes, ..Outcome::succeeded(done.join("\n")) };
        if done.changes.is_empty() {
            return done.into();
        }
        let preview =
            Outcome { warnings, changes: foreseen_changes, ..Outcome::pending(foreseen.join("\n")) };
        Plan::change(preview, move |context| hosts.save(context).map(|()| done))
    }
}

/// Keeps `name` in the hosts file, at the address `ip` or at each of a list.
///
/// `clean` takes the name from every other address.
///
///     db.example.com:
///       host.present:
///         - ip: 10.0.0.5
#[state]
fn present(
    view: &View,
    name: &str,
    ip: Vec<String>,
    #[default("")] comment: Option<&str>,
    #[default(false)] clean: bool,
) -> Result<Plan> {
    let (mut hosts, mut report) = (HostsFile::read(view)?, Report::default());
    let comment = comment.unwrap_or_default().trim();
    let (mut unnamed, mut uncommented) = (Vec::new(), Vec::new());
    for address in &ip {
        let entry = hosts.entry(address);
        let is_named = name.split_whitespace().all(|name| entry.has(name));
        let is_commented = comment.is_empty() || entry.comment == comment;
        if is_named && is_commented {
            report.find(format!("Host {name} ({address}) already present"));
        } else if address.split('%').next().and_then(Interface::parse).is_none() {
            bail!(Invocation, "Invalid IP Address for {name} ({address})");
        }
        unnamed.extend((!is_named).then_some(address));
        uncommented.extend((!is_commented).then_some(address));
    }
    for address in unnamed {
        hosts.add_name(address, name)?;
        report
            .say(format!("Host {name} ({address}) would be added"), format!("Added host {name} ({address})"));
        report.record("added", address, name);
    }
    for address in uncommented {
        hosts.set_comment(address, comment)?;
        let subject = format!("{address} ({comment})");
        report
            .say(format!("Comment for {subject} would be added"), format!("Set comment for host {subject}"));
        report.record("comment_added", address, comment);
    }
    for address in hosts.addresses_of(name).iter().filter(|address| !ip.contains(address)) {
        if clean {
            hosts.remove_name(address, name);
            let subject = format!("{name} ({address})");
            report.say(format!("Host {subject} would be removed"), format!("Removed host {subject}"));
            report.record("removed", address, name);
        } else {
            report.warnings.push(format!(
                "Host {name} present for IP address {address}. To get rid of this warning, either run this state \
                 with 'clean' set to True to remove {name} from {address}, or add {address} to the 'ip' argument."
            ));
        }
    }
    let changes = report.changes.deep_copy();
    Ok(report.into_plan(hosts, changes))
}

/// Keeps `name` from the address `ip`, or from each of a list.
///
///     old.example.com:
///       host.absent:
///         - ip: 10.0.0.5
#[state]
fn absent(view: &View, name: &str, ip: Vec<String>) -> Result<Plan> {
    let (mut hosts, mut report) = (HostsFile::read(view)?, Report::default());
    for address in &ip {
        let subject = format!("{name} ({address})");
        if hosts.entry(address).has(name) {
            hosts.remove_name(address, name);
            report.say(format!("Host {subject} needs to be removed"), format!("Removed host {subject}"));
            report.changes.insert("host", name);
        } else {
            report.find(format!("Host {subject} already absent"));
        }
    }
    Ok(report.into_plan(hosts, Dict::new()))
}

/// Gives the address `name` these `hostnames` and no others. An empty list removes the address.
///
///     127.0.1.1:
///       host.only:
///         - hostnames: [web1.example.com, web1]
#[state]
fn only(view: &View, name: &str, hostnames: Vec<String>) -> Result<Plan> {
    let (mut hosts, mut report) = (HostsFile::read(view)?, Report::default());
    let old = hosts.entry(name).names.join(" ");
    let new = hostnames.iter().flat_map(|names| names.split_whitespace()).collect::<Vec<_>>().join(" ");
    if old == new {
        return Ok(Plan::satisfied(format!("IP address {name} already set to \"{new}\"")));
    }
    hosts.set_names(name, &new, None)?;
    let change = format!("{name} from \"{old}\" to \"{new}\"");
    report.say(format!("Would change {change}"), format!("successfully changed {change}"));
    report.changes.insert(name, dict! { "old" => old, "new" => new });
    Ok(report.into_plan(hosts, Dict::new()))
}
