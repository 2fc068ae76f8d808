//! What the `x509` states share: each decides on the contents, and `file.managed` sees to the file.

pub mod certificate;
pub mod key;
pub mod others;

use std::path::Path;

use brine_host::{Access, read_regular};
use brine_runtime::Expected;
use brine_runtime::prelude::*;

use crate::source::{Encoded, Loaded};

/// The arguments that go to `file.managed`.
const FILE_ARGUMENTS: [&str; 19] = [
    "user",
    "group",
    "mode",
    "attrs",
    "makedirs",
    "dir_mode",
    "backup",
    "create",
    "follow_symlinks",
    "tmp_dir",
    "tmp_ext",
    "selinux",
    "file_encoding",
    "encoding_errors",
    "win_owner",
    "win_perms",
    "win_deny_perms",
    "win_inheritance",
    "win_perms_reset",
];

type Make = Box<dyn FnOnce(&Context) -> Result<Encoded>>;

/// How the contents differ from what is wanted, and how to make them anew.
struct Finding {
    changes: Dict,
    /// Whether there is something to "recreate".
    exists: bool,
    make: Make,
}

impl Finding {
    fn new(changes: Dict, exists: bool, make: impl FnOnce(&Context) -> Result<Encoded> + 'static) -> Self {
        Self { changes, exists, make: Box::new(make) }
    }
}

/// Whether nothing differs but the way in which the same thing is stored.
fn is_only(changes: &Dict, wrappings: &[&str]) -> bool {
    changes.keys().iter().all(|key| wrappings.contains(&&*key.to_str()))
}

/// Whether a dry run lacks one of these files only because an earlier state has not made it.
fn awaits(view: &View, sources: impl IntoIterator<Item = Value>) -> bool {
    let is_awaited = |path: &Path| !path.exists() && view.expects(&Expected::File(path.into()));
    sources.into_iter().any(|source| source.as_str().map(Path::new).is_some_and(is_awaited))
}

#[derive(Clone)]
struct File {
    name: Str,
    arguments: Dict,
}

impl File {
    /// Takes the file's own arguments out of `keywords`.
    fn new(name: Str, keywords: &Dict) -> Self {
        let arguments = dict! { "name" => &name, "show_changes" => false };
        for key in FILE_ARGUMENTS {
            keywords
                .remove(key)
                .into_iter()
                .for_each(|value| arguments.insert(key.trim_start_matches("file_"), value));
        }
        Self { name, arguments }
    }

    fn path(&self) -> &Path {
        Path::new(&*self.name)
    }

    fn is_off(&self, argument: &str) -> bool {
        self.arguments.get(argument).is_some_and(|flag| !flag.is_true())
    }

    /// What is in the file. A link that is not to be followed holds nothing of use.
    fn load(&self) -> Result<Option<Loaded>> {
        if self.is_off("follow_symlinks") && self.path().is_symlink() {
            return Ok(Some(Loaded::Binary(None)));
        }
        self.path().is_file().then(|| Loaded::new(&read_regular(self.path())?)).transpose()
    }

    /// The changes for a file that is missing, or that holds something else.
    fn afresh(&self, found: Option<&Loaded>) -> Dict {
        dict! { if found.is_some() { "replaced" } else { "created" } => &self.name }
    }

    /// Plans the file with these contents, or else with those that it has.
    fn plan(&self, view: &View, contents: Option<&Encoded>) -> Result<Plan> {
        let mut arguments = Args::from_dict(&self.arguments);
        match contents {
            Some(Encoded::Text(text)) => arguments.set("contents", text),
            Some(Encoded::Binary(bytes)) => arguments.set("contents", Value::bytes(&**bytes)),
            None => arguments.set("replace", false),
        }
        view.plan("file.managed", arguments)
    }

    fn write(&self, context: &Context, contents: Option<&Encoded>) -> Outcome {
        let written = self.plan(context, contents).and_then(|plan| plan.apply(context)).and_then(|outcome| {
            // `file.managed` mends the line ends of whatever is valid text, as a short key can be by chance.
            if let (Some(Encoded::Binary(bytes)), Some(true)) = (contents, outcome.result)
                && str::from_utf8(bytes).is_ok()
            {
                context.writer().replace_file(self.path(), bytes, Access::KEEP)?;
            }
            Ok(outcome)
        });
        written.unwrap_or_else(|error| Outcome::failed(error.to_string()))
    }

    /// Adds the report of `file.managed`, which the runner shows as a state of its own.
    fn beside(&self, view: &View, mut outcome: Outcome, file: Outcome) -> Outcome {
        let id = view.running_state().and_then(|state| state.low.get("__id__"));
        let low = dict! { "name" => &self.name, "state" => "file", "__id__" => id, "fun" => "managed" };
        let report = dict! { "result" => file.result, "comment" => file.comment, "changes" => file.changes, "low" => low };
        outcome.extra.push(("sub_state_run", list![report].into()));
        outcome
    }

    /// Plans the whole state, for a file that should hold a `what`.
    fn manage(
        self,
        view: &View,
        what: &'static str,
        examine: impl FnOnce(&Self) -> Result<Finding>,
    ) -> Result<Plan> {
        let (file, expected) =
            self.plan(view, None).unwrap_or_else(|error| Plan::failed(error.to_string())).preview();
        let settled = Outcome::succeeded(format!("The {what} is in the correct state"));
        if file.result == Some(false) {
            let failure = Outcome::failed("Problem while testing file.managed changes, see its output");
            return Ok(self.beside(view, failure, file).into());
        } else if self.is_off("create") && !self.path().is_file() {
            return Ok(self.beside(view, settled, file).into());
        }
        let Finding { changes, exists, make } = examine(&self)?;
        if changes.is_empty() && file.changes.is_empty() {
            return Ok(self.beside(view, settled, file).into());
        }
        let verb = if exists { "recreated" } else { "created" };
        let (preview, done) = match changes.is_empty() {
            true => (settled.clone(), settled),
            false => (
                Outcome::pending(format!("The {what} would have been {verb}")).with_changes(changes.copy()),
                Outcome::succeeded(format!("The {what} has been {verb}")).with_changes(changes),
            ),
        };
        let preview = self.beside(view, preview, file);
        let action = move |context: &Context| {
            let contents = (!done.changes.is_empty()).then(|| make(context)).transpose()?;
            let file = self.write(context, contents.as_ref());
            let step = if exists { "update" } else { "create" };
            let failure = || Outcome::failed(format!("Could not {step} file, see file.managed output"));
            Ok(self.beside(context, if file.result == Some(false) { failure() } else { done }, file))
        };
        Ok(Plan::change(preview, action).creating(expected))
    }
}
