//! A file of keys, one a line, which root edits in a folder that its user controls.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_host::{Access, Command, Links, User, metadata, read_regular, resolve_links};
use brine_runtime::prelude::*;

pub struct KeyFile {
    pub path: PathBuf,
    owner: Option<Arc<User>>,
    /// Lines that are not edited are written back byte for byte.
    lines: Vec<Vec<u8>>,
    exists: bool,
}

impl KeyFile {
    /// A file that does not exist has no lines.
    pub fn read(path: &Path, owner: Option<Arc<User>>) -> Result<Self> {
        let path = resolve_safely(path)?;
        let exists = metadata(&path, Links::Keep)?.is_some();
        let contents = if exists { read_regular(&path)? } else { Vec::new() };
        let lines = contents.split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect();
        Ok(Self { path, owner, lines, exists })
    }

    pub fn lines(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        self.lines.iter().map(|line| String::from_utf8_lossy(line.trim_ascii()))
    }

    /// Gives each line to `edit`, which returns what replaces it, if anything does. An empty text removes it.
    pub fn edit(&mut self, mut edit: impl FnMut(&str) -> Option<String>) {
        for line in &mut self.lines {
            if let Some(replacement) = edit(&String::from_utf8_lossy(line.trim_ascii())) {
                *line = replacement.into_bytes();
            }
        }
        self.lines.retain(|line| !line.is_empty());
    }

    pub fn append(&mut self, line: String) {
        self.lines
            .last_mut()
            .into_iter()
            .filter(|last| !last.ends_with(b"\n"))
            .for_each(|last| last.push(b'\n'));
        self.lines.push(line.into_bytes());
    }

    /// A user's new file and folder are private, as sshd demands. The machine's own are for all to read.
    pub fn save(&self, context: &Context) -> Result<()> {
        let (writer, mut created) = (context.writer(), Vec::new());
        let access = |private, public| match &self.owner {
            Some(user) => Access { user: Some(user.uid), group: Some(user.gid), mode: Some(private) },
            None => Access::mode(public),
        };
        if let Some(folder) = self.path.parent().filter(|folder| !folder.exists()) {
            folder.parent().map(|above| writer.create_directory(above, Access::KEEP)).transpose()?;
            writer.create_directory(folder, access(0o700, 0o755))?;
            created.push(folder);
        }
        let mut draft = writer.draft(
            &self.path,
            if self.exists { Access::KEEP } else { access(0o600, 0o644) },
            Links::Keep,
        )?;
        draft.fill(&mut self.lines.concat().as_slice())?;
        draft.commit()?;
        created.extend((!self.exists).then_some(self.path.as_path()));
        // Under SELinux, sshd reads only what has the right label.
        if let Some(restorecon) = writer.which("restorecon").filter(|_| !created.is_empty()) {
            writer.run(&Command::new(restorecon).args(created))?;
        }
        Ok(())
    }
}

/// Follows a user's link only to what is theirs, or they could have root rewrite any file.
fn resolve_safely(path: &Path) -> Result<PathBuf> {
    let resolved = resolve_links(path)?;
    let owner_of =
        |path: &Path| path.ancestors().find_map(|it| it.symlink_metadata().ok()).map(|found| found.uid());
    for link in path.ancestors().filter(|step| step.is_symlink() && owner_of(step) != Some(0)) {
        if owner_of(link) != owner_of(&resolved) {
            let (link, target) = (link.display(), resolved.display());
            bail!(Execution, "Refusing to follow the link {link} to {target}, which has another owner");
        }
    }
    Ok(resolved)
}
