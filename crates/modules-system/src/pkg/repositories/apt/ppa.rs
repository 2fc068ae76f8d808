//! Ubuntu's personal package archives.

use std::borrow::Cow;

use brine_runtime::prelude::*;
use brine_toolkit::tool::proxy_url;

use super::sources::FOLDER;
use crate::arguments::grain;
use crate::pkg::repositories::Settings;
use crate::tool;

const ARCHIVES: &str = "http://ppa.launchpad.net/";
pub const KEYSERVER: &str = "keyserver.ubuntu.com";

pub fn has_ppas(view: &View) -> bool {
    matches!(&*grain(view, "os"), "Ubuntu" | "Mint" | "neon")
}

/// Launchpad serves each archive under two names.
pub fn canonical(uri: &str) -> Cow<'_, str> {
    let path = uri.strip_prefix("https://ppa.launchpadcontent.net/");
    path.map_or(uri.into(), |path| format!("{ARCHIVES}{path}").into())
}

pub struct Ppa {
    owner: String,
    name: String,
    release: Str,
    /// `USER:PASSWORD`, for a private archive.
    pub credentials: Option<String>,
}

impl Ppa {
    pub fn parse(view: &View, repo: &str, settings: &Settings) -> Result<Option<Self>> {
        let Some(path) = repo.strip_prefix("ppa:").filter(|_| has_ppas(view)) else { return Ok(None) };
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "+-._".contains(it))
        };
        let Some((owner, name)) =
            path.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name))
        else {
            bail!(
                Execution,
                "Unable to get PPA info from argument. Expected format \"<PPA_OWNER>/<PPA_NAME>\" \
                (e.g. saltstack/salt) not found.  Received '{path}' instead."
            );
        };
        let (release, credentials) = (grain(view, "oscodename"), settings.get("ppa_auth")?);
        Ok(Some(Self { owner: owner.into(), name: name.into(), release, credentials }))
    }

    pub fn line(&self) -> String {
        let Self { owner, name, release, credentials } = self;
        let private =
            credentials.as_ref().map(|secret| format!("https://{secret}@private-ppa.launchpad.net/"));
        format!("deb {}{owner}/{name}/ubuntu {release} main", private.as_deref().unwrap_or(ARCHIVES))
    }

    pub fn file(&self) -> String {
        format!("{FOLDER}/{}-{}-{}.list", self.owner, self.name, self.release)
    }

    /// Has Ubuntu's own tool add the archive and its key. Says whether there is such a tool.
    pub fn add_by_tool(&self, context: &Context) -> Result<bool> {
        if self.credentials.is_some() || context.host().which("apt-add-repository").is_none() {
            return Ok(false);
        }
        let path = format!("{}/{}", self.owner, self.name);
        let mut command = tool::command(context, "apt-add-repository")?.args(["-y", &format!("ppa:{path}")]);
        if let Some(proxy) = proxy_url(context) {
            command = command.env("http_proxy", &proxy).env("https_proxy", &proxy);
        }
        let output = context.writer().run(&command)?;
        if !output.succeeded() {
            bail!(Execution, "Unable to add PPA '{path}'. {}", tool::complaint(&output));
        }
        Ok(true)
    }

    /// Asks Launchpad which key signs the archive.
    pub fn fingerprint(&self, context: &Context) -> Result<String> {
        let Self { owner, name, .. } = self;
        if self.credentials.is_some() {
            bail!(Execution, "Private PPAs require a keyid to be specified: {owner}/{name}");
        }
        let mut arguments = args![format!("https://launchpad.net/api/1.0/~{owner}/+archive/{name}")];
        arguments.set("decode", true);
        arguments.set("decode_type", "json");
        let answer = context.call("http.query", arguments)?;
        match answer.get("dict").and_then(|archive| archive.get("signing_key_fingerprint")) {
            Some(Value::Str(fingerprint)) => Ok((*fingerprint).into()),
            _ => {
                let cause = answer.get("error").unwrap_or_else(|| "it has no signing key".into());
                bail!(Execution, "Launchpad does not know about {owner}/{name}: {cause}")
            }
        }
    }
}
