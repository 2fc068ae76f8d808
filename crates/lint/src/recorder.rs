//! Stands around the renderers: it renders each file once, names places by their paths on disk, and notes
//! what became of each file.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use brine_render::{Document, Engine, Renderers, Step};
use brine_runtime::{Context, FileServer, Origins, Rendered, Renderer, Source, Template};
use brine_value::{Error, Place, Result, Str};
use parking_lot::Mutex;

use crate::finding::Finding;
use crate::guard::{Calls, WITHHELD};
use crate::rules::{top, yaml};
use crate::secrets;

#[derive(Clone, Copy, PartialEq)]
pub enum Tree {
    States,
    Pillar,
}

/// One file's turn with the renderers.
#[derive(Clone)]
pub struct Visit {
    pub tree: Tree,
    pub file: Str,
    pub sls: Option<Str>,
    pub failure: Option<Failure>,
    pub has_looked_at_host: bool,
    /// Found in its data, on the first visit.
    pub traps: Vec<Finding>,
}

#[derive(Clone)]
pub struct Failure {
    pub error: Error,
    pub cause: Cause,
}

#[derive(Clone, PartialEq)]
pub enum Cause {
    /// With a phrase for what was not run.
    Withheld(String),
    UnknownFunction(String),
    Other,
}

/// A renderer that leaves the document as it is.
pub struct Unchanged;

impl Engine for Unchanged {
    fn render(&self, _: &Step, _: &mut Document) -> Result<()> {
        Ok(())
    }
}

pub struct Recorder {
    renderers: Arc<Renderers>,
    tree: Tree,
    visits: Mutex<Vec<Visit>>,
}

/// What a context has rendered.
#[derive(Default)]
struct Memory {
    files: RefCell<HashMap<FileAndSls, Outcome>>,
    is_rendering: Cell<bool>,
}

type FileAndSls = (Str, Option<Str>);
type Outcome = (Result<Rendered>, Visit);

impl Recorder {
    pub fn new(renderers: Arc<Renderers>, tree: Tree) -> Arc<Self> {
        Arc::new(Self { renderers, tree, visits: Mutex::default() })
    }

    /// The visits since this was last called.
    pub fn take_visits(&self) -> Vec<Visit> {
        std::mem::take(&mut self.visits.lock())
    }

    fn note(&self, visit: Visit) {
        self.visits.lock().push(visit);
    }
}

/// Runs a render that the compiler or a rule asked for, as opposed to one within a template.
fn watch<T>(
    tree: Tree,
    context: &Context,
    paths: &Paths,
    template: &Template,
    render: impl FnOnce() -> Result<T>,
) -> (Result<T>, Visit) {
    let (memory, calls) = (context.cache::<Memory>(), context.cache::<Calls>());
    memory.is_rendering.set(true);
    let outcome = render().map_err(|error| paths.of_error(error));
    memory.is_rendering.set(false);
    let (withheld, unknown) = (calls.withheld.take(), calls.last_unknown.take());
    let failure = outcome.as_ref().err().map(|error| {
        let misses_function =
            ["AliasedLoader object", "LoadedMod object"].iter().any(|it| error.message().contains(it));
        let cause = match (withheld, unknown) {
            (Some(what), _) => Cause::Withheld(what),
            (_, Some(name)) if misses_function => Cause::UnknownFunction(name),
            _ => match error.message().split_once(WITHHELD) {
                Some((_, what)) => Cause::Withheld(what.into()),
                None => Cause::Other,
            },
        };
        Failure { error: error.clone(), cause }
    });
    let (file, sls) = (paths.own.1.clone(), template.sls.map(Str::from));
    (
        outcome,
        Visit {
            tree,
            file,
            sls,
            failure,
            has_looked_at_host: calls.has_looked_at_host.take(),
            traps: Vec::new(),
        },
    )
}

impl Renderer for Recorder {
    fn data(&self, context: &Context, template: &Template, pipeline: Option<&str>) -> Result<Rendered> {
        let memory = context.cache::<Memory>();
        if memory.is_rendering.get() || matches!(template.source, Source::Text(_)) {
            return self.renderers.data(context, template, pipeline);
        }
        let paths = Paths::new(context, template);
        let key = (paths.own.1.clone(), template.sls.map(Str::from));
        if let Some((outcome, visit)) = memory.files.borrow().get(&key).filter(|_| self.tree == Tree::States)
        {
            self.note(visit.clone());
            return alias(outcome);
        }
        let (outcome, visit) =
            watch(self.tree, context, &paths, template, || self.renderers.data(context, template, pipeline));
        let outcome =
            outcome.map(|it| Rendered { data: it.data, origins: Rc::new(OnDisk(it.origins, paths)) });
        if self.tree == Tree::Pillar && template.sls.is_some() {
            secrets::mark_pillar_file(&context.node().secrets(), &outcome);
        }
        let traps = match &outcome {
            Ok(rendered) if template.sls.is_some() => yaml::traps(rendered, self.tree),
            Ok(rendered) if template.name.ends_with("top.sls") => top::unmatched_targets(rendered),
            _ => Vec::new(),
        };
        self.note(Visit { traps, ..visit.clone() });
        memory.files.borrow_mut().insert(key, (alias(&outcome), visit));
        outcome
    }

    fn text(&self, context: &Context, template: &Template, engine: &str) -> Result<String> {
        let render = || self.renderers.text(context, template, engine);
        if context.cache::<Memory>().is_rendering.get() {
            return render();
        }
        let (outcome, visit) = watch(self.tree, context, &Paths::new(context, template), template, render);
        self.note(visit);
        outcome
    }
}

fn alias(outcome: &Result<Rendered>) -> Result<Rendered> {
    outcome
        .as_ref()
        .map(|it| Rendered { data: it.data.clone(), origins: it.origins.clone() })
        .map_err(Error::clone)
}

/// From the names by which one render knows files to their paths.
struct Paths {
    files: Arc<dyn FileServer>,
    saltenv: Str,
    /// The name and path of the file itself.
    own: (Str, Str),
}

impl Paths {
    fn new(context: &Context, template: &Template) -> Self {
        let path = match template.source {
            Source::File(path) => path.to_string_lossy().into(),
            Source::Text(_) => template.name.into(),
        };
        Self {
            files: context.node().files.clone(),
            saltenv: template.saltenv.into(),
            own: (template.name.into(), path),
        }
    }

    fn of_place(&self, place: Place) -> Place {
        if place.file == self.own.0 {
            return Place { file: self.own.1.clone(), ..place };
        }
        match self.files.fetch(&self.saltenv, &place.file) {
            Ok(Some(served)) => Place { file: served.local_path.to_string_lossy().into(), ..place },
            _ => place,
        }
    }

    fn of_error(&self, mut error: Error) -> Error {
        let places = error.places_mut();
        *places = places.drain(..).map(|place| self.of_place(place)).collect();
        if places.iter().all(|place| place.file.is_empty()) {
            places.push(Place::new(self.own.1.clone(), 1));
        }
        error
    }
}

struct OnDisk(Rc<dyn Origins>, Paths);

impl Origins for OnDisk {
    fn place(&self, container: usize, index: usize) -> Option<Place> {
        self.0.place(container, index).map(|place| self.1.of_place(place))
    }
}
