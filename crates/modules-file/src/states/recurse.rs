//! `file.recurse`: one `file.directory`, `file.managed` or `file.symlink` for each thing in the source.

mod layout;

use std::path::{Path, PathBuf};

use brine_runtime::prelude::*;
use brine_runtime::{Action, Expected};
use brine_text::path;

pub use self::layout::Layout;
use self::layout::Selection;
use super::WindowsOnly;
use super::clean::{self, Keep};
use crate::paths;
use crate::patterns::Filter;
use crate::permissions::{Account, Mode, Owner, Permissions};

#[derive(Params)]
pub struct Tree {
    name: String,
    source: Vec<Str>,
    #[default(true)]
    keep_source: bool,
    #[default(false)]
    clean: bool,
    #[default(None)]
    require: Value,
    #[group]
    ownership: Owner,
    dir_mode: Option<Mode>,
    file_mode: Option<Value>,
    sym_mode: Option<Mode>,
    template: Option<Value>,
    context: Option<Value>,
    #[default(true)]
    replace: bool,
    defaults: Option<Value>,
    #[default(false)]
    include_empty: bool,
    #[default("")]
    backup: Value,
    #[group]
    filter: Filter,
    maxdepth: Option<usize>,
    #[default(false)]
    keep_symlinks: bool,
    #[default(false)]
    force_symlinks: bool,
    #[group]
    _windows: WindowsOnly,
    #[default(false)]
    merge: bool,
    #[default(None)]
    owner: Account,
    kwargs: Keywords,
}

/// The reports of the parts, gathered into one.
#[derive(Default)]
struct Report {
    has_failure: bool,
    is_pending: bool,
    sections: Vec<String>,
    changes: Dict,
}

/// The parts that have something to do or to say, and what a dry run makes of them.
#[derive(Default)]
struct Steps {
    actions: Vec<(String, Action)>,
    foreseen: Report,
    expected: Vec<Expected>,
    has_change: bool,
}

/// Copies a folder from the file server, with all that it holds.
///
/// `include_pat` and `exclude_pat` are globs, or regular expressions after `E@`, on paths below the
/// source. `source` may be a list: the first that exists is used, or with `merge` all of them, the
/// earlier winning. `clean` removes what is not in the source, is not excluded, and is not managed by a
/// `file` state that this one requires. Further arguments, such as `show_changes`, go to `file.managed`.
///
///     /srv/www/site:
///       file.recurse:
///         - source: salt://site/files
///         - file_mode: '0644'
///         - clean: True
#[state]
pub fn recurse(view: &View, #[group] mut tree: Tree) -> Result<Plan> {
    if tree.kwargs.0.contains("mode") {
        bail!(Invocation, "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.");
    }
    tree.name = paths::target(view, &tree.name, "recurse")?;
    tree.ownership = tree.ownership.or_user(tree.owner.clone());
    let Tree { maxdepth, include_empty, keep_symlinks, merge, .. } = tree;
    let selection = Selection { filter: &tree.filter, maxdepth, include_empty, keep_symlinks, merge };
    let layout = Layout::new(view, &view.saltenv(), &tree.source, &selection)?;
    let (name, root) = (tree.name.clone(), Path::new(&tree.name));
    let is_new = !root.is_dir();
    if is_new && root.exists() {
        bail!(Execution, "The path {name} exists and is not a directory");
    }

    let Steps { actions, mut foreseen, mut expected, has_change } = tree.steps(view, &layout)?;
    let strays = tree.strays(view, &layout)?;
    if !has_change && !is_new && strays.is_empty() {
        return Ok(foreseen.into_outcome(&name).into());
    }
    foreseen.is_pending = true;
    if !strays.is_empty() {
        let lines: Vec<_> = strays.iter().map(|path| path.to_string_lossy()).collect();
        foreseen.add("removed", Outcome::pending(lines.join("\n")));
    }
    expected.extend(paths::missing_directories(root));
    let permissions = Permissions::new(view, tree.ownership.clone(), tree.dir_mode);
    let preview = foreseen.into_outcome(&name);
    let action = move |context: &Context| {
        context.writer().create_directory(&name, permissions.access()?)?;
        let mut report = Report::default();
        // Salt makes the top folder without a word.
        for (path, action) in
            actions.into_iter().filter(|(path, _)| !is_new || Path::new(path) != Path::new(&name))
        {
            context.job().cancel.check()?;
            report.add(&path, action(context).unwrap_or_else(|error| Outcome::failed(error.to_string())));
        }
        if !strays.is_empty() {
            report.changes.insert("removed", clean::remove(context, strays)?);
        }
        Ok(report.into_outcome(&name))
    };
    Ok(Plan::change(preview, action).creating(expected))
}

