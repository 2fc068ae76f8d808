//! The `firewalld` functions for what zones and services list.

use brine_runtime::prelude::*;

use super::functions::{add_masquerade, get_icmp_types, get_masquerade, get_services};
use super::{Member, Owner, Request, describe_forward, forward};

pub static FUNCTIONS: Module = Module::new(
    "firewalld",
    &[
        &ADD_INTERFACE,
        &ADD_PORT,
        &ADD_PORT_FWD,
        &ADD_RICH_RULE,
        &ADD_SERVICE,
        &ADD_SERVICE_PORT,
        &ADD_SERVICE_PROTOCOL,
        &ADD_SOURCE,
        &ALLOW_ICMP,
        &BLOCK_ICMP,
        &GET_INTERFACES,
        &GET_RICH_RULES,
        &GET_SERVICE_PORTS,
        &GET_SERVICE_PROTOCOLS,
        &GET_SOURCES,
        &LIST_ICMP_BLOCK,
        &LIST_PORT_FWD,
        &LIST_PORTS,
        &LIST_SERVICES,
        &REMOVE_INTERFACE,
        &REMOVE_PORT,
        &REMOVE_PORT_FWD,
        &REMOVE_RICH_RULE,
        &REMOVE_SERVICE,
        &REMOVE_SERVICE_PORT,
        &REMOVE_SERVICE_PROTOCOL,
        &REMOVE_SOURCE,
    ],
)
.when(super::is_installed);

/// Lists a zone's interfaces.
///
///     salt '*' firewalld.get_interfaces public
#[function]
fn get_interfaces(view: &View, zone: &str, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Owner::zone(zone, permanent).list(view, Member::Interface)
}

/// Adds an interface to a zone.
///
///     salt '*' firewalld.add_interface public eth0
#[function]
fn add_interface(
    context: &Context,
    zone: &str,
    interface: &str,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).add(Member::Interface, interface).run(context)
}

/// Removes an interface from a zone.
///
///     salt '*' firewalld.remove_interface public eth0
#[function]
fn remove_interface(
    context: &Context,
    zone: &str,
    interface: &str,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).remove(Member::Interface, interface).run(context)
}

/// Lists a zone's source addresses.
///
///     salt '*' firewalld.get_sources public
#[function]
fn get_sources(view: &View, zone: &str, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Owner::zone(zone, permanent).list(view, Member::Source)
}

/// Adds a source address to a zone.
///
///     salt '*' firewalld.add_source public 192.0.2.0/24
#[function]
fn add_source(
    context: &Context,
    zone: &str,
    source: &str,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).add(Member::Source, source).run(context)
}

/// Removes a source address from a zone.
///
///     salt '*' firewalld.remove_source public 192.0.2.0/24
#[function]
fn remove_source(
    context: &Context,
    zone: &str,
    source: &str,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).remove(Member::Source, source).run(context)
}

/// Lists a zone's rich rules.
///
///     salt '*' firewalld.get_rich_rules public
#[function]
fn get_rich_rules(view: &View, zone: &str, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Owner::zone(zone, permanent).list(view, Member::RichRule)
}

/// Adds a rich rule to a zone.
///
///     salt '*' firewalld.add_rich_rule public 'rule service name="ftp" drop'
#[function]
fn add_rich_rule(
    context: &Context,
    zone: &str,
    rule: &str,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).add(Member::RichRule, rule).run(context)
}

/// Removes a rich rule from a zone.
///
///     salt '*' firewalld.remove_rich_rule public 'rule service name="ftp" drop'
#[function]
fn remove_rich_rule(
    context: &Context,
    zone: &str,
    rule: &str,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).remove(Member::RichRule, rule).run(context)
}

/// Lists a zone's open ports.
///
///     salt '*' firewalld.list_ports public
#[function]
fn list_ports(view: &View, zone: &str, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Owner::zone(zone, permanent).list(view, Member::Port)
}

/// Adds an open port to a zone.
///
///     salt '*' firewalld.add_port public 443/tcp
#[function]
fn add_port(
    context: &Context,
    zone: &str,
    port: &str,
    #[default(true)] permanent: bool,
    #[default(false)] force_masquerade: bool,
) -> Result<String> {
    masquerade_if(context, zone, force_masquerade)?;
    Owner::zone(zone, permanent).add(Member::Port, port).run(context)
}

/// Removes an open port from a zone.
///
///     salt '*' firewalld.remove_port public 443/tcp
#[function]
fn remove_port(
    context: &Context,
    zone: &str,
    port: &str,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).remove(Member::Port, port).run(context)
}

/// Lists the services that a zone allows.
///
///     salt '*' firewalld.list_services public
#[function]
fn list_services(view: &View, zone: Option<&str>, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Owner::zone(zone, permanent).list(view, Member::Service)
}

/// Allows a service in a zone.
///
///     salt '*' firewalld.add_service ssh public
#[function]
fn add_service(
    context: &Context,
    service: &str,
    zone: Option<&str>,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).add(Member::Service, service).run(context)
}

/// Stops allowing a service in a zone.
///
///     salt '*' firewalld.remove_service ssh public
#[function]
fn remove_service(
    context: &Context,
    service: &str,
    zone: Option<&str>,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).remove(Member::Service, service).run(context)
}

