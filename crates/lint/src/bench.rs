//! One minion, set up on a site: its grains, its pillar and a context in which to compile.

use std::path::Path;
use std::sync::Arc;

use brine_grains::Grains;
use brine_pillar::LocalPillar;
use brine_pillar::top::{self, Entry};
use brine_render::FilterGate;
use brine_roots::Roots;
use brine_runtime::{
    Attachments, Context, GrainsSource, Job, Kind, Node, PillarRequest, PillarSource, Source, Template,
};
use brine_value::{Data, Dict, Error, ErrorKind, Result, Str, Value, dict, list, merge};

use crate::guard;
use crate::recorder::{Recorder, Tree, Visit};
use crate::site::{Site, inline_mapping};

/// The minion to compile for.
#[derive(Clone, Default)]
pub struct Subject {
    id: Option<Str>,
    grains: Option<Data>,
    /// Whether these are all its grains. Otherwise they lie over this host's.
    pub(crate) is_reported: bool,
}

impl Subject {
    /// From flags. Each of `grains` is a YAML file, or YAML itself.
    pub fn described(id: Option<&str>, grains: &[String]) -> Result<Self> {
        let all = Dict::new();
        for given in grains.iter().map(Path::new) {
            all.update(&match given.is_file() {
                true => brine_config::read_mapping(given)?,
                false => inline_mapping("--grains", &given.to_string_lossy())?,
            });
        }
        let id = id.map(Str::from).or_else(|| all.get("id").map(|id| id.to_str()));
        let grains = (!grains.is_empty()).then(|| Value::from(all).freeze()).transpose()?;
        Ok(Self { id, grains, is_reported: false })
    }

    /// As its master knows it.
    pub fn reported(id: Str, grains: Data) -> Self {
        Self { id: Some(id), grains: Some(grains), is_reported: true }
    }
}

pub struct Bench<'a> {
    pub site: &'a Site,
    pub context: Context,
    pub recorder: Arc<Recorder>,
    /// With the pillar's files as its roots.
    pub pillar_context: Context,
    pub pillar_recorder: Arc<Recorder>,
    pub pillar_visits: Vec<Visit>,
    pub pillar_errors: Vec<Error>,
    /// Whether the operator said which minion this is.
    pub is_named: bool,
    /// Whether it is a real one, whose grains came from its master.
    pub is_reported: bool,
    pub knows_grains: bool,
    pub knows_pillar: bool,
}

/// A pillar that was compiled beforehand.
struct Compiled(Data);

impl PillarSource for Compiled {
    fn compile(&self, _: &Context, _: &PillarRequest) -> Result<Dict> {
        Ok(self.0.thaw_dict())
    }
}

impl<'a> Bench<'a> {
    pub fn new(site: &'a Site, subject: &Subject, job: &Job) -> Result<Self> {
        site.check_readable()?;
        let named = subject.id.clone().or_else(|| site.config.given("id").map(|id| id.to_string().into()));
        let id = named.clone().unwrap_or_else(|| brine_host::names::hostname().into());
        let mut config = site.config.clone();
        config.set("id", id.clone());
        config.set("grains", stated_grains(site, subject, &id)?);
        let config = Arc::new(config);
        let grains: Arc<dyn GrainsSource> = match &subject.grains {
            Some(reported) if subject.is_reported => Arc::new(reported.clone()),
            _ => Arc::new(Grains::new(config.clone(), id.clone())),
        };
        let [recorder, pillar_recorder] =
            [Tree::States, Tree::Pillar].map(|tree| Recorder::new(site.renderers.clone(), tree));
        let attachments = match site.runs_commands {
            true => Attachments::default().with(brine_fileserver::PillarRemotes::default()),
            false => Attachments::default().with(FilterGate(guard::admit_filter)),
        };
        let pillar_node = Node {
            files: Arc::new(Roots::pillar(&config)),
            pillar: Arc::new(Compiled(Data::default())),
            renderer: pillar_recorder.clone(),
            registry: site.registry.clone(),
            mine: None,
            id,
            config,
            grains,
            attachments,
        }
        .with_own_secrets();
        let pillar_context = Context::within(pillar_node.clone(), job.clone(), 1);
        let (pillar, pillar_errors) = compile_pillar(site, &pillar_context, true)?;
        let pillar = Arc::new(Compiled(Value::from(pillar).freeze()?));
        pillar_node.secrets().mark_listed(&pillar.0);
        let node = Node { files: site.files.clone(), pillar, renderer: recorder.clone(), ..pillar_node };

        let has_grains =
            subject.grains.is_some() || (site.config.given("grains").is_some() && named.is_some());
        let misses_custom = !site.runs_commands && !site.names.folders(Kind::GRAINS).is_empty();
        let mut bench = Self {
            site,
            context: pillar_context.on(node),
            recorder,
            pillar_visits: pillar_recorder.take_visits(),
            pillar_context,
            pillar_recorder,
            pillar_errors,
            is_named: named.is_some(),
            is_reported: subject.is_reported,
            knows_grains: subject.is_reported || (has_grains && !misses_custom),
            knows_pillar: false,
        };
        bench.knows_pillar = bench.is_pillar_whole();
        Ok(bench)
    }

