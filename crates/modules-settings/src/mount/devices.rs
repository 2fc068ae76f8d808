//! The names that a block device goes by.

use std::collections::HashMap;

use brine_runtime::prelude::*;
use brine_text::shell;
use brine_toolkit::tool;

/// Such as `UUID` and `LABEL`.
pub type Tags = HashMap<String, String>;

/// What `blkid` finds with these arguments, by device. Without `blkid` nothing is found.
pub fn identify(view: &View, arguments: &[&str]) -> Result<HashMap<String, Tags>> {
    let Ok(command) = tool::command(view, "blkid") else { return Ok(HashMap::new()) };
    // Its cache is a file that it would write.
    let listing = view.host().probe(&command.args(["-c", "/dev/null"]).args(arguments))?.stdout_text();
    let entry = |line: &str| {
        let (device, tags) = line.split_once(": ")?;
        let pair = |word: &String| word.split_once('=').map(|(name, value)| (name.into(), value.into()));
        Some((device.into(), shell::split(tags).ok()?.iter().filter_map(pair).collect()))
    };
    Ok(listing.lines().filter_map(entry).collect())
}

/// The two halves of `UUID=...` and its like.
pub fn tag(name: &str) -> Option<(String, &str)> {
    let (kind, value) = name.split_once('=')?;
    let is_tag = |kind: &String| ["UUID", "LABEL", "PARTUUID", "PARTLABEL"].contains(&kind.as_str());
    Some(kind.to_uppercase()).filter(is_tag).map(|kind| (kind, value.trim_matches('"')))
}

/// The paths without links of the devices that a path or a tag stands for.
pub fn resolve(view: &View, name: &str) -> Result<Vec<String>> {
    let Some((kind, value)) = tag(name) else { return Ok(vec![super::real_path(name)]) };
    let is_same = |own: &String| own == value || (kind.ends_with("UUID") && own.eq_ignore_ascii_case(value));
    let found = identify(view, &[])?.into_iter().filter(|(_, tags)| tags.get(&kind).is_some_and(is_same));
    Ok(found.map(|(device, _)| super::real_path(&device)).collect())
}

/// The same device, named by `style`: `device`, `uuid`, `label` and so on.
pub fn rename(view: &View, name: &str, style: Option<&str>) -> Result<Option<String>> {
    let Some(style) = style.filter(|style| !style.is_empty()).map(str::to_uppercase) else {
        return Ok(Some(name.into()));
    };
    if tag(name).map_or("DEVICE".into(), |(kind, _)| kind) == style {
        return Ok(Some(name.into()));
    }
    let paths = resolve(view, name)?;
    let mut found =
        identify(view, &[])?.into_iter().filter(|(device, _)| paths.contains(&super::real_path(device)));
    Ok(match (found.next(), found.next()) {
        (Some((device, _)), None) if style == "DEVICE" => Some(device),
        (Some((_, tags)), None) => tags.get(&style).map(|value| format!("{style}={value}")),
        _ => None,
    })
}
