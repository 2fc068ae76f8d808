//! Which sets of files are compiled together, and how far each can be trusted to be what a minion would run.

mod tree;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use brine_pillar::top::{self, Assigned, Entry};
use brine_runtime::Job;
use brine_secrets::Finder;
use brine_state::compile::{Fault, Gatherer, High, Reference, Spot, Survey};
use brine_value::{Data, Error, Result, Str};

use crate::bench::{Bench, Subject};
use crate::finding::{self, Finding};
use crate::recorder::{Tree, Visit};
use crate::rules::{self, compiler, rendering};
use crate::site::{Site, read_text, text_of};
use crate::{secrets, suppress};

#[derive(Clone, PartialEq)]
pub enum Scope {
    /// The highstate, each target of the top file, and every other file by itself.
    Tree,
    Highstate,
    /// These together, as `state.apply` takes them.
    Sls(Vec<String>),
}

/// Why some files are compiled together.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    /// The minion would run just these.
    Applied,
    /// Some minion would run these, and perhaps more.
    Targeted,
    /// Nothing says who runs it, or with what.
    Alone,
}

pub(crate) struct Linter<'a> {
    pub bench: Bench<'a>,
    pub findings: Vec<Finding>,
    /// The states that the rules have seen, so that a file that many include is judged once.
    judged: HashSet<(Spot, Str, usize)>,
    /// Every file that was compiled with others or alone.
    covered: HashSet<Str>,
    /// The SLS that declares each ID and name, and whether the top file leads to it.
    declared: HashMap<Str, (Str, bool)>,
    /// Requisites that wait to be looked for in the rest of the tree.
    unresolved: Vec<(Reference, Finding, Occasion)>,
    /// Whether some file is missing or did not render, and may declare anything.
    has_gaps: bool,
    /// The files that did not render, by SLS.
    unrendered: HashMap<Str, Str>,
    follows_top: bool,
}

/// The findings for each of `subjects`, merged. With [`Scope::Tree`], the first stands for any minion.
pub fn lint(site: &Site, subjects: &[Subject], scope: &Scope, job: &Job) -> Result<Vec<Finding>> {
    let (findings, finder) = survey(site, subjects, scope, job)?;
    Ok(reportable(site, findings, &finder))
}

/// Those that are asked for and not silenced, each once, with no secret in them.
pub(crate) fn reportable(site: &Site, mut findings: Vec<Finding>, finder: &Finder) -> Vec<Finding> {
    let is_in_focus = |file: &str| site.focus.iter().any(|path| Path::new(file).starts_with(path));
    findings.retain(|it| site.focus.is_empty() || it.marks.iter().any(|mark| is_in_focus(&mark.place.file)));
    suppress::apply(&mut findings);
    let mut findings = finding::merged(findings);
    findings.iter_mut().for_each(|finding| secrets::hide(finder, finding));
    findings
}

/// Every finding as it is, and a finder for the secrets of all the subjects.
pub(crate) fn survey(
    site: &Site,
    subjects: &[Subject],
    scope: &Scope,
    job: &Job,
) -> Result<(Vec<Finding>, Finder)> {
    let mut marked = Vec::new();
    let mut findings = Vec::from_iter(site.has_unread_files().then(rendering::unread_backends));
    for (position, subject) in subjects.iter().enumerate() {
        let mut linter = Linter::new(Bench::new(site, subject, job)?);
        linter.judge_pillar();
        let entries = match scope {
            Scope::Sls(names) => linter.judge_named(names),
            _ => linter.judge_highstate(),
        };
        let id = subject.is_reported.then(|| linter.bench.context.node().id.clone());
        linter.findings.iter_mut().for_each(|finding| finding.minions.extend(id.clone()));
        if *scope == Scope::Tree && position == 0 {
            linter.judge_tree(&entries)?;
        }
        job.cancel.check()?;
        marked.push(linter.bench.context.node().secrets().all());
        findings.extend(linter.finish().into_iter().map(rules::slips::explained));
    }
    Ok((findings, Finder::new(&Data::list(marked))))
}

impl<'a> Linter<'a> {
    fn new(bench: Bench<'a>) -> Self {
        let has_gaps = bench.site.has_unread_files();
        let (judged, covered, declared, unrendered) = Default::default();
        Self {
            bench,
            findings: Vec::new(),
            judged,
            covered,
            declared,
            unresolved: Vec::new(),
            has_gaps,
            unrendered,
            follows_top: false,
        }
    }

    fn judge_pillar(&mut self) {
        let visits = std::mem::take(&mut self.bench.pillar_visits);
        self.judge_visits(&visits, Occasion::Applied);
        // It is there to be read, and often shows one key in several ways.
        let example = self.bench.site.example_pillar.as_deref().map(text_of);
        self.findings.retain(|it| {
            *it.rule != rules::DUPLICATE_ID || it.place().map(|place| &place.file) != example.as_ref()
        });
        self.covered.extend(visits.into_iter().map(|visit| visit.file));
        self.findings.extend(self.bench.pillar_errors.iter().filter_map(rules::top::pillar_error));
    }

    fn judge_named(&mut self, names: &[String]) -> Vec<Entry> {
        let saltenv = self.bench.saltenv().unwrap_or_else(|| "base".into());
        let assigned = Assigned::directly(saltenv, names.iter().map(|name| name.as_str().into()).collect());
        let (high, visits) = self.gather(&assigned);
        self.judge(high, &visits, Occasion::Applied);
        Vec::new()
    }

