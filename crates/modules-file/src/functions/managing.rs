//! The steps of `file.managed` as functions, on which custom states build. Each asks that state for a plan.

mod arguments;

use std::path::Path;

use brine_runtime::prelude::*;

use self::arguments::{Comparison, Declared, Encoding, Label, Signing, Tolerance, Wanted};
use super::is_dry_run;

pub static MODULE: Module = Module::new(
    "file",
    &[&CHECK_FILE_META, &CHECK_MANAGED, &CHECK_MANAGED_CHANGES, &CHECK_PERMS, &GET_MANAGED, &MANAGE_FILE],
);

/// `sfn` is what `file.get_managed` rendered, and takes the place of the source.
fn add_fetched(arguments: &Dict, sfn: Value, source: Value, source_sum: &Value) {
    if sfn.is_true() {
        arguments.insert("source", sfn);
    } else {
        arguments.update(&dict! { "source" => source, "source_hash" => source_sum.get("hsum") });
    }
}

fn plan(context: &Context, name: &str, arguments: &Dict, kwargs: &Keywords) -> Result<Plan> {
    arguments.update(&kwargs.0);
    arguments.update(&dict! { "name" => name, "contents_newline" => false });
    let has_contents = arguments.get("contents").is_some_and(|contents| !contents.is_none());
    let is_unused = |key: &Value| has_contents && (*key == "source" || *key == "template");
    arguments.entries_mut().retain(|key, value| !value.is_none() && !is_unused(key));
    let Some(managed) = context.registry().states.built_in(context, "file.managed")? else {
        bail!(Unavailable, "'file.managed' is not available.");
    };
    context.plan_with(managed, "file.managed", Args::from_dict(arguments))
}

fn keep_mode_if(keep_mode: bool, arguments: &Dict) {
    if keep_mode {
        arguments.insert("mode", "keep");
    }
}

/// What would change, in the environment that `arguments` name. Contents are read through a link, while
/// without `follow_symlinks` the owner is that of the link itself.
fn foresee(context: &Context, name: &str, arguments: &Dict, kwargs: &Keywords) -> Result<Outcome> {
    let context = &context.with_saltenv(arguments.remove("saltenv").unwrap_or_default().to_str());
    let preview = || match plan(context, name, arguments, kwargs)?.preview().0 {
        Outcome { result: Some(false), comment, .. } => Err(Error::new(ErrorKind::Execution, comment)),
        outcome => Ok(outcome),
    };
    let follows = arguments.remove("follow_symlinks").is_some_and(|follows| follows.is_true());
    let outcome = preview()?;
    if !follows && Path::new(name).is_symlink() && Path::new(name).exists() {
        outcome.changes.entries_mut().retain(|key, _| *key == "diff");
        arguments.update(&dict! { "replace" => false, "follow_symlinks" => false });
        outcome.changes.update(&preview()?.changes);
    }
    Ok(outcome)
}

/// The changes; where some kinds are ignored, after whether there are any others.
fn compare(
    context: &Context,
    name: &str,
    arguments: &Dict,
    comparison: Comparison,
    kwargs: &Keywords,
) -> Result<Value> {
    let is_tolerant = comparison.add_to(arguments);
    let Outcome { changes, extra, .. } = foresee(context, name, arguments, kwargs)?;
    let matters = !changes.is_empty() && !extra.iter().any(|(key, _)| *key == "skip_req");
    Ok(if is_tolerant { Value::tuple([matters.into(), changes.into()]) } else { changes.into() })
}

/// Applies the plan unless the run is dry, and adds the outcome to a state's report.
fn carry_out(context: &Context, name: &str, plan: Plan, report: Option<Dict>) -> Result<(Dict, String)> {
    let outcome = if is_dry_run(context) { plan.preview().0 } else { plan.apply(context)? };
    let report = report.filter(|report| !report.is_empty());
    let report = report.unwrap_or_else(|| dict! { "name" => name, "comment" => "", "result" => true });
    let changes = report.get("changes").and_then(|changes| changes.as_dict().cloned()).unwrap_or_default();
    changes.update(&outcome.changes);
    report.insert("changes", changes);
    outcome.extra.into_iter().for_each(|(key, value)| report.insert(key, value));
    if outcome.result != Some(true) {
        report.insert("result", outcome.result);
    }
    Ok((report, outcome.comment))
}

