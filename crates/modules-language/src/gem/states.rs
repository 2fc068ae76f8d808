//! The `gem` states.

use brine_runtime::prelude::*;
use brine_text::version::compare;

use super::{Gem, Install, functions, split_names};
use crate::tool::{given, installation, unanswered};

const OPERATOR_SIGNS: [char; 5] = ['<', '>', '=', '!', '~'];

/// Whether a version meets one condition of RubyGems, such as `1.2.3`, `>= 1.2` or `~> 1.2`.
fn meets(version: &str, condition: &str) -> bool {
    let condition = condition.trim();
    let (operator, bound) =
        condition.split_at(condition.find(|sign| !OPERATOR_SIGNS.contains(&sign)).unwrap_or(0));
    let bound = bound.trim();
    let order = compare(version.trim_end_matches(".0"), bound.trim_end_matches(".0"));
    match operator {
        "" | "=" => order.is_eq(),
        "!=" => order.is_ne(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        "~>" => {
            let series = bound.rsplit_once('.').map_or(bound, |(series, _)| series);
            order.is_ge() && format!("{version}.").starts_with(&format!("{series}."))
        }
        _ => false,
    }
}

/// A gem's installed versions, without the mark of a default gem and without platforms.
fn versions(view: &View, gem: &Gem, name: &str) -> Result<Vec<String>> {
    let listed = gem.list(view, name)?.into_iter().filter(|row| row.0 == name).flat_map(|row| row.1);
    Ok(listed
        .filter_map(|entry| entry.trim_start_matches("default: ").split(' ').next().map(Into::into))
        .collect())
}

fn unanswered_by(view: &View, gem: &Gem, error: &Error) -> Result<Plan> {
    Ok(unanswered(view, given(&gem.runas), None, error.to_string()))
}

fn outcome(ran: Result<String>, success: &str, failure: &str, changes: Dict) -> Result<Outcome> {
    Ok(match ran {
        Ok(_) => Outcome::succeeded(success).with_changes(changes),
        Err(cause) => {
            Outcome::failed(Error::new(cause.kind(), failure).with_hint(cause.to_string()).to_string())
        }
    })
}

/// Makes sure that a gem is installed.
///
/// `version` is exact, or conditions such as `'~> 2.1, != 2.1.4'`. `gem_bin` is the program to run.
/// Without it, `ruby` picks a Ruby of rvm or rbenv, if one is installed.
///
///     bundler:
///       gem.installed:
///         - version: '>= 2.4'
#[state]
pub fn installed(
    view: &View,
    name: String,
    ruby: Option<String>,
    gem_bin: Option<String>,
    user: Option<String>,
    #[group] options: Install,
) -> Result<Plan> {
    let gem = Gem { ruby, runas: user, gem_bin };
    let wanted = given(&options.version);
    let will_do = |version: &String| wanted.is_none_or(|all| all.split(',').all(|one| meets(version, one)));
    match versions(view, &gem, &name) {
        Err(error) => return unanswered_by(view, &gem, &error),
        Ok(versions) if !versions.iter().any(will_do) => {}
        Ok(_) if wanted.is_some_and(|wanted| wanted.starts_with(OPERATOR_SIGNS)) => {
            return Ok(Plan::satisfied("Installed Gem meets version requirements."));
        }
        Ok(_) => return Ok(Plan::satisfied("Gem is already installed.")),
    }
    Ok(installation(Outcome::pending(format!("The gem {name} would have been installed")), move |context| {
        let ran = gem.install(context, &split_names(std::slice::from_ref(&name)), &options);
        outcome(
            ran,
            "Gem was successfully installed",
            "Could not install gem.",
            dict! { name => "Installed" },
        )
    }))
}

/// Makes sure that no version of a gem is installed.
///
///     rake:
///       gem.removed
#[state]
pub fn removed(
    view: &View,
    name: String,
    ruby: Option<String>,
    user: Option<String>,
    gem_bin: Option<String>,
) -> Result<Plan> {
    let gem = Gem { ruby, runas: user, gem_bin };
    match versions(view, &gem, &name) {
        Err(error) => unanswered_by(view, &gem, &error),
        Ok(versions) if versions.is_empty() => Ok(Plan::satisfied("Gem is not installed.")),
        Ok(_) => Ok(Plan::change(
            Outcome::pending(format!("The gem {name} would have been removed")),
            move |context| {
                let ran = gem.uninstall(context, std::slice::from_ref(&name));
                outcome(
                    ran,
                    "Gem was successfully removed.",
                    "Could not remove gem.",
                    dict! { name => "Removed" },
                )
            },
        )),
    }
}

/// Makes sure that a server is among those that gems are installed from.
///
///     https://gems.example.org/:
///       gem.sources_add
#[state]
pub fn sources_add(view: &View, name: String, ruby: Option<String>, user: Option<String>) -> Result<Plan> {
    let gem = Gem { ruby, runas: user, gem_bin: None };
    let preview = Outcome::pending(format!("The gem source {name} would have been added."));
    match gem.sources(view) {
        Err(error) => unanswered_by(view, &gem, &error),
        Ok(sources) if sources.contains(&name) => Ok(Plan::satisfied("Gem source is already added.")),
        Ok(_) => Ok(Plan::change(preview, move |context| {
            let ran = functions::sources_add(context, &name, gem);
            let changes = dict! { name => "Installed" };
            outcome(ran, "Gem source was successfully added.", "Could not add gem source.", changes)
        })),
    }
}

/// Makes sure that a server is not among those that gems are installed from.
///
///     https://rubygems.org/:
///       gem.sources_remove
#[state]
pub fn sources_remove(view: &View, name: String, ruby: Option<String>, user: Option<String>) -> Result<Plan> {
    let gem = Gem { ruby, runas: user, gem_bin: None };
    match gem.sources(view) {
        Err(error) => unanswered_by(view, &gem, &error),
        Ok(sources) if !sources.contains(&name) => Ok(Plan::satisfied("Gem source is already removed.")),
        Ok(_) => {
            Ok(Plan::change(Outcome::pending("The gem source would have been removed."), move |context| {
                let ran = functions::sources_remove(context, &name, gem);
                let changes = dict! { name => "Removed" };
                outcome(ran, "Gem source was successfully removed.", "Could not remove gem source.", changes)
            }))
        }
    }
}
