//! Python functions as registry entries, so that help, lint and the state runner treat them as built-ins.

use std::collections::HashMap;
use std::sync::Arc;

use brine_runtime::{Function, Literal, Param, ParamKind};
use brine_value::{Result, Value, bail};
use parking_lot::Mutex;

/// Entries are `'static`, so each distinct definition is made once and kept. Only editing a function's
/// signature or docstring adds to the store.
#[derive(Clone, Default)]
pub struct Signatures(Arc<Mutex<HashMap<String, &'static Function>>>);

impl Signatures {
    /// From `[name, docstring, outputter, [[parameter, kind, default], ...]]`.
    pub fn entry(&self, description: &Value) -> Result<&'static Function> {
        let fields = description.to_vec().unwrap_or_default();
        let [name, doc, outputter, params] = fields.as_slice() else {
            bail!(Value, "Python described a function in a way that Brine cannot read");
        };
        let mut known = self.0.lock();
        Ok(known.entry(description.repr()).or_insert_with(|| {
            let params = params.to_vec().unwrap_or_default().iter().filter_map(param).collect();
            let outputter = outputter.is_true().then(|| keep(outputter));
            Box::leak(Box::new(Function::extension(keep(name), keep(doc), outputter, params)))
        }))
    }
}

fn keep(text: &Value) -> &'static str {
    text.to_string().leak()
}

fn param(description: &Value) -> Option<Param> {
    let [name, kind, default] = <[Value; 3]>::try_from(description.to_vec()?).ok()?;
    let kind = match (kind.as_str()?, default) {
        ("required", _) => ParamKind::Required,
        ("rest", _) => ParamKind::Rest,
        ("keywords", _) => ParamKind::Keywords,
        (_, Value::None) => ParamKind::Optional(Literal::None),
        (_, Value::Bool(flag)) => ParamKind::Optional(Literal::Bool(flag)),
        (_, Value::Int(int)) => ParamKind::Optional(Literal::Int(int)),
        (_, Value::Float(float)) => ParamKind::Optional(Literal::Float(float)),
        (_, other) => ParamKind::Optional(Literal::Str(keep(&other))),
    };
    Some(Param { name: keep(&name), kind })
}
