//! The repositories of dnf and yum.

use std::path::Path;

use brine_runtime::Expected;
use brine_runtime::prelude::*;
use brine_value::FromValue;

use super::repo_file::{RepoFile, Section, agree, spell};
use super::{Comparison, Repositories, Settings, write_public};
use crate::arguments::CommaList;
use crate::tool;

const MAIN_FILES: [&str; 4] =
    ["/etc/yum/yum.conf", "/etc/yum.conf", "/etc/dnf/dnf.conf", "/etc/tdnf/tdnf.conf"];
/// A repository has one of these.
const LOCATIONS: [&str; 3] = ["baseurl", "mirrorlist", "metalink"];
/// Arguments that say how to find the file.
const OWN_ARGUMENTS: [&str; 3] = ["basedir", "saltenv", "strict_config"];
/// Trees that also serve apt pass these. They are written, as by Salt, but never missed.
const FOREIGN_ARGUMENTS: [&str; 7] =
    ["clean_file", "dist", "file", "keyid", "keyserver", "refresh", "refresh_db"];

pub struct Yum;

fn folders(settings: &Settings) -> Result<Vec<String>> {
    if let Some(CommaList(folders)) = settings.get::<CommaList>("basedir")?.filter(|it| !it.0.is_empty()) {
        return Ok(folders);
    }
    let main_file = MAIN_FILES.iter().find(|file| Path::new(file).exists()).map(|file| RepoFile::read(file));
    match main_file.transpose()?.and_then(|file| file.section("main")?.options().get("reposdir")) {
        Some(configured) => Ok(CommaList::from_value(configured)?.0),
        None => Ok(vec!["/etc/yum/repos.d".into(), "/etc/yum.repos.d".into()]),
    }
}

/// The id of the section for a repository, which for `copr:OWNER/NAME` is the one that dnf gives it.
fn id_of(repo: &str) -> String {
    match repo.strip_prefix("copr:").and_then(|project| project.split_once('/')) {
        Some((owner, name)) => {
            format!("copr:copr.fedorainfracloud.org:{}:{name}", owner.replace('@', "group_"))
        }
        None => repo.into(),
    }
}

fn file_of(id: &str, settings: &Settings) -> Result<Option<RepoFile>> {
    Ok(RepoFile::read_all(&folders(settings)?)?.into_iter().rfind(|file| file.section(id).is_some()))
}

fn describe(section: &Section) -> Dict {
    let (options, comments) = (section.options(), section.comments());
    if !comments.is_empty() {
        options.insert("comments", comments);
    }
    options
}

fn comment_lines(comments: &Value) -> String {
    let text = spell(comments);
    text.lines().map(|line| format!("# {}\n", line.trim_start_matches('#').trim_start())).collect()
}

fn section(id: &str, options: &Dict) -> Section {
    let lines = options.pairs().into_iter().filter(|(name, _)| name.as_str() != Some("comments"));
    let lines: String =
        lines.map(|(name, value)| format!("{name}={}\n", spell(&value).replace('\n', "\n "))).collect();
    let comments = options.get("comments").as_ref().map(comment_lines).unwrap_or_default();
    Section { name: id.into(), text: format!("[{id}]\n{lines}{comments}\n") }
}

fn asked(settings: &Settings) -> Dict {
    settings.0.pairs().into_iter().filter(|(name, _)| !OWN_ARGUMENTS.contains(&&*name.to_str())).collect()
}

/// An empty value asks for the option to go.
fn is_empty(value: &Value) -> bool {
    !value.is_true() && value.as_float().is_none() && value.as_bool().is_none()
}

/// `current` with the settings laid over it.
fn updated(current: &Dict, settings: &Settings) -> Result<Dict> {
    let (options, asked) = (current.copy(), asked(settings));
    let located: Vec<_> =
        LOCATIONS.into_iter().filter(|it| asked.get(*it).is_some_and(|it| it.is_true())).collect();
    match located[..] {
        [] => {}
        [chosen] => {
            LOCATIONS.iter().filter(|other| **other != chosen).for_each(|other| _ = options.remove(*other))
        }
        _ => bail!(Invocation, "One and only one of {} can be used", LOCATIONS.join(", ")),
    }
    for (name, value) in asked.pairs() {
        let name = name.to_str().to_lowercase();
        match is_empty(&value) {
            _ if name.contains(['\n', '=', '[']) => {
                bail!(Invocation, "'{name}' is not the name of an option")
            }
            true if name == "name" => bail!(Invocation, "The repo name cannot be deleted"),
            true => _ = options.remove(&name),
            false => options.insert(name, value),
        }
    }
    let has_location = |options: &Dict| LOCATIONS.iter().any(|location| options.contains(*location));
    let lead_in = "The repo does not exist and needs to be created, but";
    if current.is_empty() && !options.contains("name") {
        bail!(Invocation, "{lead_in} a name was not given");
    } else if current.is_empty() && !has_location(&options) {
        bail!(Invocation, "{lead_in} none of {} was given", LOCATIONS.join(", "));
    } else if has_location(current) && !has_location(&options) {
        bail!(Invocation, "Cannot delete the last of {}", LOCATIONS.join(", "));
    }
    Ok(options)
}

