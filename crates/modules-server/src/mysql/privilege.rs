//! The parts of a `GRANT` statement, as users write them and as the server shows them.

use brine_runtime::prelude::*;

use super::sql::identifier;

pub const ALL: &str = "ALL PRIVILEGES";
pub const GRANT_OPTION: &str = "GRANT OPTION";

/// Names that MariaDB accepts, and the ones that it shows for them.
const SYNONYMS: [(&str, &str); 4] = [
    ("ALL", ALL),
    ("REPLICATION REPLICA", "REPLICATION SLAVE"),
    ("REPLICATION CLIENT", "BINLOG MONITOR"),
    ("REPLICA MONITOR", "SLAVE MONITOR"),
];

#[derive(Clone)]
pub struct Privilege {
    name: String,
    column: Option<String>,
}

impl Privilege {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_uppercase(), column: None }
    }

    /// Reads `select, update (a, b)`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>> {
        let mut privileges = Vec::new();
        for item in split_outside_quotes(text, ",") {
            let (name, columns) =
                item.split_once('(').map_or((item, None), |(name, rest)| (name, Some(rest)));
            let name = name.split_whitespace().collect::<Vec<_>>().join(" ").to_uppercase();
            if name.is_empty() || !name.bytes().all(|it| it.is_ascii_alphanumeric() || b" _".contains(&it)) {
                bail!(Invocation, "Invalid grant : '{}'", item.trim());
            }
            match columns.map(|columns| split_outside_quotes(columns.trim().trim_end_matches(')'), ",")) {
                Some(columns) => privileges.extend(
                    columns
                        .iter()
                        .map(|it| Self { name: name.clone(), column: Some(unquote(it).to_lowercase()) }),
                ),
                None => privileges.push(Self { name, column: None }),
            }
        }
        Ok(privileges)
    }

    pub fn is(&self, name: &str) -> bool {
        self.canonical_name() == name
    }

    fn canonical_name(&self) -> &str {
        SYNONYMS.iter().find(|(synonym, _)| *synonym == self.name).map_or(&self.name, |(_, name)| name)
    }

    pub fn includes(&self, other: &Self) -> bool {
        (self.is(ALL) && !other.is(GRANT_OPTION))
            || (self.is(other.canonical_name()) && (self.column.is_none() || self.column == other.column))
    }

    pub fn to_sql(&self) -> String {
        match &self.column {
            Some(column) => format!("{} ({})", self.name, identifier(column)),
            None => self.name.clone(),
        }
    }
}

/// `database.table`, where either may be `*`.
#[derive(Clone)]
pub struct Scope {
    database: String,
    table: String,
}

impl Scope {
    /// `escape` keeps `_` in the name of a whole database from matching any character.
    pub fn parse(text: &str, escape: bool) -> Result<Self> {
        let parts = split_outside_quotes(text, ".");
        let Some((table, database)) = parts.split_last().filter(|(_, database)| !database.is_empty()) else {
            bail!(Invocation, "'{text}' names no table: write '{text}.*' for the whole database");
        };
        let (database, table) = (unquote(&database.join(".")), unquote(table));
        let escapes = escape && table == "*";
        Ok(Self {
            database: if escapes { database.replace("\\_", "_").replace('_', "\\_") } else { database },
            table,
        })
    }

    pub fn is_global(&self) -> bool {
        self.database == "*"
    }

    /// Grants that differ only in escaping count as one.
    pub fn resembles(&self, other: &Self) -> bool {
        self.table == other.table && self.database.replace('\\', "") == other.database.replace('\\', "")
    }

    pub fn to_sql(&self) -> String {
        [&self.database, &self.table]
            .map(|name| if name == "*" { name.clone() } else { identifier(name) })
            .join(".")
    }
}

/// One line of `SHOW GRANTS`.
pub struct Held {
    pub scope: Scope,
    pub privileges: Vec<Privilege>,
}

impl Held {
    /// Nothing for a line that grants a role or a proxy.
    pub fn parse(line: &str) -> Option<Self> {
        let [privileges, rest, ..] = *split_outside_quotes(line.strip_prefix("GRANT ")?, " ON ") else {
            return None;
        };
        let scope = Scope::parse(split_outside_quotes(rest, " TO ").first()?, false).ok()?;
        let mut privileges = Privilege::parse_list(privileges).ok()?;
        if split_outside_quotes(line, " WITH GRANT OPTION").len() > 1 {
            privileges.push(Privilege::named(GRANT_OPTION));
        }
        Some(Self { scope, privileges })
    }
}

/// Splits wherever `separator` stands outside quotes and brackets.
pub fn split_outside_quotes<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut quote, mut is_bracketed) = (Vec::new(), 0, None, false);
    for (index, character) in text.char_indices() {
        match (quote, character) {
            (Some(open), _) => quote = (character != open).then_some(open),
            (None, '`' | '"' | '\'') => quote = Some(character),
            (None, '(' | ')') => is_bracketed = character == '(',
            _ if index >= start && !is_bracketed && text[index..].starts_with(separator) => {
                parts.push(&text[start..index]);
                start = index + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

fn unquote(name: &str) -> String {
    let name = name.trim();
    let within =
        |quote: &str| Some(name.strip_prefix(quote)?.strip_suffix(quote)?.replace(&quote.repeat(2), quote));
    within("`").or_else(|| within("\"")).unwrap_or_else(|| name.to_owned())
}
