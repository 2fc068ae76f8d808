//! The `pgjsonb` returner, which writes to Salt's tables in PostgreSQL.

use brine_runtime::prelude::*;

use crate::encoding::as_json_with;
use crate::options;

pub static MODULE: Module = Module::new("pgjsonb", &[&EVENT_RETURN, &RETURNER]);

const SETTING: &str = "returner.pgjsonb";
const KEYS: [&str; 8] = ["host", "port", "user", "pass", "db", "connect_timeout", "sslmode", "sslrootcert"];
const LACKING: [&str; 3] = ["sslcert", "sslkey", "sslcrl"];

/// Adds a job's return to the table `salt_returns`, on the server that `returner.pgjsonb` names.
///
///     salt '*' test.ping --return pgjsonb
#[function]
fn returner(context: &Context, ret: Dict) -> Result<()> {
    let field = |key: &str| ret.get(key).unwrap_or_default();
    let row = vec![
        field("fun").to_string(),
        field("jid").to_string(),
        as_jsonb(&field("return"))?,
        field("id").to_string(),
        field("success").is_true().to_string(),
        as_jsonb(&ret.clone().into())?,
    ];
    let statement = "INSERT INTO salt_returns (fun, jid, return, id, success, full_ret, alter_time) \
                     VALUES ($1, $2, $3, $4, $5, $6, now())";
    insert(context, &ret, statement, &[row])
}

/// Adds the master's events to the table `salt_events`.
///
///     event_return: pgjsonb
#[function]
fn event_return(context: &Context, events: Vec<Dict>) -> Result<()> {
    let row = |event: &Dict| {
        let [tag, data] = ["tag", "data"].map(|key| event.get(key).unwrap_or_default());
        Ok(vec![tag.to_string(), as_jsonb(&data)?, context.node().id.to_string()])
    };
    let statement = "INSERT INTO salt_events (tag, data, master_id, alter_time) VALUES ($1, $2, $3, now())";
    insert(context, &Dict::new(), statement, &events.iter().map(row).collect::<Result<Vec<_>>>()?)
}

fn insert(view: &View, job: &Dict, statement: &str, rows: &[Vec<String>]) -> Result<()> {
    let options = options::read(view, SETTING, &[&KEYS[..], &LACKING].concat(), job)?;
    if let Some(key) = LACKING.into_iter().find(|key| options.contains(key)) {
        bail!(Config, "Brine does not support the setting {SETTING}.{key}");
    }
    brine_pillar_sql::insert_into_postgres(view, SETTING, options, statement, rows)
}

/// PostgreSQL has no place for a NUL.
fn as_jsonb(value: &Value) -> Result<String> {
    as_json_with(value, &|text| text.replace('\0', "\u{fffd}").into())
}
