//! `junos_facts`. Platforms differ in what they can be asked, so most facts have several sources, and a refusal
//! is an answer too. Where the answers make no sense, the facts that came from them are `None`.

mod chassis;
mod engines;
mod identity;
mod release;
mod satellites;

use std::cell::{Cell, OnceCell, RefCell};

use brine_netconf::{Element, Node, Spacing};
use brine_value::{Data, Dict, Value};

use crate::client::Client;
use crate::fault::{Attempt, Fault, Refusal};
use crate::reply::Reply;

/// After so many requests without a usable answer, no more are sent.
const MAX_UNANSWERED: u32 = 3;

#[derive(Clone, Default)]
pub struct Facts {
    /// `None` until they have been gathered.
    pub shown: Data,
    /// Junos OS Evolved, which runs on Linux.
    pub is_evolved: bool,
    /// Those that are `None` because a request got no usable answer.
    skipped: Vec<&'static str>,
}

impl Facts {
    /// A guess could leave a routing engine out of a reboot or an installation.
    pub fn with_engines_known(self) -> Attempt<Self> {
        match ["2RE", "vc_capable", "junos_info"].iter().find(|name| self.skipped.contains(name)) {
            Some(name) => Err(Fault::Unusable(format!(
                "the device gave no answer for the fact '{name}'; try junos.facts_refresh"
            ))),
            None => Ok(self),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.shown.get(name)?.as_str()
    }

    fn holds(&self, name: &str) -> bool {
        self.shown.get(name).is_some_and(Data::is_true)
    }

    /// The nodes of a branch SRX cluster are managed one at a time.
    pub fn has_several_engines(&self) -> bool {
        self.holds("2RE") && !(self.text("personality") == Some("SRX_BRANCH") && self.holds("srx_cluster"))
    }

    pub fn is_virtual_chassis(&self) -> bool {
        self.holds("vc_capable") && self.text("vc_mode") != Some("Disabled")
    }

    pub fn is_mixed_chassis(&self) -> bool {
        self.text("vc_mode") == Some("Mixed")
    }

    pub fn is_known_as(&self, name: &str) -> bool {
        let names = self.shown.get("current_re").and_then(Data::as_list).unwrap_or_default();
        names.iter().any(|known| known.as_str() == Some(name))
    }

    /// Each routing engine's name, and the release that it runs.
    pub fn releases(&self) -> impl Iterator<Item = (&str, &str)> {
        let engines = self.shown.get("junos_info").and_then(Data::as_map).unwrap_or_default();
        engines.iter().filter_map(|(name, release)| Some((name.as_str()?, release.get("text")?.as_str()?)))
    }

    /// The numbers of a virtual chassis's members, with the master last.
    pub fn members(&self) -> Vec<String> {
        let mut members = Vec::new();
        for (name, _) in self.releases() {
            let number = name.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
            members.extend(number.map(String::from).filter(|number| !members.contains(number)));
        }
        members.sort_by_key(|member| Some(&**member) == self.text("vc_master"));
        members
    }
}

/// Asks for one statement, such as `system/domain-name`, as it is in force.
pub fn committed(statement: &str) -> Element {
    let request = Element::new("get-configuration").attribute("database", "committed");
    let request = request.attribute("inherit", "inherit").attribute("commit-scripts", "apply");
    request.child(configuration_filter(statement.split('/').map(Element::new)))
}

/// Each level inside the one before it.
pub fn configuration_filter(levels: impl DoubleEndedIterator<Item = Element>) -> Element {
    let nested = levels.rev().reduce(|inner, outer| outer.child(inner));
    nested.into_iter().fold(Element::new("configuration"), Element::child)
}

/// Facts that come from the same answers.
struct Group {
    names: &'static [&'static str],
    derive: fn(&Survey) -> Option<Vec<Value>>,
}

const GROUPS: [Group; 13] = [
    identity::CURRENT_ENGINE,
    identity::DOMAIN,
    chassis::SWITCH_STYLE,
    identity::HOME,
    chassis::CLUSTER,
    chassis::INVENTORY,
    engines::ENGINES,
    release::SOFTWARE,
    satellites::SATELLITES,
    chassis::VIRTUAL_CHASSIS,
    identity::INTERFACE_STYLE,
    identity::PERSONALITY,
    release::VMHOST,
];

type Ask<'a> = dyn FnMut(Element, Spacing) -> Attempt<Reply> + 'a;

/// Works each group out when one of its facts is first wanted.
struct Survey<'a> {
    ask: RefCell<&'a mut Ask<'a>>,
    known: Dict,
    is_evolved: OnceCell<bool>,
    /// A request of the group at hand got no usable answer.
    is_spoiled: Cell<bool>,
    skipped: RefCell<Vec<&'static str>>,
}

