//! Where and as whom `psql` connects. Statements go to its standard input and the password into its
//! environment, so that no process list shows either.

use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_host::{Command, Output};
use brine_runtime::prelude::*;
use brine_runtime::{Literal, Param, ParamKind, Slots};
use brine_toolkit::tool::option;

use super::sql;
use crate::change::{Change, checked, field, given, or_empty, setting};

pub static FUNCTIONS: Module = super::functions(&[&VERSION, &PSQL_QUERY]);

/// The account that owns the server, and may connect through its socket.
pub const SYSTEM_USER: &str = "postgres";

#[derive(Clone, Default)]
pub struct Connection {
    user: Option<String>,
    host: Option<String>,
    port: Option<String>,
    database: Option<String>,
    password: Option<String>,
    runas: Option<String>,
}

/// Salt names and orders the same six arguments in many ways. Each line declares one of them.
macro_rules! spellings {
    ($($spelling:ident($($name:ident => $field:ident),*);)*) => {$(
        pub struct $spelling(pub Connection);

        impl Params for $spelling {
            fn declare(params: &mut Vec<Param>) {
                let kind = ParamKind::Optional(Literal::None);
                params.extend([$(Param { name: stringify!($name), kind }),*]);
            }

            fn take(slots: &mut Slots) -> Result<Self> {
                let mut spelling = Self(Connection::default());
                $(spelling.0.$field = slots.take()?;)*
                Ok(spelling)
            }
        }
    )*};
}

spellings! {
    Server(user => user, host => host, port => port, maintenance_db => database, password => password, runas => runas);
    WithoutRunas(user => user, host => host, port => port, maintenance_db => database, password => password);
    WithoutDatabase(user => user, host => host, port => port, password => password, runas => runas);
    ForSchema(user => runas, db_user => user, db_password => password, db_host => host, db_port => port);
    StateWithoutDatabase(user => runas, db_password => password, db_host => host, db_port => port, db_user => user);
    ForState(user => runas, maintenance_db => database, db_password => password, db_host => host, db_port => port, db_user => user);
    UserFirst(user => runas, maintenance_db => database, db_user => user, db_password => password, db_host => host, db_port => port);
}

/// One of PostgreSQL's programs, from `postgres.bins_dir` or `PATH`.
pub fn program(view: &View, name: &str) -> Result<PathBuf> {
    let configured = setting(view, "postgres.bins_dir")?.map(|folder| Path::new(&folder).join(name));
    let found = configured.filter(|path| path.is_file()).or_else(|| view.host().which(name));
    found.ok_or_else(|| Error::new(ErrorKind::Execution, format!("{name} executable not found.")))
}

/// That program, in an empty environment and limited by `postgres.timeout`.
pub fn command(view: &View, name: &str) -> Result<Command> {
    let command = Command::new(program(view, name)?).clean_env().cwd("/");
    let Some(seconds) = setting(view, "postgres.timeout")? else { return Ok(command) };
    match seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
        Some(timeout) => Ok(command.timeout(timeout)),
        None => bail!(Config, "postgres.timeout must be a number of seconds, not '{seconds}'"),
    }
}

impl WithoutRunas {
    pub fn run_as(self, runas: Option<String>) -> Connection {
        Connection { runas, ..self.0 }
    }
}

impl Connection {
    pub fn to(&self, database: impl Into<Option<String>>) -> Self {
        Self { database: database.into(), ..self.clone() }
    }

