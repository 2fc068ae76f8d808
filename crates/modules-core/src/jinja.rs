//! The `jinja` module: shows what a formula's map files come to on a minion.

use brine_runtime::prelude::*;
use brine_runtime::{Source, Template};
use brine_value::{json, str_repr};

pub static MODULE: Module = Module::new("jinja", &[&LOAD_MAP, &IMPORT_YAML, &IMPORT_JSON]);

/// Returns the variable `value` of the template at `path` in the state tree.
///
///     salt '*' jinja.load_map nginx/map.jinja nginx
#[function]
fn load_map(view: &View, path: &str, value: &str) -> Result<Value> {
    if value.is_empty() || !value.chars().all(|c| c.is_alphanumeric() || c == '_') {
        bail!(Invocation, "{} is not the name of a variable", str_repr(value));
    }
    imported_by(view, &format!("from {} import {value} as imported with context", str_repr(path)))
}

/// Returns what `{% import_yaml %}` gives for the file at `path` in the state tree.
///
///     salt '*' jinja.import_yaml nginx/defaults.yaml
#[function]
fn import_yaml(view: &View, path: &str) -> Result<Value> {
    imported_by(view, &format!("import_yaml {} as imported", str_repr(path)))
}

/// Returns what `{% import_json %}` gives for the file at `path` in the state tree.
///
///     salt '*' jinja.import_json nginx/defaults.json
#[function]
fn import_json(view: &View, path: &str) -> Result<Value> {
    imported_by(view, &format!("import_json {} as imported", str_repr(path)))
}

/// Runs a statement that sets `imported`.
fn imported_by(view: &View, statement: &str) -> Result<Value> {
    let text = format!("{{% {statement} %}}{{{{ imported | tojson }}}}");
    let template = Template {
        name: "",
        source: Source::Text(&text),
        saltenv: &view.saltenv(),
        sls: None,
        variables: Dict::new(),
    };
    json::load(&view.render_text(&template, "jinja")?)
}
