//! The `kmod` functions and states: kernel modules, loaded and listed for the next boot.

mod states;

use std::collections::BTreeSet;
use std::path::PathBuf;

use brine_runtime::prelude::*;
use brine_text::{path, shell};
use brine_toolkit::arguments::grain;
use brine_toolkit::tool;

pub use self::states::STATES;
use crate::line_file::LineFile;
use crate::words::operand;

pub static FUNCTIONS: Module =
    Module::new("kmod", &[&AVAILABLE, &CHECK_AVAILABLE, &LSMOD, &MOD_LIST, &IS_LOADED, &LOAD, &REMOVE]);

type Names = BTreeSet<String>;

/// The modules affected, or the tool's complaint.
type Attempt = Result<Names, String>;

/// The name without any parameters after it. The kernel takes a dash for an underscore.
fn canonical(module: &str) -> String {
    module.split_whitespace().next().unwrap_or_default().replace('-', "_")
}

fn name_of_file(file: &str) -> Option<String> {
    path::basename(file).split_once(".ko").map(|(name, _)| canonical(name))
}

fn folder(view: &View) -> PathBuf {
    PathBuf::from("/lib/modules").join(&*grain(view, "kernelrelease"))
}

fn built_in(view: &View) -> Result<Names> {
    Ok(LineFile::read(folder(view).join("modules.builtin"))?
        .lines
        .iter()
        .filter_map(|line| name_of_file(line))
        .collect())
}

fn installed(view: &View) -> Result<Names> {
    let (mut names, mut folders) = (built_in(view)?, vec![folder(view)]);
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true => folders.push(entry.path()),
                false => names.extend(name_of_file(&entry.file_name().to_string_lossy())),
            }
        }
    }
    Ok(names)
}

fn loaded(view: &View) -> Result<Names> {
    Ok(lsmod(view)?.iter().filter_map(|module| module.get("module")).map(|name| name.to_string()).collect())
}

fn boot_list(view: &View) -> Result<LineFile> {
    LineFile::read(if view.grains().contains("systemd") {
        "/etc/modules-load.d/salt_managed.conf"
    } else {
        "/etc/modules"
    })
}

fn listed(list: &LineFile) -> Names {
    list.lines
        .iter()
        .map(|line| canonical(line))
        .filter(|name| !name.is_empty() && !name.starts_with('#'))
        .collect()
}

/// Runs `modprobe` or `rmmod`, and sees which modules came or went.
fn run(context: &Context, program: &str, words: &[String]) -> Result<Attempt> {
    words.iter().try_for_each(|word| operand(word).map(drop))?;
    let before = loaded(context)?;
    let output = context.writer().run(&tool::command(context, program)?.args(words))?;
    Ok(if output.succeeded() { Ok(&before ^ &loaded(context)?) } else { Err(output.stderr_text()) })
}

fn load_module(context: &Context, module: &str, persist: bool) -> Result<Attempt> {
    let mut affected = match run(context, "modprobe", &shell::split(operand(module)?)?)? {
        Ok(affected) => affected,
        Err(complaint) => return Ok(Err(format!("Error loading module {module}: {complaint}"))),
    };
    let mut list = boot_list(context)?;
    if persist && !listed(&list).contains(&canonical(module)) {
        list.replace_or_add(|line| line.strip_prefix('#').is_some_and(|rest| rest.trim() == module), module);
        list.save(context)?;
        affected.insert(canonical(module));
    }
    Ok(Ok(affected))
}

fn remove_module(context: &Context, module: &str, persist: bool, comment: bool) -> Result<Attempt> {
    let (name, mut list) = (canonical(operand(module)?), boot_list(context)?);
    let unlists = persist && listed(&list).contains(&name);
    let is_only_listed = unlists && !loaded(context)?.contains(&name);
    let mut affected = match if is_only_listed {
        Ok(Names::new())
    } else {
        run(context, "rmmod", std::slice::from_ref(&name))?
    } {
        Ok(affected) => affected,
        Err(complaint) => return Ok(Err(format!("Error removing module {module}: {complaint}"))),
    };
    if unlists {
        let edit = |line: String| {
            if canonical(&line) == name { comment.then(|| format!("#{line}")) } else { Some(line) }
        };
        list.lines = list.lines.into_iter().filter_map(edit).collect();
        list.save(context)?;
        affected.insert(name);
    }
    Ok(Ok(affected))
}

fn answer(attempt: Attempt) -> Value {
    attempt.map_or_else(Into::into, |names| List::from_iter(names).into())
}

/// Lists the modules that the running kernel has, built in or as files.
///
///     salt '*' kmod.available
#[function]
fn available(view: &View) -> Result<List> {
    installed(view).map(List::from_iter)
}

/// Says whether the running kernel has a module.
///
///     salt '*' kmod.check_available kvm
#[function]
fn check_available(view: &View, mod_: &str) -> Result<bool> {
    Ok(installed(view)?.contains(&canonical(mod_)))
}

/// Lists the loaded modules, each with its size and what uses it.
///
///     salt '*' kmod.lsmod
#[function]
fn lsmod(view: &View) -> Result<Vec<Dict>> {
    let listing = view.host().probe(&tool::command(view, "lsmod")?)?.stdout_text();
    let describe = |line: &str| {
        let mut words = line.split_whitespace();
        let (name, size, count) =
            (words.next().filter(|name| *name != "Module")?, words.next()?, words.next()?);
        let users: List = words.next().into_iter().flat_map(|users| users.split(',')).collect();
        Some(dict! { "size" => size, "module" => name, "depcount" => count, "deps" => users })
    };
    Ok(listing.lines().filter_map(describe).collect())
}

/// Lists the names of the loaded modules, or with `only_persist` of those that load at boot.
///
///     salt '*' kmod.mod_list
#[function]
fn mod_list(view: &View, #[default(false)] only_persist: bool) -> Result<List> {
    Ok(List::from_iter(if only_persist { listed(&boot_list(view)?) } else { loaded(view)? }))
}

/// Says whether a module is loaded.
///
///     salt '*' kmod.is_loaded kvm
#[function]
fn is_loaded(view: &View, mod_: &str) -> Result<bool> {
    Ok(loaded(view)?.contains(&canonical(mod_)))
}

/// Loads a module, and with `persist` at every boot. Lists what was loaded, or returns the complaint.
///
///     salt '*' kmod.load kvm persist=True
#[function]
fn load(context: &Context, mod_: &str, #[default(false)] persist: bool) -> Result<Value> {
    load_module(context, mod_, persist).map(answer)
}

/// Unloads a module. `persist` also takes it from the list for booting, where `comment` leaves it commented out.
///
///     salt '*' kmod.remove pcspkr
#[function]
fn remove(
    context: &Context,
    mod_: &str,
    #[default(false)] persist: bool,
    #[default(true)] comment: bool,
) -> Result<Value> {
    remove_module(context, mod_, persist, comment).map(answer)
}
