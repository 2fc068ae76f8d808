//! `service`: whether services are running.

use std::path::Path;
use std::time::{Duration, Instant};

use brine_runtime::prelude::*;

use crate::beacon::Beacon;
use crate::settings::{Settings, dict_or, seconds};

struct Services(Vec<Service>);

struct Service {
    name: Str,
    on_change_only: bool,
    emits_at_startup: bool,
    /// How long a change must last before it is reported.
    delay: Duration,
    /// A file that a clean stop removes.
    leftover: Option<Str>,
    /// The one condition to report, if not both.
    only_when_running: Option<bool>,
    last: Option<Value>,
    /// When it last changed, until that has been reported.
    changed: Option<Instant>,
}

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    let services = settings.require("services", "Configuration for service beacon requires services.")?;
    dict_or(&services, "Services configuration item for service beacon must be a dictionary.")?;
    let sections =
        settings.sections("services", "Configuration for service beacon must be a list of dictionaries.")?;
    settings.expect(&["services"]);
    let service = |(name, options): (Str, Dict)| {
        settings.expect_in(
            &options,
            &["onchangeonly", "emitatstartup", "delay", "uncleanshutdown", "is_running_state"],
        );
        Ok(Service {
            name,
            on_change_only: options.get("onchangeonly").is_some_and(|it| it.is_true()),
            emits_at_startup: options.get("emitatstartup").is_none_or(|it| it.is_true()),
            delay: options.get("delay").map_or(Ok(Duration::ZERO), |delay| seconds("delay", &delay))?,
            leftover: options.get("uncleanshutdown").filter(Value::is_true).map(|path| path.to_str()),
            only_when_running: options.get("is_running_state").and_then(|it| it.as_bool()),
            last: None,
            changed: None,
        })
    };
    Ok(Box::new(Services(sections.into_iter().map(service).collect::<Result<_>>()?)))
}

impl Service {
    fn is_news(&mut self, running: &Value) -> bool {
        if self.last.replace(running.clone()).map_or(self.emits_at_startup, |last| last != *running) {
            self.changed = Some(Instant::now());
        }
        let has_settled = self.changed.take_if(|changed| changed.elapsed() >= self.delay).is_some();
        (has_settled || !self.on_change_only)
            && self.only_when_running.is_none_or(|it| it == running.is_true())
    }

    fn event(&self, running: &Value) -> Dict {
        let condition = dict! { "running" => running };
        if let Some(leftover) = self.leftover.as_deref().filter(|_| !running.is_true()) {
            condition.insert("uncleanshutdown", Path::new(leftover).exists());
        }
        dict! { &self.name => condition, "service_name" => &self.name, "tag" => &self.name }
    }
}

impl Beacon for Services {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        // All are asked first, so that a failure cannot swallow another service's change.
        let ask = |service: &Service| context.call("service.status", args![&service.name]);
        let answers = self.0.iter().map(ask).collect::<Result<Vec<_>>>()?;
        let report = |(service, running): (&mut Service, Value)| {
            service.is_news(&running).then(|| service.event(&running))
        };
        Ok(self.0.iter_mut().zip(answers).filter_map(report).collect())
    }
}
