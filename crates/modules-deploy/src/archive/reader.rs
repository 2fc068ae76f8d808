//! Reading the entries of an archive, whatever its format.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use brine_host::{Access, Command, open_regular};
use brine_runtime::prelude::*;
use brine_text::shell;
use brine_toolkit::tool;
use tar::EntryType;

const MAX_ENTRIES: usize = 5_000_000;
const MAX_NAME_BYTES: usize = 4096;
/// Of all the names and link targets, which are held together.
const MAX_LISTING_BYTES: usize = 1 << 30;
/// What stands before an entry's contents in a tar, which the library reads whole.
const MAX_HEADER_BYTES: u64 = 16 << 20;
const MAX_DICTIONARY_KIB: u32 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Rar,
    Tar,
    Zip,
}

impl Format {
    /// The name of the format that a file's name suggests.
    pub fn guess(name: &str) -> Option<&'static str> {
        let name = name.to_lowercase();
        match name.rsplit_once('.')? {
            (_, "tar" | "tgz" | "tbz2" | "tbz" | "txz" | "tlz") => Some("tar"),
            (stem, "gz" | "bz2" | "xz" | "lzma") if stem.ends_with(".tar") => Some("tar"),
            (_, "zip") => Some("zip"),
            (_, "rar") => Some("rar"),
            _ => None,
        }
    }

    pub fn from_name(name: &str) -> Result<Self> {
        match name {
            "rar" => Ok(Self::Rar),
            "tar" => Ok(Self::Tar),
            "zip" => Ok(Self::Zip),
            _ => bail!(Execution, "Unsupported archive format '{name}'"),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Rar => "rar",
            Self::Tar => "tar",
            Self::Zip => "zip",
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Directory,
    File,
    Symlink(PathBuf),
    /// Another name of an earlier entry.
    HardLink(PathBuf),
    /// A device or a FIFO.
    Special,
}

#[derive(Clone)]
pub struct Entry {
    pub path: PathBuf,
    pub kind: Kind,
    pub access: Access,
    /// In seconds since the epoch.
    pub modified: Option<i64>,
}

impl Entry {
    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

type Visitor<'a> = &'a mut dyn FnMut(Entry, &mut dyn Read) -> Result<()>;

#[derive(Clone)]
pub struct Archive {
    pub path: PathBuf,
    pub format: Format,
    pub password: Option<String>,
    /// A command that writes the plain tar, for other kinds of compression.
    pub decompressor: Option<String>,
}

impl Archive {
    pub fn entries(&self, view: &View) -> Result<Vec<Entry>> {
        let (mut entries, mut bytes, path) = (Vec::new(), 0, self.path.display());
        self.visit(view, false, &mut |entry, _| {
            let name = entry.path.as_os_str().len();
            let target = match &entry.kind {
                Kind::Symlink(target) | Kind::HardLink(target) => target.as_os_str().len(),
                _ => 0,
            };
            if entries.len() >= MAX_ENTRIES || name.max(target) > MAX_NAME_BYTES {
                bail!(Limit, "{path} has over {MAX_ENTRIES} entries, or a name over {MAX_NAME_BYTES} bytes");
            }
            bytes += name + target;
            if bytes > MAX_LISTING_BYTES {
                bail!(Limit, "{path} has over {} GiB of names", MAX_LISTING_BYTES >> 30);
            }
            entries.push(entry);
            Ok(())
        })?;
        Ok(entries)
    }

    /// Passes each entry on in order. Without `with_contents`, what can be read of it means nothing.
    pub fn visit(&self, view: &View, with_contents: bool, visitor: Visitor) -> Result<()> {
        let visitor = &mut |entry, contents: &mut dyn Read| {
            view.job().cancel.check()?;
            visitor(entry, contents)
        };
        match self.format {
            Format::Rar => self.visit_tar(view, self.converted(view)?, visitor),
            Format::Tar => self.visit_tar(view, self.decompressed(view)?, visitor),
            Format::Zip => self.visit_zip(with_contents, visitor),
        }
    }

    pub fn is_encrypted(&self) -> Result<bool> {
        if self.format != Format::Zip {
            return Ok(false);
        }
        let zip = self.open_zip()?;
        Ok((0..zip.len()).any(|index| zip.by_index_data(index).is_ok_and(|entry| entry.encrypted())))
    }

    fn unreadable(&self, cause: impl ToString) -> Error {
        let message = match self.format {
            Format::Rar | Format::Tar => format!("Unable to list contents of {}", self.path.display()),
            Format::Zip => format!("Exception encountered unpacking zipfile {}", self.path.display()),
        };
        // The cause may quote the damaged bytes.
        Error::new(ErrorKind::Execution, format!("{message}: {}", cause.to_string().escape_debug()))
    }

    fn decompressed(&self, view: &View) -> Result<Box<dyn Read>> {
        let mut file = BufReader::with_capacity(64 << 10, open_regular(&self.path)?.0);
        Ok(match (file.fill_buf().map_err(|error| self.unreadable(error))?, &self.decompressor) {
            (start, _) if start.get(257..262) == Some(&b"ustar"[..]) => Box::new(file),
            ([0x1f, 0x8b, ..], _) => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
            ([b'B', b'Z', b'h', ..], _) => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
            ([0xfd, b'7', b'z', b'X', b'Z', ..], _) => {
                Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, MAX_DICTIONARY_KIB))
            }
            ([0x5d, 0, 0, ..], _) => {
                let reader = lzma_rust2::LzmaReader::new_mem_limit(file, MAX_DICTIONARY_KIB, None);
                Box::new(reader.map_err(|error| self.unreadable(error))?)
            }
            (_, None) => Box::new(file),
            (_, Some(line)) => {
                let mut words = shell::split(line)?.into_iter();
                let command = Command::new(words.next().unwrap_or_default()).args(words).arg(&self.path);
                self.output_of(view, &command)?
            }
        })
    }

    /// A rar archive as a tar, so that its entries are checked and written as any others are.
    fn converted(&self, view: &View) -> Result<Box<dyn Read>> {
        let hint = "rar archives need it: install libarchive-tools or bsdtar";
        let bsdtar = tool::command(view, "bsdtar").map_err(|error| error.with_hint(hint))?;
        let mut source = OsString::from("@");
        source.push(std::path::absolute(&self.path).map_err(|error| self.unreadable(error))?);
        // `-P` leaves names as they are, so that one that escapes is refused and not quietly changed.
        self.output_of(view, &bsdtar.env("LC_ALL", "C.UTF-8").args(["-cPf", "-"]).arg(source))
    }

    fn output_of(&self, view: &View, command: &Command) -> Result<Box<dyn Read>> {
        let output = view.host().probe(command)?;
        if !output.succeeded() {
            bail!(Execution, "Failed to decompress {}: {}", self.path.display(), tool::complaint(&output));
        }
        Ok(Box::new(Cursor::new(output.stdout)))
    }

    fn visit_tar(&self, view: &View, plain: Box<dyn Read>, visitor: Visitor) -> Result<()> {
        let hint = "for compression other than gzip, bzip2 or xz, set list_options";
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::QuotaExceeded => self.unreadable(error),
            _ => self.unreadable(error).with_hint(hint),
        };
        let left = Cell::new(MAX_HEADER_BYTES);
        let mut tar = tar::Archive::new(Rationed { plain, left: &left });
        for member in tar.entries().map_err(failed)? {
            let mut member = member.map_err(failed)?;
            left.set(stored_size(&mut member).saturating_add(MAX_HEADER_BYTES));
            if let Some(entry) = tar_entry(view, &member) {
                visitor(entry, &mut member)?;
            }
        }
        Ok(())
    }

    fn open_zip(&self) -> Result<zip::ZipArchive<BufReader<File>>> {
        zip::ZipArchive::new(BufReader::new(open_regular(&self.path)?.0)).map_err(|error| {
            let message = format!("{} is not a ZIP file", self.path.display());
            Error::new(ErrorKind::Execution, message).with_hint(error.to_string())
        })
    }

    fn visit_zip(&self, with_contents: bool, visitor: Visitor) -> Result<()> {
        let mut zip = self.open_zip()?;
        for index in 0..zip.len() {
            let header = zip.by_index_data(index).map_err(|error| self.unreadable(error))?;
            let (mode, is_symlink) = (header.external_attributes() >> 16, header.is_symlink());
            let name: String = match str::from_utf8(header.name_raw()) {
                Ok(name) => name.into(),
                Err(_) => header.name().map_err(|error| self.unreadable(error))?.into(),
            };
            let mut entry = Entry {
                path: name.as_str().into(),
                kind: if name.ends_with('/') { Kind::Directory } else { Kind::File },
                access: if mode == 0 { Access::KEEP } else { Access::mode(mode & 0o7777) },
                modified: None,
            };
            let password = self.password.as_deref().filter(|_| header.encrypted());
            let member = match password {
                // Trying the password while listing finds a wrong one before anything is written.
                Some(password) => zip.by_index_decrypt(index, password.as_bytes()),
                None if with_contents || is_symlink => zip.by_index(index),
                None => zip.by_index_raw(index),
            };
            let mut member = member.map_err(|error| self.unreadable(error))?;
            if is_symlink {
                let mut target = Vec::new();
                let read = member.by_ref().take(MAX_NAME_BYTES as u64).read_to_end(&mut target);
                read.map_err(|error| self.unreadable(error))?;
                entry.kind = Kind::Symlink(to_path(&target));
            }
            visitor(entry, &mut member)?;
        }
        Ok(())
    }
}

