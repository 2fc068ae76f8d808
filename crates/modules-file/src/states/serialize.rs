//! `file.serialize`: data written as YAML or JSON.

use std::path::Path;

use brine_host::read_regular;
use brine_runtime::prelude::*;
use brine_value::merge::{self, Strategy};
use brine_value::{FromValue, json, traverse};

use super::managed::{CheckCommand, TemporaryName, Wanted};
use super::with_warning;
use crate::content::Content;
use crate::encoding::Output;
use crate::paths;
use crate::permissions::{Mode, Owner, Permissions};

#[derive(Params)]
pub struct Document {
    name: String,
    dataset: Option<Value>,
    dataset_pillar: Option<Str>,
    #[group]
    ownership: Owner,
    mode: Option<Mode>,
    #[default("")]
    backup: Value,
    #[default(false)]
    makedirs: bool,
    #[default(true)]
    show_changes: bool,
    #[default(true)]
    create: bool,
    #[default(false)]
    merge_if_exists: bool,
    #[group]
    output: Output,
    serializer: Option<Str>,
    serializer_opts: Option<Vec<Dict>>,
    deserializer_opts: Option<Vec<Dict>>,
    check_cmd: Option<Vec<Str>>,
    #[group]
    temporary: TemporaryName,
    formatter: Option<Str>,
    _kwargs: Keywords,
}

enum Format {
    Yaml(brine_yaml::Style),
    Json(json::Style),
}

/// Writes `dataset`, or the pillar value at `dataset_pillar`, to a file as `yaml` or `json`.
///
/// With `merge_if_exists`, it is merged into the data that the file holds. `serializer_opts` takes the
/// layout options of PyYAML's `dump` or Python's `json.dumps`, such as `indent`.
///
///     /etc/docker/daemon.json:
///       file.serialize:
///         - serializer: json
///         - dataset:
///             log-driver: journald
#[state]
pub fn serialize(view: &View, #[group] document: Document) -> Result<Plan> {
    let name = paths::target(view, &document.name, "serialize")?;
    if !document.create && !Path::new(&name).is_file() {
        return Ok(Plan::satisfied(format!("File {name} is not present and is not set for creation")));
    }
    let (mut data, format) = (document.data(view)?, document.format()?);
    let (mut content, mut merged_changes) = (None, None);
    let present = document.present(&name, &format)?;
    if let (Value::Dict(old), Value::Dict(new)) = (&present, &data) {
        let merged = merge::merge(old, new, Strategy::Recurse, false);
        merged_changes = Some(differences(old, &merged)).filter(|_| document.show_changes);
        data = merged.into();
    }
    if present != data {
        content = Some(Content::Bytes(document.output.encode(format.dump(&data)?)?));
    }
    let is_merged_already = content.is_none();
    let wanted = Wanted {
        makedirs: document.makedirs,
        backup: document.backup,
        check: CheckCommand::new(document.check_cmd, document.temporary),
        show_changes: document.show_changes
            && !(matches!(format, Format::Yaml(_)) && may_fold_a_secret(view, &data)?),
        ..Wanted::new(name.clone(), content, Permissions::new(view, document.ownership, document.mode))
    };
    let plan = match wanted.plan(view)? {
        Plan::Settled { .. } if is_merged_already => {
            Plan::satisfied(format!("The file {name} is in the correct state"))
        }
        settled @ Plan::Settled { .. } => settled,
        change => with_diff(change, merged_changes)
            .in_dry_run(format!("Dataset will be serialized and stored into {name}")),
    };
    Ok(match document.deserializer_opts.is_some() && !document.merge_if_exists {
        true => with_warning(
            plan,
            "The 'deserializer_opts' option is ignored unless merge_if_exists is set to True.",
        ),
        false => plan,
    })
}

/// YAML folds a long text at its spaces, and the pieces of a secret would not be found in the diff.
fn may_fold_a_secret(view: &View, data: &Value) -> Result<bool> {
    let finder = view.finder();
    if finder.is_empty() {
        return Ok(false);
    }
    let found = finder.found_in(&data.freeze()?);
    Ok(found
        .as_list()
        .unwrap_or_default()
        .iter()
        .any(|secret| secret.as_str().is_some_and(|it| it.contains(' '))))
}

/// After a merge, the report shows the keys that changed in place of the lines.
fn with_diff(plan: Plan, differences: Option<Dict>) -> Plan {
    plan.amended(move |outcome| {
        if let Some(differences) = differences.as_ref().filter(|_| outcome.changes.contains("diff")) {
            outcome.changes.insert("diff", differences);
        }
        outcome
    })
}

fn differences(old: &Dict, new: &Dict) -> Dict {
    let difference = |(key, new): (Value, Value)| match (old.get(&key), &new) {
        (Some(old), _) if old == new => None,
        (Some(Value::Dict(old)), Value::Dict(new)) => Some((key, differences(&old, new))),
        (old, _) => Some((key, dict! { "new" => new, "old" => old.unwrap_or("<_null_>".into()) })),
    };
    new.pairs().into_iter().filter_map(difference).collect()
}

