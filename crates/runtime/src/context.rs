//! Everything that a function can reach. There are no globals, so one process can host many minions.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use brine_config::Config;
use brine_host::{Cancel, ChildDefaults, Host, Writer};
use brine_value::{Args, Dict, Place, Result, Str, Value, bail, dict};

use crate::{
    Attachments, Body, Expected, FileServer, Function, GrainsSource, Kind, Mine, Namespace, PillarRequest,
    PillarSource, Plan, Registry, Rendered, Renderer, Template, options,
};

/// Functions calling functions, through templates, states or each other.
const MAX_CALL_DEPTH: u32 = 50;

/// One minion, as a plain value that crosses threads. A master makes one to render a minion's pillar.
#[derive(Clone)]
pub struct Node {
    pub id: Str,
    pub config: Arc<Config>,
    pub registry: Arc<Registry>,
    pub grains: Arc<dyn GrainsSource>,
    pub pillar: Arc<dyn PillarSource>,
    pub files: Arc<dyn FileServer>,
    pub renderer: Arc<dyn Renderer>,
    /// `None` without a master.
    pub mine: Option<Arc<dyn Mine>>,
    pub attachments: Attachments,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub jid: Str,
    /// The function that the operator asked for.
    pub function: Str,
    pub cancel: Cancel,
}

/// The state being planned or applied, for the few states that look at their neighbours.
pub struct RunningState {
    /// Its low data: `__id__`, `__sls__`, requisites and all arguments.
    pub low: Dict,
    /// The low data of every state in the run.
    pub all: Rc<[Dict]>,
    /// The reports so far, by state tag.
    pub results: Dict,
    /// Where the user wrote it.
    pub place: Box<dyn Fn() -> Option<Place>>,
}

/// What lasts for a whole job.
struct Shared {
    node: Node,
    job: Job,
    grains: OnceCell<Dict>,
    caches: RefCell<Vec<Rc<dyn Any>>>,
    /// Shared with the job's other contexts on this thread.
    extension_state: Rc<OnceCell<Rc<dyn Any>>>,
    retcode: Cell<i32>,
    call_depth: Cell<u32>,
    chances_to_write: Cell<u64>,
}

/// What a part of a job, such as a state run or one state, can change for itself.
#[derive(Clone)]
struct Scope {
    host: Host,
    saltenv: Option<Str>,
    pillar: Rc<OnceCell<Dict>>,
    /// Laid over the settings: `test`, `saltenv`, `pillarenv`.
    overrides: Rc<Vec<(Str, Value)>>,
    opts: Rc<OnceCell<Dict>>,
    state: Option<Rc<RunningState>>,
    expected: Rc<RefCell<HashSet<Expected>>>,
}

/// A job's surroundings, read-only. Cloning is cheap.
#[derive(Clone)]
pub struct View {
    shared: Rc<Shared>,
    scope: Rc<Scope>,
}

/// A [`View`] with the right to change the machine.
#[derive(Clone)]
pub struct Context(View);

impl View {
    pub fn node(&self) -> &Node {
        &self.shared.node
    }

    pub fn job(&self) -> &Job {
        &self.shared.job
    }

    pub fn config(&self) -> &Config {
        &self.node().config
    }

    pub fn registry(&self) -> &Registry {
        &self.node().registry
    }

    pub fn files(&self) -> &dyn FileServer {
        &*self.node().files
    }

    pub fn host(&self) -> &Host {
        &self.scope.host
    }

    /// The job's live grains. Reading one key is cheap; reading them all may wait for DNS.
    pub fn grains(&self) -> &Dict {
        if let Some(grains) = self.shared.grains.get() {
            return grains;
        }
        // In place before `_grains` run, as they may read the built-in ones.
        let grains = self.shared.grains.get_or_init(|| self.node().grains.grains());
        self.add_custom_grains(grains);
        grains
    }

    /// Works this job's grains out afresh.
    pub fn reload_grains(&self) {
        self.node().grains.refresh();
        self.grains().update(&self.node().grains.grains());
        self.add_custom_grains(self.grains());
    }

    /// The live pillar, with real values. It is rendered on first use.
    pub fn pillar(&self) -> Result<&Dict> {
        if let Some(pillar) = self.scope.pillar.get() {
            return Ok(pillar);
        }
        let pillar = self.node().pillar.current(&self.trusted())?;
        Ok(self.scope.pillar.get_or_init(|| pillar))
    }

    /// Renders the pillar afresh, leaving [`Self::pillar`] as it is.
    pub fn compile_pillar(&self, request: &PillarRequest) -> Result<Dict> {
        self.node().pillar.compile(&self.trusted(), request)
    }

