//! Accounts and how they sign in.

use brine_runtime::prelude::*;
use brine_text::hash::Algorithm;
use brine_toolkit::arguments::Switch;

use super::connection::{Connection, Version};
use super::sql::{identifier, literal, with_numbers};
use super::{found, plan};
use crate::change::{Change, field, given, or_empty, worked};

pub static FUNCTIONS: Module = super::module(
    "mysql",
    &[&USER_LIST, &USER_EXISTS, &USER_INFO, &USER_CREATE, &USER_CHPASS, &USER_REMOVE, &VERIFY_LOGIN],
);
pub static STATES: Module = super::module("mysql_user", &[&PRESENT, &ABSENT]);

const NATIVE_PLUGIN: &str = "mysql_native_password";

#[derive(Params)]
pub struct Account {
    pub user: String,
    #[default("localhost")]
    pub host: String,
}

impl Account {
    pub fn quoted(&self) -> String {
        format!("{}@{}", literal(&self.user), literal(&self.host))
    }

    pub fn label(&self) -> String {
        format!("{}@{}", self.user, self.host)
    }

    /// Its row of `mysql.user`.
    pub fn find(&self, view: &View, connection: &Connection) -> Result<Option<Dict>> {
        let (user, host) = (literal(&self.user), literal(&self.host.to_lowercase()));
        Ok(connection
            .rows(view, &format!("SELECT * FROM mysql.user WHERE User = {user} AND Host = {host}"))?
            .pop())
    }

    fn remove(&self, context: &Context, connection: &Connection) -> Result<()> {
        connection.execute(context, &format!("DROP USER {}", self.quoted()))
    }
}

#[derive(Params)]
struct Secret {
    password: Option<String>,
    password_hash: Option<String>,
}

impl Secret {
    fn connect(&self, view: &View, connection_args: Keywords) -> Result<Connection> {
        Ok(Connection::new(view, connection_args)?.or_with_password(view, given(&self.password)))
    }

    fn login(&self, allow_passwordless: bool, unix_socket: bool) -> Option<Login> {
        (given(&self.password).map(|password| Login::Password(password.into())))
            .or_else(|| given(&self.password_hash).map(|hash| Login::Hash(hash.into())))
            .or(unix_socket.then_some(Login::Socket))
            .or(allow_passwordless.then_some(Login::Open))
    }
}

enum Login {
    Password(String),
    Hash(String),
    Socket,
    Open,
}

/// The plugin of an account, if that checks passwords in a way of its own.
fn other_plugin(row: &Dict) -> Option<String> {
    Some(field(row, "plugin"))
        .filter(|name| !["", NATIVE_PLUGIN, "unix_socket", "auth_socket"].contains(&&**name))
}

impl Login {
    /// A salted hash cannot be checked, and counts as a match.
    fn matches(&self, row: &Dict, column: Option<&str>) -> bool {
        let usual = if row.contains("Password") && other_plugin(row).is_none() {
            "Password"
        } else {
            "authentication_string"
        };
        let column = column.unwrap_or(usual);
        let stored = row.pairs().into_iter().find(|(name, _)| name.to_str().eq_ignore_ascii_case(column));
        let stored = stored.and_then(|(_, value)| value.as_str().map(String::from)).unwrap_or_default();
        match self {
            Self::Password(_) if other_plugin(row).is_some() => !stored.is_empty(),
            Self::Password(password) => {
                let digest = Algorithm::Sha1.digest(password.as_bytes());
                stored.eq_ignore_ascii_case(&format!("*{}", Algorithm::Sha1.hex(digest)))
            }
            Self::Hash(hash) => stored == *hash,
            Self::Socket => field(row, "plugin").ends_with("_socket"),
            Self::Open => stored.is_empty(),
        }
    }

    fn clause(&self, version: &Version, plugin: &str) -> String {
        let (is_native, plugin) = (plugin == NATIVE_PLUGIN, identifier(plugin));
        match self {
            Self::Open => "IDENTIFIED BY ''".into(),
            Self::Socket if version.is_mariadb() => "IDENTIFIED WITH unix_socket".into(),
            Self::Socket => "IDENTIFIED WITH auth_socket".into(),
            Self::Hash(hash) => format!("IDENTIFIED WITH {plugin} AS {}", literal(hash)),
            Self::Password(text) if !version.is_mariadb() => {
                format!("IDENTIFIED WITH {plugin} BY {}", literal(text))
            }
            Self::Password(text) if is_native => format!("IDENTIFIED BY {}", literal(text)),
            Self::Password(text) => format!("IDENTIFIED WITH {plugin} AS PASSWORD({})", literal(text)),
        }
    }

