//! Salt's serializers, by name and with their Python options.

use brine_runtime::prelude::*;
use brine_value::{FromValue, json};

use super::ini;

/// Returns `obj` as `json`, `yaml` or `configparser` text. Other keywords are the options of Python's
/// `json.dumps` or `yaml.dump`.
///
///     {{ salt['slsutil.serialize']('yaml', settings, default_flow_style=False) }}
#[function]
pub(super) fn serialize(serializer: &str, obj: Value, mod_kwargs: Keywords) -> Result<String> {
    let options = Options(mod_kwargs.0);
    let text = match serializer {
        "json" => json::dump(&obj, &options.json_style()?)?,
        "yaml" => {
            let text = brine_yaml::dump(&obj, &options.yaml_style()?)?;
            text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).to_owned()
        }
        "configparser" => ini::dump(&obj)?,
        _ => return Err(unknown(serializer)),
    };
    options.refuse_rest(serializer).map(|()| text)
}

/// Reads `json`, `yaml` or `configparser` text. This YAML is the standard's, not that of SLS files:
/// `0644` is octal, and a key may be repeated.
///
///     {% set settings = salt['slsutil.deserialize']('json', text) %}
#[function]
pub(super) fn deserialize(serializer: &str, stream_or_string: &str, mod_kwargs: Keywords) -> Result<Value> {
    Options(mod_kwargs.0).refuse_rest(serializer)?;
    match serializer {
        "json" => json::load(stream_or_string),
        "yaml" => brine_yaml::load_standard(stream_or_string),
        "configparser" => ini::load(stream_or_string).map(Value::Dict),
        _ => Err(unknown(serializer)),
    }
}

fn unknown(serializer: &str) -> Error {
    Error::new(ErrorKind::Execution, format!("Serializer '{serializer}' not found."))
        .with_hint("Brine has json, yaml and configparser")
}

/// Keyword arguments, which are removed as they are understood.
struct Options(Dict);

impl Options {
    fn take<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        Option::from_value(self.0.remove(name).unwrap_or_default()).map_err(|error| {
            error.reword(ErrorKind::Invocation, |cause| format!("Invalid argument '{name}': {cause}"))
        })
    }

    fn refuse_rest(&self, serializer: &str) -> Result<()> {
        match self.0.keys().iter().find(|name| !name.to_str().starts_with("__")) {
            Some(name) => bail!(Invocation, "The {serializer} serializer has no option '{name}' in Brine"),
            None => Ok(()),
        }
    }

    fn json_style(&self) -> Result<json::Style> {
        let separators = match self.take::<Vec<String>>("separators")?.map(<[String; 2]>::try_from) {
            None => None,
            Some(Ok([after_item, after_key])) => Some((after_item, after_key)),
            Some(Err(_)) => bail!(Invocation, "'separators' must be two strings"),
        };
        Ok(json::Style {
            indent: self.take("indent")?,
            sort_keys: self.take("sort_keys")?.unwrap_or(false),
            ensure_ascii: self.take("ensure_ascii")?.unwrap_or(false),
            separators,
        })
    }

    fn yaml_style(&self) -> Result<brine_yaml::Style> {
        Ok(brine_yaml::Style {
            flow: self.take("default_flow_style")?,
            sort_keys: self.take("sort_keys")?.unwrap_or(true),
            // A negative width means no folding.
            width: self.take::<i64>("width")?.map(|width| width.try_into().unwrap_or(usize::MAX)),
            indent: self.take("indent")?,
            allow_unicode: self.take("allow_unicode")?.unwrap_or(false),
            explicit_start: self.take("explicit_start")?.unwrap_or(false),
            explicit_end: self.take("explicit_end")?.unwrap_or(false),
            canonical: self.take("canonical")?.unwrap_or(false),
            default_style: self.take::<Str>("default_style")?.and_then(|style| style.chars().next()),
        })
    }
}
