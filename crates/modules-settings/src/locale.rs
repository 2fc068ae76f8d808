//! The `locale` functions and states.

use std::path::Path;

use brine_runtime::prelude::*;
use brine_toolkit::arguments::{grain, warn_of_unused};
use brine_toolkit::tool;

use crate::line_file::LineFile;
use crate::words::operand;

pub static FUNCTIONS: Module =
    Module::new("locale", &[&LIST_AVAIL, &GET_LOCALE, &SET_LOCALE, &AVAIL, &GEN_LOCALE]);
pub static STATES: Module = Module::new("locale", &[&SYSTEM, &PRESENT]).failing_plainly();

const SUPPORTED: &str = "/usr/share/i18n/SUPPORTED";
const SYSTEMD_FILE: &str = "/etc/locale.conf";

/// `language_TERRITORY.codeset@modifier charmap`.
struct Name<'a> {
    base: &'a str,
    codeset: &'a str,
    modifier: &'a str,
    charmap: &'a str,
}

impl<'a> Name<'a> {
    fn parse(text: &'a str) -> Self {
        let split = |text: &'a str, separator| text.split_once(separator).unwrap_or((text, ""));
        let (rest, charmap) = split(text, ' ');
        let (rest, modifier) = split(rest, '@');
        let (base, codeset) = split(rest, '.');
        Self { base, codeset, modifier, charmap }
    }

    /// As `locale -a` spells it.
    fn normalized(&self) -> String {
        let (language, territory) = self.base.split_once('_').unwrap_or((self.base, ""));
        let (territory, codeset) = (territory.to_uppercase(), self.codeset.to_lowercase().replace('-', ""));
        let parts = [("", language), ("_", &territory), (".", &codeset), ("@", self.modifier)];
        parts.iter().filter(|(_, part)| !part.is_empty()).flat_map(|&(mark, part)| [mark, part]).collect()
    }
}

/// The file and the variable that hold the locale where systemd does not.
fn storage(view: &View) -> (&'static str, &'static str) {
    match &*grain(view, "os_family") {
        "Debian" => ("/etc/default/locale", "LANG"),
        "Suse" => ("/etc/sysconfig/language", "RC_LANG"),
        "RedHat" if !Path::new(SYSTEMD_FILE).exists() => ("/etc/sysconfig/i18n", "LANG"),
        "Gentoo" => ("/etc/env.d/02locale", "LANG"),
        _ => (SYSTEMD_FILE, "LANG"),
    }
}

/// The `NAME=value` words of the system locale, if systemd answers.
fn systemd_settings(view: &View) -> Result<Option<Vec<String>>> {
    let Some(command) = tool::systemd_is_running().then(|| tool::command(view, "localectl").ok()).flatten()
    else {
        return Ok(None);
    };
    let output = view.host().probe(&command.arg("status"))?;
    let is_setting =
        |word: &&str| word.contains('=') && (word.starts_with("LANG") || word.starts_with("LC_"));
    Ok(output
        .succeeded()
        .then(|| output.stdout_text().split_whitespace().filter(is_setting).map(Into::into).collect()))
}

/// Lists the locales that are ready for use.
///
///     salt '*' locale.list_avail
#[function]
fn list_avail(view: &View) -> Result<Vec<String>> {
    let listing = view.host().probe(&tool::command(view, "locale")?.arg("-a"))?.stdout_text();
    Ok(listing.lines().map(Into::into).collect())
}

/// Says whether a locale is ready for use, however its codeset is spelled.
///
///     salt '*' locale.avail en_US.UTF-8
#[function]
fn avail(view: &View, locale: &str) -> Result<bool> {
    let wanted = Name::parse(locale).normalized();
    Ok(list_avail(view)?.iter().any(|ready| Name::parse(ready).normalized() == wanted))
}

/// Returns the machine's `LANG`.
///
///     salt '*' locale.get_locale
#[function]
fn get_locale(view: &View) -> Result<String> {
    if let Some(settings) = systemd_settings(view)? {
        return Ok(settings
            .iter()
            .find_map(|setting| setting.strip_prefix("LANG="))
            .unwrap_or_default()
            .into());
    }
    let (path, variable) = storage(view);
    Ok(LineFile::read(path)?.variable(variable).unwrap_or_default().into())
}

/// Sets the machine's `LANG`.
///
///     salt '*' locale.set_locale en_US.UTF-8
#[function]
fn set_locale(context: &Context, locale: &str) -> Result<bool> {
    // Shells read these files.
    if !locale.chars().all(|character| character.is_ascii_alphanumeric() || "_.@-+ ".contains(character)) {
        bail!(Invocation, "{:?} is not the name of a locale", Value::from(locale));
    }
    if let Some(mut settings) = systemd_settings(context)? {
        settings.retain(|setting| !setting.starts_with("LANG="));
        let command = tool::command(context, "localectl")?.arg("set-locale").arg(format!("LANG={locale}"));
        // Debian 13 bars localectl from writing.
        if context.writer().run(&command.args(settings))?.succeeded() {
            return Ok(true);
        }
    }
    let (path, variable) = storage(context);
    let mut file = LineFile::read(path)?;
    file.set_variable(variable, &format!("\"{locale}\""));
    file.save(context).map(|()| true)
}

