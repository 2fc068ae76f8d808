//! `network_settings`: changes to the attributes of network interfaces, which have pyroute2's names.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::path::Path;

use brine_runtime::prelude::*;
use brine_text::number;
use brine_text::regex::{Flags, Regex};
use brine_toolkit::tool;
use brine_value::json;

use crate::beacon::Beacon;
use crate::settings::Settings;

const INTERFACES: &str = "/sys/class/net";

/// Each gives `None` where the interface has no such attribute.
type Attribute = (&'static str, fn(&Interface) -> Option<Value>);

const ATTRIBUTES: &[Attribute] = &[
    ("address", |it| it.text("address").map(Value::from)),
    ("broadcast", |it| it.text("broadcast").map(Value::from)),
    ("carrier", |it| it.number("carrier").or(Some(0.into()))),
    ("carrier_changes", |it| it.number("carrier_changes")),
    ("family", |_| Some(0.into())),
    ("flags", |it| it.flags()),
    ("group", |it| it.number("netdev_group")),
    ("ifi_type", |it| it.number("type")),
    ("ifname", |it| Some(it.name.into())),
    ("index", |it| it.number("ifindex")),
    ("ipaddr", |it| it.addresses()),
    ("ipdb_priority", |_| Some(0.into())),
    ("ipdb_scope", |_| Some("system".into())),
    ("kind", |it| it.detail("linkinfo")?.get("info_kind")),
    ("linkmode", |it| it.number("link_mode")),
    ("mtu", |it| it.number("mtu")),
    ("neighbours", |it| it.column(&["neighbour", "show", "nud", "all", "dev"], "dst")),
    ("num_rx_queues", |it| it.detail("num_rx_queues")),
    ("num_tx_queues", |it| it.detail("num_tx_queues")),
    ("operstate", |it| Some(it.text("operstate")?.to_uppercase().into())),
    ("ports", |it| it.column(&["link", "show", "master"], "ifindex")),
    ("promiscuity", |it| it.detail("promiscuity")),
    ("qdisc", |it| it.detail("qdisc")),
    ("txqlen", |it| it.number("tx_queue_len")),
];

struct NetworkSettings {
    watches: Vec<Watch>,
    coalesces: bool,
    last: HashMap<(String, &'static str), Value>,
    has_checked: bool,
}

struct Watch {
    /// The name of an interface, or else a pattern for several.
    pattern: Regex,
    /// Each with the one value to report, if not any.
    attributes: Vec<(&'static Attribute, Option<Value>)>,
}

pub fn read(settings: &Settings) -> Result<Box<dyn Beacon>> {
    if settings.get("interfaces").is_some_and(|it| it.as_dict().is_none()) {
        bail!(Config, "interfaces section for network_settings beacon must be a dictionary.");
    }
    let sections = settings
        .sections("interfaces", "Interface attributes for network_settings beacon must be a dictionary.")?;
    settings.expect(&["interfaces", "coalesce"]);
    let attribute =
        |(name, options): (Value, Value)| match ATTRIBUTES.iter().find(|(known, _)| name == *known) {
            Some(attribute) => Ok((attribute, options.get("onvalue").filter(|value| !value.is_none()))),
            None => bail!(Config, "Invalid attributes in beacon configuration."),
        };
    let watch = |(pattern, options): (Str, Dict)| {
        let attributes = options.pairs().into_iter().map(attribute).collect::<Result<_>>()?;
        Ok(Watch { pattern: Regex::new(&pattern, Flags::NONE)?, attributes })
    };
    let watches = sections.into_iter().map(watch).collect::<Result<_>>()?;
    let coalesces = settings.flag("coalesce");
    Ok(Box::new(NetworkSettings { watches, coalesces, last: HashMap::new(), has_checked: false }))
}

impl Watch {
    fn chosen<'a>(&self, names: &'a [String]) -> Vec<&'a String> {
        let named = names.iter().find(|name| *name == self.pattern.pattern());
        let matching = || names.iter().filter(|name| self.pattern.is_match(name).unwrap_or(false)).collect();
        named.map_or_else(matching, |name| vec![name])
    }
}

impl Beacon for NetworkSettings {
    fn check(&mut self, context: &Context) -> Result<Vec<Dict>> {
        let entries =
            fs::read_dir(INTERFACES).map_err(|cause| Error::io(format_args!("list {INTERFACES}"), cause))?;
        let names: Vec<_> = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        let (changes, mut current) = (Dict::new(), HashMap::new());
        for (watch, name) in
            self.watches.iter().flat_map(|it| it.chosen(&names).into_iter().map(move |name| (it, name)))
        {
            let interface = Interface { view: context, name, details: OnceCell::new() };
            let change = changes.get(name.as_str()).and_then(|it| it.as_dict().cloned()).unwrap_or_default();
            for ((attribute, look), only) in &watch.attributes {
                let Some(value) = look(&interface) else { continue };
                let key = (name.clone(), *attribute);
                if self.last.get(&key) != Some(&value) && only.as_ref().is_none_or(|only| *only == value) {
                    change.insert(*attribute, &value);
                }
                current.insert(key, value);
            }
            if self.has_checked && !change.is_empty() {
                changes.insert(name.as_str(), change);
            }
        }
        (self.last, self.has_checked) = (current, true);
        if self.coalesces && !changes.is_empty() {
            context.node().grains.refresh();
            return Ok(vec![dict! { "tag" => "result", "changes" => changes }]);
        }
        let event = |(name, change): (Value, Value)| dict! { "tag" => &name, "interface" => name, "change" => change };
        Ok(changes.pairs().into_iter().map(event).collect())
    }
}

/// Most attributes are files. `ip` is run only for the others.
struct Interface<'a> {
    view: &'a View,
    name: &'a str,
    details: OnceCell<Option<Value>>,
}

