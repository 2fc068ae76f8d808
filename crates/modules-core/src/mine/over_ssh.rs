//! `mine.get` in a job from `salt-ssh`, where it takes other arguments.

use brine_runtime::prelude::*;

pub static MODULE: Module = Module::new("mine", &[&GET]);

/// Returns what the roster's hosts that match `tgt` publish under the name `fun`, by host.
/// `roster` can only be one that the command uses, and `regular_minions` needs a master.
///
///     salt-ssh '*' mine.get 'web*' network.ip_addrs roster=flat
#[function]
fn get(
    view: &View,
    tgt: Value,
    fun: Value,
    #[default("glob")] tgt_type: &str,
    roster: Option<Str>,
    #[default(true)] ssh_minions: bool,
    #[default(false)] regular_minions: bool,
    #[default(false)] exclude_minion: bool,
) -> Result<Dict> {
    if regular_minions {
        bail!(Execution, "regular_minions needs a master, and salt-ssh runs without one");
    }
    let in_use = view.config().text("roster").unwrap_or_default();
    let is_in_use =
        |wanted: &Str| *wanted == in_use || in_use.split(',').any(|kind| kind.trim() == &**wanted);
    if let Some(other) = roster.filter(|wanted| !wanted.is_empty() && !is_in_use(wanted)) {
        let message =
            format!("The mine comes from the command's roster, which is '{in_use}' and not '{other}'");
        return Err(Error::new(ErrorKind::Execution, message)
            .with_hint("name both in --roster, with a comma between"));
    }
    if ssh_minions { super::get(view, tgt, fun, tgt_type, exclude_minion) } else { Ok(Dict::new()) }
}
