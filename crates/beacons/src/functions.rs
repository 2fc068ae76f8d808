//! The `beacons` functions, which act on the running minion.

use std::path::{Path, PathBuf};

use brine_host::Access;
use brine_runtime::prelude::*;
use brine_text::diff;
use brine_toolkit::arguments::warn_of_unused;
use brine_value::FromValue;
use brine_yaml::Style;

use crate::kinds;
use crate::settings::Settings;
use crate::table::{ENABLED, Request, Table, switched};

pub static MODULE: Module = Module::new(
    "beacons",
    &[
        &ADD,
        &DELETE,
        &DISABLE,
        &DISABLE_BEACON,
        &ENABLE,
        &ENABLE_BEACON,
        &LIST,
        &LIST_AVAILABLE,
        &MODIFY,
        &RESET,
        &SAVE,
    ],
);

pub static SALTUTIL: Module = Module::new("saltutil", &[&REFRESH_BEACONS]);

/// What a function would do. The states share these decisions.
pub enum Edit {
    Needless(String),
    Refused(String),
    Due { request: Request, foretold: String, done: String, changes: Dict },
}

impl Edit {
    fn due(request: Request, foretold: impl Into<String>, done: impl Into<String>) -> Self {
        Self::Due { request, foretold: foretold.into(), done: done.into(), changes: Dict::new() }
    }

    pub fn adding(view: &View, table: &Table, name: &str, configuration: Value) -> Self {
        let settings = Settings::new(name, configuration);
        if table.get(name).is_some() {
            return Self::Needless(format!("Beacon {name} is already configured."));
        }
        if name == ENABLED || !kinds::is_available(view, &settings.module()) {
            return Self::Refused(format!("Beacon \"{}\" is not available.", settings.module()));
        }
        Self::unless_invalid(view, &settings, "adding").unwrap_or_else(|| {
            let request = Request::Set(name.into(), settings.given);
            Self::due(request, format!("Beacon: {name} would be added."), format!("Added beacon: {name}."))
        })
    }

    pub fn modifying(view: &View, table: &Table, name: &str, configuration: Value) -> Self {
        let settings = Settings::new(name, configuration);
        let Some(current) = table.get(name) else {
            return Self::Needless(format!("Beacon {name} is not configured."));
        };
        if let Some(refusal) = Self::unless_invalid(view, &settings, "modifying") {
            return refusal;
        }
        if current == settings.given {
            return Self::Needless(format!("Job {name} in correct state"));
        }
        if table.pillar.contains(name) {
            return Self::Refused(format!("Cannot modify beacon item {name}, it is configured in pillar."));
        }
        Self::Due {
            changes: dict! { "diff" => diff::unified(&as_lines(&current), &as_lines(&settings.given), "", "", 3) },
            request: Request::Set(name.into(), settings.given),
            foretold: format!("Beacon: {name} would be modified."),
            done: format!("Modified beacon: {name}."),
        }
    }

    pub fn deleting(table: &Table, name: &str) -> Self {
        if table.pillar.contains(name) {
            return Self::Refused(format!("Cannot delete beacon item {name}, it is configured in pillar."));
        }
        let request = Request::Delete(name.into());
        Self::due(request, format!("Beacon: {name} would be deleted."), format!("Deleted beacon: {name}."))
    }

    pub fn switching(table: &Table, name: &str, is_enabled: bool) -> Self {
        let (verb, foretold, done) = match is_enabled {
            true => ("enable", format!("Beacon {name} would be enabled."), "Enabled"),
            false => ("disable", "Beacons would be disabled.".into(), "Disabled"),
        };
        match table.get(name) {
            _ if name.is_empty() => Self::Refused("Beacon name is required.".into()),
            None => Self::Refused(format!("Beacon {name} is not currently configured.")),
            Some(_) if table.pillar.contains(name) => {
                Self::Refused(format!("Cannot {verb} beacon item {name}, it is configured in pillar."))
            }
            Some(current) => {
                let request = Request::Set(name.into(), switched(&current, is_enabled));
                Self::due(request, foretold, format!("{done} beacon {name} on minion."))
            }
        }
    }

