//! The files of the trees: as text, which shows every branch, and then rendered, which shows computed names.

use std::path::Path;

use brine_runtime::{Job, Kind};
use brine_state::inspect::is_runners_keyword;
use brine_value::{Place, Result};

use super::{Checker, Level, differences};
use crate::bench::Subject;
use crate::finding::Severity;
use crate::lint::{Scope, reportable, survey};
use crate::names::Standing;
use crate::recorder::Tree;
use crate::rules::{self, branches, dialect, functions};
use crate::scan::{self, Use};
use crate::site::text_of;

/// A larger file is an archive or a program, and no template.
const MAX_TEMPLATE_BYTES: u64 = 1 << 20;

impl Checker<'_> {
    pub(super) fn trees(&mut self, subjects: &[Subject], job: &Job) -> Result<()> {
        let site = self.site;
        site.check_readable()?;
        if site.has_unread_files() {
            let detail =
                "Only the roots were read. Pass --run-commands to fetch git remotes, or name a checkout.";
            self.note(Level::Unknown, "setting", "fileserver_backend", detail, None);
        }
        for tree in [Tree::States, Tree::Pillar] {
            for file in site.files_of(tree)? {
                job.cancel.check()?;
                self.python_in_tree(file);
                self.text(&file.path, tree);
            }
        }
        for source in brine_reactor::sources(&site.config).unwrap_or_default() {
            dialect::reactor_files(site, &source).iter().for_each(|path| self.text(path, Tree::States));
        }
        self.python_in_settings();

        let (findings, finder) = survey(site, subjects, &Scope::Tree, job)?;
        for finding in &findings {
            let Some(name) = finding.message.split('\'').nth(1) else { continue };
            let is_absent = [&rules::UNSUPPORTED, &rules::UNKNOWN_FUNCTION].contains(&finding.rule);
            let is_it = |kind: &Kind| {
                is_absent && finding.message.ends_with(&format!(" {} '{name}'", functions::noun(*kind)))
            };
            if let Some(kind) = [Kind::WHEEL, Kind::MODULES, Kind::STATES, Kind::RUNNERS, Kind::RENDERERS]
                .into_iter()
                .find(is_it)
            {
                self.function(kind, &finder.text(name.into()), finding.place());
            }
        }
        for error in reportable(site, findings, &finder).iter().filter(|it| it.severity == Severity::Error) {
            let place = error.place().map(|place| (place.file.clone(), place.line));
            self.report.errors.insert((place, error.message.clone()));
        }
        Ok(())
    }

    fn text(&mut self, path: &Path, tree: Tree) {
        let is_prose =
            path.extension().is_some_and(|it| ["md", "rst", "py", "adoc"].iter().any(|prose| it == *prose));
        if is_prose || !path.metadata().is_ok_and(|metadata| metadata.len() <= MAX_TEMPLATE_BYTES) {
            return;
        }
        self.report.files.insert(text_of(path));
        let (outline, names) = (scan::outline(path), &self.site.names);
        outline.calls.iter().for_each(|call| self.used(Kind::MODULES, &call.name, call));
        outline.slots.iter().for_each(|slot| self.run_by("a slot", Kind::MODULES, &slot.name, &slot.place));
        outline.renderers.iter().for_each(|used| self.renderer(&used.name, Some(&used.place)));
        for declaration in outline.declarations.iter().filter(|_| tree == Tree::States) {
            let (kind, name) = branches::resolve(&declaration.name);
            if branches::is_of_salts_module(names, kind, name) {
                self.used(kind, name, declaration);
                self.named_by(declaration);
            }
        }
        // Other programs' templates lie among the files, with filters of their own.
        let is_salts = path.extension().is_some_and(|it| it == "sls" || it == "jinja");
        for filter in
            outline.filters.iter().filter(|it| is_salts && brine_render::check_filter(&it.name).is_err())
        {
            let detail = "Brine has Jinja's and Salt's filters, and none from Python.";
            self.note(Level::Unknown, "filter", &filter.name, detail, Some(&filter.place));
        }
    }

    fn used(&mut self, kind: Kind, name: &str, used: &Use) {
        self.function(kind, name, Some(&used.place));
        let Standing::BuiltIn(function) = self.site.names.standing(kind, name) else { return };
        let declares = |key: &str| function.params().iter().any(|param| param.name == key);
        for row in differences::about(name) {
            let conditions: Vec<_> = row.conditions().filter(|word| declares(word)).collect();
            let given = used.arguments.iter().find(|(key, _)| conditions.contains(&&**key));
            if conditions.is_empty() || given.is_some() {
                self.note(
                    Level::Different,
                    functions::noun(kind),
                    name,
                    row.describe(),
                    Some(given.map_or(&used.place, |it| &it.1)),
                );
            }
        }
        // What is listed under a reaction is for the reactor.
        let takes_any = used.name != name || function.takes_any();
        for (key, place) in used.arguments.iter().filter(|(key, _)| !declares(key)) {
            let module = name.split('.').next().unwrap_or_default();
            let (level, detail) = match &**key {
                "provider" if kind == Kind::STATES && !["pkg", "service"].contains(&module) => {
                    (Level::Lacking, "Only pkg and service states have a choice of providers.")
                }
                "aggregate" if kind == Kind::STATES && module != "pkg" => {
                    (Level::Different, "Only pkg states are aggregated.")
                }
                _ if takes_any || (kind == Kind::STATES && is_runners_keyword(key)) => continue,
                _ => (Level::Lacking, "The function refuses it."),
            };
            self.note(level, "argument", &format!("{name}: {key}"), detail, Some(place));
        }
    }

    /// The functions that a state runs by name.
    fn named_by(&mut self, declaration: &Use) {
        let kind = match &*declaration.name {
            "module.run" | "module.wait" | "salt.function" => Kind::MODULES,
            "salt.runner" => Kind::RUNNERS,
            "salt.wheel" => Kind::WHEEL,
            _ => return,
        };
        for (key, place) in &declaration.arguments {
            let value =
                place.source.as_deref().and_then(|line| line.split_once(':')).map_or("", |(_, value)| value);
            let name = if key == "name" { value.trim().trim_matches(['"', '\'']) } else { key };
            if name.split_once('.').is_some_and(|(module, function)| {
                scan::is_identifier(module) && scan::is_identifier(function)
            }) {
                self.run_by(&declaration.name, kind, name, place);
            }
        }
    }

    fn run_by(&mut self, runner: &str, kind: Kind, name: &str, place: &Place) {
        self.function(kind, name, Some(place));
        for row in differences::about_run_by(runner, name) {
            self.note(Level::Different, functions::noun(kind), name, row.describe(), Some(place));
        }
    }
}
