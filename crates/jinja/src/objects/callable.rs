//! Functions and bound methods as values.

use brine_value::{Args, Object, Result, Str, Value};

use crate::{Dynamic, Runtime, dynamic};

/// A value that runs `function` when it is called.
pub fn callable(name: impl Into<Str>, function: impl Fn(&Runtime, Args) -> Result<Value> + 'static) -> Value {
    dynamic(Callable { name: name.into(), function })
}

struct Callable<F> {
    name: Str,
    function: F,
}

impl<F: 'static> Object for Callable<F> {
    fn type_name(&self) -> &'static str {
        "builtin_function_or_method"
    }

    fn repr(&self) -> String {
        format!("<built-in function {}>", self.name)
    }
}

impl<F: Fn(&Runtime, Args) -> Result<Value> + 'static> Dynamic for Callable<F> {
    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, runtime: &Runtime, args: Args) -> Result<Value> {
        (self.function)(runtime, args)
    }
}
