//! The command lines of `pip install` and `pip uninstall`.

use std::path::{Path, PathBuf};

use brine_host::{Access, Command, Output, read_regular, temporary_name};
use brine_runtime::prelude::*;
use brine_toolkit::arguments::CommaList;
use brine_toolkit::tool::{flags, option, run};
use brine_value::FromValue;

use super::environment::{Location, Pip, is_url};
use super::requirement::with_commas;
use crate::tool::{given, operands};

#[derive(Clone, Params)]
pub struct Install {
    pub requirements: Option<CommaList>,
    pub bin_env: Option<String>,
    #[default(false)]
    pub use_wheel: bool,
    #[default(false)]
    pub no_use_wheel: bool,
    pub log: Option<String>,
    pub proxy: Option<Value>,
    pub timeout: Option<u32>,
    pub editable: Option<CommaList>,
    pub find_links: Option<CommaList>,
    pub index_url: Option<String>,
    pub extra_index_url: Option<String>,
    #[default(false)]
    pub no_index: bool,
    pub mirrors: Option<CommaList>,
    pub build: Option<String>,
    pub target: Option<String>,
    pub download: Option<String>,
    pub download_cache: Option<String>,
    pub source: Option<String>,
    #[default(false)]
    pub upgrade: bool,
    #[default(false)]
    pub force_reinstall: bool,
    #[default(false)]
    pub ignore_installed: bool,
    pub exists_action: Option<String>,
    #[default(false)]
    pub no_deps: bool,
    #[default(false)]
    pub no_install: bool,
    #[default(false)]
    pub no_download: bool,
    pub global_options: Option<CommaList>,
    pub install_options: Option<CommaList>,
    pub user: Option<String>,
    pub cwd: Option<String>,
    #[default(false)]
    pub pre_releases: bool,
    pub cert: Option<String>,
    #[default(false)]
    pub allow_all_external: bool,
    pub allow_external: Option<CommaList>,
    pub allow_unverified: Option<CommaList>,
    #[default(false)]
    pub process_dependency_links: bool,
    #[default("base")]
    pub saltenv: Option<String>,
    pub env_vars: Option<Value>,
    #[default(false)]
    pub _use_vt: bool,
    pub trusted_host: Option<CommaList>,
    #[default(false)]
    pub no_cache_dir: bool,
    pub extra_args: Option<Vec<Value>>,
    pub cache_dir: Option<String>,
    pub no_binary: Option<CommaList>,
}

#[allow(clippy::derivable_impls, reason = "the derive would claim the `#[default]` attributes as its own")]
impl Default for Install {
    fn default() -> Self {
        Self {
            requirements: None,
            bin_env: None,
            use_wheel: false,
            no_use_wheel: false,
            log: None,
            proxy: None,
            timeout: None,
            editable: None,
            find_links: None,
            index_url: None,
            extra_index_url: None,
            no_index: false,
            mirrors: None,
            build: None,
            target: None,
            download: None,
            download_cache: None,
            source: None,
            upgrade: false,
            force_reinstall: false,
            ignore_installed: false,
            exists_action: None,
            no_deps: false,
            no_install: false,
            no_download: false,
            global_options: None,
            install_options: None,
            user: None,
            cwd: None,
            pre_releases: false,
            cert: None,
            allow_all_external: false,
            allow_external: None,
            allow_unverified: None,
            process_dependency_links: false,
            saltenv: None,
            env_vars: None,
            _use_vt: false,
            trusted_host: None,
            no_cache_dir: false,
            extra_args: None,
            cache_dir: None,
            no_binary: None,
        }
    }
}

pub fn items(list: &Option<CommaList>) -> &[String] {
    list.as_ref().map_or(&[], |list| &list.0)
}

fn repeated(flag: &str, list: &Option<CommaList>) -> Vec<String> {
    items(list).iter().flat_map(|item| option(flag, Some(item))).collect()
}

impl Install {
    pub fn pip(&self, view: &View) -> Result<Pip> {
        let location =
            Location { bin_env: self.bin_env.clone(), user: self.user.clone(), cwd: self.cwd.clone() };
        let pip = Pip::find(view, &location, self.env_vars.as_ref())?.with_proxy(view, self.proxy.as_ref());
        pip.with_indexes(given(&self.index_url), given(&self.extra_index_url))
    }

    /// Why the options about wheels, which pip 10 dropped, cannot be honoured.
    pub fn wheel_refusal(&self, view: &View) -> Result<Option<String>> {
        let Some(name) = flags([("use_wheel", self.use_wheel), ("no_use_wheel", self.no_use_wheel)]).next()
        else {
            return Ok(None);
        };
        let version = self.pip(view)?.version(view)?;
        Ok(Some(format!(
            "The '{name}' option is only supported in pip between 1.4 and 9.0.3. \
             The version of pip detected was {version}."
        )))
    }

    /// The flags that say where packages come from.
    pub fn source_flags(&self) -> Vec<String> {
        let mut words = repeated("--find-links", &self.find_links);
        words.extend(repeated("--trusted-host", &self.trusted_host));
        words.extend(option("--cert", given(&self.cert)));
        words.extend(flags([("--no-index", self.no_index)]).map(String::from));
        words
    }

