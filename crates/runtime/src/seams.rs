//! What a context is built from. Files and pillar each have a local and a through-the-master form.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use brine_value::{Data, Dict, Place, Result, Str, Value};

use crate::Context;

/// The files behind `salt://`. Paths are relative to the roots of an environment.
pub trait FileServer: Send + Sync {
    fn environments(&self) -> Result<Vec<String>>;

    /// A regular file, made readable on this machine. Callers never write to it.
    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<ServedFile>>;

    /// Everything whose path starts with `prefix`.
    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing>;

    /// Says that a file will probably be fetched, so that it can travel with another. It never waits.
    fn expect(&self, _saltenv: &str, _path: &str) {}

    /// Says that the job has changed this path, or anything at all, which may outdate what travelled early.
    fn note_change(&self, _path: Option<&str>) {}

    /// `false` if [`Self::fetch`] would have to copy more than this many bytes.
    fn is_within_reach(&self, _saltenv: &str, _path: &str, _bytes: u64) -> bool {
        true
    }

    /// For a server whose files change together, as in git: the edition that is wanted if it is still there,
    /// and else the newest.
    fn edition(&self, _wanted: Option<u64>) -> Result<Option<Edition>> {
        Ok(None)
    }
}

/// Files that stay as they are, and the number by which to ask for them again.
pub type Edition = (u64, Arc<dyn FileServer>);

#[derive(Clone, Debug)]
pub struct ServedFile {
    pub local_path: PathBuf,
    /// The permission bits of the original.
    pub mode: u32,
}

/// Each list is sorted.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub files: Vec<String>,
    pub directories: Vec<String>,
    pub empty_directories: Vec<String>,
    /// Each link with its target.
    pub symlinks: Vec<(String, String)>,
}

pub trait GrainsSource: Send + Sync {
    /// A dict of the job's own, which works each grain out on first use.
    fn grains(&self) -> Dict;

    /// Makes later dicts work every grain out afresh, and read the grains file again.
    fn refresh(&self) {}

    /// The grains that the operator set, which a tree's `_grains` cannot override.
    /// `None` where `_grains` do not apply, as to grains that were worked out elsewhere.
    fn written(&self) -> Option<Dict> {
        None
    }
}

/// Grains that were worked out elsewhere.
impl GrainsSource for Data {
    fn grains(&self) -> Dict {
        self.thaw_dict()
    }
}

#[derive(Clone, Debug, Default)]
pub struct PillarRequest {
    pub saltenv: Option<Str>,
    pub pillarenv: Option<Str>,
    /// The `pillar=` argument, merged over the result.
    pub overrides: Option<Dict>,
}

pub trait PillarSource: Send + Sync {
    /// Renders the pillar afresh. As in Salt, files that fail are listed under `_errors`.
    fn compile(&self, context: &Context, request: &PillarRequest) -> Result<Dict>;

    /// The copy that `pillar.get` reads. A running minion keeps one between jobs.
    fn current(&self, context: &Context) -> Result<Dict> {
        self.compile(context, &PillarRequest::default())
    }

    /// Renews that copy, where there is one.
    fn refresh(&self, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// As [`Self::refresh`], after emptying what the master's `pillar_cache` holds for this minion.
    fn refresh_uncached(&self, context: &Context) -> Result<()> {
        self.refresh(context)
    }
}

/// What minions publish for each other, through their master.
pub trait Mine: Send + Sync {
    /// Changes this minion's entries, after dropping them all if `clear`.
    fn change(&self, set: Data, remove: Vec<Str>, clear: bool) -> Result<()>;

    /// The entries of the minions that match, by function and then by minion, and a list of the secrets among them.
    fn read(&self, target: Data, target_type: &str, functions: Vec<Str>) -> Result<(Data, Data)>;
}

pub struct Template<'a> {
    /// As the user names it, for errors and `tplfile`: `app/init.sls`. Empty for inline text.
    pub name: &'a str,
    pub source: Source<'a>,
    pub saltenv: &'a str,
    /// The SLS that it is, or that it is rendered for: `app.config`.
    pub sls: Option<&'a str>,
    /// Beside `salt`, `grains`, `pillar`, `opts` and the rest, which the renderer adds.
    pub variables: Dict,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Path),
    Text(&'a str),
}

/// The lines that the user wrote, for the containers in rendered data.
pub trait Origins {
    /// Where the `index`th key or item of the dict or list with this `id()` was written, as rendered.
    /// It is worked out on demand, so keep the arguments and ask only when there is something to report.
    fn place(&self, container: usize, index: usize) -> Option<Place>;
}

pub struct Rendered {
    pub data: Value,
    pub origins: Rc<dyn Origins>,
}

pub trait Renderer: Send + Sync {
    /// Runs the pipeline in the shebang, else `pipeline` (`jinja|yaml`), else the `renderer` setting.
    fn data(&self, context: &Context, template: &Template, pipeline: Option<&str>) -> Result<Rendered>;

    /// Renders a file template with one engine, as `template: jinja` does.
    fn text(&self, context: &Context, template: &Template, engine: &str) -> Result<String>;

    /// The name and the help page of each built-in renderer.
    fn pages(&self) -> Vec<(&str, &'static str)> {
        Vec::new()
    }
}
