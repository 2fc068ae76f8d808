//! Compares a file with what it should be, and brings it there.

use std::fs::Metadata;
use std::path::Path;

use brine_host::{Access, Links, describe_kind, metadata, resolve_links};
use brine_runtime::prelude::*;

use super::check::CheckCommand;
use super::flags::FlagChange;
use super::supply::Origin;
use crate::content::Content;
use crate::diff::{self, Tolerance};
use crate::permissions::{self, Mode, Permissions};
use crate::selinux::{self, Label};
use crate::states::{Parent, preview};
use crate::{backup, paths};

const REPLACES_LINK: &str = "Replace symbolic link with regular file";

pub struct Wanted {
    pub name: String,
    /// `None` leaves the contents of an existing file alone, and makes a missing one empty.
    pub content: Option<Content>,
    pub origin: Origin,
    pub permissions: Permissions,
    pub links: Links,
    pub makedirs: bool,
    pub dir_mode: Option<Mode>,
    pub backup: Value,
    pub check: Option<CheckCommand>,
    pub show_changes: bool,
    pub new_file_diff: bool,
    pub tolerance: Tolerance,
    pub flags: Option<Str>,
    pub label: Option<Label>,
}

/// How an existing file differs.
struct Drift {
    /// What to say of the contents, if they must be written.
    diff: Option<String>,
    /// Whether that leaves the states which watch the file alone.
    is_tolerated: bool,
    /// The owner and mode that it has.
    access: Access,
    flags: Option<FlagChange>,
    /// A label that cannot be read fails the state, but as in Salt only after its other changes.
    label: Result<Option<selinux::Change>>,
}

impl Wanted {
    pub fn new(name: String, content: Option<Content>, permissions: Permissions) -> Self {
        Self {
            name,
            content,
            origin: Origin::Inline,
            permissions,
            links: Links::Follow,
            makedirs: false,
            dir_mode: None,
            backup: Value::None,
            check: None,
            show_changes: true,
            new_file_diff: false,
            tolerance: Tolerance::NONE,
            flags: None,
            label: None,
        }
    }

    pub fn plan(self, view: &View) -> Result<Plan> {
        let name = &self.name;
        let found = metadata(name, Links::Follow)?;
        let link = if self.links == Links::Keep {
            metadata(name, Links::Keep)?.filter(Metadata::is_symlink)
        } else {
            None
        };
        let drift = match (found, link) {
            (Some(found), _) if found.is_dir() => bail!(Invocation, "Specified target {name} is a directory"),
            (found, Some(_)) if self.content.is_some() => {
                self.link_drift(view, found.filter(Metadata::is_file))?
            }
            (_, Some(link)) => self.drift(view, &link)?,
            (Some(found), None) => self.drift(view, &found)?,
            (None, None) => return self.plan_creation(view),
        };
        self.plan_update(view, drift)
    }

    fn drift(&self, view: &View, found: &Metadata) -> Result<Drift> {
        let (name, present) = (&self.name, Content::file(&self.name));
        let (diff, is_tolerated) = match &self.content {
            Some(_) if !found.is_file() => {
                bail!(
                    Invocation,
                    "Specified target {name} is {}, not a regular file",
                    describe_kind(found.file_type())
                )
            }
            Some(content) if !content.equals(&present)? => {
                let is_tolerated = self.tolerance.is_asked_for()
                    && self.tolerance.covers(&diff::describe(&present, content, ["", ""])?);
                (Some(self.describe(view, &present, content)?), is_tolerated)
            }
            _ => (None, self.tolerance.is_asked_for()),
        };
        let flags =
            self.flags.as_deref().filter(|_| found.is_file()).map(|flags| FlagChange::find(name, flags));
        let label = self.label.as_ref().map(|label| label.change(name));
        Ok(Drift {
            diff,
            is_tolerated,
            access: permissions::current(found),
            flags: flags.transpose()?.flatten(),
            label: label.transpose().map(Option::flatten),
        })
    }

    /// A link is to be replaced by a file, which starts from what the link leads to.
    fn link_drift(&self, view: &View, target: Option<Metadata>) -> Result<Drift> {
        let drift = match target {
            Some(target) => self.drift(view, &target)?,
            None => {
                Drift { diff: None, is_tolerated: false, access: Access::KEEP, flags: None, label: Ok(None) }
            }
        };
        let diff = drift.diff.unwrap_or_else(|| REPLACES_LINK.into());
        Ok(Drift { diff: Some(diff), flags: None, ..drift })
    }

    fn describe(&self, view: &View, old: &Content, new: &Content) -> Result<String> {
        if view.config().flag("obfuscate_templates") {
            Ok(diff::OBFUSCATED.into())
        } else if self.show_changes {
            diff::describe(old, new, ["", ""])
        } else {
            Ok(diff::HIDDEN.into())
        }
    }

    fn pending_comment(&self) -> String {
        format!(
            "The file {} is set to be changed\nNote: No changes made, actual changes may\nbe different due \
             to other states.",
            self.name
        )
    }

