//! `salt`: the execution functions, as `salt['a.b']` and as `salt.a.b`.

use brine_jinja::{Dynamic, Runtime, Undefined, bind, callable, collect, dynamic, iterate, require};
use brine_runtime::Body;
use brine_runtime::Context;
use brine_value::bail;
use brine_value::{Args, Object, Result, Str, Value};

/// What templates know as `salt`.
pub fn salt(context: &Context) -> Value {
    dynamic(Functions { context: context.clone(), module: None })
}

/// Every function, or those of one module.
#[derive(Clone)]
struct Functions {
    context: Context,
    module: Option<Str>,
}

impl Functions {
    fn full_name(&self, name: &str) -> String {
        self.module.as_ref().map_or_else(|| name.into(), |module| format!("{module}.{name}"))
    }

    fn function(&self, name: &str) -> Option<Value> {
        let name = self.full_name(name);
        self.context.registry().functions.get(&self.context, &name)?;
        Some(callable(name.clone(), move |runtime, args| call(runtime.state()?, &name, args)))
    }

    fn module(&self, name: &str) -> Option<Value> {
        let functions = &self.context.registry().functions;
        let exists = functions.modules().iter().any(|module| module.name == name)
            || !functions.starting_with(&self.context, &format!("{name}.")).is_empty();
        exists.then(|| dynamic(Self { context: self.context.clone(), module: Some(name.into()) }))
    }

    /// The two methods of a mapping that make sense for it.
    fn method(&self, name: &str) -> Option<Value> {
        let this = self.clone();
        match name {
            "get" => Some(callable(name, move |_, args| {
                let ([name], [default]) = bind("get", args, ["key"], ["default"])?;
                Ok(this.function(&name.to_str()).or(default).unwrap_or_default())
            })),
            "keys" => Some(callable(name, move |_, _| {
                let available = this.context.registry().functions.available(&this.context);
                Ok(Value::List(available.into_iter().map(|(name, _)| name).collect()))
            })),
            _ => None,
        }
    }
}

/// Attached to a node whose templates may call only the functions that change nothing.
pub struct OnlyLooking;

fn call(context: &Context, name: &str, mut args: Args) -> Result<Value> {
    let mut undefined = None;
    for argument in args.positional.iter_mut().chain(args.named.iter_mut().map(|(_, value)| value)) {
        if argument.as_object::<Undefined>().is_some() {
            undefined = undefined.or(require(argument).err());
        } else if matches!(argument, Value::Object(_)) && iterate(argument).is_ok() {
            *argument = collect(argument)?.into();
        }
    }
    if context.node().attachments.get::<OnlyLooking>().is_some()
        && !matches!(context.registry().functions.find(context, name)?.body, Body::Reads(_))
    {
        bail!(Execution, "The template calls '{name}', which could change something, so it was not run");
    }
    // A function may pass an undefined value through, as a default. If it fails, that value is the likely cause.
    context.call(name, args).map_err(|error| undefined.unwrap_or(error))
}

impl Object for Functions {
    fn type_name(&self) -> &'static str {
        if self.module.is_some() { "LoadedMod" } else { "AliasedLoader" }
    }
}

impl Dynamic for Functions {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        Ok(match self.module.is_some() || name.contains('.') {
            true => self.function(name),
            false => self.method(name).or_else(|| self.module(name)),
        })
    }

    fn contains(&self, _: &Runtime, name: &Value) -> Option<bool> {
        Some(name.as_str().is_some_and(|name| self.function(name).is_some()))
    }

    fn class_path(&self) -> &'static str {
        if self.module.is_some() {
            "salt.loader.lazy.LoadedMod"
        } else {
            "salt.utils.templates.AliasedLoader"
        }
    }

    fn hint(&self, name: &str) -> Option<String> {
        let error = self.context.registry().functions.find(&self.context, &self.full_name(name)).err()?;
        Some(error.hint().unwrap_or(error.message()).into())
    }
}
