//! Salt's serializers, by name and with their Python options.

use brine_runtime::prelude::*;
use brine_value::json;

use super::ini;
use crate::options::Options;

/// Returns `obj` as `json`, `yaml` or `configparser` text. Other keywords are the options of Python's
/// `json.dumps` or `yaml.dump`.
///
///     {{ salt['slsutil.serialize']('yaml', settings, default_flow_style=False) }}
#[function]
pub(super) fn serialize(serializer: &str, obj: Value, mod_kwargs: Keywords) -> Result<String> {
    let options = Options(mod_kwargs.0);
    let text = match serializer {
        "json" => json::dump(&obj, &json_style(&options)?)?,
        "yaml" => {
            let text = brine_yaml::dump(&obj, &yaml_style(&options)?)?;
            text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text).to_owned()
        }
        "configparser" => ini::dump(&obj)?,
        _ => return Err(unknown(serializer)),
    };
    refuse_rest(&options, serializer).map(|()| text)
}

/// Reads `json`, `yaml` or `configparser` text. This YAML is the standard's, not that of SLS files:
/// `0644` is octal, and a key may be repeated.
///
///     {% set settings = salt['slsutil.deserialize']('json', text) %}
#[function]
pub(super) fn deserialize(serializer: &str, stream_or_string: &str, mod_kwargs: Keywords) -> Result<Value> {
    refuse_rest(&Options(mod_kwargs.0), serializer)?;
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

fn refuse_rest(options: &Options, serializer: &str) -> Result<()> {
    match options.rest().first() {
        Some((name, _)) => bail!(Invocation, "The {serializer} serializer has no option '{name}' in Brine"),
        None => Ok(()),
    }
}

fn json_style(options: &Options) -> Result<json::Style> {
    let separators = match options.take::<Vec<String>>("separators")?.map(<[String; 2]>::try_from) {
        None => None,
        Some(Ok([after_item, after_key])) => Some((after_item, after_key)),
        Some(Err(_)) => bail!(Invocation, "'separators' must be two strings"),
    };
    Ok(json::Style {
        indent: options.take("indent")?,
        sort_keys: options.take("sort_keys")?.unwrap_or(false),
        ensure_ascii: options.take("ensure_ascii")?.unwrap_or(false),
        separators,
    })
}

fn yaml_style(options: &Options) -> Result<brine_yaml::Style> {
    Ok(brine_yaml::Style {
        flow: options.take("default_flow_style")?,
        sort_keys: options.take("sort_keys")?.unwrap_or(true),
        sort_ordered_dicts: true,
        // A negative width means no folding.
        width: options.take::<i64>("width")?.map(|width| width.try_into().unwrap_or(usize::MAX)),
        indent: options.take("indent")?,
        allow_unicode: options.take("allow_unicode")?.unwrap_or(false),
        explicit_start: options.take("explicit_start")?.unwrap_or(false),
        explicit_end: options.take("explicit_end")?.unwrap_or(false),
        canonical: options.take("canonical")?.unwrap_or(false),
        default_style: options.take::<Str>("default_style")?.and_then(|style| style.chars().next()),
    })
}
