//! The `test` runner: functions for trying out whatever calls runners.

use std::time::Duration;

use brine_runtime::prelude::*;

use crate::say;

pub static MODULE: Module =
    Module::new("test", &[&ARG, &GET_OPTS, &METASYNTACTIC, &RAW_ARG, &SLEEP, &STDOUT_PRINT]);

const PLACEHOLDERS: [(&str, &str); 2] = [
    ("us", "foo bar baz qux quux quuz corge grault garply waldo fred plugh xyzzy thud"),
    ("uk", "wibble wobble wubble flob"),
];

/// Returns its arguments, but for those whose names start with two underscores.
///
///     salt-run test.arg 1 two three=3
#[function]
fn arg(args: Rest, kwargs: Keywords) -> Result<Dict> {
    raw_arg(args, Keywords(kwargs.public()))
}

/// Returns all its arguments.
///
///     salt-run test.raw_arg 1 __two=2
#[function]
fn raw_arg(args: Rest, kwargs: Keywords) -> Result<Dict> {
    Ok(dict! { "args" => Value::tuple(args.0), "kwargs" => kwargs.0 })
}

/// Lists the placeholder names of programmers in the `us` or the `uk`.
///
///     salt-run test.metasyntactic locality=uk
#[function]
fn metasyntactic(#[default("us")] locality: &str) -> Result<Option<List>> {
    Ok(PLACEHOLDERS.iter().find(|(place, _)| *place == locality).map(|(_, names)| names.split(' ').collect()))
}

/// Prints `foo`, and returns `bar`.
///
///     salt-run test.stdout_print
#[function]
fn stdout_print() -> Result<&'static str> {
    say("foo");
    Ok("bar")
}

/// Prints a number of seconds, and waits that long.
///
///     salt-run test.sleep 3
#[function]
fn sleep(view: &View, #[default(10)] s_time: Value) -> Result<bool> {
    let Some(length) = s_time.as_float().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) else {
        bail!(Invocation, "Cannot sleep for {s_time} seconds");
    };
    say(s_time);
    view.job().cancel.sleep(length).map(|()| true)
}

/// Returns all the master's settings.
///
///     salt-run test.get_opts
#[function]
fn get_opts(view: &View) -> Result<Dict> {
    Ok(view.opts().clone())
}
