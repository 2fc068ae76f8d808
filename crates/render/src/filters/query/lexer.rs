//! The tokens of JMESPath.

use brine_value::{Error, ErrorKind, Result, Value, bail, json};

/// It bounds the depth of the parser and of the tree alike.
const MAX_TOKENS: usize = 1000;

/// Longer ones come first.
const SYMBOLS: [&str; 24] = [
    "[]", "[?", "||", "&&", "==", "!=", "<=", ">=", "<", ">", ".", "*", "[", "]", "{", "}", "(", ")", ",",
    ":", "@", "&", "|", "!",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Symbol(&'static str),
    Name(Value),
    Number(i64),
    Literal(Value),
}

pub(super) fn invalid(expression: &str) -> Error {
    Error::new(ErrorKind::Value, format!("Invalid jmespath expression: {expression}"))
}

pub(super) fn tokens(expression: &str) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut rest = expression.trim_start();
    while !rest.is_empty() {
        if tokens.len() >= MAX_TOKENS {
            bail!(Limit, "The jmespath expression has more than {MAX_TOKENS} tokens");
        }
        let (token, after) =
            token(rest).ok_or_else(|| invalid(expression).with_hint(format!("cannot read `{rest}`")))?;
        tokens.push(token);
        rest = after.trim_start();
    }
    Ok(tokens)
}

fn token(text: &str) -> Option<(Token, &str)> {
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Some((Token::Symbol(symbol), &text[symbol.len()..]));
    }
    let first = text.chars().next().filter(char::is_ascii)?;
    let run = |continues: fn(char) -> bool| {
        text.split_at(text[1..].find(|c| !continues(c)).map_or(text.len(), |end| end + 1))
    };
    Some(match first {
        '-' | '0'..='9' => {
            let (digits, rest) = run(|c| c.is_ascii_digit());
            (Token::Number(digits.parse().ok()?), rest)
        }
        'a'..='z' | 'A'..='Z' | '_' => {
            let (name, rest) = run(|c| c.is_ascii_alphanumeric() || c == '_');
            (Token::Name(name.into()), rest)
        }
        '"' | '\'' | '`' => {
            let (body, rest) = quoted(&text[1..], first)?;
            let as_text = |body: &str| json::load(&format!("\"{body}\"")).ok();
            let unescaped = body.replace(&format!("\\{first}"), &first.to_string());
            let token = match first {
                '"' => Token::Name(as_text(body)?),
                '\'' => Token::Literal(unescaped.into()),
                _ => Token::Literal(json::load(&unescaped).ok().or_else(|| as_text(unescaped.trim_start()))?),
            };
            (token, rest)
        }
        _ => return None,
    })
}

/// What lies before and after the first `mark` that no backslash escapes.
fn quoted(text: &str, mark: char) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    text.split_once(|c| {
        let closes = c == mark && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    })
}
