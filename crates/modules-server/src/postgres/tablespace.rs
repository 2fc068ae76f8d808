//! Tablespaces.

use brine_runtime::prelude::*;

use super::connection::{Connection, ForState, Server, UserFirst, WithoutRunas};
use super::sql::{clause, identifier, literal};
use super::{remains, removal};
use crate::change::{Change, field, given, or_empty, worked};

pub static FUNCTIONS: Module = super::functions(&[
    &TABLESPACE_LIST,
    &TABLESPACE_EXISTS,
    &TABLESPACE_CREATE,
    &TABLESPACE_ALTER,
    &TABLESPACE_REMOVE,
]);
pub static STATES: Module = super::states("postgres_tablespace", &[&PRESENT, &ABSENT]);

fn list(view: &View, connection: &Connection) -> Result<Dict> {
    let query = r#"SELECT spcname, pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL", spcoptions AS "Opts",
        pg_tablespace_location(oid) AS "Location" FROM pg_tablespace"#;
    connection.rows_by(view, "spcname", query)
}

/// ` KEYWORD (name = value, ...)`, or nothing if there are no options.
fn options_clause(keyword: &str, options: Option<&Dict>) -> String {
    let assign = |(name, value): (Value, Value)| {
        format!("{} = {}", identifier(&name.to_str()), literal(&value.to_str()))
    };
    let assignments: Vec<_> = options.into_iter().flat_map(Dict::pairs).map(assign).collect();
    if assignments.is_empty() { String::new() } else { format!(" {keyword} ({})", assignments.join(", ")) }
}

fn alter_script(name: &str, clauses: &[String]) -> String {
    let needed = clauses.iter().filter(|clause| !clause.is_empty());
    let script: String =
        needed.map(|clause| format!("ALTER TABLESPACE {}{clause};", identifier(name))).collect();
    format!("BEGIN; {script} COMMIT;")
}

fn drop_statement(name: &str) -> String {
    format!("DROP TABLESPACE {};", identifier(name))
}

#[derive(Params)]
struct Settings {
    options: Option<Dict>,
    owner: Option<String>,
}

impl Settings {
    fn create_statement(&self, name: &str, location: &str) -> String {
        let owner = clause("OWNER", given(&self.owner), identifier);
        let options = options_clause("WITH", self.options.as_ref());
        format!("CREATE TABLESPACE {}{owner} LOCATION {}{options};", identifier(name), literal(location))
    }

    fn plan_update(&self, name: &str, current: &Dict, connection: Connection) -> Plan {
        let owner = given(&self.owner).filter(|owner| *owner != field(current, "Owner"));
        let stored = field(current, "Opts");
        let is_set = |key: &Value, value: &Value| {
            stored.split(['{', ',', '}']).any(|it| it == format!("{key}={value}"))
        };
        let options: Dict =
            self.options.iter().flat_map(Dict::pairs).filter(|(key, value)| !is_set(key, value)).collect();
        let changes: Dict = owner.map(|owner| ("owner", owner)).into_iter().collect();
        let (pending, done) = match (owner, options.is_empty()) {
            (None, true) => return Plan::satisfied(format!("Tablespace {name} is already present")),
            (Some(_), true) => ("owner", "owner"),
            (_, false) => {
                changes.insert("options", &options);
                ("options", "opts")
            }
        };
        let change = Change {
            pending: format!("Tablespace {name} {pending} to be altered"),
            done: format!("Tablespace {name} {done} changed"),
            failed: format!("Failed to alter tablespace {name}"),
            changes: dict! { name => changes },
        };
        let clauses = [clause("OWNER TO", owner, identifier), options_clause("SET", Some(&options))];
        connection.plan(change, alter_script(name, &clauses))
    }
}

/// Describes every tablespace.
///
///     salt '*' postgres.tablespace_list
#[function]
fn tablespace_list(view: &View, #[group] server: Server) -> Result<Dict> {
    Ok(or_empty(list(view, &server.0)))
}

/// Says whether a tablespace exists.
///
///     salt '*' postgres.tablespace_exists fast
#[function]
fn tablespace_exists(view: &View, name: &str, #[group] server: Server) -> Result<bool> {
    Ok(tablespace_list(view, server)?.contains(name))
}

/// Makes a tablespace in an empty folder that the server owns, and says whether that worked.
///
///     salt '*' postgres.tablespace_create fast /srv/fast
#[function]
fn tablespace_create(
    context: &Context,
    name: &str,
    location: &str,
    #[group] settings: Settings,
    #[group] server: Server,
) -> Result<bool> {
    Ok(worked(server.0.execute(context, &settings.create_statement(name, location))))
}

/// Changes a tablespace's name, owner or options, and says whether that worked.
///
///     salt '*' postgres.tablespace_alter fast set_option='{seq_page_cost: 1.1}'
#[function]
fn tablespace_alter(
    context: &Context,
    name: &str,
    #[group] server: WithoutRunas,
    new_name: Option<String>,
    new_owner: Option<String>,
    set_option: Option<Dict>,
    reset_option: Option<String>,
    runas: Option<String>,
) -> Result<bool> {
    let clauses = [
        clause("OWNER TO", given(&new_owner), identifier),
        options_clause("SET", set_option.as_ref()),
        clause("RESET", given(&reset_option), |option| format!("({})", identifier(option))),
        clause("RENAME TO", given(&new_name), identifier),
    ];
    Ok(worked(server.run_as(runas).execute(context, &alter_script(name, &clauses))))
}

/// Drops an empty tablespace, and says whether that worked.
///
///     salt '*' postgres.tablespace_remove fast
#[function]
fn tablespace_remove(context: &Context, name: &str, #[group] server: Server) -> Result<bool> {
    Ok(worked(server.0.execute(context, &drop_statement(name))))
}

/// Makes sure that a tablespace exists in `directory`, with the given owner and options.
///
///     fast:
///       postgres_tablespace.present:
///         - directory: /srv/fast
#[state]
fn present(
    view: &View,
    name: &str,
    directory: &str,
    #[group] settings: Settings,
    #[group] server: ForState,
) -> Result<Plan> {
    let Some(Value::Dict(current)) = or_empty(list(view, &server.0)).get(name) else {
        let change = Change {
            pending: format!("Tablespace {name} is set to be created"),
            done: format!("The tablespace {name} has been created"),
            failed: format!("Failed to create tablespace {name}"),
            changes: dict! { name => "Present" },
        };
        return Ok(server.0.plan(change, settings.create_statement(name, directory)));
    };
    if field(&current, "Location") != directory.trim_end_matches('/') {
        return Ok(Plan::failed(format!(
            "Tablespace {name} is not at the right location. This is unfixable without dropping and recreating the tablespace."
        )));
    }
    Ok(settings.plan_update(name, &current, server.0))
}

/// Makes sure that a tablespace does not exist.
///
///     fast:
///       postgres_tablespace.absent
#[state]
fn absent(view: &View, name: &str, #[group] server: UserFirst) -> Result<Plan> {
    let exists = remains(view, list(view, &server.0).map(|all| all.contains(name)))?;
    Ok(removal("Tablespace", name, exists, server.0, drop_statement(name)))
}
