//! `file.find`.

mod criteria;

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brine_host::{Command, Links};
use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_text::{glob, shell};
use brine_value::FromValue;

use self::criteria::{Criterion, invalid};
use super::inspect::kind;
use crate::content::Content;
use crate::paths;
use crate::permissions::Owner;
use crate::walk::walk;

pub static MODULE: Module = Module::new("file", &[&FIND]);

enum Action {
    Print(Vec<String>),
    /// Files of these kinds.
    Delete(String),
    Run(String),
}

#[derive(Default)]
struct Finder {
    criteria: Vec<Criterion>,
    actions: Vec<Action>,
    min_depth: usize,
    max_depth: Option<usize>,
    /// Whether `delete` only says what it would remove.
    test: bool,
}

/// The sorted paths at and below `path`, which may be a glob, that pass every test.
///
/// The tests are `name` and `iname` (globs), `regex` and `iregex`, `type` (letters of `bcdflps`), `owner`,
/// `group`, `size` (`+10m`, `-1k`), `mtime` (`30d` or longer ago, `-2h` or less), `grep`, `mindepth` and
/// `maxdepth`. `print` chooses among `path`, `name`, `size`, `type`, `mode`, `mtime`, `user`, `group` and
/// `md5`; `delete` removes what is found, of the types given (`a` for all); `exec` runs a command with
/// `{}` for the path.
///
///     salt '*' file.find /var/log name='*.gz' mtime=30d print=path,size
#[function]
pub fn find(context: &Context, path: &str, args: Rest, kwargs: Keywords) -> Result<Value> {
    for (word, value) in [("delete", "f"), ("print", "path")] {
        if args.0.contains(&word.into()) {
            kwargs.0.insert(word, value);
            break;
        }
    }
    let finder = match Finder::new(context, &kwargs.0) {
        Ok(finder) => finder,
        Err(error) => return Ok(format!("error: {}", error.message()).into()),
    };
    let mut results = Vec::new();
    for root in glob::expand(paths::expand(context, path)) {
        let below = walk(context, &root, finder.max_depth, Links::Keep)?
            .into_iter()
            .map(|entry| (entry.path, entry.depth));
        for (path, _) in [(root, 0)].into_iter().chain(below).filter(|(_, depth)| *depth >= finder.min_depth)
        {
            finder.visit(context, &path, &mut results)?;
        }
    }
    Ok(Value::sort_by_key(results, |result| result)?.into())
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ', '\t']).filter(|word| !word.is_empty())
}

impl Finder {
    fn new(view: &View, options: &Dict) -> Result<Self> {
        let mut finder = Self::default();
        for (option, value) in options.pairs() {
            let (option, text) = (option.to_str(), value.to_str());
            match &*option {
                "mindepth" => finder.min_depth = usize::from_value(value)?,
                "maxdepth" => finder.max_depth = FromValue::from_value(value)?,
                "test" => finder.test = value.is_true(),
                _ if option.starts_with('_') => {}
                _ if !value.is_true() => {
                    return Err(invalid(format!("missing value for \"{option}\" option")));
                }
                "print" => finder.actions.push(Action::Print(words(&text).map(String::from).collect())),
                "delete" => {
                    finder.actions.push(Action::Delete(criteria::kinds(&text.replace('a', "bcdflps"))?))
                }
                "exec" => finder.actions.push(Action::Run(text.to_string())),
                _ => match Criterion::parse(view, &option, &text)? {
                    Some(criterion) => finder.criteria.push(criterion),
                    None => return Err(invalid(format!("invalid option \"{option}\""))),
                },
            }
        }
        finder.criteria.sort_by_key(|criterion| matches!(criterion, Criterion::Contents(_)));
        if finder.actions.is_empty() {
            finder.actions.push(Action::Print(vec!["path".into()]));
        }
        Ok(finder)
    }

    fn visit(&self, context: &Context, path: &Path, results: &mut Vec<Value>) -> Result<()> {
        // As in Salt, a link is judged by what it points to. What `delete` has taken is no longer there.
        let Ok(found) = path.metadata().or_else(|_| path.symlink_metadata()) else { return Ok(()) };
        for criterion in &self.criteria {
            if !criterion.holds(path, &found)? {
                return Ok(());
            }
        }
        let letter = kind(found.file_type()).1;
        let is_spared = |action: &Action| matches!(action, Action::Delete(kinds) if !kinds.contains(letter));
        if self.actions.iter().any(is_spared) {
            return Ok(());
        }
        for action in &self.actions {
            results.push(match action {
                Action::Print(fields) => print(context, fields, path, &found)?,
                Action::Delete(_) if self.test => path.into(),
                Action::Delete(_) => context.writer().remove(path).map(|_| path.into())?,
                Action::Run(template) => run(context, template, &path.to_string_lossy())?.into(),
            });
        }
        Ok(())
    }
}

fn print(view: &View, fields: &[String], path: &Path, found: &Metadata) -> Result<Value> {
    let field = |field: &String| {
        Ok(match field.as_str() {
            "path" => path.into(),
            "name" => Path::new(path.file_name().unwrap_or_default()).into(),
            "size" => found.len().into(),
            "type" => kind(found.file_type()).1.to_string().into(),
            "mode" => (found.mode() & 0o777).into(),
            "mtime" => found.mtime().into(),
            "user" => (&Owner::of(view, found).user).into(),
            "group" => (&Owner::of(view, found).group).into(),
            "md5" if found.is_file() => Content::file(path).hash(Algorithm::Md5)?.into(),
            "md5" => "".into(),
            other => bail!(Invocation, "file.find cannot print '{other}'"),
        })
    };
    let mut values = fields.iter().map(field).collect::<Result<Vec<Value>>>()?;
    Ok(if values.len() == 1 { values.remove(0) } else { values.into() })
}

/// The command is split before the path goes in, so that no name can add arguments.
fn run(context: &Context, template: &str, path: &str) -> Result<String> {
    let mut words = shell::split(template)?.into_iter().map(|word| word.replace("{}", path));
    let output = context.writer().run(&Command::new(words.next().unwrap_or_default()).args(words))?;
    if !output.stderr.is_empty() {
        log::error!("Error running command: {template}\n\n{}", output.stderr_text());
    }
    Ok(format!("{}:\n{}\n", template.replace("{}", path), String::from_utf8_lossy(&output.stdout)))
}