    fn plan_update(self, view: &View, drift: Drift) -> Result<Plan> {
        let (name, manages_content) = (&self.name, self.content.is_some());
        let changes: Dict = drift.diff.iter().map(|diff| ("diff", diff)).collect();
        changes.update(&self.permissions.drift(drift.access));
        drift.flags.iter().for_each(|flags| changes.insert("attrs", flags.report()));
        match &drift.label {
            Ok(label) => label.iter().for_each(|label| changes.insert("selinux", label.report())),
            Err(error) if changes.is_empty() => return Err(error.clone()),
            Err(_) => {}
        }
        let comment = match (changes.is_empty(), manages_content, changes.get("mode").zip(drift.access.mode))
        {
            (true, true, _) => {
                let plan = Plan::satisfied(format!("File {name} is in the correct state"));
                return Ok(plan.in_dry_run(format!("The file {name} is in the correct state")));
            }
            (true, false, _) => {
                let plan =
                    Plan::satisfied(format!("File {name} exists with proper permissions. No changes made."));
                return Ok(plan.in_dry_run(format!("File {name} not updated")));
            }
            (false, true, _) => self.pending_comment(),
            (false, false, Some((new, old))) => {
                format!(
                    "File {name} will be updated with permissions {new} from its current state of {}",
                    Mode(old)
                )
            }
            (false, false, None) => format!("File {name} not updated"),
        };
        let extra =
            Vec::from_iter((manages_content && drift.is_tolerated).then_some(("skip_req", true.into())));
        let preview = Outcome {
            changes: changes.copy(),
            extra: extra.clone(),
            ..preview(view, comment, &self.permissions, None)
        };
        Ok(Plan::change(preview, move |context| {
            let access = self.permissions.access()?.or(drift.access);
            if let Some(refusal) = self.refusal(context, access)? {
                return Ok(refusal);
            }
            self.update(context, &drift, access)?;
            if let Err(error) = &drift.label {
                return Ok(Outcome::failed(error.to_string()).with_changes(changes));
            }
            let comment = if manages_content { format!("File {} updated", self.name) } else { String::new() };
            Ok(Outcome { changes, extra, ..Outcome::succeeded(comment) })
        }))
    }

    /// What to report if `check_cmd` turns the contents down.
    fn refusal(&self, context: &Context, access: Access) -> Result<Option<Outcome>> {
        match (&self.check, &self.content) {
            (Some(check), Some(content)) => check.refusal(context, content, access),
            _ => Ok(None),
        }
    }

    fn update(&self, context: &Context, drift: &Drift, access: Access) -> Result<()> {
        // An immutable file takes no other change, so flags come off first and go on last.
        drift.flags.iter().try_for_each(|flags| flags.remove(context, &self.name))?;
        match self.content.as_ref().filter(|_| drift.diff.is_some()) {
            Some(content) => {
                if Path::new(&self.name).is_file() {
                    backup::keep_if_asked(context, &resolve_links(&self.name)?, &self.backup)?;
                }
                self.install(context, content, access)?;
            }
            None if self.permissions.drift(drift.access).is_empty() => {}
            None => context.writer().set_access(&self.name, access, self.links)?,
        }
        drift.label.iter().flatten().try_for_each(|label| label.apply(context, &self.name))?;
        drift.flags.iter().try_for_each(|flags| flags.add(context, &self.name))
    }

    fn install(&self, context: &Context, content: &Content, access: Access) -> Result<()> {
        let written = content.write(context.writer(), &self.name, access, self.links);
        written.map_err(|error| {
            error.reword(ErrorKind::Os, |cause| format!("Failed to commit change: {cause}"))
        })?;
        if let Err(error) = self.origin.update_cache(context, content) {
            log::warn!("The download for {} is not cached: {error}", self.name);
        }
        Ok(())
    }

    fn plan_creation(self, view: &View) -> Result<Plan> {
        let nothing = Content::Bytes(Vec::new());
        let shown = self.content.as_ref().filter(|_| self.new_file_diff);
        let diff = shown.map(|content| self.describe(view, &nothing, content)).transpose()?;
        let parent = Parent::of(&self.name, self.makedirs, "Parent directory not present");
        let foreseen = match diff.as_ref().filter(|diff| !diff.is_empty()) {
            Some(diff) => dict! { "diff" => diff },
            None => dict! { "newfile" => &self.name },
        };
        let preview =
            preview(view, self.pending_comment(), &self.permissions, Some(&parent)).with_changes(foreseen);
        let expected = paths::new_file(&self.name);
        let action = move |context: &Context| {
            let access = self.permissions.access()?;
            if let Some(refusal) = self.refusal(context, access)? {
                return Ok(refusal);
            }
            let dir_mode = self.dir_mode.or(self.permissions.mode.map(Mode::for_directory));
            parent.ensure(context, Access { mode: dir_mode.map(|mode| mode.0), ..access })?;
            self.install(context, self.content.as_ref().unwrap_or(&nothing), access)?;
            self.finish_creation(context, diff)
        };
        Ok(Plan::change(preview, action).creating(expected))
    }

    fn finish_creation(&self, context: &Context, diff: Option<String>) -> Result<Outcome> {
        let name = &self.name;
        let (comment, changes) = match self.content {
            Some(_) => {
                (format!("File {name} updated"), dict! { "diff" => diff.as_deref().unwrap_or("New file") })
            }
            None => ("Empty file".into(), dict! { "new" => format!("file {name} created") }),
        };
        // Salt reports the step from a private file, and for a source even the step to the default mode.
        let default_mode = || {
            Some(Mode::of(&Path::new(name).metadata().ok()?))
                .filter(|_| !matches!(self.origin, Origin::Inline))
        };
        let reported = self.permissions.with_mode(self.permissions.mode.or_else(default_mode));
        changes.update(&reported.drift(permissions::of_new_file(paths::parent(name), Some(0o600))));

        selinux::restore_default(context, name)?;
        if let Some(label) = self.label.as_ref().map(|label| label.change(name)).transpose()?.flatten() {
            label.apply(context, name)?;
            changes.insert("selinux", label.report());
        }
        if let Some(flags) =
            self.flags.as_deref().map(|flags| FlagChange::find(name, flags)).transpose()?.flatten()
        {
            flags.add(context, name)?;
            changes.insert("attrs", flags.report());
        }
        Ok(Outcome::succeeded(comment).with_changes(changes))
    }
}
