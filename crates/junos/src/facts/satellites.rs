//! The satellites of a Junos Node Unifier, which their controller answers for.

use brine_netconf::{Element, Node};
use brine_value::{Dict, Value, dict};

use super::chassis::{VIRTUAL_CHASSIS, serial_number, virtual_chassis};
use super::engines::{describe, mastership, slot};
use super::{Group, Survey};

/// Each costs four requests at every login.
const MAX_SATELLITES: usize = 256;

pub const SATELLITES: Group = Group {
    names: &["jnu_satellite", "satellites_info"],
    derive: |survey| {
        let reply = survey.ask(Element::new("get-jnu-satellites-information"));
        let listed: Vec<_> =
            reply.iter().flat_map(|reply| reply.root().descendants("satellite-information")).collect();
        let described = listed.iter().take(MAX_SATELLITES).filter_map(|&satellite| {
            let address = satellite.text_of("satellite-ip").filter(|address| !address.is_empty())?;
            Some((address, facts_of(survey, satellite, address)))
        });
        Some(vec![(!listed.is_empty()).into(), described.collect::<Dict>().into()])
    },
};

fn facts_of(survey: &Survey, satellite: Node, address: &str) -> Dict {
    let facts = dict! {
        "alive" => satellite.text_of("alive"),
        "model" => satellite.text_of("satellite-model"),
        "version" => satellite.text_of("satellite-version"),
        "2RE" => false,
        "RE_hw_mi" => false,
        "vc_capable" => false,
    };
    let unknown =
        "hostname os_name serialnumber RE0 RE1 re_info re_master master vc_mode vc_fabric vc_master";
    unknown.split(' ').for_each(|name| facts.insert(name, Value::None));
    if satellite.text_of("alive") != Some("up") {
        return facts;
    }
    let learn = |request: &str, read: fn(Node) -> Option<Dict>| {
        let reply = survey.ask(Element::new(request).leaf("device-list", address))?;
        let devices = || reply.root().descendants("satellite-device");
        read(
            devices()
                .find(|device| device.text_of("satellite-mgmt-ip") == Some(address))
                .or(devices().next())?,
        )
    };
    let learned = [
        learn("get-software-information", software),
        learn("get-route-engine-information", |device| Some(engines(device))),
        learn("get-chassis-inventory", |device| Some(dict! { "serialnumber" => serial_number(device) })),
        learn("get-virtual-chassis-information", |device| {
            let information = device.descendants("virtual-chassis-information").next()?;
            Some(VIRTUAL_CHASSIS.names.iter().copied().zip(virtual_chassis(information)).collect())
        }),
    ];
    learned.iter().flatten().for_each(|more| facts.update(more));
    facts
}

fn software(device: Node) -> Option<Dict> {
    let information = device.descendants("software-information").next()?;
    let fields = [
        ("hostname", "host-name"),
        ("os_name", "os-name"),
        ("model", "product-model"),
        ("version", "junos-version"),
    ];
    Some(fields.into_iter().filter_map(|(fact, tag)| Some((fact, information.text_of(tag)?))).collect())
}

fn engines(device: Node) -> Dict {
    let all: Vec<_> = device.descendants("route-engine").collect();
    let slots = dict! { "default" => all.first().copied().map(describe).unwrap_or_default() };
    all.iter().for_each(|&engine| slots.insert(slot(engine), describe(engine)));
    let master = all.iter().find(|&&engine| mastership(engine) == "master").or(all.first());
    let master = master.map_or("0", |&engine| slot(engine));
    dict! {
        "2RE" => all.len() > 1,
        "RE0" => slots.get("0"),
        "RE1" => slots.get("1"),
        "re_info" => dict! { "default" => slots },
        "re_master" => dict! { "default" => master },
        "master" => format!("RE{master}"),
    }
}
