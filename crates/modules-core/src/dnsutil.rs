//! The `dnsutil` module: lookups, the hosts file, and serial numbers for zones.

mod hosts;
mod zone;

use std::net::IpAddr;

use brine_host::names;
use brine_runtime::prelude::*;
use brine_text::date;
use brine_text::ip::Interface;
use brine_toolkit::tool;

pub static MODULE: Module = Module::new(
    "dnsutil",
    &[
        &IPV4_RECORDS,
        &IPV6_RECORDS,
        &NAME_SERVERS,
        &MAIL_SERVERS,
        &MAIL_SENDERS,
        &CHECK_IP,
        &hosts::PARSE_HOSTS,
        &hosts::HOSTS_APPEND,
        &hosts::HOSTS_REMOVE,
        &SERIAL,
        &zone::PARSE_ZONE,
    ],
);

/// The same lookups, under the name that they have where `dig` is installed.
pub static DIG_MODULE: Module = Module::new(
    "dig",
    &[
        &IPV4_RECORDS,
        &IPV6_RECORDS,
        &NAME_SERVERS,
        &MAIL_SERVERS,
        &MAIL_SENDERS,
        &IS_ADDRESS,
        &CANONICAL_NAME,
        &REVERSE_NAMES,
        &TEXT_RECORDS,
    ],
)
.aliases(&[
    ("a", &IPV4_RECORDS),
    ("aaaa", &IPV6_RECORDS),
    ("cname", &CANONICAL_NAME),
    ("ptr", &REVERSE_NAMES),
    ("ns", &NAME_SERVERS),
    ("mx", &MAIL_SERVERS),
    ("spf", &MAIL_SENDERS),
])
.when(|view| {
    view.host()
        .which("dig")
        .map(drop)
        .ok_or_else(|| "The dig execution module cannot be loaded: the dig binary is not in the path.".into())
});

/// Ten times what the standard allows; records that include each other would never end.
const MAX_SPF_LOOKUPS: usize = 100;

const NEEDS_DIG: &str = "This function requires dig, which is not currently available";

/// Lists the IPv4 addresses of `host`. Asking a particular `nameserver` needs `dig`.
///
///     salt '*' dnsutil.A www.example.com
#[function(name = "A")]
fn ipv4_records(view: &View, host: &str, nameserver: Option<&str>) -> Result<Value> {
    addresses(view, host, "A", nameserver)
}

/// Lists the IPv6 addresses of `host`. Asking a particular `nameserver` needs `dig`.
///
///     salt '*' dnsutil.AAAA www.example.com
#[function(name = "AAAA")]
fn ipv6_records(view: &View, host: &str, nameserver: Option<&str>) -> Result<Value> {
    addresses(view, host, "AAAA", nameserver)
}

/// Lists the name servers of `domain`, as addresses unless `resolve=False`. It needs `dig`.
///
///     salt '*' dnsutil.NS example.com
#[function(name = "NS")]
fn name_servers(
    view: &View,
    domain: &str,
    #[default(true)] resolve: bool,
    nameserver: Option<&str>,
) -> Result<Value> {
    let Some(servers) = dig(view, domain, "NS", nameserver)? else { return Ok(NEEDS_DIG.into()) };
    if !resolve {
        return Ok(servers.into());
    }
    let resolved = servers
        .iter()
        .map(|server| Ok(addresses(view, server, "A", nameserver)?.to_vec().unwrap_or_default()));
    Ok(resolved.collect::<Result<Vec<_>>>()?.concat().into())
}

/// Lists the mail servers of `domain`, each as a priority and a name, or with `resolve` an address.
/// It needs `dig`.
///
///     salt '*' dnsutil.MX example.com
#[function(name = "MX")]
fn mail_servers(
    view: &View,
    domain: &str,
    #[default(false)] resolve: bool,
    nameserver: Option<&str>,
) -> Result<Value> {
    let Some(records) = dig(view, domain, "MX", nameserver)? else { return Ok(NEEDS_DIG.into()) };
    let servers = List::new();
    for (priority, name) in records.iter().filter_map(|record| record.split_once(' ')) {
        let server = match resolve {
            true => addresses(view, name, "A", nameserver)?.as_list().and_then(|found| found.get(0)),
            false => Some(name.into()),
        };
        servers.push(list![priority, server]);
    }
    Ok(servers.into())
}

/// Lists the addresses and networks that may send mail for `domain`, following includes and redirects.
/// It needs `dig`.
///
///     salt '*' dnsutil.SPF example.com
#[function(name = "SPF")]
fn mail_senders(
    view: &View,
    domain: &str,
    #[default("SPF")] record: &str,
    nameserver: Option<&str>,
) -> Result<Value> {
    let (senders, mut pending, mut lookups) = (List::new(), vec![format!("include:{domain}")], 0);
    while let Some(term) = pending.pop() {
        match term.trim_start_matches(['+', '~']).split_once([':', '=']) {
            Some(("ip4" | "ip6", network)) if check_ip(network.into())? => senders.push(network),
            Some(("include" | "redirect", other)) => {
                lookups += 1;
                if lookups > MAX_SPF_LOOKUPS {
                    bail!(Limit, "The SPF record of {domain} leads to more than {MAX_SPF_LOOKUPS} others");
                }
                let Some(mut records) = dig(view, other, record, nameserver)? else {
                    return Ok(NEEDS_DIG.into());
                };
                if records.is_empty() && record == "SPF" {
                    records = dig(view, other, "TXT", nameserver)?.unwrap_or_default();
                }
                // A long record comes as several quoted pieces.
                let mut texts = records.iter().map(|record| record.replace("\" \"", "").replace('"', ""));
                let policy = texts.find(|text| text.starts_with("v=spf1 ")).unwrap_or_default();
                pending.extend(policy.split_whitespace().rev().map(str::to_owned));
            }
            _ => {}
        }
    }
    Ok(senders.into())
}

