//! One rendered top file.

use std::rc::Rc;

use brine_runtime::{Origins, ServedFile, View};
use brine_value::{Dict, Error, ErrorKind, Result, Str, Value};

use super::rule::{Rule, Site};
use crate::sls;

pub(crate) struct TopFile {
    sections: Dict,
    origins: Rc<dyn Origins>,
}

/// The targets that a top file lists under one environment. They are checked only once they are used.
pub(crate) struct Section {
    pub saltenv: Str,
    targets: Value,
    site: Site,
}

impl TopFile {
    /// The top file that `location`, such as the `state_top` setting, names in an environment.
    pub fn fetch(view: &View, saltenv: &str, location: &str) -> Result<Option<Self>> {
        let path = location.strip_prefix("salt://").unwrap_or(location).trim_start_matches('/');
        let found = view.files().fetch(saltenv, path)?;
        found.map(|file| Self::render(view, saltenv, &(path.into(), file))).transpose()
    }

    fn render(view: &View, saltenv: &str, file: &(String, ServedFile)) -> Result<Self> {
        let rendered = sls::render(view, file, saltenv, None, Dict::new())?;
        let sections = match rendered.data {
            Value::Dict(sections) => sections,
            empty if !empty.is_true() => Dict::new(),
            _ => {
                let hint = format!("{} must map each environment, such as 'base:', to its targets", file.0);
                return Err(
                    Error::new(ErrorKind::Render, "Top data was not formed as a dict").with_hint(hint)
                );
            }
        };
        Ok(Self { sections, origins: rendered.origins })
    }

    /// The names under `include`, with globs expanded.
    pub fn includes(&self, view: &View, saltenv: &str) -> Result<Vec<Str>> {
        let Some(listed) = self.sections.get("include") else { return Ok(Vec::new()) };
        let Some(patterns) = listed.to_vec() else {
            let site =
                Site::new(&self.origins, self.sections.id(), self.sections.index_of("include").unwrap_or(0));
            return Err(site.error("Include Declaration in the top file is not formed as a list"));
        };
        let mut names = Vec::new();
        for pattern in patterns {
            for name in sls::expand(view.files(), saltenv, &pattern.to_str())? {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        Ok(names)
    }

    /// An included top file. As in Salt, a missing one is passed over and its own `include` is not followed.
    pub fn include(view: &View, saltenv: &str, name: &str) -> Result<Option<Self>> {
        let Some(found) = sls::locate(view.files(), saltenv, name)? else {
            log::warn!("The top file of '{saltenv}' includes '{name}', which does not exist");
            return Ok(None);
        };
        let file = Self::render(view, saltenv, &found)?;
        if file.sections.contains("include") {
            log::warn!(
                "The 'include' in {} has no effect: only the main top file can include others",
                found.0
            );
        }
        Ok(Some(file))
    }

    pub fn is_empty(&self) -> bool {
        self.sections().next().is_none()
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> {
        let entries =
            self.sections.pairs().into_iter().enumerate().filter(|(_, (name, _))| name != "include");
        entries.map(|(index, (saltenv, targets))| Section {
            saltenv: saltenv.to_str(),
            targets,
            site: Site::new(&self.origins, self.sections.id(), index),
        })
    }
}

impl Section {
    pub fn rules(&self) -> Result<Vec<Rule>> {
        match &self.targets {
            Value::Dict(targets) => Rule::parse_all(targets, &self.saltenv, self.site.origins()),
            Value::None => {
                let hint = format!("list a target, such as '*', under '{}', or remove it", self.saltenv);
                Err(self.site.error("Unable to render top file. No targets found.").with_hint(hint))
            }
            _ => Err(self.site.error(format!(
                "The top file matches for saltenv {} are not formatted as a dict",
                self.saltenv
            ))),
        }
    }
}
