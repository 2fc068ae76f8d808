//! Installing a release of Junos.

use std::time::Duration;

use brine_netconf::{Element, Spacing};
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::path;

use super::power::Halt;
use super::{answer, on_device, succeeded};
use crate::client::Client;
use crate::facts::{Facts, committed};
use crate::fault::{Attempt, Fault};
use crate::options::{Options, with_arguments};
use crate::reply::Reply;
use crate::source::File;

const INSTALL_TIMEOUT: Duration = Duration::from_secs(1800);
const FILE_TIMEOUT: Duration = Duration::from_secs(300);
/// The device fetches these itself.
const SCHEMES: [&str; 6] = ["ftp", "scp", "http", "https", "tftp", "sftp"];

/// Why the device would not go on, if it would not.
type Verdict = Result<(), String>;

/// Copies an image to the device, checks the copy, and installs it on every routing engine. With `no_copy=True`
/// the image is in `remote_path` already, or at a URL. It takes `reboot`, `validate`, `issu`, `nssu`, `vmhost`,
/// `all_re`, `member_id`, `cleanfs`, `force_copy`, `checksum` and `checksum_algorithm`. Others go to the RPC.
///
///     salt 'device' junos.install_os salt://images/junos-install-mx-x86-64-23.4R2.13.tgz reboot=True
#[function]
pub fn install_os(context: &Context, path: Option<&str>, kwargs: Keywords) -> Result<Dict> {
    answer("install_os", &kwargs, |options| {
        let Some(path) = path else {
            bail!(Execution, "Please provide the salt path where the junos image is present.");
        };
        let is_url = path.split_once("://").is_some_and(|(scheme, _)| SCHEMES.contains(&scheme));
        let mut image = None;
        if !options.flag("no_copy")? {
            image = if is_url { None } else { File::find(context, path)? };
            if image.is_none() {
                bail!(Execution, "Invalid path. Please provide a valid image path");
            }
        }
        let (copy, reboots) = (Transfer::read(options)?, options.flag("reboot")?);
        let name = image.as_ref().map_or(path::basename(path), File::name);
        let package = if is_url { path.to_owned() } else { format!("{}/{name}", copy.directory) };
        on_device(context, options, |client| {
            let install = Install::read(options, package, client.timeout.max(INSTALL_TIMEOUT))?;
            let verdict = install.run(client, image.as_ref().map(|image| (image, &copy)));
            if let Err(reason) = verdict.map_err(|fault| fault.after("Installation failed due to:"))? {
                bail!(Execution, "Installation failed. Reason: {reason}");
            }
            if !reboots {
                return Ok(succeeded("Installed the os."));
            }
            (Halt { all_engines: install.all_engines, vmhost: install.vmhost, ..Halt::reboot_now() }
                .send(client))
            .map_err(|fault| fault.after("Installation successful but reboot failed due to :"))?;
            Ok(succeeded("Successfully installed and rebooted!"))
        })
    })
}

/// `None` if there is no such file.
pub fn checksum(
    client: &mut Client,
    path: &str,
    algorithm: Algorithm,
    timeout: Duration,
) -> Attempt<Option<String>> {
    let request = match algorithm {
        Algorithm::Md5 => "get-checksum-information".into(),
        _ => format!("get-{}-checksum-information", algorithm.name()),
    };
    match client.call_with(Element::new(request).leaf("path", path), timeout, Spacing::Normalized) {
        Err(fault) if fault.says("No such file or directory") => Ok(None),
        reply => Ok(reply?.root().descendants("checksum").next().map(|sum| sum.text().into())),
    }
}

struct Transfer {
    directory: String,
    cleans: bool,
    is_forced: bool,
    checksum: Option<String>,
    algorithm: Algorithm,
    cleaning_timeout: Duration,
    checksum_timeout: Duration,
}

impl Transfer {
    fn read(options: &Options) -> Result<Self> {
        Ok(Self {
            directory: options.take("remote_path")?.unwrap_or_else(|| "/var/tmp".into()),
            cleans: options.switch("cleanfs")?.unwrap_or(true),
            is_forced: options.flag("force_copy")?,
            checksum: options.take("checksum")?,
            algorithm: match options.take::<String>("checksum_algorithm")?.as_deref() {
                None | Some("md5") => Algorithm::Md5,
                Some("sha1") => Algorithm::Sha1,
                Some("sha256") => Algorithm::Sha256,
                Some(other) => bail!(Execution, "Unknown checksum algorithm: {other}"),
            },
            cleaning_timeout: options.seconds("cleanfs_timeout")?.unwrap_or(FILE_TIMEOUT),
            checksum_timeout: options.seconds("checksum_timeout")?.unwrap_or(FILE_TIMEOUT),
        })
    }

