//! Which routing engine we have reached, and what kind of device it is.

use std::cell::LazyCell;

use brine_netconf::{Element, Node, Spacing};
use brine_value::Value;

use super::{Group, Survey, committed, field_where, find_text};

pub const CURRENT_ENGINE: Group = Group {
    names: &["current_re"],
    derive: |survey| {
        let request = match survey.is_evolved() {
            true => Element::new("get-system-nodes-information"),
            false => Element::new("get-interface-information")
                .leaf("routing-instance", "__juniper_private1__")
                .flag("terse"),
        };
        let names = match survey.ask(request) {
            Some(reply) if survey.is_evolved() => active_nodes(reply.body()?),
            Some(reply) => names_of_addresses(survey, reply.body()?)?,
            None => vec![server_slot(survey)?],
        };
        (!names.is_empty()).then(|| vec![names.into()])
    },
};

fn active_nodes(nodes: Node) -> Vec<String> {
    let is_active = |node: &Node| {
        node.descendants("system-node-info-node-attribute").any(|one| one.text() == "RE (Active)")
    };
    let active = nodes.descendants("system-nodes-info-entry").filter(is_active);
    active.filter_map(|node| node.text_of("system-node-info-node-name")).map(String::from).collect()
}

/// A routing engine's internal addresses have names, such as `re0` and `master`.
fn names_of_addresses(survey: &Survey, interfaces: Node) -> Option<Vec<String>> {
    let hosts = LazyCell::new(|| Some(survey.file("/etc/hosts.junos")?.body()?.text().to_owned()));
    let families = interfaces.descendants("address-family");
    let families = families.filter(|family| family.text_of("address-family-name") == Some("inet"));
    let mut names = Vec::new();
    for address in families.flat_map(|family| family.descendants("ifa-local")) {
        let address = address.text().split('/').next()?;
        let mut found = names_in_hosts(hosts.as_deref()?, address);
        if found.is_empty() && !address.is_empty() {
            found.extend(cluster_role(survey, address).map(String::from));
        }
        for name in found {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    Some(names)
}

/// In a name, `%d` stands for the third number of the address.
fn names_in_hosts(hosts: &str, address: &str) -> Vec<String> {
    let wanted: Vec<_> = address.split('.').collect();
    let mut names = Vec::new();
    for line in hosts.lines() {
        let mut words = line.split('#').next().unwrap_or(line).split_whitespace();
        let Some(listed) = words.next() else { continue };
        if listed == address {
            names.extend(words.clone().map(String::from));
        }
        if let (&[a, b, _, d], &[first, second, third, fourth]) =
            (&listed.split('.').collect::<Vec<_>>()[..], &wanted[..])
            && (a, b, d) == (first, second, fourth)
            && third != "255"
        {
            names.extend(words.filter(|name| name.contains("%d")).map(|name| name.replace("%d", third)));
        }
    }
    names
}

/// An SRX cluster makes its addresses from its id.
fn cluster_role(survey: &Survey, address: &str) -> Option<&'static str> {
    let id: u32 = survey.fact("srx_cluster_id").as_str()?.parse().ok()?;
    let second = if id.is_multiple_of(16) { id } else { id % 16 * 16 };
    match address.strip_suffix(&format!(".{second}.0.1"))? {
        "129" => Some("node0"),
        "130" => Some("node1"),
        "143" => Some("primary"),
        _ => None,
    }
}

/// The device manager of a sliced node has no internal interfaces.
fn server_slot(survey: &Survey) -> Option<String> {
    let reply = survey.ask(Element::new("get-software-information"))?;
    let comment = field_where(reply.body()?, "package-information", ("name", "Server slot"), "comment")?;
    let number: String =
        comment.split_once("Server slot : ")?.1.chars().take_while(char::is_ascii_digit).collect();
    (!number.is_empty()).then(|| format!("server{number}"))
}

pub const DOMAIN: Group = Group {
    names: &["domain", "fqdn"],
    derive: |survey| {
        let mut domain = match survey.ask_as(committed("system/domain-name"), Spacing::Normalized) {
            Ok(reply) => find_text(reply.body()?, "domain-name").map(String::from),
            Err(Some(refusal)) if refusal.is_permission() => None,
            Err(_) => return None,
        };
        if domain.is_none() {
            let read =
                |path| Some(survey.file(path)?.body()?.text().to_owned()).filter(|text| !text.is_empty());
            let resolver =
                read("/etc/resolv.conf").or_else(|| read("/var/etc/resolv.conf")).unwrap_or_default();
            domain =
                resolver.split_whitespace().skip_while(|word| *word != "domain").nth(1).map(String::from);
        }
        let fqdn = match (survey.fact("hostname"), &domain) {
            (Value::Str(host), Some(domain)) => format!("{host}.{domain}").into(),
            (host, _) => host,
        };
        Some(vec![domain.into(), fqdn])
    },
};

pub const HOME: Group = Group {
    names: &["HOME"],
    derive: |survey| {
        let reply = survey.ask(Element::new("file-list").leaf("path", "~"))?;
        let path = reply.root().descendants("directory-list").next()?.attribute("root-path")?;
        Some(vec![path.trim_end_matches('/').into()])
    },
};

pub const INTERFACE_STYLE: Group = Group {
    names: &["ifd_style"],
    derive: |survey| match survey.fact("personality").as_str() {
        Some("JDM") => None,
        Some("SWITCH") => Some(vec!["SWITCH".into()]),
        _ => Some(vec!["CLASSIC".into()]),
    },
};

pub const PERSONALITY: Group = Group {
    names: &["personality", "virtual"],
    derive: |survey| {
        let engine = || {
            survey.fact("re_info").get("default")?.get("default")?.get("model").map(|model| model.to_str())
        };
        let model = survey.fact("model");
        let model = model.as_str()?;
        let is = |prefix: &str| model.starts_with(prefix);
        let srx_digits = model
            .strip_prefix("SRX")
            .map_or(0, |rest| rest.trim_start().chars().take_while(char::is_ascii_digit).count());
        let (personality, is_virtual) = match model {
            _ if is("EX") || is("QFX") => ("SWITCH", false),
            _ if is("MX") => match &*engine()? {
                "RE-VMX" => ("MX", true),
                other if other.contains("GNF") => ("MX-GNF", true),
                _ => ("MX", false),
            },
            _ if is("VMX") || model == "VRR" => ("MX", true),
            _ if is("VJX") => ("SRX_BRANCH", true),
            _ if is("M") => ("M", false),
            _ if is("T") => ("T", false),
            _ if is("PTX") => ("PTX", &*engine()? == "RE-VIRTUAL"),
            _ if srx_digits >= 4 => match model.get(model.len() - 4..)?.parse::<u32>().ok()? {
                5001.. => ("SRX_HIGHEND", false),
                _ => ("SRX_MIDRANGE", false),
            },
            _ if srx_digits == 3 => ("SRX_BRANCH", false),
            _ if model.contains("FIREFLY") => ("SRX_BRANCH", true),
            _ if is("NFX") => ("NFX", false),
            _ if is("ACX") => ("ACX", false),
            "OLIVE" => ("OLIVE", true),
            "JUNOS_NODE_SLICING" => ("JDM", true),
            _ => return None,
        };
        Some(vec![personality.into(), is_virtual.into()])
    },
};
