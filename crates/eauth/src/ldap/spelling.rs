//! The one name of a user, whom a directory finds under any case, width or spacing of it.

use brine_value::{Result, bail};
use ldap3::Scope;

use super::Directory;
use super::groups::{leaf, values};

/// `template` is the setting that led from the name that was `typed` to the user's `entry`.
pub(super) async fn of(
    directory: &mut Directory,
    template: &str,
    entry: &str,
    typed: &str,
) -> Result<String> {
    match read(directory, template, entry).await {
        Some(name) => Ok(name),
        None if typed.chars().all(|c| c.is_ascii_graphic() && !c.is_ascii_uppercase()) => Ok(typed.into()),
        None => bail!(
            Config,
            "The directory does not show how it spells this name, so it must be given in lower-case ASCII, without spaces"
        ),
    }
}

/// Of several values, the one that names the entry counts, or else the least.
async fn read(directory: &mut Directory, template: &str, entry: &str) -> Option<String> {
    let (attribute, before, after) = place(template)?;
    let found = directory.search(entry, Scope::Base, "(objectClass=*)", &[attribute]).await.ok()?.pop()?;
    let names = values(&found, attribute).filter_map(|value| {
        let (start, rest) = value.split_at_checked(before.len())?;
        let (name, end) = rest.split_at_checked(rest.len().checked_sub(after.len())?)?;
        (start.eq_ignore_ascii_case(before) && end.eq_ignore_ascii_case(after))
            .then_some((value != leaf(&found.dn), name))
    });
    names.min().map(|(_, name)| name.to_owned())
}

/// The first attribute that is given `{{ username }}`, and the text on each side of that in its value.
fn place(template: &str) -> Option<(&str, &str, &str)> {
    let (head, rest) = template.split_once("{{")?;
    let (left, before) = head.rsplit_once('=')?;
    let attribute = left.rsplit(['(', ',']).next()?.trim();
    Some((attribute, before.trim_start(), rest.split_once("}}")?.1.split([')', ',']).next()?.trim_end()))
}
