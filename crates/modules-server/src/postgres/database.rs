//! Databases.

use brine_runtime::prelude::*;
use brine_toolkit::tool::report;

use super::connection::{Connection, ForState, Server, WithoutDatabase, WithoutRunas};
use super::sql::{clause, identifier, literal};
use super::{remains, removal};
use crate::change::{Change, field, given, or_empty, worked};

pub static FUNCTIONS: Module =
    super::functions(&[&DB_LIST, &DB_EXISTS, &DB_CREATE, &DB_ALTER, &DB_REMOVE, &OWNER_TO]);
pub static STATES: Module = super::states("postgres_database", &[&PRESENT, &ABSENT]);

#[derive(Params)]
struct Settings {
    tablespace: Option<String>,
    encoding: Option<String>,
    lc_collate: Option<String>,
    lc_ctype: Option<String>,
    owner: Option<String>,
}

impl Settings {
    fn create_statement(&self, name: &str, template: &Option<String>) -> String {
        let clauses = [
            clause("TABLESPACE", given(&self.tablespace), identifier),
            clause("OWNER", given(&self.owner), identifier),
            clause("TEMPLATE", given(template), identifier),
            clause("ENCODING", given(&self.encoding), literal),
            clause("LC_COLLATE", given(&self.lc_collate), literal),
            clause("LC_CTYPE", given(&self.lc_ctype), literal),
        ];
        format!("CREATE DATABASE {}{};", identifier(name), clauses.concat())
    }

    /// Whether it differs in what is fixed when a database is made.
    fn conflicts_with(&self, current: &Dict) -> bool {
        // The server takes `UTF-8` and `utf8` for `UTF8`.
        let plain = |encoding: &str| encoding.replace(['-', '_'], "").to_lowercase();
        given(&self.encoding).is_some_and(|wanted| plain(wanted) != plain(&field(current, "Encoding")))
            || differing(&self.lc_collate, current, "Collate").is_some()
            || differing(&self.lc_ctype, current, "Ctype").is_some()
    }
}

fn differing(wanted: &Option<String>, current: &Dict, key: &str) -> Option<String> {
    given(wanted).filter(|wanted| *wanted != field(current, key)).map(str::to_owned)
}

#[derive(Params)]
struct Alteration {
    tablespace: Option<String>,
    owner: Option<String>,
    #[default(false)]
    owner_recurse: bool,
}

impl Alteration {
    fn apply(&self, context: &Context, connection: &Connection, name: &str) -> Result<()> {
        let alter = |keywords, value| {
            let statement = format!("ALTER DATABASE {} {keywords} {};", identifier(name), identifier(value));
            connection.execute(context, &statement)
        };
        match given(&self.owner) {
            Some(owner) if self.owner_recurse => {
                connection.to(name.to_owned()).execute(context, &handover_script(name, owner))?;
            }
            Some(owner) => alter("OWNER TO", owner)?,
            None => {}
        }
        given(&self.tablespace).map_or(Ok(()), |tablespace| alter("SET TABLESPACE", tablespace))
    }
}

/// Sequences come after tables, because one that belongs to a column can only follow its table.
fn handover_script(database: &str, owner: &str) -> String {
    format!(
        "BEGIN; ALTER DATABASE {} OWNER TO {};
         WITH own AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)')
         SELECT format('ALTER %s OWNER TO %I', object, {}) FROM (
           SELECT 0, format('SCHEMA %I', nspname) FROM own
           UNION ALL SELECT CASE relkind WHEN 'S' THEN 2 ELSE 1 END, format('TABLE %s', c.oid::regclass)
             FROM pg_class c JOIN own ON own.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
           UNION ALL SELECT 3, format('ROUTINE %s', p.oid::regprocedure)
             FROM pg_proc p JOIN own ON own.oid = pronamespace
         ) AS objects (turn, object) ORDER BY turn \\gexec
         COMMIT;",
        identifier(database),
        identifier(owner),
        literal(owner)
    )
}

fn list(view: &View, connection: &Connection) -> Result<Dict> {
    let query = r#"SELECT datname, pg_get_userbyid(datdba) AS "Owner", pg_encoding_to_char(encoding) AS "Encoding",
        datcollate AS "Collate", datctype AS "Ctype", datacl AS "Access privileges", spcname AS "Tablespace"
        FROM pg_database JOIN pg_tablespace t ON t.oid = dattablespace"#;
    connection.rows_by(view, "datname", query)
}

