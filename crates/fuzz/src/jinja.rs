//! A template, and then two that it can load as `a` and `b`.

use std::sync::Arc;

use brine_jinja::{Embedder, Libraries, Named, Settings, Syntax, Template};
use brine_value::{Dict, Result, Value, bail, dict, list};

use crate::{Target, accepted, fields, options_and_text, records, seed};

pub const TARGET: Target = Target { name: "jinja", run, seeds };

struct Files<'a> {
    sources: [&'a str; 3],
    syntax: Syntax,
    variables: Dict,
}

impl Embedder for Files<'_> {
    fn variable(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.variables.get(name))
    }

    fn load(&self, name: &str) -> Result<Named> {
        let Some(index) = ["main", "a", "b"].iter().position(|known| *known == name) else {
            bail!(NotFound, "{name}")
        };
        let template = Template::compile(self.sources[index].into(), &self.syntax, Libraries::default())?;
        Ok(Named { name: name.into(), template: Arc::new(template) })
    }

    /// A long loop is no fault, but it would take the fuzzer's time.
    fn check_cancelled(&self) -> Result<()> {
        bail!(Cancelled, "cancelled")
    }
}

fn run(input: &[u8]) -> bool {
    let (options, text) = options_and_text(input);
    let has = |bit: u8| options >> bit & 1 == 1;
    let mut syntax = Syntax {
        trim_blocks: has(0),
        lstrip_blocks: has(1),
        keep_trailing_newline: has(2),
        line_statement_prefix: has(3).then(|| "#".into()),
        line_comment_prefix: has(3).then(|| "##".into()),
        newline_sequence: if has(4) { "\r\n" } else { "\n" },
        omitted_line: has(5).then_some(2),
        ..Syntax::default()
    };
    if has(6) {
        (syntax.variable_start_string, syntax.variable_end_string) = ("«".into(), "»".into());
    }
    let settings =
        Settings { libraries: Libraries::default(), strict: !has(7), newline: syntax.newline_sequence };
    let variables = dict! {
        "given" => "outer", "s" => "é <b>\n c", "n" => i64::MAX, "m" => i64::MIN, "f" => f64::NAN,
        "l" => list![1, "a", list![2.5]], "d" => dict! { "a" => 1, "b" => dict! { 1 => Value::None } },
    };
    let files = Files { sources: fields(&text), syntax, variables };
    let rendered = files.load("main").and_then(|main| brine_jinja::render(main, settings, &files));
    accepted(rendered.map(|(_, lines)| lines.place(2)))
}

fn seeds() -> Vec<Vec<u8>> {
    let join = |case: Value| {
        let files = case.get("files").and_then(|files| files.as_dict().map(Dict::values));
        let sources = case.get("template").into_iter().chain(files.unwrap_or_default());
        seed(0, sources.map(|source| source.to_string()).collect::<Vec<_>>().join("\0"))
    };
    records(include_str!("../../jinja/tests/templates/answers.jsonl")).map(join).collect()
}
