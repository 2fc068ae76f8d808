//! rpm's database and order of versions, which dnf, yum and zypper share.

pub mod contents;
pub mod holds;
pub mod verify;

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::rc::Rc;

use brine_host::Output;
use brine_runtime::prelude::*;

use super::listing::{cached_inventory, offers, operands};
use super::provider::{Inventory, Provider};
use crate::arguments::grain;
use crate::tool;

const DATABASES: [&str; 5] = [
    "/var/lib/rpm/rpmdb.sqlite",
    "/var/lib/rpm/Packages",
    "/var/lib/rpm/Packages.db",
    "/usr/lib/sysimage/rpm/rpmdb.sqlite",
    "/usr/lib/sysimage/rpm/Packages.db",
];
const QUERY: [&str; 4] =
    ["--nodigest", "--nosignature", "--queryformat", "%{NAME} %{ARCH} %{EPOCH}:%{VERSION}-%{RELEASE}\\n"];
/// Within a family, a package's name does not say which architecture it is for.
const FAMILIES: [&[&str]; 7] = [
    &["x86_64", "x86_64_v2"],
    &["i386", "i486", "i586", "i686"],
    &["armv5tel", "armv6l", "armv6hl", "armv7l", "armv7hl"],
    &["aarch64"],
    &["ppc64le"],
    &["s390x"],
    &["riscv64"],
];

pub fn qualify(name: &str, architecture: &str, native: &str) -> String {
    let is_akin = FAMILIES.iter().any(|family| family.contains(&architecture) && family.contains(&native));
    if is_akin || ["noarch", native].contains(&architecture) {
        name.into()
    } else {
        format!("{name}.{architecture}")
    }
}

/// A name without its architecture, and that if it has one.
pub fn split_architecture(name: &str) -> (&str, Option<&str>) {
    let is_architecture =
        |word: &str| word == "noarch" || FAMILIES.iter().any(|family| family.contains(&word));
    name.rsplit_once('.')
        .filter(|(_, last)| is_architecture(last))
        .map_or((name, None), |(name, last)| (name, Some(last)))
}

pub fn normalize_name(view: &View, name: &str) -> String {
    let (name, architecture) = split_architecture(name);
    qualify(name, architecture.unwrap_or("noarch"), &grain(view, "osarch"))
}

fn ask(view: &View, arguments: &[&str], subjects: &[impl AsRef<str>]) -> Result<Output> {
    view.host().probe(&tool::command(view, "rpm")?.args(arguments).args(operands(subjects)?))
}

/// Asks rpm for the name and version of some packages.
fn query(view: &View, selection: &[&str]) -> Result<Vec<(String, String)>> {
    let output = view.host().probe(&tool::command(view, "rpm")?.args(QUERY).args(selection))?;
    if !output.succeeded() {
        bail!(Execution, "rpm failed: {}", tool::complaint(&output));
    }
    let native = grain(view, "osarch");
    let package = |line: &str| {
        let [name, architecture, version] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        let version = version.trim_start_matches("(none):").trim_start_matches("0:");
        Some((qualify(name, architecture, &native), version.into()))
    };
    Ok(output.stdout_text().lines().filter_map(package).collect())
}

/// `held_by` names the package that a line of one of the `locks` holds.
pub fn inventory(
    view: &View,
    provider: &dyn Provider,
    locks: &[&str],
    held_by: fn(&str) -> Option<&str>,
) -> Result<Rc<Inventory>> {
    cached_inventory(view, &DATABASES, locks, || {
        let installed = offers(provider, query(view, &["-qa"])?).into_iter().map(|(name, mut versions)| {
            versions.reverse();
            (name, versions.join(","))
        });
        let texts: Vec<_> = locks.iter().filter_map(|path| std::fs::read_to_string(path).ok()).collect();
        let held: BTreeSet<_> =
            texts.iter().flat_map(|text| text.lines()).filter_map(held_by).map(Into::into).collect();
        Ok(Inventory { installed: installed.collect(), held, ..Inventory::default() })
    })
}

pub fn inspect(view: &View, path: &str) -> Result<(String, String)> {
    match query(view, &["-qp", path])?.pop() {
        Some(package) => Ok(package),
        None => bail!(Execution, "Unable to get info for {path}"),
    }
}

/// Of several installed versions the newest counts, and a release counts only if both sides have one.
pub fn compare(left: &str, right: &str) -> Ordering {
    let [left, right] = [left, right].map(|versions| {
        let version = versions.rsplit(',').next().unwrap_or_default();
        let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
        let (version, release) = rest.split_once('-').unwrap_or((rest, ""));
        (epoch, version, release)
    });
    let order = |left, right| segments(left).cmp(segments(right));
    let has_releases = !left.2.is_empty() && !right.2.is_empty();
    order(left.0, right.0).then(order(left.1, right.1)).then(if has_releases {
        order(left.2, right.2)
    } else {
        Ordering::Equal
    })
}

/// In the order that rpm-version(7) gives them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a [u8]),
    Number(usize, &'a [u8]),
}

fn segments(text: &str) -> impl Iterator<Item = Segment<'_>> {
    let belong_together = |left: &u8, right: &u8| {
        (left.is_ascii_digit() && right.is_ascii_digit())
            || (left.is_ascii_alphabetic() && right.is_ascii_alphabetic())
    };
    let segments = text.as_bytes().chunk_by(belong_together).filter_map(|run| match run.first()? {
        b'~' => Some(Segment::Tilde),
        b'^' => Some(Segment::Caret),
        b'0'..=b'9' => {
            let digits = run.get(run.iter().take_while(|digit| **digit == b'0').count()..)?;
            Some(Segment::Number(digits.len(), digits))
        }
        letter => letter.is_ascii_alphabetic().then_some(Segment::Letters(run)),
    });
    segments.chain([Segment::End])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As rpm 4.18 sorts them.
    const ASCENDING: &str = "a 0.9 1 1.0~~ 1.0~rc1 1.0~rc1^git1 1.0 1.0^ 1.0^git1 1.0Z 1.0a 1.0.1-1 1.0.1-1.el9 \
        1.0.1-2 1.0.1-10 1.2 1.10 1.99999999999999999999 2 1:0.1";

    #[test]
    fn versions_sort_as_rpm_sorts_them() {
        let versions: Vec<_> = ASCENDING.split_whitespace().enumerate().collect();
        for ((left_place, left), (right_place, right)) in
            versions.iter().flat_map(|left| versions.iter().map(move |right| (left, right)))
        {
            assert_eq!(compare(left, right), left_place.cmp(right_place), "{left} {right}");
        }
    }

    #[test]
    fn separators_zeros_and_a_missing_release_make_no_difference() {
        for (left, right) in [("1.01", "1_1"), ("0:1.0", "1.0"), ("1.0", "1.0-7"), ("1.0-1,2.0-1", "2.0-1")] {
            assert_eq!(compare(left, right), Ordering::Equal, "{left} {right}");
        }
    }
}
