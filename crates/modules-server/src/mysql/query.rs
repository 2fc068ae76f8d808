//! The user's own SQL.

use std::path::Path;
use std::time::Instant;

use brine_host::{Access, read_regular};
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_value::float_repr;

use super::connection::Connection;
use super::sql::Row;
use super::{database, found};
use crate::change::or_empty;

pub static FUNCTIONS: Module = super::module("mysql", &[&QUERY, &FILE_QUERY]);
pub static STATES: Module = super::module("mysql_query", &[&RUN, &RUN_FILE]);

fn query_time(start: Instant) -> Dict {
    let seconds = start.elapsed().as_secs_f64();
    let human = if seconds < 0.2 { format!("{:.1}ms", seconds * 1000.0) } else { format!("{seconds:.2}s") };
    dict! { "human" => human, "raw" => float_repr((seconds * 1e5).round() / 1e5) }
}

fn columns(rows: &[Row]) -> Value {
    Value::tuple(rows.first().into_iter().flatten().map(|(name, _)| name.into()))
}

fn as_tuples(rows: &[Row]) -> Value {
    Value::tuple(rows.iter().map(|row| Value::tuple(row.iter().map(|(_, value)| value.clone()))))
}

fn as_dicts(rows: &[Row]) -> Value {
    rows.iter().map(|row| row.iter().cloned().collect::<Dict>()).collect::<List>().into()
}

fn run_query(
    context: &Context,
    connection: &Connection,
    query: &str,
    shape: fn(&[Row]) -> Value,
) -> Result<Dict> {
    let start = Instant::now();
    let opening = query.trim_start().to_uppercase();
    let selects = ["SELECT", "SHOW", "DESC"].iter().any(|keyword| opening.starts_with(keyword));
    let script = format!(
        "{}\n;{}",
        query.trim_end().trim_end_matches(';'),
        if selects { "" } else { "SELECT ROW_COUNT();" }
    );
    let rows = connection.run(context, &script)?.pop().unwrap_or_default();
    let answer = dict! { "query time" => query_time(start) };
    if selects {
        answer.update(
            &dict! { "rows returned" => rows.len(), "columns" => columns(&rows), "results" => shape(&rows) },
        );
    } else {
        let count = rows.iter().flatten().find_map(|(_, count)| count.to_str().parse::<u64>().ok());
        answer.insert("rows affected", count.unwrap_or_default());
    }
    Ok(answer)
}

/// Runs a file in one session, and returns the time that it took and the rows of each statement that gave any.
fn run_script(
    context: &Context,
    connection: &Connection,
    file: &str,
    saltenv: Str,
) -> Result<(Dict, Vec<Vec<Row>>)> {
    let path = match file.contains("://") {
        true => context.call("cp.cache_file", args![file; "saltenv" => saltenv])?,
        false => file.into(),
    };
    let Some(path) = path.as_str().filter(|path| Path::new(path).exists()) else {
        bail!(Execution, "File {file} does not exist");
    };
    let Ok(script) = String::from_utf8(read_regular(path)?) else {
        bail!(Execution, "File {file} is not UTF-8")
    };
    let start = Instant::now();
    let results = connection.run(context, script.trim_start_matches('\u{feff}'))?;
    let answer = dict! { "query time" => query_time(start) };
    if results.iter().any(|rows| !rows.is_empty()) {
        answer.insert("rows returned", results.iter().map(Vec::len).sum::<usize>());
        answer.insert("columns", results.iter().map(|rows| columns(rows)).collect::<List>());
    }
    Ok((answer, results))
}

/// Runs one statement. Returns its columns and rows as text, or the number of rows that it changed, or
/// `False` if it fails.
///
///     salt '*' mysql.query shop 'SELECT * FROM orders'
#[function]
fn query(context: &Context, database: &str, query: &str, connection_args: Keywords) -> Result<Value> {
    let connection = Connection::new(context, connection_args)?.with("database", database);
    Ok(or_empty(run_query(context, &connection, query, as_tuples).map(Some))
        .map_or(false.into(), Value::from))
}

/// Runs the statements of a local, `salt://` or HTTP file, up to the first that fails.
///
///     salt '*' mysql.file_query shop salt://shop/schema.sql
#[function]
fn file_query(
    context: &Context,
    database: &str,
    file_name: &str,
    connection_args: Keywords,
) -> Result<Value> {
    let connection = Connection::new(context, connection_args)?.with("database", database);
    let Some((answer, results)) =
        or_empty(run_script(context, &connection, file_name, context.saltenv()).map(Some))
    else {
        return Ok(false.into());
    };
    if answer.contains("columns") {
        answer.insert("results", results.iter().map(|rows| as_tuples(rows)).collect::<List>());
    }
    Ok(answer.into())
}

#[derive(Params)]
struct Keeping {
    output: Option<String>,
    grain: Option<String>,
    key: Option<String>,
    #[default(true)]
    overwrite: bool,
}

enum Destination {
    Nowhere,
    File(String),
    Grain(String, Option<String>),
}

impl Destination {
    fn label(&self) -> String {
        match self {
            Self::Nowhere => String::new(),
            Self::File(name) | Self::Grain(name, None) => name.clone(),
            Self::Grain(name, Some(key)) => format!("{name}:{key}"),
        }
    }