/// Says whether the text is an IP address, with or without a prefix length.
///
///     salt '*' dnsutil.check_ip 192.0.2.0/24
#[function]
fn check_ip(ip_addr: Value) -> Result<bool> {
    let parsed = ip_addr.as_str().and_then(Interface::parse);
    Ok(parsed.is_some_and(|parsed| parsed.prefix() >= if parsed.address.is_ipv4() { 1 } else { 8 }))
}

/// Says whether the text is an IP address, with or without a prefix length.
///
///     salt '*' dig.check_ip 192.0.2.0/24
#[function(name = "check_ip")]
fn is_address(addr: Value) -> Result<bool> {
    check_ip(addr)
}

/// Returns the name that `host` is an alias of.
///
///     salt '*' dig.CNAME www.example.com
#[function(name = "CNAME")]
fn canonical_name(view: &View, host: &str, nameserver: Option<&str>) -> Result<Value> {
    Ok(answer(view, &["-q", host, "-t", "CNAME"], nameserver)?
        .map_or_else(|| List::new().into(), Value::from))
}

/// Lists the names that the address `host` leads back to.
///
///     salt '*' dig.PTR 192.0.2.1
#[function(name = "PTR")]
fn reverse_names(view: &View, host: &str, nameserver: Option<&str>) -> Result<List> {
    Ok(answer(view, &["-x", host], nameserver)?.iter().flat_map(|text| text.split('\n')).collect())
}

/// Lists the text records of `host`, in their quotes.
///
///     salt '*' dig.TXT example.com
#[function(name = "TXT")]
fn text_records(view: &View, host: &str, nameserver: Option<&str>) -> Result<List> {
    Ok(answer(view, &["-q", host, "-t", "TXT"], nameserver)?
        .iter()
        .flat_map(|text| text.split('\n'))
        .collect())
}

/// Returns a zone's serial number, `YYYYMMDDnn`, which is kept in a grain. `update` moves it on first.
///
///     salt '*' dnsutil.serial example.com update=True
#[function]
fn serial(context: &Context, #[default("")] zone: &str, #[default(false)] update: bool) -> Result<Value> {
    let grain = if zone.is_empty() { "dnsserial".to_owned() } else { format!("dnsserial_{zone}") };
    let stored = context.grains().get(&grain).filter(Value::is_true);
    let first_today = date::strftime(&date::read(&Value::None)?, "%Y%m%d01");
    if !update {
        return Ok(stored.unwrap_or_else(|| first_today.into()));
    }
    let next = match stored.map(|stored| stored.to_string()).filter(|stored| *stored >= first_today) {
        None => first_today,
        Some(stored) if let Ok(number) = stored.parse::<u32>() => (u64::from(number) + 1).to_string(),
        Some(stored) => bail!(Value, "The grain {grain} holds '{stored}', which is not a serial number"),
    };
    context.call("grains.setval", args![grain, &next])?;
    Ok(next.into())
}

fn addresses(view: &View, host: &str, record_type: &str, nameserver: Option<&str>) -> Result<Value> {
    if let Some(mut lines) = dig(view, host, record_type, nameserver)? {
        lines.retain(|line| line.parse::<IpAddr>().is_ok());
        return Ok(lines.into());
    }
    if nameserver.is_some() {
        return Ok(NEEDS_DIG.into());
    }
    let found =
        names::addresses(host).into_iter().filter(|address| address.is_ipv4() == (record_type == "A"));
    let found: List = found.map(|address| address.to_string()).collect();
    Ok(if found.is_empty() { format!("Unable to resolve {host}").into() } else { found.into() })
}

/// The records, or nothing if `dig` is not installed.
fn dig(view: &View, name: &str, record_type: &str, nameserver: Option<&str>) -> Result<Option<Vec<String>>> {
    if view.host().which("dig").is_none() {
        return Ok(None);
    }
    let text = answer(view, &["-q", name, "-t", record_type], nameserver)?.unwrap_or_default();
    Ok(Some(text.lines().map(str::to_owned).collect()))
}

/// What `dig` prints, or nothing if it fails.
fn answer(view: &View, question: &[&str], nameserver: Option<&str>) -> Result<Option<String>> {
    let command = tool::command(view, "dig")?.arg("+short").args(question);
    let output = view.host().probe(&command.args(nameserver.map(|server| format!("@{server}"))))?;
    if !output.succeeded() {
        log::warn!("dig returned exit code '{}'. Returning empty list as fallback.", output.code);
    }
    Ok(output.succeeded().then(|| output.stdout_text()))
}