impl Tree {
    fn steps(&self, view: &View, layout: &Layout) -> Result<Steps> {
        let mut steps = Steps::default();
        let common = |relative: &str| {
            let path = path::normalize(&path::join(&self.name, relative));
            let Owner { user, group } = &self.ownership;
            (args![&path; "user" => user, "group" => group, "makedirs" => true], path)
        };
        for relative in &layout.directories {
            let (mut args, path) = common(relative);
            args.set("dir_mode", self.dir_mode);
            let obstacle = self.clean && Path::new(&path).exists() && !Path::new(&path).is_dir();
            let plan = match obstacle {
                true => {
                    Ok(displace(&path, format!("Replacing {path} with a directory"), "file.directory", args))
                }
                false => view.plan("file.directory", args),
            };
            steps.add(path, plan)?;
        }
        layout.files.values().for_each(|url| crate::source::expect(view, url));
        for (relative, source) in &layout.files {
            let (mut args, path) = common(relative);
            self.add_file_arguments(&mut args, source);
            let plan = match self.clean && self.replace && Path::new(&path).is_dir() {
                true => Ok(displace(
                    &path,
                    format!("Replacing directory {path} with a file"),
                    "file.managed",
                    args,
                )),
                false => view.plan("file.managed", args),
            };
            steps.add(path, plan)?;
        }
        for (relative, target) in &layout.links {
            let (mut args, path) = common(relative);
            args.named.extend(
                args![; "target" => target, "force" => self.force_symlinks, "mode" => self.sym_mode].named,
            );
            steps.add(path, view.plan("file.symlink", args))?;
        }
        Ok(steps)
    }

    fn add_file_arguments(&self, args: &mut Args, source: &str) {
        let own = args![;
            "source" => source,
            "keep_source" => self.keep_source,
            "mode" => self.file_mode.clone(),
            "dir_mode" => self.dir_mode,
            "template" => self.template.clone(),
            "replace" => self.replace,
            "context" => self.context.clone(),
            "defaults" => self.defaults.clone(),
            "backup" => &self.backup,
        ];
        let passed_on =
            Args::from_dict(&self.kwargs.0).named.into_iter().filter(|(name, _)| &**name != "makedirs");
        args.named.extend(own.named.into_iter().chain(passed_on));
    }

    /// What `clean` removes.
    fn strays(&self, view: &View, layout: &Layout) -> Result<Vec<PathBuf>> {
        if !self.clean {
            return Ok(Vec::new());
        }
        let mut keep = Keep::required(view, &self.name, &self.require)?;
        layout.paths().for_each(|relative| keep.add(&Path::new(&self.name).join(relative)));
        keep.strays(view, &self.filter.exclude_pat)
    }
}

/// Removes a file where a folder belongs, or the reverse, and only then plans the newcomer.
fn displace(path: &str, comment: String, state: &'static str, args: Args) -> Plan {
    let path = path.to_owned();
    Plan::change(Outcome::pending(comment), move |context| {
        context.writer().remove(path)?;
        context.plan(state, args)?.apply(context)
    })
}

impl Steps {
    fn add(&mut self, path: String, plan: Result<Plan>) -> Result<()> {
        let plan = plan.or_else(|error| match error.kind() {
            ErrorKind::Cancelled => Err(error),
            _ => Ok(Plan::failed(error.to_string())),
        })?;
        match plan {
            Plan::Settled { outcome, .. } if outcome.result == Some(true) => {}
            Plan::Settled { outcome, .. } => {
                self.foreseen.add(&path, outcome.clone());
                self.actions.push((path, Box::new(|_| Ok(outcome))));
            }
            Plan::Change { preview, expected, action, .. } => {
                self.has_change = true;
                self.foreseen.add(&path, preview);
                self.expected.extend(expected);
                self.actions.push((path, action));
            }
        }
        Ok(())
    }
}

impl Report {
    fn add(&mut self, path: &str, outcome: Outcome) {
        self.has_failure |= outcome.result == Some(false);
        if outcome.result != Some(true) && !outcome.comment.is_empty() {
            self.sections.push(format!("#### {path} ####\n{}", outcome.comment));
        }
        if !outcome.changes.is_empty() {
            self.changes.insert(path, outcome.changes);
        }
    }

    fn into_outcome(self, name: &str) -> Outcome {
        let result = if self.has_failure { Some(false) } else { (!self.is_pending).then_some(true) };
        let comment = match self.sections.join("\n\n").trim() {
            "" if self.changes.is_empty() && result == Some(true) => {
                format!("The directory {name} is in the correct state")
            }
            "" => format!("Recursively updated {name}"),
            sections => sections.into(),
        };
        Outcome::new(result, comment).with_changes(self.changes)
    }
}
