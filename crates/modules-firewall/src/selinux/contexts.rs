//! The `selinux` functions and states for the contexts of files.

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use super::{conclude, listing, operand, run_all, shown, succeeded};

pub static FUNCTIONS: Module = Module::new(
    "selinux",
    &[
        &FCONTEXT_ADD_POLICY,
        &FCONTEXT_APPLY_POLICY,
        &FCONTEXT_DELETE_POLICY,
        &FCONTEXT_GET_POLICY,
        &FCONTEXT_POLICY_IS_APPLIED,
        &FILETYPE_ID_TO_STRING,
    ],
)
.when(super::is_installed);

pub static STATES: Module =
    Module::new("selinux", &[&FCONTEXT_POLICY_ABSENT, &FCONTEXT_POLICY_APPLIED, &FCONTEXT_POLICY_PRESENT])
        .when(super::has_functions);

const FIELDS: [&str; 4] = ["sel_user", "sel_role", "sel_type", "sel_level"];

/// Which context the files that match an expression should have.
#[derive(Default, Params)]
struct Policy {
    name: String,
    filetype: Option<String>,
    sel_type: Option<String>,
    sel_user: Option<String>,
    sel_level: Option<String>,
}

fn fields(context: &str) -> impl Iterator<Item = (&'static str, &str)> {
    FIELDS.into_iter().zip(context.splitn(4, ':'))
}

impl Policy {
    fn find(&self, view: &View) -> Result<Option<Dict>> {
        let filetype = self.filetype.as_deref().map(filetype_id_to_string).transpose()?;
        let wanted = [
            ("filetype", filetype),
            ("sel_type", self.sel_type.as_deref()),
            ("sel_user", self.sel_user.as_deref()),
            ("sel_level", self.sel_level.as_deref()),
        ];
        let parse = |line: &str| {
            let (filetype, context) =
                line.strip_prefix(&self.name)?.strip_prefix(' ')?.trim().rsplit_once(' ')?;
            let entry = [("filespec", self.name.as_str()), ("filetype", filetype.trim())];
            Some(entry.into_iter().chain(fields(context)).collect::<Dict>())
        };
        let fits = |entry: &Dict| {
            wanted
                .iter()
                .all(|(key, value)| value.is_none() || entry.get(*key).unwrap_or_default().as_str() == *value)
        };
        Ok(listing(view, "semanage", &["fcontext", "--list"])?.lines().filter_map(parse).find(fits))
    }

    fn submit(&self, context: &Context, action: &str) -> Result<Value> {
        let filetype = self.filetype.as_deref().filter(|code| *code != "a");
        filetype.map(filetype_id_to_string).transpose()?;
        let words = ["semanage", "fcontext", action]
            .into_iter()
            .map(String::from)
            .chain(tool::option("--ftype", filetype))
            .chain(tool::option("--type", self.sel_type.as_ref()))
            .chain(tool::option("--seuser", self.sel_user.as_ref()))
            .chain(tool::option("--range", self.sel_level.as_ref()))
            .chain([operand(&self.name)?.into()]);
        run_all(context, words.collect())
    }

    /// The comment of a state that has nothing to do.
    fn already(&self, finding: &str, filetype: &str) -> Plan {
        let (name, sel_type) = (&self.name, shown(&self.sel_type));
        Plan::satisfied(format!(
            "SELinux policy for \"{name}\" already {finding} with specified filetype \"{filetype}\" and sel_type \"{sel_type}\"."
        ))
    }
}

/// Returns the words for a file type's letter.
///
///     salt '*' selinux.filetype_id_to_string d
#[function]
fn filetype_id_to_string(#[default("a")] filetype: &str) -> Result<&'static str> {
    Ok(match filetype {
        "a" => "all files",
        "f" => "regular file",
        "d" => "directory",
        "c" => "character device",
        "b" => "block device",
        "s" => "socket",
        "l" => "symbolic link",
        "p" => "named pipe",
        _ => {
            bail!(Invocation, "Invalid file type code '{filetype}'; expected one of: a, f, d, c, b, s, l, p")
        }
    })
}

/// Returns the policy for exactly this path expression, if it fits the other arguments.
///
///     salt '*' selinux.fcontext_get_policy '/srv/www(/.*)?'
#[function]
fn fcontext_get_policy(view: &View, #[group] policy: Policy) -> Result<Option<Dict>> {
    policy.find(view)
}

/// Adds the policy for a path expression, or replaces the one that it has. Answers as `cmd.run_all` does.
///
///     salt '*' selinux.fcontext_add_policy '/srv/www(/.*)?' sel_type=httpd_sys_content_t
#[function]
fn fcontext_add_policy(context: &Context, #[group] policy: Policy) -> Result<Value> {
    let filetype = policy.filetype.clone().or(Some("a".into()));
    let existing = Policy { name: policy.name.clone(), filetype, ..Policy::default() }.find(context)?;
    policy.submit(context, if existing.is_some() { "--modify" } else { "--add" })
}

/// Removes the policy for a path expression. Answers as `cmd.run_all` does.
///
///     salt '*' selinux.fcontext_delete_policy '/srv/www(/.*)?'
#[function]
fn fcontext_delete_policy(context: &Context, #[group] policy: Policy) -> Result<Value> {
    policy.submit(context, "--delete")
}

