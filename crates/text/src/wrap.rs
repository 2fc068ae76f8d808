//! Python's `textwrap`.

const TAB_STOP: usize = 8;

/// `textwrap.wrap` with its defaults: tabs are expanded, and line breaks count as spaces.
pub fn lines(text: &str, width: usize) -> Vec<String> {
    let (mut flat, mut column) = (String::new(), 0);
    for c in text.chars() {
        let count = if c == '\t' { TAB_STOP - column % TAB_STOP } else { 1 };
        flat.extend(std::iter::repeat_n(if is_blank(c) { ' ' } else { c }, count));
        column = if matches!(c, '\n' | '\r') { 0 } else { column + count };
    }
    Wrapper { width, break_long_words: true, break_on_hyphens: true }.wrap(&flat)
}

/// A `TextWrapper` that leaves white space as it is.
pub struct Wrapper {
    pub width: usize,
    pub break_long_words: bool,
    pub break_on_hyphens: bool,
}

impl Wrapper {
    pub fn wrap(&self, text: &str) -> Vec<String> {
        let (text, width): (Vec<char>, _) = (text.chars().collect(), self.width.max(1));
        let is_space = |chunk: &mut &[char]| chunk.iter().all(|c| c.is_whitespace());
        let mut pending = self.chunks(&text);
        pending.reverse();
        let mut lines = Vec::new();
        while !pending.is_empty() {
            pending.pop_if(|chunk| !lines.is_empty() && is_space(chunk));
            let (mut line, mut room) = (Vec::new(), width);
            while let Some(chunk) = pending.pop_if(|chunk| chunk.len() <= room) {
                room -= chunk.len();
                line.push(chunk);
            }
            if let Some(long) = pending.last_mut().filter(|chunk| chunk.len() > width) {
                if self.break_long_words {
                    line.extend(long.split_off(..self.cut(long, room)));
                } else if line.is_empty() {
                    line.extend(pending.pop());
                }
            }
            line.pop_if(is_space);
            if !line.is_empty() {
                lines.push(line.into_iter().flatten().collect());
            }
        }
        lines
    }

    /// How much of a word that is longer than a line goes into the `room` that is left.
    fn cut(&self, word: &[char], room: usize) -> usize {
        let hyphen = word[..room].iter().rposition(|&c| c == '-' && self.break_on_hyphens);
        hyphen.filter(|&hyphen| word[..hyphen].iter().any(|&c| c != '-')).map_or(room, |hyphen| hyphen + 1)
    }

    /// Runs of white space, and the parts of words that a line may end after.
    fn chunks<'a>(&self, text: &'a [char]) -> Vec<&'a [char]> {
        let runs = text.chunk_by(|&a, &b| is_blank(a) == is_blank(b));
        if self.break_on_hyphens { runs.flat_map(split_at_hyphens).collect() } else { runs.collect() }
    }
}

fn is_blank(c: char) -> bool {
    matches!(c, '\t'..='\r' | ' ')
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Splits after the hyphen of a compound word, and on both sides of a dash written as `--`.
fn split_at_hyphens(word: &[char]) -> Vec<&[char]> {
    let is_letter = |c: &char| is_word(*c) && !c.is_numeric();
    let (mut parts, mut start) = (Vec::new(), 0);
    for index in (1..word.len()).filter(|&index| word[index] == '-' && word[index - 1] != '-') {
        let (before, hyphens) = (&word[..index], word[index..].iter().take_while(|&&c| c == '-').count());
        let after = &word[index + hyphens..];
        let is_dash = hyphens > 1
            && (is_word(word[index - 1]) || "!\"'&.,?".contains(word[index - 1]))
            && after.first().is_some_and(|&c| is_word(c));
        let joins_words = hyphens == 1
            && matches!(before, [.., a, b] | [.., a, '-', b] if is_letter(a) && is_letter(b))
            && matches!(after, [a, b, ..] | [a, '-', b, ..] if is_letter(a) && is_letter(b));
        for end in [is_dash.then_some(index), (is_dash || joins_words).then_some(index + hyphens)]
            .into_iter()
            .flatten()
        {
            parts.push(&word[start..end]);
            start = end;
        }
    }
    parts.push(&word[start..]);
    parts
}