/// Returns what `file.managed` would change, given these arguments. Any further ones of the state pass through.
///
///     salt '*' file.check_managed_changes /etc/motd salt://motd '' '' root root 644 None jinja {} {} base
#[function]
pub fn check_managed_changes(
    context: &Context,
    name: &str,
    #[group] declared: Declared,
    #[default(false)] keep_mode: bool,
    #[group] comparison: Comparison,
    kwargs: Keywords,
) -> Result<Value> {
    let arguments = declared.arguments();
    keep_mode_if(keep_mode, &arguments);
    compare(context, name, &arguments, comparison, &kwargs)
}

/// As `file.check_managed_changes`, as a result and a comment.
///
///     salt '*' file.check_managed /etc/motd salt://motd '' '' root root 644 None jinja {} {} base
#[function]
pub fn check_managed(
    context: &Context,
    name: &str,
    #[group] declared: Declared,
    #[group] label: Label,
    #[default(false)] follow_symlinks: bool,
    kwargs: Keywords,
) -> Result<Value> {
    let arguments = declared.arguments();
    label.add_to(&arguments);
    arguments.insert("follow_symlinks", follow_symlinks);
    let (result, comment) = match foresee(context, name, &arguments, &kwargs).map(|outcome| outcome.changes) {
        Err(error) => (Some(false), error.to_string()),
        Ok(changes) if changes.is_empty() => (Some(true), format!("The file {name} is in the correct state")),
        Ok(changes) => {
            let lines: String =
                changes.pairs().iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
            (None, format!("The following values are set to be changed:\n{lines}"))
        }
    };
    Ok(Value::tuple([result.into(), comment.into()]))
}

/// As `file.check_managed_changes`, for what `file.get_managed` returned.
///
///     salt '*' file.check_file_meta /etc/motd '' salt://motd {} root root 644 None base
#[function]
pub fn check_file_meta(
    context: &Context,
    name: &str,
    sfn: Value,
    source: Value,
    source_sum: Value,
    #[group] wanted: Wanted,
    saltenv: Str,
    contents: Option<Value>,
    #[group] comparison: Comparison,
    kwargs: Keywords,
) -> Result<Value> {
    let arguments = wanted.arguments();
    add_fetched(&arguments, sfn, source, &source_sum);
    arguments.update(&dict! { "contents" => contents, "saltenv" => saltenv });
    compare(context, name, &arguments, comparison, &kwargs)
}

/// Returns the path of a rendered template (or `''`), the source's hash and any error, for `file.manage_file`.
/// A template must come from `salt://` or this machine.
///
///     salt '*' file.get_managed /etc/motd jinja salt://motd '' '' root root 644 None base {} {}
#[function]
pub fn get_managed(
    job: &Context,
    name: &str,
    template: Option<&str>,
    source: &str,
    source_hash: Value,
    source_hash_name: Value,
    #[group] _wanted: Wanted,
    saltenv: &str,
    context: Option<Dict>,
    defaults: Option<Dict>,
    #[default(false)] skip_verify: bool,
    #[default(true)] verify_ssl: bool,
    #[default(false)] use_etag: bool,
    #[group] signing: Signing,
    #[group] _tolerance: Tolerance,
    #[default("gpg")] sig_backend: &str,
    _kwargs: Keywords,
) -> Result<Value> {
    let answer = |path: Value, sum: Value, error: String| Ok(Value::tuple([path, sum, error.into()]));
    let failure = |error: String| answer("".into(), Dict::new().into(), error);
    let is_remote = source.split_once("://").is_some_and(|(scheme, _)| !matches!(scheme, "salt" | "file"));
    let sum = match (is_remote, template.filter(|engine| !engine.is_empty())) {
        (true, Some(_)) => {
            return failure(format!("file.get_managed cannot render the remote source {source}"));
        }
        (true, None) if skip_verify || use_etag && !source_hash.is_true() => Dict::new().into(),
        (true, None) => {
            let mut arguments = args![name, source, source_hash, source_hash_name, saltenv, verify_ssl; "sig_backend" => sig_backend];
            arguments.named.extend(Args::from_dict(&signing.arguments()).named);
            job.call("file.get_source_sum", arguments)?
        }
        (false, None) => job.call("cp.hash_file", args![source, saltenv])?,
        (false, Some(engine)) => {
            let variables = defaults.unwrap_or_default().deep_copy();
            brine_value::merge::update(&variables, &context.unwrap_or_default(), false);
            let rendered =
                job.call("cp.get_template", args![source, "", engine, saltenv; "context" => variables])?;
            if rendered.is_true() {
                return answer(rendered.clone(), job.call("cp.hash_file", args![rendered])?, String::new());
            }
            Value::None
        }
    };
    if !is_remote && !sum.is_true() {
        return failure(format!("Source file {source} not found in saltenv '{saltenv}'"));
    }
    answer("".into(), sum, String::new())
}

