//! The `file_tree` external pillar: folders are dicts, and files are their values.

use std::fs;
use std::path::{Path, PathBuf};

use brine_roots::Roots;
use brine_runtime::prelude::*;
use brine_runtime::{Source, Template};
use brine_text::codec::text_or_bytes;
use brine_text::glob;
use brine_value::{FromValue, merge};

use crate::top::is_targeted;

pub(super) static MODULE: Module = Module::new("file_tree", &[&EXT_PILLAR]);

/// Reads `nodegroups/NAME` for each of the minion's groups, and then `hosts/ID`, under `root_dir`.
#[function]
fn ext_pillar(
    context: &Context,
    minion_id: &str,
    _pillar: Dict,
    root_dir: PathBuf,
    #[default(false)] follow_dir_links: bool,
    #[default(false)] _debug: bool,
    #[default(false)] keep_newline: Newlines,
    render_default: Option<Str>,
    renderer_blacklist: Option<Value>,
    renderer_whitelist: Option<Value>,
    #[default(false)] template: bool,
) -> Result<Dict> {
    if minion_id.contains('/') || matches!(minion_id, "" | "." | "..") {
        bail!(Invocation, "the minion id '{minion_id}' cannot be the name of a folder");
    }
    let limits = [("renderer_blacklist", renderer_blacklist), ("renderer_whitelist", renderer_whitelist)];
    let renderer = template.then(|| with_limits(context, limits)).transpose()?;
    let (tree, pillar) = (Tree { follow_dir_links, keep_newline, renderer, render_default }, Dict::new());
    for root in roots(context, &root_dir)? {
        let mut folders = group_folders(context, minion_id, &root)?;
        folders.push(root.join("hosts").join(minion_id));
        for folder in folders.iter().filter(|folder| folder.exists()) {
            merge::update(&pillar, &tree.read_folder(folder, Path::new(""))?, false);
        }
    }
    Ok(pillar)
}

fn with_limits(context: &Context, limits: [(&str, Option<Value>); 2]) -> Result<Context> {
    let mut config = context.config().clone();
    for (name, renderers) in limits {
        if let Some(renderers) = renderers {
            config.set(name, renderers.freeze()?);
        }
    }
    let node = brine_runtime::Node { config: config.into(), ..context.node().clone() };
    Ok(context.on(node).with_pillar(context.pillar()?.clone()))
}

/// A relative `root_dir` is looked for in each root of the `pillarenv`, and need not be in any.
fn roots(view: &View, root_dir: &Path) -> Result<Vec<PathBuf>> {
    if root_dir.is_absolute() {
        if !root_dir.is_dir() {
            bail!(Config, "root_dir {} does not exist or is not a directory", root_dir.display());
        }
        return Ok(vec![root_dir.into()]);
    }
    let Some(pillarenv) = view.opts().get("pillarenv").filter(Value::is_true) else {
        log::error!("file_tree: root_dir is relative but pillarenv is not set");
        return Ok(Vec::new());
    };
    let roots = Roots::pillar(view.config()).directories(&pillarenv.to_str());
    Ok(roots.iter().map(|root| root.join(root_dir)).collect())
}

fn group_folders(view: &View, minion_id: &str, root: &Path) -> Result<Vec<PathBuf>> {
    let groups = view.opts().get("nodegroups").and_then(|groups| groups.as_dict().cloned());
    let mut folders = Vec::new();
    for name in groups.unwrap_or_default().keys() {
        let folder = root.join("nodegroups").join(name.to_string());
        if folder.is_dir() && is_targeted(view, minion_id, "nodegroup", &name, ":")? {
            folders.push(folder);
        }
    }
    folders.sort();
    Ok(folders)
}

/// The globs of the files that keep their final newline.
struct Newlines(Vec<Str>);

impl FromValue for Newlines {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(match value {
            Value::Bool(all) => all.then(|| "*".into()).into_iter().collect(),
            Value::List(_) => Vec::from_value(value)?,
            _ => bail!(Type, "it must be either True/False or a list of file globs"),
        }))
    }
}

struct Tree {
    follow_dir_links: bool,
    keep_newline: Newlines,
    /// Where files are rendered, if they are templates.
    renderer: Option<Context>,
    render_default: Option<Str>,
}

impl Tree {
    /// A folder that leads back to itself ends at the kernel's bound on links, with an error.
    fn read_folder(&self, top: &Path, below: &Path) -> Result<Dict> {
        let folder = top.join(below);
        let unreadable = |path: &Path, cause| Error::io(format_args!("read {}", path.display()), cause);
        let names =
            fs::read_dir(&folder).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
        let mut names: Vec<_> = names.map_err(|cause| unreadable(&folder, cause))?;
        names.sort();
        let entries = Dict::new();
        for name in names {
            let (path, relative) = (folder.join(&name), below.join(&name));
            let value = match fs::metadata(&path) {
                Ok(found) if found.is_file() => self.read_file(&path, &relative)?,
                Ok(found) if found.is_dir() => match self.follow_dir_links || !path.is_symlink() {
                    true => self.read_folder(top, &relative)?.into(),
                    false => Dict::new().into(),
                },
                Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                    return Err(unreadable(&path, cause));
                }
                _ => {
                    log::error!("file_tree: {}: not a regular file", path.display());
                    continue;
                }
            };
            entries.insert(Path::new(&name), value);
        }
        Ok(entries)
    }

    fn read_file(&self, path: &Path, relative: &Path) -> Result<Value> {
        let name = relative.to_string_lossy();
        // Salt knows a file at the top as `./name`.
        let matches = |glob: &Str| glob::matches(glob.trim_start_matches("./"), &name);
        let mut bytes = brine_host::read_regular(path)?;
        if !self.keep_newline.0.iter().any(matches) {
            bytes.pop_if(|last| *last == b'\n');
        }
        let contents = text_or_bytes(bytes);
        let Some(context) = &self.renderer else { return Ok(contents) };
        let Some(text) = contents.as_str() else { bail!(Render, "{name} is not UTF-8 text") };
        let (source, saltenv) = (Source::Text(text), context.saltenv());
        let template = Template { name: &name, source, saltenv: &saltenv, sls: None, variables: Dict::new() };
        Ok(context.render_data(&template, self.render_default.as_deref())?.data)
    }
}