    /// Whether the device then holds a true copy.
    fn run(&self, client: &mut Client, image: &File, package: &str) -> Attempt<bool> {
        let wanted = Some(self.checksum.clone().map_or_else(|| image.checksum(self.algorithm), Ok)?);
        if self.cleans {
            client.call_with(
                Element::new("request-system-storage-cleanup"),
                self.cleaning_timeout,
                Spacing::Kept,
            )?;
        }
        if !self.is_forced && checksum(client, package, self.algorithm, self.checksum_timeout)? == wanted {
            return Ok(true);
        }
        image.send(client, &self.directory)?;
        Ok(checksum(client, package, self.algorithm, self.checksum_timeout)? == wanted)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Ordinary,
    InService,
    Nonstop,
}

struct Install {
    package: String,
    method: Method,
    validates: bool,
    all_engines: bool,
    vmhost: bool,
    members: Option<Vec<Value>>,
    timeout: Duration,
    arguments: Dict,
}

impl Install {
    fn read(options: &Options, package: String, timeout: Duration) -> Result<Self> {
        options.refuse_test("install_os")?;
        for name in ["pkg_set", "satellite_name"] {
            if options.take::<Value>(name)?.is_some() {
                bail!(Execution, "junos.install_os does not support '{name}'");
            }
        }
        Ok(Self {
            package,
            method: match (options.flag("issu")?, options.flag("nssu")?) {
                (false, false) => Method::Ordinary,
                (true, false) => Method::InService,
                (false, true) => Method::Nonstop,
                (true, true) => bail!(
                    Execution,
                    "Installation failed due to: \"install function can either take issu or nssu not both\""
                ),
            },
            validates: options.flag("validate")?,
            all_engines: options.switch("all_re")?.unwrap_or(true),
            vmhost: options.flag("vmhost")?,
            members: options.take("member_id")?.as_ref().map(Value::one_or_many),
            timeout,
            arguments: options.rest(),
        })
    }

    fn run(&self, client: &mut Client, copy: Option<(&File, &Transfer)>) -> Attempt<Verdict> {
        let facts = client.facts()?.with_engines_known()?;
        let requests = self.requests(&facts)?;
        match client.call(Element::new("request-package-checks-pending-install")) {
            Ok(reply) if reply.root().text_of("package-result").map(str::trim) == Some("1") => {
                let pending = reply.output();
                if !pending.trim().is_empty() {
                    return Ok(Err(pending));
                }
            }
            // Older releases lack it.
            Ok(_) | Err(Fault::Refused(_)) => {}
            Err(fault) => return Err(fault),
        }
        if let Some((image, transfer)) = copy
            && !transfer.run(client, image, &self.package)?
        {
            return Ok(Err(format!(
                "Package {} couldn't be copied: its checksum there differs",
                image.name()
            )));
        }
        if self.validates
            && !self.vmhost
            && !facts.is_mixed_chassis()
            && let Err(reason) = self.validate(client, &facts)?
        {
            return Ok(Err(format!("Package validation failed: {}", reason.trim())));
        }
        // One that fails ends it, so that the other engines keep the release that works.
        for request in requests {
            if let failure @ Err(_) = verdict(&client.call_with(request, self.timeout, Spacing::Kept)?) {
                return Ok(failure);
            }
        }
        Ok(Ok(()))
    }

    /// One for each routing engine or member, in the order of installation.
    fn requests(&self, facts: &Facts) -> Attempt<Vec<Element>> {
        let name = match (self.method, self.vmhost) {
            (Method::Ordinary, false) => "request-package-add",
            (Method::Ordinary, true) => "request-vmhost-package-add",
            (Method::InService, false) => "request-package-in-service-upgrade",
            (Method::InService, true) => "request-vmhost-package-in-service-upgrade",
            (Method::Nonstop, _) => "request-package-nonstop-upgrade",
        };
        let request = |target: Dict| {
            // An ordinary installation was validated beforehand, if at all.
            let arguments = match name {
                "request-package-add" => dict! { "no_validate" => true, "package_name" => &self.package },
                _ => dict! { "package_name" => &self.package },
            };
            arguments.update(&target);
            arguments.update(&self.arguments);
            if !self.validates && !arguments.contains("no_validate") {
                arguments.insert("no_validate", true);
            }
            with_arguments(Element::new(name), &arguments).map_err(Fault::from)
        };
        self.targets(facts)?.into_iter().map(request).collect()
    }