    /// Gives what the top files list.
    fn judge_highstate(&mut self) -> Vec<Entry> {
        self.follows_top = true;
        let mut errors = Vec::new();
        let entries = self.bench.top_entries(Tree::States, &mut errors);
        let visits = self.bench.recorder.take_visits();
        if self.judge_visits(&visits, Occasion::Applied) {
            self.findings.extend(errors.iter().map(rules::top::malformed));
        }
        let is_whole = self.bench.is_named || entries.iter().all(|entry| &*entry.target == "*");
        match top::state_matches(&self.bench.context, self.bench.saltenv().as_deref(), None) {
            Ok(assigned) => {
                let (high, visits) = self.gather(&assigned);
                self.judge(high, &visits, if is_whole { Occasion::Applied } else { Occasion::Targeted });
            }
            Err(error) if errors.is_empty() => self.findings.push(rules::top::malformed(&error)),
            Err(_) => {}
        }
        entries
    }

    fn gather(&mut self, assigned: &Assigned) -> (High, Vec<Visit>) {
        let high = Gatherer::gather(&self.bench.context, assigned);
        let mut visits = self.bench.recorder.take_visits();
        visits.iter_mut().for_each(|visit| self.findings.append(&mut visit.traps));
        (high, visits)
    }

    /// Says whether all of the files rendered.
    fn judge_visits(&mut self, visits: &[Visit], occasion: Occasion) -> bool {
        self.findings.extend(visits.iter().flat_map(|visit| visit.traps.clone()));
        self.findings
            .extend(visits.iter().filter_map(|visit| rendering::of_visit(&self.bench, visit, occasion)));
        visits.iter().all(|visit| visit.failure.is_none())
    }

    fn judge(&mut self, high: High, visits: &[Visit], occasion: Occasion) {
        self.covered.extend(visits.iter().map(|visit| visit.file.clone()));
        let Survey { program, faults, .. } = high.survey(&self.bench.context);
        let is_whole = self.judge_visits(visits, occasion)
            && !faults.iter().any(|(fault, _)| *fault == Fault::MissingFile);
        self.has_gaps |= !is_whole;
        let failed = visits.iter().filter(|visit| visit.failure.is_some());
        self.unrendered.extend(failed.filter_map(|visit| Some((visit.sls.clone()?, visit.file.clone()))));
        let is_hosts = visits.iter().any(|visit| visit.has_looked_at_host);
        let is_exact =
            occasion == Occasion::Applied && self.bench.knows_grains && self.bench.knows_pillar && !is_hosts;

        let mut found = Vec::new();
        for (fault, error) in &faults {
            match fault {
                // What a file that is lacking would have declared is not known.
                Fault::MissingTarget(_) | Fault::Ignored if !is_whole => {}
                Fault::Ignored if occasion != Occasion::Applied && is_about_target(error) => {}
                Fault::MissingTarget(reference) => {
                    let finding = compiler::missing_target(reference, error).doubted_if(is_hosts);
                    let finding = finding.clone().doubted_if(finding.is_computed() && !is_exact);
                    match occasion {
                        Occasion::Applied => found.push(finding),
                        _ => self.unresolved.push((reference.clone(), finding, occasion)),
                    }
                }
                _ => found.extend(compiler::of_fault(&self.bench, fault, error, occasion)),
            }
        }
        let is_from_top = occasion != Occasion::Alone && self.follows_top;
        for chunk in &program.chunks {
            for name in [chunk.id.clone(), chunk.name.clone(), chunk.sls_name().into()] {
                self.declared
                    .entry(name)
                    .or_insert_with(|| (chunk.sls_name().into(), occasion != Occasion::Alone));
            }
            if self.judged.insert((chunk.spot(), chunk.tag.clone(), chunk.low.len())) {
                let state = rules::State {
                    bench: &self.bench,
                    chunk,
                    sources: &program.sources,
                    occasion,
                    is_from_top,
                };
                found
                    .extend(rules::functions::check(&state).into_iter().chain(rules::sources::check(&state)));
            }
        }
        found.extend(rules::paths::check(&program));
        self.findings.extend(found.into_iter().map(|finding| {
            let may_be_emptied = *finding.rule == rules::MALFORMED && finding.is_followed_by_jinja();
            let rests_on_data =
                may_be_emptied || (finding.is_computed() && *finding.rule != rules::TEMPLATE_SYNTAX);
            finding.doubted_if(rests_on_data && !is_exact)
        }));
    }

    fn finish(mut self) -> Vec<Finding> {
        let unrendered: Vec<_> =
            self.unrendered.values().filter_map(|file| read_text(Path::new(&**file))).collect();
        let may_be_declared = |name: &Str| {
            self.unrendered.contains_key(name) || unrendered.iter().any(|text| text.contains(&**name))
        };
        for (reference, finding, occasion) in self.unresolved {
            self.findings.extend(match self.declared.get(&reference.name) {
                // The target is at hand, under another module.
                Some(_)
                    if finding.fix.starts_with("did you mean") && finding.fix.contains(&*reference.name) =>
                {
                    Some(finding)
                }
                Some((_, true)) => None,
                Some((sls, false)) => Some(compiler::not_included(&reference, finding, sls, occasion)),
                None if may_be_declared(&reference.name) => None,
                None => {
                    let is_slip = finding.fix.starts_with("did you mean");
                    Some(finding.doubted_if(self.has_gaps && !is_slip))
                }
            });
        }
        self.findings
    }
}

fn is_about_target(error: &Error) -> bool {
    ["no state has", "no such state"].iter().any(|words| error.message().contains(words))
}
