//! The `docker_image` states.

use std::time::Instant;

use brine_host::Output;
use brine_runtime::prelude::*;
use brine_toolkit::tool::{flags, option};

use super::client::{self, Description};

pub static STATES: Module = super::module("docker_image", &[&PRESENT, &ABSENT, &MOD_WATCH]);

/// Pulls an image, and describes that as Salt does.
pub fn pull(context: &Context, image: &str) -> Result<Dict> {
    let start = Instant::now();
    let printed = client::tell(context, ["pull", "--", image])?;
    let marked = |mark| printed.lines().filter_map(|line| line.strip_suffix(mark)).collect::<List>();
    let layers = [("Already_Pulled", marked(": Already exists")), ("Pulled", marked(": Pull complete"))];
    let layers: Dict = layers.into_iter().filter(|(_, ids)| !ids.is_empty()).collect();
    let answer = dict! { "Time_Elapsed" => start.elapsed().as_secs_f64(), "retcode" => 0 };
    printed
        .lines()
        .filter_map(|line| line.strip_prefix("Status: "))
        .for_each(|it| answer.insert("Status", it));
    if !layers.is_empty() {
        answer.insert("Layers", layers);
    }
    Ok(answer)
}

/// Removes images, and describes that as Salt does.
pub fn remove(
    context: &Context,
    flags: impl Iterator<Item = &'static str>,
    images: Vec<String>,
) -> Result<(Dict, Output)> {
    let output =
        context.writer().run(&client::command(context, ["rmi"])?.args(flags).arg("--").args(images))?;
    let printed = output.stdout_text();
    let marked = |mark| printed.lines().filter_map(move |line| line.strip_prefix(mark));
    let mut tags: Vec<_> = marked("Untagged: ").filter(|tag| !tag.contains('@')).collect();
    tags.sort_unstable();
    Ok((
        dict! { "Layers" => marked("Deleted: ").collect::<List>(), "Tags" => tags, "retcode" => output.code },
        output,
    ))
}

enum Source {
    Registry,
    Build { context: String, dockerfile: Option<String> },
    Archive { path: String, saltenv: Str },
}

impl Source {
    fn past_tense(&self) -> &'static str {
        match self {
            Self::Registry => "pulled",
            Self::Build { .. } => "built",
            Self::Archive { .. } => "loaded",
        }
    }

    fn fetch(&self, context: &Context, image: &str) -> Result<Dict> {
        match self {
            Self::Registry => return pull(context, image),
            Self::Build { context: folder, dockerfile } => {
                let file = dockerfile.as_ref().map(|file| brine_text::path::join(folder, file));
                let build = client::command(context, ["build", "--tag", image])?.args(option("--file", file));
                client::run(context, &build.args(["--", folder]))?;
            }
            Self::Archive { path, saltenv } => {
                let local = match path.contains("://") {
                    true => context.call("cp.cache_file", args![path; "saltenv" => saltenv])?,
                    false => path.into(),
                };
                let Some(local) = local.as_str() else {
                    bail!(Execution, "Source file {path} does not exist")
                };
                let printed = client::tell(context, ["load", "--input", local])?;
                let loaded: Vec<_> = printed
                    .lines()
                    .filter_map(|it| Some(it.strip_prefix("Loaded image")?.split_once(": ")?.1))
                    .collect();
                let [loaded] = *loaded else { bail!(Execution, "The archive must hold exactly one image") };
                client::tell(context, ["tag", "--", loaded, image])?;
            }
        }
        let id = Description::require(context, "image", image)?.text("Id");
        Ok(dict! { "Id" => id.trim_start_matches("sha256:").get(..12), "Image" => image })
    }

    fn failure(&self, image: &str, cause: &Error) -> String {
        match self {
            Self::Registry => format!("Encountered error pulling {image}: {cause}"),
            Self::Build { context, .. } => {
                format!("Encountered error building {context} as {image}: {cause}")
            }
            Self::Archive { path, .. } => format!("Encountered error loading {path} as {image}: {cause}"),
        }
    }
}

