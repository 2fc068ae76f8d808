//! A beacon from the tree's `_beacons`: Python with `beacon`, and perhaps `validate` and `close`.

use brine_runtime::Kind;
use brine_runtime::prelude::*;

use crate::beacon::Beacon;
use crate::settings::{Settings, invalid};

/// Salt's beacons are not shown these.
const WITHHELD: [&str; 2] = ["interval", "disable_during_state_run"];

struct Custom {
    module: Str,
    configuration: Value,
}

pub fn names(context: &Context) -> Vec<String> {
    let extensions = context.registry().extensions.as_deref();
    let functions = extensions.map(|it| it.list(context, Kind::BEACONS, "")).unwrap_or_default();
    functions.iter().filter_map(|(name, _)| Some(name.strip_suffix(".beacon")?.into())).collect()
}

pub fn read(view: &View, settings: &Settings) -> Result<Box<dyn Beacon>> {
    let module = settings.module();
    if let Some(verdict) = call_if_defined(view, &module, "validate", &settings.given)? {
        let Some([is_valid, comment]) = verdict.to_vec().and_then(|pair| <[Value; 2]>::try_from(pair).ok())
        else {
            bail!(Config, "{module}.validate must return a verdict and a comment, and not {verdict:?}");
        };
        if !is_valid.is_true() {
            return Err(invalid(comment.to_string()));
        }
    }
    let items = settings.items().ok_or_else(|| invalid("Configuration for beacon must be a list."))?;
    let shown = |item: &Dict| -> Dict {
        item.pairs().into_iter().filter(|(key, _)| !WITHHELD.contains(&&*key.to_str())).collect()
    };
    let configuration: List = items.iter().map(shown).filter(|item| !item.is_empty()).collect();
    configuration.push(dict! { "_beacon_name" => &settings.name });
    Ok(Box::new(Custom { module, configuration: configuration.into() }))
}

fn call_if_defined(
    view: &View,
    module: &str,
    function: &str,
    configuration: &Value,
) -> Result<Option<Value>> {
    let name = format!("{module}.{function}");
    let found = view.find_extension(Kind::BEACONS, &name, false)?;
    found.map(|_| view.call_extension(Kind::BEACONS, &name, args![configuration])).transpose()
}

impl Beacon for Custom {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        let name = format!("{}.beacon", self.module);
        let answer = context.call_extension(Kind::BEACONS, &name, args![&self.configuration])?;
        let events = answer.to_vec().and_then(|all| all.iter().map(|it| it.as_dict().cloned()).collect());
        events.ok_or_else(|| Error::new(ErrorKind::Type, format!("{name} must return a list of dicts")))
    }

    fn close(&mut self, context: &Context) -> Result<()> {
        call_if_defined(context, &self.module, "close", &self.configuration).map(drop)
    }
}