    fn psql(&self, view: &View, script: &str) -> Result<Command> {
        // `psql` would drop the rest of the line, and with it a closing quote.
        if script.contains('\0') {
            bail!(Invocation, "PostgreSQL cannot take text with a NUL character");
        }
        let or_setting = |argument, name| match given(argument) {
            Some(argument) => Ok(Some(argument.to_owned())),
            None => setting(view, name),
        };
        let host = or_setting(&self.host, "postgres.host")?;
        let is_local = host.as_ref().is_none_or(|host| host.starts_with('/'));
        let database = or_setting(&self.database, "postgres.maintenance_db")?;
        let mut psql = command(view, "psql")?
            .args(["--quiet", "--no-readline", "--no-psqlrc", "--no-password", "--set=ON_ERROR_STOP=1"])
            // Without this, an error quotes its statement, which may hold a password.
            .arg("--set=VERBOSITY=terse")
            .args(option("--username", or_setting(&self.user, "postgres.user")?))
            .args(option("--host", host))
            .args(option("--port", or_setting(&self.port, "postgres.port")?))
            // `--dbname` would read a name with `=` in it as connection settings.
            .env("PGDATABASE", database.as_deref().unwrap_or("postgres"))
            .env("PGCLIENTENCODING", "UTF8")
            .stdin(script);
        if let Some(password) = or_setting(&self.password, "postgres.pass")? {
            psql = psql.env("PGPASSWORD", password);
        }
        Ok(match given(&self.runas).or(is_local.then_some(SYSTEM_USER)) {
            Some(user) => psql.user(user),
            None => psql,
        })
    }

    /// Runs a query that only looks. The error is `NotFound` if the database does not exist.
    pub fn rows(&self, view: &View, query: &str) -> Result<Vec<Dict>> {
        read_rows(view.host().probe(&self.psql(view, &as_csv(query))?)?)
    }

    /// The rows of a query under the value of their `key` column, which they lose.
    pub fn rows_by(&self, view: &View, key: &str, query: &str) -> Result<Dict> {
        Ok(self.rows(view, query)?.into_iter().filter_map(|row| Some((row.remove(key)?, row))).collect())
    }

    /// The value of one expression.
    pub fn evaluate(&self, view: &View, expression: &str) -> Result<String> {
        let rows = self.rows(view, &format!("SELECT {expression} AS value"))?;
        Ok(rows.first().map(|row| field(row, "value")).unwrap_or_default())
    }

    pub fn run(&self, context: &Context, script: &str) -> Result<Output> {
        context.writer().run(&self.psql(context, script)?)
    }

    /// Runs statements, up to the first that fails.
    pub fn execute(&self, context: &Context, script: &str) -> Result<()> {
        checked(self.run(context, script)?).map(drop)
    }

    pub fn plan(self, change: Change, script: String) -> Plan {
        change.by(move |context| self.execute(context, &script))
    }
}

fn as_csv(query: &str) -> String {
    format!("COPY ({}\n) TO STDOUT WITH CSV HEADER;", query.trim().trim_end_matches(';'))
}

fn read_rows(output: Output) -> Result<Vec<Dict>> {
    match checked(output) {
        Ok(output) => Ok(sql::rows(&String::from_utf8_lossy(&output.stdout))),
        Err(error)
            if error.message().contains("FATAL: database ") && error.message().ends_with("not exist") =>
        {
            Err(error.reword(ErrorKind::NotFound, str::to_owned))
        }
        Err(error) => Err(error),
    }
}

/// Returns the server's version.
///
/// These functions connect as `user` with `password` to `maintenance_db` on `host` and `port`, and run
/// `psql` as the account `runas`. The settings `postgres.user`, `postgres.pass`, `postgres.maintenance_db`,
/// `postgres.host` and `postgres.port` fill in what is left out.
///
///     salt '*' postgres.version
#[function]
fn version(view: &View, #[group] server: Server) -> Result<String> {
    Ok(or_empty(server.0.evaluate(view, "current_setting('server_version')")))
}

/// Returns the rows of one query, as dicts of text. `write` runs it in a read-write transaction.
///
///     salt '*' postgres.psql_query 'SELECT datname FROM pg_database'
#[function]
fn psql_query(
    context: &Context,
    query: &str,
    #[group] server: Server,
    #[default(false)] write: bool,
) -> Result<Vec<Dict>> {
    let copy = as_csv(query);
    let script = if write { format!("START TRANSACTION READ WRITE; {copy} COMMIT;") } else { copy };
    Ok(or_empty(server.0.run(context, &script).and_then(read_rows)))
}
