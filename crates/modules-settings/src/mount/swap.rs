//! Swap space.

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_toolkit::tool;

use super::fstab::{Edit, Entry, Fstab};
use super::{devices, escape};
use crate::line_file::LineFile;
use crate::words::operand;

/// The figures of a swap space, if it is in use. The kernel lists it by its path without links.
fn usage(view: &View, name: &str) -> Result<Option<Dict>> {
    let all = swaps()?;
    Ok(devices::resolve(view, name)?
        .iter()
        .find_map(|path| all.get(escape(path).as_str())?.as_dict().cloned()))
}

fn activate(context: &Context, name: &str, priority: Option<&str>) -> Result<Output> {
    tool::run(
        context,
        &tool::command(context, "swapon")?.arg(operand(name)?).args(tool::option("-p", priority)),
    )
}

/// Returns the swap spaces in use, with their sizes in KiB.
///
///     salt '*' mount.swaps
#[function]
pub fn swaps() -> Result<Dict> {
    let table = LineFile::read("/proc/swaps")?;
    let entry = |line: &String| {
        let mut words = line.split_whitespace();
        Some((
            words.next()?.to_owned(),
            ["type", "size", "used", "priority"].into_iter().zip(words).collect::<Dict>(),
        ))
    };
    Ok(table.lines.iter().skip(1).filter_map(entry).collect())
}

/// Starts to use a swap space, and returns its `stats` and whether it is `new`, or nothing if that fails.
///
///     salt '*' mount.swapon /swapfile
#[function]
pub fn swapon(context: &Context, name: &str, priority: Option<&str>) -> Result<Dict> {
    let is_new = usage(context, name)?.is_none();
    if is_new {
        activate(context, name, priority)?;
    }
    Ok(usage(context, name)?.map(|stats| dict! { "stats" => stats, "new" => is_new }).unwrap_or_default())
}

/// Stops using a swap space, and says whether that worked. Returns `None` if it was not in use.
///
///     salt '*' mount.swapoff /swapfile
#[function]
pub fn swapoff(context: &Context, name: &str) -> Result<Option<bool>> {
    if usage(context, name)?.is_none() {
        return Ok(None);
    }
    tool::run(context, &tool::command(context, "swapoff")?.arg(operand(name)?))?;
    Ok(Some(usage(context, name)?.is_none()))
}

/// Keeps the swap space `name` in use, and listed in the fstab unless `persist: False`.
///
///     /swapfile:
///       mount.swap
#[state]
pub fn swap(
    view: &View,
    name: String,
    #[default(true)] persist: bool,
    #[default("/etc/fstab")] config: &str,
) -> Result<Plan> {
    let mut edited = None;
    if persist {
        let mut fstab = Fstab::read(config)?;
        let edit = fstab.set(
            &Entry::new([&name, "none", "swap", "defaults", "0", "0"])?,
            &["device".into()],
            false,
        )?;
        edited = (edit != Edit::Present).then_some((fstab, edit));
    }
    let is_active = usage(view, &name)?.is_some();
    let forecast = match (is_active, &edited) {
        (true, None) => return Ok(Plan::satisfied(format!("Swap {name} already active"))),
        (true, Some((_, Edit::New))) => "added to the fstab and to be activated",
        (true, Some(_)) => "updated in the fstab",
        (false, _) => "activated",
    };
    Ok(Plan::change(Outcome::pending(format!("Swap {name} is set to be {forecast}")), move |context| {
        let mut outcome = Outcome::succeeded(format!("Swap {name} already active"));
        if !is_active {
            let output = activate(context, &name, None)?;
            let Some(stats) = usage(context, &name)? else {
                return Ok(tool::failure(format!("Swap {name} failed to activate"), &output));
            };
            outcome = Outcome::succeeded(format!("Swap {name} activated")).with_changes(stats);
        }
        if let Some((fstab, edit)) = edited {
            fstab.save(context)?;
            edit.report(&mut outcome);
        }
        Ok(outcome)
    }))
}