impl Survey<'_> {
    fn fact(&self, name: &str) -> Value {
        if !self.known.contains(name)
            && let Some(group) = GROUPS.iter().find(|group| group.names.contains(&name))
        {
            let outer = self.is_spoiled.take();
            let mut values = (group.derive)(self);
            if self.is_spoiled.replace(outer) {
                values = None;
                self.skipped.borrow_mut().extend(group.names);
            }
            let mut values = values.unwrap_or_default().into_iter();
            group.names.iter().for_each(|&name| self.known.insert(name, values.next()));
        }
        self.known.get(name).unwrap_or_default()
    }

    fn ask_as(&self, request: Element, spacing: Spacing) -> Result<Reply, Option<Box<Refusal>>> {
        (**self.ask.borrow_mut())(request, spacing).map_err(|fault| match fault {
            Fault::Refused(refusal) => Some(refusal),
            _ => {
                self.is_spoiled.set(true);
                None
            }
        })
    }

    fn ask(&self, request: Element) -> Option<Reply> {
        self.ask_as(request, Spacing::Normalized).ok()
    }

    fn file(&self, path: &str) -> Option<Reply> {
        self.ask_as(Element::new("file-show").leaf("filename", path), Spacing::Kept).ok()
    }

    fn is_evolved(&self) -> bool {
        *self.is_evolved.get_or_init(|| {
            let reply = self.file("/usr/share/cevo/cevo_version");
            reply.is_some_and(|reply| reply.body().is_some_and(|body| body.name() == "file-content"))
        })
    }
}

pub fn gather(client: &mut Client, is_login: bool) -> Attempt<Facts> {
    let (mut unanswered, mut failure) = (0, None);
    let mut ask = |request: Element, spacing| {
        let passed_over = || Fault::Unusable("no usable answer".into());
        if failure.is_some() || unanswered == MAX_UNANSWERED {
            return Err(passed_over());
        }
        let name = request.name().to_owned();
        match client.call_with(request, client.timeout, spacing) {
            answer @ (Ok(_) | Err(Fault::Refused(_))) => return answer,
            Err(fault @ Fault::Cancelled(_)) => failure = Some(fault),
            Err(fault) => {
                log::warn!("{}: the facts from {name} are left out: {fault}", client.host());
                unanswered += 1;
                if client.link.session.is_none() {
                    failure = client.open_session().err();
                }
            }
        }
        Err(passed_over())
    };
    let survey = Survey {
        ask: RefCell::new(&mut ask),
        known: Dict::new(),
        is_evolved: OnceCell::new(),
        is_spoiled: Cell::default(),
        skipped: RefCell::default(),
    };
    // The order in which Salt asks.
    if is_login {
        for name in ["junos_info", "2RE", "personality"] {
            survey.fact(name);
        }
        if survey.fact("personality").as_str() == Some("SRX_BRANCH") {
            survey.fact("srx_cluster");
        }
        survey.fact("vc_capable");
    }
    let facts: Dict =
        GROUPS.iter().flat_map(|group| group.names).map(|&name| (name, survey.fact(name))).collect();
    let (is_evolved, skipped) = (survey.is_evolved(), survey.skipped.take());
    drop(survey);
    match failure {
        Some(fault) => Err(fault),
        None => Ok(Facts { shown: Value::from(facts).freeze()?, is_evolved, skipped }),
    }
}

fn command(line: &str) -> Element {
    Element::new("command").text(line)
}

/// The text of the first element of this name, at any depth.
fn find_text<'a>(node: Node<'a>, name: &str) -> Option<&'a str> {
    node.descendants(name).next().map(Node::text)
}

/// As `item[key='value']/field`, at any depth.
fn field_where<'a>(node: Node<'a>, item: &str, (key, value): (&str, &str), field: &str) -> Option<&'a str> {
    node.descendants(item)
        .filter(|item| item.text_of(key) == Some(value))
        .find_map(|item| item.text_of(field))
}

/// The body if it has this name, and else those within it: one for each routing engine, with the engine's name.
fn by_engine<'a>(body: Node<'a>, name: &str) -> Vec<(&'a str, Node<'a>)> {
    let found = if body.name() == name { vec![body] } else { body.descendants(name).collect() };
    let engine = |node: Node<'a>| node.parent().and_then(|item| item.text_of("re-name")).unwrap_or("re0");
    found.into_iter().map(|node| (engine(node), node)).collect()
}

fn unless_empty(dict: Dict) -> Value {
    (!dict.is_empty()).then_some(dict).into()
}
