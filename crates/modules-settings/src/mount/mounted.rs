//! The `mount.mounted` state.

use std::path::Path;

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_text::regex::{Flags, Regex};

use super::active::Mount;
use super::fstab::{Edit, Entry, Fstab};
use super::options::{Options, Visibility};
use super::tools::{Attempt, Request, unmount};
use super::{devices, escape, memory, real_path, without_last_slash};

#[derive(Params)]
pub struct Arguments {
    name: String,
    device: String,
    fstype: String,
    #[default(false)]
    mkmnt: bool,
    #[default("defaults")]
    opts: Options,
    #[default(0)]
    dump: String,
    #[default(0)]
    pass_num: String,
    #[default("/etc/fstab")]
    config: String,
    #[default(true)]
    persist: bool,
    #[default(true)]
    mount: bool,
    user: Option<String>,
    #[default("auto")]
    match_on: Vec<String>,
    device_name_regex: Option<Vec<String>>,
    #[group]
    visibility: Visibility,
    #[default(true)]
    bind_mount_copy_active_opts: bool,
    _kwargs: Keywords,
}

/// What the mount point needs.
enum Step {
    /// Nothing, for this reason.
    Leave(String),
    /// It is not to be mounted.
    StayUnmounted,
    Mount,
    /// These options are lacking, or have been dropped.
    Remount {
        options: String,
        are_dropped: bool,
    },
    /// Another device is there, which goes by these names.
    Replace(Vec<String>),
}

struct Wanted {
    request: Request,
    real_point: String,
    step: Step,
    fstab: Option<(Fstab, Edit)>,
    is_to_be_mounted: bool,
    is_remembered: bool,
}

impl Arguments {
    fn is_bind(&self) -> bool {
        self.device.starts_with('/') && (self.opts.has("bind") || self.opts.has("rbind"))
    }

    /// A bind mount shows the options of what it binds, so they are taken as wanted.
    fn adopt_bound_options(&mut self, mount: &Mount) -> Result<()> {
        let is_source = |(point, _): &(String, Mount)| mount.device.starts_with('/') || *point == self.device;
        if let Some((_, source)) = Mount::holding(&self.device)?.filter(is_source) {
            let is_read_only = self.opts.has("ro");
            self.opts.0.extend(
                [source.options, source.super_options]
                    .concat()
                    .into_iter()
                    .filter(|option| !is_read_only || option != "rw"),
            );
            self.opts.0.sort();
            self.opts.0.dedup();
        }
        Ok(())
    }

    /// The names of the mounted device, unless it is the wanted one.
    fn other_device(&self, view: &View, mount: &Mount) -> Result<Option<Vec<String>>> {
        let is_word =
            |helper: &str| helper.chars().all(|character| character.is_alphanumeric() || character == '_');
        let source = self
            .device
            .split_once('#')
            .filter(|(helper, _)| is_word(helper))
            .map_or(&*self.device, |(_, source)| source);
        if without_last_slash(&escape(source)) == without_last_slash(&mount.device) {
            return Ok(None);
        }
        let wanted = match self.is_bind() {
            true if !mount.device.starts_with('/') => return Ok(None),
            true => Mount::holding(source)?.map(|(_, source)| source.device).into_iter().collect(),
            false => devices::resolve(view, source)?,
        };
        if let (Some((kind, value)), true) = (devices::tag(source), wanted.is_empty()) {
            bail!(NotFound, "Unable to find device with {} {value}.", kind.to_lowercase());
        }
        let mut names = vec![mount.device.clone()];
        names.extend(mount.device.starts_with('/').then(|| real_path(&mount.device)));
        names.extend(mount.shown_device(view)?);
        names.dedup();
        Ok((!names.iter().any(|name| wanted.contains(name))).then_some(names))
    }

    fn step(&self, view: &View, mount: Option<&Mount>, last_options: Option<&Options>) -> Result<Step> {
        let mount = match (mount, self.mount) {
            (Some(mount), true) => mount,
            (Some(_), false) => return Ok(Step::Leave(String::new())),
            (None, true) => return Ok(Step::Mount),
            (None, false) => return Ok(Step::StayUnmounted),
        };
        let mut finding = "Target was already mounted".to_owned();
        if let Some(names) = self.other_device(view, mount)? {
            let Some(name) = self.tolerated(&names)? else { return Ok(Step::Replace(names)) };
            finding =
                format!("An umount will not be forced because device matched device_name_regex: {name}");
        }
        let lacking = self.visibility.lacking(view, &self.opts, &self.fstype, mount);
        let mut dropped = last_options.cloned().unwrap_or_default().0;
        dropped.retain(|option| option != "defaults" && !self.opts.has(option));
        Ok(match (lacking.is_empty(), dropped.is_empty()) {
            (false, _) => Step::Remount { options: lacking.join(","), are_dropped: false },
            (true, false) => Step::Remount { options: without_secrets(&dropped), are_dropped: true },
            (true, true) => Step::Leave(finding),
        })
    }

