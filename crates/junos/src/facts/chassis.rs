//! The hardware, and how several boxes make one device.

use brine_netconf::{Element, Node, Spacing};
use brine_value::{Dict, Value, dict};

use super::{Group, command, field_where, find_text};

pub const SWITCH_STYLE: Group = Group {
    names: &["switch_style"],
    derive: |survey| {
        if let Some(reply) =
            survey.ask(Element::new("get-ethernet-switching-table-information").flag("summary"))
        {
            match reply.body()?.name() {
                "l2ng-l2ald-rtb-macdb" => return Some(vec!["VLAN_L2NG".into()]),
                "ethernet-switching-table-information" => return Some(vec!["VLAN".into()]),
                _ => {}
            }
        }
        let has_bridges = match survey.ask_as(command("show bridge mac-table count"), Spacing::Normalized) {
            Ok(reply) => reply.body()?.name() == "l2ald-rtb-mac-count",
            Err(Some(refusal)) if refusal.chief().bad_element.as_deref() == Some("bridge") => false,
            Err(Some(refusal)) if refusal.message() == "the l2-learning subsystem is not running" => true,
            Err(_) => return None,
        };
        Some(vec![if has_bridges { "BRIDGE_DOMAIN" } else { "NONE" }.into()])
    },
};

pub const CLUSTER: Group = Group {
    names: &["srx_cluster", "srx_cluster_id", "srx_cluster_redundancy_group"],
    derive: |survey| {
        let reply = survey.ask(Element::new("get-chassis-cluster-status"))?;
        let status = reply.body()?;
        if status.name() == "error" {
            return Some(vec![false.into()]);
        }
        let groups = status.children().filter(|child| child.name() == "redundancy-group");
        let groups: Dict =
            groups.map(|group| (group.text_of("redundancy-group-id"), redundancy(group))).collect();
        Some(vec![true.into(), status.text_of("cluster-id").into(), groups.into()])
    },
};

/// The nodes' fields follow each other in one flat list.
fn redundancy(group: Node) -> Dict {
    const FIELDS: [(&str, &str); 5] = [
        ("priority", "device-priority"),
        ("status", "redundancy-group-status"),
        ("preempt", "preempt"),
        ("failover_mode", "failover-mode"),
        ("monitor-failures", "monitor-failures"),
    ];
    let facts = dict! {
        "cluster_id" => group.text_of("cluster-id"),
        "failover_count" => group.text_of("redundancy-group-failover-count"),
    };
    for list in group.descendants("device-stats") {
        let mut columns = FIELDS.map(|(fact, tag)| (fact, list.descendants(tag)));
        for name in list.descendants("device-name") {
            let row = columns.iter_mut().map(|(fact, column)| Some((*fact, column.next()?.text())));
            if let Some(fields) = row.collect::<Option<Dict>>() {
                facts.insert(name.text(), fields);
            }
        }
    }
    facts
}

pub const INVENTORY: Group = Group {
    names: &["RE_hw_mi", "serialnumber"],
    derive: |survey| {
        let reply = survey.ask(Element::new("get-chassis-inventory"))?;
        let body = reply.body()?;
        if body.name() == "error" || body.text().contains("can only be used on the master routing engine") {
            return None;
        }
        Some(vec![(body.name() == "multi-routing-engine-results").into(), serial_number(body).into()])
    },
};

pub fn serial_number(inventory: Node<'_>) -> Option<&str> {
    let chassis = inventory.descendants("chassis").find_map(|chassis| chassis.text_of("serial-number"));
    let plane = |name| field_where(inventory, "chassis-module", ("name", name), "serial-number");
    [chassis, plane("Backplane"), plane("Midplane")].into_iter().flatten().find(|number| !number.is_empty())
}

pub const VIRTUAL_CHASSIS: Group = Group {
    names: &["vc_capable", "vc_mode", "vc_fabric", "vc_master"],
    derive: |survey| {
        let reply = survey.ask(Element::new("get-virtual-chassis-information"));
        match reply.as_ref().and_then(|reply| reply.body()) {
            Some(body) => (masters(body).count() <= 1).then(|| virtual_chassis(body)),
            None => Some(vec![false.into()]),
        }
    },
};

pub fn virtual_chassis(information: Node) -> Vec<Value> {
    let identity = information.descendants("virtual-chassis-id-information").next();
    vec![
        true.into(),
        find_text(information, "virtual-chassis-mode").into(),
        identity.map(|identity| identity.attribute("style") == Some("fabric")).into(),
        masters(information).next().into(),
    ]
}

fn masters(information: Node<'_>) -> impl Iterator<Item = &str> {
    let roles = information.descendants("member-role").filter(|role| role.text().starts_with("Master"));
    roles.filter_map(|role| role.parent()?.text_of("member-id"))
}
