//! Privileges of accounts.

use brine_runtime::prelude::*;
use brine_toolkit::arguments::{Switch, entries};

use super::connection::Connection;
use super::privilege::{ALL, GRANT_OPTION, Held, Privilege, Scope, split_outside_quotes};
use super::sql::literal;
use super::user::Account;
use super::{found, plan};
use crate::change::{Change, or_empty, worked};

pub static FUNCTIONS: Module =
    super::module("mysql", &[&USER_GRANTS, &GRANT_EXISTS, &GRANT_ADD, &GRANT_REVOKE]);
pub static STATES: Module = super::module("mysql_grants", &[&PRESENT, &ABSENT]);

/// The lines of `SHOW GRANTS`, or `None` if there is no such account.
fn show(view: &View, connection: &Connection, account: &Account) -> Result<Option<Vec<String>>> {
    match connection.column(view, &format!("SHOW GRANTS FOR {}", account.quoted())) {
        Err(error) if error.message().starts_with("MySQL Error 1141") => Ok(None),
        lines => lines.map(Some),
    }
}

#[derive(Params)]
struct Manner {
    #[default(false)]
    grant_option: Switch,
    #[default(true)]
    escape: bool,
}

#[derive(Params)]
struct Request {
    grant: String,
    database: String,
    #[group]
    account: Account,
    #[group]
    manner: Manner,
}

#[derive(Params)]
struct StateRequest {
    grant: Option<String>,
    database: Option<String>,
    user: Option<String>,
    #[default("localhost")]
    host: String,
    #[group]
    manner: Manner,
}

impl StateRequest {
    fn complete(self) -> Result<Request> {
        let Self { grant: Some(grant), database: Some(database), user: Some(user), host, manner } = self
        else {
            bail!(Invocation, "'grant', 'database' and 'user' are required");
        };
        Ok(Request { grant, database, account: Account { user, host }, manner })
    }
}

struct Grant {
    /// With the grant option, if that is asked for.
    privileges: Vec<Privilege>,
    scope: Scope,
    account: Account,
    connection: Connection,
}

impl Grant {
    fn new(view: &View, request: Request, connection_args: Keywords) -> Result<Self> {
        let mut privileges = Privilege::parse_list(&request.grant)?;
        privileges.extend(request.manner.grant_option.0.then(|| Privilege::named(GRANT_OPTION)));
        let scope = Scope::parse(&request.database, request.manner.escape)?;
        Ok(Self {
            privileges,
            scope,
            account: request.account,
            connection: Connection::new(view, connection_args)?,
        })
    }

    fn held(&self, view: &View) -> Result<Option<Vec<Held>>> {
        let in_scope = |lines: Vec<String>| {
            lines
                .iter()
                .filter_map(|line| Held::parse(line))
                .filter(|held| held.scope.resembles(&self.scope))
                .collect()
        };
        Ok(show(view, &self.connection, &self.account)?.map(in_scope))
    }

    fn is_held(&self, view: &View) -> Result<bool> {
        let Some(held) = self.held(view)? else { return Ok(false) };
        let mut wanted = self.privileges.clone();
        // MySQL 8 shows a global ALL as each of the privileges that it knows.
        let is_all = self.scope.is_global() && wanted.iter().any(|privilege| privilege.is(ALL));
        if is_all && self.connection.version(view)?.is_mysql_8_or_later() {
            wanted.retain(|privilege| privilege.is(GRANT_OPTION));
            let known = self.connection.column(view, "SHOW PRIVILEGES")?;
            wanted.extend(
                known
                    .iter()
                    .map(|it| Privilege::named(it))
                    .filter(|it| !it.is(GRANT_OPTION) && !it.is("PROXY")),
            );
        }
        let is_held =
            |wanted: &Privilege| held.iter().flat_map(|held| &held.privileges).any(|it| it.includes(wanted));
        Ok(wanted.iter().all(|wanted| wanted.is("USAGE") || is_held(wanted)))
    }