/// Lists a zone's forwarded ports.
///
///     salt '*' firewalld.list_port_fwd public
#[function]
fn list_port_fwd(view: &View, zone: &str, #[default(true)] permanent: bool) -> Result<Vec<Dict>> {
    Ok(Owner::zone(zone, permanent)
        .list(view, Member::Forward)?
        .iter()
        .map(|item| describe_forward(item))
        .collect())
}

/// Forwards the port `src` to `dest`, here or at `dstaddr`.
///
///     salt '*' firewalld.add_port_fwd public 80 8080
#[function]
fn add_port_fwd(
    context: &Context,
    zone: &str,
    #[group] ports: Forward,
    #[default(true)] permanent: bool,
    #[default(false)] force_masquerade: bool,
) -> Result<String> {
    masquerade_if(context, zone, force_masquerade)?;
    Owner::zone(zone, permanent).add(Member::Forward, &ports.text()).run(context)
}

/// Stops forwarding a port.
///
///     salt '*' firewalld.remove_port_fwd public 80 8080
#[function]
fn remove_port_fwd(
    context: &Context,
    zone: &str,
    #[group] ports: Forward,
    #[default(true)] permanent: bool,
) -> Result<String> {
    Owner::zone(zone, permanent).remove(Member::Forward, &ports.text()).run(context)
}

/// Lists the ICMP types that a zone blocks.
///
///     salt '*' firewalld.list_icmp_block public
#[function]
fn list_icmp_block(view: &View, zone: &str, #[default(true)] permanent: bool) -> Result<Vec<String>> {
    Owner::zone(zone, permanent).list(view, Member::IcmpBlock)
}

/// Blocks an ICMP type in a zone. Returns `False` if there is no such type.
///
///     salt '*' firewalld.block_icmp public echo-request
#[function]
fn block_icmp(context: &Context, zone: &str, icmp: &str, #[default(true)] permanent: bool) -> Result<Value> {
    change_icmp(context, icmp, permanent, &Owner::zone(zone, permanent).add(Member::IcmpBlock, icmp))
}

/// Stops blocking an ICMP type in a zone. Returns `False` if there is no such type.
///
///     salt '*' firewalld.allow_icmp public echo-request
#[function]
fn allow_icmp(context: &Context, zone: &str, icmp: &str, #[default(true)] permanent: bool) -> Result<Value> {
    change_icmp(context, icmp, permanent, &Owner::zone(zone, permanent).remove(Member::IcmpBlock, icmp))
}

/// Lists the ports of a service.
///
///     salt '*' firewalld.get_service_ports app
#[function]
fn get_service_ports(view: &View, service: &str) -> Result<Vec<String>> {
    Owner::Service(service).list(view, Member::Port)
}

/// Adds a port to a service.
///
///     salt '*' firewalld.add_service_port app 8080/tcp
#[function]
fn add_service_port(context: &Context, service: &str, port: &str) -> Result<String> {
    existing_service(context, service)?.add(Member::Port, port).run(context)
}

/// Removes a port from a service.
///
///     salt '*' firewalld.remove_service_port app 8080/tcp
#[function]
fn remove_service_port(context: &Context, service: &str, port: &str) -> Result<String> {
    existing_service(context, service)?.remove(Member::Port, port).run(context)
}

/// Lists the protocols of a service.
///
///     salt '*' firewalld.get_service_protocols app
#[function]
fn get_service_protocols(view: &View, service: &str) -> Result<Vec<String>> {
    Owner::Service(service).list(view, Member::Protocol)
}

/// Adds a protocol to a service.
///
///     salt '*' firewalld.add_service_protocol app igmp
#[function]
fn add_service_protocol(context: &Context, service: &str, protocol: &str) -> Result<String> {
    Owner::Service(service).add(Member::Protocol, protocol).run(context)
}

/// Removes a protocol from a service.
///
///     salt '*' firewalld.remove_service_protocol app igmp
#[function]
fn remove_service_protocol(context: &Context, service: &str, protocol: &str) -> Result<String> {
    Owner::Service(service).remove(Member::Protocol, protocol).run(context)
}

#[derive(Params)]
struct Forward {
    src: String,
    dest: String,
    #[default("tcp")]
    proto: String,
    #[default("")]
    dstaddr: String,
}

impl Forward {
    fn text(&self) -> String {
        forward(&self.src, &self.dest, &self.proto, &self.dstaddr)
    }
}

fn masquerade_if(context: &Context, zone: &str, wanted: bool) -> Result<()> {
    if wanted && !get_masquerade(context, Some(zone), true)? {
        add_masquerade(context, Some(zone), true)?;
    }
    Ok(())
}

fn change_icmp(context: &Context, icmp: &str, permanent: bool, request: &Request) -> Result<Value> {
    if !get_icmp_types(context, permanent)?.iter().any(|known| known == icmp) {
        log::error!("Invalid ICMP type");
        return Ok(false.into());
    }
    Ok(request.run(context)?.into())
}

fn existing_service<'a>(view: &View, name: &'a str) -> Result<Owner<'a>> {
    if !get_services(view, true)?.iter().any(|known| known == name) {
        bail!(Execution, "The service does not exist.");
    }
    Ok(Owner::Service(name))
}
