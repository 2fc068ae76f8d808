//! Text to values.

use crate::limits::{MAX_DEPTH, MAX_DIGITS, MAX_ITEMS};
use crate::{BigInt, Entries, Error, ErrorKind, Place, Result, Value};

/// Python's `json.loads`. An error has Python's sentence, and a [`Place`] with an empty file.
pub fn load(text: &str) -> Result<Value> {
    let mut reader = Reader { text: text.strip_prefix('\u{feff}').unwrap_or(text), offset: 0, items: 0 };
    let value = reader.value(0)?;
    match reader.peek_past_space() {
        None => Ok(value),
        Some(_) => Err(reader.fault("Extra data")),
    }
}

struct Reader<'a> {
    text: &'a str,
    /// Always on a character boundary.
    offset: usize,
    items: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    fn peek_past_space(&mut self) -> Option<u8> {
        self.offset += self.rest().bytes().take_while(|byte| b" \t\r\n".contains(byte)).count();
        self.rest().bytes().next()
    }

    fn take_punctuation(&mut self, wanted: u8) -> bool {
        let found = self.peek_past_space() == Some(wanted);
        self.offset += usize::from(found);
        found
    }

    fn take_word(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word);
        self.offset += if found { word.len() } else { 0 };
        found
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        self.items += 1;
        if depth > MAX_DEPTH {
            return Err(self.past_limit(&format!("The JSON is nested more than {MAX_DEPTH} levels deep")));
        }
        if self.items > MAX_ITEMS {
            return Err(self.past_limit(&format!("The JSON has more than {MAX_ITEMS} items")));
        }
        match self.peek_past_space() {
            Some(b'"') => self.string(),
            Some(b'[') => self.array(depth),
            Some(b'{') => self.object(depth),
            _ if self.take_word("null") => Ok(Value::None),
            _ if self.take_word("true") => Ok(true.into()),
            _ if self.take_word("false") => Ok(false.into()),
            _ if self.take_word("NaN") => Ok(f64::NAN.into()),
            _ if self.take_word("Infinity") => Ok(f64::INFINITY.into()),
            _ if self.take_word("-Infinity") => Ok(f64::NEG_INFINITY.into()),
            _ => self.number(),
        }
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        let mut items = Vec::new();
        self.members(b']', |reader| reader.value(depth + 1).map(|item| items.push(item)))?;
        Ok(Value::List(items.into()))
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        let mut entries = Entries::default();
        self.members(b'}', |reader| {
            if reader.peek_past_space() != Some(b'"') {
                return Err(reader.fault("Expecting property name enclosed in double quotes"));
            }
            let key = reader.string()?;
            if !reader.take_punctuation(b':') {
                return Err(reader.fault("Expecting ':' delimiter"));
            }
            entries.insert(key, reader.value(depth + 1)?);
            Ok(())
        })?;
        Ok(Value::Dict(entries.into()))
    }

    /// Reads from an opening bracket to `close`, calling `member` between the commas.
    fn members(&mut self, close: u8, mut member: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.offset += 1;
        if self.take_punctuation(close) {
            return Ok(());
        }
        loop {
            member(self)?;
            if self.take_punctuation(close) {
                return Ok(());
            }
            if !self.take_punctuation(b',') {
                return Err(self.fault("Expecting ',' delimiter"));
            }
        }
    }

    fn number(&mut self) -> Result<Value> {
        let bytes = self.rest().as_bytes();
        let digits_from = |start| bytes.iter().skip(start).take_while(|byte| byte.is_ascii_digit()).count();
        let sign = usize::from(bytes.first() == Some(&b'-'));
        let whole_digits = if bytes.get(sign) == Some(&b'0') { 1 } else { digits_from(sign) };
        if whole_digits == 0 {
            return Err(self.fault("Expecting value"));
        }
        let mut end = sign + whole_digits;
        if bytes.get(end) == Some(&b'.') && digits_from(end + 1) > 0 {
            end += 1 + digits_from(end + 1);
        }
        if matches!(bytes.get(end), Some(b'e' | b'E')) {
            let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
            if digits_from(exponent) > 0 {
                end = exponent + digits_from(exponent);
            }
        }
        let literal = &self.rest()[..end];
        let number = if end > sign + whole_digits {
            literal.parse().ok().map(Value::Float)
        } else if whole_digits > MAX_DIGITS {
            return Err(self.past_limit(&format!("A number has more than {MAX_DIGITS} digits")));
        } else {
            literal.parse().ok().map(Value::Int).or_else(|| literal.parse::<BigInt>().ok().map(Value::from))
        };
        self.offset += end;
        number.ok_or_else(|| self.fault("Expecting value"))
    }

    fn string(&mut self) -> Result<Value> {
        let start = self.offset;
        self.offset += 1;
        let mut unescaped = String::new();
        loop {
            let rest = self.rest();
            let stop = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '));
            let (plain, tail) = rest.split_at(stop.unwrap_or(rest.len()));
            self.offset += plain.len();
            match tail.as_bytes() {
                [] | [b'\\'] => return Err(self.fault_at(start, "Unterminated string starting at")),
                [b'"', ..] => {
                    self.offset += 1;
                    return Ok(if unescaped.is_empty() { plain.into() } else { (unescaped + plain).into() });
                }
                [b'\\', letter, ..] => {
                    unescaped += plain;
                    unescaped.push(self.escape(*letter)?);
                }
                _ => return Err(self.fault("Invalid control character at")),
            }
        }
    }

    fn escape(&mut self, letter: u8) -> Result<char> {
        let meant = match letter {
            b'"' | b'\\' | b'/' => char::from(letter),
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => return self.unicode_escape(),
            _ => return Err(self.fault("Invalid \\escape")),
        };
        self.offset += 2;
        Ok(meant)
    }

    fn unicode_escape(&mut self) -> Result<char> {
        let start = self.offset;
        let first = self.code_unit()?;
        let is_pair = (0xd800..0xdc00).contains(&first) && self.rest().starts_with("\\u");
        let second = if is_pair { Some(self.code_unit()?) } else { None };
        let decoded = char::decode_utf16(std::iter::once(first).chain(second)).next();
        decoded.and_then(Result::ok).ok_or_else(|| self.fault_at(start, "Half of a surrogate pair at"))
    }

    fn code_unit(&mut self) -> Result<u16> {
        let digits = self.rest().get(2..6).filter(|digits| !digits.starts_with('+'));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or_else(|| self.fault_at(self.offset + 1, "Invalid \\uXXXX escape"))?;
        self.offset += 6;
        Ok(unit)
    }

    fn past_limit(&self, problem: &str) -> Error {
        self.fault(problem).reword(ErrorKind::Limit, str::to_owned)
    }

    fn fault(&self, problem: &str) -> Error {
        self.fault_at(self.offset, problem)
    }

    fn fault_at(&self, offset: usize, problem: &str) -> Error {
        let before = &self.text[..offset];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let message = format!("{problem}: line {line} column {column} (char {})", before.chars().count());
        Error::new(ErrorKind::Value, message).at(Place::quoting("", line as u32, self.text))
    }
}
