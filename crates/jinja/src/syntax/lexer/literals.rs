//! Numbers and strings, as Python spells them.

use std::str::Chars;

use brine_text::number::parse_int;
use brine_value::Data;

/// The number at the start of `text`, and its length. `a.0.1` is two lookups, so there it is no float.
pub fn number(text: &str, may_be_float: bool) -> Result<(Data, usize), String> {
    if let Some(length) = float_length(text).filter(|_| may_be_float) {
        let float = text[..length].replace('_', "").parse().map_err(|_| "invalid number")?;
        return Ok((Data::Float(float), length));
    }
    let length = integer_length(text);
    let integer = parse_int(&text[..length], 0).and_then(|integer| integer.freeze().ok());
    Ok((integer.ok_or("the integer has too many digits")?, length))
}

/// The length of the digits at the start of `text`, each of which may follow one underscore.
fn digits_length(text: &str, radix: u32) -> usize {
    let mut rest = text;
    while let Some(after) = rest.strip_prefix('_').unwrap_or(rest).strip_prefix(|c: char| c.is_digit(radix)) {
        rest = after;
    }
    text.len() - rest.len()
}

fn after_decimals(text: &str) -> Option<&str> {
    text.starts_with(|c: char| c.is_ascii_digit()).then(|| &text[digits_length(text, 10)..])
}

fn float_length(text: &str) -> Option<usize> {
    let after_whole = after_decimals(text)?;
    let after_fraction = after_whole.strip_prefix('.').and_then(after_decimals);
    let exponent = after_fraction.unwrap_or(after_whole).strip_prefix(['e', 'E']);
    let after_exponent =
        exponent.and_then(|rest| after_decimals(rest.strip_prefix(['+', '-']).unwrap_or(rest)));
    after_exponent.or(after_fraction).map(|rest| text.len() - rest.len())
}

fn integer_length(text: &str) -> usize {
    let radix = match text.as_bytes() {
        [b'0', b'b' | b'B', ..] => 2,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', ..] => {
            return digits_length(&text[..text.find(|c| c != '0' && c != '_').unwrap_or(text.len())], 10);
        }
        _ => return digits_length(text, 10),
    };
    match digits_length(&text[2..], radix) {
        0 => 1,
        digits => 2 + digits,
    }
}

/// What lies between the quotes, if `text` starts with a whole string.
pub fn quoted(text: &str) -> Option<&str> {
    let quote = text.bytes().next().filter(|byte| matches!(byte, b'\'' | b'"'))?;
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (_, b'\\') => _ = bytes.next(),
            (end, byte) if byte == quote => return Some(&text[1..end]),
            _ => {}
        }
    }
}

/// Python's escapes. One that it does not know keeps its backslash.
pub fn unescape(text: &str) -> Result<String, String> {
    let mut out = String::with_capacity(text.len());
    let mut rest = text.chars();
    while let Some(character) = rest.next() {
        if character != '\\' {
            out.push(character);
            continue;
        }
        match rest.next().unwrap_or('\\') {
            '\n' => {}
            plain @ ('\\' | '\'' | '"') => out.push(plain),
            'a' => out.push('\x07'),
            'b' => out.push('\x08'),
            'f' => out.push('\x0c'),
            'n' => out.push('\n'),
            'r' => out.push('\r'),
            't' => out.push('\t'),
            'v' => out.push('\x0b'),
            first @ '0'..='7' => out.extend(octal(first, &mut rest)),
            'x' => out.push(hexadecimal('x', 2, &mut rest)?),
            'u' => out.push(hexadecimal('u', 4, &mut rest)?),
            'U' => out.push(hexadecimal('U', 8, &mut rest)?),
            'N' => return Err("\\N escapes are not supported; write the character, or its \\u escape".into()),
            other => out.extend(['\\', other]),
        }
    }
    Ok(out)
}

fn octal(first: char, rest: &mut Chars) -> Option<char> {
    let mut code = first.to_digit(8)?;
    for digit in rest.clone().take(2).map_while(|c| c.to_digit(8)) {
        code = code * 8 + digit;
        rest.next();
    }
    char::from_u32(code)
}

fn hexadecimal(letter: char, digits: usize, rest: &mut Chars) -> Result<char, String> {
    let code = (0..digits).try_fold(0, |code, _| Some(code * 16 + rest.next()?.to_digit(16)?));
    let code = code.ok_or_else(|| format!("truncated \\{letter}{} escape", "X".repeat(digits)))?;
    char::from_u32(code).ok_or_else(|| "illegal Unicode character".into())
}
