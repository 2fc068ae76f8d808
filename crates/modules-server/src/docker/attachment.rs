//! How containers are attached to networks.

use std::collections::BTreeMap;

use brine_runtime::prelude::*;
use brine_toolkit::arguments::entries;
use brine_value::FromValue;

use super::client::{self, Description, old_and_new};
use super::spelling::{self, Words};

/// Each setting's name in a state, its flag for `docker network connect`, and its path in an endpoint.
const SETTINGS: [(&str, &str, &str); 5] = [
    ("aliases", "alias", "Aliases"),
    ("links", "link", "Links"),
    ("ipv4_address", "ip", "IPAMConfig:IPv4Address"),
    ("ipv6_address", "ip6", "IPAMConfig:IPv6Address"),
    ("link_local_ips", "link-local-ip", "IPAMConfig:LinkLocalIPs"),
];

const AUTOMATIC: &str = "automatic";
const ADDRESSING: &str = "IPConfiguration";

/// The flags that attach one container to one network, sorted.
#[derive(Clone, PartialEq)]
pub struct Attachment(Vec<String>);

impl Attachment {
    fn new(value_of: impl Fn(&str, &str) -> Value) -> Result<Self> {
        let flags = |(name, flag, path)| -> Words {
            let spell = if name == "links" { spelling::links } else { spelling::several };
            Ok(spell(&value_of(name, path))?.iter().map(|word| format!("--{flag}={word}")).collect())
        };
        let mut flags = SETTINGS.map(flags).into_iter().collect::<Result<Vec<_>>>()?.concat();
        flags.sort();
        Ok(Self(flags))
    }

    /// The settings under the engine's keys.
    fn describe(&self) -> [(&'static str, Value); 3] {
        let [aliases, links, four, six, local] = SETTINGS.map(|(_, flag, _)| {
            let words: List =
                self.0.iter().filter_map(|word| word.strip_prefix(&format!("--{flag}="))).collect();
            (!words.is_empty()).then_some(words)
        });
        let only = |words: Option<List>| words?.to_vec().pop();
        let addresses = [
            ("IPv4Address", only(four)),
            ("IPv6Address", only(six)),
            ("LinkLocalIPs", local.map(Value::from)),
        ];
        let addresses: Dict = addresses.into_iter().filter(|(_, address)| address.is_some()).collect();
        [
            ("Aliases", aliases.into()),
            ("Links", links.into()),
            ("IPAMConfig", (!addresses.is_empty()).then_some(addresses).into()),
        ]
    }

    /// How the container gets its address, in Salt's words.
    fn addressing(attachment: Option<&Self>) -> &'static str {
        match attachment.map(Self::describe) {
            None => "not connected",
            Some([.., (_, Value::None)]) => AUTOMATIC,
            Some(_) => "static",
        }
    }

    pub fn plain() -> Self {
        Self(Vec::new())
    }

    pub fn connect(&self, context: &Context, network: &str, container: &str) -> Result<()> {
        let flags = self.0.iter().map(String::as_str);
        client::tell(
            context,
            ["network", "connect"].into_iter().chain(flags).chain(["--", network, container]),
        )
        .map(drop)
    }
}

pub fn disconnect(context: &Context, network: &str, container: &str) -> Result<()> {
    client::tell(context, ["network", "disconnect", "--", network, container]).map(drop)
}

/// Says which addresses the engine chose, in place of the bare word that it does.
fn name_addresses(change: &Dict, container: &Description, network: &Value, side: &str) {
    if change.get(ADDRESSING).and_then(|addressing| addressing.get(side)) != Some(AUTOMATIC.into()) {
        return;
    }
    let endpoint = container.dict("NetworkSettings:Networks").get(network).unwrap_or_default();
    for key in ["IPAddress", "Gateway", "GlobalIPv6Address", "IPv6Gateway"] {
        if let Some(address) = endpoint.get(key).filter(Value::is_true) {
            change.remove(ADDRESSING);
            change
                .insert(key, if side == "old" { old_and_new(address, ()) } else { old_and_new((), address) });
        }
    }
}

/// Completes [`Attachments::differences`] once the container runs.
pub fn name_new_addresses(differences: &Dict, container: &Description) {
    for (network, change) in differences.pairs() {
        change.as_dict().into_iter().for_each(|change| name_addresses(change, container, &network, "new"));
    }
}

/// A container's attachments, by network.
pub struct Attachments(pub BTreeMap<String, Attachment>);

impl FromValue for Attachments {
    fn from_value(value: Value) -> Result<Self> {
        let listed = if value.as_str().is_some() { spelling::several(&value)?.into() } else { value };
        let Some(networks) = entries(&listed) else { bail!(Invocation, "expected a list of networks") };
        let attach = |(network, settings): (Value, Value)| {
            let settings: Dict = entries(&settings).unwrap_or_default().into_iter().collect();
            let attachment = Attachment::new(|name, _| settings.remove(name).unwrap_or_default())?;
            match settings.keys().first() {
                Some(name) => bail!(Invocation, "Brine does not support the network setting '{name}'"),
                None => Ok((network.to_string(), attachment)),
            }
        };
        networks.into_iter().map(attach).collect::<Result<_>>().map(Self)
    }
}

impl Attachments {
    pub fn of(container: &Description) -> Result<Self> {
        // Older engines add the short id as an alias.
        let own_alias = format!("--alias={}", container.text("Id").get(..12).unwrap_or_default());
        let read = |(network, endpoint): (Value, Value)| {
            let mut attachment = Attachment::new(|_, path| Description(endpoint.clone()).at(path))?;
            attachment.0.retain(|flag| *flag != own_alias);
            Ok((network.to_string(), attachment))
        };
        container
            .dict("NetworkSettings:Networks")
            .pairs()
            .into_iter()
            .map(read)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// The networks on which a container is not as wanted, with each setting before and after.
    pub fn differences(&self, container: &Description) -> Result<Dict> {
        let current = Self::of(container)?;
        let change = |network: &String| {
            let sides = [current.0.get(network), self.0.get(network)];
            let [old, new] = sides.map(|side| side.cloned().unwrap_or_else(Attachment::plain).describe());
            let differing = old.into_iter().zip(new).filter(|(old, new)| old != new);
            let change: Dict = differing.map(|((key, old), (_, new))| (key, old_and_new(old, new))).collect();
            let [old, new] = sides.map(Attachment::addressing);
            if old != new && [old, new].contains(&AUTOMATIC) {
                change.insert(ADDRESSING, old_and_new(old, new));
                name_addresses(&change, container, &network.into(), "old");
            }
            change
        };
        let networks =
            self.0.keys().chain(current.0.keys()).filter(|it| self.0.get(*it) != current.0.get(*it));
        Ok(networks.map(|it| (it, change(it))).collect())
    }

    /// Returns a sentence for each network that changed.
    pub fn apply(&self, context: &Context, name: &str) -> Result<Vec<String>> {
        let container = Description::require(context, "container", name)?;
        let (current, mut sentences) = (Self::of(&container)?, Vec::new());
        for network in self.differences(&container)?.keys() {
            let network = network.to_str();
            let was_attached = current.0.contains_key(&*network);
            if was_attached {
                disconnect(context, &network, name)?;
            }
            let wanted = self.0.get(&*network);
            wanted.map(|attachment| attachment.connect(context, &network, name)).transpose()?;
            sentences.push(match (was_attached, wanted) {
                (_, None) => format!("Disconnected from network '{network}'"),
                (true, _) => format!("Reconnected to network '{network}' with updated configuration"),
                (false, _) => format!("Connected to network '{network}'"),
            });
        }
        Ok(sentences)
    }
}
