//! The provider for systemd.

pub mod functions;

use std::collections::BTreeSet;
use std::path::Path;

use brine_host::Output;
use brine_runtime::prelude::*;

use super::provider::{Action, Options, Provider};
use super::sysv::{names_in, started_scripts};
use crate::tool::{self, flags, option, systemd_is_running};

const UNIT_TYPES: [&str; 9] =
    ["service", "socket", "device", "mount", "automount", "swap", "target", "path", "timer"];
const UNIT_DIRECTORIES: [&str; 3] = ["/etc/systemd/system", "/lib/systemd/system", "/usr/lib/systemd/system"];
/// Stopping this would end the job that waits for the answer.
const OWN_UNIT: &str = "salt-minion.service";

pub struct Systemd;

pub fn is_installed(view: &View) -> bool {
    systemd_is_running() || view.host().which("systemctl").is_some()
}

/// Installed but not running, as in a container or a chroot.
pub fn is_offline(view: &View) -> bool {
    !systemd_is_running() && is_installed(view)
}

/// Salt's name for a unit file, which leaves out `.service`.
fn service_name(unit: &str) -> Option<String> {
    let (stem, kind) = unit.rsplit_once('.').filter(|(_, kind)| UNIT_TYPES.contains(kind))?;
    Some(if kind == "service" { stem } else { unit }.into())
}

fn unit_name(name: &str) -> String {
    if service_name(name).is_some() { name.into() } else { format!("{name}.service") }
}

fn ask(view: &View, arguments: &[&str], name: Option<&str>, root: Option<&str>) -> Result<Output> {
    let command = tool::command(view, "systemctl")?.args(option("--root", root)).args(arguments);
    view.host().probe(&command.args(option("--", name.map(unit_name))))
}

fn change(context: &Context, arguments: &[&str], name: &str, root: Option<&str>) -> Result<Output> {
    let command = tool::scoped_command(context, "systemctl")?.args(option("--root", root)).args(arguments);
    tool::run(context, &command.args(["--", &unit_name(name)]))
}

/// The services in a listing whose column has this word.
fn listed_with(listing: &str, column: usize, word: &str) -> BTreeSet<String> {
    let rows = listing.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row.get(column) == Some(&word)).filter_map(|row| service_name(row.first()?)).collect()
}

fn unit_files(view: &View, state: &str, root: Option<&str>) -> Result<BTreeSet<String>> {
    let output = ask(view, &["--full", "--no-legend", "--no-pager", "list-unit-files"], None, root)?;
    Ok(listed_with(&output.stdout_text(), 1, state))
}

fn units(root: Option<&str>) -> BTreeSet<String> {
    UNIT_DIRECTORIES.iter().flat_map(|it| names_in(root, it)).filter_map(|file| service_name(&file)).collect()
}

/// The init scripts that no unit stands in for.
fn scripts(view: &View, root: Option<&str>) -> BTreeSet<String> {
    let is_script = |name: &String| {
        view.host().which(&format!("{}/etc/init.d/{name}", root.unwrap_or_default())).is_some()
    };
    &names_in(root, "/etc/init.d").filter(is_script).collect::<BTreeSet<_>>() - &units(root)
}

/// What systemd knows of a unit, from one `systemctl show`.
#[derive(Clone, Debug, Default, PartialEq)]
struct Status {
    id: String,
    loaded: bool,
    active: bool,
    changed_on_disk: bool,
}

impl Status {
    fn parse(properties: &str) -> Self {
        let mut status = Self::default();
        for (property, value) in properties.lines().filter_map(|line| line.split_once('=')) {
            match property {
                "Id" => status.id = value.into(),
                "LoadState" => status.loaded = value != "not-found",
                "ActiveState" => status.active = matches!(value, "active" | "reloading"),
                "NeedDaemonReload" => status.changed_on_disk = value == "yes",
                _ => {}
            }
        }
        status
    }

    fn of(view: &View, name: &str) -> Result<Self> {
        let output =
            ask(view, &["show", "--property=Id,LoadState,ActiveState,NeedDaemonReload"], Some(name), None)?;
        Ok(Self::parse(&output.stdout_text()))
    }
}

fn has_local_file(name: &str) -> bool {
    Path::new(UNIT_DIRECTORIES[0]).join(unit_name(name)).exists()
}

pub fn is_masked(name: &str, runtime: bool, root: Option<&str>) -> bool {
    let (root, top) = (root.unwrap_or_default(), if runtime { "run" } else { "etc" });
    let target = std::fs::read_link(format!("{root}/{top}/systemd/system/{}", unit_name(name)));
    target.is_ok_and(|target| target == Path::new("/dev/null"))
}

