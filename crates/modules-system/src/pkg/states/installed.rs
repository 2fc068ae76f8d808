//! The state `pkg.installed`.

use std::collections::BTreeMap;

use brine_runtime::prelude::*;

use super::{Request, brought_by, failed_while};
use crate::fetching::{after_fetching, at_hand};
use crate::pkg::rpm::verify::altered_files;
use crate::pkg::target::{Matching, Target};
use crate::pkg::transaction::{self, Installation, change, names_of};
use crate::pkg::{manager, provider};
use crate::tool::nested;

/// Up to this length, or this many, packages are named and not counted.
const SUMMARY_LIMIT: usize = 20;

/// Makes sure that packages are installed: the one in `name`, or those in `pkgs` or `sources`.
///
/// - `pkgs`: names, or `name: version` entries, installed in one go
/// - `sources`: `name: path or URL` entries, for package files
/// - `version`: exact, a pattern such as `1.2*`, conditions such as `>=1.2, <2`, or `latest`
/// - `allow_updates`, `ignore_epoch`: take a newer version for good enough, or leave epochs out of comparisons
/// - `refresh`: whether to update the package lists first; by default, once a run when something is needed
/// - `hold`: whether the packages are kept from upgrades
/// - `reinstall`: install them again every time
/// - `pkg_verify`: with rpm, install them again if their files are altered; `True`, or a list that holds the
///   `ignore_types` and `verify_options` of `pkg.verify`
/// - `resolve_capabilities`: with zypper, a name may be a capability that one package provides
/// - `fromrepo`, `install_recommends`, `only_upgrade`, `skip_verify`, `force_yes`, `force_conf_new`, `debconf`,
///   `cache_valid_time`, `env`: passed to the package manager
///
/// For example:
///
///     web:
///       pkg.installed:
///         - pkgs:
///           - certbot
///           - nginx: '>=1.22'
#[state(
    order = "name version refresh fromrepo skip_verify skip_suggestions pkgs sources allow_updates pkg_verify \
    normalize ignore_epoch reinstall update_holds"
)]
pub fn installed(view: &View, #[group] mut request: Request) -> Result<Plan> {
    if request.selection.is_empty_list() {
        return Ok(Plan::satisfied("No packages to install provided"));
    } else if request.pkg_verify.is_true() && !manager(view)?.uses_rpm() {
        return Ok(Plan::failed("pkg.verify not implemented"));
    }
    let mut wanted = match request.targets(view) {
        Ok(wanted) => wanted,
        Err(error) => return Ok(Plan::failed(error.to_string())),
    };
    let inventory = provider(view)?.inventory(view)?;
    let from_files = request.selection.has_sources();
    let needs_lists = wanted.iter().any(wants_latest) || request.resolves_names(view);
    let must_refresh = !from_files && needs_lists && request.refresh_is_due(view);
    let is_unread = move |view: &View, target: &Target| {
        from_files
            && inventory.installed.contains_key(&target.name)
            && !matches!(at_hand(view, target.source()), Ok(Some(_)))
    };
    if !must_refresh && !wanted.iter().any(|target| is_unread(view, target)) {
        return Survey::take(view, request, wanted)?.plan(view);
    }
    let guess = Survey::take(view, request.clone(), wanted.clone())?.plan(view)?;
    Ok(after_fetching(guess, move |context| {
        if must_refresh {
            transaction::refresh(context, &request.options)?;
            request.refresh = None;
        }
        for target in wanted.iter_mut().filter(|target| is_unread(context, target)) {
            target.version = Some(transaction::fetch_source(context, target, &request.options)?);
        }
        Survey::take(context, request, wanted)?.plan(context)
    }))
}

fn wants_latest(target: &Target) -> bool {
    target.version.as_deref() == Some("latest")
}

