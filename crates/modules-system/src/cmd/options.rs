//! The arguments that all ways of running a command share.

use std::time::Duration;

use brine_runtime::prelude::*;
use brine_runtime::{PillarRequest, Source, Template};
use brine_text::codec::Codec;
use log::Level;

use crate::arguments::CommaList;

#[derive(Clone, Params)]
pub struct Options {
    pub runas: Option<String>,
    pub group: Option<String>,
    pub shell: Option<String>,
    pub python_shell: Option<bool>,
    pub env: Option<Value>,
    #[default(false)]
    pub clean_env: bool,
    pub template: Option<String>,
    #[default(true)]
    pub rstrip: bool,
    umask: Option<String>,
    output_encoding: Option<String>,
    #[default("debug")]
    output_loglevel: Option<String>,
    _log_callback: Option<Value>,
    #[default(false)]
    pub hide_output: bool,
    pub timeout: Option<Value>,
    #[default(true)]
    pub reset_system_locale: bool,
    #[default(false)]
    pub ignore_retcode: bool,
    pub saltenv: Option<Str>,
    #[default(false)]
    pub use_vt: bool,
    pub redirect_stderr: Option<bool>,
    #[default(false)]
    pub bg: bool,
    _password: Option<Value>,
    #[default(false)]
    _encoded_cmd: bool,
    #[default(false)]
    pub raise_err: bool,
    pub prepend_path: Option<String>,
    #[group]
    pub success: Success,
    #[default(false)]
    pub stdin_raw_newlines: bool,
    pillarenv: Option<Str>,
    pillar: Option<Dict>,
    _windows_codepage: Option<Value>,
}

impl Options {
    pub fn umask(&self) -> Result<Option<u32>> {
        let Some(umask) = &self.umask else { return Ok(None) };
        if umask.trim_start_matches('0').is_empty() {
            bail!(Execution, "Zero umask is not allowed.");
        }
        match u32::from_str_radix(umask, 8) {
            Ok(mask) => Ok(Some(mask)),
            Err(_) => bail!(Execution, "Invalid umask: '{umask}'"),
        }
    }

    pub fn codec(&self) -> Result<Codec> {
        Codec::from_name(self.output_encoding.as_deref().unwrap_or("utf-8"))
    }

    pub fn time_limit(&self) -> Result<Option<Duration>> {
        let Some(timeout) = self.timeout.as_ref().filter(|timeout| timeout.is_true()) else {
            return Ok(None);
        };
        match timeout.as_float().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            Some(limit) => Ok(Some(limit)),
            None => bail!(Execution, "Error: timeout {timeout} must be a number"),
        }
    }

    /// `None` keeps the command out of the log altogether.
    pub fn log_level(&self) -> Option<Level> {
        match self.output_loglevel.as_deref().unwrap_or("debug").to_lowercase().as_str() {
            "quiet" => None,
            "all" | "garbage" | "trace" => Some(Level::Trace),
            "debug" | "profile" => Some(Level::Debug),
            "info" => Some(Level::Info),
            "warning" => Some(Level::Warn),
            "error" | "critical" => Some(Level::Error),
            unknown => {
                log::error!("Invalid output_loglevel '{unknown}'. Falling back to 'info'.");
                Some(Level::Info)
            }
        }
    }

    /// Renders `source` with the engine in `template` and the pillar that the options ask for.
    pub fn render(&self, view: &View, name: &str, source: Source, variables: Dict) -> Result<String> {
        if self.pillarenv.is_some() || self.pillar.is_some() {
            let (pillarenv, overrides) = (self.pillarenv.clone(), self.pillar.clone());
            let request = PillarRequest { saltenv: None, pillarenv, overrides };
            variables.insert("pillar", view.compile_pillar(&request)?);
        }
        let saltenv = self.saltenv.clone().unwrap_or_else(|| view.saltenv());
        let template = Template { name, source, saltenv: &saltenv, sls: None, variables };
        view.render_text(&template, self.template.as_deref().unwrap_or("jinja"))
    }
}

/// What counts as success besides the status 0.
#[derive(Clone, Params)]
pub struct Success {
    success_retcodes: Option<CommaList>,
    success_stdout: Option<CommaList>,
    success_stderr: Option<CommaList>,
}

impl Success {
    pub fn retcodes(&self) -> Result<Vec<i32>> {
        let parsed = self.success_retcodes.iter().flat_map(|codes| &codes.0).map(|code| code.parse().ok());
        match parsed.collect() {
            Some(codes) => Ok(codes),
            None => bail!(Invocation, "success_retcodes must be a list of integers"),
        }
    }

    pub fn shows_in(&self, stdout: &str, stderr: &str) -> bool {
        let any_in = |signs: &Option<CommaList>, text: &str| {
            signs.iter().flat_map(|signs| &signs.0).any(|sign| text.contains(sign))
        };
        any_in(&self.success_stdout, stdout) || any_in(&self.success_stderr, stderr)
    }
}
