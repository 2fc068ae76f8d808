//! Running `docker`, and reading what it says about an object.

use brine_host::Command;
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::tool;
use brine_value::{json, traverse};

use crate::change::{checked, setting};

pub fn command<'a>(view: &View, words: impl IntoIterator<Item = &'a str>) -> Result<Command> {
    Ok(tool::command(view, "docker")?.args(tool::option("--host", setting(view, "docker.url")?)).args(words))
}

pub fn ask<'a>(view: &View, words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    Ok(checked(view.host().probe(&command(view, words)?)?)?.stdout_text())
}

pub fn run(context: &Context, command: &Command) -> Result<String> {
    Ok(checked(context.writer().run(command)?)?.stdout_text())
}

pub fn tell<'a>(context: &Context, words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    run(context, &command(context, words)?)
}

/// What `docker inspect` says about a container, an image, a network or a volume.
#[derive(Clone, Default)]
pub struct Description(pub Value);

impl Description {
    /// `None` if there is no such object, or if the engine is yet to be installed.
    pub fn find(view: &View, kind: &str, name: &str) -> Result<Option<Self>> {
        let is_missing =
            |said: String| said.contains(&format!("no such {kind}")) || said.ends_with(" not found");
        match ask(view, [kind, "inspect", "--", name]) {
            Ok(text) => Ok(json::load(&text)?.to_vec().and_then(|mut all| all.pop()).map(Self)),
            Err(error) if is_missing(error.message().to_lowercase()) || view.expects(&Expected::Unknown) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// As [`Self::find`], but a name is not taken for the start of another object's id.
    pub fn named(view: &View, kind: &str, name: &str) -> Result<Option<Self>> {
        let is_meant =
            |found: &Self| found.name() == name || (name.len() >= 12 && found.text("Id").starts_with(name));
        Ok(Self::find(view, kind, name)?.filter(is_meant))
    }

    pub fn require(view: &View, kind: &str, name: &str) -> Result<Self> {
        let missing = || Error::new(ErrorKind::Execution, format!("Error 404: No such {kind}: {name}"));
        Self::find(view, kind, name)?.ok_or_else(missing)
    }

    /// The value at a path such as `Config:Env`.
    pub fn at(&self, path: &str) -> Value {
        traverse::get(&self.0, path, ":").unwrap_or_default()
    }

    pub fn text(&self, path: &str) -> String {
        Some(self.at(path)).filter(Value::is_true).map(|value| value.to_string()).unwrap_or_default()
    }

    pub fn dict(&self, path: &str) -> Dict {
        self.at(path).as_dict().cloned().unwrap_or_default()
    }

    /// The keys of a section in which another container differs, but for those that always do.
    pub fn differences(&self, other: &Self, section: &str) -> Dict {
        let change = |key: Value| {
            let [mut old, mut new] = [self, other].map(|it| it.dict(section).get(&key).unwrap_or_default());
            if &key == "Env" {
                [old, new] = [old, new].map(|words| {
                    let mut words = words.to_vec().unwrap_or_default();
                    words.sort_by_key(Value::to_str);
                    words.into()
                });
            }
            let counts = !["Hostname", "MacAddress", "Image"].contains(&&*key.to_str());
            (counts && old != new && (old.is_true() || new.is_true())).then(|| (key, old_and_new(old, new)))
        };
        self.dict(section).keys().into_iter().chain(other.dict(section).keys()).filter_map(change).collect()
    }

    pub fn name(&self) -> String {
        self.text("Name").trim_start_matches('/').into()
    }

    pub fn state(&self) -> &'static str {
        match (self.at("State:Paused").is_true(), self.at("State:Running").is_true()) {
            (true, _) => "paused",
            (_, true) => "running",
            _ => "stopped",
        }
    }
}

pub fn old_and_new(old: impl Into<Value>, new: impl Into<Value>) -> Dict {
    dict! { "old" => old.into(), "new" => new.into() }
}
