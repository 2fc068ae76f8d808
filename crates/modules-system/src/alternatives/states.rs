//! The `alternatives` states.

use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::{LINKS, check_exists, check_installed, chosen, display, has_links, tell, words_of};
use crate::tool;

pub static STATES: Module = Module::new("alternatives", &[&AUTO, &INSTALL, &REMOVE, &SET]).when(has_links);

/// Salt's reports repeat these arguments.
fn echoing(plan: Plan, extra: Vec<(&'static str, Value)>) -> Plan {
    plan.amended(move |outcome| Outcome { extra: extra.clone(), ..outcome })
}

fn link_of(name: &str) -> Expected {
    Expected::File(format!("{LINKS}/{name}").into())
}

/// Whether an earlier state of this dry run may bring choices for `name`.
fn may_appear(view: &View, name: &str) -> bool {
    view.expects(&link_of(name)) || view.expects(&Expected::Unknown)
}

/// Makes sure that `path` is a choice for `name`, whose link is `link`. The highest `priority` is chosen,
/// unless `alternatives.set` has chosen another.
///
///     editor:
///       alternatives.install:
///         - link: /usr/bin/editor
///         - path: /usr/local/bin/hx
///         - priority: 50
#[state]
fn install(view: &View, name: String, link: String, path: String, priority: Value) -> Result<Plan> {
    let extra = vec![("link", (&link).into()), ("path", (&path).into()), ("priority", priority.clone())];
    if check_exists(view, &name, &path)? {
        return Ok(echoing(
            Plan::satisfied(format!("Alternative {path} for {name} is already registered")),
            extra,
        ));
    }
    let preview =
        Outcome::pending(format!("Alternative will be set for {name} to {path} with priority {priority}"));
    let expected = [link_of(&name), Expected::File((&link).into())];
    let plan = Plan::change(preview, move |context| {
        let output = tell(context, &["--install", &link, &name, &path, &priority.to_str()])?;
        let comment = if !check_exists(context, &name, &path)? {
            return Ok(Outcome::failed(format!(
                "Alternative for {name} not installed: {}",
                words_of(&output)
            )));
        } else if check_installed(&name, &path)? {
            format!("Alternative for {name} set to path {path} with priority {priority}")
        } else {
            format!(
                "Alternative {path} for {name} registered with priority {priority} and not set to default"
            )
        };
        let changes = dict! { "name" => name, "link" => link, "path" => path, "priority" => priority };
        Ok(Outcome::succeeded(comment).with_changes(changes))
    });
    Ok(echoing(plan.creating(expected), extra))
}

/// Makes sure that `path` is not a choice for `name`. It fails if `name` has no choices at all.
///
///     editor:
///       alternatives.remove:
///         - path: /bin/nano
#[state]
fn remove(view: &View, name: String, path: String) -> Result<Plan> {
    let extra = vec![("path", (&path).into())];
    let plan = match (check_exists(view, &name, &path)?, chosen(&name)) {
        (false, None) => Plan::failed(format!("Alternative for {name} doesn't exist")),
        (false, Some(current)) => Plan::satisfied(format!(
            "Alternative for {name} is set to it's default path {}",
            current.display()
        )),
        (true, _) => Plan::change(
            Outcome::pending(format!("Alternative for {name} will be removed")),
            move |context| {
                let (output, comment) =
                    (tell(context, &["--remove", &name, &path])?, format!("Alternative for {name} removed"));
                Ok(match chosen(&name) {
                    _ if !output.succeeded() => {
                        tool::failure(format!("Alternative for {name} not removed"), &output)
                    }
                    Some(current) => {
                        Outcome::succeeded(format!("{comment}. Falling back to path {}", current.display()))
                            .with_changes(dict! { "path" => current })
                    }
                    None => Outcome::succeeded(comment),
                })
            },
        ),
    };
    Ok(echoing(plan, extra))
}

/// Makes sure that the priorities choose for `name`.
///
///     editor:
///       alternatives.auto
#[state]
fn auto(view: &View, name: String) -> Result<Plan> {
    let is_auto = |status: &str| status.ends_with(" auto mode") || status.ends_with(" status is auto.");
    if display(view, &name)?.lines().next().is_some_and(is_auto) {
        return Ok(Plan::satisfied(format!("{name} already in auto mode")));
    } else if chosen(&name).is_none() && !may_appear(view, &name) {
        return Ok(Plan::failed(format!("Alternative for {name} doesn't exist")));
    }
    Ok(Plan::change(Outcome::pending(format!("{name} will be put in auto mode")), move |context| {
        let output = tell(context, &["--auto", &name])?;
        Ok(match output.succeeded() {
            true => Outcome::succeeded("").with_changes(dict! { "result" => words_of(&output) }),
            false => tool::failure(format!("Alternative for {name} not updated"), &output),
        })
    }))
}

/// Makes sure that `path`, which must be one of the choices for `name`, is the chosen one.
///
///     editor:
///       alternatives.set:
///         - path: /usr/bin/vim.basic
#[state]
fn set(view: &View, name: String, path: String) -> Result<Plan> {
    let extra = vec![("path", (&path).into())];
    let plan = if check_installed(&name, &path)? {
        Plan::satisfied(format!("Alternative for {name} already set to {path}"))
    } else if !check_exists(view, &name, &path)? && !may_appear(view, &name) {
        Plan::failed(format!("Alternative {path} for {name} doesn't exist"))
    } else {
        Plan::change(
            Outcome::pending(format!("Alternative for {name} will be set to path {path}")),
            move |context| {
                let output = tell(context, &["--set", &name, &path])?;
                Ok(match check_installed(&name, &path)? {
                    true => Outcome::succeeded(format!("Alternative for {name} set to path {path}"))
                        .with_changes(dict! { "path" => path }),
                    false => tool::failure(format!("Alternative for {name} not updated"), &output),
                })
            },
        )
    };
    Ok(echoing(plan, extra))
}