    fn is_set(&self, view: &View) -> bool {
        match self {
            Self::Nowhere => false,
            Self::File(path) => Path::new(path).is_file(),
            Self::Grain(name, key) => view
                .grains()
                .get(name)
                .is_some_and(|grain| key.as_ref().is_none_or(|key| grain.get(key).is_some())),
        }
    }

    /// Returns the sentence for `changes`.
    fn store(&self, context: &Context, answer: &Dict) -> Result<String> {
        match self {
            Self::Nowhere => Ok("Executed".into()),
            Self::File(path) => {
                let rows = answer
                    .get("results")
                    .and_then(|rows| rows.to_vec())
                    .unwrap_or_else(|| vec![answer.into()]);
                let cells = rows.iter().filter_map(Value::as_dict).flat_map(Dict::pairs);
                let text: String = cells.map(|(column, value)| format!("{column}:{value}\n")).collect();
                context.writer().replace_file(path, text, Access::KEEP)?;
                Ok(format!("Executed. Output into {path}"))
            }
            Self::Grain(name, key) => {
                let mut value = answer.clone();
                if let Some(key) = key {
                    value = context
                        .grains()
                        .get(name)
                        .and_then(|grain| Some(grain.as_dict()?.copy()))
                        .unwrap_or_default();
                    value.insert(key, answer);
                }
                context.call("grains.setval", args![name, value])?;
                Ok(format!("Executed. Output into grain: {}", self.label()))
            }
        }
    }
}

#[derive(Params)]
struct Session {
    #[default(true)]
    check_db_exists: bool,
    client_flags: Option<List>,
    connection_args: Keywords,
}

fn plan(
    view: &View,
    database: &str,
    keeping: Keeping,
    session: Session,
    run: impl FnOnce(&Context, &Connection) -> Result<Dict> + 'static,
) -> Result<Plan> {
    let is_honoured = |flag: &Value| *flag == "multi_statements" || *flag == "multi_results";
    if let Some(flag) = session.client_flags.iter().flat_map(List::to_vec).find(|flag| !is_honoured(flag)) {
        bail!(Invocation, "The client flag '{flag}' is not supported");
    }
    let connection = Connection::new(view, session.connection_args)?;
    if session.check_db_exists && found(view, database::find(view, &connection, database))?.is_none() {
        return Ok(Outcome::pending(format!("Database {database} is not present")).into());
    }
    let (destination, kind) = match (keeping.output, keeping.grain) {
        (None, _) => (Destination::Nowhere, ""),
        (Some(path), _) if path != "grain" => (Destination::File(path), "File"),
        (Some(_), Some(grain)) => (Destination::Grain(grain, keeping.key), "Grain"),
        (Some(_), None) => return Ok(Plan::failed("Error: output type 'grain' needs the grain parameter\n")),
    };
    let label = destination.label();
    if !keeping.overwrite && destination.is_set(view) {
        return Ok(Plan::satisfied(format!("No execution needed. {kind} {label} already set")));
    }
    let pending = match destination {
        Destination::Nowhere => "Query would execute, not storing result".into(),
        _ => format!("Query would execute, storing result in {}: {label}", kind.to_lowercase()),
    };
    let expected = matches!(destination, Destination::File(_)).then(|| Expected::File(label.into()));
    let connection = connection.with("database", database);
    let plan = Plan::change(Outcome::pending(pending), move |context| {
        let answer = run(context, &connection)?;
        let changes = dict! { "query" => destination.store(context, &answer)? };
        Ok(Outcome::succeeded(Value::from(answer).to_string()).with_changes(changes))
    });
    Ok(plan.creating(expected))
}

/// Runs a statement. `output` keeps the answer: in the file that it names or, if it is `grain`, in the grain
/// `grain`, under `key` if that is given. With `overwrite: False`, it runs only while that is missing.
///
///     count-orders:
///       mysql_query.run:
///         - database: shop
///         - query: SELECT count(*) FROM orders
///         - output: /srv/orders.txt
#[state]
fn run(
    view: &View,
    _name: &str,
    database: &str,
    query: String,
    #[group] keeping: Keeping,
    #[group] session: Session,
) -> Result<Plan> {
    plan(view, database, keeping, session, move |context, connection| {
        run_query(context, connection, &query, as_dicts)
    })
}

/// Runs the statements of a local, `salt://` or HTTP file. The other arguments are those of `mysql_query.run`.
///
///     load-schema:
///       mysql_query.run_file:
///         - database: shop
///         - query_file: salt://shop/schema.sql
#[state]
fn run_file(
    view: &View,
    _name: &str,
    database: &str,
    query_file: Option<String>,
    #[group] keeping: Keeping,
    saltenv: Option<Str>,
    #[group] session: Session,
) -> Result<Plan> {
    let Some(file) = query_file else { bail!(Invocation, "'query_file' is required") };
    let saltenv = saltenv.unwrap_or_else(|| view.saltenv());
    plan(view, database, keeping, session, move |context, connection| {
        let (answer, results) = run_script(context, connection, &file, saltenv)?;
        if answer.contains("columns") {
            answer.insert("results", as_dicts(&results.concat()));
        }
        Ok(answer)
    })
}
