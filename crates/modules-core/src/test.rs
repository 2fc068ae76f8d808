//! The `test` module: checks that a minion answers, and shows how arguments and errors travel.

mod about;
mod failures;

use std::time::{Duration, Instant};

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_value::BigInt;

pub static MODULE: Module = Module::new(
    "test",
    &[
        &PING,
        &ECHO,
        &TRUE,
        &FALSE,
        &SLEEP,
        &RAND_SLEEP,
        &ARG,
        &ARG_CLEAN,
        &ARG_REPR,
        &ARG_TYPE,
        &KWARG,
        &CROSS_TEST,
        &FIB,
        &COLLATZ,
        &OUTPUTTER,
        &RANDOM_HASH,
        &TTY,
        &about::VERSION,
        &about::VERSIONS_INFORMATION,
        &about::VERSIONS_REPORT,
        &about::CONF_TEST,
        &about::GET_OPTS,
        &about::ATTR_CALL,
        &about::PROVIDER,
        &about::PROVIDERS,
        &about::NOT_LOADED,
        &about::MODULE_REPORT,
        &failures::RETCODE,
        &failures::EXCEPTION,
        &failures::RAISE_EXCEPTION,
        &failures::ASSERTION,
        &failures::TRY,
        &failures::STACK,
        &failures::DEPRECATION_WARNING,
    ],
)
.aliases(&[
    ("rand_str", &RANDOM_HASH),
    ("versions", &about::VERSIONS_REPORT),
    ("opts_pkg", &about::GET_OPTS),
]);

/// The last Fibonacci number that has few enough digits to print.
const MAX_FIBONACCI_INDEX: i64 = 20_000;

/// Answers `True`, to show that the minion is up. It sends no ICMP ping.
///
///     salt '*' test.ping
#[function]
fn ping() -> Result<bool> {
    Ok(true)
}

/// Returns its argument.
///
///     salt '*' test.echo 'hello there'
#[function]
fn echo(text: Value) -> Result<Value> {
    Ok(text)
}

/// Returns `True`.
///
///     salt '*' test.true
#[function]
fn true_() -> Result<bool> {
    Ok(true)
}

/// Returns `False`.
///
///     salt '*' test.false
#[function]
fn false_() -> Result<bool> {
    Ok(false)
}

/// Waits for `length` whole seconds.
///
///     salt '*' test.sleep 20
#[function]
fn sleep(view: &View, length: f64) -> Result<bool> {
    let Ok(length) = Duration::try_from_secs_f64(length.trunc()) else {
        bail!(Value, "sleep length must be non-negative");
    };
    view.job().cancel.sleep(length).map(|()| true)
}

/// Waits for a random number of seconds, up to `max`.
///
///     salt '*' test.rand_sleep 60
#[function]
fn rand_sleep(view: &View, #[default(60)] max: u64) -> Result<bool> {
    view.job().cancel.sleep(Duration::from_secs(fastrand::u64(..=max))).map(|()| true)
}

/// Returns the positional and keyword arguments as the minion received them.
///
///     salt '*' test.arg 1 two wow='{a: 1}'
#[function]
fn arg(args: Rest, kwargs: Keywords) -> Result<Dict> {
    Ok(dict! { "args" => Value::tuple(args.0), "kwargs" => kwargs.0 })
}

/// As `test.arg`, without the keywords that start with two underscores.
///
///     salt '*' test.arg_clean 1 two wow='{a: 1}'
#[function]
fn arg_clean(args: Rest, kwargs: Keywords) -> Result<Dict> {
    arg(args, Keywords(kwargs.public()))
}

/// Returns the arguments as Python would print them.
///
///     salt '*' test.arg_repr 1 two wow='{a: 1}'
#[function]
fn arg_repr(args: Rest, kwargs: Keywords) -> Result<Dict> {
    Ok(dict! { "args" => Value::tuple(args.0).repr(), "kwargs" => Value::Dict(kwargs.0).repr() })
}

/// Returns the type of each argument.
///
///     salt '*' test.arg_type 1 two
#[function]
fn arg_type(args: Rest, kwargs: Keywords) -> Result<Dict> {
    let class = |value: &Value| format!("<class '{}'>", value.type_name());
    Ok(dict! {
        "args" => args.0.iter().map(class).collect::<List>(),
        "kwargs" => kwargs.0.pairs().iter().map(|(name, value)| (name, class(value))).collect::<Dict>(),
    })
}

/// Returns the keyword arguments as the minion received them.
///
///     salt '*' test.kwarg port=80 names='[a, b]'
#[function]
fn kwarg(kwargs: Keywords) -> Result<Dict> {
    Ok(kwargs.0)
}

/// Calls the function `func` with the list `args`.
///
///     salt '*' test.cross_test test.echo '[hello]'
#[function]
fn cross_test(context: &Context, func: &str, args: Option<Vec<Value>>) -> Result<Value> {
    context.call(func, Args { positional: args.unwrap_or_default(), named: Vec::new() })
}

/// Returns the Fibonacci number at index `num`, and the seconds that it took.
///
///     salt '*' test.fib 30
#[function]
fn fib(num: i64) -> Result<Value> {
    if num < 0 {
        bail!(Value, "Negative number is not allowed!");
    }
    if num > MAX_FIBONACCI_INDEX {
        bail!(Limit, "test.fib goes no further than {MAX_FIBONACCI_INDEX}");
    }
    let started = Instant::now();
    let (number, _) =
        (0..num).fold((BigInt::ZERO, BigInt::from(1)), |(this, next), _| (next.clone(), this + next));
    Ok(Value::tuple([number.into(), started.elapsed().as_secs_f64().into()]))
}

/// Returns the Collatz sequence from `start`, and the seconds that it took.
///
///     salt '*' test.collatz 27
#[function]
fn collatz(start: u32) -> Result<Value> {
    if start == 0 {
        bail!(Invocation, "The sequence must start at 1 or more");
    }
    let (started, steps) = (Instant::now(), List::new());
    // Every start that fits 32 bits peaks below 2^63.
    let (mut number, mut was_halved) = (u64::from(start), false);
    while number > 1 {
        // Salt halves with Python's `/`, so the steps from then on are floats.
        steps.push(if was_halved { Value::from(number as f64) } else { number.into() });
        was_halved |= number.is_multiple_of(2);
        number = if number.is_multiple_of(2) { number / 2 } else { number * 3 + 1 };
    }
    Ok(Value::tuple([steps.into(), started.elapsed().as_secs_f64().into()]))
}

/// Returns `data`, for trying out an outputter.
///
///     salt '*' test.outputter '{a: [1, 2]}' --out=yaml
#[function]
fn outputter(data: Value) -> Result<Value> {
    Ok(data)
}

/// Returns the hash of a random number up to `size`. `hash_type` defaults to the setting of that name.
/// It is no source of secrets; see `random.get_str`.
///
///     salt '*' test.random_hash hash_type=sha512
#[function]
fn random_hash(view: &View, #[default(9_999_999_999)] size: u64, hash_type: Option<Str>) -> Result<String> {
    let name = hash_type.or_else(|| view.config().text("hash_type")).unwrap_or_else(|| "sha256".into());
    let Some(algorithm) = Algorithm::from_name(&name) else { bail!(Invocation, "Invalid hash type: {name}") };
    Ok(algorithm.hex(fastrand::u64(..=size).to_string()))
}

/// Says that this function has moved to `cmd.tty`.
///
///     salt '*' test.tty
#[function]
fn tty(_args: Rest, _kwargs: Keywords) -> Result<&'static str> {
    Ok("ERROR: This function has been moved to cmd.tty")
}