impl Document {
    fn data(&self, view: &View) -> Result<Value> {
        match (&self.dataset, &self.dataset_pillar) {
            (Some(dataset), Some(_)) if dataset.is_true() => {
                bail!(Invocation, "Only one of 'dataset' and 'dataset_pillar' is permitted")
            }
            (_, Some(key)) => {
                match traverse::get(&view.pillar()?.into(), key, ":").filter(|data| !data.is_none()) {
                    Some(data) => Ok(data),
                    None => bail!(Execution, "Pillar {key} does not exist"),
                }
            }
            (Some(dataset), None) => Ok(dataset.clone()),
            (None, None) => bail!(Invocation, "Neither 'dataset' nor 'dataset_pillar' was defined"),
        }
    }

    fn format(&self) -> Result<Format> {
        if self.serializer.is_some() && self.formatter.is_some() {
            bail!(Invocation, "Only one of serializer and formatter are allowed");
        }
        let allow_unicode = self.output.encoding.is_some();
        let mut format = match &*self
            .serializer
            .as_deref()
            .or(self.formatter.as_deref())
            .unwrap_or("yaml")
            .to_lowercase()
        {
            "yaml" => Format::Yaml(brine_yaml::Style {
                flow: Some(false),
                allow_unicode,
                sort_ordered_dicts: true,
                ..Default::default()
            }),
            "json" => Format::Json(json::Style {
                indent: Some(2),
                sort_keys: true,
                ensure_ascii: false,
                separators: Some((",".into(), ": ".into())),
            }),
            other => {
                let message = format!(
                    "The {other} serializer could not be found. It either does not exist or its prerequisites are not installed."
                );
                return Err(Error::new(ErrorKind::Invocation, message).with_hint("Brine has yaml and json"));
            }
        };
        for (option, value) in self.serializer_opts.iter().flatten().flat_map(Dict::pairs) {
            format.set(&option.to_str(), value)?;
        }
        Ok(format)
    }

    /// The data to merge into, or `None` as a value.
    fn present(&self, name: &str, format: &Format) -> Result<Value> {
        if !self.merge_if_exists || !Path::new(name).is_file() {
            return Ok(Value::None);
        }
        if let Some(option) = self.deserializer_opts.iter().flatten().flat_map(Dict::keys).next() {
            bail!(Invocation, "'{option}' is not supported in deserializer_opts");
        }
        let text = self.output.decode(&read_regular(name)?)?;
        let loaded =
            if matches!(format, Format::Yaml(_)) { brine_yaml::load(&text) } else { json::load(&text) };
        loaded.map_err(|error| {
            error
                .reword(ErrorKind::Execution, |cause| format!("Failed to deserialize existing data: {cause}"))
        })
    }
}

impl Format {
    fn set(&mut self, option: &str, value: Value) -> Result<()> {
        match (self, option) {
            (Self::Yaml(style), "default_flow_style") => style.flow = FromValue::from_value(value)?,
            (Self::Yaml(style), "default_style") => {
                style.default_style = value.as_str().and_then(|mark| mark.chars().next())
            }
            (Self::Yaml(style), "sort_keys") => style.sort_keys = value.is_true(),
            (Self::Yaml(style), "width") => style.width = FromValue::from_value(value)?,
            (Self::Yaml(style), "indent") => style.indent = FromValue::from_value(value)?,
            (Self::Yaml(style), "allow_unicode") => style.allow_unicode = value.is_true(),
            (Self::Yaml(style), "explicit_start") => style.explicit_start = value.is_true(),
            (Self::Yaml(style), "explicit_end") => style.explicit_end = value.is_true(),
            (Self::Yaml(style), "canonical") => style.canonical = value.is_true(),
            (Self::Json(style), "indent") => style.indent = FromValue::from_value(value)?,
            (Self::Json(style), "sort_keys") => style.sort_keys = value.is_true(),
            (Self::Json(style), "ensure_ascii") => style.ensure_ascii = value.is_true(),
            (Self::Json(style), "separators") => match <[String; 2]>::try_from(Vec::from_value(value)?) {
                Ok(pair) => style.separators = Some(pair.into()),
                Err(_) => bail!(Invocation, "'separators' must be a list of two strings"),
            },
            _ => bail!(Invocation, "'{option}' is not supported in serializer_opts"),
        }
        Ok(())
    }

    fn dump(&self, data: &Value) -> Result<String> {
        Ok(match self {
            Self::Json(style) => json::dump(data, style)? + "\n",
            Self::Yaml(style) => {
                let text = brine_yaml::dump(data, style)?;
                text.strip_suffix("\n...\n").map(|document| format!("{document}\n")).unwrap_or(text)
            }
        })
    }
}
