//! What apt's tools print.

use brine_value::Dict;

use crate::pkg::provider::Versions;

/// Reads `apt-cache policy`.
pub fn candidates(policy: &str) -> Versions {
    let (mut candidates, mut package) = (Versions::new(), "");
    for line in policy.lines() {
        if !line.starts_with(' ') {
            package = line.trim_end_matches(':');
        } else if let Some(version) = line.trim().strip_prefix("Candidate: ").filter(|it| *it != "(none)") {
            candidates.insert(package.into(), version.into());
        }
    }
    candidates
}

/// The packages of one kind of step in `apt-get --just-print`: `Conf`, `Remv` or `Purg`.
pub fn simulated(steps: &str, kind: &str) -> Versions {
    let packages = steps.lines().filter_map(|line| {
        let mut words = line.strip_prefix(kind)?.split_whitespace();
        Some((words.next()?.into(), words.next().unwrap_or_default().trim_matches(['(', '[', ']']).into()))
    });
    packages.collect()
}

/// Reads `apt-get update`: whether each source had news, and those that failed.
pub fn refreshed(progress: &str) -> (Dict, Vec<String>) {
    let (sources, mut failed) = (Dict::new(), Vec::new());
    for (label, source) in progress.lines().filter_map(|line| line.split_once(' ')) {
        let source = source
            .rsplit_once(" [")
            .filter(|(_, size)| size.ends_with("B]"))
            .map_or(source, |(bare, _)| bare);
        match label.split(':').next() {
            Some("Get") => sources.insert(source, true),
            Some("Hit") => sources.insert(source, ()),
            Some("Ign") => sources.insert(source, false),
            Some("Err") => {
                sources.insert(source, false);
                failed.push(source.into());
            }
            _ => {}
        }
    }
    (sources, failed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_virtual_package_has_no_candidate() {
        let policy = "awk:\n  Installed: (none)\n  Candidate: (none)\n  Version table:\n\
            zlib1g:i386:\n  Installed: (none)\n  Candidate: 1:1.2.13.dfsg-1\n  Version table:\n     1:1.2.13.dfsg-1 500\n";
        assert_eq!(Vec::from_iter(candidates(policy)), [("zlib1g:i386".into(), "1:1.2.13.dfsg-1".into())]);
    }

    #[test]
    fn simulated_steps_name_their_versions() {
        let steps = "Remv old [1.0]\nInst tzdata [2024a-0] (2025b-0 Debian:12/stable [all])\n\
            Conf tzdata (2025b-0 Debian:12/stable [all])\n";
        assert_eq!(Vec::from_iter(simulated(steps, "Conf")), [("tzdata".into(), "2025b-0".into())]);
        assert_eq!(Vec::from_iter(simulated(steps, "Remv")), [("old".into(), "1.0".into())]);
    }

    #[test]
    fn sources_are_named_without_their_size() {
        let progress = "Hit:1 file:/a ./ InRelease\nGet:2 file:/b ./ Packages [1,200 kB]\nErr:3 file:/c ./ Release\n  \
            File not found\nReading package lists...";
        let (sources, failed) = refreshed(progress);
        let expected =
            "{'file:/a ./ InRelease': None, 'file:/b ./ Packages': True, 'file:/c ./ Release': False}";
        assert_eq!((format!("{sources:?}"), failed), (expected.into(), vec!["file:/c ./ Release".into()]));
    }
}
