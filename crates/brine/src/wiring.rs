//! Puts the crates together. Nothing else knows which modules, renderers and sources exist.

use std::sync::Arc;

use brine_config::Config;
use brine_fileserver::PillarRemotes;
use brine_grains::Grains;
use brine_link::local::{Address, SocketChannel};
pub use brine_minion::uses_master;
use brine_pillar::LocalPillar;
use brine_proxy_minion::{Commons, Proxy};
use brine_python::Python;
use brine_render::Renderers;
use brine_runtime::{Attachments, Node, Registry};
use brine_value::Result;

pub const ENGINES: &[brine_engines::Kind] =
    &[brine_engines::JUNOS_SYSLOG, brine_engines::SCRIPT, brine_web::WEBHOOK];

pub const PROXY_TYPES: &[brine_proxy::ProxyType] =
    &[brine_proxy_minion::DELTAPROXY, brine_proxy_minion::DUMMY, brine_junos::TYPE];

pub fn registry() -> Registry {
    let mut registry = Registry { extensions: Some(Box::<Python>::default()), ..Registry::default() };
    brine_modules_core::register(&mut registry);
    brine_modules_file::register(&mut registry);
    brine_modules_system::register(&mut registry);
    brine_modules_deploy::register(&mut registry);
    brine_modules_language::register(&mut registry);
    brine_modules_settings::register(&mut registry);
    brine_modules_firewall::register(&mut registry);
    brine_modules_server::register(&mut registry);
    brine_modules_x509::register(&mut registry);
    brine_modules_machine::register(&mut registry);
    brine_junos::register(&mut registry);
    brine_pillar::register(&mut registry);
    brine_pillar_sql::register(&mut registry);
    brine_state::register(&mut registry);
    brine_schedule::register(&mut registry);
    brine_runners::register(&mut registry);
    brine_reactor::register(&mut registry);
    brine_orchestration::register(&mut registry);
    brine_returners::register(&mut registry);
    registry.wheel.add(&[&brine_link::wheel::MODULE]);
    brine_minion::register(&mut registry);
    brine_beacons::register(&mut registry);
    brine_saltwire::register(&mut registry);
    registry
}

/// A minion that takes its files and pillar from this machine.
pub fn local_node(config: Arc<Config>) -> Result<Node> {
    node_with(Arc::new(registry()), config)
}

/// What all the proxy minions of a process share.
pub fn proxy_commons() -> Commons {
    Commons::new(registry(), PROXY_TYPES)
}

/// A proxy minion, before it has a device.
pub fn proxy_node(commons: &Commons, config: Arc<Config>) -> Result<(Node, Arc<Proxy>)> {
    Ok(Proxy::attach(node_with(commons.registry.clone(), config)?, commons))
}

fn node_with(registry: Arc<Registry>, config: Arc<Config>) -> Result<Node> {
    let id = config.id()?;
    let node = Node {
        registry,
        grains: Arc::new(Grains::new(config.clone(), id.clone())),
        pillar: Arc::new(LocalPillar::new(&config)),
        files: brine_fileserver::configured(&config),
        mine: None,
        attachments: Attachments::default()
            .with(PillarRemotes::default())
            .with(brine_pillar::top::MasterTops(brine_minion::master_tops))
            .with(brine_runners::MinionChannel(Box::new(SocketChannel(Address::of_minion(&config, &id)))))
            .with(brine_runners::OverSsh(brine_ssh::orchestration::run))
            .with(brine_runners::MasterNode(runner_node)),
        renderer: Arc::new(Renderers::new()),
        id,
        config,
    };
    Ok(node.with_own_secrets())
}

/// The master's own node, in a process other than the master.
pub fn runner_node(config: Arc<Config>) -> Result<Node> {
    Ok(brine_runners::attach(local_node(config.clone())?, SocketChannel(Address::of_master(&config))))
}

/// A host that `salt-ssh` has reached, before its files and pillar are replaced.
pub fn agentless_node(config: Arc<Config>) -> Result<Node> {
    let mut registry = registry();
    registry.functions.add(&[&brine_ssh::bootstrap::MODULE]);
    registry.functions.add_first(&[&brine_modules_core::MINE_OVER_SSH]);
    Ok(Node { registry: Arc::new(registry), ..local_node(config)? })
}

/// The minion that `salt-call` runs as: local, or served by its master over a connection of its own.
pub fn caller_node(node: Node) -> Result<Node> {
    if !uses_master(&node.config) {
        return Ok(node);
    }
    node.config.check_security()?;
    let masters = brine_saltwire::dialers_for(&node)?;
    brine_minion::through_master(node, masters).map_err(|error| match error.hint() {
        Some(_) => error,
        None => error.with_hint("to run without a master, pass --local"),
    })
}
