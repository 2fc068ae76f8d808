//! The `grains` states.

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_value::traverse;

pub static MODULE: Module =
    Module::new("grains", &[&EXISTS, &PRESENT, &LIST_PRESENT, &LIST_ABSENT, &ABSENT, &APPEND]);

/// One grain, named with colons whatever the state's delimiter.
#[derive(Clone)]
struct Grain {
    name: String,
    value: Option<Value>,
    /// The grains file. A dry run knows that earlier states would write it, but not what.
    file: Option<Expected>,
}

impl Grain {
    fn find(view: &View, name: &str, delimiter: &str) -> Result<Self> {
        if delimiter.is_empty() {
            bail!(Invocation, "The delimiter cannot be empty");
        }
        let name = name.replace(delimiter, ":");
        let value = traverse::get(&view.grains().into(), &name, ":").map(|value| value.deep_copy());
        Ok(Self { name, value, file: brine_grains::grains_file(view.config()).map(Expected::File) })
    }

    fn outcome(&self, result: Option<bool>, comment: impl Into<String>) -> Outcome {
        Outcome { name: Some((&self.name).into()), ..Outcome::new(result, comment) }
    }

    fn settled(&self, result: bool, comment: impl Into<String>) -> Result<Plan> {
        Ok(self.outcome(Some(result), comment).into())
    }

    fn not_a_list(&self) -> Result<Plan> {
        self.settled(false, format!("Grain {} is not a valid list", self.name))
    }

    /// A failure, unless an earlier state of this dry run may be about to set it.
    fn missing(&self, view: &View, comment: &str) -> Result<Plan> {
        if !self.file.as_ref().is_some_and(|file| view.expects(file)) {
            return self.settled(false, comment);
        }
        Ok(self.outcome(None, format!("{comment}, but an earlier state may set it")).into())
    }

    /// `write` gives the comment and the changes, or fails with the comment of a refusal.
    fn change(
        &self,
        (comment, changes): (String, Dict),
        write: impl FnOnce(&Context, &str) -> Result<(String, Dict)> + 'static,
    ) -> Result<Plan> {
        let grain = self.clone();
        let plan =
            Plan::change(self.outcome(None, comment).with_changes(changes), move |context| {
                match write(context, &grain.name) {
                    Ok((comment, changes)) => Ok(grain.outcome(Some(true), comment).with_changes(changes)),
                    Err(error) => Ok(grain.outcome(Some(false), error.to_string())),
                }
            });
        Ok(plan.creating(self.file.clone()))
    }
}

/// Writes a grain, and gives the top-level grain that results.
fn set(context: &Context, name: &str, value: &Value, force: bool, destructive: bool) -> Result<Dict> {
    let report = context.call("grains.set", args![name, value.deep_copy(), force, destructive])?;
    let field = |name| report.get(name).unwrap_or_default();
    if !field("result").is_true() {
        bail!(Execution, "{}", field("comment"));
    }
    Ok(field("changes").as_dict().map(Dict::deep_copy).unwrap_or_default())
}

fn items_of(value: &Value) -> Vec<Value> {
    value.as_list().map_or_else(|| vec![value.clone()], List::to_vec)
}

/// Fails unless the grain exists.
///
///     role:
///       grains.exists
#[state]
fn exists(view: &View, name: &str, #[default(":")] delimiter: &str) -> Result<Plan> {
    let grain = Grain::find(view, name, delimiter)?;
    match grain.value {
        Some(_) => grain.settled(true, "Grain exists"),
        None => grain.missing(view, "Grain does not exist"),
    }
}

/// Sets a grain in the grains file. Replacing a list or a dict, or replacing anything with one, takes `force`.
///
///     apps:shop:port:
///       grains.present:
///         - value: 8080
#[state]
fn present(
    view: &View,
    name: &str,
    value: Value,
    #[default(":")] delimiter: &str,
    #[default(false)] force: bool,
) -> Result<Plan> {
    let grain = Grain::find(view, name, delimiter)?;
    let name = &grain.name;
    let preview = match &grain.value {
        Some(old) if *old == value => return grain.settled(true, "Grain is already set"),
        Some(_) => {
            (format!("Grain {name} is set to be changed"), dict! { "changed" => dict! { name => &value } })
        }
        None => (format!("Grain {name} is set to be added"), dict! { "new" => name }),
    };
    grain.change(preview, move |context, name| {
        Ok((format!("Set grain {name} to {value}"), set(context, name, &value, force, false)?))
    })
}