    fn targets(&self, facts: &Facts) -> Attempt<Vec<Dict>> {
        let unusable = |cause: &str| Err(Fault::Unusable(cause.into()));
        let as_target = |member: &String| dict! { "member" => member };
        if self.method != Method::Ordinary {
            let is_able = facts.has_several_engines() || facts.is_known_as("localre");
            return if is_able {
                Ok(vec![Dict::new()])
            } else {
                unusable("ISSU/NSSU requires Multi RE setup")
            };
        }
        if let Some(wanted) = &self.members {
            let mut members = if facts.is_virtual_chassis() { facts.members() } else { Vec::new() };
            members.retain(|member| wanted.iter().any(|id| *id.to_str() == **member));
            return match members.len() == wanted.len() && !members.is_empty() {
                true => Ok(members.iter().map(as_target).collect()),
                false => unusable("member_id names a member that the device does not have"),
            };
        }
        Ok(match facts.has_several_engines() && self.all_engines {
            true if facts.is_virtual_chassis() && !facts.members().is_empty() => {
                facts.members().iter().map(as_target).collect()
            }
            true if !facts.is_evolved => vec![dict! { "re0" => true }, dict! { "re1" => true }],
            _ => vec![Dict::new()],
        })
    }

    fn validate(&self, client: &mut Client, facts: &Facts) -> Attempt<Verdict> {
        if self.method != Method::Ordinary
            && let unmet @ Err(_) = readiness(client, facts, self.method)?
        {
            return Ok(unmet);
        }
        let name = if self.method == Method::InService {
            "check-in-service-upgrade"
        } else {
            "request-package-validate"
        };
        match client.call_with(
            Element::new(name).leaf("package-name", &self.package),
            self.timeout,
            Spacing::Kept,
        ) {
            Err(fault) if fault.says("syntax error") => Ok(Ok(())),
            reply => Ok(verdict(&reply?)),
        }
    }
}

/// What Junos requires for an upgrade without a stop.
fn readiness(client: &mut Client, facts: &Facts, method: Method) -> Attempt<Verdict> {
    if method == Method::InService && facts.text("version_RE0") != facts.text("version_RE1") {
        return Ok(Err("the routing engines run different releases".into()));
    }
    for statement in [
        "chassis/redundancy/graceful-switchover",
        "system/commit/synchronize",
        "routing-options/nonstop-routing",
    ] {
        let reply = client.call(committed(statement))?;
        if reply
            .body()
            .and_then(|top| statement.split('/').try_fold(top, |node, name| node.child(name)))
            .is_none()
        {
            return Ok(Err(format!("'{}' is not configured", statement.replace('/', " "))));
        }
    }
    let has = |reply: &Reply, name, text: &str| {
        reply.root().descendants(name).any(|node| node.text().trim().eq_ignore_ascii_case(text))
    };
    let state = client.call(Element::new("get-routing-task-replication-state"))?;
    if !has(&state, "task-gres-state", "Enabled") || !has(&state, "task-re-mode", "Master") {
        return Ok(Err("stateful replication is off, or this routing engine is not the master".into()));
    }
    if method == Method::InService {
        let request = Element::new("request-shell-execute").leaf("routing-engine", "backup");
        let backup = client.call(request.leaf("command", "cli show system switchover"))?;
        if !has(&backup, "switchover-state", "on")
            && !backup.output().to_lowercase().contains("graceful switchover: on")
        {
            return Ok(Err("graceful switchover is not on at the backup routing engine".into()));
        }
    }
    Ok(Ok(()))
}

/// Some releases give no `package-result`.
fn verdict(reply: &Reply) -> Verdict {
    let output = reply.output();
    let mut results = reply.root().descendants("package-result").peekable();
    let is_missing =
        output.contains("ERROR:") && (output.contains("is not found") || output.contains("no such file"));
    let has_failed =
        if results.peek().is_some() { results.any(|code| code.text().trim() != "0") } else { is_missing };
    if has_failed { Err(output) } else { Ok(()) }
}
