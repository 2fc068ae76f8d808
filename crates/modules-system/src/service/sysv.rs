//! The provider for Debian's init scripts.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};

use super::provider::{Action, Options, Provider};
use crate::tool;

const DEFAULT_RUNLEVEL: &str = "2";

pub struct SysV;

/// The names in a folder; none if it cannot be read.
pub fn names_in(root: Option<&str>, directory: &str) -> impl Iterator<Item = String> + use<> {
    let entries = std::fs::read_dir(format!("{}{directory}", root.unwrap_or_default())).into_iter().flatten();
    entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.'))
}

#[derive(Default)]
struct Runlevel(OnceCell<String>);

/// The scripts that start in the present runlevel.
pub fn started_scripts(view: &View, root: Option<&str>) -> BTreeSet<String> {
    let cache = view.cache::<Runlevel>();
    let runlevel = cache.0.get_or_init(|| {
        let answer = tool::command(view, "runlevel").and_then(|command| view.host().probe(&command));
        let answer = answer.map(|output| output.stdout_text()).unwrap_or_default();
        answer.split_whitespace().nth(1).unwrap_or(DEFAULT_RUNLEVEL).into()
    });
    let links = names_in(root, "/etc/rcS.d").chain(names_in(root, &format!("/etc/rc{runlevel}.d")));
    links.filter_map(|link| Some(link.strip_prefix('S')?.get(2..)?.into())).collect()
}

/// `service` and `update-rc.d` know no `--`.
pub fn tool_for(view: &View, tool: &str, name: &str) -> Result<Command> {
    if name.is_empty() || name.starts_with('-') || name.contains('/') {
        bail!(Invocation, "'{name}' is not a service name");
    }
    Ok(tool::command(view, tool)?.arg(name).merge_stderr())
}

pub fn any_process_matches(signature: &str) -> Result<bool> {
    let (pattern, own) = (Regex::new(signature, Flags::default())?, std::process::id());
    for pid in names_in(None, "/proc").filter(|name| name.parse().is_ok_and(|pid: u32| pid != own)) {
        let words = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        if pattern.is_match(String::from_utf8_lossy(&words).replace('\0', " ").trim_end())? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Provider for SysV {
    fn all(&self, view: &View, root: Option<&str>) -> Result<BTreeSet<String>> {
        Ok(names_in(root, "/etc/init.d")
            .filter(|name| name != "README")
            .chain(started_scripts(view, root))
            .collect())
    }

    fn at_boot(&self, view: &View, enabled: bool, root: Option<&str>) -> Result<BTreeSet<String>> {
        let started = started_scripts(view, root);
        Ok(if enabled { started } else { &self.all(view, root)? - &started })
    }

    fn is_available(&self, view: &View, name: &str) -> Result<bool> {
        Ok(self.all(view, None)?.contains(name))
    }

    fn is_running(&self, view: &View, name: &str, signature: Option<&str>) -> Result<bool> {
        match signature.filter(|signature| !signature.is_empty()) {
            Some(signature) => any_process_matches(signature),
            None => Ok(view.host().probe(&tool_for(view, "service", name)?.arg("status"))?.succeeded()),
        }
    }

    fn is_enabled(&self, view: &View, name: &str, root: Option<&str>) -> Result<bool> {
        Ok(started_scripts(view, root).contains(name))
    }

    fn control(&self, context: &Context, action: Action, name: &str, options: &Options) -> Result<bool> {
        if options.root.is_some() {
            bail!(Invocation, "The 'root' argument is not supported for init scripts");
        }
        let run = |tool, verb| Ok(tool::run(context, &tool_for(context, tool, name)?.arg(verb))?.succeeded());
        match action {
            // `enable` only flips links that `defaults` has made.
            Action::Enable => Ok(run("update-rc.d", "defaults")? && run("update-rc.d", action.verb())?),
            Action::Disable => run("update-rc.d", action.verb()),
            _ => run("service", action.verb()),
        }
    }
}
