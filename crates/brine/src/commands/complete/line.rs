//! A command line that is still being typed. No command in it is run, and no mistake in it matters.

use brine_text::shell;
use brine_yaml::argument::split_keyword;
use clap::{Arg, Command};

/// The finished words, and the one at the cursor, whose quotes may still be open.
pub fn split(line: &str) -> (Vec<String>, String) {
    // The letter makes a word even after a space.
    let closed = ["x", "x'", "x\""].iter().find_map(|end| shell::split(&format!("{line}{end}")).ok());
    let mut words = closed.unwrap_or_default();
    let mut last = words.pop().unwrap_or_default();
    last.pop();
    // As in `X=1 salt`.
    let assignments = words.iter().take_while(|word| split_keyword(word).is_some()).count();
    words.drain(..assignments);
    (words, last)
}

pub struct Line<'a> {
    /// As it is called after `brine`.
    pub command: &'static str,
    flags: Vec<(&'a Arg, &'a str)>,
    pub positionals: Vec<&'a str>,
    /// The flag whose value comes next.
    pub open_flag: Option<&'a Arg>,
}

impl<'a> Line<'a> {
    pub fn read(command: &'static str, definition: &'a Command, words: &'a [String]) -> Self {
        let mut line = Self { command, flags: Vec::new(), positionals: Vec::new(), open_flag: None };
        for word in words {
            if let Some(flag) = line.open_flag.take() {
                line.flags.push((flag, word));
            } else if let Some(long) = word.strip_prefix("--") {
                let (name, value) = long.split_once('=').map_or((long, None), |(name, it)| (name, Some(it)));
                long_flag(definition, name).into_iter().for_each(|flag| line.add(flag, value));
            } else if let Some(letters) = word.strip_prefix('-') {
                line.add_letters(definition, letters);
            } else {
                line.positionals.push(word);
            }
        }
        line
    }

    fn add(&mut self, flag: &'a Arg, value: Option<&'a str>) {
        match value {
            None if flag.get_action().takes_values() && !flag.is_require_equals_set() => {
                self.open_flag = Some(flag)
            }
            value => self.flags.push((flag, value.unwrap_or_default())),
        }
    }

    fn add_letters(&mut self, definition: &'a Command, letters: &'a str) {
        for (index, letter) in letters.char_indices() {
            let Some(flag) = definition.get_arguments().find(|it| it.get_short() == Some(letter)) else {
                return;
            };
            if flag.get_action().takes_values() {
                return self
                    .add(flag, Some(&letters[index + letter.len_utf8()..]).filter(|it| !it.is_empty()));
            }
            self.add(flag, None);
        }
    }

    /// By the name of its field. One that takes no value has empty text.
    pub fn values(&self, id: &str) -> Vec<&'a str> {
        self.flags.iter().filter(|(flag, _)| flag.get_id() == id).map(|(_, value)| *value).collect()
    }

    pub fn flag(&self, id: &str) -> Option<&'a str> {
        self.values(id).pop()
    }
}

/// By its name, an alias, or else the start of its name.
pub fn long_flag<'a>(definition: &'a Command, name: &str) -> Option<&'a Arg> {
    let is_named = |flag: &&Arg| {
        flag.get_long() == Some(name) || flag.get_all_aliases().is_some_and(|all| all.contains(&name))
    };
    let is_begun =
        |flag: &&Arg| !name.is_empty() && flag.get_long().is_some_and(|long| long.starts_with(name));
    definition.get_arguments().find(is_named).or_else(|| definition.get_arguments().find(is_begun))
}