/// The wanted packages, sorted by what they need.
struct Survey {
    request: Request,
    missing: Vec<Target>,
    again: Vec<Target>,
    /// The altered files of those in `again` that `pkg_verify` put there.
    altered: BTreeMap<String, Dict>,
    present: Vec<Target>,
    /// Installed, but marked to be purged.
    doomed: Vec<String>,
}

impl Survey {
    fn take(view: &View, request: Request, wanted: Vec<Target>) -> Result<Self> {
        let (provider, mut wanted) = (provider(view)?, request.by_real_names(view, wanted)?);
        let inventory = provider.inventory(view)?;
        let unresolved = names_of(wanted.iter().filter(|target| wants_latest(target)));
        if !unresolved.is_empty() {
            let newer = transaction::newer_versions(view, &unresolved, &request.options)?;
            for target in wanted.iter_mut().filter(|target| wants_latest(target)) {
                target.version = newer.get(&target.name).or(inventory.installed.get(&target.name)).cloned();
            }
        }
        let doomed =
            wanted.iter().map(|it| it.name.clone()).filter(|it| inventory.doomed.contains_key(it)).collect();
        let mut survey = Self {
            request,
            missing: Vec::new(),
            again: Vec::new(),
            altered: BTreeMap::new(),
            present: Vec::new(),
            doomed,
        };
        for target in wanted {
            let list = match inventory.installed.get(&target.name) {
                Some(_) if survey.request.reinstall => &mut survey.again,
                Some(version) if survey.is_right(view, &target, version)? => {
                    match survey.alterations(view, &target)? {
                        Some(files) => {
                            survey.altered.insert(target.name.clone(), files);
                            &mut survey.again
                        }
                        None => &mut survey.present,
                    }
                }
                _ => &mut survey.missing,
            };
            list.push(target);
        }
        Ok(survey)
    }

    fn alterations(&self, view: &View, target: &Target) -> Result<Option<Dict>> {
        let Some(leniency) = self.request.verification()? else { return Ok(None) };
        let files = altered_files(view, std::slice::from_ref(&target.name), &leniency)?;
        Ok(Some(files).filter(|files| !files.is_empty()))
    }

    fn is_right(&self, view: &View, target: &Target, version: &str) -> Result<bool> {
        let provider = provider(view)?;
        if !self.request.selection.has_sources() {
            return target.accepts(provider, version, self.request.matching);
        }
        let Some(path) = at_hand(view, target.source())? else { return Ok(true) };
        let in_file = Target { name: String::new(), version: Some(provider.inspect(view, &path)?.1) };
        in_file.accepts(provider, version, Matching { allow_updates: false, ..self.request.matching })
    }

