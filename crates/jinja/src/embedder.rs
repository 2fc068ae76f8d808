//! What a render needs from the program around it.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use brine_value::{Result, Str, Value};

use crate::{Libraries, Template};

/// A template under the name that errors should give it.
#[derive(Clone)]
pub struct Named {
    pub name: Str,
    pub template: Arc<Template>,
}

#[derive(Clone, Copy)]
pub struct Settings {
    /// Those that the templates were compiled with.
    pub libraries: Libraries,
    /// Whether an undefined value fails when it is printed, tested or looped over.
    pub strict: bool,
    /// What `wordwrap` ends lines with.
    pub newline: &'static str,
}

pub trait Embedder {
    /// A variable that every template of the render can see. It is asked for on each use.
    fn variable(&self, name: &str) -> Result<Option<Value>>;

    /// The template that an `import`, `include` or `extends` names, or an error of kind `NotFound`.
    /// A render asks for each name once.
    fn load(&self, name: &str) -> Result<Named>;

    /// The names that [`Self::variable`] knows, for hints.
    fn variable_names(&self) -> Vec<Str> {
        Vec::new()
    }

    /// Further variables for a template that is about to run without its importer's context.
    fn module_variables(&self) -> Vec<(Str, Value)> {
        Vec::new()
    }

    /// Jinja's `finalize`: the text for a value in `{{ }}` that is not a string.
    fn print(&self, value: &Value) -> Result<String> {
        Ok(value.to_string())
    }

    /// Called now and then in loops and calls. An error ends the render.
    fn check_cancelled(&self) -> Result<()> {
        Ok(())
    }

    /// How long the body of a [`crate::Tag::Timed`] took.
    fn timed(&self, _label: &Value, _elapsed: Duration) {}

    /// What [`crate::Runtime::state`] gives to filters and functions.
    fn state(&self) -> &dyn Any {
        &()
    }
}
