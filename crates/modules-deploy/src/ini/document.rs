//! The text of an INI file. An edit leaves every other line as it was.

use brine_runtime::prelude::*;

const BYTE_ORDER_MARK: &str = "\u{feff}";

struct Line {
    /// With its end, and with the lines that continue it.
    text: String,
    option: Option<(String, String)>,
}

struct Section {
    /// Empty for what comes before the first header.
    name: String,
    /// The header comes first.
    lines: Vec<Line>,
}

pub struct Document {
    mark: &'static str,
    sections: Vec<Section>,
    /// Empty if white space alone separates a key from its value.
    separator: String,
    line_end: &'static str,
}

fn indent(line: &str) -> &str {
    line.strip_suffix(line.trim_start_matches([' ', '\t'])).unwrap_or_default()
}

fn is_remark(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with(['#', ';'])
}

impl Document {
    pub fn parse(text: &str, separator: &str) -> Self {
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut document = Self { mark, sections: Vec::new(), separator: separator.trim().into(), line_end };
        let mut section = Section { name: String::new(), lines: Vec::new() };
        for line in text.strip_prefix(mark).unwrap_or(text).split_inclusive('\n') {
            let header = line.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            if let Some(name) = header.filter(|name| !name.is_empty()) {
                let lines = vec![Line { text: line.into(), option: None }];
                document.sections.push(std::mem::replace(&mut section, Section { name: name.into(), lines }));
            } else if let Some(Line { text, option: Some((_, value)) }) = section.lines.last_mut()
                && !is_remark(line)
                && indent(line).len() > indent(text).len()
            {
                text.push_str(line);
                value.extend(["\n", line.trim_end()]);
            } else {
                let option = document.split(line).filter(|_| !is_remark(line));
                section.lines.push(Line { text: line.into(), option });
            }
        }
        document.sections.push(section);
        document
    }

    fn split(&self, line: &str) -> Option<(String, String)> {
        let (key, value) = match self.separator.as_str() {
            "" => line.trim().split_once(char::is_whitespace)?,
            separator => line.split_once(separator)?,
        };
        Some((key.trim().to_owned(), value.trim().into())).filter(|(key, _)| !key.is_empty())
    }

    pub fn text(&self) -> String {
        let mut text = self.mark.to_owned();
        for line in self.sections.iter().flat_map(|section| &section.lines) {
            if text.len() > self.mark.len() && !text.ends_with('\n') {
                text.push_str(self.line_end);
            }
            text.push_str(&line.text);
        }
        text
    }

    pub fn section_names(&self) -> Vec<String> {
        let names = self.sections.iter().filter(|section| !section.name.is_empty());
        let unique = Dict::from_iter(names.map(|section| (section.name.as_str(), true)));
        unique.keys().iter().map(Value::to_string).collect()
    }

    pub fn has_section(&self, name: &str) -> bool {
        self.sections.iter().any(|section| section.name == name)
    }

    fn pairs(&self, section: &str) -> impl Iterator<Item = &(String, String)> {
        let parts = self.sections.iter().filter(move |part| part.name == section);
        parts.flat_map(|part| &part.lines).filter_map(|line| line.option.as_ref())
    }

    /// Of a key that is repeated, the last value counts.
    pub fn options(&self, section: &str) -> Dict {
        self.pairs(section).cloned().collect()
    }

    pub fn get(&self, section: &str, key: &str) -> Option<String> {
        self.pairs(section).filter(|(name, _)| name == key).last().map(|(_, value)| value.clone())
    }

    pub fn add_section(&mut self, name: &str) -> Result<()> {
        if name.contains(['\n', '\r']) {
            bail!(Value, "The section name {} has a line break", Value::from(name).repr());
        }
        if !self.has_section(name) {
            let end = self.line_end;
            let last = self.sections.iter_mut().rev().find(|section| !section.lines.is_empty());
            if let Some(last) =
                last.filter(|last| last.lines.last().is_some_and(|line| !line.text.trim().is_empty()))
            {
                last.lines.push(Line { text: end.into(), option: None });
            }
            let lines = vec![Line { text: format!("[{name}]{end}"), option: None }];
            self.sections.push(Section { name: name.into(), lines });
        }
        Ok(())
    }

