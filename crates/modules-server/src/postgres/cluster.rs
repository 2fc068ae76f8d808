//! Whole servers: data directories made by `initdb`, and Debian's named clusters.

use std::path::Path;

use brine_host::{Access, Command, Output, temporary_name};
use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_toolkit::tool::{self, flags, option};

use super::connection::{self, SYSTEM_USER};
use crate::change::{Change, checked, field, given, or_empty, worked};

pub static DIRECTORY_FUNCTIONS: Module = super::functions(&[&DATADIR_EXISTS, &DATADIR_INIT]);
pub static DIRECTORY_STATES: Module = super::states("postgres_initdb", &[&INITIALIZED]);
pub static FUNCTIONS: Module =
    Module::new("postgres", &[&CLUSTER_LIST, &CLUSTER_EXISTS, &CLUSTER_CREATE, &CLUSTER_REMOVE])
        .when(has_clusters);
pub static STATES: Module = Module::new("postgres_cluster", &[&PRESENT, &ABSENT]).when(has_clusters);

fn has_clusters(view: &View) -> Result<(), String> {
    tool::needs(view, "pg_createcluster", super::NOT_LOADED)
}

#[derive(Params)]
struct Owner {
    user: Option<String>,
    password: Option<String>,
}

#[derive(Params)]
struct Language {
    #[default("UTF8")]
    encoding: String,
    locale: Option<String>,
}

#[derive(Params)]
struct Storage {
    waldir: Option<String>,
    #[default(false)]
    checksums: bool,
}

struct NewDirectory {
    name: String,
    auth: String,
    owner: Owner,
    language: Language,
    storage: Storage,
    runas: Option<String>,
}

impl NewDirectory {
    fn create(&self, context: &Context) -> Result<()> {
        let runas = given(&self.runas).unwrap_or(SYSTEM_USER);
        let initdb = connection::command(context, "initdb")?
            .user(runas)
            .args(["--pgdata", &self.name, "--auth", &self.auth, "--encoding", &self.language.encoding])
            .args(["--username", given(&self.owner.user).unwrap_or(runas)])
            .args(option("--locale", given(&self.language.locale)))
            .args(option("-X", given(&self.storage.waldir)))
            .args(flags([("--data-checksums", self.storage.checksums)]));
        let writer = context.writer();
        let Some(password) = &self.owner.password else { return checked(writer.run(&initdb)?).map(drop) };
        // Another user cannot reopen our pipe as `/dev/stdin`, so the password needs a file.
        let Some(account) = context.host().accounts().user_by_name(runas) else {
            bail!(Execution, "User '{runas}' is not available");
        };
        let file = Path::new("/tmp").join(temporary_name());
        let access = Access { user: Some(account.uid), ..Access::PRIVATE_FILE };
        writer.replace_file(&file, password.as_bytes(), access)?;
        let output = writer.run(&initdb.arg("--pwfile").arg(&file));
        writer.remove(&file)?;
        checked(output?).map(drop)
    }
}

/// Says whether a folder is a PostgreSQL data directory.
///
///     salt '*' postgres.datadir_exists /srv/postgres
#[function]
fn datadir_exists(name: &str) -> Result<bool> {
    Ok(["PG_VERSION", "postgresql.conf"].iter().all(|file| Path::new(name).join(file).is_file()))
}

/// Makes a data directory with `initdb`, and says whether that worked. `user` and `password` are its superuser's.
///
///     salt '*' postgres.datadir_init /srv/postgres auth=peer
#[function]
fn datadir_init(
    context: &Context,
    name: String,
    #[default("password")] auth: String,
    #[group] owner: Owner,
    #[group] language: Language,
    #[group] storage: Storage,
    runas: Option<String>,
) -> Result<bool> {
    Ok(!datadir_exists(&name)?
        && worked(NewDirectory { name, auth, owner, language, storage, runas }.create(context)))
}

/// Makes sure that a data directory exists. The arguments are those of `postgres.datadir_init`.
///
///     /srv/postgres:
///       postgres_initdb.present:
///         - auth: peer
#[state(name = "present")]
fn initialized(
    _view: &View,
    name: String,
    #[group] owner: Owner,
    #[default("password")] auth: String,
    #[group] language: Language,
    runas: Option<String>,
    #[group] storage: Storage,
) -> Result<Plan> {
    let subject = format!("Postgres data directory {name}");
    if datadir_exists(&name)? {
        return Ok(Plan::satisfied(format!("{subject} is already present")));
    }
    let change = Change {
        pending: format!("{subject} is set to be initialized"),
        done: format!("{subject} has been initialized"),
        failed: format!("{subject} initialization failed"),
        changes: dict! { &name => "Present" },
    };
    let directory = NewDirectory { name, auth, owner, language, storage, runas };
    Ok(change.by(move |context| directory.create(context)).creating([Expected::Unknown]))
}

#[derive(Params)]
struct Layout {
    datadir: Option<String>,
    #[default(None)]
    allow_group_access: bool,
    #[default(None)]
    data_checksums: bool,
    wal_segsize: Option<u32>,
}

struct Cluster {
    version: String,
    name: String,
}

impl Cluster {
    fn id(&self) -> String {
        format!("{}/{}", self.version, self.name)
    }

    fn command(&self, view: &View, program: &str, options: impl Iterator<Item = String>) -> Result<Command> {
        Ok(tool::command(view, program)?.args(options).args(["--", &self.version, &self.name]))
    }

