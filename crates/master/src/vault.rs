//! Encrypts the secrets that the master must keep, with a key that lies beside its own and not in its store.

use std::fs;
use std::io::ErrorKind::AlreadyExists;
use std::path::PathBuf;
use std::sync::OnceLock;

use aws_lc_rs::aead::{AES_256_GCM_SIV, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use brine_config::Config;
use brine_host::{Access, Host, Writer, private, read_regular, temporary_name};
use brine_protocol::{Bytes, frame};
use brine_secrets::Finder;
use brine_value::{Data, Dict, Error, ErrorKind, Result, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

const KEY_FILE: &str = "secrets.key";
const KEY_BYTES: usize = 32;
/// The first byte of whatever is sealed.
const FORMAT: u8 = 1;

/// In a stored pillar: the list of the minion's secrets, and the entries that hold any.
const SECRETS: &str = "__brine_secrets__";
const ENTRIES: &str = "__brine_entries__";

pub(crate) struct Vault {
    folder: PathBuf,
    /// Made when it is first needed, so a master with no secrets has none.
    key: OnceLock<LessSafeKey>,
}

impl Vault {
    pub fn new(config: &Config) -> Self {
        let is_shared = config.given("cluster_pki_dir").is_some_and(Data::is_true);
        Self {
            folder: config.path(if is_shared { "cluster_pki_dir" } else { "pki_dir" }),
            key: OnceLock::new(),
        }
    }

    /// The same content gives the same bytes, so that minions can share them and an unchanged record is not
    /// written again. GCM-SIV is made for that: a repeated nonce shows only that two contents are equal.
    pub fn seal(&self, content: &impl Serialize) -> Result<Bytes> {
        let mut bytes = frame::pack(content)?;
        let sealed = self.key()?.seal_in_place_append_tag(nonce(), Aad::from([FORMAT]), &mut bytes);
        sealed.map_err(|_| self.failure("Cannot encrypt secrets with"))?;
        Ok(Bytes([&[FORMAT], &bytes[..]].concat().into()))
    }

    pub fn open<T: DeserializeOwned>(&self, sealed: &[u8]) -> Result<T> {
        let mut bytes = sealed.strip_prefix(&[FORMAT]).unwrap_or_default().to_vec();
        let opened = self.key()?.open_in_place(nonce(), Aad::from([FORMAT]), &mut bytes);
        frame::unpack(opened.map_err(|_| self.failure("Stored secrets were not encrypted with"))?)
    }

    /// The pillar as it is stored: with masks, and with what they stand for sealed.
    pub fn seal_pillar(&self, pillar: &Data, secrets: &Data, finder: &Finder) -> Result<Data> {
        let pillar = without_seals(pillar);
        if !secrets.is_true() {
            return Ok(pillar);
        }
        let hidden = finder.data(&pillar);
        let (real, hidden) = (pillar.as_map().unwrap_or_default(), hidden.as_map().unwrap_or_default());
        let changed: Vec<_> =
            real.iter().enumerate().filter(|(index, entry)| hidden[*index] != **entry).collect();
        let seals = [(ENTRIES, self.seal(&changed)?), (SECRETS, self.seal(secrets)?)];
        Ok(Data::map(hidden.iter().cloned().chain(seals.map(|(name, it)| (name.into(), Data::Bytes(it.0))))))
    }

    pub fn open_pillar(&self, stored: &Data) -> Result<Data> {
        let Some(Data::Bytes(sealed)) = stored.get(ENTRIES) else { return Ok(stored.clone()) };
        let mut entries = without_seals(stored).as_map().unwrap_or_default().to_vec();
        for (index, real) in self.open::<Vec<(usize, (Data, Data))>>(sealed)? {
            entries.get_mut(index).into_iter().for_each(|entry| *entry = real.clone());
        }
        Ok(Data::Map(entries.into()))
    }

    /// A stored mine after `edit`, sealed as a pillar is. `more` lists further secrets that it may then hold.
    pub fn edit_mine(&self, stored: &Data, more: Data, edit: impl FnOnce(&Dict)) -> Result<Data> {
        // What another key sealed is lost, and this is how it is replaced.
        let mine = self.open_pillar(stored).unwrap_or_default().thaw_dict();
        edit(&mine);
        let finder = Finder::new(&Data::list([self.secrets_of(stored).unwrap_or_default(), more]));
        let mine = Value::from(mine).freeze()?;
        self.seal_pillar(&mine, &finder.found_in(&mine), &finder)
    }

    /// The list that a stored pillar holds, or `None`.
    pub fn secrets_of(&self, stored: &Data) -> Result<Data> {
        sealed_secrets(stored).map_or(Ok(Data::None), |sealed| self.open(sealed))
    }

    /// Without one, nothing that is sealed can be opened.
    pub fn has_key(&self) -> bool {
        self.key.get().is_some() || self.folder.join(KEY_FILE).exists()
    }

    fn key(&self) -> Result<&LessSafeKey> {
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        if !self.folder.join(KEY_FILE).exists() {
            self.make_key()?;
        }
        let key = UnboundKey::new(&AES_256_GCM_SIV, &read_regular(self.folder.join(KEY_FILE))?);
        let key = key.map_err(|_| self.failure("There is no usable key in"))?;
        Ok(self.key.get_or_init(|| LessSafeKey::new(key)))
    }

    /// Of several threads or masters that make one at once, the first wins.
    fn make_key(&self) -> Result<()> {
        let (mut key, draft) = ([0; KEY_BYTES], self.folder.join(temporary_name()));
        aws_lc_rs::rand::fill(&mut key).map_err(|_| self.failure("There are no random numbers for"))?;
        private::create_directory(&self.folder)?;
        Writer::new(&Host::default()).replace_file(&draft, key, Access::PRIVATE_FILE)?;
        let linked = fs::hard_link(&draft, self.folder.join(KEY_FILE));
        drop(fs::remove_file(&draft));
        match linked {
            Err(cause) if cause.kind() != AlreadyExists => {
                Err(Error::io(format_args!("write {KEY_FILE} in {}", self.folder.display()), cause))
            }
            _ => Ok(()),
        }
    }

    fn failure(&self, start: &str) -> Error {
        Error::new(ErrorKind::Config, format!("{start} {}", self.folder.join(KEY_FILE).display()))
            .with_hint("restore that file, or remove it and run saltutil.refresh_pillar on every minion")
    }
}

fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; NONCE_LEN])
}

pub(crate) fn sealed_secrets(stored: &Data) -> Option<&std::sync::Arc<[u8]>> {
    if let Data::Bytes(sealed) = stored.get(SECRETS)? { Some(sealed) } else { None }
}

/// A stored pillar as it may be shown. It also keeps a minion's `pillar=` from passing for a seal.
pub(crate) fn without_seals(pillar: &Data) -> Data {
    let is_seal = |(key, _): &(Data, Data)| matches!(key.as_str(), Some(SECRETS | ENTRIES));
    match pillar.as_map().filter(|entries| entries.iter().any(is_seal)) {
        Some(entries) => Data::map(entries.iter().filter(|entry| !is_seal(entry)).cloned()),
        None => pillar.clone(),
    }
}