pub fn set_masked(
    context: &Context,
    name: &str,
    masked: bool,
    runtime: bool,
    root: Option<&str>,
) -> Result<()> {
    if is_masked(name, runtime, root) == masked {
        return Ok(());
    }
    let verb = if masked { "mask" } else { "unmask" };
    let output = change(context, &Vec::from_iter(flags([(verb, true), ("--runtime", runtime)])), name, root)?;
    if !output.succeeded() {
        let error = Error::new(ErrorKind::Execution, format!("Failed to {verb} service '{name}'"));
        return Err(error.with_hint(tool::complaint(&output)));
    }
    Ok(())
}

fn reload_daemon(context: &Context) -> Result<()> {
    let output =
        context.writer().run(&tool::command(context, "systemctl")?.args(["--system", "daemon-reload"]))?;
    if !output.succeeded() {
        bail!(Execution, "Problem performing systemctl daemon-reload: {}", tool::complaint(&output));
    }
    Ok(())
}

impl Provider for Systemd {
    fn all(&self, view: &View, root: Option<&str>) -> Result<BTreeSet<String>> {
        Ok(&units(root) | &scripts(view, root))
    }

    fn at_boot(&self, view: &View, enabled: bool, root: Option<&str>) -> Result<BTreeSet<String>> {
        let started = started_scripts(view, root);
        let mut services = unit_files(view, if enabled { "enabled" } else { "disabled" }, root)?;
        services.extend(scripts(view, root).into_iter().filter(|script| started.contains(script) == enabled));
        Ok(services)
    }

    fn is_available(&self, view: &View, name: &str) -> Result<bool> {
        if is_offline(view) {
            bail!(Execution, "Cannot run in offline mode. Failed to get information on unit '{name}'");
        }
        Ok(has_local_file(name) || Status::of(view, name).map(|status| status.loaded || status.active)?)
    }

    fn is_running(&self, view: &View, name: &str, _signature: Option<&str>) -> Result<bool> {
        Ok(Status::of(view, name)?.active)
    }

    fn is_enabled(&self, view: &View, name: &str, root: Option<&str>) -> Result<bool> {
        let output = ask(view, &["is-enabled"], Some(name), root)?;
        if output.stdout_text() == "alias" {
            return Ok(ask(view, &["is-enabled"], Some(&Status::of(view, name)?.id), root)?.succeeded());
        }
        Ok(output.succeeded())
    }

    fn control(&self, context: &Context, action: Action, name: &str, options: &Options) -> Result<bool> {
        let root = options.root.as_deref();
        self.catch_up(context, name)?;
        let takes_away = matches!(action, Action::Stop | Action::Disable);
        for (wanted, runtime) in [(options.unmask, false), (options.unmask_runtime, true)] {
            if wanted && !takes_away {
                set_masked(context, name, false, runtime, root)?;
            }
        }
        let ends_this_job = matches!(action, Action::Stop | Action::Restart) && unit_name(name) == OWN_UNIT;
        let no_block = options.no_block.unwrap_or(ends_this_job || action == Action::ForceReload);
        let output = change(
            context,
            &Vec::from_iter(flags([("--no-block", no_block), (action.verb(), true)])),
            name,
            root,
        )?;
        if !output.succeeded() && !takes_away {
            bail!(Execution, "{}", tool::complaint(&output));
        }
        Ok(output.succeeded())
    }

    fn is_stale(&self, view: &View, name: &str) -> Result<bool> {
        if !systemd_is_running() {
            return Ok(false);
        }
        let status = Status::of(view, name)?;
        Ok(status.changed_on_disk || (!status.loaded && has_local_file(name)))
    }

    fn catch_up(&self, context: &Context, name: &str) -> Result<()> {
        if self.is_stale(context, name)? { reload_daemon(context) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_suffix_makes_a_unit_name() {
        let names = ["nginx", "php8.2-fpm", "fstrim.timer", "webservice"].map(unit_name);
        assert_eq!(names, ["nginx.service", "php8.2-fpm.service", "fstrim.timer", "webservice.service"]);
    }

    #[test]
    fn listings_are_read_by_column() {
        let listing = "cron.service enabled enabled\nfstrim.timer enabled enabled\nuser.slice enabled -\n\
            rsync.service disabled enabled\n\n";
        assert_eq!(Vec::from_iter(listed_with(listing, 1, "enabled")), ["cron", "fstrim.timer"]);
    }

    #[test]
    fn a_masked_unit_is_loaded_and_a_starting_one_is_not_active() {
        let status =
            Status::parse("Id=a.service\nLoadState=masked\nActiveState=activating\nNeedDaemonReload=yes");
        assert_eq!(
            status,
            Status { id: "a.service".into(), loaded: true, active: false, changed_on_disk: true }
        );
    }
}
