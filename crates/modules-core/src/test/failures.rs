//! Ways of failing on purpose, for testing what surrounds a job.

use std::backtrace::Backtrace;

use brine_runtime::prelude::*;

/// The kinds of error that stand for a class in `salt.exceptions`, and for one built into Python.
const SALT_EXCEPTIONS: [ErrorKind; 4] =
    [ErrorKind::Execution, ErrorKind::Invocation, ErrorKind::Render, ErrorKind::Config];
const PYTHON_EXCEPTIONS: [ErrorKind; 9] = [
    ErrorKind::Type,
    ErrorKind::Value,
    ErrorKind::Key,
    ErrorKind::Index,
    ErrorKind::Attribute,
    ErrorKind::ZeroDivision,
    ErrorKind::Overflow,
    ErrorKind::Os,
    ErrorKind::Timeout,
];

/// Exceptions that no kind of error stands for.
const OTHER_EXCEPTIONS: [&str; 7] = [
    "AssertionError",
    "Exception",
    "ImportError",
    "NameError",
    "NotImplementedError",
    "RuntimeError",
    "salt.exceptions.SaltException",
];

/// Returns `True` with the exit status `code`.
///
///     salt '*' test.retcode 42
#[function]
pub(super) fn retcode(view: &View, #[default(42)] code: i32) -> Result<bool> {
    view.set_retcode(code);
    Ok(true)
}

/// Fails with `message`.
///
///     salt '*' test.exception 'Oh no'
#[function]
pub(super) fn exception(#[default("Test Exception")] message: &str) -> Result<()> {
    bail!(Execution, "{message}")
}

/// Fails as Salt does on the exception `name`, with the other arguments as its message.
/// For a name that it does not know, it returns `False`.
///
///     salt '*' test.raise_exception salt.exceptions.CommandExecutionError 'Oh no'
#[function]
pub(super) fn raise_exception(name: &str, args: Rest, _kwargs: Keywords) -> Result<bool> {
    let (kinds, class): (&[ErrorKind], _) = match name.strip_prefix("salt.exceptions.") {
        Some(class) => (&SALT_EXCEPTIONS, class),
        None => (&PYTHON_EXCEPTIONS, name),
    };
    let message = args.0.iter().map(Value::to_str).collect::<Vec<_>>().join(", ");
    match kinds.iter().find(|kind| kind.python_class() == class) {
        Some(kind) => Err(Error::new(*kind, message)),
        None if OTHER_EXCEPTIONS.contains(&name) => {
            bail!(Execution, "{class}: {message}")
        }
        None => {
            log::error!("No such exception: {name}");
            Ok(false)
        }
    }
}

/// Fails unless its argument is true.
///
///     salt '*' test.assertion False
#[function]
pub(super) fn assertion(assertion: bool) -> Result<()> {
    if assertion { Ok(()) } else { bail!(Execution, "AssertionError") }
}

/// Calls the function `module` with the other keywords. If that fails, it returns `None`, or the
/// message when `return_try_exception` is true. It suits templates that can do without an answer.
///
///     salt '*' test.try module=file.read path=/etc/motd
#[function]
pub(super) fn try_(
    context: &Context,
    module: &str,
    #[default(false)] return_try_exception: bool,
    kwargs: Keywords,
) -> Result<Value> {
    match context.call(module, Args::from_dict(&kwargs.0)) {
        Err(error) if error.kind() != ErrorKind::Cancelled => {
            Ok(return_try_exception.then(|| error.message()).into())
        }
        outcome => outcome,
    }
}

/// Returns the stack of the thread that runs the job.
///
///     salt '*' test.stack
#[function]
pub(super) fn stack() -> Result<String> {
    Ok(Backtrace::force_capture().to_string())
}

/// Logs a warning of the kind that a deprecated function gives, and returns `True`.
///
///     salt '*' test.deprecation_warning
#[function]
pub(super) fn deprecation_warning() -> Result<bool> {
    log::warn!("This is a test deprecation warning by version.");
    Ok(true)
}
