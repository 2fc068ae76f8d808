//! Parses Python's pattern syntax and writes fancy-regex's.
//!
//! Flags are resolved here and every special character is spelt out, so nothing in the output
//! depends on how the two dialects differ.

mod group;

use brine_value::{Result, bail};

use super::Flags;
use super::class::{self, Alphabet, Member};
use super::cursor::Cursor;

const UNBOUNDED: usize = usize::MAX;

/// What is known of the text to be searched. Each fact allows a pattern that is cheaper to compile and run.
#[derive(Clone, Copy, Default)]
pub(super) struct Subject {
    pub is_ascii: bool,
    pub lacks_final_newline: bool,
}

pub(super) struct Translation {
    pub pattern: String,
    pub group_count: usize,
    pub names: Vec<(String, usize)>,
    pub is_always_empty: bool,
}

pub(super) fn translate(pattern: &str, flags: Flags, subject: Subject) -> Result<Translation> {
    let mut translator = Translator {
        cursor: Cursor::new(pattern),
        flags,
        subject,
        groups: Vec::new(),
        names: Vec::new(),
        conditions: Vec::new(),
        depth: 0,
    };
    let whole = translator.alternatives()?;
    let Translator { cursor, flags, groups, names, conditions, .. } = translator;
    if cursor.peek().is_some() {
        return Err(cursor.error(cursor.position, "unbalanced parenthesis"));
    }
    if let Some((number, position)) = conditions.into_iter().find(|&(number, _)| number > groups.len()) {
        return Err(cursor.error(position, &format!("invalid group reference {number}")));
    }
    if flags.contains(Flags::ASCII | Flags::UNICODE) {
        bail!(Value, "ASCII and UNICODE flags are incompatible");
    }
    let is_always_empty = whole.width.most == 0;
    Ok(Translation { pattern: whole.text, group_count: groups.len(), names, is_always_empty })
}

/// How many characters a piece can match.
#[derive(Clone, Copy, Default)]
struct Width {
    least: usize,
    most: usize,
}

impl Width {
    fn either(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Plain,
    Anchor,
    Repeat,
}

#[derive(Default)]
struct Piece {
    text: String,
    width: Width,
    kind: Kind,
}

impl Piece {
    fn new(text: impl Into<String>, width: Width) -> Self {
        Self { text: text.into(), width, kind: Kind::Plain }
    }

    fn character(text: impl Into<String>) -> Self {
        Self::new(text, Width { least: 1, most: 1 })
    }

    fn anchor(text: impl Into<String>) -> Self {
        Self { text: text.into(), width: Width::default(), kind: Kind::Anchor }
    }

    fn ignoring_case(self, is_wanted: bool) -> Self {
        if is_wanted { Self { text: format!("(?i:{})", self.text), ..self } } else { self }
    }
}

struct Translator<'a> {
    cursor: Cursor<'a>,
    flags: Flags,
    subject: Subject,
    /// The width of each capturing group, once it has closed.
    groups: Vec<Option<Width>>,
    names: Vec<(String, usize)>,
    /// The groups that conditionals ask about, which may come later, and where each is asked.
    conditions: Vec<(usize, usize)>,
    depth: usize,
}

