//! A minion with nothing but settings and renderers.

use std::sync::Arc;

use brine_config::{Config, Role};
use brine_render::Renderers;
use brine_runtime::{
    Context, FileServer, GrainsSource, Job, Listing, Node, PillarRequest, PillarSource, ServedFile, Source,
    Template,
};
use brine_value::{Dict, Result};

struct Empty;

impl GrainsSource for Empty {
    fn grains(&self) -> Dict {
        Dict::new()
    }
}

impl PillarSource for Empty {
    fn compile(&self, _: &Context, _: &PillarRequest) -> Result<Dict> {
        Ok(Dict::new())
    }
}

impl FileServer for Empty {
    fn environments(&self) -> Result<Vec<String>> {
        Ok(vec!["base".into()])
    }

    fn fetch(&self, _: &str, _: &str) -> Result<Option<ServedFile>> {
        Ok(None)
    }

    fn list(&self, _: &str, _: &str) -> Result<Listing> {
        Ok(Listing::default())
    }
}

pub fn context(settings: Dict) -> Context {
    let node = Node {
        mine: None,
        attachments: Default::default(),
        id: "box".into(),
        config: Arc::new(Config::from_settings(Role::Minion, &settings).unwrap()),
        registry: Arc::default(),
        grains: Arc::new(Empty),
        pillar: Arc::new(Empty),
        files: Arc::new(Empty),
        renderer: Arc::new(Renderers::new()),
    };
    Context::new(node, Job::default())
}

pub fn template(text: &str) -> Template<'_> {
    Template {
        name: "main.sls",
        source: Source::Text(text),
        saltenv: "base",
        sls: None,
        variables: Dict::new(),
    }
}
