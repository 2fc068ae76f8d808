//! What a file's text names, in every branch, whether or not that would run.

use brine_jinja::{Syntax, Token};
use brine_text::lines::Quotable;
use brine_value::Place;

use crate::site::{read_text, text_of};

/// A function, with the arguments that are given to it by name.
pub struct Use {
    pub name: String,
    pub place: Place,
    pub arguments: Vec<(String, Place)>,
}

#[derive(Default)]
pub struct Outline {
    /// `salt['a.b']` and `salt.a.b`.
    pub calls: Vec<Use>,
    /// States and reactions.
    pub declarations: Vec<Use>,
    /// The functions of slots.
    pub slots: Vec<Use>,
    pub filters: Vec<Use>,
    /// Those of its first line, and of `template:` arguments.
    pub renderers: Vec<Use>,
    /// The SLS and data files that Jinja reads by name, to import or include them.
    pub imported: Vec<String>,
}

struct Reader {
    file: brine_value::Str,
    lines: Quotable,
    outline: Outline,
}

pub fn outline(path: &std::path::Path) -> Outline {
    let text = read_text(path).unwrap_or_default();
    let lines = Quotable::new(text.as_str().into());
    let mut reader = Reader { file: text_of(path), lines, outline: Outline::default() };
    let is_sls = path.extension().is_some_and(|extension| extension == "sls");
    let pipeline = brine_render::shebang(&text).filter(|_| is_sls).map(brine_render::parse_pipeline);
    let has =
        |wanted: &str| pipeline.as_ref().is_none_or(|steps| steps.iter().any(|(name, _)| *name == wanted));
    if has("jinja") {
        reader.read_jinja(&text);
    }
    if has("yaml") && is_sls {
        reader.read_declarations(&text);
    }
    let renderers = pipeline.iter().flatten().map(|(name, _)| reader.use_of(name, 1)).collect::<Vec<_>>();
    reader.outline.renderers.extend(renderers);
    reader.outline
}

pub fn is_identifier(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl Reader {
    fn use_of(&self, name: &str, line: u32) -> Use {
        Use { name: name.into(), place: self.lines.place(self.file.clone(), line), arguments: Vec::new() }
    }

    fn read_jinja(&mut self, text: &str) {
        use Token::{Name, Operator};
        let syntax = Syntax::default();
        let (tokens, lines): (Vec<_>, Vec<_>) = brine_jinja::tokens(text, &syntax).into_iter().unzip();
        for (at, &line) in lines.iter().enumerate() {
            let is_attribute = at > 0 && tokens[at - 1] == Operator(".");
            let (name, rest) = match &tokens[at..] {
                _ if is_attribute => continue,
                [Name("salt"), Operator("["), Token::String(name), Operator("]"), rest @ ..] => {
                    (name.clone(), rest)
                }
                [Name("salt"), Operator("."), Name(module), Operator("."), Name(function), rest @ ..] => {
                    (format!("{module}.{function}"), rest)
                }
                [Operator("|"), Name(filter), ..] => {
                    self.outline.filters.push(self.use_of(filter, line));
                    continue;
                }
                [Token::String(name), ..]
                    if [".sls", ".yaml", ".yml", ".json"].iter().any(|it| name.ends_with(it)) =>
                {
                    self.outline.imported.push(name.trim_start_matches(['.', '/']).into());
                    continue;
                }
                _ => continue,
            };
            // A formula for Salt itself may keep its own data in a variable named `salt`.
            if name.contains('.') && rest.first() == Some(&Operator("(")) {
                let mut call = self.use_of(&name, line);
                call.arguments =
                    keywords(rest).into_iter().map(|key| (key.into(), call.place.clone())).collect();
                self.outline.calls.push(call);
            }
        }
    }

    /// By indentation alone, since the text is not YAML until Jinja has run.
    fn read_declarations(&mut self, text: &str) {
        let mut open: Vec<(usize, &str)> = Vec::new();
        let (mut is_in_comment, mut is_declaring) = (false, false);
        for (line, whole) in (1..).zip(text.lines()) {
            let was_in_comment = is_in_comment;
            is_in_comment = whole
                .rfind("{#")
                .map_or(was_in_comment && !whole.contains("#}"), |at| !whole[at..].contains("#}"));
            let content = whole.split(" #").next().unwrap_or_default().trim();
            if was_in_comment
                || content.is_empty()
                || ["#", "{%", "{#"].iter().any(|it| content.starts_with(it))
            {
                continue;
            }
            let slot = content.split_once("__slot__:salt:").and_then(|(_, call)| call.split_once('('));
            let slot = slot.filter(|(name, _)| name.split('.').all(is_identifier));
            self.outline.slots.extend(slot.map(|(name, _)| self.use_of(name, line)));
            // An item may stand in the same column as its key.
            let depth = 2 * (whole.len() - whole.trim_start().len()) + usize::from(content.starts_with('-'));
            open.retain(|(outer, _)| *outer < depth);
            let level = open.len() - usize::from(open.first().is_some_and(|(_, key)| *key == "extend:"));
            open.push((depth, content));
            let key = content.split(':').next().unwrap_or_default();
            match (level, key.strip_prefix("- ").map(str::trim)) {
                (1, None) if key.split('.').all(is_identifier) => {
                    self.outline.declarations.push(self.use_of(key, line));
                    is_declaring = true;
                }
                (0 | 1, _) => is_declaring = false,
                (2, Some(item)) if is_declaring && item.split('.').all(is_identifier) => {
                    self.read_item(item, content, line)
                }
                _ => {}
            }
        }
    }

    fn read_item(&mut self, item: &str, content: &str, line: u32) {
        let (place, value) =
            (self.use_of(item, line).place, content.split_once(':').map(|(_, it)| it.trim()));
        let engine = value
            .map(|value| value.trim_matches(['"', '\'']))
            .filter(|it| item == "template" && is_identifier(it));
        let engine = engine.filter(|name| !["none", "null", "false"].contains(&&*name.to_lowercase()));
        self.outline.renderers.extend(engine.map(|name| self.use_of(name, line)));
        let Some(declaration) = self.outline.declarations.last_mut() else { return };
        match value {
            Some(_) => declaration.arguments.push((item.into(), place)),
            None if !declaration.name.contains('.') => declaration.name += &format!(".{item}"),
            None => {}
        }
    }
}

/// The names before `=` in the brackets that `tokens` open.
fn keywords<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let (mut found, mut depth) = (Vec::new(), 0);
    for pair in tokens.windows(2) {
        match pair {
            [Token::Operator("(" | "[" | "{"), _] => depth += 1,
            [Token::Operator(")" | "]" | "}"), _] if depth == 1 => break,
            [Token::Operator(")" | "]" | "}"), _] => depth -= 1,
            [Token::Name(name), Token::Operator("=")] if depth == 1 => found.push(*name),
            _ => {}
        }
    }
    found
}
