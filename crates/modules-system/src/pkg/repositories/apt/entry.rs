//! One source of apt's, as a line of `sources.list` or a deb822 stanza.

/// A source. A line has one type, URI and suite; a stanza stands for every combination of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub disabled: bool,
    pub types: Vec<String>,
    pub uris: Vec<String>,
    pub suites: Vec<String>,
    pub components: Vec<String>,
    /// Named and written as between a line's brackets.
    pub options: Vec<(String, String)>,
    pub comment: String,
}

/// The options that a stanza's fields and a line's brackets both hold.
const OPTION_FIELDS: [(&str, &str); 3] =
    [("arch", "Architectures"), ("signed-by", "Signed-By"), ("trusted", "Trusted")];

pub fn is_yes(word: &str) -> bool {
    ["yes", "true", "with", "on", "enable", "1"].iter().any(|yes| word.eq_ignore_ascii_case(yes))
}

/// Splits at white space outside brackets, as `cdrom:[Debian 12]/` is one word.
fn words(text: &str) -> Vec<String> {
    let mut is_bracketed = false;
    let pieces = text.split(|character: char| {
        is_bracketed = character == '[' || (is_bracketed && character != ']');
        character.is_whitespace() && !is_bracketed
    });
    pieces.filter(|word| !word.is_empty()).map(Into::into).collect()
}

impl Entry {
    pub fn from_line(line: &str) -> Option<Self> {
        let active = line.trim().strip_prefix('#');
        let text = active.unwrap_or(line);
        let (text, comment) = text.split_once('#').unwrap_or((text, ""));
        let mut words = words(text).into_iter().peekable();
        let kind =
            words.next().filter(|kind| ["deb", "deb-src", "rpm", "rpm-src"].contains(&kind.as_str()))?;
        let brackets = words.next_if(|word| word.starts_with('[')).unwrap_or_default();
        let options =
            brackets.trim_matches(['[', ']']).split_whitespace().filter_map(|it| it.split_once('='));
        Some(Self {
            disabled: active.is_some(),
            types: vec![kind],
            options: options.map(|(name, value)| (name.into(), value.into())).collect(),
            uris: vec![words.next().filter(|uri| uri.contains(':'))?],
            suites: vec![words.next()?],
            components: words.collect(),
            comment: comment.trim_end().into(),
        })
    }

    pub fn from_stanza(stanza: &str) -> Option<Self> {
        let listed = |name: &str| words(&field(stanza, name).unwrap_or_default());
        let option = |&(option, name): &(&str, &str)| {
            let value = if option == "arch" { Some(listed(name).join(",")) } else { field(stanza, name) };
            Some((option.into(), value.filter(|value| !value.is_empty())?))
        };
        let entry = Self {
            disabled: field(stanza, "Enabled").is_some_and(|word| !is_yes(&word)),
            types: words(&field(stanza, "Types")?),
            uris: words(&field(stanza, "URIs")?),
            suites: words(&field(stanza, "Suites")?),
            components: words(&field(stanza, "Components").unwrap_or_default()),
            options: OPTION_FIELDS.iter().filter_map(option).collect(),
            comment: String::new(),
        };
        Some(entry)
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn set_option(&mut self, name: &str, value: String) {
        match self.options.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = value,
            None => self.options.push((name.into(), value)),
        }
    }

    pub fn architectures(&self) -> Vec<&str> {
        self.option("arch").map(|listed| listed.split(',').collect()).unwrap_or_default()
    }

