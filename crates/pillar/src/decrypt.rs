//! Ciphertext within data: the `decrypt_pillar` setting and the `pillar_enc` argument.

use brine_runtime::{Source, Template, View};
use brine_value::{Data, Dict, Error, ErrorKind, Result, Value, bail, traverse};

const CIPHERTEXT_START: &str = "-----BEGIN PGP MESSAGE-----";

/// A copy of `data` with each ciphertext decrypted by `renderer`, one of `decrypt_pillar_renderers`.
/// `translate_newlines` reads `\n` as a line break, for ciphertext typed on a command line.
pub fn decrypt(view: &View, data: &Value, renderer: &str, translate_newlines: bool) -> Result<Value> {
    let allowed = view.config().texts("decrypt_pillar_renderers");
    if !allowed.iter().any(|name| &**name == renderer) {
        let choices = allowed.join(", ");
        bail!(Invocation, "'{renderer}' is not a valid decryption renderer. Valid choices are: {choices}");
    }
    Decrypter { view, renderer, translate_newlines }.data(&data.freeze()?)
}

struct Decrypter<'a> {
    view: &'a View,
    renderer: &'a str,
    translate_newlines: bool,
}

impl Decrypter<'_> {
    fn data(&self, data: &Data) -> Result<Value> {
        Ok(match data {
            Data::Str(text) => self.text(text)?,
            Data::List(items) => {
                Value::List(items.iter().map(|item| self.data(item)).collect::<Result<_>>()?)
            }
            Data::Map(entries) => {
                let entry = |(key, value): &(Data, Data)| Ok((key.thaw(), self.data(value)?));
                Value::Dict(entries.iter().map(entry).collect::<Result<_>>()?)
            }
            scalar => scalar.thaw(),
        })
    }

    fn text(&self, text: &str) -> Result<Value> {
        // What precedes the ciphertext stays out of the renderer, where a `#!` line would choose another one.
        let Some((plain, secret)) = text.find(CIPHERTEXT_START).map(|start| text.split_at(start)) else {
            return Ok(text.into());
        };
        let secret = if self.translate_newlines { secret.replace("\\n", "\n") } else { secret.to_owned() };
        let (source, saltenv) = (Source::Text(&secret), &self.view.saltenv());
        let template = Template { name: "", source, saltenv, sls: None, variables: Dict::new() };
        let decrypted = self.view.render_data(&template, Some(self.renderer))?.data;
        Ok(match decrypted.as_bytes() {
            Some(bytes) if decrypted.as_str().is_none() => Value::bytes([plain.as_bytes(), bytes].concat()),
            _ => format!("{plain}{decrypted}").into(),
        })
    }
}

/// Decrypts in place the keys that `decrypt_pillar` lists, and gives the failures.
pub(crate) fn decrypt_configured(view: &View, pillar: &Dict) -> Vec<Error> {
    let config = view.config();
    let listed = config.get("decrypt_pillar").filter(Data::is_true).unwrap_or_else(|| Data::list::<Data>([]));
    let delimiter = config.text("decrypt_pillar_delimiter").unwrap_or_else(|| ":".into());
    let decrypt_key = |key: &str, renderer: &Data| -> Result<()> {
        let Some(secret) = traverse::get(&pillar.into(), key, &delimiter) else { return Ok(()) };
        let renderer = renderer.as_str().map(Into::into).or_else(|| config.text("decrypt_pillar_default"));
        let plain = decrypt(view, &secret, renderer.as_deref().unwrap_or("gpg"), false)?;
        let (parent, child) = match key.rsplit_once(&*delimiter) {
            Some((parent, child)) => (traverse::get(&pillar.into(), parent, &delimiter), child),
            None => (Some(pillar.into()), key),
        };
        let Some(Value::Dict(parent)) = parent else { bail!(Value, "it lies within a list") };
        parent.insert(child, plain);
        Ok(())
    };
    let entries = listed.one_or_many().iter();
    entries
        .flat_map(|entry| entry.as_map().map_or_else(|| vec![(entry.clone(), Data::None)], <[_]>::to_vec))
        .filter_map(|(key, renderer)| {
            let error = decrypt_key(&key.to_string(), &renderer).err()?;
            Some(
                error.reword(ErrorKind::Render, |cause| {
                    format!("Failed to decrypt pillar key '{key}': {cause}")
                }),
            )
        })
        .collect()
}
