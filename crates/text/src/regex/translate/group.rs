//! Everything that begins with a parenthesis.

use brine_value::{Error, Result, bail, str_repr};

use super::{Flags, Piece, Translator, Width};

const MAX_NESTING: usize = 30;

impl Translator<'_> {
    /// The group that opened at `start`. A comment and flags for the whole pattern leave no piece.
    pub(super) fn group(&mut self, start: usize, opens_pattern: bool) -> Result<Option<Piece>> {
        if self.depth >= MAX_NESTING {
            bail!(Limit, "The regular expression nests groups more than {MAX_NESTING} levels deep");
        }
        if !self.cursor.eat('?') {
            return self.capture(start).map(Some);
        }
        Ok(Some(match self.next_of_extension()? {
            'P' => self.named(start)?,
            ':' => self.enclosed("(?:", start)?,
            '>' => self.enclosed("(?>", start)?,
            '=' => Piece::new(self.enclosed("(?=", start)?.text, Width::default()),
            '!' => Piece::new(self.enclosed("(?!", start)?.text, Width::default()),
            '<' => self.lookbehind(start)?,
            '(' => self.conditional(start)?,
            '#' => {
                let end = self.cursor.rest().find(')');
                self.cursor.position +=
                    1 + end.ok_or_else(|| self.cursor.error(start, "missing ), unterminated comment"))?;
                return Ok(None);
            }
            c if c == '-' || flag(c).is_some() => {
                self.cursor.position -= 1;
                return self.flagged(start, opens_pattern);
            }
            _ => return Err(self.unknown_extension(start)),
        }))
    }

    fn next_of_extension(&mut self) -> Result<char> {
        self.cursor.next().ok_or_else(|| self.cursor.error(self.cursor.position, "unexpected end of pattern"))
    }

    fn unknown_extension(&self, start: usize) -> Error {
        self.cursor.error(start + 1, &format!("unknown extension {}", self.cursor.since(start + 1)))
    }

    fn enclosed(&mut self, opening: &str, start: usize) -> Result<Piece> {
        self.depth += 1;
        let inner = self.alternatives()?;
        self.close(start)?;
        Ok(Piece::new(format!("{opening}{})", inner.text), inner.width))
    }

    fn close(&mut self, start: usize) -> Result<()> {
        self.depth -= 1;
        if self.cursor.eat(')') {
            Ok(())
        } else {
            Err(self.cursor.error(start, "missing ), unterminated subpattern"))
        }
    }

    fn capture(&mut self, start: usize) -> Result<Piece> {
        let index = self.groups.len();
        self.groups.push(None);
        let piece = self.enclosed("(", start)?;
        self.groups[index] = Some(piece.width);
        Ok(piece)
    }

    fn named(&mut self, start: usize) -> Result<Piece> {
        let terminator = match self.next_of_extension()? {
            '<' => '>',
            '=' => ')',
            _ => return Err(self.unknown_extension(start)),
        };
        let position = self.cursor.position;
        let name = self.cursor.group_name(terminator)?;
        if terminator == ')' {
            return self.backreference(self.number_of(name, position)?, position);
        }
        self.cursor.check_identifier(name, position)?;
        let number = self.groups.len() + 1;
        if let Some((_, earlier)) = self.names.iter().find(|(known, _)| known == name) {
            let message =
                format!("redefinition of group name '{name}' as group {number}; was group {earlier}");
            return Err(self.cursor.error(position, &message));
        }
        self.names.push((name.into(), number));
        self.capture(start)
    }

    fn number_of(&self, name: &str, position: usize) -> Result<usize> {
        self.cursor.check_identifier(name, position)?;
        match self.names.iter().find(|(known, _)| known == name) {
            Some(&(_, number)) => Ok(number),
            None => Err(self.cursor.error(position, &format!("unknown group name {}", str_repr(name)))),
        }
    }

    fn lookbehind(&mut self, start: usize) -> Result<Piece> {
        let inner = match self.next_of_extension()? {
            '=' => self.enclosed("(?<=", start)?,
            '!' => self.enclosed("(?<!", start)?,
            _ => return Err(self.unknown_extension(start)),
        };
        if inner.width.least != inner.width.most {
            bail!(Value, "look-behind requires fixed-width pattern");
        }
        Ok(Piece::new(inner.text, Width::default()))
    }

    fn conditional(&mut self, start: usize) -> Result<Piece> {
        let position = self.cursor.position;
        let name = self.cursor.group_name(')')?;
        let number = match name.parse() {
            Ok(0) => return Err(self.cursor.error(position, "bad group number")),
            Ok(number) => number,
            Err(_) => self.number_of(name, position)?,
        };
        self.conditions.push((number, position));
        self.depth += 1;
        let yes = self.sequence(false)?;
        let no = if self.cursor.eat('|') { self.sequence(false)? } else { Piece::default() };
        if self.cursor.peek() == Some('|') {
            return Err(self
                .cursor
                .error(self.cursor.position, "conditional backref with more than two branches"));
        }
        self.close(start)?;
        Ok(Piece::new(format!("(?({number}){}|{})", yes.text, no.text), yes.width.either(no.width)))
    }

    /// `(?i)`, which holds for the whole pattern, or `(?i-s:...)`.
    fn flagged(&mut self, start: usize, opens_pattern: bool) -> Result<Option<Piece>> {
        let added = self.flag_letters();
        if self.cursor.eat(')') {
            if !opens_pattern {
                return Err(self.cursor.error(start, "global flags not at the start of the expression"));
            }
            self.flags |= added;
            return Ok(None);
        }
        let mut missing = "missing -, : or )";
        let mut removed = Flags::ASCII.when(added.contains(Flags::UNICODE));
        if self.cursor.eat('-') {
            let letters = self.flag_letters();
            missing = if letters == Flags::NONE { "missing flag" } else { "missing :" };
            removed |= letters;
        }
        if missing == "missing flag" || !self.cursor.eat(':') {
            let is_letter = self.cursor.peek().is_some_and(char::is_alphabetic);
            return Err(self
                .cursor
                .error(self.cursor.position, if is_letter { "unknown flag" } else { missing }));
        }
        let outer = self.flags;
        self.flags = (outer | added).without(removed);
        let piece = self.enclosed("(?:", start)?;
        self.flags = outer;
        Ok(Some(piece))
    }

    fn flag_letters(&mut self) -> Flags {
        let mut flags = Flags::NONE;
        while let Some(next) = self.cursor.peek().and_then(flag) {
            self.cursor.next();
            flags |= next;
        }
        flags
    }
}

fn flag(letter: char) -> Option<Flags> {
    Flags::from_name(letter.encode_utf8(&mut [0; 4])).filter(|_| "aiLmsux".contains(letter))
}
