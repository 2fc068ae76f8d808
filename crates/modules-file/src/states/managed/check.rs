//! `check_cmd`: trying new contents before they are installed.

use std::path::{Path, PathBuf};

use brine_host::{Access, Command, Links, temporary_name};
use brine_runtime::prelude::*;
use brine_text::shell;

use crate::content::Content;

/// Where the copy to be checked goes, and how its name ends.
#[derive(Params)]
pub struct TemporaryName {
    tmp_dir: Option<PathBuf>,
    #[default("")]
    tmp_ext: Option<Str>,
}

pub struct CheckCommand {
    commands: Vec<Str>,
    temporary: TemporaryName,
}

impl CheckCommand {
    pub fn new(commands: Option<Vec<Str>>, temporary: TemporaryName) -> Option<Self> {
        let commands: Vec<_> =
            commands?.into_iter().filter(|command| !matches!(&**command, "" | "False")).collect();
        (!commands.is_empty()).then_some(Self { commands, temporary })
    }

    /// The failure to report, unless every command accepts `content`.
    pub fn refusal(&self, context: &Context, content: &Content, access: Access) -> Result<Option<Outcome>> {
        let folder =
            self.temporary.tmp_dir.clone().filter(|folder| folder != "").unwrap_or_else(std::env::temp_dir);
        let stem = temporary_name().replace(['.', '~'], "");
        let copy = folder.join(format!("{stem}{}", self.temporary.tmp_ext.as_deref().unwrap_or_default()));
        // The real file's folder may be what keeps it private, so the copy is its owner's alone.
        let access = Access { mode: Some(access.mode.map_or(0o600, |mode| mode & 0o700)), ..access };
        content.write(context.writer(), &copy, access, Links::Keep)?;
        let refusal = self.run(context, &copy);
        context.writer().remove(&copy)?;
        refusal
    }

    fn run(&self, context: &Context, copy: &Path) -> Result<Option<Outcome>> {
        for command in &self.commands {
            let mut words = shell::split(command)?.into_iter();
            let command = Command::new(words.next().unwrap_or_default()).args(words).arg(copy);
            let output = context.writer().run(&command)?;
            if !output.succeeded() {
                let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
                let parts = ["check_cmd execution failed", stdout.trim_end(), stderr.trim_end()];
                let comment =
                    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
                return Ok(Some(Outcome {
                    extra: vec![("skip_watch", true.into())],
                    ..Outcome::failed(comment)
                }));
            }
        }
        Ok(None)
    }
}
