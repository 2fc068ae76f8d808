//! Reading a configuration file and those that it includes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use brine_host::expand_home;
use brine_text::glob;
use brine_value::{Dict, Error, ErrorKind, FromValue, Place, Result, Str, Value, bail, merge};
use brine_yaml::Marks;

use crate::{notices, sdb};

const SYSTEM_DIRECTORY: &str = "/etc/salt";
const MAX_FILES: usize = 10_000;

/// Where to look when the command line names no directory.
pub fn default_directory() -> PathBuf {
    variable("SALT_CONFIG_DIR").unwrap_or_else(|| SYSTEM_DIRECTORY.into())
}

pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(crate) struct Loaded {
    pub settings: Dict,
    pub places: BTreeMap<Str, Place>,
    pub directory: PathBuf,
}

/// Later sources replace whole settings: the main file, then `default_include`, then `include`.
/// A proxy's `id` names a folder beside the files of `default_include`, which is read after them.
pub(crate) fn load(name: &str, directory: &Path, id: Option<&str>) -> Result<Loaded> {
    load_with(Reader::default(), name, directory, id)
}

pub(crate) fn load_readable(name: &str, directory: &Path) -> Result<Loaded> {
    load_with(Reader { skips_forbidden: true, ..Reader::default() }, name, directory, None)
}

fn load_with(mut reader: Reader, name: &str, directory: &Path, id: Option<&str>) -> Result<Loaded> {
    let file = main_file(name, directory);
    let settings = Dict::new();
    if file.exists() {
        settings.update(&reader.read(&file)?);
        settings.insert("conf_file", &*file);
    }
    let default_include = settings.get("default_include");
    let default_include = default_include.unwrap_or_else(|| format!("{name}.d/*.conf").into());
    let include = settings.get("include").unwrap_or_default();
    settings.update(&reader.read_all(&default_include, &file, Missing::IsUsual)?);
    if let (Some(id), Some(pattern)) = (id, default_include.as_str().map(Path::new)) {
        let own = pattern.with_file_name(id).join(pattern.file_name().unwrap_or_default());
        settings.update(&reader.read_all(&Value::from(&*own), &file, Missing::IsUsual)?);
    }
    settings.update(&reader.read_all(&include, &file, Missing::IsReported)?);
    resolve_addresses(&settings, &reader.places)?;
    Ok(Loaded { settings, places: reader.places, directory: file.parent().unwrap_or(directory).to_owned() })
}

/// A setting that is an `sdb://` address has its type checked only once it has its value.
fn resolve_addresses(settings: &Dict, places: &BTreeMap<Str, Place>) -> Result<()> {
    let mut addressed = settings.pairs();
    addressed.retain(|(_, value)| sdb::address(value).is_some());
    sdb::resolve_all(settings)?;
    addressed.iter().try_for_each(|(name, _)| {
        notices::check_type(&name.to_str(), &settings.get(name).unwrap_or_default()).map_err(|mut error| {
            error.places_mut().extend(places.get(&name.to_str()).cloned());
            error
        })
    })
}

fn main_file(name: &str, directory: &Path) -> PathBuf {
    let named = variable(&format!("SALT_{}_CONFIG", name.to_uppercase()));
    named
        .filter(|file| directory == Path::new(SYSTEM_DIRECTORY) && file.is_file())
        .unwrap_or_else(|| directory.join(name))
}

#[derive(PartialEq)]
enum Missing {
    IsUsual,
    IsReported,
}

#[derive(Default)]
struct Reader {
    places: BTreeMap<Str, Place>,
    /// The chain of includes that leads to the file at hand.
    open: Vec<PathBuf>,
    files_read: usize,
    skips_forbidden: bool,
}

