//! The `mysql` functions that work on text, and ask no server.

use brine_runtime::prelude::*;

use super::privilege::split_outside_quotes;
use super::sql;

pub static FUNCTIONS: Module = super::module("mysql", &[&QUOTE_IDENTIFIER, &TOKENIZE_GRANT]);

/// Quotes a name for a Python format string, in which `%` is doubled. `for_grants` also escapes `_`.
///
///     salt '*' mysql.quote_identifier my_shop for_grants=True
#[function]
fn quote_identifier(identifier: &str, #[default(false)] for_grants: bool) -> Result<String> {
    let quoted = sql::identifier(identifier).replace('%', "%%");
    Ok(if for_grants { quoted.replace('_', "\\_") } else { quoted })
}

/// A privilege, and then `PRIVILEGE.column` for each of its columns.
fn with_columns(item: &str) -> Vec<String> {
    let (name, columns) = item.trim().trim_end_matches(')').split_once('(').unwrap_or((item, ""));
    let columns =
        split_outside_quotes(columns, ",").into_iter().map(str::trim).filter(|column| !column.is_empty());
    [name.trim().to_owned()]
        .into_iter()
        .chain(columns.map(|column| format!("{}.{column}", name.trim())))
        .collect()
}

fn tokens(statement: &str) -> Option<Dict> {
    let halves = |text, separator| match *split_outside_quotes(text, separator) {
        [first, second, ..] => Some((first.trim(), second.trim())),
        _ => None,
    };
    let (privileges, rest) = halves(statement.trim().split_once(' ')?.1, " ON ")?;
    let (database, rest) = halves(rest, " TO ")?;
    let account = *split_outside_quotes(rest, " ").first()?;
    let (user, host) = halves(account, "@").unwrap_or((account, ""));
    Some(dict! {
        "user" => user.trim_matches('\''),
        "host" => host.trim_matches('\''),
        "grant" => List::from_iter(split_outside_quotes(privileges, ",").into_iter().flat_map(with_columns)),
        "database" => database,
    })
}

/// Takes a `GRANT` statement apart, into `grant`, `database`, `user` and `host`.
///
///     salt '*' mysql.tokenize_grant "GRANT SELECT, INSERT ON shop.* TO 'app'@'localhost'"
#[function]
fn tokenize_grant(grant: &str) -> Result<Dict> {
    tokens(grant)
        .ok_or_else(|| Error::new(ErrorKind::Invocation, "Expected GRANT privileges ON table TO account"))
}