/// A tar that may be read only as far as the end of the next header.
struct Rationed<'a> {
    plain: Box<dyn Read>,
    left: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.plain.read(buffer)?;
        let cause = || format!("a header is larger than {} MiB", MAX_HEADER_BYTES >> 20);
        let left = self.left.get().checked_sub(count as u64);
        self.left.set(left.ok_or_else(|| io::Error::new(io::ErrorKind::QuotaExceeded, cause()))?);
        Ok(count)
    }
}

/// The size of a sparse entry counts its holes, which the tar does not hold. No tar gives one a pax
/// record, which could overrule its header.
fn stored_size(member: &mut tar::Entry<Rationed>) -> u64 {
    match member.header().entry_type() {
        EntryType::GNUSparse if !matches!(member.pax_extensions(), Ok(None)) => 0,
        EntryType::GNUSparse => member.header().entry_size().unwrap_or(0),
        _ => member.size(),
    }
}

fn to_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// `None` for a record that only describes the archive.
fn tar_entry(view: &View, member: &tar::Entry<Rationed>) -> Option<Entry> {
    let (header, name) = (member.header(), member.path_bytes());
    let target = || to_path(&member.link_name_bytes().unwrap_or_default());
    let kind = match header.entry_type() {
        EntryType::XGlobalHeader => return None,
        EntryType::Directory => Kind::Directory,
        EntryType::Symlink => Kind::Symlink(target()),
        EntryType::Link => Kind::HardLink(target()),
        EntryType::Char | EntryType::Block | EntryType::Fifo => Kind::Special,
        _ if name.ends_with(b"/") => Kind::Directory,
        _ => Kind::File,
    };
    let accounts = view.host().accounts();
    let user = header.username().ok().flatten().and_then(|name| Some(accounts.user_by_name(name)?.uid));
    let group = header.groupname().ok().flatten().and_then(|name| Some(accounts.group_by_name(name)?.gid));
    let access = Access {
        user: user.or_else(|| header.uid().ok()?.try_into().ok()),
        group: group.or_else(|| header.gid().ok()?.try_into().ok()),
        mode: header.mode().ok().map(|mode| mode & 0o7777),
    };
    let path = to_path(name.strip_suffix(b"/").filter(|name| !name.is_empty()).unwrap_or(&name));
    Some(Entry { path, kind, access, modified: header.mtime().ok().and_then(|time| time.try_into().ok()) })
}