/// The file for a new repository, which may exist and hold others.
fn new_file(id: &str, settings: &Settings) -> Result<RepoFile> {
    if id.is_empty() || id.contains(['/', '\n', '[', ']']) {
        bail!(Invocation, "'{id}' is not a valid repository id");
    }
    let folders = folders(settings)?;
    let Some(folder) = folders.iter().find(|folder| Path::new(folder).exists()) else {
        bail!(
            Invocation,
            "The repo does not exist and needs to be created, but none of the following basedir directories exist: {}",
            Value::from(folders)
        );
    };
    let path = format!("{folder}/{id}.repo");
    if Path::new(&path).exists() {
        RepoFile::read(&path)
    } else {
        Ok(RepoFile { path, sections: Vec::new() })
    }
}

fn enable_copr(context: &Context, project: &str) -> Result<()> {
    let program = crate::pkg::dnf::program(context).unwrap_or("dnf");
    let command = tool::command(context, program)?.args(["-y", "copr", "enable", "--", project]);
    let output = context.writer().run(&command)?;
    if !output.succeeded() {
        bail!(Execution, "Unable to add COPR '{project}'. {}", tool::complaint(&output));
    }
    Ok(())
}

impl Repositories for Yum {
    fn list(&self, _: &View, settings: &Settings) -> Result<Dict> {
        let all = Dict::new();
        for file in RepoFile::read_all(&folders(settings)?)? {
            for section in file.repositories() {
                let description = describe(section);
                description.insert("file", &file.path);
                all.insert(&section.name, description);
            }
        }
        Ok(all)
    }

    fn get(&self, _: &View, repo: &str, settings: &Settings) -> Result<Dict> {
        let id = id_of(repo);
        Ok(file_of(&id, settings)?.and_then(|file| file.section(&id).map(describe)).unwrap_or_default())
    }

    fn compare(&self, view: &View, repo: &str, settings: &Settings) -> Result<Comparison> {
        let (current, wanted) = (self.get(view, repo, settings)?, asked(settings));
        if !current.is_empty() || !repo.starts_with("copr:") {
            updated(&current, settings)?;
        }
        let holds = |(name, value): &(Value, Value)| match (
            &*name.to_str(),
            current.get(&name.to_str().to_lowercase()),
        ) {
            ("comments", Some(old)) => comment_lines(&old) == comment_lines(value),
            (_, Some(old)) => !is_empty(value) && agree(&old, value),
            ("enabled", None) => agree(value, &true.into()),
            (name, None) => is_empty(value) || FOREIGN_ARGUMENTS.contains(&name),
        };
        let is_settled = !current.is_empty() && wanted.pairs().iter().all(holds);
        let creates =
            Vec::from_iter(new_file(repo, settings).ok().map(|file| Expected::File(file.path.into())));
        Ok(Comparison { current, wanted, is_settled, side_effects: Dict::new(), creates })
    }

    fn modify(&self, context: &Context, repo: &str, settings: &Settings) -> Result<Dict> {
        let id = id_of(repo);
        if let (Some(project), None) = (repo.strip_prefix("copr:"), file_of(&id, settings)?) {
            enable_copr(context, project)?;
        }
        let mut file = file_of(&id, settings)?.map_or_else(|| new_file(&id, settings), Ok)?;
        let options = updated(&file.section(&id).map(describe).unwrap_or_default(), settings)?;
        match file.sections.iter_mut().find(|section| section.name == id) {
            Some(old) => *old = section(&id, &options),
            None => file.sections.push(section(&id, &options)),
        }
        write_public(context, &file.path, file.text())?;
        let all: Dict = file.repositories().map(|section| (&section.name, section.options())).collect();
        options.remove("comments");
        all.insert(id, options);
        Ok(dict! { file.path => all })
    }

    fn delete(&self, context: &Context, repo: &str, settings: &Settings) -> Result<Value> {
        let id = id_of(repo);
        let Some(mut file) = file_of(&id, settings)? else {
            return Ok(
                format!("Error: the {id} repo does not exist in {}", Value::from(folders(settings)?)).into()
            );
        };
        file.sections.retain(|section| section.name != id);
        if file.repositories().next().is_none() {
            context.writer().remove(&file.path)?;
            return Ok(format!("File {} containing repo {id} has been removed", file.path).into());
        }
        write_public(context, &file.path, file.text())?;
        Ok(format!("Repo {id} has been removed from {}", file.path).into())
    }
}
