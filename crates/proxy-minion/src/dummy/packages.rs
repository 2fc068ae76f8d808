//! The `pkg` module of a dummy device.

use brine_runtime::prelude::*;

use super::{is_dummy, with_table};

pub static PKG: Module =
    Module::new("pkg", &[&INSTALL, &INSTALLED, &LIST_PKGS, &REMOVE, &UPGRADE, &VERSION]).when(is_dummy);

const TABLE: &str = "packages";

fn absent(name: &Value) -> Error {
    Error::new(ErrorKind::Execution, format!("The dummy device has no package '{name}'"))
}

/// Lists the dummy device's packages, with their versions.
///
///     salt '*' pkg.list_pkgs
#[function]
fn list_pkgs(view: &View) -> Result<Dict> {
    with_table(view, TABLE, |packages| Ok(packages.clone()))
}

/// Adds a package to the dummy device.
///
///     salt '*' pkg.install vim
#[function]
fn install(context: &Context, name: &str, version: Option<Value>) -> Result<Dict> {
    let added = dict! { name => version.unwrap_or_else(|| "1.0".into()) };
    with_table(context, TABLE, |packages| {
        packages.update(&added);
        Ok(added)
    })
}

/// Takes a package off the dummy device, and lists the rest.
///
///     salt '*' pkg.remove vim
#[function]
fn remove(context: &Context, name: Value) -> Result<Dict> {
    with_table(context, TABLE, |packages| {
        packages.remove(&name).map(|_| packages.clone()).ok_or_else(|| absent(&name))
    })
}

/// Gives one package's version, or for several a dict of them.
///
///     salt '*' pkg.version apache
#[function]
fn version(view: &View, names: Rest) -> Result<Value> {
    with_table(view, TABLE, |packages| {
        let version = |name: &Value| packages.get(name).ok_or_else(|| absent(name));
        match &names.0[..] {
            [name] => version(name),
            names => names
                .iter()
                .map(|name| Ok((name.clone(), version(name)?)))
                .collect::<Result<Dict>>()
                .map(Value::Dict),
        }
    })
}

/// Adds one to the version of every package.
///
///     salt '*' pkg.upgrade
#[function]
fn upgrade(context: &Context) -> Result<Dict> {
    with_table(context, TABLE, |packages| {
        let changes = Dict::new();
        for (name, old) in packages.pairs() {
            let Ok(number) = old.to_str().parse::<f64>() else {
                bail!(Execution, "The version '{old}' of '{name}' is not a number");
            };
            let new = Value::from(number + 1.0).to_str();
            packages.insert(name.clone(), &new);
            changes.insert(name, dict! { "old" => old, "new" => new });
        }
        Ok(changes)
    })
}

/// Says whether the dummy device has a package, at this version if one is given.
///
///     salt '*' pkg.installed apache
#[function]
fn installed(view: &View, name: &str, version: Option<Value>) -> Result<bool> {
    let is_wanted = |present: Value| version.is_none_or(|wanted| wanted.to_str() == present.to_str());
    with_table(view, TABLE, |packages| Ok(packages.get(name).is_some_and(is_wanted)))
}