    fn create(
        &self,
        context: &Context,
        port: Option<u16>,
        [locale, encoding]: [Option<String>; 2],
        layout: &Layout,
    ) -> Result<Output> {
        let options = option("--port", port)
            .chain(option("--locale", locale))
            .chain(option("--encoding", encoding))
            .chain(option("--datadir", given(&layout.datadir)));
        let command = (self.command(context, "pg_createcluster", options)?)
            .args(flags([("--allow-group-access", layout.allow_group_access)]))
            .args(flags([("--data-checksums", layout.data_checksums)]))
            .args(option("--wal-segsize", layout.wal_segsize));
        checked(context.writer().run(&command)?)
    }

    fn remove(&self, context: &Context, stop: bool) -> Result<Output> {
        let options = flags([("--stop", stop)]).map(String::from);
        context.writer().run(&self.command(context, "pg_dropcluster", options)?)
    }
}

fn clusters(view: &View) -> Result<Dict> {
    let output = checked(view.host().probe(&tool::command(view, "pg_lsclusters")?.arg("--no-header"))?)?;
    let describe = |line: &str| {
        let [version, name, port, status, user, datadir, log] = *line.split_whitespace().collect::<Vec<_>>()
        else {
            return None;
        };
        let port: u32 = port.parse().ok()?;
        let details =
            dict! { "port" => port, "status" => status, "user" => user, "datadir" => datadir, "log" => log };
        Some((format!("{version}/{name}"), details))
    };
    Ok(output.stdout_text().lines().filter_map(describe).collect())
}

/// Names Debian's clusters as `version/name`; `verbose` describes them.
///
///     salt '*' postgres.cluster_list verbose=True
#[function]
fn cluster_list(view: &View, #[default(false)] verbose: bool) -> Result<Value> {
    let clusters = clusters(view)?;
    Ok(if verbose { clusters.into() } else { clusters.keys().into() })
}

/// Says whether a cluster exists.
///
///     salt '*' postgres.cluster_exists 15 main
#[function]
fn cluster_exists(view: &View, version: String, #[default("main")] name: String) -> Result<bool> {
    Ok(clusters(view)?.contains(&Cluster { version, name }.id()))
}

/// Makes a cluster. Returns what `pg_createcluster` printed, or `False`.
///
///     salt '*' postgres.cluster_create 15 reports port=5433
#[function]
fn cluster_create(
    context: &Context,
    version: String,
    #[default("main")] name: String,
    port: Option<u16>,
    locale: Option<String>,
    encoding: Option<String>,
    #[group] layout: Layout,
) -> Result<Value> {
    let output = Cluster { version, name }.create(context, port, [locale, encoding], &layout);
    Ok(or_empty(output.map(Some)).map_or(false.into(), |output| tool::report(&output).into()))
}

/// Deletes a cluster with all its data. One that is running needs `stop`.
///
///     salt '*' postgres.cluster_remove 15 reports stop=True
#[function]
fn cluster_remove(
    context: &Context,
    version: String,
    #[default("main")] name: String,
    #[default(false)] stop: bool,
) -> Result<Dict> {
    let cluster = Cluster { version, name };
    let output = cluster.remove(context, stop)?;
    let answer = tool::report(&output);
    if output.succeeded() {
        answer.insert("changes", format!("Successfully removed cluster {}", cluster.id()));
    }
    Ok(answer)
}

/// Makes sure that a Debian cluster exists. It fails if the cluster has another port or data directory.
///
///     reports:
///       postgres_cluster.present:
///         - version: 15
///         - port: 5433
#[state]
fn present(
    view: &View,
    version: String,
    name: String,
    port: Option<u16>,
    encoding: Option<String>,
    locale: Option<String>,
    #[group] layout: Layout,
) -> Result<Plan> {
    let cluster = Cluster { version, name };
    let id = cluster.id();
    if let Some(Value::Dict(current)) = clusters(view)?.get(&id) {
        let conflicts = port.is_some_and(|port| port.to_string() != field(&current, "port"))
            || given(&layout.datadir).is_some_and(|datadir| datadir != field(&current, "datadir"));
        return Ok(match conflicts {
            true => {
                Plan::failed(format!("Cluster {id} has wrong parameters which couldn't be changed on fly."))
            }
            false => Plan::satisfied(format!("Cluster {id} is already present")),
        });
    }
    let change = Change {
        pending: format!("Cluster {id} is set to be created"),
        done: format!("The cluster {id} has been created"),
        failed: format!("Failed to create cluster {id}"),
        changes: dict! { id => "Present" },
    };
    let plan = change.by(move |context| cluster.create(context, port, [locale, encoding], &layout).map(drop));
    Ok(plan.creating([Expected::Unknown]))
}

/// Makes sure that a Debian cluster does not exist, stopping it and deleting its data if it does.
///
///     reports:
///       postgres_cluster.absent:
///         - version: 15
#[state]
fn absent(view: &View, version: String, name: String) -> Result<Plan> {
    let cluster = Cluster { version, name };
    let id = cluster.id();
    if !clusters(view)?.contains(&id) {
        return Ok(Plan::satisfied(format!("Cluster {id} is not present, so it cannot be removed")));
    }
    let change = Change {
        pending: format!("Cluster {id} is set to be removed"),
        done: format!("Cluster {id} has been removed"),
        failed: format!("Failed to remove cluster {id}"),
        changes: dict! { &cluster.name => "Absent" },
    };
    Ok(change.by(move |context| checked(cluster.remove(context, true)?).map(drop)))
}
