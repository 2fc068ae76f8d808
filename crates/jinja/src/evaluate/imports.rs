//! `include`, `import` and `from`.

use std::rc::Rc;

use brine_text::suggest;
use brine_value::{ErrorKind, Object, Result, Str, Value, bail};

use super::context::Variables;
use super::{Context, Evaluator, template};
use crate::output::{Origin, Output};
use crate::runtime::File;
use crate::syntax::tree::{Applied, Reference, Variable};
use crate::undefined::refuse_undefined;
use crate::{Dynamic, Filter, Runtime, collect, dynamic, is_undefined};

/// A template that has run: its output, and what it assigned at its top level.
#[derive(Clone)]
pub struct Module(Rc<Finished>);

struct Finished {
    name: Str,
    text: Str,
    origins: Vec<Origin>,
    exports: Variables,
}

impl Evaluator<'_> {
    pub(super) fn load(&self, name: &Value) -> Result<Rc<File>> {
        match refuse_undefined(name)? {
            Value::Str(name) | Value::Markup(name) => self.runtime.load(name),
            _ => bail!(Type, "a template's name must be a string, not {}", name.type_name()),
        }
    }

    /// The first template that exists, if there is a list of names.
    fn select(&self, names: &Value) -> Result<Rc<File>> {
        if names.as_str().is_some() || is_undefined(names) {
            return self.load(names);
        }
        let names = if names.is_true() { collect(names)? } else { Vec::new() };
        if names.is_empty() {
            bail!(NotFound, "Tried to select from an empty list of templates.");
        }
        for name in names.iter().filter(|name| !is_undefined(name)) {
            match self.load(name) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => return found,
            }
        }
        let names: Vec<_> = names.iter().map(Value::to_str).collect();
        bail!(NotFound, "none of the templates given were found: {}", names.join(", "))
    }

    pub(super) fn include(
        &self,
        reference: &Reference,
        ignore_missing: bool,
        line: u32,
        output: &mut Output,
    ) -> Result<()> {
        let file = match self.select(&self.evaluate(&reference.name)?) {
            Err(error) if ignore_missing && error.kind() == ErrorKind::NotFound => return Ok(()),
            file => file?,
        };
        match &reference.locals {
            Some(locals) => template(self.runtime, file, &self.shared_context(locals), output),
            None => {
                let Module(module) = self.isolated_module(file)?;
                output.write_captured(&module.text, &module.origins, self.origin(line))
            }
        }
    }

    pub(super) fn import(
        &self,
        reference: &Reference,
        target: &Variable,
        filter: Option<&Applied<Filter>>,
    ) -> Result<()> {
        let module = self.module(reference)?;
        let value = match filter {
            Some(filter) => (self.filter(filter, Value::from(&module.0.text)))
                .map_err(|error| self.runtime.trace_back(error, &module.0.origins))?,
            None => dynamic(module),
        };
        self.write(target, value, filter.is_some());
        Ok(())
    }

    pub(super) fn import_names(
        &self,
        reference: &Reference,
        names: &[(Str, Variable)],
        line: u32,
    ) -> Result<()> {
        let Module(module) = self.module(reference)?;
        for (name, target) in names {
            let value = module.exports.get(name).cloned().unwrap_or_else(|| {
                let file = &self.frame.file;
                let importer = if file.id == 0 { String::new() } else { format!(" in '{}'", file.named.name) };
                self.runtime.undefined(&format!(
                    "the template '{}' (imported on line {line}{importer}) does not export the requested name '{name}'",
                    module.name
                ))
            });
            self.write(target, value, false);
        }
        Ok(())
    }

    fn module(&self, reference: &Reference) -> Result<Module> {
        let file = self.load(&self.evaluate(&reference.name)?)?;
        match &reference.locals {
            Some(locals) => Module::run(self.runtime, file, &self.shared_context(locals)),
            None => self.isolated_module(file),
        }
    }

    /// Without context a template runs once in a render, so its importers share its values.
    fn isolated_module(&self, file: Rc<File>) -> Result<Module> {
        let (id, modules) = (file.id, &self.runtime.modules);
        if let Some(module) = modules.borrow().get(&id) {
            return Ok(module.clone());
        }
        let module =
            Module::run(self.runtime, file, &Context::isolated(self.runtime.embedder.module_variables()))?;
        modules.borrow_mut().insert(id, module.clone());
        Ok(module)
    }
}

impl Module {
    fn run(runtime: &Runtime, file: Rc<File>, context: &Rc<Context>) -> Result<Self> {
        let (name, mut output) = (file.named.name.clone(), Output::default());
        template(runtime, file, context, &mut output)?;
        let (text, origins) = output.finish();
        Ok(Self(Rc::new(Finished { name, text: text.into(), origins, exports: context.exports() })))
    }
}

impl Object for Module {
    fn type_name(&self) -> &'static str {
        "TemplateModule"
    }

    fn repr(&self) -> String {
        format!("<TemplateModule '{}'>", self.0.name)
    }

    fn text(&self) -> String {
        self.0.text.to_string()
    }
}

impl Dynamic for Module {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        Ok(self.0.exports.get(name).cloned())
    }

    fn class_path(&self) -> &'static str {
        "jinja2.environment.TemplateModule"
    }

    fn hint(&self, name: &str) -> Option<String> {
        Some(match suggest::closest(name, self.0.exports.keys()) {
            Some(known) => format!("did you mean '{known}'?"),
            None => format!("{} does not set '{name}' at its top level", self.0.name),
        })
    }
}