    /// The statements that take away whichever of the privileges the account has.
    fn revocations(&self, view: &View) -> Result<Vec<String>> {
        let mut statements = Vec::new();
        for held in self.held(view)?.unwrap_or_default() {
            for privilege in held.privileges.iter().filter(|privilege| !privilege.is("USAGE")) {
                let lost: Vec<_> = match self.privileges.iter().any(|unwanted| unwanted.includes(privilege)) {
                    true => vec![privilege],
                    false => self
                        .privileges
                        .iter()
                        .filter(|it| !it.is("USAGE") && privilege.includes(it))
                        .collect(),
                };
                statements.extend(lost.into_iter().map(|privilege| self.revocation(privilege, &held.scope)));
            }
        }
        Ok(statements)
    }

    fn revocation(&self, privilege: &Privilege, scope: &Scope) -> String {
        format!("REVOKE {} ON {} FROM {}", privilege.to_sql(), scope.to_sql(), self.account.quoted())
    }

    fn give(&self, context: &Context, ssl_option: &Value, revoke_first: bool) -> Result<()> {
        let (option, plain): (Vec<_>, Vec<_>) = self.privileges.iter().partition(|it| it.is(GRANT_OPTION));
        let names: Vec<_> = plain.into_iter().map(Privilege::to_sql).collect();
        let names = if names.is_empty() { "USAGE".into() } else { names.join(", ") };
        let option = if option.is_empty() { "" } else { "WITH GRANT OPTION" };
        let account = self.account.quoted();
        let grant = format!("GRANT {names} ON {} TO {account} {option}", self.scope.to_sql());
        // Nothing is taken away until the grant is known to work.
        let mut script = vec![grant.clone()];
        script
            .extend(requirement(ssl_option)?.map(|clause| format!("ALTER USER {account} REQUIRE {clause}")));
        if revoke_first {
            let held = self.held(context)?.unwrap_or_default();
            script.extend(held.iter().map(|held| self.revocation(&Privilege::named(ALL), &held.scope)));
            script.push(grant);
        }
        self.connection.execute(context, &script.join(";\n"))
    }
}

/// What follows `REQUIRE`, for a list such as `[{SSL: True}, {CIPHER: name}]`.
fn requirement(ssl_option: &Value) -> Result<Option<String>> {
    let mut terms = Vec::new();
    for (name, value) in entries(ssl_option).unwrap_or_default() {
        match name.to_str().trim().to_uppercase().as_str() {
            term @ ("SSL" | "X509") => terms.extend(value.is_true().then(|| term.to_owned())),
            term @ ("CIPHER" | "ISSUER" | "SUBJECT") => {
                terms.push(format!("{term} {}", literal(&value.to_str())))
            }
            _ => bail!(Invocation, "Invalid SSL option : '{name}'"),
        }
    }
    Ok((!terms.is_empty()).then(|| terms.join(" AND ")))
}

/// Lists an account's grants without its password hash, or returns `False` if there is no such account.
///
///     salt '*' mysql.user_grants app
#[function]
fn user_grants(view: &View, #[group] account: Account, connection_args: Keywords) -> Result<Value> {
    let without_hash = |line: &String| match *split_outside_quotes(line, " IDENTIFIED BY") {
        [grant, rest] if rest.contains("WITH GRANT OPTION") => format!("{grant} WITH GRANT OPTION"),
        [grant, _] => grant.to_owned(),
        _ => line.clone(),
    };
    let lines = or_empty(show(view, &Connection::new(view, connection_args)?, &account));
    Ok(lines.map_or(false.into(), |lines| lines.iter().map(without_hash).collect::<List>().into()))
}

/// Says whether an account has all the given privileges on `database`, which is written `database.table`.
///
///     salt '*' mysql.grant_exists 'SELECT,INSERT' 'shop.*' app
#[function]
fn grant_exists(view: &View, #[group] request: Request, connection_args: Keywords) -> Result<bool> {
    Ok(or_empty(Grant::new(view, request, connection_args).and_then(|grant| grant.is_held(view))))
}

