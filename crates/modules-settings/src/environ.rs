//! The `environ` functions and state that set variables, for the commands that the job runs afterwards.

use brine_runtime::prelude::*;

pub static FUNCTIONS: Module = Module::new("environ", &[&SETVAL, &SETENV]);
pub static STATES: Module = Module::new("environ", &[&SETENV_STATE]).failing_plainly();

/// Names with their values, in which `None` unsets.
type Assignments = Vec<(Str, Option<Str>)>;

#[derive(Params)]
struct Manner {
    #[default(false)]
    false_unsets: bool,
    #[default(false)]
    clear_all: bool,
    #[default(false)]
    update_minion: bool,
    /// It applies to Windows.
    #[default(false)]
    _permanent: Value,
}

impl Manner {
    /// `None` if a name or a value is one that no environment can hold.
    fn assignments(&self, view: &View, wanted: &Dict) -> Option<Assignments> {
        let others = self.clear_all.then(|| view.host().child_variables().into_keys()).into_iter().flatten();
        let cleared =
            others.filter(|name| !wanted.contains(name.as_str())).map(|name| (name.into(), false.into()));
        cleared
            .chain(wanted.pairs())
            .map(|(name, value)| assignment(&name, &value, self.false_unsets))
            .collect()
    }

    fn warning(&self) -> Option<String> {
        self.update_minion
            .then(|| "'update_minion' has no effect: the variables last until this job ends".into())
    }
}

fn assignment(name: &Value, value: &Value, false_unsets: bool) -> Option<(Str, Option<Str>)> {
    let name = name.as_str().filter(|name| !name.is_empty() && !name.contains(['=', '\0']))?;
    let value = match value {
        Value::Bool(false) => (!false_unsets).then_some(""),
        _ => Some(value.as_str().filter(|value| !value.contains('\0'))?),
    };
    Some((name.into(), value.map(Into::into)))
}

fn assign(context: &Context, assignments: Assignments) -> Dict {
    assignments.iter().for_each(|(name, value)| context.writer().set_child_variable(name, value.as_deref()));
    assignments.into_iter().collect()
}

/// Sets a variable for the rest of the job, and returns its value, or `False` if that is not text.
///
/// The value `False` empties the variable, or with `false_unsets` removes it.
///
///     salt '*' environ.setval EDITOR vi
#[function]
fn setval(
    context: &Context,
    key: Value,
    val: Value,
    #[default(false)] false_unsets: bool,
    #[default(false)] _permanent: Value,
) -> Result<Value> {
    let Some((name, value)) = assignment(&key, &val, false_unsets) else { return Ok(false.into()) };
    context.writer().set_child_variable(&name, value.as_deref());
    Ok(value.into())
}

/// Sets each variable of a dict as `environ.setval` does. `clear_all` gives all others the value `False`.
///
///     salt '*' environ.setenv '{EDITOR: vi, PAGER: false}' false_unsets=True
#[function]
fn setenv(context: &Context, environ: Value, #[group] manner: Manner) -> Result<Value> {
    manner.warning().into_iter().for_each(|warning| log::warn!("{warning}"));
    let assignments = environ.as_dict().and_then(|wanted| manner.assignments(context, wanted));
    Ok(assignments.map_or(false.into(), |assignments| assign(context, assignments).into()))
}

/// Sets the variable `name`, or each of a dict given as `value`, for the commands of later states in this run.
///
/// The value `False` empties a variable, or with `false_unsets` removes it. `clear_all` does so to all others.
///
///     https_proxy:
///       environ.setenv:
///         - value: http://proxy.example.com:3128
#[state(name = "setenv")]
fn setenv_state(view: &View, name: Str, value: Value, #[group] manner: Manner) -> Result<Plan> {
    let wanted = match value.as_dict() {
        Some(wanted) => wanted.clone(),
        None if value.as_str().is_some() || matches!(value, Value::Bool(false)) => dict! { name => value },
        None => bail!(Invocation, "Environ value must be string, dict or False"),
    };
    let Some(assignments) = manner.assignments(view, &wanted) else {
        let error = Error::new(ErrorKind::Invocation, "Failed to set environ variables");
        return Err(error.with_hint("each value must be text or False, so put numbers in quotes"));
    };
    let differs = |(name, value): &(Str, Option<Str>)| {
        view.host().child_variable(name) != value.as_deref().map(Into::into)
    };
    let changes: Dict = assignments.iter().filter(|assignment| differs(assignment)).cloned().collect();
    if changes.is_empty() {
        let plan = Plan::satisfied("Environ values were already set with the correct values");
        return Ok(plan.in_dry_run("Environ values are already set with the correct values"));
    }
    Ok(Plan::change(
        Outcome::succeeded("Environ values will be changed").with_changes(changes),
        move |context| {
            let outcome =
                Outcome::succeeded("Environ values were set").with_changes(assign(context, assignments));
            Ok(Outcome { warnings: manner.warning().into_iter().collect(), ..outcome })
        },
    ))
}
