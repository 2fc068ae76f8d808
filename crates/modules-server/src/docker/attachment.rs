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

    /// The networks on which a container is not as wanted, with the flags before and after.
    pub fn differences(&self, container: &Description) -> Result<Dict> {
        let current = Self::of(container)?;
        let flags = |all: &Self, network: &str| all.0.get(network).map(|attachment| attachment.0.clone());
        let networks =
            self.0.keys().chain(current.0.keys()).filter(|it| self.0.get(*it) != current.0.get(*it));
        Ok(networks.map(|it| (it, old_and_new(flags(&current, it), flags(self, it)))).collect())
    }

    /// Returns a sentence for each network that changed.
    pub fn apply(&self, context: &Context, name: &str) -> Result<Vec<String>> {
        let container = Description::require(context, "container", name)?;
        let mut sentences = Vec::new();
        for (network, change) in self.differences(&container)?.pairs() {
            let network = network.to_str();
            let was_attached = change.get("old").is_some_and(|old| !old.is_none());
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
