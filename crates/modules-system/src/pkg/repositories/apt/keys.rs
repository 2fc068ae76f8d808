//! The keys that apt checks repositories with: in `apt-key`'s store, or in keyring files.

use std::path::Path;

use brine_host::{Access, Command, read_regular};
use brine_runtime::prelude::*;
use brine_text::{base64, path};
use brine_value::FromValue;

use super::ppa::Ppa;
use crate::fetching::fetch;
use crate::pkg::repositories::{Settings, files_in};
use crate::pkg::{Manager, only_with};
use crate::tool::{self, option};

pub static KEY_FUNCTIONS: Module =
    Module::new("pkg", &[&ADD_REPO_KEY, &DEL_REPO_KEY, &GET_REPO_KEYS]).when(|view| {
        only_with(view, |manager| manager == Manager::Apt).map_err(|_| "only apt has such keys".into())
    });

pub const KEYRINGS: &str = "/etc/apt/keyrings";

/// A key's id or fingerprint. YAML reads `0x1234ABCD` as a number.
pub struct KeyId(pub String);

impl FromValue for KeyId {
    fn from_value(value: Value) -> Result<Self> {
        let id = match value {
            Value::Int(number) if number > i64::from(u32::MAX) => format!("{number:016X}"),
            Value::Int(number) => format!("{number:08X}"),
            Value::BigInt(number) => format!("{:X}", *number),
            _ => String::from_value(value)?.replace(' ', ""),
        };
        let digits = id.trim_start_matches("0x");
        if digits.len() < 8 || !digits.chars().all(|digit| digit.is_ascii_hexdigit()) {
            bail!(Invocation, "'{id}' is not a key id of 8 or more hexadecimal digits");
        }
        Ok(Self(id))
    }
}

impl KeyId {
    fn is_among(&self, keys: &Dict) -> bool {
        let ending = self.0.trim_start_matches("0x").to_uppercase();
        keys.values()
            .iter()
            .any(|key| key.get("fingerprint").is_some_and(|it| it.to_str().ends_with(&ending)))
    }
}

pub enum Store {
    AptKey,
    Keyring(String),
}

pub fn uses_apt_key(view: &View, asked: bool) -> bool {
    asked && view.host().which("apt-key").is_some()
}

fn run(context: &Context, command: &Command) -> Result<String> {
    tool::printed(&context.writer().run(command)?)
}

impl Store {
    fn keys(&self, context: &Context) -> Result<Dict> {
        let listing = ["--batch", "--with-colons", "--with-fingerprint", "--with-fingerprint"];
        let command = match self {
            Self::AptKey => {
                tool::command(context, "apt-key")?.arg("adv").args(listing).arg("--list-public-keys")
            }
            Self::Keyring(file) if !Path::new(file).exists() => return Ok(Dict::new()),
            Self::Keyring(file) => {
                tool::command(context, "gpg")?.args(listing).args(["--show-keys", "--", file])
            }
        };
        Ok(parse_listing(&context.writer().run(&command)?.stdout_text()))
    }

    pub fn add(&self, context: &Context, key: Vec<u8>) -> Result<()> {
        let Self::Keyring(file) = self else {
            return run(context, &tool::command(context, "apt-key")?.args(["add", "-"]).stdin(key)).map(drop);
        };
        let binary = dearmor(&key)?;
        // A public key's packet has the tag 6, in the old or the new format.
        if !matches!(binary.first(), Some(0x98..=0x9a | 0xc6)) {
            bail!(Execution, "it is not an OpenPGP public key");
        }
        context.writer().create_directory(path::dirname(file), Access::mode(0o755))?;
        context.writer().replace_file(
            file,
            if file.ends_with(".asc") { key } else { binary },
            Access::mode(0o644),
        )
    }

