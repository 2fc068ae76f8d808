//! Reading and editing `authorized_keys` files.

pub mod functions;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use brine_host::{User, read_regular};
use brine_runtime::prelude::*;

use super::key_file::KeyFile;
use super::{decode_key, fingerprint};

const TYPE_PREFIXES: [&str; 5] = ["ssh-", "ecdsa-", "sk-ssh-", "sk-ecdsa-", "rsa-sha2-"];

#[derive(Clone, Debug, PartialEq, Params)]
pub struct Details {
    #[default("ssh-rsa")]
    enc: String,
    #[default("")]
    comment: Option<String>,
    pub options: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub key: String,
    pub details: Details,
}

/// The first word, which quotes may hold together, and the rest.
fn split_word(text: &str) -> (&str, &str) {
    let (mut quoted, mut escaped) = (false, false);
    let ends_word = |character: char| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\';
        character.is_whitespace() && !quoted
    };
    text.split_once(ends_word).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

impl Key {
    /// Reads `[OPTIONS] TYPE KEY [COMMENT]`.
    fn parse(line: &str) -> Option<Self> {
        let is_type = |word: &str| TYPE_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
        let (first, rest) = split_word(Some(line.trim()).filter(|line| !line.starts_with('#'))?);
        let (options, (enc, rest)) =
            if is_type(first) { (None, (first, rest)) } else { (Some(first), split_word(rest)) };
        let (key, comment) = split_word(rest);
        let options = options.map(|options| options.split(',').map(Into::into).collect());
        let details = Details { enc: enc.into(), comment: Some(comment.into()), options };
        (is_type(enc) && !key.is_empty()).then(|| Self { key: key.into(), details })
    }

    /// A state's name is a whole line, or a key with perhaps a comment. `given` fills in the rest.
    pub fn from_name(name: &str, given: &Details) -> Self {
        let Self { key, details } = Self::parse(name).unwrap_or_else(|| {
            let (key, comment) = split_word(name.trim());
            Self { key: key.into(), details: Details { comment: Some(comment.into()), ..given.clone() } }
        });
        let comment = details.comment.filter(|comment| !comment.is_empty()).or(given.comment.clone());
        Self {
            key,
            details: Details {
                enc: details.enc,
                comment,
                options: details.options.or(given.options.clone()),
            },
        }
    }

    pub fn is_valid(&self) -> bool {
        decode_key(&self.key).is_some()
    }

    fn line(&self) -> Result<String> {
        let Details { enc, comment, options } = &self.details;
        let enc = match enc.as_str() {
            "r" | "rsa" => "ssh-rsa",
            "d" | "dsa" | "dss" => "ssh-dss",
            "e" | "ecdsa" => "ecdsa-sha2-nistp256",
            "ed25519" => "ssh-ed25519",
            full if TYPE_PREFIXES.iter().any(|prefix| full.starts_with(prefix)) => full,
            _ => bail!(Execution, "Incorrect encryption key type '{enc}'."),
        };
        let options =
            options.as_ref().filter(|all| !all.is_empty()).map(|all| all.join(",") + " ").unwrap_or_default();
        let line = format!("{options}{enc} {} {}", self.key, comment.as_deref().unwrap_or_default().trim());
        if line.contains('\n') {
            bail!(Invocation, "The comment and options of a key cannot contain a line break");
        }
        Ok(line + "\n")
    }
}

fn valid_keys(lines: impl Iterator<Item = impl AsRef<str>>) -> Vec<Key> {
    lines.filter_map(|line| Key::parse(line.as_ref())).filter(Key::is_valid).collect()
}

/// The keys in a file that was fetched from `source`. `options` replace their own.
pub fn keys_from(source: &str, path: &str, options: Option<&Vec<String>>) -> Result<Vec<Key>> {
    let mut keys =
        valid_keys(String::from_utf8_lossy(&read_regular(path)?).trim_start_matches('\u{feff}').lines());
    if keys.is_empty() {
        bail!(Execution, "No keys detected in {source}. Is file properly formatted?");
    }
    if let Some(options) = options.filter(|options| !options.is_empty()) {
        keys.iter_mut().for_each(|key| key.details.options = Some(options.clone()));
    }
    Ok(keys)
}

/// Ordered by how much there is to do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Exists,
    Add,
    Update,
}

impl Standing {
    pub fn word(self) -> &'static str {
        ["exists", "add", "update"][self as usize]
    }
}

/// Where a user's keys are kept.
#[derive(Clone, Params)]
pub struct Location {
    #[default(".ssh/authorized_keys")]
    config: String,
    fingerprint_hash_type: Option<String>,
}

