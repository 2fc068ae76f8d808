//! One target in a top file, with what is listed under it.

use std::rc::Rc;

use brine_runtime::{Origins, View};
use brine_target::{Subject, Target};
use brine_value::{Dict, Error, ErrorKind, FromValue, Place, Result, Str, Value, str_repr};

/// A key or an item of rendered data, whose line is looked up only to report it.
#[derive(Clone)]
pub(crate) struct Site {
    origins: Rc<dyn Origins>,
    container: usize,
    index: usize,
}

impl Site {
    pub fn new(origins: &Rc<dyn Origins>, container: usize, index: usize) -> Self {
        Self { origins: origins.clone(), container, index }
    }

    pub fn origins(&self) -> &Rc<dyn Origins> {
        &self.origins
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.locate(Error::new(ErrorKind::Render, message))
    }

    pub fn place(&self) -> Option<Place> {
        self.origins.place(self.container, self.index)
    }

    pub fn locate(&self, mut error: Error) -> Error {
        error.places_mut().extend(self.place());
        error
    }
}

pub(crate) struct Rule {
    pub target: Value,
    /// The `match:` option.
    pub kind: Option<Str>,
    pub order: i64,
    pub ignore_missing: bool,
    pub items: Vec<Item>,
    site: Site,
}

pub(crate) enum Item {
    Sls(Str, Site),
    /// `- dev: app`, an SLS of another environment.
    Foreign {
        saltenv: Str,
        sls: Str,
    },
}

impl Rule {
    pub fn parse_all(targets: &Dict, saltenv: &str, origins: &Rc<dyn Origins>) -> Result<Vec<Self>> {
        let parse = |(index, (target, listed)): (usize, (Value, Value))| {
            let site = Site::new(origins, targets.id(), index);
            let mut rule =
                Self { target, kind: None, order: 0, ignore_missing: false, items: Vec::new(), site };
            rule.read_items(&listed, saltenv)?;
            Ok(rule)
        };
        targets.pairs().into_iter().enumerate().map(parse).collect()
    }

    fn read_items(&mut self, listed: &Value, saltenv: &str) -> Result<()> {
        let Some(items) = listed.as_list() else {
            let message = format!(
                "Malformed topfile: state declarations for matcher {} in saltenv {} are not formed as a list (got {})",
                self.target.repr(),
                str_repr(saltenv),
                listed.type_name()
            );
            return Err(self.site.error(message).with_hint("write each SLS on its own line, after a dash"));
        };
        for (index, item) in items.to_vec().into_iter().enumerate() {
            let site = Site::new(self.site.origins(), items.id(), index);
            match item {
                Value::Dict(options) => {
                    options.pairs().into_iter().try_for_each(|option| self.read_option(option))?;
                }
                Value::None => log::warn!("{}", site.error("An empty entry in a top file is passed over")),
                name if name == "" => {
                    return Err(site.error(format!("Environment {saltenv} contains an empty sls index")));
                }
                name => self.items.push(Item::Sls(name.to_str(), site)),
            }
        }
        Ok(())
    }

    fn read_option(&mut self, (name, value): (Value, Value)) -> Result<()> {
        match (&*name.to_str(), value) {
            ("order", order) => self.order = i64::from_value(order).unwrap_or(0),
            ("ignore_missing", ignore) => self.ignore_missing = ignore.is_true(),
            (_, empty) if !empty.is_true() => {
                let option = format!("{{{}: {}}}", name.repr(), empty.repr());
                let message =
                    format!("Improperly formatted top file matcher in saltenv {option}: {empty} file");
                return Err(self.site.error(message).with_hint("an SLS name takes no colon after it"));
            }
            ("match", kind) => self.kind = Some(kind.to_str()),
            (other, sls) => self.items.push(Item::Foreign { saltenv: other.into(), sls: sls.to_str() }),
        }
        Ok(())
    }

    /// As in Salt, a target that does not parse is logged and matches no minion.
    pub fn applies(&self, view: &View) -> Result<bool> {
        match self.try_applies(view) {
            Err(error) if error.kind() == ErrorKind::Invocation => {
                log::error!("{error}");
                Ok(false)
            }
            answer => answer,
        }
    }

    pub fn try_applies(&self, view: &View) -> Result<bool> {
        let kind = self.kind.as_deref().unwrap_or("compound");
        is_targeted(view, &view.node().id, kind, &self.target, ":").map_err(|error| self.site.locate(error))
    }
}

/// Whether a target takes in the minion `id`, with this job's grains, pillar and nodegroups.
pub fn is_targeted(view: &View, id: &str, kind: &str, target: &Value, delimiter: &str) -> Result<bool> {
    let nodegroups = view.opts().get("nodegroups").unwrap_or_default().freeze()?;
    let target = Target::parse(kind, &target.freeze()?, delimiter, &nodegroups)?;
    target.matches(&Subject { id, grains: view.grains(), pillar: &|| view.pillar().cloned() })
}
