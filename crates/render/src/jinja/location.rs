//! `tpldir`, `slspath` and their relatives, and the relative imports that depend on them.

use brine_runtime::{Source, Template};
use brine_text::path;
use brine_value::{Error, ErrorKind, Result, Str, Value};

pub(super) const VARIABLES: &[&str] =
    &["sls", "tplpath", "tplfile", "tpldir", "tpldot", "slspath", "slsdotpath", "slscolonpath", "sls_path"];

/// One of [`VARIABLES`], for a template that renders to data.
pub(super) fn variable(template: &Template, name: &str) -> Option<Value> {
    let sls = template.sls.unwrap_or_default();
    let file = if sls.is_empty() { path::basename(template.name) } else { template.name };
    let directory = if file.is_empty() { &sls.replace('.', "/") } else { path::dirname(file) };
    Some(match name {
        "sls" => sls.into(),
        "tplpath" => match template.source {
            Source::File(local) => local.into(),
            Source::Text(_) => ":string:".into(),
        },
        "tplfile" => file.into(),
        "tpldir" if directory.is_empty() => ".".into(),
        "tpldir" => directory.into(),
        "tpldot" => directory.replace('/', ".").into(),
        _ => directory.replace('/', separator(name)?).into(),
    })
}

/// `slspath` and its three spellings, for a file's template that is handed an `sls`.
pub(super) fn variable_of_file(template: &Template, name: &str) -> Option<Value> {
    let separator = separator(name)?;
    let path = template.variables.get("sls")?.as_str()?.replace('.', "/");
    Some(path.trim_end_matches('/').replace('/', separator).into())
}

fn separator(variable: &str) -> Option<&'static str> {
    Some(match variable {
        "slspath" => "/",
        "slsdotpath" => ".",
        "slscolonpath" => ":",
        "sls_path" => "_",
        _ => return None,
    })
}

/// The file that was loaded last. As in Salt, `./x` starts from there, and not from the importer.
pub(super) struct LastLoaded {
    file: Str,
    pub directory: Str,
}

impl LastLoaded {
    /// Gives the path beneath the roots that `name` means, when `tpldir` is `directory`.
    pub fn resolve(name: &str, directory: Option<Str>) -> Result<(String, Self)> {
        if !matches!(name.split('/').next(), Some("." | "..")) {
            return Ok((name.into(), Self { file: name.into(), directory: path::dirname(name).into() }));
        }
        let refuse = |hint: &str| Error::new(ErrorKind::NotFound, name).with_hint(hint);
        let directory = directory.ok_or_else(|| {
            refuse("a file's template has no 'tpldir' to start from; give the path from the root")
        })?;
        let resolved = path::normalize(&path::join(&directory, name));
        if resolved.split('/').next() == Some("..") {
            return Err(refuse("that path leads out of the roots"));
        }
        Ok((resolved, Self { file: name.into(), directory }))
    }

    pub fn variables(&self) -> Vec<(Str, Value)> {
        let directory = if self.directory.is_empty() { "." } else { &self.directory };
        vec![
            ("tplfile".into(), Value::from(&self.file)),
            ("tpldir".into(), directory.into()),
            ("tpldot".into(), self.directory.replace('/', ".").into()),
        ]
    }
}