/// Adds a value, or each of a list, to a grain that is a list or is not there yet.
///
///     roles:
///       grains.list_present:
///         - value: [web, cache]
#[state]
fn list_present(view: &View, name: &str, value: Value, #[default(":")] delimiter: &str) -> Result<Plan> {
    let grain = Grain::find(view, name, delimiter)?;
    let (name, old) = (&grain.name, grain.value.clone().unwrap_or_else(|| "".into()));
    let mut items = match &old {
        Value::List(items) => items.to_vec(),
        other if other.is_true() => return grain.not_a_list(),
        _ => Vec::new(),
    };
    let (known, mut repeated) = (items.len(), Vec::new());
    for item in items_of(&value) {
        if items.contains(&item) { repeated.push(item) } else { items.push(item) }
    }
    let added = match value {
        _ if items.len() == known => {
            return grain.settled(true, format!("Value {value} is already in grain {name} (or pending)"));
        }
        Value::List(_) => items[known..].to_vec().into(),
        single => single,
    };
    let preview = match known {
        0 => format!("Grain {name} is set to be added"),
        _ => format!("Value {added} is set to be appended to grain {name}"),
    };
    // Forcing a grain that is not there could replace a value on the way to it.
    let force = grain.value.is_some();
    grain.change((preview, dict! { "new" => old }), move |context, name| {
        let mut comment = format!("Append value {added} to grain {name}");
        if !repeated.is_empty() {
            let reason = format!("due to value found in \"{name}\" (or pending)");
            comment = format!("Removed value {} from update {reason}.\n{comment}", Value::from(repeated));
        }
        Ok((comment, dict! { "new" => set(context, name, &items.into(), force, false)? }))
    })
}

/// Removes a value, or each of a list, from a grain that is a list.
///
///     roles:
///       grains.list_absent:
///         - value: db
#[state]
fn list_absent(view: &View, name: &str, value: Value, #[default(":")] delimiter: &str) -> Result<Plan> {
    let grain = Grain::find(view, name, delimiter)?;
    let name = &grain.name;
    let mut items = match grain.value.as_ref().filter(|old| old.is_true()) {
        Some(Value::List(items)) => items.to_vec(),
        Some(_) => return grain.not_a_list(),
        None => return grain.settled(true, format!("Grain {name} does not exist")),
    };
    let (deleted, mut foreseen, mut done) = (List::new(), Vec::new(), Vec::new());
    for item in items_of(&value) {
        if items.contains(&item) {
            foreseen.push(format!("Value {item} in grain {name} is set to be deleted"));
            done.push(format!("Value {item} was deleted from grain {name}"));
            items.retain(|kept| *kept != item);
            deleted.push(item);
        } else {
            foreseen.push(format!("Value {item} is absent from grain {name}"));
            done.extend(foreseen.last().cloned());
        }
    }
    if deleted.is_empty() {
        return grain.settled(true, done.join("\n"));
    }
    let changes = dict! { "deleted" => deleted };
    grain.change((foreseen.join("\n"), changes.copy()), move |context, name| {
        set(context, name, &items.into(), true, false)?;
        Ok((done.join("\n"), changes))
    })
}

/// Sets a grain to `None`, or with `destructive` removes it. A list or a dict takes `force`.
///
///     role:
///       grains.absent:
///         - destructive: True
#[state]
fn absent(
    view: &View,
    name: &str,
    #[default(false)] destructive: bool,
    #[default(":")] delimiter: &str,
    #[default(false)] force: bool,
) -> Result<Plan> {
    let grain = Grain::find(view, name, delimiter)?;
    let name = &grain.name;
    let (foreseen, done, changes) = match &grain.value {
        None => return grain.settled(true, format!("Grain {name} does not exist")),
        Some(_) if destructive => (
            format!("Grain {name} is set to be deleted"),
            format!("Grain {name} was deleted"),
            dict! { "deleted" => name },
        ),
        Some(Value::None) => return grain.settled(true, "Grain is already set"),
        Some(_) => (
            format!("Value for grain {name} is set to be deleted (None)"),
            format!("Value for grain {name} was set to None"),
            dict! { "grain" => name, "value" => () },
        ),
    };
    grain.change((foreseen, changes.copy()), move |context, name| {
        set(context, name, &Value::None, force, destructive).map(|_| (done, changes))
    })
}

/// Adds a value to a grain that exists and is a list. `convert` makes a list of one that is not.
///
///     roles:
///       grains.append:
///         - value: web
#[state]
fn append(
    view: &View,
    name: &str,
    value: Value,
    #[default(false)] convert: bool,
    #[default(":")] delimiter: &str,
) -> Result<Plan> {
    let grain = Grain::find(view, name, delimiter)?;
    let name = &grain.name;
    let foreseen = match grain.value.as_ref().map(|old| old.as_list().map(List::to_vec)) {
        None => return grain.missing(view, &format!("Grain {name} does not exist")),
        Some(Some(items))
            if items.contains(&value) || items_of(&value).iter().all(|it| items.contains(it)) =>
        {
            return grain.settled(true, format!("Value {value} is already in the list for grain {name}"));
        }
        Some(Some(_)) => format!("Value {value} in grain {name} is set to be added"),
        Some(None) if convert => {
            format!("Grain {name} is set to be converted to list and value {value} will be added")
        }
        Some(None) => return grain.not_a_list(),
    };
    let mut items = grain.value.iter().filter(|old| !old.is_none()).flat_map(items_of).collect::<Vec<_>>();
    grain.change((foreseen, dict! { "added" => &value }), move |context, name| {
        items.extend(items_of(&value));
        set(context, name, &items.into(), true, false)?;
        Ok((format!("Value {value} was added to grain {name}"), dict! { "added" => value }))
    })
}
