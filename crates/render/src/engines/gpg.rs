//! The `gpg` renderer: decrypts each armoured message in a text, or in the values of data.

mod memory;

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_host::Command;
use brine_runtime::{Context, Origins};
use brine_text::codec::text_or_bytes;
use brine_value::{Error, ErrorKind, Result, Value};

use self::memory::{Keyring, Memory};
use crate::document::Lines;
use crate::{Document, Engine, Step};

const AGENTLESS_HINT: &str =
    "salt-ssh renders states on the host; move the secret to pillar, which is decrypted where salt-ssh runs";
const REFUSAL: &str = "Could not decrypt cipher";
const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

/// An agent that waits for a passphrase would otherwise hold the job for ever.
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(crate) struct Gpg(Memory);

/// What this job has decrypted, by ciphertext.
#[derive(Default)]
struct Plaintexts(RefCell<HashMap<String, Vec<u8>>>);

/// The keyring as this job found it.
#[derive(Default)]
struct JobKeyring(OnceCell<Option<Keyring>>);

impl Engine for Gpg {
    fn help(&self) -> &'static str {
        "Decrypts each PGP message in text or data, with the keys in `gpg_keydir`."
    }

    fn render(&self, step: &Step, document: &mut Document) -> Result<()> {
        if let Some(plain) = decrypt_value(step.context, &self.0, &document.value)? {
            mark_values_within(step.context, &plain);
            document.value = plain;
            document.trail.lines = Lines::Lost;
            return Ok(());
        }
        // Containers change in place, so that they keep their marks. Each is visited once, aliased or not.
        let mut seen = HashSet::new();
        let mut pending = vec![document.value.clone()];
        while let Some(container) = pending.pop() {
            let (id, values) = match &container {
                Value::List(list) => (list.id(), list.to_vec()),
                Value::Dict(dict) => (dict.id(), dict.values()),
                _ => continue,
            };
            for (index, value) in values.into_iter().enumerate().filter(|_| !seen.contains(&id)) {
                let locate =
                    |error: Error| document.trail.place(id, index).into_iter().fold(error, Error::at);
                match (decrypt_value(step.context, &self.0, &value).map_err(locate)?, &container) {
                    (Some(plain), Value::List(list)) => list.items_mut()[index] = plain,
                    (Some(plain), Value::Dict(dict)) => dict.entries_mut()[index] = plain,
                    _ => pending.push(value),
                }
            }
            seen.insert(id);
        }
        Ok(())
    }
}

/// A file that is encrypted whole, as with `#!gpg|yaml`, holds values that will be used one by one.
fn mark_values_within(context: &Context, plain: &Value) {
    let secrets = context.node().secrets();
    let Some(text) = plain.as_str() else { return };
    for decrypted in context.cache::<Plaintexts>().0.borrow().values() {
        if let Ok(decrypted) = str::from_utf8(decrypted)
            && text.contains(decrypted.trim_end())
            && let Ok(values) = brine_yaml::load(decrypted).and_then(|values| values.freeze())
            && values.as_map().is_some()
        {
            secrets.mark(&values);
        }
    }
}

/// `None` unless the value is text with a message in it.
fn decrypt_value(context: &Context, memory: &Memory, value: &Value) -> Result<Option<Value>> {
    let Some(text) = value.as_bytes().and_then(|bytes| str::from_utf8(bytes).ok()) else { return Ok(None) };
    let (mut out, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.find(BEGIN)
        && let Some(length) = rest[start..].find(END)
    {
        let end = start + length + END.len();
        out.extend(&rest.as_bytes()[..start]);
        out.extend(decrypt(context, memory, rest[start..end].replace("\\n", "\n"))?);
        rest = &rest[end..];
    }
    if rest.len() == text.len() {
        return Ok(None);
    }
    out.extend(rest.as_bytes());
    while out.pop_if(|byte| *byte == b'\n').is_some() {}
    Ok(Some(text_or_bytes(out)))
}

fn decrypt(context: &Context, memory: &Memory, ciphertext: String) -> Result<Vec<u8>> {
    let known = context.cache::<Plaintexts>();
    if let Some(plain) = known.0.borrow().get(&ciphertext) {
        return Ok(plain.clone());
    }
    let (keys, keyring) = (key_directory(context), context.cache::<JobKeyring>());
    let run = || run_gpg(context, &keys, &ciphertext);
    let outcome = match keyring.0.get_or_init(|| Keyring::read(&keys, context.config())) {
        Some(keyring) => memory.recall(keyring, &ciphertext, run),
        None => run(),
    };
    let plain = match outcome {
        Ok(plain) => {
            context.node().secrets().mark(&text_or_bytes(plain.clone()).freeze()?);
            plain
        }
        Err(error)
            if error.message().starts_with(REFUSAL) && !context.config().flag("gpg_decrypt_must_succeed") =>
        {
            log::warn!("{error}");
            ciphertext.clone().into()
        }
        Err(error) => return Err(error),
    };
    known.0.borrow_mut().insert(ciphertext, plain.clone());
    Ok(plain)
}

fn run_gpg(context: &Context, keys: &Path, ciphertext: &str) -> Result<Vec<u8>> {
    let is_agentless = context.config().flag("__agentless");
    let Some(program) = context.host().which("gpg") else {
        let error = Error::new(ErrorKind::Render, "GPG unavailable");
        return Err(if is_agentless { error.with_hint(AGENTLESS_HINT) } else { error });
    };
    let command = Command::new(program).arg("--homedir").arg(keys).args(["--batch", "--no-tty", "--decrypt"]);
    let output = context.host().probe(&command.stdin(ciphertext).timeout(TIME_LIMIT))?;
    // gpg also fails when it has decrypted a message but cannot check who signed it.
    if output.succeeded() || !output.stdout.is_empty() {
        return Ok(output.stdout);
    }
    let complaint = output.stderr_text().lines().collect::<Vec<_>>().join("; ");
    Err(Error::new(ErrorKind::Render, format!("{REFUSAL}, received: {complaint}")).with_hint(
        match is_agentless {
            true => AGENTLESS_HINT.into(),
            false => format!("the private key must be in {}, the `gpg_keydir`", keys.display()),
        },
    ))
}

/// From the settings alone: on a master, grains are the minion's word.
fn key_directory(context: &Context) -> PathBuf {
    let config = context.config();
    match config.text("gpg_keydir").filter(|path| !path.is_empty()) {
        Some(path) => PathBuf::from(&*path),
        None => {
            config.directory().map_or_else(brine_config::default_directory, PathBuf::from).join("gpgkeys")
        }
    }
}