    /// A new key takes the place of a `#` comment that sets it, or else goes last.
    pub fn set(&mut self, section: &str, key: &str, value: &str, is_spaced: bool) -> Result<()> {
        let mut line = self.compose(key, value, is_spaced)?;
        self.add_section(section)?;
        let is_key = |line: &Line| line.option.as_ref().is_some_and(|(name, _)| name == key);
        let is_commented_out = |line: &Line| {
            line.text.starts_with('#')
                && self.split(line.text.trim_start_matches('#')).is_some_and(|(name, _)| name == key)
        };
        let replaced = self.find(section, is_key).or_else(|| self.find(section, is_commented_out));
        let last = self.find(section, |line| !line.text.trim().is_empty());
        let (part, index) = replaced.or(last).unwrap_or_default();
        let Some(Section { lines, .. }) = self.sections.get_mut(part) else { return Ok(()) };
        // With another indent, this line or the next would continue the one before it.
        let neighbour = lines.iter().take(index + 1).rfind(|line| line.option.is_some());
        let margin = neighbour.map_or("", |line| indent(&line.text));
        line.text = format!("{margin}{}", line.text);
        match lines.get_mut(index) {
            Some(old) if replaced.is_some() => *old = line,
            _ => lines.insert(if last.is_some() { index + 1 } else { 0 }, line),
        }
        Ok(())
    }

    /// The numbers of the part and of the last line in the section that passes the test.
    fn find(&self, section: &str, test: impl Fn(&Line) -> bool) -> Option<(usize, usize)> {
        let mut parts = self.sections.iter().enumerate().rev().filter(|(_, part)| part.name == section);
        parts.find_map(|(number, part)| Some((number, part.lines.iter().rposition(&test)?)))
    }

    fn compose(&self, key: &str, value: &str, is_spaced: bool) -> Result<Line> {
        let joint = match self.separator.as_str() {
            "" => " ".into(),
            separator if is_spaced => format!(" {separator} "),
            separator => separator.to_owned(),
        };
        let text = format!("{key}{joint}{value}\n");
        let option = (key.to_owned(), value.to_owned());
        if !Self::parse(&text, &self.separator).pairs("").eq([&option]) {
            let message =
                format!("{} would not be read back as that one option", Value::from(text.trim_end()).repr());
            return Err(Error::new(ErrorKind::Value, message).with_hint("indent a value's further lines"));
        }
        Ok(Line { text: text.replace('\n', self.line_end), option: Some(option) })
    }

    pub fn remove(&mut self, section: &str, key: &str) -> Option<String> {
        let value = self.get(section, key);
        for part in self.sections.iter_mut().filter(|part| part.name == section) {
            part.lines.retain(|line| line.option.as_ref().is_none_or(|(name, _)| name != key));
        }
        value
    }

    /// Returns the options that it had.
    pub fn remove_section(&mut self, name: &str) -> Option<Dict> {
        let options = Some(self.options(name)).filter(|_| !name.is_empty() && self.has_section(name))?;
        let was_last = self.sections.last().is_some_and(|section| section.name == name);
        self.sections.retain(|section| section.name != name);
        if let Some(last) = self.sections.last_mut().filter(|_| was_last) {
            last.lines.pop_if(|line| line.text.trim().is_empty());
        }
        Some(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_changes_one_line() {
        let before = "\u{feff}[a]\r\n\tx=1\r\n; note\r\nflag\r\n\r\n[b]\r\nuse=p\r\nuse=q";
        let mut document = Document::parse(before, "=");
        assert_eq!(document.text(), before);
        document.set("a", "x", "2", true).unwrap();
        document.set("b", "y", "3", false).unwrap();
        assert_eq!(document.text(), format!("{}\r\ny=3\r\n", before.replace("x=1", "x = 2")));
    }

    #[test]
    fn a_value_cannot_add_options() {
        let mut document = Document::parse("", "=");
        assert!(document.set("a", "x", "1\ny = 2", true).is_err());
        assert!(document.set("a", "x=y", "1", true).is_err());
        document.set("a", "x", "1\n  2", true).unwrap();
        assert_eq!(document.text(), "[a]\nx = 1\n  2\n");
    }
}
