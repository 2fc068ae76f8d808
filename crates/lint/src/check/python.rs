//! A tree's own Python, read as text: what it imports, and what it calls through `__salt__`.

use std::path::Path;

use brine_runtime::Kind;
use brine_value::Place;

use super::{Checker, Level};
use crate::site::{TreeFile, read_text, text_of};

/// Folders that Salt loads modules from, and Brine does not.
#[rustfmt::skip]
const UNLOADED: [&str; 15] = [
    "_auth", "_cache", "_clouds", "_engines", "_executors", "_fileserver", "_log_handlers", "_matchers", "_output",
    "_proxy", "_roster", "_sdb", "_serializers", "_thorium", "_tops",
];
/// Salt's packages bring these with them.
#[rustfmt::skip]
const BUNDLED: [&str; 14] = [
    "Crypto", "Cryptodome", "OpenSSL", "cryptography", "dateutil", "distro", "jinja2", "jmespath", "msgpack",
    "packaging", "psutil", "requests", "tornado", "zmq",
];

impl Checker<'_> {
    pub(super) fn python_in_tree(&mut self, file: &TreeFile) {
        let folder = file.name.split('/').next().unwrap_or_default();
        let is_python = file.name.ends_with(".py");
        if is_python && UNLOADED.contains(&folder) {
            let place = Place::new(text_of(&file.path), 0);
            return self.note(
                Level::Lacking,
                "custom modules",
                folder,
                "Brine does not load this kind.",
                Some(&place),
            );
        }
        let kind =
            Kind::ALL.into_iter().find(|kind| is_python && folder.strip_prefix('_') == Some(kind.folder));
        if kind.is_none() && !is_python && !file.name.ends_with(".sls") {
            return;
        }
        let text = read_text(&file.path).unwrap_or_default();
        let is_template = text.contains("def run(")
            && ["__salt__", "__pillar__", "__grains__"].iter().any(|it| text.contains(it));
        let is_rendered = brine_render::shebang(&text).is_some_and(|line| line.trim() == "py")
            || (is_python && is_template);
        if kind.is_some() || is_rendered {
            self.python(&file.path, &text, kind);
        }
    }

    /// The folders of `module_dirs` and its relatives.
    pub(super) fn python_in_settings(&mut self) {
        let site = self.site;
        for kind in Kind::ALL {
            let patterns = site.names.folders(kind).iter().map(|folder| folder.join("*.py"));
            for path in patterns.flat_map(brine_text::glob::expand) {
                self.python(&path, &read_text(&path).unwrap_or_default(), Some(kind));
            }
        }
    }

    fn python(&mut self, path: &Path, text: &str, kind: Option<Kind>) {
        let file = text_of(path);
        self.report.files.insert(file.clone());
        let own = if kind == Some(Kind::RUNNERS) { Kind::RUNNERS } else { Kind::MODULES };
        let mut trying: Option<usize> = None;
        for (line, statement) in statements(text) {
            let (code, place) = (statement.trim_start(), Place::new(file.clone(), line));
            let indent = statement.len() - code.len();
            trying = trying.filter(|outer| indent > *outer).or((code == "try:").then_some(indent));
            for name in imports(code) {
                self.import(&name, trying.is_some(), &place);
            }
            keys_of("__salt__", code).for_each(|name| self.function(own, name, Some(&place)));
            keys_of("__states__", code).for_each(|name| self.function(Kind::STATES, name, Some(&place)));
            for name in keys_of("__utils__", code) {
                if !self.site.names.is_custom(Kind::UTILS, name.split('.').next().unwrap_or_default()) {
                    self.import(&format!("salt.utils.{name}"), trying.is_some(), &place);
                }
            }
        }
    }

    fn import(&mut self, name: &str, is_tried: bool, place: &Place) {
        let package = name.split('.').next().unwrap_or_default();
        if BUNDLED.contains(&package) {
            let detail = "It comes with Salt. Install it in the Python that Brine starts.";
            return self.note(Level::Different, "import", package, detail, Some(place));
        }
        let Some(lacking) = (package == "salt").then(|| self.first_lacking(name)).flatten() else { return };
        let (level, detail) = match is_tried {
            true => (Level::Different, "Brine's salt package lacks it, so the `except` branch runs."),
            false => (
                Level::Lacking,
                "Brine's salt package lacks it. Do without, or keep Salt installed in that Python.",
            ),
        };
        self.note(level, "import", &lacking, detail, Some(place));
    }

    /// The shortest start of a dotted name that Brine's `salt` package does not have.
    fn first_lacking(&self, name: &str) -> Option<String> {
        let parts: Vec<_> = name.split('.').collect();
        let found = (1..=parts.len())
            .rev()
            .find_map(|length| Some((length, brine_python::stand_in(&parts[..length].join("."))?)));
        let (length, source) = found?;
        let member = *parts.get(length)?;
        let has_module = |kind| {
            let is_renamed = brine_python::stand_in("salt._support")
                .is_some_and(|it| it.contains(&format!("\"{member}\": ")));
            is_renamed || !self.site.names.functions_of(kind, member).is_empty()
        };
        let exists = match parts[..length] {
            ["salt", "modules"] => has_module(Kind::MODULES),
            ["salt", "states"] => has_module(Kind::STATES),
            _ => statements(source)
                .iter()
                .any(|(_, code)| !code.starts_with(' ') && words(code).any(|word| word == member)),
        };
        (!exists && member != "*").then(|| parts[..=length].join("."))
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').filter(|word| !word.is_empty())
}

