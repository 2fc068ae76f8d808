//! Running `mount` and `umount`.

use std::path::Path;

use brine_runtime::prelude::*;
use brine_toolkit::tool;

use super::active::Mount;
use super::options::Options;
use super::real_path;
use crate::words::operand;

/// Success, or the tool's complaint.
pub type Attempt = Result<(), String>;

fn attempt(context: &Context, program: &str, arguments: &[&str], user: Option<&str>) -> Result<Attempt> {
    let command = user
        .into_iter()
        .fold(tool::command(context, program)?.args(arguments), |command, user| command.user(user));
    let output = context.writer().run(&command)?;
    Ok(if output.succeeded() { Ok(()) } else { Err(tool::complaint(&output)) })
}

fn answer(attempt: Attempt) -> Value {
    attempt.map_or_else(Into::into, |()| true.into())
}

/// What to mount where.
pub struct Request {
    pub point: String,
    pub device: String,
    pub kind: String,
    pub options: Options,
    pub makes_point: bool,
    pub user: Option<String>,
}

impl Request {
    pub fn make_point(&self, context: &Context) -> Result<()> {
        if self.makes_point && !Path::new(&self.point).exists() {
            context.call("file.mkdir", args![&self.point; "user" => self.user.clone()])?;
        }
        Ok(())
    }

    pub fn mount(&self, context: &Context) -> Result<Attempt> {
        self.make_point(context)?;
        self.run(context, &self.options.joined())
    }

    /// Mounts it if nothing is mounted.
    pub fn remount(&self, context: &Context) -> Result<Attempt> {
        if Mount::at(&real_path(&self.point))?.is_none() {
            return self.mount(context);
        }
        self.run(context, &format!("{},remount", self.options.joined()))
    }

    fn run(&self, context: &Context, options: &str) -> Result<Attempt> {
        let mut arguments = vec!["-o", options];
        arguments.extend(["-t", &self.kind].into_iter().filter(|_| !self.kind.is_empty()));
        arguments.extend([operand(&self.device)?, operand(&self.point)?]);
        attempt(context, "mount", &arguments, self.user.as_deref())
    }
}

/// Mounts what an fstab lists at `point`.
pub fn mount_listed(context: &Context, point: &str, fstab: &str, user: Option<&str>) -> Result<Attempt> {
    let mut arguments = if fstab == "/etc/fstab" { Vec::new() } else { vec!["--fstab", fstab] };
    arguments.push(operand(point)?);
    attempt(context, "mount", &arguments, user)
}

/// `target` is a mount point or a device.
pub fn unmount(context: &Context, target: &str, user: Option<&str>, is_lazy: bool) -> Result<Attempt> {
    let arguments: Vec<_> = is_lazy.then_some("-l").into_iter().chain([operand(target)?]).collect();
    attempt(context, "umount", &arguments, user)
}

fn require_plain_mount(util: &str) -> Result<()> {
    if util != "mount" {
        bail!(Invocation, "'util' must be 'mount': disk images cannot be mounted with '{util}'");
    }
    Ok(())
}

/// Mounts `device` at `name`, or with no device what the fstab lists there. Returns `True` or the complaint.
///
///     salt '*' mount.mount /srv/data /dev/sdb1 mkmnt=True
#[function]
pub fn mount(
    context: &Context,
    name: String,
    #[default(false)] device: Value,
    #[default(false)] mkmnt: bool,
    #[default("")] fstype: String,
    #[default("defaults")] opts: Options,
    user: Option<String>,
    #[default("mount")] util: &str,
) -> Result<Value> {
    require_plain_mount(util)?;
    let request = Request {
        point: name,
        device: device.to_string(),
        kind: fstype,
        options: opts,
        makes_point: mkmnt,
        user,
    };
    if device.is_true() {
        return request.mount(context).map(answer);
    }
    request.make_point(context)?;
    mount_listed(context, &request.point, "/etc/fstab", request.user.as_deref()).map(answer)
}

/// Gives a mount new options, or mounts it if it is not mounted. Returns `True` or the complaint.
///
///     salt '*' mount.remount /srv/data /dev/sdb1 opts=ro
#[function]
pub fn remount(
    context: &Context,
    name: String,
    device: String,
    #[default(false)] mkmnt: bool,
    #[default("")] fstype: String,
    #[default("defaults")] opts: Options,
    user: Option<String>,
) -> Result<Value> {
    Request { point: name, device, kind: fstype, options: opts, makes_point: mkmnt, user }
        .remount(context)
        .map(answer)
}

/// Unmounts `name`. `lazy` detaches it even while it is in use. Returns `True` or the complaint.
///
///     salt '*' mount.umount /srv/data
#[function]
pub fn umount(
    context: &Context,
    name: &str,
    device: Option<&str>,
    user: Option<&str>,
    #[default("mount")] util: &str,
    #[default(false)] lazy: bool,
) -> Result<Value> {
    require_plain_mount(util)?;
    if Mount::at(name)?.is_none() {
        return Ok(format!("{name} does not have anything mounted").into());
    }
    unmount(context, device.unwrap_or(name), user, lazy).map(answer)
}

/// Says whether a program is linked with the FUSE library.
///
///     salt '*' mount.is_fuse_exec sshfs
#[function]
pub fn is_fuse_exec(view: &View, cmd: &str) -> Result<bool> {
    let Some(program) = view.host().which(operand(cmd)?) else { return Ok(false) };
    Ok(view.host().probe(&tool::command(view, "ldd")?.arg(program))?.stdout_text().contains("libfuse"))
}
