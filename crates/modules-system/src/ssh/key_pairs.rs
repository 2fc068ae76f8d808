//! The `ssh` functions that read the machine's and its users' own keys.

use std::path::Path;

use brine_host::read_regular;
use brine_runtime::prelude::*;
use brine_text::{base64, path};

const USUAL_NAMES: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];

/// How a key in OpenSSH's own format starts when its cipher is `none`.
const UNENCRYPTED: &[u8] = b"openssh-key-v1\0\0\0\0\x04none";

fn text_of(path: impl AsRef<Path>) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_regular(path)?).trim().into())
}

/// Returns the machine's keys by type, such as `rsa` and `rsa.pub`. The private ones are among them unless
/// `private=False`.
///
///     salt '*' ssh.host_keys private=False
#[function]
pub fn host_keys(
    keydir: Option<&str>,
    #[default(true)] private: bool,
    #[default(true)] certs: bool,
) -> Result<Dict> {
    let (folder, keys) = (keydir.filter(|folder| !folder.is_empty()).unwrap_or("/etc/ssh"), Dict::new());
    let failed = |error| Error::io(format_args!("list {folder}"), error);
    for entry in std::fs::read_dir(folder).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some((kind, suffix)) = name.strip_prefix("ssh_host_").and_then(|rest| rest.rsplit_once("_key"))
        else {
            continue;
        };
        if suffix == ".pub" || suffix == "-cert.pub" && certs || suffix.is_empty() && private {
            keys.insert(format!("{kind}{suffix}"), text_of(entry.path()).unwrap_or_default());
        }
    }
    Ok(keys)
}

/// The files that `pubfile` or `prvfile` asks for: that one, the usual ones, or for `False` none.
fn file_names(given: &Value, suffix: &str) -> Vec<String> {
    match given.as_bool() {
        Some(false) => Vec::new(),
        None if given.is_true() => vec![given.to_string()],
        _ => USUAL_NAMES.map(|name| format!("{name}{suffix}")).into(),
    }
}

/// Returns the keys in `~/.ssh` of one user, a list of them, or all. `pubfile` and `prvfile` name the public
/// and the private file, or are `False` to leave that kind out.
///
///     salt '*' ssh.user_keys deploy prvfile=False
#[function]
pub fn user_keys(
    view: &View,
    user: Option<Vec<String>>,
    #[default(None)] pubfile: Value,
    #[default(None)] prvfile: Value,
) -> Result<Dict> {
    let (accounts, files) =
        (view.host().accounts(), [file_names(&pubfile, ".pub"), file_names(&prvfile, "")].concat());
    let users = match user.filter(|names| !names.is_empty()) {
        Some(names) => names.iter().filter_map(|name| accounts.user_by_name(name)).collect(),
        None => accounts.users(),
    };
    let keys_in = |home: &str| -> Dict {
        let read = |file: &String| {
            let name = if path::is_absolute(file) { path::basename(file) } else { file };
            Some((name.to_owned(), text_of(Path::new(home).join(".ssh").join(file)).ok()?))
        };
        files.iter().filter_map(read).collect()
    };
    Ok(users
        .iter()
        .map(|user| (&user.name, keys_in(&user.home)))
        .filter(|(_, keys)| !keys.is_empty())
        .collect())
}

/// Says whether a private key needs a passphrase.
///
///     salt '*' ssh.key_is_encrypted /root/.ssh/id_ed25519
#[function]
pub fn key_is_encrypted(key: &str) -> Result<bool> {
    if !Path::new(key).exists() {
        bail!(Execution, "{key} does not exist");
    }
    let text = text_of(key)?;
    let Some((heading, rest)) = text.split_once("PRIVATE KEY-----") else {
        bail!(Execution, "{key} is not a private key");
    };
    if !heading.ends_with("OPENSSH ") {
        return Ok(text.contains("ENCRYPTED"));
    }
    let body: String = rest.split('-').take(1).flat_map(str::split_whitespace).collect();
    Ok(!base64::decode(body)?.starts_with(UNENCRYPTED))
}
