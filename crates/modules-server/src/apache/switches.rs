//! Debian's `a2enmod` and its relatives, which switch modules, sites and snippets on and off by links.

use std::path::Path;

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_runtime::{Expected, Function};
use brine_toolkit::arguments::grain;
use brine_toolkit::tool;

pub static FUNCTIONS: Module = on_debian(
    "apache",
    &[
        &CHECK_MOD_ENABLED,
        &A2ENMOD,
        &A2DISMOD,
        &CHECK_SITE_ENABLED,
        &A2ENSITE,
        &A2DISSITE,
        &CHECK_CONF_ENABLED,
        &A2ENCONF,
        &A2DISCONF,
    ],
);
pub static MODULE_STATES: Module = on_debian("apache_module", &[&MOD_ENABLED, &MOD_DISABLED]);
pub static SITE_STATES: Module = on_debian("apache_site", &[&SITE_ENABLED, &SITE_DISABLED]);
pub static CONF_STATES: Module = on_debian("apache_conf", &[&CONF_ENABLED, &CONF_DISABLED]);

const fn on_debian(name: &'static str, functions: &'static [&'static Function]) -> Module {
    Module::new(name, functions).when(|view| {
        let works = view.host().which("apache2ctl").is_some() && &*grain(view, "os_family") == "Debian";
        works.then_some(()).ok_or_else(|| "apache module could not be loaded".into())
    })
}

#[derive(Clone, Copy)]
struct Kind {
    /// As in `a2enmod`, with a capital.
    title: &'static str,
    noun: &'static str,
    folder: &'static str,
    extension: &'static str,
}

const MOD: Kind =
    Kind { title: "Mod", noun: "module", folder: "/etc/apache2/mods-enabled", extension: ".load" };
const SITE: Kind =
    Kind { title: "Site", noun: "site", folder: "/etc/apache2/sites-enabled", extension: ".conf" };
const CONF: Kind =
    Kind { title: "Conf", noun: "conf", folder: "/etc/apache2/conf-enabled", extension: ".conf" };

impl Kind {
    fn link(self, name: &str) -> String {
        let is_complete = name.ends_with(".conf") || name.ends_with(self.extension);
        format!("{}/{name}{}", self.folder, if is_complete { "" } else { self.extension })
    }

    fn is_enabled(self, name: &str) -> bool {
        Path::new(&self.link(name)).is_symlink()
            || (self.title == SITE.title && name == "default" && self.is_enabled("000-default"))
    }

    fn switch(self, context: &Context, name: &str, on: bool) -> Result<Output> {
        let program = format!("a2{}{}", if on { "en" } else { "dis" }, self.title.to_lowercase());
        tool::run(context, &tool::command(context, &program)?.args(["--", name]))
    }

    fn status(self, name: &str, on: bool, output: &Output) -> Value {
        match (output.code, on) {
            (0, true) => format!("{} {name} enabled", self.title).into(),
            (0, false) => format!("{} {name} disabled", self.title).into(),
            (1, true) => format!("{} {name} Not found", self.title).into(),
            (code, _) => code.into(),
        }
    }

    fn call(self, context: &Context, name: &str, on: bool) -> Result<Dict> {
        let action = format!("Apache2 {} {}", if on { "Enable" } else { "Disable" }, self.title);
        let output = self.switch(context, name, on)?;
        if !output.succeeded() {
            context.set_retcode(output.code);
        }
        let status = self.status(name, on, &output);
        Ok(dict! { "Name" => action, self.title => name, "Status" => status })
    }

    fn plan(self, name: String, on: bool) -> Result<Plan> {
        let verb = if on { "enable" } else { "disable" };
        if self.is_enabled(&name) == on {
            return Ok(Plan::satisfied(format!("{name} already {verb}d.")));
        }
        let changes = dict! { "old" => (!on).then_some(&name), "new" => on.then_some(&name) };
        let preview = Outcome::pending(format!("Apache {} {name} is set to be {verb}d.", self.noun));
        let link = on.then(|| Expected::File(self.link(&name).into()));
        let plan = Plan::change(preview.with_changes(changes.copy()), move |context| {
            let output = self.switch(context, &name, on)?;
            if output.succeeded() {
                return Ok(Outcome::succeeded("").with_changes(changes));
            }
            let status = self.status(&name, on, &output).as_str().map(|status| format!(" ({status})"));
            let sentence =
                format!("Failed to {verb} {name} Apache {}{}", self.noun, status.unwrap_or_default());
            Ok(tool::failure(sentence, &output))
        });
        Ok(plan.creating(link))
    }
}

/// Says whether a module is enabled.
///
///     salt '*' apache.check_mod_enabled rewrite
#[function]
fn check_mod_enabled(r#mod: &str) -> Result<bool> {
    Ok(MOD.is_enabled(r#mod))
}

/// Enables a module.
///
///     salt '*' apache.a2enmod rewrite
#[function]
fn a2enmod(context: &Context, r#mod: &str) -> Result<Dict> {
    MOD.call(context, r#mod, true)
}

/// Makes sure that a module is enabled.
///
///     rewrite:
///       apache_module.enabled
#[state(name = "enabled")]
fn mod_enabled(_view: &View, name: String) -> Result<Plan> {
    MOD.plan(name, true)
}

/// Disables a module.
///
///     salt '*' apache.a2dismod rewrite
#[function]
fn a2dismod(context: &Context, r#mod: &str) -> Result<Dict> {
    MOD.call(context, r#mod, false)
}

/// Makes sure that a module is disabled.
///
///     rewrite:
///       apache_module.disabled
#[state(name = "disabled")]
fn mod_disabled(_view: &View, name: String) -> Result<Plan> {
    MOD.plan(name, false)
}

/// Says whether a site is enabled.
///
///     salt '*' apache.check_site_enabled shop
#[function]
fn check_site_enabled(site: &str) -> Result<bool> {
    Ok(SITE.is_enabled(site))
}

/// Enables a site.
///
///     salt '*' apache.a2ensite shop
#[function]
fn a2ensite(context: &Context, site: &str) -> Result<Dict> {
    SITE.call(context, site, true)
}

/// Makes sure that a site is enabled.
///
///     shop:
///       apache_site.enabled
#[state(name = "enabled")]
fn site_enabled(_view: &View, name: String) -> Result<Plan> {
    SITE.plan(name, true)
}

/// Disables a site.
///
///     salt '*' apache.a2dissite shop
#[function]
fn a2dissite(context: &Context, site: &str) -> Result<Dict> {
    SITE.call(context, site, false)
}

/// Makes sure that a site is disabled.
///
///     shop:
///       apache_site.disabled
#[state(name = "disabled")]
fn site_disabled(_view: &View, name: String) -> Result<Plan> {
    SITE.plan(name, false)
}

/// Says whether a configuration snippet is enabled.
///
///     salt '*' apache.check_conf_enabled security
#[function]
fn check_conf_enabled(conf: &str) -> Result<bool> {
    Ok(CONF.is_enabled(conf))
}

/// Enables a configuration snippet.
///
///     salt '*' apache.a2enconf security
#[function]
fn a2enconf(context: &Context, conf: &str) -> Result<Dict> {
    CONF.call(context, conf, true)
}

/// Makes sure that a configuration snippet is enabled.
///
///     security:
///       apache_conf.enabled
#[state(name = "enabled")]
fn conf_enabled(_view: &View, name: String) -> Result<Plan> {
    CONF.plan(name, true)
}

/// Disables a configuration snippet.
///
///     salt '*' apache.a2disconf security
#[function]
fn a2disconf(context: &Context, conf: &str) -> Result<Dict> {
    CONF.call(context, conf, false)
}

/// Makes sure that a configuration snippet is disabled.
///
///     security:
///       apache_conf.disabled
#[state(name = "disabled")]
fn conf_disabled(_view: &View, name: String) -> Result<Plan> {
    CONF.plan(name, false)
}
