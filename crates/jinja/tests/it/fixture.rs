//! An embedder whose templates are strings.

use std::cell::Cell;
use std::sync::Arc;

use brine_jinja::{Embedder, Libraries, LineMap, Named, Settings, Syntax, Template};
use brine_value::{Dict, Result, Str, Value, bail};

#[derive(Default)]
pub struct Fixture {
    pub files: Dict,
    pub variables: Dict,
    pub syntax: Syntax,
    pub is_lenient: bool,
    /// The render is cancelled once it has asked this many times.
    pub checks_left: Cell<Option<u32>>,
}

impl Fixture {
    pub fn with_files(files: Dict) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn render(&self, source: &str) -> Result<(String, LineMap)> {
        let (strict, newline) = (!self.is_lenient, self.syntax.newline_sequence);
        let settings = Settings { libraries: Libraries::default(), strict, newline };
        brine_jinja::render(self.compile("main", source.into())?, settings, self)
    }

    fn compile(&self, name: &str, source: Str) -> Result<Named> {
        let template = Template::compile(source, &self.syntax, Libraries::default())?;
        Ok(Named { name: name.into(), template: Arc::new(template) })
    }
}

impl Embedder for Fixture {
    fn variable(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.variables.get(name))
    }

    fn variable_names(&self) -> Vec<Str> {
        self.variables.keys().iter().map(Value::to_str).collect()
    }

    fn load(&self, name: &str) -> Result<Named> {
        let Some(source) = self.files.get(name) else { bail!(NotFound, "{name}") };
        self.compile(name, source.to_str())
    }

    fn check_cancelled(&self) -> Result<()> {
        if self.checks_left.get() == Some(0) {
            bail!(Cancelled, "cancelled");
        }
        self.checks_left.set(self.checks_left.get().map(|left| left - 1));
        Ok(())
    }
}

/// Runs a test with the stack that a job has.
pub fn on_job_stack(test: fn()) {
    std::thread::Builder::new().stack_size(256 << 20).spawn(test).unwrap().join().unwrap();
}
