//! Someone whom rules bind, and which entries of the settings are theirs.

use std::net::IpAddr;

use brine_config::Config;
use brine_protocol::login::{Session, Visitor};
use brine_text::glob;
use brine_text::regex::{Flags, Regex};
use brine_value::{Data, Str};

use super::rules::Rules;
use super::{Operator, Standing};
use crate::microseconds;
use crate::store::TokenHash;

/// In place of an eauth, for a user of `publisher_acl`.
const LOCAL: &str = "local";

pub(super) struct User {
    pub session: Session,
    pub rules: Rules,
    pub proof: Proof,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Proof {
    Socket,
    Password,
    Token(TokenHash),
}

/// Where a command came from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub uid: Option<u32>,
    pub address: Option<IpAddr>,
}

impl Origin {
    /// Only an account that is trusted is believed about a visitor's address.
    pub fn of(operator: &Operator, visitor: Option<&Visitor>) -> Self {
        let uid = if let Standing::Account(uid) = operator.standing { Some(uid) } else { None };
        Self { uid, address: visitor.and_then(|it| it.address).filter(|_| operator.is_trusted()) }
    }
}

impl User {
    pub fn new(session: Session, proof: Proof, origin: Origin) -> Self {
        Self { rules: Rules::new(&session.permissions), session, proof, origin }
    }

    /// With the entries of `publisher_acl` for the account `name`. The history is to say `shown`.
    pub fn local(config: &Config, name: &str, shown: Str, origin: Origin) -> Self {
        let setting = config.get("publisher_acl").unwrap_or_default();
        let own = setting.as_map().unwrap_or_default().iter().filter(|(users, _)| is_like(users, name));
        let session = Session {
            token: None,
            eauth: LOCAL.into(),
            user: shown,
            groups: Vec::new(),
            start: microseconds(),
            expire: i64::MAX,
            permissions: joined(own),
        };
        Self::new(session, Proof::Socket, origin)
    }

    /// One name in two directories is two people, but PAM's users are this machine's.
    pub fn account(&self) -> Str {
        let Session { eauth, user, .. } = &self.session;
        format!("{}:{user}", if &**eauth == "pam" { LOCAL } else { eauth }).into()
    }
}

/// The entries of `external_auth` that apply. Those under `*` are for users whom no other name matches.
pub(super) fn permissions(config: &Config, eauth: &str, user: &str, groups: &[Str]) -> Data {
    let (section, is_permissive) =
        (brine_eauth::section(config, eauth).unwrap_or_default(), config.flag("permissive_acl"));
    let entries = section.as_map().unwrap_or_default();
    let names_user =
        |key: &str| key != "*" && !key.starts_with('^') && !key.ends_with('%') && glob::matches(key, user);
    let is_named = entries.iter().any(|(key, _)| names_user(&key.to_string()));
    joined(entries.iter().filter(|(key, _)| {
        let key = key.to_string();
        match key.strip_suffix('%') {
            Some(group) => groups.iter().any(|own| **own == *group),
            None if key == "*" => is_permissive || !is_named,
            None => names_user(&key),
        }
    }))
}

/// Salt's test for its lists of names: a glob, or else a regular expression on the whole text.
pub(super) fn is_like(pattern: &Data, text: &str) -> bool {
    let pattern = pattern.to_string();
    glob::matches(&pattern, text)
        || Regex::new(&pattern, Flags::default()).is_ok_and(|it| matches!(it.full_match(text), Ok(Some(_))))
}

fn joined<'a>(sections: impl Iterator<Item = &'a (Data, Data)>) -> Data {
    Data::list(sections.flat_map(|(_, entries)| entries.as_list().unwrap_or_default()).cloned())
}