/// Returns what `restorecon` would relabel, which is nothing once the policy is applied.
///
///     salt '*' selinux.fcontext_policy_is_applied /srv/www recursive=True
#[function]
fn fcontext_policy_is_applied(view: &View, name: &str, #[default(false)] recursive: bool) -> Result<String> {
    let command =
        tool::command(view, "restorecon")?.args(["-n", "-v"]).args(tool::flags([("-R", recursive)]));
    let output = view.host().probe(&command.arg(operand(name)?))?;
    if !output.succeeded() {
        log::error!("restorecon failed: {}", tool::complaint(&output));
    }
    Ok(output.stdout_text())
}

/// Relabels a path as the policy says. Answers as `cmd.run_all` does, and lists the `changes`.
///
///     salt '*' selinux.fcontext_apply_policy /srv/www recursive=True
#[function]
fn fcontext_apply_policy(context: &Context, name: &str, #[default(false)] recursive: bool) -> Result<Value> {
    let changes: Dict =
        fcontext_policy_is_applied(context, name, recursive)?.lines().filter_map(parse_relabel).collect();
    let words = ["restorecon", "-v", "-F"].into_iter().chain(tool::flags([("-R", recursive)]));
    let report = run_all(context, words.map(String::from).chain([name.into()]).collect())?;
    if let Some(entries) = report.as_dict().filter(|_| succeeded(&report) && !changes.is_empty()) {
        entries.insert("changes", changes);
    }
    Ok(report)
}

/// A path and the fields of its context that change, from either of the wordings that `restorecon` has had.
fn parse_relabel(line: &str) -> Option<(&str, Dict)> {
    let wordings = [("Would relabel ", " from ", " to "), ("restorecon reset ", " context ", "->")];
    let (path, (old, new)) = wordings.into_iter().find_map(|(start, before_old, before_new)| {
        let (path, contexts) = line.strip_prefix(start)?.rsplit_once(before_old)?;
        Some((path, contexts.split_once(before_new)?))
    })?;
    let (old, new): (Vec<_>, Vec<_>) = fields(old).zip(fields(new)).filter(|(old, new)| old != new).unzip();
    Some((path, dict! { "old" => Dict::from_iter(old), "new" => Dict::from_iter(new) }))
}

/// Makes sure that the policy gives a type to the files that match an expression. It relabels no file.
///
///     /srv/www(/.*)?:
///       selinux.fcontext_policy_present:
///         - sel_type: httpd_sys_content_t
#[state]
fn fcontext_policy_present(
    view: &View,
    name: String,
    sel_type: String,
    #[default("a")] filetype: String,
    sel_user: Option<String>,
    sel_level: Option<String>,
) -> Result<Plan> {
    let described = filetype_id_to_string(&filetype)?;
    let new = dict! { &name => dict! { "filetype" => described, "sel_type" => &sel_type } };
    let policy = Policy { name, filetype: Some(filetype), sel_type: Some(sel_type), sel_user, sel_level };
    if policy.find(view)?.is_some() {
        return Ok(policy.already("present", described));
    }
    Ok(Plan::change(Outcome::pending(""), move |context| {
        let changes = dict! { "old" => Dict::new(), "new" => new };
        Ok(conclude(&fcontext_add_policy(context, policy)?, "Error adding new rule", changes))
    }))
}

/// Removes the policy for a path expression, if it fits the other arguments.
///
///     /srv/www(/.*)?: selinux.fcontext_policy_absent
#[state]
fn fcontext_policy_absent(
    view: &View,
    name: String,
    #[default("a")] filetype: String,
    sel_type: Option<String>,
    sel_user: Option<String>,
    sel_level: Option<String>,
) -> Result<Plan> {
    let mut policy = Policy { name, filetype: Some(filetype), sel_type, sel_user, sel_level };
    let Some(old) = policy.find(view)? else { return Ok(policy.already("absent", shown(&policy.filetype))) };
    policy.sel_type = old.get("sel_type").map(|sel_type| sel_type.to_string());
    let changes = dict! { "old" => dict! { &policy.name => old }, "new" => Dict::new() };
    Ok(Plan::change(Outcome::pending("").with_changes(changes.copy()), move |context| {
        Ok(conclude(&policy.submit(context, "--delete")?, "Error removing policy", changes))
    }))
}

/// Relabels a path as the policy says.
///
///     /srv/www:
///       selinux.fcontext_policy_applied:
///         - recursive: True
#[state]
fn fcontext_policy_applied(view: &View, name: String, #[default(false)] recursive: bool) -> Result<Plan> {
    if fcontext_policy_is_applied(view, &name, recursive)?.is_empty() {
        return Ok(Plan::satisfied(format!("SElinux policies are already applied for filespec \"{name}\"")));
    }
    Ok(Plan::change(Outcome::pending(""), move |context| {
        let report = fcontext_apply_policy(context, &name, recursive)?;
        let changes = report.get("changes").and_then(|changes| changes.as_dict().cloned());
        Ok(conclude(&report, "Error applying policy", changes.unwrap_or_default()))
    }))
}
