//! The only way that a user's text enters a statement, and the reading of answers.

use brine_runtime::prelude::*;

/// Goes before statements that use [`literal`].
pub const BACKSLASHES_ESCAPE: &str = "SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '');\n";

pub fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''").replace('\0', "\\0").replace('\r', "\\r"))
}

/// The rows of each result in what the client prints with `--xml`. `NULL` is `None`, and the rest is text.
pub fn results(xml: &str) -> Vec<Vec<Row>> {
    let rows = |result: &str| {
        let row = |row: &str| row.split("<field name=\"").skip(1).filter_map(cell).collect();
        result.split("<row>").skip(1).map(row).collect()
    };
    xml.split("<resultset ").skip(1).map(rows).collect()
}

/// Not a dict, as two columns may have one name.
pub type Row = Vec<(String, Value)>;

fn cell(xml: &str) -> Option<(String, Value)> {
    let (name, rest) = xml.split_once('"')?;
    let text = rest.strip_prefix('>').and_then(|rest| rest.split('<').next());
    Some((unescape(name), text.map(unescape).into()))
}

fn unescape(xml: &str) -> String {
    xml.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

/// A row of the server's own, with its whole numbers as such. The client prints all alike, so the columns
/// that hold names are known by their endings.
pub fn with_numbers(row: &Dict) -> Dict {
    const NAMES: [&str; 9] = ["db", "file", "host", "info", "password", "role", "string", "table", "user"];
    let typed = |(column, value): (Value, Value)| {
        let lower = column.to_str().to_lowercase();
        let text = value.as_str().filter(|_| !NAMES.iter().any(|ending| lower.ends_with(ending)));
        let number = text.and_then(|text| text.parse::<i64>().ok());
        (column, number.map_or(value, Value::from))
    };
    row.pairs().into_iter().map(typed).collect()
}
