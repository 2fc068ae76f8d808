//! Target expressions, which choose minions on the command line and in top files.

mod compound;
mod lookup;

use std::collections::HashSet;
use std::net::IpAddr;

use brine_text::regex::{Flags, Regex};
use brine_text::{glob, suggest};
use brine_value::{Data, Dict, Error, ErrorKind, Result, Value, bail};
use ipnet::IpNet;

use crate::lookup::{Comparison, Lookup};

/// The names that [`Target::parse`] takes, as Salt's `tgt_type`.
pub const KINDS: &[&str] = &[
    "compound",
    "compound_pillar_exact",
    "glob",
    "grain",
    "grain_pcre",
    "ipcidr",
    "list",
    "nodegroup",
    "pcre",
    "pillar",
    "pillar_exact",
    "pillar_pcre",
];

/// The minion that a target is tried on.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub id: &'a str,
    pub grains: &'a Dict,
    /// Called only if the answer depends on the pillar.
    pub pillar: &'a dyn Fn() -> Result<Dict>,
}

/// A parsed expression, which can be tried on any number of minions from any thread.
pub struct Target(Term);

enum Term {
    Glob(String),
    List(HashSet<String>),
    Regex(Regex),
    Grain(Lookup),
    Pillar(Lookup),
    Subnet(IpNet),
    Not(Box<Term>),
    All(Vec<Term>),
    Any(Vec<Term>),
}

impl Target {
    /// `expression` is text, or a list of ids or of words. `nodegroups` is the setting of that name.
    pub fn parse(kind: &str, expression: &Data, delimiter: &str, nodegroups: &Data) -> Result<Self> {
        let term = match (kind, expression) {
            ("compound", _) => compound::parse(expression, nodegroups)?,
            ("compound_pillar_exact", _) => compound::parse(expression, nodegroups)?.with_exact_pillar(),
            ("list", Data::List(ids)) => Term::List(ids.iter().map(Data::to_string).collect()),
            (_, Data::List(_) | Data::Map(_) | Data::None) => {
                bail!(Invocation, "A {kind} target must be text, not {expression}")
            }
            ("nodegroup", name) => compound::parse(&Data::list([format!("N@{name}")]), nodegroups)?,
            (_, text) => Term::parse(kind, &text.to_string(), delimiter)?,
        };
        Ok(Self(term))
    }

    pub fn matches(&self, subject: &Subject) -> Result<bool> {
        self.0.matches(subject)
    }

    /// Whether the id alone decides, so that a caller need not load grains or pillar.
    pub fn needs_only_id(&self) -> bool {
        self.0.needs_only_id()
    }
}

impl Term {
    fn parse(kind: &str, text: &str, delimiter: &str) -> Result<Self> {
        let lookup = |comparison| Lookup::new(text, delimiter, comparison);
        if kind.ends_with("pcre") {
            check_regex_size(text.len())?;
        }
        Ok(match kind {
            "glob" => Self::Glob(text.into()),
            "list" => Self::List(text.split(',').map(|id| id.trim().into()).collect()),
            "pcre" => Self::Regex(Regex::new(text, Flags::default()).map_err(|error| {
                error.reword(ErrorKind::Invocation, |cause| {
                    format!("Invalid regex '{text}' in match: {cause}")
                })
            })?),
            "grain" => Self::Grain(lookup(Comparison::Glob)?),
            "grain_pcre" => Self::Grain(lookup(Comparison::Regex)?),
            "pillar" => Self::Pillar(lookup(Comparison::Glob)?),
            "pillar_pcre" => Self::Pillar(lookup(Comparison::Regex)?),
            "pillar_exact" => Self::Pillar(lookup(Comparison::Exact)?),
            "ipcidr" => Self::Subnet(subnet(text)?),
            _ => {
                let hint = match suggest::closest(kind, KINDS) {
                    Some(known) => format!("did you mean '{known}'?"),
                    None => format!("the kinds are {}", KINDS.join(", ")),
                };
                let message = format!("Unsupported kind of target '{kind}'");
                return Err(Error::new(ErrorKind::Invocation, message).with_hint(hint));
            }
        })
    }

    fn with_exact_pillar(self) -> Self {
        let each = |terms: Vec<Self>| terms.into_iter().map(Self::with_exact_pillar).collect();
        match self {
            Self::Pillar(lookup) => Self::Pillar(lookup.exact()),
            Self::Not(term) => Self::Not(Box::new(term.with_exact_pillar())),
            Self::All(terms) => Self::All(each(terms)),
            Self::Any(terms) => Self::Any(each(terms)),
            other => other,
        }
    }

    fn matches(&self, subject: &Subject) -> Result<bool> {
        let any_gives = |terms: &[Self], answer| -> Result<bool> {
            for term in terms {
                if term.matches(subject)? == answer {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        Ok(match self {
            Self::Glob(pattern) => glob::matches(pattern, subject.id),
            Self::List(ids) => ids.contains(subject.id),
            Self::Regex(regex) => regex.match_start(subject.id)?.is_some(),
            Self::Grain(lookup) => lookup.matches(subject.grains),
            Self::Pillar(lookup) => lookup.matches(&(subject.pillar)()?),
            Self::Subnet(subnet) => {
                let grain = subject.grains.get(if subnet.addr().is_ipv4() { "ipv4" } else { "ipv6" });
                let addresses = grain.as_ref().and_then(Value::to_vec).unwrap_or_default();
                let mut parsed = addresses.iter().filter_map(|it| it.as_str()?.parse::<IpAddr>().ok());
                parsed.any(|address| subnet.contains(&address))
            }
            Self::Not(term) => !term.matches(subject)?,
            Self::All(terms) => !any_gives(terms, false)?,
            Self::Any(terms) => any_gives(terms, true)?,
        })
    }

    fn needs_only_id(&self) -> bool {
        match self {
            Self::Glob(_) | Self::List(_) | Self::Regex(_) => true,
            Self::Grain(_) | Self::Pillar(_) | Self::Subnet(_) => false,
            Self::Not(term) => term.needs_only_id(),
            Self::All(terms) | Self::Any(terms) => terms.iter().all(Self::needs_only_id),
        }
    }
}

/// A minion may send a target to the master, where compiling one takes hundreds of times its size.
fn check_regex_size(bytes: usize) -> Result<()> {
    const MAX_REGEX_BYTES: usize = 1 << 20;
    if bytes > MAX_REGEX_BYTES {
        bail!(Limit, "The target has more than {} MiB of regular expressions", MAX_REGEX_BYTES >> 20);
    }
    Ok(())
}

/// An address, or a network with a prefix length or a netmask.
fn subnet(text: &str) -> Result<IpNet> {
    let parsed = match text.split_once('/') {
        None => text.parse::<IpAddr>().ok().map(IpNet::from),
        Some((address, mask)) => (text.parse().ok())
            .or_else(|| IpNet::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok()),
    };
    let invalid = Error::new(ErrorKind::Invocation, format!("Invalid IP/CIDR target: {text}"));
    match parsed {
        Some(subnet) if subnet == subnet.trunc() => Ok(subnet),
        Some(subnet) => {
            Err(invalid.with_hint(format!("it has host bits set; the network is {}", subnet.trunc())))
        }
        None => Err(invalid),
    }
}
