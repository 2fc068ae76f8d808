//! `firewalld`: calling `firewall-cmd`, and the lists that zones and services hold.

pub mod functions;
pub mod members;
pub mod states;

use brine_host::{Command, Output};
use brine_runtime::prelude::*;
use brine_toolkit::tool;

fn is_installed(view: &View) -> Result<(), String> {
    let reason =
        "The firewalld execution module cannot be loaded: the firewall-cmd binary is not in the path.";
    tool::needs(view, "firewall-cmd", reason)
}

/// The arguments of one call of `firewall-cmd`.
struct Request(Vec<String>);

impl Request {
    fn new(option: impl Into<String>) -> Self {
        Self(vec![option.into()])
    }

    fn permanent(mut self, permanent: bool) -> Self {
        self.0.extend(permanent.then(|| "--permanent".into()));
        self
    }

    fn command(&self, view: &View) -> Result<Command> {
        Ok(tool::command(view, "firewall-cmd")?.args(&self.0))
    }

    fn ask(&self, view: &View) -> Result<String> {
        answer(&view.host().probe(&self.command(view)?)?)
    }

    fn words(&self, view: &View) -> Result<Vec<String>> {
        Ok(self.ask(view)?.split_whitespace().map(Into::into).collect())
    }

    fn run(&self, context: &Context) -> Result<String> {
        answer(&tool::run(context, &self.command(context)?)?)
    }
}

fn answer(output: &Output) -> Result<String> {
    if !output.succeeded() {
        bail!(Execution, "firewall-cmd failed: {}", tool::complaint(output));
    }
    Ok(output.stdout_text())
}

/// What a zone or service may list.
#[derive(Clone, Copy, PartialEq)]
enum Member {
    Forward,
    IcmpBlock,
    Interface,
    Port,
    Protocol,
    RichRule,
    Service,
    Source,
}

impl Member {
    fn noun(self) -> &'static str {
        match self {
            Self::Forward => "forward-port",
            Self::IcmpBlock => "icmp-block",
            Self::Interface => "interface",
            Self::Port => "port",
            Self::Protocol => "protocol",
            Self::RichRule => "rich-rule",
            Self::Service => "service",
            Self::Source => "source",
        }
    }
}

#[derive(Clone, Copy)]
enum Owner<'a> {
    /// Without a name, the default zone.
    Zone {
        name: Option<&'a str>,
        permanent: bool,
    },
    Service(&'a str),
}

impl<'a> Owner<'a> {
    fn zone(name: impl Into<Option<&'a str>>, permanent: bool) -> Self {
        Self::Zone { name: name.into(), permanent }
    }

    fn request(self, option: impl Into<String>) -> Request {
        match self {
            Self::Zone { name, permanent } => {
                let zone = name.map(|name| format!("--zone={name}"));
                Request(zone.into_iter().chain([option.into()]).collect()).permanent(permanent)
            }
            Self::Service(name) => {
                Request(vec!["--permanent".into(), format!("--service={name}"), option.into()])
            }
        }
    }

    fn list(self, view: &View, member: Member) -> Result<Vec<String>> {
        let verb = if matches!(self, Self::Service(_)) { "get" } else { "list" };
        let request = self.request(format!("--{verb}-{}s", member.noun()));
        if member == Member::RichRule {
            return Ok(request.ask(view)?.lines().map(Into::into).collect());
        }
        request.words(view)
    }

    fn add(self, member: Member, item: &str) -> Request {
        self.request(format!("--add-{}={item}", member.noun()))
    }

    fn remove(self, member: Member, item: &str) -> Request {
        self.request(format!("--remove-{}={item}", member.noun()))
    }
}

/// A forwarded port, as `firewall-cmd` writes it.
fn forward(port: &str, to_port: &str, protocol: &str, to_address: &str) -> String {
    format!("port={port}:proto={protocol}:toport={to_port}:toaddr={to_address}")
}

fn describe_forward(forward: &str) -> Dict {
    let values = forward.splitn(4, ':').map(|field| field.split_once('=').map(|(_, value)| value));
    ["Source port", "Protocol", "Destination port", "Destination address"].into_iter().zip(values).collect()
}
