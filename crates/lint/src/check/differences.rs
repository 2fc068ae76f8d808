//! The rows of docs/differences.md that speak of something in use. The page is the only list of them.

use std::sync::LazyLock;

const PAGE: &str = include_str!("../../../../docs/differences.md");

pub struct Row {
    input: &'static str,
    salt: &'static str,
    brine: &'static str,
    /// The first word of each piece of code in `input`.
    words: Vec<&'static str>,
}

/// But for those on `salt-ssh`, which neither settings nor trees show to be in use.
static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let sections = PAGE.split("\n## ").filter(|section| !section.starts_with("salt-ssh"));
    sections.flat_map(str::lines).filter_map(Row::parse).collect()
});

impl Row {
    fn parse(line: &'static str) -> Option<Self> {
        let cells: Vec<_> = line.strip_prefix("| ")?.strip_suffix(" |")?.split(" | ").collect();
        let [input, salt, brine] = cells[..] else { return None };
        let words = input.split('`').skip(1).step_by(2).filter_map(|code| code.split([':', ' ', '=']).next());
        Some(Self { input, salt, brine, words: words.collect() })
    }

    pub fn describe(&self) -> String {
        format!("{}\nSalt: {}\nBrine: {}", self.input, self.salt, self.brine)
    }

    /// Whether it is about one function as another runs it, as in "`a.b` under `c.d`", and so about neither alone.
    fn is_nested(&self) -> bool {
        let outer = self.input.split_once(" under `").and_then(|(_, rest)| rest.split('`').next());
        outer.is_some_and(|name| name.contains('.')) || self.input.contains(" in a slot")
    }

    /// The other things that it names, which for a function are its arguments.
    pub fn conditions(&self) -> impl Iterator<Item = &'static str> {
        self.words.iter().copied().filter(|word| !word.contains('.'))
    }
}

pub fn about(name: &str) -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(move |row| row.words.contains(&name) && !row.is_nested())
}

/// `runner` is a state such as `module.run`, or "a slot".
pub fn about_run_by(runner: &str, name: &str) -> impl Iterator<Item = &'static Row> {
    ROWS.iter()
        .filter(move |row| row.is_nested() && row.words.first() == Some(&name) && row.input.contains(runner))
}

/// A row that only mentions a setting is mostly about getting it wrong.
pub fn about_setting(name: &str) -> impl Iterator<Item = &'static Row> {
    about(name).filter(move |row| row.input.starts_with('`') && row.words.first() == Some(&name))
}
