//! What the states that clone have in common.

use std::path::{Path, PathBuf};

use brine_http::redact;
use brine_modules_file::paths;
use brine_runtime::Expected;
use brine_runtime::prelude::*;

use super::run::{Git, Identities, Login, Runner, cause, saying};

#[derive(Params)]
pub struct Credentials {
    #[default(None)]
    identity: Identities,
    #[group]
    login: Login,
}

/// What a state has done so far, which it reports even if it then fails.
#[derive(Default)]
pub struct Progress {
    pub steps: Vec<String>,
    pub changes: Dict,
}

impl Progress {
    pub fn note(&mut self, step: impl Into<String>) {
        self.steps.push(step.into());
    }

    pub fn summary(&self) -> String {
        format!("{}{}", self.steps.join(". "), if self.steps.len() > 1 { "." } else { "" })
    }

    pub fn pending(self) -> Outcome {
        Outcome::pending(self.summary()).with_changes(self.changes)
    }
}

/// A change whose action returns its comment.
pub fn tracked(
    preview: Outcome,
    action: impl FnOnce(&Context, &mut Progress) -> Result<String> + 'static,
) -> Plan {
    Plan::change(preview, |context| {
        let mut progress = Progress::default();
        let outcome = match action(context, &mut progress) {
            Ok(comment) => Outcome::succeeded(comment),
            Err(error) if progress.steps.is_empty() => Outcome::failed(cause(&error)),
            Err(error) => {
                Outcome::failed(format!("{}\n\nChanges already made: {}", cause(&error), progress.summary()))
            }
        };
        Ok(outcome.with_changes(progress.changes))
    })
}

pub fn or_failure(plan: Result<Plan>) -> Result<Plan> {
    Ok(plan.unwrap_or_else(|error| Plan::failed(cause(&error))))
}

pub fn is_hash(revision: &str) -> bool {
    (1..=64).contains(&revision.len()) && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn contents(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let paths = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    paths.map_err(|error| Error::io(format_args!("list {}", folder.display()), error))
}

/// A remote repository and the folder for its clone.
#[derive(Clone)]
pub struct Checkout {
    pub git: Git,
    pub url: String,
    /// The address without any password.
    pub shown: String,
    pub target: String,
}

impl Checkout {
    pub fn new(
        view: &View,
        url: String,
        target: String,
        runner: Runner,
        credentials: Credentials,
        encoding: Option<String>,
    ) -> Result<Self> {
        let is_relative = |path: &&String| !path.starts_with(['/', '~']) && !path.starts_with("salt://");
        if let Some(path) = credentials.identity.0.iter().find(is_relative) {
            bail!(Invocation, "identity '{path}' is not an absolute path");
        }
        if Path::new(&target).is_file() {
            bail!(Execution, "Target '{target}' exists and is a regular file, cannot proceed");
        }
        let git = Git::new(view, &target, runner, encoding).with_identities(credentials.identity, None);
        Ok(Self { git: git.with_login(&url, credentials.login)?, shown: redact(&url), url, target })
    }

    pub fn exists(&self, is_bare: bool) -> bool {
        self.git.directory.join(if is_bare { "refs" } else { ".git" }).exists()
    }

    /// Whether an earlier state of this dry run may yet provide the user, a key or the repository itself.
    pub fn awaits_earlier_states(&self, view: &View) -> bool {
        let source = Path::new(self.url.strip_prefix("file://").unwrap_or(&self.url));
        self.git.awaits_earlier_states()
            || source.is_absolute() && !source.exists() && paths::is_expected(view, source)
    }

    pub fn arrow(&self) -> String {
        format!("{} => {}", self.shown, self.target)
    }

    /// Plans to fill a target that is no repository. `lists_changes` is whether the preview does.
    pub fn plan_clone(
        &self,
        force: bool,
        lists_changes: bool,
        clone: impl FnOnce(&Context, &mut Progress) -> Result<String> + 'static,
    ) -> Result<Plan> {
        let Self { shown, target, .. } = self;
        let (obstacles, is_forced) = (contents(&self.git.directory)?, force && self.git.directory.is_dir());
        let mut preview = Outcome::pending(format!("Repository {shown} would be cloned to {target}"));
        if is_forced {
            preview.comment = format!(
                "Target directory {target} exists. Since force_clone=True, the contents of {target} would be \
                 deleted, and {shown} would be cloned into this directory."
            );
        } else if !obstacles.is_empty() {
            bail!(
                Execution,
                "Target '{target}' exists, is non-empty and is not a git repository. Set the 'force_clone' option \
                 to True to remove this directory's contents and proceed with cloning the remote repository"
            );
        }
        if lists_changes {
            preview.changes = Dict::from_iter(is_forced.then_some(("forced clone", true)));
            preview.changes.insert("new", self.arrow());
        }
        let git = self.git.outside();
        let url = self.url.clone();
        let action = move |context: &Context, progress: &mut Progress| {
            if is_forced {
                // Nothing is deleted for the sake of a repository that cannot be reached.
                git.remote_references(&[&url, "HEAD"]).map_err(saying("Clone failed: "))?;
                obstacles.iter().try_for_each(|path| context.writer().remove(path).map(drop))?;
                progress.changes.insert("forced clone", true);
            }
            clone(context, progress)
        };
        Ok(tracked(preview, action).creating(self.expected()))
    }

    /// What is in the repository cannot be known before it has been fetched.
    pub fn expected(&self) -> impl Iterator<Item = Expected> {
        paths::missing_directories(&self.git.directory).chain([Expected::Unknown])
    }

    pub fn clone_with(&self, context: &Context, options: &[&str]) -> Result<()> {
        let arguments = [&["clone"], options, &["--", &self.url, &self.target]].concat();
        self.git.outside().change(context, &arguments).map(drop).map_err(saying("Clone failed: "))
    }

    pub fn update_submodules(&self, context: &Context) -> Result<()> {
        let updated = self.git.change(context, &["submodule", "update", "--init", "--recursive"]);
        updated.map(drop).map_err(saying("Failed to update submodules: "))
    }
}