impl Translator<'_> {
    fn alternatives(&mut self) -> Result<Piece> {
        let mut all = self.sequence(self.depth == 0)?;
        while self.cursor.eat('|') {
            let next = self.sequence(false)?;
            all.text.extend(["|", &next.text]);
            all.width = all.width.either(next.width);
        }
        Ok(all)
    }

    fn sequence(&mut self, opens_pattern: bool) -> Result<Piece> {
        let mut pieces: Vec<Piece> = Vec::new();
        while let Some(c) = self.cursor.peek().filter(|c| !matches!(c, '|' | ')')) {
            let start = self.cursor.position;
            self.cursor.next();
            if self.flags.contains(Flags::VERBOSE) && matches!(c, ' ' | '\t'..='\r' | '#') {
                while c == '#' && self.cursor.next().is_some_and(|c| c != '\n') {}
            } else if let Some(counts) = self.repeat_counts(c, start)? {
                let repeated = self.repeat(pieces.pop(), counts, start)?;
                pieces.push(repeated);
            } else if c == '(' {
                pieces.extend(self.group(start, opens_pattern && pieces.is_empty())?);
            } else {
                pieces.push(self.atom(c, start)?);
            }
        }
        Ok(pieces.iter().fold(Piece::default(), |mut all, piece| {
            all.text += &piece.text;
            all.width.least = all.width.least.saturating_add(piece.width.least);
            all.width.most = all.width.most.saturating_add(piece.width.most);
            all
        }))
    }

    /// The counts of the quantifier that `c` begins. A brace that begins none is an ordinary character.
    fn repeat_counts(&mut self, c: char, start: usize) -> Result<Option<Width>> {
        let (least, most) = match c {
            '?' => ("0", "1"),
            '*' => ("0", ""),
            '+' => ("1", ""),
            '{' if self.cursor.peek() != Some('}') => {
                let least = self.cursor.digits(10, usize::MAX);
                let most = if self.cursor.eat(',') { self.cursor.digits(10, usize::MAX) } else { least };
                if !self.cursor.eat('}') {
                    self.cursor.position = start + 1;
                    return Ok(None);
                }
                (least, most)
            }
            _ => return Ok(None),
        };
        let count = |digits: &str, default| match digits.parse::<u32>() {
            Ok(count) if count < u32::MAX => Ok(count as usize),
            _ if digits.is_empty() => Ok(default),
            _ => bail!(Overflow, "the repetition number is too large"),
        };
        let counts = Width { least: count(least, 0)?, most: count(most, UNBOUNDED)? };
        if counts.most < counts.least {
            return Err(self.cursor.error(start + 1, "min repeat greater than max repeat"));
        }
        Ok(Some(counts))
    }

    fn repeat(&mut self, piece: Option<Piece>, counts: Width, start: usize) -> Result<Piece> {
        let Piece { text, width, .. } = match piece {
            Some(piece) if piece.kind == Kind::Plain => piece,
            Some(piece) if piece.kind == Kind::Repeat => {
                return Err(self.cursor.error(start, "multiple repeat"));
            }
            _ => return Err(self.cursor.error(start, "nothing to repeat")),
        };
        let is_lazy = self.cursor.eat('?');
        let is_possessive = !is_lazy && self.cursor.eat('+');
        let laziness = if is_lazy { "?" } else { "" };
        // fancy-regex refuses to repeat what has no width, which once is enough for.
        let text = match (width.most, counts.least, counts.most) {
            (0, 0, 0) => format!("(?:(?!){text}|)"),
            (0, 0, _) if is_lazy => format!("(?:|{text})"),
            (0, 0, _) => format!("(?:{text}|)"),
            (0, ..) => text,
            (_, least, UNBOUNDED) => format!("{text}{{{least},}}{laziness}"),
            (_, least, most) => format!("{text}{{{least},{most}}}{laziness}"),
        };
        Ok(Piece {
            text: if is_possessive { format!("(?>{text})") } else { text },
            width: Width {
                least: width.least.saturating_mul(counts.least),
                most: width.most.saturating_mul(counts.most),
            },
            kind: Kind::Repeat,
        })
    }

    fn atom(&mut self, c: char, start: usize) -> Result<Piece> {
        let is_multiline = self.flags.contains(Flags::MULTILINE);
        Ok(match c {
            '.' if self.flags.contains(Flags::DOTALL) => Piece::character("(?s:.)"),
            '.' => Piece::character("."),
            '^' if is_multiline => Piece::anchor("(?m:^)"),
            '^' => Piece::anchor(r"\A"),
            '$' if is_multiline => Piece::anchor("(?m:$)"),
            '$' if self.subject.lacks_final_newline => Piece::anchor(r"\z"),
            '$' => Piece::anchor(r"(?=\n?\z)"),
            '[' => {
                let alphabet = self.alphabet();
                let set = class::set(&mut self.cursor, start, alphabet)?;
                Piece::character(set).ignoring_case(self.flags.contains(Flags::IGNORECASE))
            }
            '\\' => self.escape(start)?,
            _ => self.literal(c),
        })
    }

    fn literal(&self, c: char) -> Piece {
        let has_case = c.is_ascii_alphabetic() || !(c.is_ascii() || self.flags.contains(Flags::ASCII));
        Piece::character(class::literal(c)).ignoring_case(has_case && self.flags.contains(Flags::IGNORECASE))
    }

    fn alphabet(&self) -> Alphabet {
        if self.flags.contains(Flags::ASCII) || self.flags.contains(Flags::LOCALE) {
            Alphabet::Ascii
        } else if self.subject.is_ascii {
            Alphabet::UnicodeOnAscii
        } else {
            Alphabet::Unicode
        }
    }

    fn escape(&mut self, start: usize) -> Result<Piece> {
        let alphabet = self.alphabet();
        Ok(match self.cursor.escaped(start)? {
            'A' => Piece::anchor(r"\A"),
            'Z' => Piece::anchor(r"\z"),
            'b' => Piece::anchor(self.word_boundary()),
            // In Python, `\B` does not match in an empty text.
            'B' => Piece::anchor(format!(r"(?!{}|\A\z)", self.word_boundary())),
            '1'..='9' if !self.cursor.is_octal_escape(start) => {
                let number = self.cursor.group_number(start);
                if number > self.groups.len() {
                    return Err(self.cursor.error(start + 1, &format!("invalid group reference {number}")));
                }
                self.backreference(number, start)?
            }
            letter => match class::escape(&mut self.cursor, start, letter, alphabet)? {
                Member::Character(c) => self.literal(c),
                Member::Category(class) => Piece::character(class),
            },
        })
    }

    /// Beyond ASCII, the two dialects disagree on what a word is made of.
    fn word_boundary(&self) -> String {
        match class::category('w', self.alphabet() == Alphabet::Ascii).filter(|_| !self.subject.is_ascii) {
            Some(word) => format!("(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"),
            None => r"\b".into(),
        }
    }

    fn backreference(&self, number: usize, position: usize) -> Result<Piece> {
        let width = self.groups[number - 1]
            .ok_or_else(|| self.cursor.error(position, "cannot refer to an open group"))?;
        Ok(Piece::new(format!(r"\k<{number}>"), width).ignoring_case(self.flags.contains(Flags::IGNORECASE)))
    }
}
