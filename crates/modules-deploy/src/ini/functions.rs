//! The `ini` functions.

use brine_runtime::prelude::*;

use super::file::{IniFile, partition};

pub static FUNCTIONS: Module =
    Module::new("ini", &[&GET_INI, &GET_OPTION, &GET_SECTION, &REMOVE_OPTION, &REMOVE_SECTION, &SET_OPTION]);

#[derive(Params)]
pub struct Dialect {
    #[default("=")]
    separator: String,
    encoding: Option<String>,
}

impl Dialect {
    pub fn open(&self, path: &str) -> Result<IniFile> {
        IniFile::open(path, &self.separator, self.encoding.as_deref())
    }
}

/// Returns all the sections and options of an INI file.
///
///     salt '*' ini.get_ini /etc/app.ini
#[function]
fn get_ini(file_name: &str, #[group] dialect: Dialect) -> Result<Dict> {
    let document = dialect.open(file_name)?.document;
    let all = document.options("");
    document.section_names().iter().for_each(|name| all.insert(name, document.options(name)));
    Ok(all)
}

/// Returns the options of one section.
///
///     salt '*' ini.get_section /etc/app.ini database
#[function]
fn get_section(file_name: &str, section: &str, #[group] dialect: Dialect) -> Result<Dict> {
    Ok(dialect.open(file_name)?.document.options(section))
}

/// Returns the value of one option. A `section` of `None` means those before the first header.
///
///     salt '*' ini.get_option /etc/app.ini database port
#[function]
fn get_option(
    file_name: &str,
    section: Option<&str>,
    option: &str,
    #[group] dialect: Dialect,
) -> Result<Option<String>> {
    Ok(dialect.open(file_name)?.document.get(section.unwrap_or_default(), option))
}

/// Sets options, adding the file and its sections as needed, and returns what changed.
///
///     salt '*' ini.set_option /etc/app.ini '{database: {port: 5432}}'
#[function]
fn set_option(
    context: &Context,
    file_name: &str,
    sections: Option<Dict>,
    #[group] dialect: Dialect,
    #[default(false)] no_spaces: bool,
) -> Result<Dict> {
    let (mut file, (loose, named)) = (dialect.open(file_name)?, partition(&sections.unwrap_or_default()));
    let changes = file.update("", &loose, !no_spaces)?;
    for (section, options) in named {
        let changed = file.update(&section, &options, !no_spaces)?;
        if !changed.is_empty() {
            changes.insert(section, changed);
        }
    }
    file.save(context).map(|()| changes)
}

/// Removes an option, and returns the value that it had.
///
///     salt '*' ini.remove_option /etc/app.ini database port
#[function]
fn remove_option(
    context: &Context,
    file_name: &str,
    section: Option<&str>,
    option: &str,
    #[group] dialect: Dialect,
) -> Result<Option<String>> {
    let mut file = dialect.open(file_name)?;
    let value = file.document.remove(section.unwrap_or_default(), option);
    file.save(context).map(|()| value)
}

/// Removes a section, and returns the options that it had.
///
///     salt '*' ini.remove_section /etc/app.ini database
#[function]
fn remove_section(
    context: &Context,
    file_name: &str,
    section: &str,
    #[group] dialect: Dialect,
) -> Result<Option<Dict>> {
    let mut file = dialect.open(file_name)?;
    let options = file.document.remove_section(section);
    file.save(context).map(|()| options)
}
