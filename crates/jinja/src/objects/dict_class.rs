//! The global `dict`, which is a class, and so has a method as well as a call.

use brine_value::{Args, Dict, Object, Result, Value};

use crate::builtins::new_dict;
use crate::{Dynamic, Runtime, callable, methods};

pub(crate) struct DictClass;

impl Object for DictClass {
    fn type_name(&self) -> &'static str {
        "type"
    }

    fn repr(&self) -> String {
        "<class 'dict'>".into()
    }
}

impl Dynamic for DictClass {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        let from_keys = |_: &Runtime, args| methods::call(&Dict::new().into(), "fromkeys", args);
        Ok((name == "fromkeys").then(|| callable(name, from_keys)))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, _: &Runtime, args: Args) -> Result<Value> {
        new_dict(args).map(Value::Dict)
    }
}