/// Brings a file in line with what `file.get_managed` returned, and adds the changes to the report `ret`.
/// Any further arguments of `file.managed` pass through.
///
///     salt '*' file.manage_file /etc/motd '' {} salt://motd {} root root 644 None base ''
#[function]
pub fn manage_file(
    context: &Context,
    name: &str,
    sfn: Value,
    ret: Value,
    source: Value,
    source_sum: Value,
    #[group] wanted: Wanted,
    saltenv: Str,
    backup: Value,
    #[default(false)] makedirs: bool,
    _template: Option<Value>,
    #[default(true)] show_changes: bool,
    contents: Option<Value>,
    dir_mode: Option<Value>,
    #[default(true)] follow_symlinks: bool,
    #[default(false)] skip_verify: bool,
    #[default(false)] keep_mode: bool,
    #[group] encoding: Encoding,
    #[group] label: Label,
    #[default(true)] verify_ssl: bool,
    #[default(false)] use_etag: bool,
    signature: Option<Value>,
    #[group] signing: Signing,
    #[group] tolerance: Tolerance,
    #[default(false)] new_file_diff: bool,
    #[default("gpg")] sig_backend: &str,
    kwargs: Keywords,
) -> Result<Dict> {
    let (arguments, context) = (wanted.arguments(), &context.with_saltenv(saltenv));
    add_fetched(&arguments, sfn, source, &source_sum);
    arguments.update(&dict! {
        "backup" => backup, "makedirs" => makedirs, "show_changes" => show_changes,
        "contents" => contents, "dir_mode" => dir_mode, "follow_symlinks" => follow_symlinks,
        "skip_verify" => skip_verify, "verify_ssl" => verify_ssl, "use_etag" => use_etag,
        "signature" => signature, "new_file_diff" => new_file_diff, "sig_backend" => sig_backend,
    });
    [encoding.arguments(), signing.arguments(), tolerance.arguments()]
        .iter()
        .for_each(|more| arguments.update(more));
    label.add_to(&arguments);
    keep_mode_if(keep_mode, &arguments);
    let plan = plan(context, name, &arguments, &kwargs)?;
    let (report, comment) = carry_out(context, name, plan, ret.as_dict().cloned())?;
    report.insert("comment", comment);
    Ok(report)
}

/// Sets a file's owner and mode. Returns the report `ret` with the changes added, and what they were before.
///
///     salt '*' file.check_perms /etc/sudoers {} root root 440
#[function]
pub fn check_perms(
    context: &Context,
    name: &str,
    ret: Value,
    user: Value,
    group: Value,
    mode: Value,
    attrs: Option<Value>,
    #[default(false)] follow_symlinks: bool,
    #[group] label: Label,
    kwargs: Keywords,
) -> Result<Value> {
    let status = context.call("file.stats", args![name; "follow_symlinks" => follow_symlinks])?;
    let arguments = Wanted { user, group, mode, attrs: attrs.into() }.arguments();
    label.add_to(&arguments);
    let plan = if status.get("type").is_some_and(|kind| kind == "dir") {
        if arguments.contains("selinux") {
            bail!(
                Invocation,
                "file.check_perms cannot label the folder {name}; use file.set_selinux_context"
            );
        }
        arguments.remove("attrs");
        arguments.insert("name", name);
        context.plan("file.directory", Args::from_dict(&arguments))?
    } else {
        arguments.update(&dict! { "replace" => false, "follow_symlinks" => follow_symlinks });
        plan(context, name, &arguments, &kwargs)?
    };
    let (report, comment) = carry_out(context, name, plan, ret.as_dict().cloned())?;
    if report.get("result").is_some_and(|result| result.as_bool() == Some(false)) {
        report.insert("comment", comment);
    }
    let before = dict! { "luser" => status.get("user"), "lgroup" => status.get("group"), "lmode" => status.get("mode") };
    Ok(Value::tuple([report.into(), before.into()]))
}