    /// Makes an account, or changes the one whose row is given. That keeps its plugin.
    fn apply(
        &self,
        context: &Context,
        connection: &Connection,
        account: &Account,
        current: Option<&Dict>,
        plugin: &str,
    ) -> Result<()> {
        if matches!(self, Self::Socket) && account.host != "localhost" {
            bail!(Invocation, "Auth via unix_socket can be set only for host=localhost");
        }
        let kept = current.and_then(other_plugin);
        let clause = self.clause(&connection.version(context)?, kept.as_deref().unwrap_or(plugin));
        let verb = if current.is_some() { "ALTER" } else { "CREATE" };
        connection.execute(context, &format!("{verb} USER {} {clause}", account.quoted()))
    }
}

#[derive(Params)]
struct Wanted {
    #[group]
    secret: Secret,
    #[default(false)]
    allow_passwordless: Switch,
    #[default(false)]
    unix_socket: Switch,
    password_column: Option<String>,
    #[default("mysql_native_password")]
    auth_plugin: String,
}

impl Wanted {
    fn login(&self) -> Option<Login> {
        self.secret.login(self.allow_passwordless.0, self.unix_socket.0)
    }
}

/// Lists the accounts.
///
///     salt '*' mysql.user_list
#[function]
fn user_list(view: &View, connection_args: Keywords) -> Result<Vec<Dict>> {
    Ok(or_empty(Connection::new(view, connection_args)?.rows(view, "SELECT User, Host FROM mysql.user")))
}

/// Returns an account's row in `mysql.user`, with the hash of its password, or `None`.
///
///     salt '*' mysql.user_info app localhost
#[function]
fn user_info(view: &View, #[group] account: Account, connection_args: Keywords) -> Result<Value> {
    let (user, host) = (literal(&account.user), literal(&account.host));
    let query = format!("SELECT * FROM mysql.user WHERE User = {user} AND Host = {host}");
    let rows = or_empty(Connection::new(view, connection_args)?.rows(view, &query).map(Some));
    Ok(rows.map_or(false.into(), |rows| rows.first().map(with_numbers).into()))
}

/// Says whether an account exists, and has the given password or hash, or with `passwordless` has none.
///
///     salt '*' mysql.user_exists app localhost secret
#[function]
fn user_exists(
    view: &View,
    #[group] account: Account,
    #[group] secret: Secret,
    #[default(false)] passwordless: Switch,
    #[default(false)] unix_socket: Switch,
    password_column: Option<&str>,
    connection_args: Keywords,
) -> Result<bool> {
    let row = or_empty(account.find(view, &secret.connect(view, connection_args)?));
    let login = secret.login(passwordless.0, passwordless.0 && unix_socket.0);
    Ok(row.is_some_and(|row| login.is_none_or(|login| login.matches(&row, password_column))))
}

/// Makes an account, and says whether that worked. It needs a password, a hash, `unix_socket` or
/// `allow_passwordless`.
///
///     salt '*' mysql.user_create app localhost secret
#[function]
fn user_create(
    context: &Context,
    #[group] account: Account,
    #[group] wanted: Wanted,
    connection_args: Keywords,
) -> Result<bool> {
    let connection = wanted.secret.connect(context, connection_args)?;
    let create =
        |login: Login| worked(login.apply(context, &connection, &account, None, &wanted.auth_plugin));
    Ok(wanted.login().is_some_and(create))
}