    fn check(&self) -> Result<()> {
        if let Some(link) =
            items(&self.find_links).iter().find(|link| !is_url(link) && !Path::new(link).exists())
        {
            bail!(Execution, "'{link}' is not a valid URL or path");
        }
        if self.no_index && given(&self.index_url).or(given(&self.extra_index_url)).is_some() {
            bail!(Execution, "'no_index' and ('index_url' or 'extra_index_url') are mutually exclusive.");
        }
        if !items(&self.mirrors).is_empty() {
            bail!(
                Execution,
                "pip >= 7.0.0 does not support mirror argument: use index_url and/or extra_index_url instead"
            );
        }
        Ok(())
    }

    /// An option that this pip has dropped is passed on all the same, so that pip refuses it by name.
    fn install_flags(&self) -> Vec<String> {
        let valued = [
            ("--build", &self.build),
            ("--target", &self.target),
            ("--download", &self.download),
            ("--cache-dir", &self.cache_dir),
            ("--cache-dir", &self.download_cache),
            ("--source", &self.source),
            ("--exists-action", &self.exists_action),
        ];
        let lists = [
            ("--no-binary", &self.no_binary),
            ("--global-option", &self.global_options),
            ("--install-option", &self.install_options),
            ("--editable", &self.editable),
            ("--allow-external", &self.allow_external),
            ("--allow-unverified", &self.allow_unverified),
        ];
        let switches = flags([
            ("--upgrade", self.upgrade),
            ("--force-reinstall", self.force_reinstall),
            ("--ignore-installed", self.ignore_installed),
            ("--no-deps", self.no_deps),
            ("--no-install", self.no_install),
            ("--no-download", self.no_download),
            ("--no-cache-dir", self.no_cache_dir),
            ("--pre", self.pre_releases),
            ("--allow-all-external", self.allow_all_external),
            ("--process-dependency-links", self.process_dependency_links),
        ]);
        let valued = valued.into_iter().flat_map(|(flag, value)| option(flag, given(value)));
        let lists = lists.into_iter().flat_map(|(flag, list)| repeated(flag, list));
        valued.chain(lists).chain(switches.map(String::from)).chain(self.source_flags()).collect()
    }

    pub fn install(&self, context: &Context, packages: &[String]) -> Result<Output> {
        self.check()?;
        self.run(context, self.pip(context)?.command(&["install"]).args(self.install_flags()), packages)
    }

    pub fn uninstall(&self, context: &Context, packages: &[String]) -> Result<Output> {
        self.run(context, self.pip(context)?.command(&["uninstall", "-y"]), packages)
    }

    fn run(&self, context: &Context, command: Command, packages: &[String]) -> Result<Output> {
        let mut command =
            command.args(option("--log", given(&self.log))).args(option("--timeout", self.timeout));
        for argument in self.extra_args.iter().flatten() {
            command = command.args(extra_words(argument)?);
        }
        let mut copies = Copies { context, paths: Vec::new() };
        for file in items(&self.requirements) {
            command = command.arg("--requirement").arg(self.requirements_file(file, &mut copies)?);
        }
        run(context, &command.args(operands(packages)?.into_iter().map(with_commas)))
    }

    /// A path at which pip's user can read the file.
    fn requirements_file(&self, file: &str, copies: &mut Copies) -> Result<PathBuf> {
        if !file.starts_with("salt://") {
            return Ok(file.into());
        }
        let context = copies.context;
        let cached = context.call("cp.cache_file", args![file, self.saltenv.clone()])?;
        let Some(cached) = cached.as_str().filter(|path| !path.is_empty()) else {
            bail!(NotFound, "pip requirements file '{file}' not found");
        };
        let Some(user) = given(&self.user).and_then(|name| context.host().accounts().user_by_name(name))
        else {
            return Ok(cached.into());
        };
        let copy = std::env::temp_dir().join(temporary_name());
        let access = Access { user: Some(user.uid), ..Access::PRIVATE_FILE };
        context.writer().replace_file(&copy, read_regular(cached)?, access)?;
        copies.paths.push(copy.clone());
        Ok(copy)
    }
}

/// An entry of `extra_args`: a word, or a flag with its value.
fn extra_words(argument: &Value) -> Result<Vec<String>> {
    let words = match argument.as_dict() {
        Some(flags) => flags.pairs().into_iter().flat_map(|(flag, value)| [flag, value]).collect(),
        None => vec![argument.clone()],
    };
    let too_deep = |_| Error::new(ErrorKind::Invocation, format!("Too many levels in: {argument}"));
    words.into_iter().map(|word| String::from_value(word).map_err(too_deep)).collect()
}

/// Temporary files, removed however the command ends.
struct Copies<'a> {
    context: &'a Context,
    paths: Vec<PathBuf>,
}

impl Drop for Copies<'_> {
    fn drop(&mut self) {
        for error in self.paths.iter().filter_map(|path| self.context.writer().remove(path).err()) {
            log::warn!("{error}");
        }
    }
}