    fn tolerated(&self, names: &[String]) -> Result<Option<String>> {
        for pattern in self.device_name_regex.iter().flatten() {
            let pattern = Regex::new(pattern, Flags::default())?;
            for name in names {
                if pattern.match_start(name)?.is_some() {
                    return Ok(Some(name.clone()));
                }
            }
        }
        Ok(None)
    }

    fn examine(mut self, view: &View) -> Result<Wanted> {
        let point = without_last_slash(&self.name).to_owned();
        let real_point = real_path(&point);
        let (mount, last_options) = (Mount::at(&real_point)?, memory::last_options(view, &real_point)?);
        if let Some(mount) = mount.as_ref().filter(|_| self.is_bind() && self.bind_mount_copy_active_opts) {
            self.adopt_bound_options(mount)?;
        }
        let step = self.step(view, mount.as_ref(), last_options.as_ref())?;
        let mut fstab = None;
        if self.persist {
            let entry = Entry::new([
                &self.device,
                &point,
                &self.fstype,
                &self.opts.joined(),
                &self.dump,
                &self.pass_num,
            ])?;
            let mut table = Fstab::read(&self.config)?;
            let edit = table.set(&entry, &self.match_on, false)?;
            fstab = Some((table, edit));
        }
        let is_remembered = !self.mount || last_options.as_ref() == Some(&self.opts);
        let Self { device, fstype: kind, opts: options, mkmnt: makes_point, user, .. } = self;
        let request = Request { point, device, kind, options, makes_point, user };
        Ok(Wanted { request, real_point, step, fstab, is_to_be_mounted: self.mount, is_remembered })
    }
}

fn without_secrets(options: &[String]) -> String {
    let shown =
        options.iter().map(|option| if option.starts_with("password=") { "password" } else { option });
    shown.collect::<Vec<_>>().join(",")
}

impl Wanted {
    fn preview(&self, view: &View) -> Outcome {
        let Request { point, device, makes_point, .. } = &self.request;
        let exists = Path::new(point).exists() || view.expects(&Expected::Directory(point.into()));
        let mut outcome = match &self.step {
            Step::Mount if exists => return Outcome::pending(format!("{point} would be mounted")),
            Step::Mount if *makes_point => {
                return Outcome::pending(format!("{point} would be created and mounted"));
            }
            Step::Mount => {
                return Outcome::pending(format!("{point} does not exist and would not be created"));
            }
            Step::Remount { options, are_dropped } => {
                let gap = if *are_dropped { "" } else { " " };
                return Outcome::pending(format!(
                    "Remount would be forced because options ({options}){gap}changed"
                ));
            }
            Step::Replace(_) => Outcome::pending(format!(
                "An umount would have been forced because devices do not match.  Watched: {device}"
            )),
            Step::Leave(finding) => Outcome::succeeded(finding),
            Step::StayUnmounted if exists => Outcome::succeeded(format!("{point} would not be mounted")),
            Step::StayUnmounted if *makes_point => {
                Outcome::pending(format!("{point} would be created, but not mounted"))
            }
            Step::StayUnmounted => {
                Outcome::succeeded(format!("{point} does not exist and would neither be created nor mounted"))
            }
        };
        let unlisted = "needs to be written to the fstab in order to be made persistent.";
        let need = match (self.fstab.as_ref().map(|(_, edit)| *edit), self.is_to_be_mounted) {
            (None, _) => return outcome,
            (Some(Edit::Present), _) => {
                Edit::Present.report(&mut outcome);
                return outcome;
            }
            (Some(Edit::New), true) => format!("{point} is mounted, but {unlisted}"),
            (Some(Edit::New), false) => format!("{point} {unlisted}"),
            (Some(Edit::Change), true) => format!("{point} is mounted, but its fstab entry must be updated."),
            (Some(Edit::Change), false) => format!("The {point} fstab entry must be updated."),
        };
        Outcome::pending(format!("{}. {need}", outcome.comment))
    }

    fn apply(self, context: &Context) -> Result<Outcome> {
        let changes = Dict::new();
        let mut outcome = match self.take_step(context, &changes)? {
            Ok(comment) => Outcome::succeeded(comment).with_changes(changes),
            Err(complaint) => return Ok(Outcome::failed(complaint).with_changes(changes)),
        };
        if !self.is_remembered {
            let Request { device, kind, options, makes_point, .. } = &self.request;
            memory::write_mount_cache(
                context,
                &self.real_point,
                device,
                *makes_point,
                kind,
                options.0.clone().into(),
            )?;
        }
        if let Some((fstab, edit)) = self.fstab {
            match (edit != Edit::Present).then(|| fstab.save(context)) {
                Some(Err(error)) => {
                    (outcome.result, outcome.comment) = (Some(false), format!("{}. {error}", outcome.comment))
                }
                _ => edit.report(&mut outcome),
            }
        }
        Ok(outcome)
    }

