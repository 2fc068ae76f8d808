//! Salt's account of a call on the master, which is both its stored return and its events' data.

use brine_protocol::{Call, Event, JobOrder, JobReturn};
use brine_runtime::{Context, Namespace, Registry};
use brine_value::{Args, Data, Result, Value};

/// The kinds of function that run on the master.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Runner,
    Wheel,
    /// An execution function, on the master's own node.
    Caller,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Runner => "runner",
            Self::Wheel => "wheel",
            Self::Caller => "caller",
        }
    }

    pub fn functions(self, registry: &Registry) -> &Namespace {
        match self {
            Self::Runner => &registry.runners,
            Self::Wheel => &registry.wheel,
            Self::Caller => &registry.functions,
        }
    }

    /// With the function as the history names it, such as `runner.test.arg`.
    pub fn named(self, order: JobOrder) -> JobOrder {
        let function = format!("{}.{}", self.name(), order.call.function).into();
        JobOrder { call: Call { function, ..order.call }, ..order }
    }

    /// Calls the job's function. An error is in the words that Salt gives as the return.
    pub fn call(self, context: &Context, args: Args) -> Result<Value, String> {
        let name = &context.job().function;
        context.call_in(self.functions(context.registry()), name, args).map_err(|error| match self {
            Self::Runner => crate::explain(context, name, &error),
            _ => format!("Exception occurred in {} {name}: {error}", self.name()),
        })
    }
}

/// A runner fails by an error, by the context's return code, or by a `retcode` in what it returns. The return
/// names its secrets, and still shows them.
pub fn judge(context: &Context, outcome: Result<Value, String>) -> Result<JobReturn> {
    let value = match outcome {
        Ok(value) => value,
        Err(message) => return Ok(JobReturn::failure(message).naming(&context.finder())),
    };
    let own =
        value.get("retcode").or_else(|| value.get("data")?.get("retcode")).and_then(|code| code.as_int());
    let retcode = own.map_or(context.retcode(), |code| code as i32);
    Ok(JobReturn { value: value.freeze()?, retcode, ..JobReturn::default() }.naming(&context.finder()))
}

/// For an order from [`Family::named`].
pub fn begun(order: &JobOrder) -> Event {
    event(order, "new")
}

pub fn ended(order: &JobOrder, result: &JobReturn) -> Event {
    let ended = event(order, "ret").with("return", result.value.clone()).with("success", result.retcode == 0);
    if result.retcode == 0 { ended } else { ended.with("retcode", i64::from(result.retcode)) }
}

/// Without the private half of a pair that `key.gen` or `key.gen_accept` made, even within an orchestration's return.
pub fn without_private_keys(value: &Data) -> Data {
    let is_private = |(name, key): &(Data, Data)| {
        name.as_str() == Some("priv") && key.as_str().is_some_and(|key| key.contains("PRIVATE KEY-----"))
    };
    match value {
        Data::List(items) => Data::list(items.iter().map(without_private_keys)),
        Data::Map(entries) => Data::map(
            entries
                .iter()
                .filter(|it| !is_private(it))
                .map(|(name, it)| (name.clone(), without_private_keys(it))),
        ),
        other => other.clone(),
    }
}

fn event(order: &JobOrder, stage: &str) -> Event {
    let prefix = if order.call.function.starts_with("wheel.") { "wheel" } else { "run" };
    let data = [
        ("fun", Data::from(order.call.function.clone())),
        ("jid", order.jid.to_str().into()),
        ("user", order.user.clone().into()),
        ("fun_args", order.call.fun_args()),
    ];
    Event::new(format!("salt/{prefix}/{}/{stage}", order.jid), Data::map(data))
}
