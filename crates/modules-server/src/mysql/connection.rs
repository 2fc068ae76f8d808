//! Where and as whom the client connects. Statements go to its standard input and the password into its
//! environment, so that no process list shows either.

use std::collections::BTreeMap;

use brine_host::{Command, Output, expand_home, read_regular};
use brine_runtime::prelude::*;
use brine_text::version;
use brine_toolkit::{arguments, tool};

use super::sql::{self, Row};
use crate::change::setting;

/// What follows `connection_` or `mysql.` in Salt's name for each, and the client's own name.
const OPTIONS: [(&str, &str); 6] = [
    ("host", "host"),
    ("user", "user"),
    ("pass", "password"),
    ("port", "port"),
    ("db", "database"),
    ("unix_socket", "socket"),
];

pub fn client(view: &View) -> Result<Command> {
    tool::command(view, "mariadb").or_else(|_| tool::command(view, "mysql"))
}

/// The client's options, by its own names.
#[derive(Clone, Default)]
pub struct Connection(BTreeMap<String, String>);

impl Connection {
    /// Arguments come first, then settings, then the option file. A file given as an argument hides the settings.
    pub fn new(view: &View, arguments: Keywords) -> Result<Self> {
        let uses_settings = !arguments.0.contains("connection_default_file");
        let take = |name: &str| match arguments.0.remove(&format!("connection_{name}")) {
            Some(value) => Ok(value.is_true().then(|| value.to_string())),
            None if uses_settings => setting(view, &format!("mysql.{name}")),
            None => Ok(None),
        };
        let group = take("default_group")?;
        let mut options = match take("default_file")? {
            Some(path) => read_option_file(&path, group.as_deref().unwrap_or("client"))?,
            None => BTreeMap::new(),
        };
        for (name, option) in OPTIONS {
            options.extend(take(name)?.map(|value| (option.to_owned(), value)));
        }
        if let Some(charset) = take("charset")?.filter(|charset| !charset.starts_with("utf")) {
            log::warn!("connection_charset '{charset}' has no effect: the connection is always UTF-8");
        }
        arguments::warn_of_unused(view, &arguments);
        Ok(Self(options))
    }

    pub fn with(mut self, option: &str, value: &str) -> Self {
        self.0.insert(option.into(), value.into());
        self
    }

    /// If access is denied, tries `password`: an earlier run may have set it for the very user that connects.
    pub fn or_with_password(self, view: &View, password: Option<&str>) -> Self {
        let is_denied =
            || self.version(view).is_err_and(|error| error.message().starts_with("MySQL Error 1045"));
        match password {
            Some(password) if is_denied() => self.with("password", password),
            _ => self,
        }
    }

    fn command(&self, view: &View, script: &str) -> Result<Command> {
        Ok(self.unformatted(view, script)?.arg("--xml"))
    }

    fn unformatted(&self, view: &View, script: &str) -> Result<Command> {
        let options = self.0.iter().filter(|(name, _)| *name != "password");
        Ok(client(view)?
            // `--binary-mode` turns off the client's own commands, such as `system`.
            .args(["--no-defaults", "--batch", "--binary-mode", "--default-character-set=utf8mb4"])
            .args(options.map(|(name, value)| format!("--{name}={value}")))
            .env("MYSQL_PWD", self.0.get("password").map_or("", String::as_str))
            .stdin(script))
    }

    /// Runs one statement that only looks.
    pub fn rows(&self, view: &View, query: &str) -> Result<Vec<Dict>> {
        let command = self.command(view, &format!("{}{query};", sql::BACKSLASHES_ESCAPE))?;
        let rows = read_results(&view.host().probe(&command)?)?.pop().unwrap_or_default();
        Ok(rows.into_iter().map(Dict::from_iter).collect())
    }

    /// The first column of [`Self::rows`].
    pub fn column(&self, view: &View, query: &str) -> Result<Vec<String>> {
        Ok(self.rows(view, query)?.iter().filter_map(|row| Some(row.values().first()?.to_string())).collect())
    }

    pub fn version(&self, view: &View) -> Result<Version> {
        Ok(Version(self.column(view, "SELECT VERSION()")?.pop().unwrap_or_default()))
    }

    /// Runs the user's own statements, up to the first that fails.
    pub fn run(&self, context: &Context, script: &str) -> Result<Vec<Vec<Row>>> {
        read_results(&context.writer().run(&self.command(context, script)?)?)
    }

    /// The type of each column that `script` gives, such as `LONG`. The client tells them only with a table.
    pub fn column_types(&self, view: &View, script: &str) -> Result<Vec<String>> {
        let command = self.unformatted(view, script)?.args(["--table", "--column-type-info"]);
        let output = view.host().probe(&command)?;
        read_results(&output)?;
        let text = output.stdout_text();
        let heading = text.lines().take_while(|line| !line.starts_with('+'));
        Ok(heading.filter_map(|line| Some(line.strip_prefix("Type:")?.trim().to_owned())).collect())
    }

    /// Runs statements built with [`sql`].
    pub fn execute(&self, context: &Context, script: &str) -> Result<()> {
        self.run(context, &format!("{}{script};", sql::BACKSLASHES_ESCAPE)).map(drop)
    }
}

#[derive(Default)]
pub struct Version(pub String);

impl Version {
    pub fn is_mariadb(&self) -> bool {
        self.0.contains("MariaDB")
    }

    pub fn is_mysql_8_or_later(&self) -> bool {
        !self.is_mariadb() && version::compare(&self.0, "8").is_ge()
    }
}

fn read_results(output: &Output) -> Result<Vec<Vec<Row>>> {
    if output.succeeded() {
        return Ok(sql::results(&String::from_utf8_lossy(&output.stdout)));
    }
    // The line reads `ERROR 1045 (28000) at line 1: Access denied`. The statement may be echoed before it.
    let complaint = output.stderr_text();
    let error = complaint.lines().rev().find_map(|line| line.strip_prefix("ERROR ")?.split_once(": "));
    match error {
        Some((code, message)) => {
            bail!(Execution, "MySQL Error {}: {message}", code.split(' ').next().unwrap_or(code))
        }
        None => bail!(Execution, "MySQL Error: {complaint}"),
    }
}

/// The options of one group that say how to connect. As for the client, a missing file is an empty one.
fn read_option_file(path: &str, group: &str) -> Result<BTreeMap<String, String>> {
    let path = expand_home(path);
    let bytes = if path.exists() { read_regular(path)? } else { Vec::new() };
    let (mut options, mut is_within) = (BTreeMap::new(), false);
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            is_within = header.split(']').next() == Some(group);
        } else if let Some((name, value)) = line.split_once('=').filter(|_| is_within) {
            let (name, value) = (name.trim(), value.trim());
            let unquoted =
                ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
            if name.starts_with("ssl") || OPTIONS.iter().any(|(_, option)| *option == name) {
                options.insert(name.to_owned(), unquoted.unwrap_or(value).to_owned());
            }
        }
    }
    Ok(options)
}