    /// Salt's `opts`: the settings, with this run's overrides.
    pub fn opts(&self) -> &Dict {
        self.scope.opts.get_or_init(|| {
            let own = dict! { "id" => &self.node().id, "grains" => self.grains() };
            self.scope.overrides.iter().for_each(|(name, value)| own.insert(name, value));
            options::over_settings(own, self.node().config.clone())
        })
    }

    /// The environment of the SLS or state at hand, else the configured one, else `base`.
    pub fn saltenv(&self) -> Str {
        let configured = || self.opts().get("saltenv").filter(Value::is_true).map(|name| name.to_str());
        self.scope.saltenv.clone().or_else(configured).unwrap_or_else(|| "base".into())
    }

    pub fn running_state(&self) -> Option<&RunningState> {
        self.scope.state.as_deref()
    }

    /// Whether an earlier state in this dry run would have brought this about. Never so in a real run.
    pub fn expects(&self, thing: &Expected) -> bool {
        self.scope.expected.borrow().contains(thing)
    }

    /// This job's one `T`, for costly reads such as the package list. `T` holds its own `RefCell`s,
    /// and never a `View`, which would keep the job alive for ever.
    pub fn cache<T: Default + 'static>(&self) -> Rc<T> {
        let found = self.shared.caches.borrow().iter().find_map(|cache| cache.clone().downcast().ok());
        found.unwrap_or_else(|| {
            let cache = Rc::new(T::default());
            self.shared.caches.borrow_mut().push(cache.clone());
            cache
        })
    }

    /// Rises whenever this job takes a [`Writer`], or calls a function that can write or any of the user's own.
    pub fn chances_to_write(&self) -> u64 {
        self.shared.chances_to_write.get()
    }

    pub(crate) fn note_chance_to_write(&self) {
        self.shared.chances_to_write.update(|count| count + 1);
    }

    /// Whether the running function's answer goes to the operator, and not to a template or a state.
    pub fn answers_operator(&self) -> bool {
        self.shared.call_depth.get() == 1
    }

    /// The job's exit status, as Salt's `__context__['retcode']`.
    pub fn retcode(&self) -> i32 {
        self.shared.retcode.get()
    }

    pub fn set_retcode(&self, retcode: i32) {
        self.shared.retcode.set(retcode);
    }

    /// Calls an execution function that only looks.
    pub fn query(&self, name: &str, args: Args) -> Result<Value> {
        let function = self.registry().functions.find(self, name)?;
        match function.body {
            Body::Reads(body) => self.nested(name, || body(self, &mut function.bind(args)?)),
            Body::Extension => self.call_extension(Kind::MODULES, name, args),
            _ => bail!(Invocation, "'{name}' can change the machine, so it cannot be used to plan a state"),
        }
    }

    /// Asks a state function what it would do.
    pub fn plan(&self, name: &str, args: Args) -> Result<Plan> {
        self.plan_with(self.registry().states.find(self, name)?, name, args)
    }

    /// As [`Self::plan`], for a function that has been looked up.
    pub fn plan_with(&self, function: &'static Function, name: &str, args: Args) -> Result<Plan> {
        match (&function.body, &self.registry().extensions) {
            (Body::Plans(body), _) => self.nested(name, || body(self, &mut function.bind(args)?)),
            (Body::Extension, Some(extensions)) => {
                self.note_chance_to_write();
                Ok(extensions.plan(&self.trusted(), name, args))
            }
            _ => bail!(Invocation, "'{name}' is not a state function"),
        }
    }

    /// See [`Renderer::data`].
    pub fn render_data(&self, template: &Template, pipeline: Option<&str>) -> Result<Rendered> {
        self.observe_render(template, || self.node().renderer.data(&self.trusted(), template, pipeline))
    }

    /// See [`Renderer::text`].
    pub fn render_text(&self, template: &Template, engine: &str) -> Result<String> {
        self.observe_render(template, || self.node().renderer.text(&self.trusted(), template, engine))
    }

    /// A user's template or module may call any function, in a dry run too: it is trusted, not proven.
    pub(crate) fn trusted(&self) -> Context {
        Context(self.clone())
    }

    pub(crate) fn nested<T>(&self, name: &str, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.job().cancel.check()?;
        let depth = self.shared.call_depth.get();
        if depth >= MAX_CALL_DEPTH {
            bail!(
                Limit,
                "Calls are nested more than {MAX_CALL_DEPTH} deep at '{name}'; does it call itself?"
            );
        }
        self.shared.call_depth.set(depth + 1);
        let result = call();
        self.shared.call_depth.set(depth);
        result
    }
}

impl Context {
    pub fn new(node: Node, job: Job) -> Self {
        Self::start(node, job, 0, Rc::default())
    }