    /// The comment, or a tool's complaint.
    fn take_step(&self, context: &Context, changes: &Dict) -> Result<Result<String, String>> {
        let Request { point, device, makes_point, user, .. } = &self.request;
        let exists = Path::new(point).exists();
        match &self.step {
            Step::Leave(finding) => return Ok(Ok(finding.clone())),
            Step::StayUnmounted if exists => return Ok(Ok(format!("{point} not mounted"))),
            Step::StayUnmounted if !makes_point => {
                return Ok(Ok(format!("{point} not present and not mounted")));
            }
            Step::StayUnmounted => {
                return self
                    .request
                    .make_point(context)
                    .map(|()| Ok(format!("{point} was created, not mounted")));
            }
            Step::Remount { options, .. } => {
                return Ok(self
                    .remount(context, options, changes)?
                    .map(|()| "Target was already mounted".into()));
            }
            Step::Mount if !exists && !makes_point => {
                return Ok(Err("Mount directory is not present".into()));
            }
            Step::Mount => {}
            Step::Replace(names) => {
                if let Err(complaint) = unmount(context, &self.real_point, user.as_deref(), false)? {
                    return Ok(Err(format!("Unable to unmount: {complaint}")));
                }
                let current = names.join(", ");
                changes.insert(
                    "umount",
                    format!(
                        "Forced unmount because devices don't match. Wanted: {device}, current: {current}"
                    ),
                );
            }
        }
        Ok(self.request.mount(context)?.map(|()| {
            changes.insert("mount", true);
            "Target was successfully mounted".into()
        }))
    }

    fn remount(&self, context: &Context, options: &str, changes: &Dict) -> Result<Attempt> {
        let (point, kind) = (&self.real_point, self.request.kind.as_str());
        let note = |action| changes.insert("umount", format!("Forced {action} options ({options}) changed"));
        // These take new options only when they are mounted.
        if !matches!(kind, "nfs" | "nfs4" | "cvfs") && !kind.starts_with("fuse") {
            return Ok(self.request.remount(context)?.map(|()| note("remount because")));
        }
        let user = self.request.user.as_deref();
        if unmount(context, point, user, false)?.is_ok() {
            note("unmount and mount because");
        } else if let Err(complaint) = unmount(context, point, user, true)? {
            return Ok(Err(format!("Unable to unmount {point}: {complaint}.")));
        } else {
            note("a lazy unmount and mount because the previous unmount failed and because the");
        }
        self.request.mount(context)
    }
}

/// Keeps `device` mounted at `name` with the options `opts`, and listed in the fstab unless `persist: False`.
///
/// `mkmnt` makes the mount point, and `mount: False` keeps only the fstab. A mount that lacks an option is
/// remounted; `hidden_opts` and the `extra_mount_` arguments name options that the kernel does not show as they
/// are written. Another device at `name` is unmounted, unless it matches one of `device_name_regex`.
///
///     /srv/data:
///       mount.mounted:
///         - device: /dev/sdb1
///         - fstype: ext4
///         - mkmnt: True
///         - opts: [noatime]
#[state]
pub fn mounted(view: &View, #[group] arguments: Arguments) -> Result<Plan> {
    let required = [("name", &arguments.name), ("device", &arguments.device), ("fstype", &arguments.fstype)];
    if let Some((missing, _)) = required.iter().find(|(_, value)| value.is_empty()) {
        bail!(Invocation, "Must provide {missing} to mount.mounted");
    }
    let wanted = arguments.examine(view)?;
    let point = wanted.request.makes_point.then(|| Expected::Directory((&wanted.request.point).into()));
    Ok(Plan::change(wanted.preview(view), move |context| wanted.apply(context)).creating(point))
}

/// Remounts after a watched state has changed. `watch` and `listen` call it for you.
#[state]
pub fn mod_watch(
    name: String,
    user: Option<String>,
    sfun: &str,
    device: Option<String>,
    fstype: Option<String>,
    #[default("defaults")] opts: Options,
    #[default(true)] mount: bool,
) -> Result<Plan> {
    let ("mounted", Some(device), Some(kind), true) = (sfun, device, fstype, mount) else {
        return Ok(Plan::satisfied(format!("Watch not supported in {sfun} at this time")));
    };
    let request = Request { point: name.clone(), device, kind, options: opts, makes_point: false, user };
    Ok(Plan::change(Outcome::pending(format!("{name} would be remounted")), move |context| {
        Ok(match request.remount(context)? {
            Ok(()) => Outcome::succeeded(format!("{name} remounted")),
            Err(complaint) => Outcome::failed(format!("{name} failed to remount: {complaint}")),
        })
    }))
}