impl Interface<'_> {
    fn text(&self, file: &str) -> Option<String> {
        Some(fs::read_to_string(Path::new(INTERFACES).join(self.name).join(file)).ok()?.trim_end().into())
    }

    fn number(&self, file: &str) -> Option<Value> {
        number::parse_int(&self.text(file)?, 0)
    }

    /// The file leaves out the two flags that the kernel works out when it is asked.
    fn flags(&self) -> Option<Value> {
        const RUNNING: i64 = 0x40;
        const LOWER_UP: i64 = 0x1_0000;
        let has_carrier = self.text("carrier").is_some_and(|carrier| carrier == "1");
        let is_running = has_carrier && matches!(&*self.text("operstate")?, "up" | "unknown");
        let implied = i64::from(has_carrier) * LOWER_UP + i64::from(is_running) * RUNNING;
        Some((self.number("flags")?.as_int()? | implied).into())
    }

    /// The rows that `ip` gives for `words` and this interface's name.
    fn ask(&self, words: &[&str]) -> Option<Vec<Value>> {
        let answer = tool::says(self.view, "ip", &[&["-json", "-details"], words, &[self.name]].concat());
        let rows = answer.and_then(|text| json::load(&text));
        rows.inspect_err(|error| log::warn!("The network_settings beacon cannot read {}: {error}", self.name))
            .ok()?
            .to_vec()
    }

    fn column(&self, words: &[&str], key: &str) -> Option<Value> {
        Some(Value::List(self.ask(words)?.iter().filter_map(|row| row.get(key)).collect()))
    }

    fn detail(&self, key: &str) -> Option<Value> {
        self.details.get_or_init(|| self.ask(&["address", "show", "dev"])?.pop()).as_ref()?.get(key)
    }

    fn addresses(&self) -> Option<Value> {
        let pair = |address: &Value| Some(list![address.get("local")?, address.get("prefixlen")?]);
        Some(Value::List(self.detail("addr_info")?.to_vec()?.iter().filter_map(pair).collect()))
    }
}
