//! The compiler and the runner on generated high data, with no files behind them.

mod planner;
mod robustness;

use std::sync::Arc;

use brine_config::{Config, Role};
use brine_roots::Roots;
use brine_runtime::{
    Context, GrainsSource, Job, Node, PillarRequest, PillarSource, Registry, Rendered, Renderer, Template,
};
use brine_value::{Dict, Result, Value, args, bail, dict};
use tempfile::TempDir;

/// A minion with no grains, pillar or templates.
struct Bare;

impl GrainsSource for Bare {
    fn grains(&self) -> Dict {
        Dict::new()
    }
}

impl PillarSource for Bare {
    fn compile(&self, _: &Context, _: &PillarRequest) -> Result<Dict> {
        Ok(Dict::new())
    }
}

impl Renderer for Bare {
    fn data(&self, _: &Context, _: &Template, _: Option<&str>) -> Result<Rendered> {
        bail!(Render, "These tests have no templates")
    }

    fn text(&self, _: &Context, _: &Template, _: &str) -> Result<String> {
        bail!(Render, "These tests have no templates")
    }
}

struct Minion {
    context: Context,
    _cachedir: TempDir,
}

impl Minion {
    fn new() -> Self {
        let cachedir = TempDir::new().unwrap();
        let config = Config::from_settings(Role::Minion, &dict! { "cachedir" => cachedir.path() }).unwrap();
        let mut registry = Registry::default();
        brine_state::register(&mut registry);
        let node = Node {
            mine: None,
            attachments: Default::default(),
            id: "box".into(),
            files: Arc::new(Roots::files(&config)),
            config: Arc::new(config),
            registry: Arc::new(registry),
            grains: Arc::new(Bare),
            pillar: Arc::new(Bare),
            renderer: Arc::new(Bare),
        };
        Self { context: Context::new(node, Job::default()), _cachedir: cachedir }
    }

    fn run(&self, high: &Dict) -> Value {
        self.context.call("state.high", args![high]).unwrap()
    }
}
