//! Passwords in a file: text with fields, or Apache's `htpasswd` or `htdigest`.

use brine_config::Config;
use brine_text::hash::Algorithm;
use brine_value::{Data, Result, bail};

use crate::{htpasswd, is_same, section};

/// The entries of `external_auth:file` whose names begin with `^`.
struct Options(Data);

impl Options {
    fn text(&self, name: &str) -> Option<String> {
        self.0.get(&format!("^{name}")).filter(|it| **it != Data::None).map(Data::to_string)
    }

    /// The index of a field, which the setting counts from 1.
    fn field(&self, name: &str, usual: usize) -> Result<usize> {
        match self.text(name).map_or(Ok(usual), |number| number.parse()) {
            Ok(number @ 1..) => Ok(number - 1),
            _ => bail!(Config, "external_auth:file:^{name} must be a number from 1"),
        }
    }
}

/// The file is read for each login, so an edit counts at once.
pub(crate) fn check(config: &Config, user: &str, password: &str) -> Result<bool> {
    let options = Options(section(config, "file").unwrap_or_default());
    let Some(path) = options.text("filename") else {
        bail!(Config, "An authentication file must be specified via external_auth:file:^filename");
    };
    let Ok(text) = String::from_utf8(brine_host::read_regular(&path)?) else {
        bail!(Config, "{path} is not UTF-8 text")
    };
    let mut lines =
        text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.starts_with('#'));
    match options.text("filetype").as_deref().unwrap_or("text") {
        "text" => check_text(&options, lines, user, password),
        "htpasswd" => {
            let entries: Vec<_> = lines.filter_map(|line| line.split_once(':')).collect();
            // For an unknown name it hashes all the same, so that the time does not tell which names exist.
            let Some(&(name, hash)) = entries.iter().find(|(name, _)| *name == user).or(entries.first())
            else {
                return Ok(false);
            };
            let outcome = htpasswd::verify(hash.split(':').next().unwrap_or_default(), password);
            if name == user { outcome } else { Ok(false) }
        }
        "htdigest" => {
            let Some(realm) = options.text("realm") else {
                bail!(Config, "A ^realm must be defined in external_auth:file for htdigest filetype");
            };
            let start = format!("{user}:{realm}:");
            let digest = Algorithm::Md5.hex(format!("{start}{password}"));
            Ok(lines
                .find_map(|line| line.strip_prefix(&start))
                .is_some_and(|it| is_same(it.as_bytes(), digest.as_bytes())))
        }
        other => bail!(Config, "The ^filetype '{other}' is not known: use text, htpasswd or htdigest"),
    }
}

fn check_text<'a>(
    options: &Options,
    mut lines: impl Iterator<Item = &'a str>,
    user: &str,
    password: &str,
) -> Result<bool> {
    let (name_field, password_field) =
        (options.field("username_field", 1)?, options.field("password_field", 2)?);
    let separator = options.text("field_separator").filter(|it| !it.is_empty()).unwrap_or_else(|| ":".into());
    let given = match options.text("hashtype").filter(|name| name != "plaintext") {
        None => password.to_owned(),
        Some(name) => match Algorithm::from_name(&name) {
            Some(algorithm) => algorithm.hex(password),
            None => bail!(Config, "The ^hashtype '{name}' is not known"),
        },
    };
    let own = lines.find(|line| line.split(&separator).nth(name_field) == Some(user));
    let known = own.and_then(|line| line.split(&separator).nth(password_field));
    Ok(known.is_some_and(|known| is_same(known.as_bytes(), given.as_bytes())))
}
