//! `beacon: True` on a file, package or service state, which sets a beacon on what that state manages.

use brine_runtime::prelude::*;

use crate::states::present;

pub static FILE: Module = Module::new("file", &[&FOR_FILE]);
pub static PKG: Module = Module::new("pkg", &[&FOR_PACKAGE]);
pub static SERVICE: Module = Module::new("service", &[&FOR_SERVICE]);

const USUAL_INTERVAL: i64 = 60;

/// The arguments of the state that asked for a beacon.
struct Asker(Dict);

impl Asker {
    fn function(&self) -> Str {
        self.0.get("sfun").unwrap_or_default().to_str()
    }

    fn option(&self, key: &str, usual: impl Into<Value>) -> Value {
        self.0.get("beacon_data").and_then(|data| data.get(key)).unwrap_or_else(|| usual.into())
    }

    fn plan(&self, view: &View, name: &str, module: &str, configuration: Dict) -> Result<Plan> {
        if !view
            .running_state()
            .and_then(|state| state.low.get("beacon"))
            .is_some_and(|beacon| beacon.is_true())
        {
            return Ok(Plan::satisfied("Not adding beacon."));
        }
        configuration.insert("beacon_module", module);
        let name = format!("beacon_{module}_{name}");
        let plan = present(view, &name, false, Keywords(configuration))?;
        let plan = if matches!(plan, Plan::Change { .. }) { plan } else { plan.preview().0.into() };
        Ok(plan.amended(move |outcome| Outcome { name: Some(name.as_str().into()), ..outcome }))
    }
}

/// Watches the path of a `file.managed` or `file.directory` state that has `beacon: True`. `beacon_data` may
/// give `mask`, `interval` and `coalesce`, and for a directory `auto_add`, `recurse` and `exclude`.
#[state(name = "mod_beacon")]
fn for_file(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    let asker = Asker(kwargs.0);
    let rule = dict! { "mask" => asker.option("mask", list!["create", "delete", "modify"]) };
    match &*asker.function() {
        "managed" => {}
        "directory" => rule.update(&dict! {
            "auto_add" => asker.option("auto_add", true),
            "recurse" => asker.option("recurse", true),
            "exclude" => asker.option("exclude", list![]),
        }),
        other => {
            return Ok(Plan::failed(format!("file.{other} does not work with the beacon state function")));
        }
    }
    let configuration = dict! {
        "files" => dict! { name => rule },
        "interval" => asker.option("interval", USUAL_INTERVAL),
        "coalesce" => asker.option("coalesce", false),
    };
    asker.plan(view, name, "inotify", configuration)
}

/// Watches the packages of a `pkg.installed` or `pkg.removed` state that has `beacon: True`.
#[state(name = "mod_beacon")]
fn for_package(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    let asker = Asker(kwargs.0);
    let function = asker.function();
    if !matches!(&*function, "installed" | "removed") {
        return Ok(Plan::failed(format!("pkg.{function} does not work with the mod_beacon state function")));
    }
    let packages = asker.0.get("pkgs").unwrap_or_else(|| list![name].into());
    asker.plan(
        view,
        name,
        "pkg",
        dict! { "pkgs" => packages, "interval" => asker.option("interval", USUAL_INTERVAL) },
    )
}

/// Watches the service of a `service.running` or `service.dead` state that has `beacon: True`. `beacon_data`
/// may give `interval`, and the options of the `service` beacon.
#[state(name = "mod_beacon")]
fn for_service(view: &View, name: &str, kwargs: Keywords) -> Result<Plan> {
    let asker = Asker(kwargs.0);
    let function = asker.function();
    if !matches!(&*function, "running" | "dead") {
        return Ok(Plan::failed(format!("service.{function} does not work with the beacon state function")));
    }
    let options = dict! {
        "onchangeonly" => asker.option("onchangeonly", true),
        "delay" => asker.option("delay", 0),
        "emitatstartup" => asker.option("emitatstartup", false),
        "uncleanshutdown" => asker.option("uncleanshutdown", Value::None),
    };
    let configuration = dict! { "services" => dict! { name => options }, "interval" => asker.option("interval", USUAL_INTERVAL) };
    asker.plan(view, name, "service", configuration)
}
