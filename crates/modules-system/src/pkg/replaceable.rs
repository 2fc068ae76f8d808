//! A provider, under whichever `pkg` functions the user has replaced.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_value::FromValue;

use super::provider::{Direction, Inventory, Item, Options, Provider, Versions};
use crate::replaced;

pub struct Replaceable(pub &'static dyn Provider);

fn versions(answer: Value) -> Result<Versions> {
    let pairs = Dict::from_value(answer)?.pairs().into_iter().filter(|(_, version)| version.is_true());
    pairs
        .map(|(name, version)| Ok((name.to_string(), Vec::<String>::from_value(version)?.join(","))))
        .collect()
}

/// The user's function raises if it fails, and what it changed shows in the next inventory.
fn change(
    view: &View,
    function: &str,
    args: Args,
    otherwise: impl FnOnce() -> Result<Output>,
) -> Result<Output> {
    replaced::call(view, function, || args)?.map_or_else(otherwise, |_| Ok(Output::default()))
}

fn install_arguments(items: &[Item], options: &Options) -> Args {
    let (packages, sources) = (List::new(), List::new());
    for item in items {
        match item {
            Item::Named { name, version: None } => packages.push(name),
            Item::Named { name, version } => packages.push(dict! { name => version.clone() }),
            Item::File(path) => sources.push(dict! { path => path }),
        }
    }
    let given = |list: List| Some(list).filter(|list| !list.is_empty());
    args![; "pkgs" => given(packages), "sources" => given(sources), "fromrepo" => options.repository()]
}

impl Provider for Replaceable {
    fn inventory(&self, view: &View) -> Result<Rc<Inventory>> {
        match replaced::call(view, "pkg.list_pkgs", || args![])? {
            Some(listed) => Ok(Rc::new(Inventory { installed: versions(listed)?, ..Inventory::default() })),
            None => self.0.inventory(view),
        }
    }

    fn has_selections(&self) -> bool {
        self.0.has_selections()
    }

    fn compare_versions(&self, left: &str, right: &str) -> Ordering {
        self.0.compare_versions(left, right)
    }

    fn normalize_name(&self, view: &View, name: &str) -> Result<String> {
        self.0.normalize_name(view, name)
    }

    fn candidates(&self, view: &View, names: &[&str], options: &Options) -> Result<Versions> {
        let each = || Args { positional: names.iter().map(|&name| name.into()).collect(), ..Args::default() };
        match (replaced::call(view, "pkg.latest_version", each)?, names) {
            (Some(version @ Value::Str(_)), [name]) => versions(dict! { *name => version }.into()),
            (Some(latest), _) => versions(latest),
            (None, _) => self.0.candidates(view, names, options),
        }
    }

    fn available(&self, view: &View, names: &[&str]) -> Result<BTreeMap<String, Vec<String>>> {
        self.0.available(view, names)
    }

    fn upgrades(&self, view: &View, may_remove: bool, options: &Options) -> Result<Versions> {
        let own = replaced::call(view, "pkg.list_upgrades", || args![; "refresh" => false])?;
        own.map_or_else(|| self.0.upgrades(view, may_remove, options), versions)
    }

    fn inspect(&self, view: &View, path: &str) -> Result<(String, String)> {
        self.0.inspect(view, path)
    }

    fn refresh(&self, context: &Context, max_age: Option<f64>, strict: bool) -> Result<Value> {
        let own = replaced::call(context, "pkg.refresh_db", || args![])?;
        own.map_or_else(|| self.0.refresh(context, max_age, strict), Ok)
    }

    fn install(
        &self,
        context: &Context,
        items: &[Item],
        direction: Direction,
        options: &Options,
    ) -> Result<Output> {
        let args = install_arguments(items, options);
        change(context, "pkg.install", args, || self.0.install(context, items, direction, options))
    }

    fn remove(&self, context: &Context, names: &[String], purge: bool, options: &Options) -> Result<Output> {
        let (function, args) =
            (if purge { "pkg.purge" } else { "pkg.remove" }, args![; "pkgs" => names.to_vec()]);
        change(context, function, args, || self.0.remove(context, names, purge, options))
    }

    fn upgrade(
        &self,
        context: &Context,
        names: &[String],
        may_remove: bool,
        options: &Options,
    ) -> Result<Output> {
        let args = if names.is_empty() { args![] } else { args![; "pkgs" => names.to_vec()] };
        change(context, "pkg.upgrade", args, || self.0.upgrade(context, names, may_remove, options))
    }

    fn set_held(&self, context: &Context, names: &[&str], held: bool) -> Result<()> {
        let function = if held { "pkg.hold" } else { "pkg.unhold" };
        let own = replaced::call(context, function, || args![; "pkgs" => names.to_vec()])?;
        own.map_or_else(|| self.0.set_held(context, names, held), |_| Ok(()))
    }
}
