//! The repositories of zypper, which edits their files itself.

use brine_runtime::prelude::*;

use super::repo_file::{RepoFile, Section, agree};
use super::{Comparison, Repositories, Settings};
use crate::arguments::Switch;
use crate::pkg::zypper::run;
use crate::tool::option;

const FOLDER: &str = "/etc/zypp/repos.d";

/// An argument, its name in the file, and the flags that turn it on and off.
const SWITCHES: [[&str; 4]; 5] = [
    ["enabled", "enabled", "--enable", "--disable"],
    ["autorefresh", "autorefresh", "--refresh", "--no-refresh"],
    ["refresh", "autorefresh", "--refresh", "--no-refresh"],
    ["cache", "keeppackages", "--keep-packages", "--no-keep-packages"],
    ["gpgcheck", "gpgcheck", "--gpgcheck", "--no-gpgcheck"],
];

pub struct Zypper;

fn describe(section: &Section) -> Dict {
    let typed = |(name, value): (Value, Value)| match value.as_str() {
        Some(digit @ ("0" | "1")) if name.as_str() != Some("priority") => (name, (digit == "1").into()),
        Some("NONE") => (name, Value::None),
        _ => (name, value),
    };
    let description: Dict = section.options().pairs().into_iter().map(typed).collect();
    description.insert("alias", &section.name);
    description
}

fn same_url(left: &str, right: &Value) -> bool {
    left.trim_end_matches('/') == right.to_str().trim_end_matches('/')
}

/// The switches that the settings name, each with its row of [`SWITCHES`].
fn switches(settings: &Settings) -> Result<Vec<([&'static str; 4], bool)>> {
    let mut given = Vec::<([&str; 4], bool)>::new();
    for row @ [argument, key, ..] in SWITCHES {
        let is_new = given.iter().all(|([_, known, ..], _)| *known != key);
        given.extend(settings.get::<Switch>(argument)?.filter(|_| is_new).map(|switch| (row, switch.0)));
    }
    Ok(given)
}

impl Zypper {
    fn add(&self, context: &Context, repo: &str, settings: &Settings) -> Result<()> {
        let url = settings.get::<Str>("url")?.or(settings.get("mirrorlist")?).or(settings.get("baseurl")?);
        let url = match url {
            Some(url) if url.contains(':') => url,
            Some(_) => {
                bail!(Execution, "Repository '{repo}' not found and URL for baseurl/mirrorlist is malformed")
            }
            None => bail!(
                Execution,
                "Repository '{repo}' not found, and neither 'baseurl' nor 'mirrorlist' was specified"
            ),
        };
        let all = self.list(context, settings)?;
        for (alias, other) in all.pairs() {
            if other.get("baseurl").is_some_and(|taken| same_url(&url, &taken)) {
                bail!(Execution, "Repository '{repo}' already exists as '{alias}'.");
            }
        }
        if all.contains(repo) {
            self.delete(context, repo, settings)?;
        }
        run(context, ["addrepo", "--", &url, repo]).map(drop)
    }
}

impl Repositories for Zypper {
    fn list(&self, _: &View, settings: &Settings) -> Result<Dict> {
        if settings.get::<Str>("root")?.is_some() {
            bail!(Invocation, "Brine does not support 'root' for zypper");
        }
        let files = RepoFile::read_all(&[FOLDER.into()])?;
        Ok(files
            .iter()
            .flat_map(RepoFile::repositories)
            .map(|section| (&section.name, describe(section)))
            .collect())
    }

    fn get(&self, view: &View, repo: &str, settings: &Settings) -> Result<Dict> {
        Ok(self.list(view, settings)?.get(repo).and_then(|it| it.as_dict().cloned()).unwrap_or_default())
    }

    fn compare(&self, view: &View, repo: &str, settings: &Settings) -> Result<Comparison> {
        let (current, wanted) = (self.get(view, repo, settings)?, settings.0.copy());
        // zypper leaves out of the file what it need not say.
        let holds = |key: &str, value: &Value| match (key, current.get(key)) {
            ("baseurl", Some(url)) => same_url(&value.to_str(), &url),
            (_, Some(old)) => agree(&old, value),
            ("priority", None) => agree(&99.into(), value),
            _ => true,
        };
        let mut is_settled = !current.is_empty();
        for key in ["baseurl", "name", "priority"] {
            is_settled &= settings.get::<Value>(key)?.is_none_or(|value| holds(key, &value));
        }
        for ([argument, key, ..], is_on) in switches(settings)? {
            if !holds(key, &is_on.into()) {
                is_settled = false;
                wanted.remove(argument);
                wanted.insert(key, is_on);
            }
        }
        Ok(Comparison { current, wanted, is_settled, side_effects: Dict::new(), creates: Vec::new() })
    }

    fn modify(&self, context: &Context, repo: &str, settings: &Settings) -> Result<Dict> {
        let current = self.get(context, repo, settings)?;
        let urls = settings.get::<Str>("baseurl")?.zip(current.get("baseurl"));
        let is_added = current.is_empty() || urls.is_some_and(|(new, old)| !same_url(&new, &old));
        // zypper cannot change a URL, so the repository is added anew with what it had.
        let merged = Settings(if is_added { current } else { Dict::new() });
        if settings.0.contains("refresh") {
            merged.0.remove("autorefresh");
        }
        merged.0.update(&settings.0);
        if is_added {
            self.add(context, repo, &merged)?;
        }
        let flags =
            switches(&merged)?.into_iter().map(|([.., on, off], is_on)| if is_on { on } else { off }.into());
        let flags: Vec<String> = flags
            .chain(option("--priority", merged.get::<u32>("priority")?))
            .chain(option("--name", merged.get::<Str>("humanname")?.or(merged.get("name")?)))
            .collect();
        if !flags.is_empty() {
            run(
                context,
                ["modifyrepo"].into_iter().chain(flags.iter().map(String::as_str)).chain(["--", repo]),
            )?;
        }
        let imports_key = settings.get("gpgautoimport")?.unwrap_or(false);
        if imports_key {
            run(context, ["--gpg-auto-import-keys", "refresh", "--force", "--", repo])?;
        }
        let description = self.get(context, repo, settings)?;
        if !is_added && flags.is_empty() && !imports_key {
            description.insert("comment", "Specified arguments did not result in modification of repo");
        }
        Ok(description)
    }

    fn delete(&self, context: &Context, repo: &str, settings: &Settings) -> Result<Value> {
        if !self.has(context, repo, settings)? {
            bail!(Execution, "Repository '{repo}' not found.");
        }
        let report = run(context, ["removerepo", "--", repo])?;
        Ok(dict! { repo => true, "message" => report.lines().last() }.into())
    }
}