    /// Fetches a key from a key server, unless it is here.
    pub fn receive(&self, context: &Context, server: &str, id: &KeyId) -> Result<()> {
        if id.is_among(&self.keys(context)?) {
            return Ok(());
        }
        let mut command = match self {
            Self::AptKey => tool::command(context, "apt-key")?.arg("adv"),
            Self::Keyring(file) if file.ends_with(".asc") => {
                bail!(Invocation, "a key from a key server cannot go into {file}; name a .gpg file")
            }
            Self::Keyring(file) => {
                context.writer().create_directory(path::dirname(file), Access::mode(0o755))?;
                // Without the prefix, gpg makes a keybox, which apt cannot read.
                tool::command(context, "gpg")?.args([
                    "--no-default-keyring",
                    "--keyring",
                    &format!("gnupg-ring:{file}"),
                ])
            }
        };
        let exempt =
            Vec::<String>::from_value(context.opts().get("no_proxy").unwrap_or_default()).unwrap_or_default();
        let proxy = tool::proxy_url(context).filter(|_| exempt.iter().all(|host| host != server));
        if let Some(proxy) = proxy {
            // In the environment, its password stays out of the process list.
            command = command.env("http_proxy", proxy).args(["--keyserver-options", "honor-http-proxy"]);
        }
        run(
            context,
            &command.arg("--batch").args(option("--keyserver", Some(server))).args(["--recv-keys", &id.0]),
        )?;
        match self {
            Self::AptKey => Ok(()),
            Self::Keyring(file) => context.writer().set_mode(file, 0o644),
        }
    }
}

pub fn download(context: &Context, source: &str, saltenv: Option<Str>) -> Result<Vec<u8>> {
    match fetch(context, source, saltenv)? {
        Some(path) => read_regular(path),
        None => bail!(Execution, "Error: file not found: {source}"),
    }
}

/// The binary form of keys that may be in ASCII armour.
fn dearmor(key: &[u8]) -> Result<Vec<u8>> {
    const BEGINNING: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
    let Some(text) = str::from_utf8(key).ok().filter(|text| text.contains(BEGINNING)) else {
        return Ok(key.into());
    };
    let decode = |block: &str| {
        let lines = block.lines().map(str::trim).take_while(|line| !line.starts_with("-----"));
        let is_checksum = |line: &str| line.starts_with('=') && line.len() == 5;
        base64::decode(lines.filter(|line| !line.contains(':') && !is_checksum(line)).collect::<String>())
    };
    Ok(text.split(BEGINNING).skip(1).map(decode).collect::<Result<Vec<_>>>()?.concat())
}

/// Reads `gpg --with-colons`, whose fields are described in GnuPG's `doc/DETAILS`.
fn parse_listing(listing: &str) -> Dict {
    let (keys, mut primary, mut latest) = (Dict::new(), Dict::new(), Dict::new());
    for line in listing.lines() {
        let fields: Vec<_> = line.split(':').collect();
        let text =
            |index: usize| fields.get(index).map(|field| field.trim()).filter(|field| !field.is_empty());
        let value =
            |index| text(index).map(|it| it.parse::<i64>().map_or_else(|_| Value::from(it), Value::from));
        match text(0) {
            Some(kind @ ("pub" | "sub")) => {
                latest = dict! {
                    "algorithm" => value(3), "bits" => value(2), "capability" => text(11), "date_creation" => value(5),
                    "date_expiration" => value(6), "keyid" => text(4), "validity" => text(1),
                };
                if kind == "pub" {
                    primary = latest.clone();
                    keys.insert(text(4), &primary);
                } else {
                    primary.insert("subkey", &latest);
                }
            }
            Some("fpr") => latest.insert("fingerprint", text(9)),
            Some("uid") => primary.update(&dict! { "uid" => text(9), "uid_hash" => text(7) }),
            _ => {}
        }
    }
    keys
}

/// Returns apt's keys by id: those of `apt-key`, or with `aptkey=False` those in the folder `keydir`.
///
///     salt '*' pkg.get_repo_keys aptkey=False
#[function]
fn get_repo_keys(context: &Context, #[default(true)] aptkey: bool, keydir: Option<&str>) -> Result<Value> {
    let folder = keydir.unwrap_or(KEYRINGS);
    if uses_apt_key(context, aptkey) {
        return Ok(Store::AptKey.keys(context)?.into());
    } else if !Path::new(folder).is_dir() {
        log::error!("The directory {folder} does not exist");
        return Ok(false.into());
    }
    let keys = Dict::new();
    for file in files_in(folder, &[""]) {
        keys.update(&Store::Keyring(file).keys(context)?);
    }
    Ok(keys.into())
}

