//! Reading and editing `known_hosts` files.

pub mod functions;

use std::collections::HashSet;
use std::path::Path;

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::{base64, glob};

use super::fingerprint;
use super::key_file::KeyFile;
use crate::tool::{self, flags, option};

const SSH_PORT: u16 = 22;
const HASHED: &str = "|1|";
const SALT_BYTES: usize = 20;

#[derive(Clone)]
pub struct Entry {
    hostname: String,
    enc: String,
    pub key: String,
}

impl Entry {
    /// Lines with a marker, such as `@revoked`, are not entries and are never touched.
    fn parse(line: &str) -> Option<Self> {
        let mut words =
            Some(line).filter(|line| !line.starts_with(['#', '@']))?.split_whitespace().map(String::from);
        Some(Self { hostname: words.next()?, enc: words.next()?, key: words.next()? })
    }

    fn is_for(&self, address: &str) -> bool {
        if let Some((salt, _)) = self.hostname.strip_prefix(HASHED).and_then(|rest| rest.split_once('|')) {
            return base64::decode(salt).is_ok_and(|salt| hash_address(address, &salt) == self.hostname);
        }
        // Brackets are for ports here, not for sets of characters.
        let matches = |pattern: &str| glob::matches(&pattern.to_lowercase().replace('[', "[[]"), address);
        let patterns = || self.hostname.split(',');
        patterns().any(matches) && !patterns().filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
    }
}

fn hash_address(address: &str, salt: &[u8]) -> String {
    format!(
        "{HASHED}{}|{}",
        base64::encode(salt),
        base64::encode(Algorithm::Sha1.hmac(salt, address.as_bytes()))
    )
}

fn hash_afresh(address: &str) -> String {
    hash_address(address, &Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(SALT_BYTES)))
}

/// A line for each of an entry's names, hashed. Patterns cannot be.
fn hash_line(line: &str) -> Option<String> {
    let Entry { hostname, .. } =
        Entry::parse(line).filter(|entry| !entry.hostname.contains(['|', '*', '?', '!']))?;
    let rest = line.strip_prefix(&hostname)?;
    Some(hostname.split(',').map(|name| format!("{}{rest}\n", hash_afresh(&name.to_lowercase()))).collect())
}

/// A host in somebody's file.
#[derive(Clone)]
pub struct KnownHost {
    pub hostname: String,
    pub user: Option<String>,
    pub config: Option<String>,
    pub port: Option<u16>,
    pub hash_type: Option<String>,
}

/// Which of a host's keys to trust, and how to get it.
#[derive(Clone, Params)]
pub struct Trust {
    pub fingerprint: Option<String>,
    pub key: Option<String>,
    port: Option<u16>,
    pub enc: Option<String>,
    config: Option<String>,
    #[default(true)]
    hash_known_hosts: bool,
    #[default(5)]
    timeout: u32,
    fingerprint_hash_type: Option<String>,
}

impl Trust {
    pub fn host(&self, hostname: String, user: Option<String>) -> KnownHost {
        KnownHost {
            hostname,
            user,
            config: self.config.clone(),
            port: self.port,
            hash_type: self.fingerprint_hash_type.clone(),
        }
    }

    fn covers(&self, entry: &Entry) -> bool {
        self.enc.as_ref().is_none_or(|enc| entry.enc.contains(enc))
    }
}

pub struct Update {
    pub old: Value,
    pub new: Vec<Dict>,
}

impl KnownHost {
    pub fn config(&self) -> &str {
        let usual = if self.user.is_some() { ".ssh/known_hosts" } else { "/etc/ssh/ssh_known_hosts" };
        self.config.as_deref().unwrap_or(usual)
    }

    fn address(&self) -> String {
        let hostname = self.hostname.to_lowercase();
        self.port
            .filter(|&port| port != SSH_PORT)
            .map_or(hostname.clone(), |port| format!("[{hostname}]:{port}"))
    }

    fn open(&self, view: &View) -> Result<KeyFile> {
        let Some(name) = &self.user else {
            if !self.config().starts_with('/') {
                bail!(Execution, "If not specifying a \"user\", specify an absolute \"config\".");
            }
            return KeyFile::read(self.config().as_ref(), None);
        };
        let Some(user) = view.host().accounts().user_by_name(name) else {
            bail!(Execution, "User {name} does not exist")
        };
        KeyFile::read(&Path::new(&user.home).join(self.config()), Some(user))
    }

    pub fn entries(&self, view: &View) -> Result<Vec<Entry>> {
        let (file, address) = (self.open(view)?, self.address());
        Ok(file
            .lines()
            .filter_map(|line| Entry::parse(&line))
            .filter(|entry| entry.is_for(&address))
            .collect())
    }

    fn fingerprint(&self, entry: &Entry) -> Result<Option<String>> {
        fingerprint(&entry.key, self.hash_type.as_deref())
    }

    fn describe_one(&self, entry: &Entry) -> Result<Dict> {
        let Entry { hostname, enc, key } = entry;
        Ok(
            dict! { "hostname" => hostname, "key" => key, "enc" => enc, "fingerprint" => self.fingerprint(entry)? },
        )
    }