    fn is_pillar_whole(&self) -> bool {
        let entries = self.top_entries(Tree::Pillar, &mut Vec::new());
        self.pillar_recorder.take_visits();
        let is_for_all = entries.iter().all(|entry| &*entry.target == "*");
        let is_given = !self.site.pillar.is_empty() || self.site.is_configured || !entries.is_empty();
        let is_sound =
            self.pillar_errors.is_empty() && self.pillar_visits.iter().all(|visit| visit.failure.is_none());
        is_sound && is_given && (is_for_all || self.is_named)
    }

    pub fn context_of(&self, tree: Tree) -> &Context {
        if tree == Tree::States { &self.context } else { &self.pillar_context }
    }

    /// What the top files of every environment list, for this minion or another.
    pub fn top_entries(&self, tree: Tree, errors: &mut Vec<Error>) -> Vec<Entry> {
        let of = |(saltenv, _): (Str, _)| {
            top::entries(&self.context_of(tree).with_saltenv(saltenv.clone()), &saltenv, errors)
        };
        self.site.roots(tree).into_iter().flat_map(of).collect()
    }

    pub fn saltenv(&self) -> Option<Str> {
        self.site.config.text("saltenv")
    }
}

/// The grains that would take DNS come from the id instead.
fn stated_grains(site: &Site, subject: &Subject, id: &str) -> Result<Data> {
    let (host, domain) = id.split_once('.').unwrap_or((id, ""));
    let grains = dict! {
        "fqdn" => id, "host" => host, "domain" => domain, "fqdns" => list![],
        "fqdn_ip4" => list!["127.0.0.1"], "fqdn_ip6" => list![],
    };
    for stated in site.config.given("grains").into_iter().chain(&subject.grains) {
        grains.update(&stated.thaw_dict());
    }
    Value::from(grains).freeze()
}

/// The pillar of the roots, with what `--pillar` gives laid over it: its files, and `with_inline` its YAML too.
pub fn compile_pillar(site: &Site, context: &Context, with_inline: bool) -> Result<(Dict, Vec<Error>)> {
    let (pillar, errors) =
        LocalPillar::new(context.config()).compile_apart(context, &PillarRequest::default())?;
    let example = site.example_pillar.iter().map(|path| path.to_string_lossy().into_owned());
    for given in example.chain(site.pillar.iter().cloned()) {
        let Some(path) = std::path::absolute(&given).ok().filter(|path| path.is_file()) else {
            if with_inline {
                merge::update(&pillar, &inline_mapping("--pillar", &given)?, false);
            }
            continue;
        };
        let (source, variables) = (Source::File(&path), Dict::new());
        let template = Template { name: &given, source, saltenv: "base", sls: Some("pillar"), variables };
        // The recorder has noted a failure.
        match context.render_data(&template, None).map(|rendered| rendered.data) {
            Ok(Value::Dict(data)) => merge::update(&pillar, &data, false),
            Ok(_) => {
                return Err(Error::new(
                    ErrorKind::Invocation,
                    format!("{given} does not hold 'key: value' pairs"),
                ));
            }
            Err(_) => {}
        }
    }
    Ok((pillar, errors))
}
