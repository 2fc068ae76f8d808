//! Apache's configuration files, written from data.

use std::path::Path;

use brine_host::{Access, read_regular};
use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::control::module;

pub static FUNCTIONS: Module = module(&[&CONFIG]);
pub static STATES: Module = module(&[&CONFIGFILE]).failing_plainly();

/// The key that holds a section's own argument.
const THIS: &str = "this";
const MAX_DEPTH: usize = 100;

fn render(name: &Value, value: &Value, depth: usize) -> Result<String> {
    if depth > MAX_DEPTH {
        bail!(Limit, "The configuration is nested more than {MAX_DEPTH} deep");
    }
    let line = |name: &Value, value: &Value| render(name, value, depth + 1).map(|text| text + "\n");
    let pairs: Vec<_> = match (value, value.to_vec()) {
        (Value::Dict(section), _) => section.pairs(),
        // One section may also be written as a list of its entries.
        (_, Some(items)) if items.iter().filter(|item| item.get(THIS).is_some()).count() == 1 => {
            let entries = |item: &Value| item.as_dict().map(Dict::pairs).ok_or_else(|| lacks_argument(name));
            items.iter().map(entries).collect::<Result<Vec<_>>>()?.concat()
        }
        (_, Some(items)) => return items.iter().map(|item| line(name, item)).collect(),
        (Value::None, _) => return Ok(String::new()),
        // YAML reads `On` and `Off` as these.
        (Value::Bool(flag), _) => return Ok(format!("{name} {}", if *flag { "On" } else { "Off" })),
        _ => return Ok(format!("{name} {value}")),
    };
    let (_, argument) = pairs.iter().find(|(key, _)| *key == THIS).ok_or_else(|| lacks_argument(name))?;
    let body = pairs.iter().filter(|(key, _)| *key != THIS).map(|(key, value)| line(key, value));
    Ok(format!("<{name} {argument}>\n{}</{name}>\n", body.collect::<Result<String>>()?))
}

fn lacks_argument(section: &Value) -> Error {
    let message =
        format!(r#"Apache section container "<{section}>" expects attribute. Specify it using key "this"."#);
    Error::new(ErrorKind::Invocation, message)
}

fn render_all(config: &[Dict]) -> Result<String> {
    let entries = config.iter().flat_map(Dict::pairs).map(|(name, value)| render(&name, &value, 0));
    Ok(entries.collect::<Result<Vec<_>>>()?.join("\n"))
}

/// Returns the text of a configuration, given as for `apache.configfile`, and with `edit` writes it to `name`.
///
///     salt '*' apache.config /etc/apache2/ports.conf '[{Listen: 8080}]'
#[function]
fn config(context: &Context, name: &str, config: Vec<Dict>, #[default(true)] edit: bool) -> Result<String> {
    let text = render_all(&config)?;
    if edit {
        context.writer().replace_file(
            name,
            format!("# This file is managed by Salt.\n{text}"),
            Access::KEEP,
        )?;
    }
    Ok(text)
}

/// Keeps a configuration file as `config` describes it. A dict is a section, whose argument is under `this`,
/// and a list repeats its directive.
///
///     /etc/apache2/sites-available/shop.conf:
///       apache.configfile:
///         - config:
///           - VirtualHost:
///               this: '*:80'
///               ServerName: shop.example.com
///               ServerAlias: [www.example.com, example.com]
#[state]
fn configfile(name: String, config: Vec<Dict>) -> Result<Plan> {
    let new = render_all(&config)?;
    let old = Path::new(&name).exists().then(|| read_regular(&name)).transpose()?.unwrap_or_default();
    let old = String::from_utf8_lossy(&old);
    if old.trim() == new.trim() {
        return Ok(Plan::satisfied("Configuration is up to date."));
    }
    let (changes, expected) = (dict! { "old" => &*old, "new" => &new }, Expected::File(name.as_str().into()));
    let preview = Outcome::pending("Configuration will update.").with_changes(changes.copy());
    let action = move |context: &Context| {
        context.writer().replace_file(name, new + "\n", Access::KEEP).map_err(|cause| {
            Error::new(ErrorKind::Execution, "Failed to create apache configuration.")
                .with_hint(cause.message())
        })?;
        Ok(Outcome::succeeded("Successfully created configuration.").with_changes(changes))
    };
    Ok(Plan::change(preview, action).creating([expected]))
}