/// The lines of code, without comments and long strings. An import in brackets is joined into one.
fn statements(text: &str) -> Vec<(u32, String)> {
    let (mut found, mut open_quote): (Vec<(u32, String)>, Option<&str>) = (Vec::new(), None);
    for (number, line) in (1..).zip(text.lines()) {
        let was_open = open_quote.is_some();
        let quote = open_quote.or_else(|| ["\"\"\"", "'''"].into_iter().find(|quote| line.contains(quote)));
        open_quote = quote.filter(|quote| was_open != (line.matches(quote).count() % 2 == 1));
        let code = line.split('#').next().unwrap_or_default().trim_end();
        if quote.is_some() || code.is_empty() {
            continue;
        }
        match found.last_mut() {
            Some((_, last)) if last.contains(" import (") && !last.contains(')') => last.push_str(code),
            _ => found.push((number, code.into())),
        }
    }
    found
}

/// The dotted names that a statement imports, or reads from `salt` without importing them.
fn imports(code: &str) -> Vec<String> {
    let listed = |names: &str| -> Vec<String> {
        names.split(',').filter_map(|it| words(it).next()).map(Into::into).collect()
    };
    if let Some((module, names)) = code.strip_prefix("from ").and_then(|rest| rest.split_once(" import ")) {
        let members = listed(names).into_iter().map(|name| format!("{}.{name}", module.trim()));
        return members.chain([module.trim().into()]).collect();
    }
    let unquoted = code.split(['"', '\'']).step_by(2).flat_map(words);
    code.strip_prefix("import ").map_or_else(
        || {
            unquoted
                .filter(|word| word.starts_with("salt.") && word.matches('.').count() > 1)
                .map(Into::into)
                .collect()
        },
        listed,
    )
}

/// Each `a.b` of `variable["a.b"]`.
fn keys_of<'a>(variable: &'a str, code: &'a str) -> impl Iterator<Item = &'a str> {
    code.split(variable).skip(1).filter_map(|rest| {
        let (name, rest) = rest.strip_prefix('[')?.strip_prefix(['"', '\''])?.split_once(['"', '\''])?;
        (rest.starts_with(']') && name.contains('.')).then_some(name)
    })
}
