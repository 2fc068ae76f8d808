//! The `kmod` states.

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::{Attempt, boot_list, built_in, canonical, installed, listed, load_module, loaded, remove_module};

pub static STATES: Module = Module::new("kmod", &[&PRESENT, &ABSENT]).failing_plainly();

/// `Kernel module a is ...` or `Kernel modules a, b are ...`.
fn statement(modules: &[String], predicate: &str) -> Option<String> {
    let (plural, verb) = if modules.len() > 1 { ("s", "are") } else { ("", "is") };
    (!modules.is_empty()).then(|| format!("Kernel module{plural} {} {verb} {predicate}", modules.join(", ")))
}

fn deed(verb: &str, modules: &[String]) -> Option<String> {
    let plural = if modules.len() > 1 { "s" } else { "" };
    (!modules.is_empty()).then(|| format!("{verb} kernel module{plural} {}", modules.join(", ")))
}

fn paragraph(sentences: impl IntoIterator<Item = Option<String>>) -> String {
    sentences.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// Acts on each module. `verb` and `done` are such as `load` and `Loaded`.
fn act_on_each(
    modules: Vec<String>,
    verb: &str,
    done: &str,
    act: impl Fn(&str) -> Result<Attempt>,
) -> Result<Outcome> {
    let (changes, mut succeeded, mut failures) = (Dict::new(), Vec::new(), Vec::new());
    for module in modules {
        match act(&module)? {
            Ok(affected) => {
                affected.into_iter().for_each(|name| changes.insert(name, done.to_lowercase()));
                match changes.contains(canonical(&module).as_str()) {
                    true => succeeded.push(module),
                    false => failures.push(deed(&format!("Failed to {verb}"), &[module])),
                }
            }
            Err(complaint) => {
                failures.push(Some(format!("Failed to {verb} kernel module {module}: {complaint}")))
            }
        }
    }
    let result = Some(failures.is_empty());
    Ok(Outcome::new(result, paragraph([deed(done, &succeeded)].into_iter().chain(failures)))
        .with_changes(changes))
}

/// Whether the tools are missing, but an earlier state of this dry run may install them.
fn awaits_tools(view: &View) -> bool {
    view.expects(&Expected::Unknown) && view.host().which("lsmod").is_none()
}

/// Keeps the kernel module `name`, or each of `mods`, loaded. `persist` has it load at boot too.
///
///     br_netfilter:
///       kmod.present:
///         - persist: True
#[state]
fn present(
    view: &View,
    name: String,
    #[default(false)] persist: bool,
    mods: Option<Vec<String>>,
) -> Result<Plan> {
    let mut ready = if awaits_tools(view) { Default::default() } else { loaded(view)? };
    if persist {
        ready = &ready & &listed(&boot_list(view)?);
    }
    ready.extend(built_in(view)?);
    let (there, missing): (Vec<_>, Vec<_>) =
        mods.unwrap_or(vec![name]).into_iter().partition(|module| ready.contains(&canonical(module)));
    let finding = statement(&there, "already present");
    if missing.is_empty() {
        return Ok(Plan::satisfied(finding.unwrap_or_default()));
    }
    let preview = Outcome::pending(paragraph([finding.clone(), statement(&missing, "set to be loaded")]));
    Ok(Plan::change(preview, move |context| {
        let installed = installed(context)?;
        let (known, unknown): (Vec<_>, Vec<_>) =
            missing.into_iter().partition(|module| installed.contains(&canonical(module)));
        let outcome = act_on_each(known, "load", "Loaded", |module| load_module(context, module, persist))?;
        let done = Some(outcome.comment).filter(|comment| !comment.is_empty());
        let result = outcome.result.map(|result| result && unknown.is_empty());
        Ok(Outcome::new(result, paragraph([finding, statement(&unknown, "unavailable"), done]))
            .with_changes(outcome.changes))
    }))
}

/// Keeps the kernel module `name`, or each of `mods`, unloaded. See `kmod.remove` for `persist` and `comment`.
///
///     pcspkr:
///       kmod.absent
#[state]
fn absent(
    view: &View,
    name: String,
    #[default(false)] persist: bool,
    #[default(true)] comment: bool,
    mods: Option<Vec<String>>,
) -> Result<Plan> {
    let (modules, is_unknown) = (mods.unwrap_or(vec![name]), awaits_tools(view));
    let mut active =
        if is_unknown { modules.iter().map(|module| canonical(module)).collect() } else { loaded(view)? };
    if persist {
        active.extend(listed(&boot_list(view)?));
    }
    let unwanted: Vec<_> =
        modules.iter().filter(|module| active.contains(&canonical(module))).cloned().collect();
    let Some(forecast) = statement(&unwanted, "set to be removed") else {
        return Ok(Plan::satisfied(statement(&modules, "already removed").unwrap_or_default()));
    };
    Ok(Plan::change(Outcome::pending(forecast), move |context| {
        act_on_each(unwanted, "remove", "Removed", |module| remove_module(context, module, persist, comment))
    }))
}
