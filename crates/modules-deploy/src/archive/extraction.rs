//! Comparing an archive with its destination, and bringing the destination up to date.

use std::collections::{BTreeSet, HashSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use brine_host::{Access, Links, metadata, read_regular};
use brine_modules_file::content::Content;
use brine_modules_file::walk::walk;
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::path;
use brine_text::regex::{Flags, Regex};

use super::confinement;
use super::extracted::{Request, failure};
use super::listing::{self, Listing, top_level};
use super::reader::{Archive, Entry, Format, Kind};
use super::unpack::{self, Unpacker};

const PRESENT: &str = "All files in archive are already present";

/// Which `source_hash` a destination was last filled from.
pub struct Record {
    path: PathBuf,
    wanted: String,
    kept: Option<Vec<u8>>,
}

impl Record {
    pub fn of(view: &View, request: &Request) -> Option<Self> {
        let checksum = request.checksum.as_ref().filter(|_| request.settings.source_hash_update)?;
        let key = Algorithm::Sha256.hex(format!("{}\0{}", request.name, request.source.url));
        let path = view.config().path("cachedir").join("archive_hash").join(key);
        Some(Self { kept: read_regular(&path).ok(), path, wanted: checksum.hex.clone() })
    }

    pub fn is_kept(&self) -> bool {
        self.kept.as_deref() == Some(self.wanted.as_bytes())
    }

    fn keep(&self, context: &Context) -> Result<()> {
        context
            .writer()
            .create_directory(self.path.parent().unwrap_or(&self.path), Access::PRIVATE_DIRECTORY)?;
        context.writer().replace_file(&self.path, &self.wanted, Access::PRIVATE_FILE)
    }
}

pub struct Extraction {
    request: Request,
    archive: Archive,
    listing: Listing,
    /// Only if it needs writing.
    record: Option<Record>,
    /// What goes before extracting.
    removals: Vec<String>,
    /// The end of the comment.
    reason: &'static str,
}

impl Extraction {
    pub fn plan(view: &View, request: Request, path: PathBuf) -> Result<Plan> {
        let archive = request.open(view, path)?;
        let entries = listing::strip(archive.entries(view)?, stripped_components(&request)?);
        let listing = Listing::new(&entries, request.format);
        let record = Record::of(view, &request).filter(|record| !record.is_kept());
        let mut extraction = Self { request, archive, listing, record, removals: Vec::new(), reason: "" };
        extraction.check_top_level()?;
        let (is_incomplete, misfits) = extraction.compare(&entries)?;
        if is_incomplete {
            extraction.reason = ", due to absence of one or more files/dirs";
        } else if misfits.is_empty() && !extraction.request.settings.overwrite {
            if extraction.record.as_ref().is_none_or(|record| record.kept.is_none()) {
                return extraction.plan_upkeep(view);
            }
            extraction.reason = ", due to source_hash update";
        }
        let preview = Outcome::pending(extraction.preview(&misfits)?);
        extraction.removals = extraction.choose_removals(&misfits);
        extraction.check_safety(&entries)?;
        let expected = extraction.expected(&entries);
        let action = move |context: &Context| Ok(extraction.extract(context).unwrap_or_else(failure));
        Ok(Plan::change(preview, action).creating(expected))
    }

    fn destination(&self) -> &Path {
        Path::new(&self.request.name)
    }

    fn check_top_level(&self) -> Result<()> {
        let (name, format) = (&self.request.name, self.request.format.name());
        let is_scattered =
            self.listing.top_level_directories().len() > 1 || !top_level(&self.listing.files).is_empty();
        if self.request.settings.enforce_toplevel && is_scattered {
            bail!(
                Execution,
                "Archive does not have a single top-level directory. To allow this archive to be extracted, set \
                 'enforce_toplevel' to False. To avoid a '{format}-bomb' it may also be advisable to set a \
                 top-level directory by adding it to the 'name' value (for example, setting 'name' to \
                 {name}some_dir instead of {name})."
            );
        }
        Ok(())
    }

    /// Whether any path is missing, and the names of those that have the wrong type.
    fn compare(&self, entries: &[Entry]) -> Result<(bool, Vec<String>)> {
        let (mut is_incomplete, mut misfits) = (false, BTreeSet::new());
        for entry in entries {
            let path: PathBuf = self.destination().join(&entry.path).components().collect();
            let is_under_file =
                || path.ancestors().skip(1).find(|path| path.exists()).is_some_and(Path::is_file);
            let Some(found) = metadata(&path, Links::follow_if(path == self.destination()))? else {
                is_incomplete |= misfits.is_empty() || !is_under_file();
                continue;
            };
            misfits.extend(match entry.kind {
                Kind::Directory if !found.is_dir() => {
                    Some((0, format!("{}/", entry.name().trim_end_matches('/'))))
                }
                Kind::Symlink(_) if !found.is_symlink() => Some((2, entry.name())),
                Kind::Directory | Kind::Symlink(_) => None,
                _ => (found.is_dir() || found.is_symlink()).then(|| (1, entry.name())),
            });
        }
        Ok((is_incomplete, misfits.into_iter().map(|(_, name)| name).collect()))
    }

    fn preview(&self, misfits: &[String]) -> Result<String> {
        let Request { name, settings, source, .. } = &self.request;
        let problem = format!(
            "The below paths (relative to {name}) exist, but are the incorrect type (file instead of directory, \
             symlink instead of file, etc.)."
        );
        let paths: String = misfits.iter().map(|name| format!("\n- {name}")).collect();
        let cleaning = if settings.clean { ", after cleaning destination path(s)" } else { "" };
        Ok(match misfits {
            [_, ..] if settings.clean => format!(
                "{problem} Since the 'clean' option is enabled, the destination paths would be cleared and the \
                 archive would be extracted.\n{paths}"
            ),
            [_, ..] if settings.clean_parent => format!(
                "{problem} Since the 'clean_parent' option is enabled, the destination parent directory would be \
                 removed first and then re-created and the archive would be extracted"
            ),
            [_, ..] if !settings.force => bail!(
                Execution,
                "{problem} To proceed with extraction, set 'force' to True. Note that this will remove these \
                 paths before extracting.\n{paths}"
            ),
            _ => {
                format!("Archive {} would be extracted to {name}{cleaning}{}", source.redacted(), self.reason)
            }
        })
    }

    fn choose_removals(&self, misfits: &[String]) -> Vec<String> {
        let Request { name, settings, .. } = &self.request;
        if settings.clean_parent {
            return vec![name.clone()];
        }
        let mut names = misfits.to_vec();
        if settings.clean {
            let roots =
                self.listing.names().filter_map(|name| name.split_inclusive('/').find(|part| *part != "./"));
            names = BTreeSet::from_iter(roots).into_iter().map(Into::into).collect();
            names.sort_by_key(|name| !name.ends_with('/'));
        }
        let mut removals: Vec<_> = names.iter().map(|relative| path::join(name, relative)).collect();
        // What lies below a link that is to go may be outside the destination.
        let all: HashSet<_> = removals.iter().map(PathBuf::from).collect();
        removals.retain(|removal| !Path::new(removal).ancestors().skip(1).any(|above| all.contains(above)));
        removals
    }

    fn check_safety(&self, entries: &[Entry]) -> Result<()> {
        let request = &self.request;
        request.verify_hash(&Content::file(&self.archive.path))?;
        let removals: Vec<_> = self.removals.iter().map(PathBuf::from).collect();
        if let Some(removal) = removals.iter().find(|removal| self.archive.path.starts_with(removal)) {
            bail!(Execution, "Refusing to remove {}, which holds the archive itself", removal.display());
        }
        match entries.iter().find(|entry| entry.kind == Kind::Special) {
            Some(entry) if !request.settings.uses_tool(request.format) => Err(unpack::special_file(entry)),
            _ if entries.is_empty() => {
                bail!(Execution, "No files were extracted from {}", request.source.redacted())
            }
            _ => {
                let chowned = request.settings.enforce_ownership_on.as_deref().map(path::normalize);
                confinement::check(entries, self.destination(), &removals, chowned.as_deref().map(Path::new))
            }
        }
    }

    fn expected(&self, entries: &[Entry]) -> Vec<Expected> {
        let paths = entries.iter().map(|entry| (self.destination().join(&entry.path), &entry.kind));
        let (mut files, mut directories) = (Vec::new(), BTreeSet::new());
        for (path, kind) in paths {
            let folders = path.ancestors().skip(usize::from(*kind != Kind::Directory));
            folders.take_while(|folder| directories.insert(folder.to_path_buf())).for_each(drop);
            files.extend((*kind != Kind::Directory).then_some(Expected::File(path)));
        }
        directories.into_iter().map(Expected::Directory).chain(files).collect()
    }

    /// Everything is there, but owners or the record may need attention.
    fn plan_upkeep(self, view: &View) -> Result<Plan> {
        let preview = if !self.misowned(view)?.is_empty() {
            Outcome::pending(format!(
                "{PRESENT}. Ownership would be updated on one or more files/directories."
            ))
            .with_changes(dict! { "updated ownership" => true })
        } else if self.record.is_some() {
            Outcome::succeeded(PRESENT)
        } else {
            return Ok(Plan::satisfied(PRESENT));
        };
        Ok(Plan::change(preview, move |context| Ok(self.finish(context, Outcome::succeeded(PRESENT)))))
    }

    fn misowned(&self, view: &View) -> Result<Vec<PathBuf>> {
        let (permissions, listing) = (&self.request.permissions, &self.listing);
        if !permissions.owner.user.is_given() && !permissions.owner.group.is_given() {
            return Ok(Vec::new());
        }
        let roots = match &self.request.settings.enforce_ownership_on {
            Some(path) => vec![path.clone()],
            None => [listing.top_level_directories(), top_level(&listing.files), top_level(&listing.links)]
                .concat(),
        };
        let differs = |found: &Metadata| !permissions.drift(Access::of(found)).is_empty();
        let mut paths = Vec::new();
        for root in roots {
            let root: PathBuf = self.destination().join(root).components().collect();
            let Some(found) = metadata(&root, Links::Keep)? else {
                if self.request.settings.if_missing.is_some() {
                    continue;
                }
                let sentence =
                    "While trying to enforce user/group ownership, the following paths were missing";
                bail!(Execution, "{sentence}:\n\n- {}", root.display());
            };
            let below = if found.is_dir() { walk(view, &root, None, Links::Keep)? } else { Vec::new() };
            paths.extend(differs(&found).then_some(root));
            paths.extend(below.into_iter().filter(|entry| differs(&entry.metadata)).map(|entry| entry.path));
        }
        Ok(paths)
    }

    fn extract(self, context: &Context) -> Result<Outcome> {
        let (writer, changes, Request { name, settings, .. }) =
            (context.writer(), Dict::new(), &self.request);
        let user = self.request.permissions.access()?.user;
        let mut removed = Vec::new();
        for path in &self.removals {
            removed.extend(writer.remove(path)?.then(|| path.clone()));
        }
        match removed[..] {
            [] => {}
            _ if settings.clean_parent => {
                changes.insert("removed", format!("Directory {name} was removed prior to the extraction"));
            }
            _ => changes.insert("removed", removed),
        }
        if !self.destination().is_dir() {
            writer.create_directory(name, Access { user, ..Access::KEEP })?;
            changes.insert("directories_created", list![name]);
        }
        match self.unpack(context) {
            Ok(names) => changes.insert("extracted_files", names),
            Err(error) => return Ok(failure(error).with_changes(changes)),
        }
        let trimmed =
            settings.trim_output.0.map(|count| format!(". Output was trimmed to {count} number of lines"));
        let (shown, trimmed) = (self.request.source.redacted(), trimmed.unwrap_or_default());
        let outcome = Outcome::succeeded(format!("{shown} extracted to {name}{}{trimmed}", self.reason));
        Ok(self.finish(context, outcome.with_changes(changes)))
    }

    fn unpack(&self, context: &Context) -> Result<Vec<String>> {
        let (settings, format, destination) =
            (&self.request.settings, self.request.format, self.destination());
        let names = if settings.uses_tool(format) {
            let command = if format == Format::Tar { unpack::tar_command } else { unpack::unzip_command };
            let options = settings.options.as_deref().unwrap_or_default();
            unpack::lines_of(context, &command(context, &self.archive.path, destination, options)?)?
        } else {
            let keeps_modes = settings.extract_perms || format != Format::Zip;
            Unpacker { destination, keeps_modes, excludes: &[] }.unpack(context, &self.archive)?
        };
        let trim = settings.trim_output;
        Ok(if format == Format::Tar { trim.cut(names) } else { trim.cut_with_note(names) })
    }

    /// Sets the owners and writes the record.
    fn finish(&self, context: &Context, outcome: Outcome) -> Outcome {
        let finish = || -> Result<()> {
            let access = self.request.permissions.access()?;
            for path in self.misowned(context)? {
                context.writer().set_access(path, access, Links::Keep)?;
                outcome.changes.insert("updated ownership", true);
            }
            self.record.as_ref().map_or(Ok(()), |record| record.keep(context))
        };
        match finish() {
            Ok(()) => outcome,
            Err(error) => {
                Outcome::failed(format!("{}\n\n{error}", outcome.comment)).with_changes(outcome.changes)
            }
        }
    }
}

fn stripped_components(request: &Request) -> Result<usize> {
    let Some(options) = request.settings.options.as_ref().filter(|_| request.format == Format::Tar) else {
        return Ok(0);
    };
    let found = Regex::new(r#"--strip[a-z-]*(?:\s+|=)["']?(\d+)"#, Flags::NONE)?.search(options)?;
    Ok(found.and_then(|found| found.group(1)?.parse().ok()).unwrap_or(0))
}