/// Makes sure that an image is there: pulled, built from the folder `build`, or loaded from the archive
/// `load`. `force` fetches it even if it is.
///
///     redis:
///       docker_image.present:
///         - tag: '7'
#[state]
fn present(
    view: &View,
    name: &str,
    tag: Option<&str>,
    build: Option<String>,
    load: Option<String>,
    #[default(false)] force: bool,
    #[default(false)] insecure_registry: bool,
    #[default(60)] _client_timeout: Value,
    dockerfile: Option<String>,
    sls: Option<Value>,
    #[default("opensuse/python")] _base: &str,
    #[default("base")] saltenv: Str,
    _pillarenv: Option<Value>,
    _pillar: Option<Value>,
    kwargs: Keywords,
) -> Result<Plan> {
    let lacking = [
        ("sls", sls.is_some()),
        ("insecure_registry", insecure_registry),
        ("kwargs", kwargs.0.contains("kwargs")),
    ];
    if let Some(argument) = flags(lacking).next() {
        bail!(Invocation, "Brine does not support the argument '{argument}'");
    }
    let source = match (build, load) {
        (Some(_), Some(_)) => bail!(Invocation, "Only one of 'build', 'load', or 'sls' is permitted."),
        (None, None) => Source::Registry,
        _ if tag.is_none() => {
            bail!(
                Invocation,
                "The 'tag' argument is required if any one of 'build', 'load', or 'sls' is used."
            )
        }
        (Some(context), _) => Source::Build { context, dockerfile },
        (_, Some(path)) => Source::Archive { path, saltenv },
    };
    let image =
        tag.filter(|tag| !tag.is_empty()).map_or_else(|| name.to_owned(), |tag| format!("{name}:{tag}"));
    let old = Description::find(view, "image", &image)?.map(|old| old.text("Id"));
    if old.is_some() && !force {
        return Ok(Plan::satisfied(format!("Image {image} already present")));
    }
    let fetched = source.past_tense();
    Ok(Plan::change(Outcome::pending(format!("Image {image} will be {fetched}")), move |context| {
        Ok(match source.fetch(context, &image) {
            Err(cause) => Outcome::failed(source.failure(&image, &cause)),
            Ok(_) if old == Some(Description::require(context, "image", &image)?.text("Id")) => {
                Outcome::succeeded(format!("Image '{image}' was {fetched}, but there were no changes"))
            }
            Ok(changes) => Outcome::succeeded(format!("Image '{image}' was {fetched}")).with_changes(changes),
        })
    }))
}

/// Makes sure that an image, or each of `images`, is not there. One that a container uses needs `force`.
///
///     redis:6:
///       docker_image.absent
#[state]
fn absent(
    view: &View,
    name: Option<String>,
    images: Option<Vec<String>>,
    #[default(false)] force: bool,
) -> Result<Plan> {
    let names = images.unwrap_or_else(|| name.into_iter().collect());
    let mut present = Vec::new();
    for name in &names {
        let Some(image) = Description::find(view, "image", name)? else { continue };
        let latest = format!("{name}:latest");
        let is_latest =
            image.at("RepoTags").to_vec().is_some_and(|tags| tags.iter().any(|tag| tag == latest.as_str()));
        present.push(if is_latest { latest } else { name.clone() });
    }
    let (pending, done) = match (&*present, &*names) {
        ([], [name]) => return Ok(Plan::satisfied(format!("Image {name} is not present"))),
        ([], _) => return Ok(Plan::satisfied("All specified images are not present")),
        ([image], _) => (format!("Image {image} will be removed"), format!("Image {image} was removed")),
        _ => ["will be", "were"]
            .map(|it| format!("The following images {it} removed: {}", present.join(", ")))
            .into(),
    };
    Ok(Plan::change(Outcome::pending(pending), move |context| {
        let (changes, output) = remove(context, flags([("--force", force)]), present)?;
        let outcome = match output.succeeded() {
            true => Outcome::succeeded(done),
            false => {
                Outcome::failed(format!("The following errors were encountered: {}", output.stderr_text()))
            }
        };
        Ok(if output.stdout.is_empty() { outcome } else { outcome.with_changes(changes) })
    }))
}

/// Fetches an image again when a watched state changes.
///
///     shop:
///       docker_image.present:
///         - build: /srv/shop
///         - tag: latest
///         - watch: [file: /srv/shop/Dockerfile]
#[state]
fn mod_watch(view: &View, name: &str, sfun: Option<&str>, kwargs: Keywords) -> Result<Plan> {
    if sfun != Some("present") {
        return Ok(Plan::failed(format!(
            "watch requisite is not implemented for {}",
            sfun.unwrap_or_default()
        )));
    }
    kwargs.0.update(&dict! { "name" => name, "force" => true });
    view.plan("docker_image.present", Args::from_dict(&kwargs.0))
}