    fn unless_invalid(view: &View, settings: &Settings, doing: &str) -> Option<Self> {
        let error = kinds::read(view, settings).and_then(|_| settings.interval()).err()?;
        Some(Self::Refused(format!("Beacon {} configuration invalid, not {doing}.\n{error}", settings.name)))
    }

    fn perform(self, context: &Context, kwargs: &Keywords) -> Result<Dict> {
        let is_test = take_options(context, kwargs);
        Ok(match self {
            Self::Needless(comment) => answer(true, comment),
            Self::Refused(comment) => answer(false, comment),
            Self::Due { foretold, .. } if is_test => answer(true, foretold),
            Self::Due { request, done, changes, .. } => {
                request.send(context)?;
                let answer = answer(true, done);
                if !changes.is_empty() {
                    answer.insert("changes", changes);
                }
                answer
            }
        })
    }
}

fn answer(result: bool, comment: String) -> Dict {
    dict! { "comment" => comment, "result" => result }
}

/// Whether `test` is set. The minion answers at once, so `timeout` has nothing to bound.
fn take_options(view: &View, kwargs: &Keywords) -> bool {
    kwargs.0.remove("timeout");
    let is_test = kwargs.0.remove("test").is_some_and(|test| test.is_true());
    warn_of_unused(view, kwargs);
    is_test
}

fn as_lines(configuration: &Value) -> String {
    let items = Vec::<Dict>::from_value(configuration.clone()).unwrap_or_default();
    items.iter().flat_map(Dict::pairs).map(|(key, value)| format!("{key}:{value}\n")).collect()
}

fn as_yaml(beacons: Value) -> Result<String> {
    brine_yaml::dump(&dict! { "beacons" => beacons }.into(), &Style { flow: Some(false), ..Style::default() })
}

fn shown(beacons: impl Into<Value>, return_yaml: bool) -> Result<Value> {
    if return_yaml { as_yaml(beacons.into()).map(Value::from) } else { Ok(beacons.into()) }
}

/// Lists the running minion's beacons, as YAML text or as data. `include_opts` covers those from the
/// settings and from `beacons.add`.
///
///     salt '*' beacons.list return_yaml=False
#[function]
fn list(
    view: &View,
    #[default(true)] return_yaml: bool,
    #[default(true)] include_pillar: bool,
    #[default(true)] include_opts: bool,
    kwargs: Keywords,
) -> Result<Value> {
    take_options(view, &kwargs);
    let Table { own, pillar } = Table::of(view)?;
    let part = |beacons, is_included| if is_included { beacons } else { Dict::new() };
    shown(Table { own: part(own, include_opts), pillar: part(pillar, include_pillar) }.merged(), return_yaml)
}

/// Lists the kinds of beacon: the built-in ones, and those synced from `_beacons`.
///
///     salt '*' beacons.list_available
#[function]
fn list_available(context: &Context, #[default(true)] return_yaml: bool, kwargs: Keywords) -> Result<Value> {
    take_options(context, &kwargs);
    shown(kinds::available(context), return_yaml)
}

/// Starts a beacon, unless there is one of that name. It lasts until the minion stops, or for good after
/// `beacons.save`. With `test=True`, this and the other functions only say what they would do.
///
///     salt '*' beacons.add ps '[{processes: {nginx: stopped}}]'
#[function]
fn add(context: &Context, name: &str, beacon_data: Value, kwargs: Keywords) -> Result<Dict> {
    Edit::adding(context, &Table::of(context)?, name, beacon_data).perform(context, &kwargs)
}

/// Replaces the configuration of a beacon that is not from pillar, and shows the difference.
///
///     salt '*' beacons.modify memusage '[{percent: 90}]'
#[function]
fn modify(context: &Context, name: &str, beacon_data: Value, kwargs: Keywords) -> Result<Dict> {
    Edit::modifying(context, &Table::of(context)?, name, beacon_data).perform(context, &kwargs)
}