fn drop_script(name: &str) -> String {
    format!(
        "REVOKE CONNECT ON DATABASE {0} FROM public;
         SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = {1} AND pid <> pg_backend_pid();
         DROP DATABASE {0};",
        identifier(name),
        literal(name)
    )
}

/// Describes every database.
///
///     salt '*' postgres.db_list
#[function]
fn db_list(view: &View, #[group] server: Server) -> Result<Dict> {
    Ok(or_empty(list(view, &server.0)))
}

/// Says whether a database exists.
///
///     salt '*' postgres.db_exists shop
#[function]
fn db_exists(view: &View, name: &str, #[group] server: Server) -> Result<bool> {
    Ok(db_list(view, server)?.contains(name))
}

/// Makes a database, and says whether that worked.
///
///     salt '*' postgres.db_create shop owner=app
#[function]
fn db_create(
    context: &Context,
    name: &str,
    #[group] server: WithoutRunas,
    #[group] settings: Settings,
    template: Option<String>,
    runas: Option<String>,
) -> Result<bool> {
    Ok(worked(server.run_as(runas).execute(context, &settings.create_statement(name, &template))))
}

/// Changes a database's tablespace or owner. `owner_recurse` hands over what is in it too.
///
///     salt '*' postgres.db_alter shop owner=app
#[function]
fn db_alter(
    context: &Context,
    name: &str,
    #[group] server: WithoutRunas,
    #[group] alteration: Alteration,
    runas: Option<String>,
) -> Result<bool> {
    Ok(worked(alteration.apply(context, &server.run_as(runas), name)))
}

/// Ends a database's sessions and drops it.
///
///     salt '*' postgres.db_remove shop
#[function]
fn db_remove(context: &Context, name: &str, #[group] server: Server) -> Result<bool> {
    server.0.execute(context, &drop_script(name)).map(|()| true)
}

/// Hands a database to a role, with its schemas, tables, views, sequences and routines.
///
///     salt '*' postgres.owner_to shop app
#[function]
fn owner_to(
    context: &Context,
    dbname: &str,
    ownername: &str,
    #[group] server: WithoutDatabase,
) -> Result<Dict> {
    Ok(report(&server.0.to(dbname.to_owned()).run(context, &handover_script(dbname, ownername))?))
}

/// Makes sure that a database exists. Its owner and tablespace can change later; its encoding and locale
/// cannot. With `owner_recurse`, a new owner also gets what is in it.
///
///     shop:
///       postgres_database.present:
///         - owner: app
#[state]
fn present(
    view: &View,
    name: String,
    #[group] settings: Settings,
    #[default(false)] owner_recurse: bool,
    template: Option<String>,
    #[group] server: ForState,
) -> Result<Plan> {
    let Some(Value::Dict(current)) = or_empty(list(view, &server.0)).get(&name) else {
        let change = Change {
            pending: format!("Database {name} is set to be created"),
            done: format!("The database {name} has been created"),
            failed: format!("Failed to create database {name}"),
            changes: dict! { &name => "Present" },
        };
        return Ok(server.0.plan(change, settings.create_statement(&name, &template)));
    };
    if settings.conflicts_with(&current) {
        return Ok(Plan::failed(format!(
            "Database {name} has wrong parameters which couldn't be changed on fly."
        )));
    }
    let tablespace = differing(&settings.tablespace, &current, "Tablespace");
    let owner = differing(&settings.owner, &current, "Owner");
    if tablespace.is_none() && owner.is_none() {
        return Ok(Plan::satisfied(format!("Database {name} is already present")));
    }
    let change = Change {
        pending: format!("Database {name} exists, but parameters need to be changed"),
        done: format!("Parameters for database {name} have been changed"),
        failed: format!("Failed to change parameters for database {name}"),
        changes: dict! { &name => "Parameters changed" },
    };
    Ok(change
        .by(move |context| Alteration { tablespace, owner, owner_recurse }.apply(context, &server.0, &name)))
}

/// Makes sure that a database does not exist, ending its sessions if it does.
///
///     shop:
///       postgres_database.absent
#[state]
fn absent(view: &View, name: &str, #[group] server: ForState) -> Result<Plan> {
    let exists = remains(view, list(view, &server.0).map(|all| all.contains(name)))?;
    Ok(removal("Database", name, exists, server.0, drop_script(name)))
}
