//! The rest of a tree, beyond one minion's highstate.

use std::collections::HashSet;
use std::path::Path;

use brine_pillar::top::{Assigned, Entry};
use brine_runtime::Kind;
use brine_state::dialect::Dialect;
use brine_value::{Place, Result, Value};

use super::{Linter, Occasion};
use crate::recorder::Tree;
use crate::rules::{self, compiler, rendering};
use crate::site::{TreeFile, text_of};
use crate::{layout, scan};

impl Linter<'_> {
    pub(super) fn judge_tree(&mut self, entries: &[Entry]) -> Result<()> {
        let site = self.bench.site;
        let pillar_entries = self.bench.top_entries(Tree::Pillar, &mut Vec::new());
        self.findings.extend(rules::top::check(&self.bench, Tree::States, entries));
        self.findings.extend(rules::top::check(&self.bench, Tree::Pillar, &pillar_entries));
        for entry in entries.iter().filter(|entry| !matches!(entry.applies, Ok(true))) {
            let is_shared = |other: &&Entry| &*other.target == "*" && other.saltenv == entry.saltenv;
            let listed = entries.iter().filter(is_shared).chain([entry]).flat_map(|entry| &entry.names);
            let (high, visits) = self
                .gather(&Assigned::directly(entry.saltenv.clone(), listed.map(|it| it.0.clone()).collect()));
            self.judge(high, &visits, Occasion::Targeted);
        }

        let (states, pillar) = (site.files_of(Tree::States)?, site.files_of(Tree::Pillar)?);
        self.findings.extend(rules::hidden::check(states).into_iter().chain(rules::hidden::check(pillar)));
        self.findings.extend(rules::dialect::reactors(site));
        if !states.iter().chain(pillar).any(|file| file.name.ends_with(".sls")) {
            let fix = "name the folder of the states, as in `brine lint /srv/salt`";
            self.findings
                .push(rules::NOT_JUDGED.finding("Nothing was judged, as the roots hold no SLS file", fix));
        }
        let mut imported: HashSet<String> = HashSet::new();
        let in_pillar: HashSet<_> = pillar.iter().map(|file| &file.path).collect();
        let states: Vec<_> = states.iter().filter(|file| !in_pillar.contains(&file.path)).collect();
        let trees = states
            .iter()
            .map(|file| (*file, Tree::States))
            .chain(pillar.iter().map(|file| (file, Tree::Pillar)));
        for (file, tree) in
            trees.filter(|(file, _)| file.name.ends_with(".sls") || file.name.ends_with(".jinja"))
        {
            let outline = scan::outline(&file.path);
            self.findings.extend(rules::branches::check(&site.names, &outline, tree));
            imported.extend(outline.imported);
        }
        let is_imported = |file: &TreeFile| {
            let mut tails = file.name.match_indices('/').map(|(at, _)| &file.name[at + 1..]);
            imported.contains(&file.name) || tails.any(|tail| imported.contains(tail))
        };
        let stands_alone = |file: &&TreeFile| {
            file.name.ends_with(".sls") && !file.name.ends_with("top.sls") && !is_imported(file)
        };
        self.judge_loose_pillar(pillar.iter().filter(stands_alone));
        let loose = || states.iter().copied().filter(stands_alone);
        self.judge_loose_states(loose().filter(|file| !layout::is_aside(&file.name)).collect());
        loose().filter(|file| layout::is_misnamed(&file.name)).for_each(|file| self.judge_misnamed(file));

        let is_read = |file: &&TreeFile| {
            is_imported(file) || file.name.ends_with("top.sls") || file.name.ends_with(".jinja")
        };
        let read = states.iter().copied().filter(is_read).chain(pillar);
        self.note_skipped(&read.map(|file| &*file.path).collect::<Vec<_>>());
        Ok(())
    }

    fn judge_misnamed(&mut self, file: &TreeFile) {
        if self.is_for_applying(file) {
            let message = format!("{} cannot be applied, as a dot in an SLS name means a folder", file.name);
            let finding = rules::NO_EFFECT.finding(message, "rename it, with '-' or '_' for the dot");
            self.findings.push(finding.at(Some(Place::new(text_of(&file.path), 0))));
        }
    }

    /// Silence on a path that was named must mean that it was judged. `read` were, without being compiled.
    fn note_skipped(&mut self, read: &[&Path]) {
        let (site, templates) = (self.bench.site, self.bench.context.cache::<rules::sources::Templates>());
        let templates = templates.0.borrow();
        for named in &site.focus {
            let compiled = self.covered.iter().map(|file| Path::new(&**file));
            let mut judged = compiled.chain(read.iter().copied()).chain(templates.iter().map(|path| &**path));
            if !judged.any(|path| path.starts_with(named)) {
                let message =
                    "Not compiled, as nothing uses it, and it is not taken for states to apply by name";
                let fix = "if it is, pass its name to --sls; docs/lint.md says which files are passed over";
                self.findings
                    .push(rules::NOT_JUDGED.finding(message, fix).at(Some(Place::new(text_of(named), 0))));
            }
        }
    }

    /// Another minion's pillar may need grains or `defaults` that this one lacks, so only its text is judged.
    fn judge_loose_pillar<'f>(&mut self, files: impl Iterator<Item = &'f TreeFile>) {
        for file in files.filter(|file| !self.covered.contains(&text_of(&file.path))) {
            _ = file.render(&self.bench.pillar_context);
        }
        for visit in self.bench.pillar_recorder.take_visits() {
            let finding = rendering::of_visit(&self.bench, &visit, Occasion::Alone);
            self.findings.extend(
                finding.filter(|it| *it.rule != rules::UNDEFINED_VARIABLE).into_iter().chain(visit.traps),
            );
        }
    }

    /// Those that include the most come first, and a file that was included is not compiled again.
    fn judge_loose_states(&mut self, mut files: Vec<&TreeFile>) {
        // Those nearest the top are the likeliest to include the others, which then need no gathering.
        files.sort_by_cached_key(|file| file.sls().matches('.').count());
        let (mut units, mut gathered) = (Vec::new(), self.covered.clone());
        for file in files {
            let path = text_of(&file.path);
            if gathered.contains(&path) || !self.is_for_applying(file) {
                continue;
            }
            let (high, visits) =
                self.gather(&Assigned::directly(file.saltenv.clone(), vec![file.sls().into()]));
            gathered.extend(visits.iter().map(|visit| visit.file.clone()));
            units.push((path, high, visits));
        }
        units.sort_by_key(|(.., visits)| std::cmp::Reverse(visits.len()));
        for (path, high, visits) in units {
            if !self.covered.contains(&path) {
                self.judge(high, &visits, Occasion::Alone);
            }
        }
    }

    /// Trees also keep reactions, and plain data, in SLS files.
    fn is_for_applying(&mut self, file: &TreeFile) -> bool {
        let rendered = file.render(&self.bench.context);
        let traps = self.bench.recorder.take_visits().into_iter().flat_map(|visit| visit.traps);
        let names = &self.bench.site.names;
        let names_module = |word: &Value| {
            let word = word.to_str();
            let (module, function) = word.split_once('.').unwrap_or((&word, ""));
            let is_known =
                names.is_salts(Kind::STATES.folder, module) || names.is_custom(Kind::STATES, module);
            scan::is_identifier(module) && (is_known || scan::is_identifier(function))
        };
        let is_for_applying = match rendered.map(|rendered| rendered.data) {
            Err(error) => Dialect::of_failure(&error).is_none(),
            Ok(data) if Dialect::of(&data) == Some(Dialect::Reactor) => false,
            Ok(Value::Dict(data)) => data.pairs().iter().any(|(id, body)| {
                let has_states = compiler::declaring_words(body).iter().chain([id]).any(names_module);
                has_states || ["include", "includes", "extend"].iter().any(|keyword| id == *keyword)
            }),
            Ok(_) => true,
        };
        self.findings.extend(traps.filter(|_| is_for_applying));
        is_for_applying
    }
}