/// Stops and removes a beacon that is not from pillar.
///
///     salt '*' beacons.delete ps
#[function]
fn delete(context: &Context, name: &str, kwargs: Keywords) -> Result<Dict> {
    Edit::deleting(&Table::of(context)?, name).perform(context, &kwargs)
}

/// Lets beacons run again after `beacons.disable`.
///
///     salt '*' beacons.enable
#[function]
fn enable(context: &Context, kwargs: Keywords) -> Result<Dict> {
    let request = Request::Set(ENABLED.into(), true.into());
    Edit::due(request, "Beacons would be enabled.", "Enabled beacons on minion.").perform(context, &kwargs)
}

/// Stops every beacon, pillar's too, and keeps their configurations.
///
///     salt '*' beacons.disable
#[function]
fn disable(context: &Context, kwargs: Keywords) -> Result<Dict> {
    let request = Request::Set(ENABLED.into(), false.into());
    Edit::due(request, "Beacons would be disabled.", "Disabled beacons on minion.").perform(context, &kwargs)
}

/// Starts one beacon that was disabled.
///
///     salt '*' beacons.enable_beacon ps
#[function]
fn enable_beacon(context: &Context, name: &str, kwargs: Keywords) -> Result<Dict> {
    Edit::switching(&Table::of(context)?, name, true).perform(context, &kwargs)
}

/// Stops one beacon that is not from pillar, and keeps its configuration.
///
///     salt '*' beacons.disable_beacon ps
#[function]
fn disable_beacon(context: &Context, name: &str, kwargs: Keywords) -> Result<Dict> {
    Edit::switching(&Table::of(context)?, name, false).perform(context, &kwargs)
}

/// Stops and removes every beacon that is not from pillar. No file is changed.
///
///     salt '*' beacons.reset
#[function]
fn reset(context: &Context, kwargs: Keywords) -> Result<Dict> {
    Edit::due(Request::Reset, "Beacons would be reset.", "Beacon configuration reset.")
        .perform(context, &kwargs)
}

/// Writes the beacons that are not from pillar to `minion.d/beacons.conf`, so that they outlast a restart.
///
///     salt '*' beacons.save
#[function]
fn save(context: &Context, kwargs: Keywords) -> Result<Dict> {
    if take_options(context, &kwargs) {
        return Ok(answer(true, format!("Beacons would be saved to {}.", saved_file(context).display())));
    }
    Ok(match write_down(context, &Table::of(context)?) {
        Ok(file) => answer(true, format!("Beacons saved to {}.", file.display())),
        Err(error) => answer(false, error.to_string()),
    })
}

fn saved_file(view: &View) -> PathBuf {
    let folder = |setting| {
        let path = view.config().text(setting).unwrap_or_default();
        Path::new(&*path).parent().map(PathBuf::from).unwrap_or_default()
    };
    folder("conf_file").join(folder("default_include")).join("beacons.conf")
}

pub fn write_down(context: &Context, table: &Table) -> Result<PathBuf> {
    let (file, writer) = (saved_file(context), context.writer());
    let text = if table.own.is_empty() { String::new() } else { as_yaml(table.own.clone().into())? };
    if brine_host::read_regular(&file).is_ok_and(|saved| saved == text.as_bytes()) {
        return Ok(file);
    }
    let folder = file.parent().map_or(Ok(()), |folder| writer.create_directory(folder, Access::KEEP));
    folder.and_then(|()| writer.replace_file(&file, text, Access::KEEP)).map_err(|error| {
        let sentence = format!("Unable to write to beacons file at {}. Check permissions.", file.display());
        Error::new(ErrorKind::Execution, sentence).with_hint(error.message())
    })?;
    Ok(file)
}

/// Starts the minion's beacons afresh, and has it read `_beacons` again. A sync that changes those does so
/// by itself.
///
///     salt '*' saltutil.refresh_beacons
#[function]
fn refresh_beacons(context: &Context) -> Result<bool> {
    match Request::Restart.send(context) {
        Err(error) if error.kind() != ErrorKind::Unavailable => Err(error),
        // Without a running minion, there is nothing to refresh.
        _ => Ok(true),
    }
}
