//! Making a container once: `docker.create`, `docker.run_container` and the state `docker_container.run`.

use std::time::Instant;

use brine_runtime::prelude::*;
use brine_value::FromValue;

use super::attachment::Attachments;
use super::client::{self, Description};
use super::options::Options;
use super::{Translation, image, lifecycle};

pub static FUNCTIONS: Module = super::module("docker", &[&CREATE, &RUN_CONTAINER]);
pub static STATES: Module = super::module("docker_container", &[&RUN]);

fn make(context: &Context, image: &str, name: Option<&str>, options: &Options) -> Result<Description> {
    if Description::find(context, "image", image)?.is_none() {
        image::pull(context, image)?;
    }
    let create = client::command(context, ["create"])?.args(brine_toolkit::tool::option("--name", name));
    Description::require(context, "container", &client::run(context, &options.add_to(create, image)?)?)
}

fn describe(container: &Description, started: Instant) -> Dict {
    let elapsed = started.elapsed().as_secs_f64();
    dict! { "Id" => container.at("Id"), "Name" => container.name(), "Warnings" => list![], "Time_Elapsed" => elapsed }
}

/// Makes a container, with the settings of `docker_container.running`, and pulls its image if need be.
///
///     salt '*' docker.create redis:7 name=cache start=True
#[function]
fn create(
    context: &Context,
    image: &str,
    name: Option<&str>,
    #[default(false)] start: bool,
    #[group] translation: Translation,
    #[default(60)] _client_timeout: Value,
    kwargs: Keywords,
) -> Result<Dict> {
    let started = Instant::now();
    let container = make(context, image, name, &Options::read(&translation, &kwargs.0)?)?;
    let report = describe(&container, started);
    if start {
        let failed = |cause: &str| format!("Failed to start container after creation: {cause}");
        client::tell(context, ["start", "--", &container.name()])
            .map_err(|error| error.reword(ErrorKind::Execution, failed))?;
        report.insert("Started", true);
    }
    Ok(report)
}

#[derive(Params)]
struct Manner {
    #[default(false)]
    bg: bool,
    #[default(false)]
    replace: bool,
    #[default(false)]
    force: bool,
}

struct Run {
    manner: Manner,
    options: Options,
    networks: Option<Attachments>,
    /// Whether to remove it here, since the engine would do so before its logs were read.
    removes: bool,
}

impl Run {
    fn new(
        manner: Manner,
        networks: Option<Attachments>,
        translation: &Translation,
        arguments: &Dict,
    ) -> Result<Self> {
        let removes = !manner.bg
            && translation.take(arguments, &["auto_remove", "rm"])?.is_some_and(|flag| flag.is_true());
        Ok(Self { manner, options: Options::read(translation, arguments)?, networks, removes })
    }

    /// Removes a container of that name, if there is one and that is allowed.
    fn make_room(&self, context: &Context, name: &str) -> Result<Option<List>> {
        let Some(old) = Description::named(context, "container", name)? else { return Ok(None) };
        let Manner { replace, force, .. } = self.manner;
        if old.state() == "running" && !(replace && force) {
            bail!(
                Execution,
                "Container '{name}' exists and is running. Run with replace=True and force=True to force removal of \
                 the existing container."
            );
        } else if !replace {
            bail!(
                Execution,
                "Container '{name}' exists. Run with replace=True to remove the existing container"
            );
        }
        lifecycle::remove(context, &old, force, false).map(Some)
    }

    fn perform(&self, context: &Context, image: &str, name: Option<&str>) -> Result<Dict> {
        let started = Instant::now();
        // The old container stays if the image cannot be had.
        if Description::find(context, "image", image)?.is_none() {
            image::pull(context, image)?;
        }
        let replaced = name.map(|name| self.make_room(context, name)).transpose()?.flatten();
        let container = make(context, image, name, &self.options)?;
        let ending = self.start(context, &container.name());
        if self.removes {
            lifecycle::remove(context, &container, true, false)?;
        }
        let report = describe(&container, started);
        report.update(&ending?);
        replaced.into_iter().for_each(|ids| report.insert("Replaces", ids));
        Ok(report)
    }

    fn start(&self, context: &Context, name: &str) -> Result<Dict> {
        for (network, attachment) in self.networks.iter().flat_map(|networks| &networks.0) {
            attachment.connect(context, network, name)?;
        }
        client::tell(context, ["start", "--", name])?;
        if self.manner.bg {
            return Ok(Dict::new());
        }
        let code = i64::from_value(client::tell(context, ["wait", "--", name])?.into())?;
        Ok(dict! { "ExitCode" => code, "Logs" => lifecycle::read_logs(context, name, Vec::new())? })
    }
}

/// Makes and starts a container, and unless `bg` is set waits for its logs and exit code.
///
/// A container of the same name is removed only with `replace`, and while it runs only with `force` too.
///
///     salt '*' docker.run_container alpine command='echo hello' auto_remove=True
#[function]
fn run_container(
    context: &Context,
    image: &str,
    name: Option<&str>,
    #[group] translation: Translation,
    #[default(60)] _client_timeout: Value,
    #[group] manner: Manner,
    networks: Option<Attachments>,
    kwargs: Keywords,
) -> Result<Dict> {
    Run::new(manner, networks, &translation, &kwargs.0)?.perform(context, image, name)
}

/// Runs a container to its end on every run, or with `bg` only starts it. See `docker.run_container`.
///
///     migrate:
///       docker_container.run:
///         - image: shop
///         - command: ./migrate
///         - auto_remove: True
#[state]
fn run(
    name: String,
    image: Option<String>,
    #[default(false)] bg: bool,
    #[default(true)] failhard: bool,
    #[default(false)] replace: bool,
    #[default(false)] force: bool,
    #[group] translation: Translation,
    #[default(60)] _client_timeout: Value,
    kwargs: Keywords,
) -> Result<Plan> {
    if let Some(argument) =
        ["watch_action", "start", "shutdown_timeout", "follow"].iter().find(|it| kwargs.0.contains(*it))
    {
        return Ok(Plan::failed(format!("The '{argument}' argument is not supported")));
    }
    let Some(image) = image else { return Ok(Plan::failed("The 'image' argument is required")) };
    let networks = Option::from_value(kwargs.0.remove("networks").unwrap_or_default())?;
    let run = Run::new(Manner { bg, replace, force }, networks, &translation, &kwargs.0)?;
    let manner = if bg { " in the background" } else { "" };
    Ok(Plan::change(Outcome::pending(format!("Container would be run{manner}")), move |context| {
        let report = match run.perform(context, &image, Some(&name)) {
            Ok(report) => report,
            Err(cause) => {
                return Ok(Outcome::failed(format!("Encountered error running container: {cause}")));
            }
        };
        let outcome = match report.get("ExitCode") {
            Some(code) => Outcome::new(
                Some(!(failhard && code.is_true())),
                format!("Container ran and exited with a return code of {code}"),
            ),
            None => Outcome::succeeded("Container was run in the background"),
        };
        Ok(outcome.with_changes(report))
    }))
}
