//! Procedural languages of a database.

use brine_runtime::prelude::*;

use super::connection::{Connection, StateWithoutDatabase, WithoutDatabase};
use super::sql::identifier;
use super::{remains, removal};
use crate::change::{Change, or_empty, worked};

pub static FUNCTIONS: Module =
    super::functions(&[&LANGUAGE_LIST, &LANGUAGE_EXISTS, &LANGUAGE_CREATE, &LANGUAGE_REMOVE]);
pub static STATES: Module = super::states("postgres_language", &[&PRESENT, &ABSENT]);

#[derive(Params)]
struct Language {
    name: String,
    maintenance_db: String,
}

impl Language {
    fn create_statement(&self) -> String {
        format!("CREATE LANGUAGE {};", identifier(&self.name))
    }

    /// Since PostgreSQL 13, a language comes as an extension and can only go as one.
    fn drop_script(&self) -> String {
        format!(
            "BEGIN; DROP EXTENSION IF EXISTS {0}; DROP LANGUAGE IF EXISTS {0}; COMMIT;",
            identifier(&self.name)
        )
    }

    fn database(&self, server: &Connection) -> Connection {
        server.to(self.maintenance_db.clone())
    }

    fn exists(&self, view: &View, server: &Connection) -> Result<bool> {
        Ok(list(view, &self.database(server))?.contains(&self.name))
    }
}

fn list(view: &View, connection: &Connection) -> Result<Dict> {
    let names = connection.rows_by(view, "lanname", "SELECT lanname FROM pg_language")?.keys();
    Ok(names.iter().map(|name| (name, name)).collect())
}

/// Names the languages of a database.
///
///     salt '*' postgres.language_list shop
#[function]
fn language_list(view: &View, maintenance_db: String, #[group] server: WithoutDatabase) -> Result<Dict> {
    Ok(or_empty(list(view, &server.0.to(maintenance_db))))
}

/// Says whether a database has a language.
///
///     salt '*' postgres.language_exists plpgsql shop
#[function]
fn language_exists(
    view: &View,
    #[group] language: Language,
    #[group] server: WithoutDatabase,
) -> Result<bool> {
    Ok(or_empty(language.exists(view, &server.0)))
}

/// Installs a language, and says whether that worked.
///
///     salt '*' postgres.language_create plperl shop
#[function]
fn language_create(
    context: &Context,
    #[group] language: Language,
    #[group] server: WithoutDatabase,
) -> Result<bool> {
    Ok(worked(language.database(&server.0).execute(context, &language.create_statement())))
}

/// Drops a language, and says whether that worked.
///
///     salt '*' postgres.language_remove plperl shop
#[function]
fn language_remove(
    context: &Context,
    #[group] language: Language,
    #[group] server: WithoutDatabase,
) -> Result<bool> {
    Ok(or_empty(language.exists(context, &server.0))
        && worked(language.database(&server.0).execute(context, &language.drop_script())))
}

/// Makes sure that `maintenance_db` has a language.
///
///     plperl:
///       postgres_language.present:
///         - maintenance_db: shop
#[state]
fn present(view: &View, #[group] language: Language, #[group] server: StateWithoutDatabase) -> Result<Plan> {
    let name = &language.name;
    if or_empty(language.exists(view, &server.0)) {
        return Ok(Plan::satisfied(format!("Language {name} is already installed")));
    }
    let change = Change {
        pending: format!("Language {name} is set to be installed"),
        done: format!("Language {name} has been installed"),
        failed: format!("Failed to install language {name}"),
        changes: dict! { name => "Present" },
    };
    Ok(language.database(&server.0).plan(change, language.create_statement()))
}

/// Makes sure that `maintenance_db` lacks a language.
///
///     plperl:
///       postgres_language.absent:
///         - maintenance_db: shop
#[state]
fn absent(view: &View, #[group] language: Language, #[group] server: StateWithoutDatabase) -> Result<Plan> {
    let name = &language.name;
    if !remains(view, language.exists(view, &server.0))? {
        return Ok(Plan::satisfied(format!("Language {name} is not present so it cannot be removed")));
    }
    Ok(removal("Language", name, true, language.database(&server.0), language.drop_script()))
}