impl Location {
    /// Expands sshd's tokens.
    fn path(&self, user: &User) -> Result<PathBuf> {
        let (mut path, mut characters) = (String::new(), self.config.chars());
        while let Some(character) = characters.next() {
            match (character == '%').then(|| characters.next()) {
                None | Some(Some('%')) => path.push(character),
                Some(Some('u')) => path += &user.name,
                Some(Some('U')) => path += &user.uid.to_string(),
                Some(Some('h')) => path += &user.home,
                Some(Some(token)) => {
                    bail!(Execution, "AuthorizedKeysFile path: unknown token character \"%{token}\"")
                }
                Some(None) => {
                    bail!(Execution, "AuthorizedKeysFile path: Last character can't be escape character")
                }
            }
        }
        Ok(Path::new(&user.home).join(path))
    }

    /// `None` if there is no such user, or the file belongs in a home that is not there.
    fn open(&self, view: &View, user: &str) -> Result<Option<KeyFile>> {
        let Some(user) = view.host().accounts().user_by_name(user) else { return Ok(None) };
        let path = self.path(&user)?;
        let is_homeless = path.starts_with(&user.home) && !Path::new(&user.home).is_dir();
        (!is_homeless).then(|| KeyFile::read(&path, Some(user))).transpose()
    }

    pub fn keys(&self, view: &View, user: &str) -> Result<Vec<Key>> {
        Ok(self.open(view, user)?.map(|file| valid_keys(file.lines())).unwrap_or_default())
    }

    pub fn standings(&self, view: &View, user: &str, keys: &[Key]) -> Result<Vec<Standing>> {
        let current: HashMap<_, _> =
            self.keys(view, user)?.into_iter().map(|key| (key.key.clone(), key)).collect();
        let standing = |key: &Key| match (key.line()?, current.get(&key.key)) {
            (_, None) => Ok(Standing::Add),
            (line, Some(current)) => {
                Ok(if current.line()? == line { Standing::Exists } else { Standing::Update })
            }
        };
        keys.iter().map(standing).collect()
    }

    /// Adds and updates keys in one write. Returns the most that had to be done, or `None` if there is no
    /// place for the file.
    pub fn set(&self, context: &Context, user: &str, keys: &[Key]) -> Result<Option<Standing>> {
        let Some(mut file) = self.open(context, user)? else { return Ok(None) };
        let (standings, mut lines) = (self.standings(context, user, keys)?, HashMap::new());
        for (key, standing) in
            keys.iter().zip(&standings).filter(|(_, standing)| **standing != Standing::Exists)
        {
            if lines.insert(&key.key, key.line()?).is_none() && *standing == Standing::Add {
                file.append(key.line()?);
            }
        }
        if !lines.is_empty() {
            file.edit(|line| lines.get(&Key::parse(line)?.key).cloned());
            file.save(context)?;
        }
        Ok(standings.into_iter().max().or(Some(Standing::Exists)))
    }

    /// Says whether any of the keys was there.
    pub fn remove(&self, context: &Context, user: &str, keys: &HashSet<&str>) -> Result<bool> {
        let Some(mut file) = self.open(context, user)? else { return Ok(false) };
        let mut found = false;
        file.edit(|line| {
            let is_unwanted = keys.contains(Key::parse(line)?.key.as_str());
            found |= is_unwanted;
            is_unwanted.then(String::new)
        });
        if found {
            file.save(context)?;
        }
        Ok(found)
    }

    fn describe(&self, view: &View, user: &str) -> Result<Dict> {
        let describe = |Key { key, details }| {
            let fingerprint = fingerprint(&key, self.fingerprint_hash_type.as_deref())?;
            let Details { enc, comment, options } = details;
            let options = options.unwrap_or_default();
            Ok((
                key,
                dict! { "enc" => enc, "comment" => comment, "options" => options, "fingerprint" => fingerprint },
            ))
        };
        self.keys(view, user)?.into_iter().map(describe).collect()
    }
}

pub fn report_removal(found: bool) -> &'static str {
    if found { "Key removed" } else { "Key not present" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_survives_reading_and_writing() {
        for line in [
            "ssh-rsa AAAA \n",
            "command=\"ssh-add \\\" -l, x\",no-pty sk-ssh-ed25519@openssh.com AAAA my key\n",
        ] {
            let key = Key::parse(line).unwrap();
            assert_eq!((key.key.as_str(), key.line().unwrap().as_str()), ("AAAA", line));
        }
        for line in ["", "# ssh-rsa AAAA", "ssh-rsa", "AAAA comment", "\"open ssh-rsa AAAA"] {
            assert_eq!(Key::parse(line), None);
        }
    }
}
