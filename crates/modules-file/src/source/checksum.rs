//! `source_hash`: a hash, `TYPE=HASH`, or the address of a file of hashes.

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::path;

use super::Source;
use super::signature::Signature;
use super::web::Policy;
use crate::content::Content;

pub const LENGTHS: &str = "md5 (32), sha1 (40), sha224 (56), sha256 (64), sha384 (96), sha512 (128)";

#[derive(Clone)]
pub struct Checksum {
    pub algorithm: Algorithm,
    /// In lower case.
    pub hex: String,
}

/// What a line in a file of hashes may call the file, from the surest to the least sure.
pub struct Names<'a> {
    pub source_hash_name: Option<&'a str>,
    pub target: &'a str,
    pub source: &'a str,
}

impl Checksum {
    pub fn resolve(
        view: &View,
        saltenv: &Str,
        source_hash: &Value,
        names: &Names,
        policy: Policy,
        signature: Option<&Signature>,
    ) -> Result<Self> {
        let text = source_hash.to_str();
        let found = if path::is_absolute(&text) || text.contains("://") {
            let list = Source::parse(&text, saltenv)?;
            let policy = Policy { verify_ssl: policy.verify_ssl, ..Policy::default() };
            let Some(fetched) = list.fetch(view, None, policy)? else {
                bail!(Execution, "Source hash file {} not found", list.redacted());
            };
            let content = match signature {
                Some(signature) => signature.signed_part(view, fetched.content)?,
                None => fetched.content,
            };
            Self::extract(&String::from_utf8_lossy(&content.bytes()?), names, None)
        } else if let Some((name, hex)) = text.split_once('=') {
            Self::typed(name.trim(), hex.trim())?
        } else {
            Self::bare(text.trim())
        };
        found.ok_or_else(|| invalid_format(&text))
    }

    /// A hash whose length tells its type.
    pub fn bare(hex: &str) -> Option<Self> {
        let algorithm = Algorithm::from_hex_length(hex.len())?;
        hex.bytes().all(|byte| byte.is_ascii_hexdigit()).then(|| Self { algorithm, hex: hex.to_lowercase() })
    }

    fn typed(name: &str, hex: &str) -> Result<Option<Self>> {
        let advice =
            format!("Either remove the hash type and simply use '{hex}' as the source_hash, or change the");
        match (Algorithm::from_name(name), Self::bare(hex)) {
            (None, _) => bail!(
                Execution,
                "Invalid hash type '{name}'. Supported hash types are: sha512, sha384, sha256, sha224, \
                 sha1, md5. {advice} hash type to a supported type."
            ),
            (Some(named), Some(found)) if named != found.algorithm => bail!(
                Execution,
                "Invalid length ({}) for hash type '{name}'. {advice} hash type to '{}'",
                hex.len(),
                found.algorithm.name()
            ),
            (_, found) => Ok(found),
        }
    }

    /// The hash on the line that best names the file, or else the first in the list.
    pub fn extract(list: &str, names: &Names, only: Option<Algorithm>) -> Option<Self> {
        let candidates = list.lines().map(str::trim).filter_map(|line| {
            let mut hashes = line.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(Self::bare);
            Some((names.rank(line), hashes.find(|hash| only.is_none_or(|only| only == hash.algorithm))?))
        });
        candidates.min_by_key(|(rank, _)| *rank).map(|(_, hash)| hash)
    }

    pub fn matches(&self, content: &Content) -> Result<bool> {
        Ok(content.hash(self.algorithm)? == self.hex)
    }

    /// `name` is what the message calls the file.
    pub fn verify(&self, content: &Content, name: &str) -> Result<()> {
        let (kind, wanted, actual) = (self.algorithm.name(), &self.hex, content.hash(self.algorithm)?);
        if actual != *wanted {
            bail!(
                Execution,
                "Specified {kind} checksum for {name} ({wanted}) does not match actual checksum ({actual})"
            );
        }
        Ok(())
    }

    pub fn to_dict(&self) -> Dict {
        dict! { "hash_type" => self.algorithm.name(), "hsum" => &self.hex }
    }
}

impl Names<'_> {
    /// Lower is surer.
    fn rank(&self, line: &str) -> usize {
        let source_name = path::basename(self.source.split(['?', '#']).next().unwrap_or_default());
        let given = self.source_hash_name.unwrap_or_default();
        let forms = [(given, given), (self.target, path::basename(self.target)), (self.source, source_name)];
        let is_on_line = |&(whole, last_part): &(&str, &str)| {
            let starts = line.strip_prefix(whole).is_some_and(|rest| rest.starts_with(char::is_whitespace));
            let ends =
                line.strip_suffix(last_part).is_some_and(|rest| rest.ends_with([' ', '\t', '/', '\\', '*']));
            // The form of BSD's tools: `SHA256 (name) = hash`.
            !whole.is_empty() && (starts || ends || line.contains(&format!("({last_part}) =")))
        };
        forms.iter().position(is_on_line).unwrap_or(forms.len())
    }
}

fn invalid_format(source_hash: &str) -> Error {
    let message = format!(
        "Source hash {} format is invalid. The supported formats are: 1) a hash, 2) an expression in the \
         format <hash_type>=<hash>, or 3) either a path to a local file containing hashes, or a URI of a \
         remote hash file. Supported protocols for remote hash files are: salt, file, http, https. The hash \
         may also not be of a valid length, the following are supported hash types and lengths: {LENGTHS}.",
        brine_http::redact(source_hash)
    );
    Error::new(ErrorKind::Execution, message)
}
