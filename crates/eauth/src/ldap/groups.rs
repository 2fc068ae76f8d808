//! A user's groups, as OpenLDAP, Active Directory and FreeIPA each keep them.

use brine_value::{Result, Str};
use ldap3::{Scope, SearchEntry, ldap_escape};

use super::settings::Settings;
use super::{Directory, NO_ATTRIBUTES, only};

pub(super) async fn of(directory: &mut Directory, settings: &Settings<'_>, user: &str) -> Result<Vec<Str>> {
    let (account, link) =
        (settings.or("accountattributename", "memberUid"), settings.or("groupattribute", "memberOf"));
    let (base, class, wanted) =
        (settings.or("basedn", ""), settings.or("groupclass", "posixGroup"), [&*account, &*link, "cn"]);
    let of_class = |class: &str| format!("(&({account}={})(objectClass={class}))", ldap_escape(user));
    if settings.flag("activedirectory") {
        let people = directory
            .search(&base, Scope::Subtree, &of_class(&settings.or("persontype", "person")), &[NO_ATTRIBUTES])
            .await?;
        let Some(name) = only(people, user)? else { return Ok(Vec::new()) };
        let filter = format!("(&(member={})(objectClass={class}))", ldap_escape(name));
        let groups = directory.search(&base, Scope::Subtree, &filter, &["cn"]).await?;
        return Ok(groups.iter().filter_map(|group| values(group, "cn").next()).map(Str::from).collect());
    }
    if settings.flag("freeipa") {
        let (base, filter) =
            (settings.or("group_basedn", &base), settings.filled("group_filter", &ldap_escape(user))?);
        let groups = directory.search(&base, Scope::Subtree, &filter, &wanted).await?;
        let has_user = |group: &&SearchEntry| {
            values(group, &account).chain(values(group, &link)).any(|it| leaf(it) == user)
        };
        return Ok(groups.iter().filter(has_user).map(|group| leaf(&group.dn).into()).collect());
    }
    let base = match &*settings.or("groupou", "Groups") {
        "" => base.to_string(),
        unit => format!("ou={unit},{base}"),
    };
    // An entry is a group that lists the user, or the user's own, which lists groups.
    let mut names = Vec::new();
    for entry in directory.search(&base, Scope::Subtree, &of_class(&class), &wanted).await? {
        if values(&entry, &account).any(|member| member == user) {
            names.extend(values(&entry, "cn").next().map(Str::from));
        }
        if leaf(&entry.dn) == user {
            names.extend(values(&entry, &link).map(|group| Str::from(leaf(group))));
        }
    }
    Ok(names)
}

pub(super) fn values<'a>(entry: &'a SearchEntry, attribute: &'a str) -> impl Iterator<Item = &'a str> {
    entry
        .attrs
        .iter()
        .filter(move |(name, _)| name.eq_ignore_ascii_case(attribute))
        .flat_map(|(_, all)| all)
        .map(String::as_str)
}

/// The `ops` of `cn=ops,ou=groups`. An escaped comma leaves a backslash in it, so it is taken for no shorter name.
pub(super) fn leaf(name: &str) -> &str {
    let first = name.split(',').next().unwrap_or_default();
    first.split_once('=').map_or(first, |(_, value)| value)
}
