//! `authorized_ips` and `api_acl`: from where requests may come, and from where each user may log in.

use std::collections::HashMap;
use std::net::IpAddr;

use brine_value::{Dict, FromValue, Result, Str, bail};

const ANY: &str = "*";

pub(crate) struct Addresses {
    /// Empty for any.
    authorized: Vec<Str>,
    by_user: Option<HashMap<Str, Vec<Str>>>,
}

impl Addresses {
    pub fn new(authorized: Option<Vec<Str>>, acl: Option<Dict>) -> Result<Self> {
        let by_user = |acl: Dict| -> Result<HashMap<_, _>> {
            let Some(users) = acl.get("users").and_then(|users| users.as_dict().cloned()) else {
                bail!(Config, "The setting 'rest_cherrypy:api_acl' needs 'users', with addresses for each");
            };
            users
                .pairs()
                .into_iter()
                .map(|(user, listed)| Ok((user.to_str(), Vec::from_value(listed)?)))
                .collect()
        };
        let by_user = acl.filter(|acl| !acl.is_empty()).map(by_user).transpose()?;
        Ok(Self { authorized: authorized.unwrap_or_default(), by_user })
    }

    pub fn admit_request(&self, address: IpAddr) -> bool {
        self.authorized.is_empty() || self.authorized.iter().any(|entry| is_address(entry, address))
    }

    pub fn admit_login(&self, user: &str, address: IpAddr) -> bool {
        self.by_user.as_ref().is_none_or(|by_user| {
            let entries = by_user.get(user).or_else(|| by_user.get(ANY));
            entries.into_iter().flatten().any(|entry| &**entry == ANY || is_address(entry, address))
        })
    }
}

fn is_address(entry: &str, address: IpAddr) -> bool {
    entry.parse::<IpAddr>().is_ok_and(|entry| entry.to_canonical() == address)
}