impl Reader {
    fn read(&mut self, file: &Path) -> Result<Dict> {
        self.files_read += 1;
        if self.files_read > MAX_FILES {
            bail!(Limit, "The configuration includes more than {MAX_FILES} files");
        }
        let (settings, marks) = match read_marked(file) {
            Err(error) if self.skips_forbidden && is_forbidden(&error) => return Ok(Dict::new()),
            read => read?,
        };
        let file: Str = file.to_string_lossy().into();
        for (index, (name, value)) in settings.pairs().into_iter().enumerate() {
            let name = name.to_str();
            let place = Place::new(file.clone(), marks.line(settings.id(), index).unwrap_or(1));
            if sdb::address(&value).is_none() {
                notices::check_type(&name, &value).map_err(|error| error.at(place.clone()))?;
            }
            self.places.insert(name, place);
        }
        Ok(settings)
    }

    /// The files that `patterns` match, merged at every level, lists included.
    fn read_all(&mut self, patterns: &Value, includer: &Path, missing: Missing) -> Result<Dict> {
        let merged = Dict::new();
        if !patterns.is_true() {
            return Ok(merged);
        }
        let invalid =
            |cause: &str| parse_error(includer, &format!("'include' is not a list of paths: {cause}"));
        let patterns = Vec::<Str>::from_value(patterns.clone());
        for pattern in patterns.map_err(|error| error.reword(ErrorKind::Config, invalid))? {
            let pattern = includer.with_file_name("").join(expand_home(&pattern));
            let mut files = glob::expand(&pattern);
            if files.is_empty() && missing == Missing::IsReported {
                log::warn!(
                    "Warning parsing configuration file: \"include\" path/glob '{}' matches no files",
                    pattern.display()
                );
            }
            files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            for file in files {
                merge::update(&merged, &self.read_included(&file)?, true);
            }
        }
        Ok(merged)
    }

    fn read_included(&mut self, file: &Path) -> Result<Dict> {
        let settings = self.read(file)?;
        let Some(include) = settings.get("include") else { return Ok(settings) };
        let identity = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
        if self.open.contains(&identity) {
            bail!(Config, "{}", parse_error(file, "the file includes itself"));
        }
        self.open.push(identity);
        settings.update(&self.read_all(&include, file, Missing::IsReported)?);
        self.open.pop();
        Ok(settings)
    }
}

fn is_forbidden(error: &Error) -> bool {
    error
        .os_number()
        .is_some_and(|it| io::Error::from_raw_os_error(it).kind() == io::ErrorKind::PermissionDenied)
}

/// A YAML file that holds one mapping, or nothing.
pub fn read_mapping(file: &Path) -> Result<Dict> {
    read_marked(file).map(|(mapping, _)| mapping)
}

fn read_marked(file: &Path) -> Result<(Dict, Marks)> {
    let failed = |error: Error| error.reword(ErrorKind::Config, |cause| parse_error(file, cause));
    let bytes =
        brine_host::read_regular(file).map_err(|error| error.reword(ErrorKind::Config, str::to_owned))?;
    let text = String::from_utf8(bytes)
        .map_err(|cause| failed(Error::new(ErrorKind::Config, format!("it is not UTF-8 text ({cause})"))))?;
    let (document, marks) = brine_yaml::load_marked(&text).map_err(|mut error| {
        // The line is not quoted: it may hold a password, and the message goes to logs.
        error
            .places_mut()
            .iter_mut()
            .for_each(|place| *place = Place::new(file.to_string_lossy(), place.line));
        failed(error)
    })?;
    match document {
        Value::Dict(mapping) => Ok((mapping, marks)),
        empty if !empty.is_true() => Ok((Dict::new(), marks)),
        other => {
            let cause = format!("conf should be a document, not <class '{}'>.", other.type_name());
            Err(failed(Error::new(ErrorKind::Config, cause)).with_hint("write settings as 'name: value'"))
        }
    }
}

fn parse_error(file: &Path, cause: &str) -> String {
    format!("Error parsing configuration file: {} - {cause}", file.display())
}
