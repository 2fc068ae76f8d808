//! One render: what its templates share, and what filters and functions see of it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use brine_value::{Args, Error, ErrorKind, Result, Str, Value, bail};
use foldhash::HashMap;

use crate::evaluate::{self, Context, Module};
use crate::limits::{MAX_CALL_DEPTH, MAX_STACK_BYTES, MAX_STEPS};
use crate::output::{LineMap, Origin, Output};
use crate::undefined::{Missing, refuse_undefined};
use crate::{Dynamic, Embedder, Named, Settings, Undefined, callable};

const STEPS_BETWEEN_CANCEL_CHECKS: u64 = 256;

/// Renders a template, and says where each line of the text came from.
pub fn render(root: Named, settings: Settings, embedder: &dyn Embedder) -> Result<(String, LineMap)> {
    let runtime = Runtime {
        embedder,
        settings,
        files: RefCell::default(),
        loaded: RefCell::default(),
        modules: RefCell::default(),
        cycles: RefCell::default(),
        macro_origins: Cell::default(),
        autoescape: Cell::new(false),
        steps: Cell::new(0),
        depth: Cell::new(0),
        stack_base: stack_position(),
    };
    let mut output = Output::default();
    evaluate::template(&runtime, runtime.add_file(root), &Context::new([]), &mut output)?;
    let (text, origins) = output.finish();
    Ok((text, LineMap { files: runtime.files.take(), origins }))
}

/// A template within one render.
pub(crate) struct File {
    pub id: u32,
    pub named: Named,
}

/// Something that can come to hold itself, as a frame does through a macro defined in it.
pub(crate) trait Cyclic {
    /// Drops what it holds, so that counting references can free it.
    fn release(&self);
}

pub struct Runtime<'a> {
    pub(crate) embedder: &'a dyn Embedder,
    pub(crate) settings: Settings,
    files: RefCell<Vec<Named>>,
    loaded: RefCell<HashMap<Str, Rc<File>>>,
    /// What each file gave when it ran without context.
    pub(crate) modules: RefCell<HashMap<u32, Module>>,
    cycles: RefCell<Vec<Weak<dyn Cyclic>>>,
    /// The lines of the text that a macro last returned, for the statement that prints it.
    pub(crate) macro_origins: Cell<Option<Vec<Origin>>>,
    pub(crate) autoescape: Cell<bool>,
    steps: Cell<u64>,
    depth: Cell<usize>,
    stack_base: usize,
}

impl Runtime<'_> {
    /// What the embedder gave this render to work with.
    pub fn state<T: Any>(&self) -> Result<&T> {
        let missing = || Error::new(ErrorKind::Unavailable, "This is not available in this template");
        self.embedder.state().downcast_ref().ok_or_else(missing)
    }

    pub fn embedder(&self) -> &dyn Embedder {
        self.embedder
    }

    /// An undefined value that gives `reason` when it is used.
    pub fn undefined(&self, reason: &str) -> Value {
        self.missing(Missing::Because(reason.into()))
    }

    pub fn call(&self, callee: &Value, args: Args) -> Result<Value> {
        match <dyn Dynamic>::of(refuse_undefined(callee)?) {
            Some(object) => object.call(self, args),
            None => bail!(Type, "'{}' object is not callable", callee.type_name()),
        }
    }

    pub(crate) fn missing(&self, missing: Missing) -> Value {
        Value::object(Undefined { strict: self.settings.strict, missing })
    }

    pub(crate) fn global(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.embedder.variable(name)?.or_else(|| {
            let libraries = self.settings.libraries;
            match libraries.functions().find(|(known, _)| *known == name) {
                Some((name, function)) => Some(callable(name, function)),
                None => libraries.objects().find(|(known, _)| *known == name).map(|(_, make)| make()),
            }
        }))
    }

    pub(crate) fn load(&self, name: &Str) -> Result<Rc<File>> {
        if let Some(file) = self.loaded.borrow().get(name) {
            return Ok(file.clone());
        }
        let file = self.add_file(self.embedder.load(name)?);
        self.loaded.borrow_mut().insert(name.clone(), file.clone());
        Ok(file)
    }

    fn add_file(&self, named: Named) -> Rc<File> {
        let mut files = self.files.borrow_mut();
        let id = files.len() as u32;
        files.push(named.clone());
        Rc::new(File { id, named })
    }

    /// A filter that parses rendered text, as YAML say, knows only the line in that text. This finds its source.
    pub(crate) fn trace_back(&self, mut error: Error, origins: &[Origin]) -> Error {
        let map = LineMap { files: self.files.borrow().clone(), origins: origins.to_vec() };
        for place in error.places_mut().iter_mut().filter(|place| place.file.is_empty()) {
            if let Some(source) = map.place(place.line) {
                *place = source;
            }
        }
        error
    }

    /// Has it released when the render ends, if it is still alive then.
    pub(crate) fn release_at_end(&self, cyclic: Weak<dyn Cyclic>) {
        let mut cycles = self.cycles.borrow_mut();
        if cycles.len() == cycles.capacity() {
            cycles.retain(|cyclic| cyclic.strong_count() > 0);
            let alive = cycles.len();
            cycles.reserve(alive);
        }
        cycles.push(cyclic);
    }

    /// Counts one pass of a loop, or one call.
    pub(crate) fn step(&self) -> Result<()> {
        let steps = self.steps.get() + 1;
        self.steps.set(steps);
        if !steps.is_multiple_of(STEPS_BETWEEN_CANCEL_CHECKS) {
            return Ok(());
        }
        if steps > MAX_STEPS {
            bail!(Limit, "The template took more than {MAX_STEPS} loop passes and calls");
        }
        self.embedder.check_cancelled()
    }

    /// Runs a macro, a block, a level of a loop or another template.
    pub(crate) fn nested<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        self.step()?;
        let depth = self.depth.get();
        if depth >= MAX_CALL_DEPTH || self.stack_base.abs_diff(stack_position()) > MAX_STACK_BYTES {
            let hint = format!(
                "macros, includes and imports may nest {MAX_CALL_DEPTH} deep; does one of them use itself?"
            );
            return Err(Error::new(ErrorKind::Limit, "maximum recursion depth exceeded").with_hint(hint));
        }
        self.depth.set(depth + 1);
        let result = run();
        self.depth.set(depth);
        result
    }
}

impl Drop for Runtime<'_> {
    fn drop(&mut self) {
        self.cycles.take().iter().filter_map(Weak::upgrade).for_each(|cyclic| cyclic.release());
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
