//! Users in a directory, by Salt's `auth.ldap.*` settings.

mod groups;
mod settings;
mod spelling;

use brine_config::Config;
use brine_value::{Error, ErrorKind, Result, bail};
use ldap3::{Ldap, LdapError, Scope, SearchEntry, dn_escape, ldap_escape};

use self::settings::Settings;
use crate::Account;

const NO_SUCH_OBJECT: u32 = 32;
const INVALID_CREDENTIALS: u32 = 49;

/// The password must not be empty: a server takes that for an anonymous bind, which succeeds.
pub(crate) async fn check(config: &Config, user: &str, password: &str) -> Result<Option<Account>> {
    let settings = Settings(config);
    if settings.flag("auth_by_group_membership_only") && settings.flag("anonymous") {
        bail!(
            Config,
            "auth.ldap.auth_by_group_membership_only is not supported, since it lets in any password"
        );
    }
    let mut directory = Directory(settings.connect().await?);
    let has_account = directory.bind_for_search(&settings).await?;
    let searches = has_account || (settings.text("binddn").is_none() && settings.flag("anonymous"));
    let name = match searches {
        true => directory.find_user(&settings, user).await?,
        false => Some(settings.filled("binddn", &dn_escape(user))?),
    };
    let Some(name) = name else { return Ok(None) };
    if !directory.bind(&name, password).await? {
        return Ok(None);
    }
    directory.bind_for_search(&settings).await?;
    let template = settings.or(if searches { "filter" } else { "binddn" }, "");
    let user = spelling::of(&mut directory, &template, &name, user).await?;
    let groups = groups::of(&mut directory, &settings, &user).await;
    _ = directory.0.unbind().await;
    let groups = groups.inspect_err(|error| log::error!("{user} is logged in without groups: {error}"));
    Ok(Some(Account { name: user.into(), groups: groups.unwrap_or_default() }))
}

struct Directory(Ldap);

impl Directory {
    /// `false` for a wrong name or password.
    async fn bind(&mut self, name: &str, password: &str) -> Result<bool> {
        match self.0.simple_bind(name, password).await.map_err(failed)? {
            outcome if outcome.rc == INVALID_CREDENTIALS => Ok(false),
            outcome => outcome.success().map(|_| true).map_err(failed),
        }
    }

    /// `false` if the settings have no account for that.
    async fn bind_for_search(&mut self, settings: &Settings<'_>) -> Result<bool> {
        let Some((name, password)) = settings.text("binddn").zip(settings.text("bindpw")) else {
            return Ok(false);
        };
        if !self.bind(&name, &password).await? {
            bail!(
                Config,
                "Failed to bind to LDAP server as {name}: see auth.ldap.binddn and auth.ldap.bindpw"
            );
        }
        Ok(true)
    }

    async fn find_user(&mut self, settings: &Settings<'_>, user: &str) -> Result<Option<String>> {
        let (base, filter) = (settings.or("basedn", ""), settings.filled("filter", &ldap_escape(user))?);
        only(self.search(&base, settings.scope()?, &filter, &[NO_ATTRIBUTES]).await?, user)
    }

    /// Referrals are not followed.
    async fn search(
        &mut self,
        base: &str,
        scope: Scope,
        filter: &str,
        attributes: &[&str],
    ) -> Result<Vec<SearchEntry>> {
        match self.0.search(base, scope, filter, attributes).await.map_err(failed)? {
            found if found.1.rc == NO_SUCH_OBJECT => bail!(Config, "The directory has no entry '{base}'"),
            found => Ok(found.success().map_err(failed)?.0.into_iter().map(SearchEntry::construct).collect()),
        }
    }
}

/// LDAP's way to ask for names alone.
const NO_ATTRIBUTES: &str = "1.1";

/// The name of the user's entry.
fn only(mut entries: Vec<SearchEntry>, user: &str) -> Result<Option<String>> {
    if entries.len() > 1 {
        bail!(Config, "LDAP lookup found multiple results for user {user}");
    }
    Ok(entries.pop().map(|entry| entry.dn))
}

fn failed(cause: LdapError) -> Error {
    Error::new(ErrorKind::Execution, format!("LDAP: {cause}"))
}
