//! The functions that go through `apachectl`.

use brine_host::Command;
use brine_runtime::Function;
use brine_runtime::prelude::*;
use brine_toolkit::arguments::grain;
use brine_toolkit::tool;

use crate::change::checked;

pub static FUNCTIONS: Module = module(&[
    &VERSION,
    &FULLVERSION,
    &MODULES,
    &SERVERMODS,
    &DIRECTIVES,
    &VHOSTS,
    &SIGNAL,
    &USERADD,
    &USERDEL,
]);

pub const fn module(functions: &'static [&'static Function]) -> Module {
    Module::new("apache", functions).when(|view| {
        let reason = "The apache execution module cannot be loaded: apache is not installed.";
        tool::needs(view, program(view), reason)
    })
}

fn program(view: &View) -> &'static str {
    if ["Debian", "Suse"].contains(&&*grain(view, "os_family")) { "apache2ctl" } else { "apachectl" }
}

fn control(view: &View) -> Result<Command> {
    tool::command(view, program(view))
}

fn ask(view: &View, flag: &str) -> Result<String> {
    Ok(checked(view.host().probe(&control(view)?.arg(flag))?)?.stdout_text())
}

/// Returns the server's name and version.
///
///     salt '*' apache.version
#[function]
fn version(view: &View) -> Result<Option<String>> {
    Ok(ask(view, "-v")?.lines().find_map(|line| line.strip_prefix("Server version: ").map(String::from)))
}

/// Returns the server's version and how it was built.
///
///     salt '*' apache.fullversion
#[function]
fn fullversion(view: &View) -> Result<Dict> {
    let definitions = List::new();
    let facts = dict! { "compiled_with" => &definitions };
    for line in ask(view, "-V")?.lines().map(str::trim) {
        if let Some((name, value)) = line.split_once(": ") {
            facts.insert(name.to_lowercase().replace(' ', "_"), value.trim());
        } else if let Some(definition) = line.strip_prefix("-D ") {
            definitions.push(definition);
        }
    }
    Ok(facts)
}

/// Names the loaded modules, static and shared.
///
///     salt '*' apache.modules
#[function]
fn modules(view: &View) -> Result<Dict> {
    let listing = ask(view, "-M")?;
    let marked = |mark| listing.lines().filter_map(|line| line.trim().strip_suffix(mark)).collect::<List>();
    Ok(dict! { "static" => marked(" (static)"), "shared" => marked(" (shared)") })
}

/// Names the modules that are compiled in.
///
///     salt '*' apache.servermods
#[function]
fn servermods(view: &View) -> Result<List> {
    Ok(ask(view, "-l")?.lines().map(str::trim).filter(|line| line.ends_with(".c")).collect())
}

/// Returns the help text of each directive.
///
///     salt '*' apache.directives
#[function]
fn directives(view: &View) -> Result<Dict> {
    let listing = ask(view, "-L")?.replace("\n\t", "\t");
    let entries = listing
        .lines()
        .filter(|line| !line.is_empty())
        .map(|line| line.split_once('\t').unwrap_or((line, "")));
    Ok(entries.map(|(name, help)| (name, help.replace('\t', "\n"))).collect())
}

/// Returns the named virtual hosts of each address that has several, and where each is set up.
///
///     salt '*' apache.vhosts
#[function]
fn vhosts(view: &View) -> Result<Dict> {
    let (addresses, mut hosts) = (Dict::new(), Dict::new());
    let describe =
        |name: &str, place: &str| dict! { "vhost" => name, "conf" => place.trim_matches(['(', ')']) };
    for line in ask(view, "-S")?.lines() {
        match Vec::from_iter(line.split_whitespace())[..] {
            [address, "is", "a", "NameVirtualHost"] => {
                hosts = Dict::new();
                addresses.insert(address, &hosts);
            }
            ["default", _, name, place, ..] => hosts.insert("default", describe(name, place)),
            ["port", port, _, name, place, ..] => {
                let host = describe(name, place);
                host.insert("port", port);
                hosts.insert(name, host);
            }
            _ => {}
        }
    }
    Ok(addresses)
}

/// Has `apachectl` do one of `start`, `stop`, `restart`, `graceful`, `graceful-stop`, `configtest`, `status`
/// and `fullstatus`, and returns what it printed.
///
///     salt '*' apache.signal graceful
#[function]
fn signal(context: &Context, signal: Option<&str>) -> Result<String> {
    let words = match signal.unwrap_or_default() {
        signal @ ("start" | "stop" | "restart" | "graceful" | "graceful-stop") => vec!["-k", signal],
        action @ ("configtest" | "status" | "fullstatus") => vec![action],
        other => bail!(Invocation, "Apache has no signal '{other}'"),
    };
    let printed = tool::complaint(&context.writer().run(&control(context)?.args(&words))?);
    Ok(match printed.trim() {
        "" => format!("Command: \"{} {}\" completed successfully!", program(context), words.join(" ")),
        printed => printed.into(),
    })
}

/// The same as `webutil.useradd`.
///
///     salt '*' apache.useradd /etc/apache2/htpasswd ann secret
#[function]
fn useradd(
    context: &Context,
    pwfile: &str,
    user: &str,
    password: &str,
    #[default("")] opts: &str,
) -> Result<Value> {
    context.call("webutil.useradd", args![pwfile, user, password, opts])
}

/// The same as `webutil.userdel`.
///
///     salt '*' apache.userdel /etc/apache2/htpasswd ann
#[function]
fn userdel(context: &Context, pwfile: &str, user: &str) -> Result<Value> {
    context.call("webutil.userdel", args![pwfile, user])
}
