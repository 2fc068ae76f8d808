//! The functions of `disk` that describe, tune and format block devices.

pub mod drives;
pub mod usage;

use brine_runtime::prelude::*;
use brine_toolkit::tool::{self, operand};

pub static MODULE: Module =
    Module::new("disk", &[&BLKID, &DUMP, &FORMAT, &FSTYPE, &GET_FSTYPE_FROM_PATH, &RESIZE2FS, &TUNE, &WIPE]);

/// Returns the label, type and ids of each block device, of one, or of those with a `token` such as `TYPE=ext4`.
///
///     salt '*' disk.blkid /dev/sda1
#[function]
fn blkid(view: &View, device: Option<&str>, token: Option<&str>) -> Result<Dict> {
    let command = tool::command(view, "blkid")?.args(device.map(operand).transpose()?);
    let output = view.host().probe(&command.args(tool::option("-t", token.filter(|_| device.is_none()))))?;
    let text = output.stdout_text();
    Ok(text.lines().filter_map(|line| line.split_once(": ")).map(|(name, rest)| (name, tags(rest))).collect())
}

/// `LABEL="a \"b\"" TYPE="ext4"`.
fn tags(mut rest: &str) -> Dict {
    let tags = Dict::new();
    while let Some((name, quoted)) = rest.split_once("=\"") {
        let (mut characters, mut value) = (quoted.chars(), String::new());
        while let Some(character) = characters.next().filter(|&character| character != '"') {
            value.extend(if character == '\\' { characters.next() } else { Some(character) });
        }
        tags.insert(name.trim(), value);
        rest = characters.as_str();
    }
    tags
}

/// Returns what `blockdev` knows of a device, or only the `args` such as `getra`. It is `False` if that fails.
///
///     salt '*' disk.dump /dev/sda
#[function]
fn dump(view: &View, device: &str, args: Option<Vec<String>>) -> Result<Value> {
    const QUESTIONS: &str =
        "getro getsz getss getpbsz getiomin getioopt getalignoff getmaxsect getsize getsize64 getra getfra";
    let command = tool::command(view, "blockdev")?.args(QUESTIONS.split(' ').map(|name| format!("--{name}")));
    let output = view.host().probe(&command.arg(operand(device)?))?;
    if !output.succeeded() {
        return Ok(false.into());
    }
    let answers: Dict = QUESTIONS.split(' ').zip(output.stdout_text().split_whitespace()).collect();
    let Some(wanted) = args.filter(|wanted| !wanted.is_empty()) else { return Ok(answers.into()) };
    let pick = |name: &String| match answers.get(name.as_str()) {
        Some(answer) => Ok((name.clone(), answer)),
        None => bail!(Invocation, "blockdev has no '{name}'"),
    };
    wanted.iter().map(pick).collect::<Result<Dict>>().map(Value::from)
}

/// Sets `read-ahead` or `filesystem-read-ahead` in sectors, or `read-only=True` or `read-write=True`, and
/// returns the new values.
///
///     salt '*' disk.tune /dev/sda read-ahead=1024
#[function]
fn tune(context: &Context, device: &str, kwargs: Keywords) -> Result<Value> {
    let (mut flags, mut questions, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
    for (name, value) in kwargs.0.pairs() {
        let (name, value) = (name.to_string(), value.to_string());
        let (setting, question) = match &*name {
            "read-ahead" => (vec!["--setra", &value], "getra"),
            "filesystem-read-ahead" => (vec!["--setfra", &value], "getfra"),
            "read-only" if value == "True" => (vec!["--setro"], "getro"),
            "read-write" if value == "True" => (vec!["--setrw"], "getro"),
            _ => {
                invalid.extend((!name.starts_with("__")).then(|| format!("{name}={value}")));
                continue;
            }
        };
        flags.extend(setting.into_iter().map(str::to_owned));
        questions.push(question.to_owned());
    }
    if !invalid.is_empty() {
        bail!(Invocation, "Invalid keyword arguments: {}", invalid.join(", "));
    }
    let output = tool::run(context, &tool::command(context, "blockdev")?.args(flags).arg(operand(device)?))?;
    if !output.succeeded() {
        bail!(Execution, "{}", tool::complaint(&output));
    }
    dump(context, device, Some(questions))
}

/// Erases the signatures of file systems and partition tables from a device.
///
///     salt web1 disk.wipe /dev/sdb
#[function]
fn wipe(context: &Context, device: &str) -> Result<bool> {
    Ok(tool::run(context, &tool::command(context, "wipefs")?.args(["-a", operand(device)?]))?.succeeded())
}

/// Grows an ext file system to fill its device.
///
///     salt web1 disk.resize2fs /dev/sdb1
#[function]
fn resize2fs(context: &Context, device: &str) -> Result<bool> {
    Ok(tool::run(context, &tool::command(context, "resize2fs")?.arg(operand(device)?))?.succeeded())
}

/// Makes a file system on a device. `inode_size` and `force` are for ext and xfs, `lazy_itable_init` is for
/// ext, and `fat` is 12, 16 or 32.
///
///     salt web1 disk.format /dev/sdb1 fs_type=xfs
#[function]
fn format(
    context: &Context,
    device: &str,
    #[default("ext4")] fs_type: &str,
    inode_size: Option<u64>,
    lazy_itable_init: Option<i64>,
    fat: Option<u32>,
    #[default(false)] force: bool,
) -> Result<bool> {
    let mut command = tool::command(context, "mkfs")?.args(["-t", fs_type]);
    if fs_type.starts_with("ext") {
        let lazy = lazy_itable_init.map(|lazy| format!("lazy_itable_init={lazy}"));
        command = command.args(tool::option("-i", inode_size)).args(tool::option("-E", lazy));
        command = command.args(force.then_some("-F"));
    } else if fs_type == "xfs" {
        command = command.args(tool::option("-i", inode_size.map(|size| format!("size={size}"))));
        command = command.args(force.then_some("-f"));
    } else if fs_type.ends_with("fat") {
        command = command.args(tool::option("-F", fat));
    }
    let is_made = tool::run(context, &command.arg(operand(device)?))?.succeeded();
    Ok(is_made && tool::run(context, &tool::command(context, "sync")?)?.succeeded())
}

/// Returns the type of the file system on a device, or empty text if none is known.
///
///     salt '*' disk.fstype /dev/sda1
#[function]
fn fstype(view: &View, device: &str) -> Result<String> {
    if let Ok(lsblk) = tool::command(view, "lsblk") {
        let text = view.host().probe(&lsblk.args(["-o", "fstype", operand(device)?]))?.stdout_text();
        if let Some(kind) = text.lines().nth(1).map(str::trim).filter(|kind| !kind.is_empty()) {
            return Ok(kind.into());
        }
    }
    let mounted =
        crate::kernel::mounts::all()?.into_iter().rfind(|it| it.device == device || it.path == device);
    Ok(mounted.map(|mount| mount.kind).unwrap_or_default())
}

/// Returns the type of the file system that holds a path.
///
///     salt '*' disk.get_fstype_from_path /var/lib
#[function]
fn get_fstype_from_path(path: &str) -> Result<String> {
    let path = brine_host::resolve_links(path)?;
    let mounts = crate::kernel::mounts::all()?.into_iter().filter(|mount| path.starts_with(&mount.path));
    Ok(mounts.max_by_key(|mount| mount.path.len()).map(|mount| mount.kind).unwrap_or_default())
}