#[derive(Params)]
struct Destination {
    #[default(true)]
    aptkey: bool,
    keydir: Option<String>,
    keyfile: Option<String>,
}

impl Destination {
    fn store(&self, view: &View, source: Option<&str>) -> Result<Store> {
        if uses_apt_key(view, self.aptkey) {
            return Ok(Store::AptKey);
        }
        let Some(name) = self.keyfile.as_deref().or(source.map(path::basename)) else {
            bail!(Invocation, "'keyfile' is needed when apt-key is not used");
        };
        Ok(Store::Keyring(path::join(self.keydir.as_deref().unwrap_or(KEYRINGS), name)))
    }
}

/// Adds a key from a `path` or URL, from `text`, or by `keyid` from a `keyserver`, and says whether that
/// worked. With `aptkey=False`, or where there is no `apt-key`, it goes into `keyfile` in `keydir`.
///
///     salt '*' pkg.add_repo_key salt://nginx.asc aptkey=False keyfile=nginx.gpg
#[function(order = "path text keyserver keyid saltenv='base'")]
fn add_repo_key(
    context: &Context,
    path: Option<&str>,
    text: Option<&str>,
    keyserver: Option<&str>,
    keyid: Option<KeyId>,
    saltenv: Option<Str>,
    #[group] destination: Destination,
) -> Result<bool> {
    let store = destination.store(context, path)?;
    let added = match (path, text, keyserver, keyid) {
        (.., Some(id)) if id.is_among(&store.keys(context)?) => Ok(()),
        (Some(path), ..) => download(context, path, saltenv).and_then(|key| store.add(context, key)),
        (_, Some(text), ..) => store.add(context, text.into()),
        (.., Some(server), Some(id)) => store.receive(context, server, &id),
        (.., Some(server), None) => bail!(Invocation, "No keyid or keyid too short for keyserver: {server}"),
        (.., Some(KeyId(id))) => bail!(Invocation, "No keyserver specified for keyid: {id}"),
        _ => bail!(Invocation, "add_repo_key() takes at least 1 argument (0 given)"),
    };
    Ok(added.inspect_err(|error| log::error!("Unable to add repo key: {error}")).is_ok())
}

/// Removes the key `keyid`, or with `keyid_ppa` that of the PPA `name`, and returns its id. With
/// `aptkey=False`, or where there is no `apt-key`, it removes the file in `keydir` that holds the key.
///
///     salt '*' pkg.del_repo_key keyid=7BD9BF62
#[function]
fn del_repo_key(
    context: &Context,
    name: Option<&str>,
    #[default(true)] aptkey: bool,
    keydir: Option<&str>,
    kwargs: Keywords,
) -> Result<Value> {
    let settings = Settings::new(kwargs);
    let id = match settings.get("keyid_ppa")?.unwrap_or(false) {
        true => match Ppa::parse(context, name.unwrap_or_default(), &settings)? {
            Some(ppa) => KeyId::from_value(ppa.fingerprint(context)?.into())?,
            None => bail!(Invocation, "keyid_ppa requires that a PPA be passed"),
        },
        false => match settings.get::<KeyId>("keyid")? {
            Some(id) => id,
            None => bail!(Invocation, "keyid or keyid_ppa and PPA name must be passed"),
        },
    };
    if uses_apt_key(context, aptkey) {
        run(context, &tool::command(context, "apt-key")?.args(["del", &id.0])).map_err(|error| {
            error.reword(ErrorKind::Execution, |cause| format!("Failed to remove keyid {}: {cause}", id.0))
        })?;
        return Ok(id.0.into());
    }
    for file in files_in(keydir.unwrap_or(KEYRINGS), &[""]) {
        if id.is_among(&Store::Keyring(file.clone()).keys(context)?) {
            context.writer().remove(file)?;
            return Ok(id.0.into());
        }
    }
    Ok(false.into())
}
