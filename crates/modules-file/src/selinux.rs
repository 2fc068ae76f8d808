//! A file's security label.

use std::path::Path;

use brine_host::Command;
use brine_runtime::prelude::*;
use brine_text::regex;
use brine_value::FromValue;

/// Each part of a label: its key, its name in reports, and its option of `chcon`.
const PARTS: [(&str, &str, &str); 4] = [
    ("seuser", "User", "-u"),
    ("serole", "Role", "-r"),
    ("setype", "Type", "-t"),
    ("serange", "Range", "-l"),
];

const MAX_LABEL: usize = 4096;

/// The parts that are asked for.
pub struct Label([Option<Str>; 4]);

pub struct Change {
    old: Vec<String>,
    new: Vec<String>,
}

impl FromValue for Label {
    fn from_value(value: Value) -> Result<Self> {
        let parts = Dict::from_value(value)?;
        Ok(Self(PARTS.map(|(key, ..)| parts.get(key).filter(Value::is_true).map(|part| part.to_str()))))
    }
}

pub fn label_of(path: &str) -> Option<String> {
    let mut buffer = [0; MAX_LABEL];
    let length = rustix::fs::getxattr(path, "security.selinux", &mut buffer[..]).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).trim_end_matches('\0').into())
}

impl Label {
    /// `None` if the file has these parts already.
    pub fn change(&self, path: &str) -> Result<Option<Change>> {
        if self.0.iter().all(Option::is_none) {
            return Ok(None);
        }
        let old: Vec<_> =
            label_of(path).unwrap_or_default().splitn(PARTS.len(), ':').map(String::from).collect();
        if old.len() != PARTS.len() {
            let error = Error::new(ErrorKind::Execution, "Failed to get selinux attributes");
            return Err(error.with_hint(format!("{path} has no label; is SELinux enabled?")));
        }
        let new: Vec<_> =
            self.0.iter().zip(&old).map(|(new, old)| new.as_deref().unwrap_or(old).to_owned()).collect();
        Ok((new != old).then_some(Change { old, new }))
    }
}

impl Change {
    pub fn report(&self) -> Dict {
        let describe = |label: &[String]| {
            let changed = (0..PARTS.len()).filter(|&part| self.old[part] != self.new[part]);
            changed.map(|part| format!("{}: {}", PARTS[part].1, label[part])).collect::<Vec<_>>().join(" ")
        };
        dict! { "Old" => describe(&self.old), "New" => describe(&self.new) }
    }

    /// Labels the file, and records the label in the policy so that relabelling keeps it.
    pub fn apply(&self, context: &Context, path: &str) -> Result<()> {
        let record = |verb| {
            let parts =
                ["-s", &self.new[0], "-t", &self.new[2], "-r", &self.new[3], "--", &regex::escape(path)];
            run(context, &Command::new("semanage").args(["fcontext", verb]).args(parts))
        };
        record("--add").or_else(|_| record("--modify"))?;
        let options = PARTS.iter().zip(&self.new).flat_map(|((.., option), part)| [option, part.as_str()]);
        run(context, &Command::new("chcon").args(options).args(["--", path]))
    }
}

/// A file that is made without a name gets the label of its folder, and not the policy's for that name.
pub fn restore_default(context: &Context, path: &str) -> Result<()> {
    if Path::new("/sys/fs/selinux/enforce").exists() && context.host().which("restorecon").is_some() {
        run(context, &Command::new("restorecon").args(["--", path]))?;
    }
    Ok(())
}

fn run(context: &Context, command: &Command) -> Result<()> {
    let output = context.writer().run(command)?;
    if !output.succeeded() {
        bail!(Execution, "Failed to set selinux attributes: {}", output.stderr_text().trim_end());
    }
    Ok(())
}
