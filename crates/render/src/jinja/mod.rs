//! The `jinja` renderer: Salt's environment around the language.

mod cache;
mod environment;
mod finalizer;
mod functions;
mod hints;
mod location;
mod options;

use brine_jinja::{Libraries, Library, Settings, Tag};
use brine_value::{Error, ErrorKind, Result, bail};
use cache::Cache;
use environment::Environment;
pub use functions::{OnlyLooking, salt};

use crate::{Document, Engine, Step, filters};

static LIBRARIES: &[&Library] = &[&filters::LIBRARY, &TAGS];

/// Fails, with a hint, unless templates have a filter of this name.
pub fn check_filter(name: &str) -> Result<()> {
    Libraries(LIBRARIES).filter(name).map(drop)
}

static TAGS: Library = Library {
    tags: &[
        ("import_yaml", Tag::Import { filter: "load_yaml" }),
        ("import_json", Tag::Import { filter: "load_json" }),
        ("import_text", Tag::Import { filter: "load_text" }),
        ("load_yaml", Tag::Capture { filter: "load_yaml", end: "endload" }),
        ("load_json", Tag::Capture { filter: "load_json", end: "endload" }),
        ("load_text", Tag::Capture { filter: "load_text", end: "endload" }),
        ("profile", Tag::Timed { end: "endprofile" }),
    ],
    functions: &[("show_full_context", environment::show_full_context)],
    ..Library::EMPTY
};

#[derive(Default)]
pub(crate) struct Jinja {
    cache: Cache,
}

impl Engine for Jinja {
    fn help(&self) -> &'static str {
        "Runs a Jinja template, which sees `salt`, `grains`, `pillar` and `opts`, and gives its text."
    }

    fn render(&self, step: &Step, document: &mut Document) -> Result<()> {
        if !matches!(step.arguments, "" | "-s") {
            bail!(Render, "Unknown renderer option: {}", step.arguments);
        }
        let (source, name, config) = (document.text("jinja")?, step.template.name, step.context.config());
        let syntax =
            options::syntax(config, step.is_sls, &source).map_err(|error| in_salts_words(error, name))?;
        let settings = Settings {
            libraries: Libraries(LIBRARIES),
            strict: !config.flag("allow_undefined"),
            newline: syntax.newline_sequence,
        };
        let rendered = (self.cache.compile(name, &source, &syntax)).and_then(|root| {
            brine_jinja::render(root, settings, &Environment::new(step, &self.cache, syntax))
        });
        let (mut text, lines) = rendered.map_err(|error| in_salts_words(error, name))?;
        // Jinja drops a final newline, and Salt puts one back.
        if source.ends_with(['\n', '\r']) {
            text.push('\n');
        }
        document.set_text(text, move |line| lines.place(line));
        Ok(())
    }

    fn is_template_language(&self) -> bool {
        true
    }
}

/// Salt's sentence. It names the line only where that is in the `root` template itself.
fn in_salts_words(error: Error, root: &str) -> Error {
    // A place with no file is within a text that a filter was parsing.
    let first = error.places().iter().find(|place| !place.file.is_empty() || root.is_empty());
    let line = first.filter(|place| &*place.file == root);
    let line = line.map(|place| format!("; line {}", place.line)).unwrap_or_default();
    let error = hints::added_to(error);
    let (kind, opening, line) = match error.kind() {
        ErrorKind::Cancelled => return error,
        // Runaway recursion passes through every template on its way out.
        ErrorKind::Limit if error.message().starts_with("Jinja error:") => return error,
        ErrorKind::Undefined => (ErrorKind::Render, "Jinja variable", &*line),
        ErrorKind::Syntax => (ErrorKind::Render, "Jinja syntax error:", &*line),
        ErrorKind::Execution | ErrorKind::Invocation => {
            (ErrorKind::Render, "Problem running salt function in Jinja template:", &*line)
        }
        ErrorKind::Limit => (ErrorKind::Limit, "Jinja error:", ""),
        _ => (ErrorKind::Render, "Jinja error:", ""),
    };
    error.reword(kind, |cause| format!("{opening} {cause}{line}"))
}