    /// Whether both mean the same to apt.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let [left, right] = [self, other].map(|entry| {
            let mut architectures = entry.architectures();
            architectures.sort_unstable();
            let mut plain = Self { comment: entry.comment.trim().into(), ..entry.clone() };
            plain.set_option("arch", architectures.join(","));
            plain.options.sort();
            plain.components.sort();
            plain
        });
        left == right
    }

    pub fn to_line(&self) -> String {
        let options: Vec<_> = self.options.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let words = (self.disabled.then(|| "#".to_owned()).into_iter().chain(self.types.clone()))
            .chain((!options.is_empty()).then(|| format!("[{}]", options.join(" "))))
            .chain([&self.uris, &self.suites, &self.components].into_iter().flatten().cloned())
            .chain((!self.comment.is_empty()).then(|| format!("#{}", self.comment)));
        words.collect::<Vec<_>>().join(" ")
    }

    fn fields(&self) -> Vec<(&'static str, String)> {
        let option = |name| self.option(name).unwrap_or_default().to_owned();
        vec![
            ("Types", self.types.join(" ")),
            ("URIs", self.uris.join(" ")),
            ("Suites", self.suites.join(" ")),
            ("Components", self.components.join(" ")),
            ("Trusted", option("trusted")),
            ("Enabled", if self.disabled { "no" } else { "" }.into()),
            ("Signed-By", option("signed-by")),
            ("Architectures", self.architectures().join(" ")),
        ]
    }

    /// Writes this entry over a stanza, which keeps its comments, its other fields and what is unchanged.
    pub fn to_stanza(&self, old: &str) -> String {
        let before = Self::from_stanza(old).unwrap_or_default().fields();
        let changed = self.fields().into_iter().zip(before).filter(|(new, old)| new != old);
        changed.fold(old.into(), |stanza, ((name, value), _)| with_field(&stanza, name, &value))
    }

    /// An option that [`Self::to_stanza`] would lose.
    pub fn option_without_field(&self) -> Option<&str> {
        let mut names = self.options.iter().map(|(name, _)| name.as_str());
        names.find(|name| OPTION_FIELDS.iter().all(|(option, _)| option != name))
    }
}

/// Each line of a stanza, with whether it is part of the named field.
fn marked_lines<'a>(stanza: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, bool)> {
    stanza.lines().scan(false, move |is_inside, line| {
        if !line.starts_with([' ', '\t', '#']) {
            *is_inside = line.split_once(':').is_some_and(|(known, _)| known.eq_ignore_ascii_case(name));
        }
        Some((line, *is_inside && !line.starts_with('#')))
    })
}

fn field(stanza: &str, name: &str) -> Option<String> {
    let lines: Vec<_> =
        marked_lines(stanza, name).filter_map(|(line, is_part)| is_part.then_some(line)).collect();
    Some(lines.join("\n").split_once(':')?.1.trim().into())
}

/// An empty value removes the field.
fn with_field(stanza: &str, name: &str, value: &str) -> String {
    let mut new = (!value.is_empty()).then(|| format!("{name}: {value}\n"));
    let mut text: String = marked_lines(stanza, name)
        .filter_map(|(line, is_part)| if is_part { new.take() } else { Some(format!("{line}\n")) })
        .collect();
    text.extend(new);
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_written_as_they_were_read() {
        for line in [
            "deb cdrom:[Debian GNU/Linux 12]/ bookworm main",
            "# deb-src [arch=amd64,i386 by-hash=no] http://a.example/b stable main contrib #why",
            "deb file:/srv/flat ./",
        ] {
            assert_eq!(Entry::from_line(line).unwrap().to_line(), line);
        }
    }

    #[test]
    fn prose_and_fragments_are_no_entries() {
        for line in
            ["", "#", "# deb packages come from here", "deb http://a.example", "deb [arch=x http://a b"]
        {
            assert_eq!(Entry::from_line(line), None, "{line}");
        }
    }

    #[test]
    fn an_edited_stanza_keeps_all_else() {
        let stanza = "# Ours\ntypes: deb\nURIs: file:/a\nSuites: one\n two\nComponents: main\n\
            Signed-By:\n -----BEGIN\n .\n -----END\nX-Name: kept\n";
        let mut entry = Entry::from_stanza(stanza).unwrap();
        entry.suites.pop();
        entry.disabled = true;
        assert_eq!(entry.to_stanza(stanza), stanza.replace("\n two", "") + "Enabled: no\n");
    }
}