/// Changes how an account signs in, and says whether that worked.
///
///     salt '*' mysql.user_chpass app localhost secret
#[function]
fn user_chpass(
    context: &Context,
    #[group] account: Account,
    #[group] secret: Secret,
    #[default(false)] allow_passwordless: Switch,
    #[default(None)] unix_socket: Switch,
    _password_column: Option<&str>,
    connection_args: Keywords,
) -> Result<bool> {
    let connection = secret.connect(context, connection_args)?;
    let login = secret.login(allow_passwordless.0, allow_passwordless.0 && unix_socket.0);
    let Some((login, row)) = login.zip(or_empty(account.find(context, &connection))) else {
        return Ok(false);
    };
    Ok(worked(login.apply(context, &connection, &account, Some(&row), NATIVE_PLUGIN)))
}

/// Drops an account, and says whether that worked.
///
///     salt '*' mysql.user_remove app
#[function]
fn user_remove(context: &Context, #[group] account: Account, connection_args: Keywords) -> Result<bool> {
    Ok(worked(account.remove(context, &Connection::new(context, connection_args)?)))
}

/// Says whether a user can sign in with a password.
///
///     salt '*' mysql.verify_login app secret
#[function]
fn verify_login(view: &View, user: &str, password: Option<&str>, connection_args: Keywords) -> Result<bool> {
    let connection = Connection::new(view, connection_args)?.with("user", user);
    Ok(connection.with("password", password.unwrap_or_default()).version(view).is_ok())
}

/// Makes sure that an account exists and signs in by `password`, by `password_hash`, through `unix_socket`
/// or, with `allow_passwordless`, by nothing.
///
///     app:
///       mysql_user.present:
///         - host: 10.0.0.%
///         - password: secret
#[state]
fn present(
    view: &View,
    name: String,
    #[default("localhost")] host: String,
    #[group] wanted: Wanted,
    connection_args: Keywords,
) -> Result<Plan> {
    let Some(login) = wanted.login() else {
        return Ok(Plan::failed(
            "Either password or password_hash must be specified, unless allow_passwordless is True",
        ));
    };
    let (account, connection) = (Account { user: name, host }, wanted.secret.connect(view, connection_args)?);
    let (label, current) = (account.label(), found(view, account.find(view, &connection))?);
    let has_secret = matches!(login, Login::Password(_) | Login::Hash(_));
    let open = if wanted.allow_passwordless.0 && !has_secret { " with passwordless login" } else { "" };
    let change = match &current {
        Some(row) if login.matches(row, given(&wanted.password_column)) => {
            let detail = match login {
                Login::Password(_) if other_plugin(row).is_some() => ". Unable to verify password.",
                Login::Password(_) => " with the desired password",
                Login::Hash(_) => " with the desired password hash",
                Login::Socket | Login::Open => open,
            };
            return Ok(Plan::satisfied(format!("User {label} is already present{detail}")));
        }
        Some(_) => {
            let (verb, past) = if has_secret { ("change", "changed") } else { ("clear", "cleared") };
            Change {
                pending: format!("Password for user {label} is set to be {past}"),
                done: format!("Password for user {label} has been {past}"),
                failed: format!("Failed to {verb} password for user {label}"),
                changes: dict! { &account.user => "Updated" },
            }
        }
        None => {
            let socket = if matches!(login, Login::Socket) { " using unix_socket" } else { "" };
            Change {
                pending: format!("User {label} is set to be added{open}{socket}"),
                done: format!("The user {label} has been added{open}{socket}"),
                failed: format!("Failed to create user {label}"),
                changes: dict! { &account.user => "Present" },
            }
        }
    };
    Ok(plan(change, move |context| {
        login.apply(context, &connection, &account, current.as_ref(), &wanted.auth_plugin)
    }))
}

/// Makes sure that an account does not exist.
///
///     app:
///       mysql_user.absent:
///         - host: '%'
#[state]
fn absent(
    view: &View,
    name: String,
    #[default("localhost")] host: String,
    connection_args: Keywords,
) -> Result<Plan> {
    let (account, connection) = (Account { user: name, host }, Connection::new(view, connection_args)?);
    let label = account.label();
    if found(view, account.find(view, &connection))?.is_none() {
        return Ok(Plan::satisfied(format!("User {label} is not present, so it cannot be removed")));
    }
    let change = Change {
        pending: format!("User {label} is set to be removed"),
        done: format!("User {label} has been removed"),
        failed: format!("Unable to remove user {label}"),
        changes: dict! { &account.user => "Absent" },
    };
    Ok(plan(change, move |context| account.remove(context, &connection)))
}