    fn labels<'a>(&self, targets: impl IntoIterator<Item = &'a Target>) -> Vec<String> {
        let from_files = self.request.selection.has_sources();
        targets
            .into_iter()
            .map(|target| if from_files { target.name.clone() } else { target.to_string() })
            .collect()
    }

    fn plan(self, view: &View) -> Result<Plan> {
        if self.missing.is_empty() && self.again.is_empty() && self.doomed.is_empty() {
            return self.plan_holds(view);
        }
        let (preview, expected) = (self.preview(view)?, brought_by(names_of(&self.missing)));
        let action = move |context: &Context| {
            self.carry_out(context).or_else(|error| failed_while("installing package(s)", error))
        };
        Ok(Plan::change(preview, action).creating(expected))
    }

    /// For when every package is there.
    fn plan_holds(self, view: &View) -> Result<Plan> {
        let versioned =
            !self.request.selection.has_sources() && self.present.iter().any(|it| it.version.is_some());
        let ending = if versioned { " and are at the desired version" } else { "" };
        let settled = format!("All specified packages are already installed{ending}");
        let Some(held) = self.request.hold else { return Ok(Plan::satisfied(settled)) };
        let summarize = move |mut holds: Vec<(&str, Outcome)>| {
            holds.sort_by_key(|(_, hold)| (hold.changes.is_empty(), hold.result != Some(true)));
            let mut outcome = Outcome::succeeded(&settled);
            for (name, hold) in holds {
                outcome.comment += &format!(".\n{}", hold.comment);
                outcome.result = hold.result;
                if !hold.changes.is_empty() {
                    outcome.changes.insert(name, hold.changes);
                }
            }
            outcome
        };
        let names = names_of(&self.present).into_iter();
        let preview = summarize(
            names.map(|it| Ok((it, transaction::preview_hold(view, it, held)?))).collect::<Result<_>>()?,
        );
        if preview.result.is_some() {
            return Ok(preview.into());
        }
        Ok(Plan::change(preview, move |context| Ok(summarize(self.set_holds(context)?))))
    }

    fn set_holds(&self, context: &Context) -> Result<Vec<(&str, Outcome)>> {
        let Some(held) = self.request.hold else { return Ok(Vec::new()) };
        let names = names_of(self.missing.iter().chain(&self.again).chain(&self.present));
        names.into_iter().map(|name| Ok((name, transaction::set_hold(context, name, held)?))).collect()
    }

    fn preview(&self, view: &View) -> Result<Outcome> {
        let (changes, mut lines) = (Dict::new(), Vec::new());
        let groups = [
            ("would be installed/updated", names_of(&self.missing).into_iter().map(String::from).collect()),
            ("would have their selection status changed from 'purge' to 'install'", self.doomed.clone()),
            ("would be reinstalled", self.labels(self.again.iter().filter(|_| self.request.reinstall))),
        ];
        for (fate, names) in groups.iter().filter(|(_, names)| !names.is_empty()) {
            lines.push(format!("The following packages {fate}: {}", names.join(", ")));
            names.iter().for_each(|name| changes.insert(name, change("", "installed")));
        }
        for (target, label) in self.again.iter().zip(self.labels(&self.again)) {
            let Some(files) = self.altered.get(&target.name) else { continue };
            let lead = "would be reinstalled because the following files have been altered";
            lines.push(format!("Package '{label}' {lead}:\n{}", nested(files)));
            changes.insert(&target.name, Dict::new());
        }
        if !self.request.selection.has_sources() {
            let unversioned = names_of(self.missing.iter().filter(|target| target.version.is_none()));
            let mut versions = transaction::newer_versions(view, &unversioned, &self.request.options)?;
            let available = transaction::available_for(view, &self.missing)?;
            for target in self.missing.iter().filter(|target| target.pinned().is_some()) {
                let offered = available.get(&target.name).map_or(&[][..], Vec::as_slice);
                let best = transaction::best_match(view, target, offered, self.request.matching)?;
                versions.extend(best.map(|version| (target.name.clone(), version.into())));
            }
            for (name, version) in versions.iter().filter(|(name, _)| changes.contains(name.as_str())) {
                changes.insert(name, change("", version));
            }
        }
        Ok(Outcome::pending(lines.join("\n")).with_changes(changes))
    }

    fn carry_out(&self, context: &Context) -> Result<Outcome> {
        let (request, provider) = (&self.request, provider(context)?);
        let mut targets = [self.missing.as_slice(), &self.again].concat();
        let inventory = provider.inventory(context)?;
        // A repair is no occasion for an upgrade.
        for target in targets
            .iter_mut()
            .filter(|it| !request.selection.has_sources() && self.altered.contains_key(&it.name))
        {
            target.version =
                inventory.installed.get(&target.name).and_then(|all| all.rsplit(',').next()).map(Into::into);
        }
        let targets = &targets;
        let installation = Installation {
            targets,
            from_files: request.selection.has_sources(),
            refresh: !targets.is_empty() && request.refresh_is_due(context),
            reinstall: !self.again.is_empty(),
            matching: request.matching,
            options: &request.options,
        };
        let transaction = installation.run(context)?;
        if let Some(failure) = transaction.failure() {
            return Ok(failure);
        }
        let changes = transaction.changes;
        if !self.doomed.is_empty() {
            let before = provider.inventory(context)?;
            provider.set_held(context, &Vec::from_iter(self.doomed.iter().map(String::as_str)), false)?;
            changes.insert(
                "purge_desired",
                transaction::differences(&before.doomed, &provider.inventory(context)?.doomed),
            );
        }
        let holds = self.set_holds(context)?;
        self.report(context, changes, &holds)
    }

    fn report(&self, view: &View, changes: Dict, holds: &[(&str, Outcome)]) -> Result<Outcome> {
        let (provider, mut done, mut failed) = (provider(view)?, Vec::new(), Vec::new());
        let inventory = provider.inventory(view)?;
        for target in &self.missing {
            // A name may carry its version, as in `nginx=1.22.1-9`.
            let arrived = match inventory.installed.get(target.name.split('=').next().unwrap_or_default()) {
                Some(_) if self.request.selection.has_sources() => changes.contains(target.name.as_str()),
                Some(version) => target.accepts(provider, version, self.request.matching)?,
                None => false,
            };
            if arrived { &mut done } else { &mut failed }.push(target);
        }
        let (done, failed, present) = (self.labels(done), self.labels(failed), self.labels(&self.present));
        let mut lines = Vec::new();
        if !failed.is_empty() {
            lines.push(format!("The following packages failed to install/update: {}", failed.join(", ")));
        }
        match (done.len(), done.join(", ")) {
            (0, _) => {}
            (_, names) if names.len() < SUMMARY_LIMIT => {
                lines.push(format!("The following packages were installed/updated: {names}"));
            }
            (1, _) => lines.push("1 targeted package was installed/updated.".into()),
            (count, _) => lines.push(format!("{count} targeted packages were installed/updated.")),
        }
        let (changed_holds, other_holds): (Vec<_>, Vec<_>) =
            holds.iter().partition(|(_, it)| !it.changes.is_empty());
        for (name, hold) in changed_holds {
            lines.push(hold.comment.clone());
            add_hold_change(&changes, name, &hold.changes);
        }
        match present.len() {
            0 => {}
            1..=SUMMARY_LIMIT => {
                lines.push(format!("The following packages were already installed: {}", present.join(", ")))
            }
            count => lines.push(format!("{count} targeted packages were already installed")),
        }
        lines.extend(other_holds.iter().map(|(_, hold)| hold.comment.clone()));
        let is_repaired = self.report_reinstalls(view, &mut lines)?;
        let succeeded =
            is_repaired && failed.is_empty() && holds.iter().all(|(_, hold)| hold.result == Some(true));
        Ok(Outcome::new(Some(succeeded), lines.join("\n")).with_changes(changes))
    }

    /// Says whether they all worked.
    fn report_reinstalls(&self, view: &View, lines: &mut Vec<String>) -> Result<bool> {
        let mut is_repaired = true;
        for (target, label) in self.again.iter().zip(self.labels(&self.again)) {
            let (mut line, left) =
                (format!("Package {label} was reinstalled."), self.alterations(view, target)?);
            if let Some(files) = left {
                is_repaired = false;
                line = format!(
                    "Reinstall was not successful for package {label}. The following files could not be remediated:\n{}",
                    nested(files)
                );
            } else if let Some(files) = self.altered.get(&target.name) {
                line += &format!(" The following files were remediated:\n{}", nested(files));
            }
            lines.push(line);
        }
        Ok(is_repaired)
    }
}

/// Salt shows a new hold on a line below the version.
fn add_hold_change(changes: &Dict, name: &str, hold: &Dict) {
    let Some(Value::Dict(versions)) = changes.get(name) else {
        return changes.insert(name, dict! { "new" => hold.get("new") });
    };
    for (side, selection) in hold.pairs() {
        let version = versions.get(&side).map(|version| version.to_str()).unwrap_or_default();
        versions.insert(side, format!("{version}\n{selection}").trim_start());
    }
}