/// Lists a locale for `locale-gen`, and returns the command that builds it, or why there is none.
fn prepare(context: &Context, locale: &str) -> Result<Result<Vec<String>, String>> {
    let (name, family) = (Name::parse(operand(locale)?), grain(context, "os_family"));
    let is_ubuntu = &*grain(context, "os") == "Ubuntu";
    let entry = if name.charmap.is_empty() { format!("{locale} {}", name.codeset) } else { locale.into() };
    let entry = entry.trim_end();
    let sources = if &*family == "Suse" { "/usr/share/locale" } else { "/usr/share/i18n/locales" };
    let (catalog, is_known) = if matches!(&*family, "Debian" | "Gentoo") && !is_ubuntu {
        (SUPPORTED, LineFile::read(SUPPORTED)?.lines.iter().any(|line| line == entry))
    } else {
        (
            sources,
            !name.base.is_empty() && !name.base.contains('/') && Path::new(sources).join(name.base).exists(),
        )
    };
    if !is_known {
        return Ok(Err(format!("The provided locale \"{entry}\" is not found in {catalog}")));
    }
    let mut list = LineFile::read("/etc/locale.gen")?;
    if list.exists && entry.contains(' ') && !list.lines.iter().any(|line| line.trim() == entry) {
        list.replace_or_add(|line| line.trim_start_matches(['#', ' ', '\t']).trim_end() == entry, entry);
        list.save(context)?;
    }
    let (normalized, target) = (name.normalized(), format!("{}.{}", name.base, name.codeset));
    let words = match context.host().which("locale-gen") {
        Some(_) if &*family == "Gentoo" => vec!["locale-gen", "--generate", entry],
        Some(_) => vec!["locale-gen", if is_ubuntu { &normalized } else { entry }],
        None if context.host().which("localedef").is_some() => {
            vec!["localedef", "--force", "-i", name.base, "-f", name.codeset, &target]
        }
        None => bail!(Execution, "Command \"locale-gen\" or \"localedef\" was not found on this system."),
    };
    Ok(Ok(words.into_iter().map(Into::into).collect()))
}

/// Builds a locale, and returns the cause if that fails.
fn generate(context: &Context, locale: &str) -> Result<Option<String>> {
    let words = match prepare(context, locale)? {
        Ok(words) => words,
        Err(cause) => return Ok(Some(cause)),
    };
    let program = words.first().map_or("", String::as_str);
    let output = context.writer().run(&tool::command(context, program)?.args(words.iter().skip(1)))?;
    Ok((!output.succeeded()).then(|| tool::complaint(&output)))
}

/// Builds a locale and says whether that worked. `verbose=True` returns what `cmd.run_all` does.
///
///     salt '*' locale.gen_locale 'en_IE.UTF-8 UTF-8'
#[function]
fn gen_locale(context: &Context, locale: &str, kwargs: Keywords) -> Result<Value> {
    let is_verbose = kwargs.0.remove("verbose").is_some_and(|verbose| verbose.is_true());
    warn_of_unused(context, &kwargs);
    if is_verbose && let Ok(words) = prepare(context, locale)? {
        return context.call("cmd.run_all", args![words; "python_shell" => false]);
    }
    Ok(generate(context, locale)?.inspect(|cause| log::error!("{cause}")).is_none().into())
}

/// Keeps the machine's `LANG` at `name`.
///
///     en_US.UTF-8:
///       locale.system
#[state]
fn system(view: &View, name: String) -> Result<Plan> {
    let failed = |error: Error| {
        error.reword(ErrorKind::Execution, |cause| format!("Failed to set system locale: {cause}"))
    };
    if get_locale(view).map_err(failed)? == name {
        return Ok(Plan::satisfied(format!("System locale {name} already set")));
    }
    Ok(Plan::change(Outcome::pending(format!("System locale {name} needs to be set")), move |context| {
        set_locale(context, &name).map_err(failed)?;
        Ok(Outcome::succeeded(format!("Set system locale {name}")).with_changes(dict! { "locale" => name }))
    }))
}

/// Builds the locale `name` if the machine lacks it. A character map may follow the name, after a space.
///
///     en_US.UTF-8:
///       locale.present
#[state]
fn present(view: &View, name: String) -> Result<Plan> {
    if avail(view, &name)? {
        return Ok(Plan::satisfied(format!("Locale {name} is already present")));
    }
    Ok(Plan::change(Outcome::pending(format!("Locale {name} needs to be generated")), move |context| {
        if let Some(cause) = generate(context, &name)? {
            return Err(Error::new(ErrorKind::Execution, format!("Failed to generate locale {name}"))
                .with_hint(cause));
        }
        Ok(Outcome::succeeded(format!("Generated locale {name}")).with_changes(dict! { "locale" => name }))
    }))
}
