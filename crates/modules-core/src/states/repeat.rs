//! The `loop` states, which call a function until its answer is the right one.

mod condition;

use std::cmp::Ordering;
use std::time::{Duration, Instant};

use brine_runtime::prelude::*;
use brine_text::glob;
use brine_value::traverse;

use self::condition::Condition;

pub static MODULE: Module = Module::new("loop", &[&UNTIL, &UNTIL_NO_EVAL]);

/// A call, and when to repeat it.
struct Repeated {
    function: Str,
    args: Args,
    period: f64,
    timeout: f64,
}

impl Repeated {
    /// The error is the state's comment.
    fn new(
        function: &Str,
        (args, kwargs): (Option<Vec<Value>>, Option<Dict>),
        period: &Value,
        timeout: &Value,
    ) -> Result<Self, String> {
        let seconds = |value: &Value, name| {
            value.as_float().ok_or_else(|| format!("{name} must be specified as a float in seconds"))
        };
        Ok(Self {
            function: function.clone(),
            args: Args {
                positional: args.unwrap_or_default(),
                ..Args::from_dict(&kwargs.unwrap_or_default())
            },
            period: seconds(period, "Period")?,
            timeout: seconds(timeout, "Timeout")?,
        })
    }

    /// Whether an answer was accepted in time, and how many there were.
    fn until(&self, context: &Context, accepts: impl Fn(Value) -> Result<bool>) -> Result<(bool, u64)> {
        let (started, mut attempts) = (Instant::now(), 0);
        while started.elapsed().as_secs_f64() < self.timeout {
            attempts += 1;
            if accepts(context.call(&self.function, self.args.clone())?)? {
                return Ok((true, attempts));
            }
            sleep(context, self.period)?;
        }
        Ok((false, attempts))
    }
}

fn sleep(view: &View, seconds: f64) -> Result<()> {
    view.job().cancel.sleep(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}

fn is_function(view: &View, name: &str) -> bool {
    view.registry().functions.get(view, name).is_some()
}

/// A function that is missing may come with a package that this dry run would install.
fn is_unavailable(view: &View, name: &str) -> bool {
    !is_function(view, name) && !view.expects(&brine_runtime::Expected::Unknown)
}

/// Calls the function `name` every `period` seconds, until `condition` holds or `timeout` seconds pass.
///
/// The condition is an expression about the answer, `m_ret`, in the part of Python that Jinja shares.
///
///     service.status:
///       loop.until:
///         - m_args: [nginx]
///         - condition: m_ret is True
#[state]
fn until(
    view: &View,
    name: Str,
    m_args: Option<Vec<Value>>,
    m_kwargs: Option<Dict>,
    condition: Option<Str>,
    #[default(1)] period: Value,
    #[default(60)] timeout: Value,
) -> Result<Plan> {
    if is_unavailable(view, &name) {
        return Ok(Plan::failed(format!("Cannot find module {name}")));
    }
    let Some(written) = condition else { return Ok(Plan::failed("An exit condition must be specified")) };
    let call = match Repeated::new(&name, (m_args, m_kwargs), &period, &timeout) {
        Ok(call) => call,
        Err(comment) => return Ok(Plan::failed(comment)),
    };
    let condition = Condition::parse(view, &written)?;
    Ok(Plan::change(Outcome::pending(format!("The execution module {name} will be run")), move |context| {
        Ok(match call.until(context, |answer| condition.holds(context, answer))? {
            (true, _) => Outcome::succeeded(format!("Condition {written} was met")),
            (false, _) => Outcome::failed(format!("Timed out while waiting for condition {written}")),
        })
    }))
}

/// Calls the function `name` every `period` seconds, until its answer is `expected` or `timeout` seconds pass.
///
/// `compare_operator` is `eq`, `ne`, `lt`, `le`, `gt`, `ge`, `contains`, `is_`, `is_not`, `data.subdict_match`
/// or an execution function, and is given the answer and `expected`. `init_wait` delays the first call.
///
///     file.file_exists:
///       loop.until_no_eval:
///         - expected: True
///         - args: [/run/app.pid]
#[state]
fn until_no_eval(
    view: &View,
    name: Str,
    expected: Value,
    #[default("eq")] compare_operator: Str,
    #[default(60)] timeout: Value,
    #[default(1)] period: Value,
    #[default(0)] init_wait: Option<f64>,
    args: Option<Vec<Value>>,
    kwargs: Option<Dict>,
) -> Result<Plan> {
    if is_unavailable(view, &name) {
        return Ok(Plan::failed(format!("Module.function \"{name}\" is unavailable.")));
    }
    let call = match Repeated::new(&name, (args, kwargs), &period, &timeout) {
        Ok(call) => call,
        Err(comment) => return Ok(Plan::failed(comment)),
    };
    let operator = operator(&compare_operator);
    if operator.is_none() && !is_function(view, &compare_operator) {
        return Ok(Plan::failed(format!("Invalid operator \"{compare_operator}\" supplied.")));
    }
    let preview = Outcome::pending(format!("Would have waited for \"{name}\" to produce \"{expected}\"."));
    Ok(Plan::change(preview, move |context| {
        sleep(context, init_wait.unwrap_or_default())?;
        let accepts = |answer: Value| match operator {
            Some(compare) => compare(&answer, &expected),
            None => Ok(context.call(&compare_operator, args![answer, &expected])?.is_true()),
        };
        Ok(match call.until(context, accepts) {
            Ok((true, count)) => {
                Outcome::succeeded(format!("Call provided the expected results in {count} attempts"))
            }
            Ok((false, count)) => {
                Outcome::failed(format!("Call did not produce the expected result after {count} attempts"))
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
            Err(error) => {
                let class = error.kind().python_class();
                Outcome::failed(format!(
                    "Exception occurred while executing {name}: <class '{class}'>:{error}"
                ))
            }
        })
    }))
}

type Operator = fn(&Value, &Value) -> Result<bool>;

fn operator(name: &str) -> Option<Operator> {
    let compare: Operator = match name.trim_matches('_') {
        "eq" => |left, right| Ok(left == right),
        "ne" => |left, right| Ok(left != right),
        "is" => |left, right| Ok(is_same(left, right)),
        "is_not" => |left, right| Ok(!is_same(left, right)),
        "lt" => |left, right| Ok(left.compare(right, "<")?.is_some_and(Ordering::is_lt)),
        "le" => |left, right| Ok(left.compare(right, "<=")?.is_some_and(Ordering::is_le)),
        "gt" => |left, right| Ok(left.compare(right, ">")?.is_some_and(Ordering::is_gt)),
        "ge" => |left, right| Ok(left.compare(right, ">=")?.is_some_and(Ordering::is_ge)),
        "contains" => |left, right| match (left.as_str(), right.as_str()) {
            (Some(text), Some(part)) => Ok(text.contains(part)),
            _ => Ok(brine_jinja::collect(left)?.contains(right)),
        },
        "data.subdict_match" => {
            |left, right| Ok(traverse::matches(left, &right.to_str(), ":", &glob::matches))
        }
        _ => return None,
    };
    Some(compare)
}

fn is_same(left: &Value, right: &Value) -> bool {
    left.type_name() == right.type_name() && left == right
}
