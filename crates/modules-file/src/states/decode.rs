//! `file.decode`.

use std::path::Path;

use brine_host::{Access, Links};
use brine_runtime::prelude::*;
use brine_text::base64;
use brine_text::hash::Algorithm;
use brine_value::traverse;

use crate::content::Content;
use crate::paths;

/// Writes a file from base64, given as `encoded_data` or found in pillar at `contents_pillar`. The report
/// shows the old and new `checksum`, and not the contents.
///
///     /etc/krb5.keytab:
///       file.decode:
///         - contents_pillar: kerberos:keytab
#[state]
pub fn decode(
    view: &View,
    name: &str,
    encoded_data: Option<Value>,
    contents_pillar: Option<&str>,
    #[default("base64")] encoding_type: &str,
    #[default("md5")] checksum: &str,
) -> Result<Plan> {
    let name = paths::target(view, name, "decode")?;
    let encoded = match (encoded_data, contents_pillar) {
        (Some(data), None) => Some(data),
        (None, Some(key)) => traverse::get(&view.pillar()?.into(), key, ":"),
        (None, None) => bail!(Invocation, "Specify either the 'encoded_data' or 'contents_pillar' argument."),
        (Some(_), Some(_)) => {
            bail!(Invocation, "Specify only one 'encoded_data' or 'contents_pillar' argument.")
        }
    };
    let Some(encoded) = encoded else { bail!(Execution, "Pillar data not found.") };
    let (Some(encoded), "base64") = (encoded.as_bytes(), encoding_type) else {
        bail!(Invocation, "file.decode takes only text in base64");
    };
    let Some(algorithm) = Algorithm::from_name(checksum) else {
        bail!(Invocation, "Invalid hash type: {checksum}")
    };
    let (content, present) = (Content::Bytes(base64::decode(encoded)?), Content::file(&name));
    let exists = Path::new(&name).exists();
    if exists && content.equals(&present)? {
        return Ok(Plan::satisfied("File is in the correct state."));
    }
    let old = exists.then(|| present.hash(algorithm)).transpose()?;
    let changes = dict! { "old" => old, "new" => content.hash(algorithm)? };
    let preview = Outcome::pending("File is set to be updated.").with_changes(if exists {
        changes.copy()
    } else {
        Dict::new()
    });
    let expected = paths::new_file(&name);
    let action = move |context: &Context| {
        content.write(context.writer(), name, Access::KEEP, Links::Follow)?;
        Ok(Outcome::succeeded("File was updated.").with_changes(changes))
    };
    Ok(Plan::change(preview, action).creating(expected))
}