    fn start(node: Node, job: Job, call_depth: u32, extension_state: Rc<OnceCell<Rc<dyn Any>>>) -> Self {
        let scope = Scope {
            host: Host::new(job.cancel.clone()),
            saltenv: None,
            pillar: Rc::default(),
            overrides: Rc::default(),
            opts: Rc::default(),
            state: None,
            expected: Rc::default(),
        };
        let shared = Shared {
            node,
            job,
            grains: OnceCell::new(),
            caches: RefCell::default(),
            retcode: Cell::new(0),
            extension_state,
            call_depth: Cell::new(call_depth),
            chances_to_write: Cell::new(0),
        };
        Self(View { shared: Rc::new(shared), scope: Rc::new(scope) })
    }

    /// A context on another thread, or on the master, that works on behalf of a running function.
    /// It inherits that function's [`Self::call_depth`], so recursion stays bounded and nothing is masked.
    pub fn within(node: Node, job: Job, call_depth: u32) -> Self {
        Self::start(node, job, call_depth.max(1), Rc::default())
    }

    /// A fresh context within this job, with other files or settings.
    pub fn on(&self, node: Node) -> Self {
        Self::start(node, self.job().clone(), self.call_depth().max(1), self.shared.extension_state.clone())
            .derive(|scope| scope.host.children.env = self.host().children.env.clone())
    }

    /// What [`crate::Extensions`] keeps for this job, such as an interpreter.
    pub fn extension_state<T: 'static>(&self, make: impl Fn() -> T) -> Rc<T> {
        let state = self.shared.extension_state.get_or_init(|| Rc::new(make())).clone();
        state.downcast().unwrap_or_else(|_| Rc::new(make()))
    }

    pub fn call_depth(&self) -> u32 {
        self.shared.call_depth.get()
    }

    pub fn writer(&self) -> Writer<'_> {
        self.note_chance_to_write();
        Writer::new(self.host())
    }

    /// Calls any execution function.
    pub fn call(&self, name: &str, args: Args) -> Result<Value> {
        self.call_in(&self.registry().functions, name, args)
    }

    /// Calls a function of any namespace, such as a runner.
    pub fn call_in(&self, namespace: &Namespace, name: &str, args: Args) -> Result<Value> {
        self.call_found(namespace.kind, namespace.find(self, name)?, name, args)
    }

    /// As [`Self::call`], for a function that has been looked up.
    pub fn call_with(&self, function: &'static Function, name: &str, args: Args) -> Result<Value> {
        self.call_found(Kind::MODULES, function, name, args)
    }

    fn call_found(&self, kind: Kind, function: &'static Function, name: &str, args: Args) -> Result<Value> {
        match function.body {
            Body::Reads(body) => self.nested(name, || body(self, &mut function.bind(args)?)),
            Body::Writes(body) => {
                self.note_chance_to_write();
                self.nested(name, || body(self, &mut function.bind(args)?))
            }
            Body::Extension => self.call_extension(kind, name, args),
            Body::Plans(_) => bail!(Invocation, "'{name}' is a state function"),
        }
    }

    /// Records what a previewed state would have brought about.
    pub fn expect(&self, things: Vec<Expected>) {
        self.scope.expected.borrow_mut().extend(things);
    }

    /// Starts a state run, with its own record of [`Expected`] things.
    pub fn for_state_run(&self) -> Self {
        self.derive(|scope| scope.expected = Rc::default())
    }

    pub fn with_pillar(&self, pillar: Dict) -> Self {
        self.derive(|scope| scope.pillar = Rc::new(pillar.into()))
    }

    pub fn with_saltenv(&self, saltenv: Str) -> Self {
        self.derive(|scope| scope.saltenv = Some(saltenv))
    }

    /// Overrides one entry of [`View::opts`].
    pub fn with_option(&self, name: &str, value: impl Into<Value>) -> Self {
        self.derive(|scope| {
            Rc::make_mut(&mut scope.overrides).push((name.into(), value.into()));
            scope.opts = Rc::default();
        })
    }

    pub fn with_children(&self, children: ChildDefaults) -> Self {
        self.derive(|scope| scope.host.children = children)
    }

    pub fn with_state(&self, state: RunningState) -> Self {
        self.derive(|scope| scope.state = Some(Rc::new(state)))
    }

    fn derive(&self, change: impl FnOnce(&mut Scope)) -> Self {
        let mut scope = (*self.scope).clone();
        change(&mut scope);
        Self(View { shared: self.shared.clone(), scope: Rc::new(scope) })
    }
}

impl Deref for Context {
    type Target = View;

    fn deref(&self) -> &View {
        &self.0
    }
}