    /// `None` for no entries, as in Salt.
    pub fn describe(&self, entries: &[Entry]) -> Result<Value> {
        let described: List = entries.iter().map(|entry| self.describe_one(entry)).collect::<Result<_>>()?;
        Ok(Some(described).filter(|all| !all.is_empty()).into())
    }

    /// Those with the key, or else the fingerprint, if either is given.
    pub fn matching(
        &self,
        entries: Vec<Entry>,
        key: Option<&String>,
        fingerprint: Option<&String>,
    ) -> Result<Vec<Entry>> {
        let mut matching = Vec::new();
        for entry in entries {
            let matches = match key {
                Some(key) => entry.key == *key,
                None => fingerprint.is_none() || self.fingerprint(&entry)?.as_ref() == fingerprint,
            };
            matching.extend(matches.then_some(entry));
        }
        Ok(matching)
    }

    fn scan(&self, view: &View, enc: Option<&str>, hashed: bool, timeout: u32) -> Result<Vec<Entry>> {
        let command =
            tool::command(view, "ssh-keyscan")?.args(option("-p", self.port)).args(option("-t", enc));
        let command = command
            .args(flags([("-H", hashed)]))
            .args(option("-T", Some(timeout)))
            .args(["--", &self.hostname]);
        Ok(view.host().probe(&command)?.stdout_text().lines().filter_map(Entry::parse).collect())
    }

    /// The entries that the file should have.
    fn wanted(&self, view: &View, trust: &Trust) -> Result<Vec<Entry>> {
        if let Some(key) = &trust.key {
            let Some(enc) = trust.enc.clone() else {
                bail!(Execution, "Required argument \"enc\" if using \"key\" argument.")
            };
            if [&self.hostname, &enc, key].iter().any(|word| word.contains(char::is_whitespace)) {
                bail!(Execution, "The name, \"enc\" and \"key\" of a host must each be one word");
            }
            return Ok(vec![Entry { hostname: self.hostname.clone(), enc, key: key.clone() }]);
        }
        let offered = self.scan(view, trust.enc.as_deref(), trust.hash_known_hosts, trust.timeout)?;
        if offered.is_empty() {
            bail!(Execution, "Unable to receive remote host keys");
        }
        // A scan proves nothing, so a fingerprint vouches for its own key alone.
        let verified = self.matching(offered, None, trust.fingerprint.as_ref())?;
        if verified.is_empty() {
            bail!(
                Execution,
                "Remote host public keys found but none of their fingerprints match the one you have provided"
            );
        }
        Ok(verified)
    }

    /// `None` if the file has the right keys already.
    pub fn set(&self, context: &Context, trust: &Trust) -> Result<Option<Update>> {
        let stored = self.entries(context)?;
        let is_pinned = trust.key.is_some() || trust.fingerprint.is_some();
        if is_pinned
            && !self.matching(stored.clone(), trust.key.as_ref(), trust.fingerprint.as_ref())?.is_empty()
        {
            return Ok(None);
        }
        let wanted = self.wanted(context, trust)?;
        let keys = |entries: &[Entry]| -> HashSet<_> {
            entries.iter().filter(|it| trust.covers(it)).map(|it| it.key.clone()).collect()
        };
        if !stored.is_empty() && keys(&stored) == keys(&wanted) {
            return Ok(None);
        }
        let (mut file, address) = (self.open(context)?, self.address());
        file.edit(|line| {
            Entry::parse(line).filter(|it| it.is_for(&address) && trust.covers(it)).map(|_| String::new())
        });
        for Entry { enc, key, .. } in &wanted {
            let hostname = if trust.hash_known_hosts { hash_afresh(&address) } else { address.clone() };
            file.append(format!("{hostname} {enc} {key}\n"));
        }
        file.save(context)?;
        let new: Vec<_> = wanted.iter().map(|entry| self.describe_one(entry)).collect::<Result<_>>()?;
        // Of a key that was given, Salt reports only what it was given.
        for entry in new.iter().filter(|_| trust.key.is_some()) {
            entry.remove("fingerprint");
            if let Some(port) = self.port.filter(|&port| port != SSH_PORT) {
                entry.insert("port", u32::from(port));
            }
        }
        Ok(Some(Update { old: self.describe(&stored)?, new }))
    }

    /// Returns a comment.
    pub fn remove(&self, context: &Context) -> Result<String> {
        let (mut file, address, mut found) = (self.open(context)?, self.address(), false);
        file.edit(|line| {
            Entry::parse(line)
                .filter(|it| it.is_for(&address))
                .inspect(|_| found = true)
                .map(|_| String::new())
        });
        if !found {
            return Ok(format!("Host {address} not found in {}", file.path.display()));
        }
        file.save(context)?;
        Ok(format!("{} updated.", file.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_patterns_or_hashes() {
        let is_for =
            |hosts: &str, address| Entry::parse(&format!("{hosts} ssh-rsa AAAA")).unwrap().is_for(address);
        assert!(is_for("a,*.Example.test", "b.example.test") && !is_for("*.test,!b.test", "b.test"));
        assert!(is_for("[ab]:2222", "[ab]:2222") && !is_for("[ab]:2222", "a:2222"));
        assert!(is_for(&hash_address("a", b"salt"), "a") && !is_for(&hash_address("a", b"salt"), "b"));
    }
}