/// Grants privileges, and says whether that worked.
///
///     salt '*' mysql.grant_add 'SELECT,INSERT' 'shop.*' app
#[function]
fn grant_add(
    context: &Context,
    #[group] request: Request,
    #[default(false)] ssl_option: Value,
    connection_args: Keywords,
) -> Result<bool> {
    Ok(worked(
        Grant::new(context, request, connection_args)
            .and_then(|grant| grant.give(context, &ssl_option, false)),
    ))
}

/// Revokes privileges, and says whether there were any to revoke.
///
///     salt '*' mysql.grant_revoke INSERT 'shop.*' app
#[function]
fn grant_revoke(context: &Context, #[group] request: Request, connection_args: Keywords) -> Result<bool> {
    let grant = Grant::new(context, request, connection_args)?;
    let script = or_empty(grant.revocations(context)).join(";\n");
    Ok(!script.is_empty() && worked(grant.connection.execute(context, &script)))
}

/// Makes sure that an account has privileges on `database`, which is written `database.table`.
///
/// `escape: False` leaves `_` in a database's name a wildcard. When a grant is made, `revoke_first` takes away
/// the account's other privileges on the same tables, and `ssl_option` sets what it must present, as a list
/// of `SSL`, `X509`, `CIPHER`, `ISSUER` and `SUBJECT`.
///
///     app-reads-shop:
///       mysql_grants.present:
///         - grant: select
///         - database: shop.*
///         - user: app
#[state]
fn present(
    view: &View,
    name: &str,
    #[group] request: StateRequest,
    #[default(false)] revoke_first: bool,
    #[default(false)] ssl_option: Value,
    connection_args: Keywords,
) -> Result<Plan> {
    let request = request.complete()?;
    let (what, database, label) = (request.grant.clone(), request.database.clone(), request.account.label());
    let grant = Grant::new(view, request, connection_args)?;
    requirement(&ssl_option)?;
    if found(view, grant.is_held(view))? {
        return Ok(Plan::satisfied(format!("Grant {what} on {database} to {label} is already present")));
    }
    let change = Change {
        pending: format!("MySQL grant {name} is set to be created"),
        done: format!("Grant {what} on {database} to {label} has been added"),
        failed: format!("Failed to execute: \"GRANT {what} ON {database} TO {label}\""),
        changes: dict! { name => "Present" },
    };
    Ok(plan(change, move |context| grant.give(context, &ssl_option, revoke_first)))
}

/// Makes sure that an account has none of the given privileges on `database`.
///
///     app-keeps-orders:
///       mysql_grants.absent:
///         - grant: delete
///         - database: shop.orders
///         - user: app
#[state]
fn absent(
    view: &View,
    name: &str,
    #[group] request: StateRequest,
    connection_args: Keywords,
) -> Result<Plan> {
    let request = request.complete()?;
    let (what, label) = (format!("{} on {}", request.grant, request.database), request.account.label());
    let grant = Grant::new(view, request, connection_args)?;
    let script = match found(view, grant.revocations(view)) {
        Ok(statements) => statements.join(";\n"),
        Err(cause) => bail!(Execution, "Unable to determine if grant {what} for {label} exists ({cause})"),
    };
    if script.is_empty() {
        return Ok(Plan::satisfied(format!(
            "Grant {what} to {label} is not present, so it cannot be revoked"
        )));
    }
    let change = Change {
        pending: format!("MySQL grant {name} is set to be revoked"),
        done: format!("Grant {what} for {label} has been revoked"),
        failed: format!("Unable to revoke grant {what} for {label}"),
        changes: dict! { name => "Absent" },
    };
    Ok(plan(change, move |context| grant.connection.execute(context, &script)))
}
