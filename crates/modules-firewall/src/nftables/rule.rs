//! Writing a rule from keywords, and finding it again among those that `nft` lists.

use brine_runtime::prelude::*;
use brine_text::shell;
use brine_toolkit::arguments::CommaList;
use brine_value::FromValue;

use super::{Family, Place, Verdict, list};

/// Takes the keywords that it understands, and warns of the others, since a rule without them matches more.
pub fn build(family: &Family, keywords: &Dict) -> Result<String> {
    let take = |names: &[&str]| {
        names.iter().filter_map(|name| keywords.remove(name)).collect::<Vec<_>>().into_iter().next()
    };
    let mut words = Vec::<String>::new();
    words.extend(take(&["if"]).map(|name| format!("meta iifname {name}")));
    words.extend(take(&["of"]).map(|name| format!("meta oifname {name}")));
    for (name, test) in [
        ("connstate", "ct state"),
        ("icmp-type", "icmp type"),
        ("icmpv6-type", "icmpv6 type"),
        ("pkttype", "meta pkttype"),
    ] {
        words.extend(take(&[name]).map(|members| format!("{test} {{ {members} }}")));
    }
    words.extend(take(&["counter"]).map(|_| "counter".into()));
    for names in [["saddr", "source"], ["daddr", "destination"]] {
        words.extend(take(&names).map(|address| format!("{} {} {address}", family.name, names[0])));
    }
    let protocol = keywords.get("proto").map(|protocol| protocol.to_string()).unwrap_or_default();
    for name in ["dport", "sport", "dports", "sports"] {
        let Some(ports) = take(&[name]) else { continue };
        let ports = if name.ends_with('s') { descending(ports)? } else { ports.to_str().replace(':', "-") };
        words.push(format!("{protocol} {} {{ {ports} }}", name.trim_end_matches('s')));
        keywords.remove("proto");
    }
    let endings: [(&[&str], &str); 7] = [
        (&["target", "jump"], ""),
        (&["j"], ""),
        (&["redirect-to", "to-port"], "redirect to "),
        (&["to-ports"], "--to-ports "),
        (&["to-source"], ""),
        (&["to-destination"], ""),
        (&["reject-with"], "reject with "),
    ];
    words.extend(endings.into_iter().filter_map(|(names, lead)| Some(format!("{lead}{}", take(names)?))));
    // `match` names modules of iptables, which nftables has no need of.
    for name in
        keywords.keys().iter().map(Value::to_str).filter(|name| &**name != "match" && !name.starts_with("__"))
    {
        log::warn!("The argument '{name}' has no part in the nftables rule: {}", words.join(" "));
    }
    Ok(words.join(" "))
}

fn descending(ports: Value) -> Result<String> {
    let mut ports = Vec::<u16>::from_value(CommaList::from_value(ports)?.0.into())?;
    ports.sort_unstable_by(|first, second| second.cmp(first));
    Ok(ports.iter().map(u16::to_string).collect::<Vec<_>>().join(", "))
}

/// A rule without what `nft` writes in its own way: quotes, counts, needless words and the order in a set.
fn essence(rule: &str) -> Vec<Vec<String>> {
    let spaced = rule.replace(['"', '\'', '\\', '{', '}'], " ").replace(',', " , ");
    let (mut terms, mut words) = (Vec::<Vec<String>>::new(), spaced.split_whitespace());
    let plain = |word: &str| {
        let host_prefix = if word.contains(':') { "/128" } else { "/32" };
        let word = word.strip_suffix(host_prefix).unwrap_or(word);
        word.strip_prefix(':').filter(|port| !port.contains(':')).unwrap_or(word).to_owned()
    };
    while let Some(word) = words.next() {
        match (word, terms.last_mut()) {
            ("meta" | "type", _) => {}
            ("packets" | "bytes", Some(last)) if *last == ["counter"] => drop(words.next()),
            (",", Some(set)) => set.extend(words.next().map(plain)),
            _ => terms.push(vec![plain(word)]),
        }
    }
    terms.iter_mut().for_each(|set| set.sort());
    terms
}

/// The arguments for a rule, which must not go on to another command.
fn arguments(rule: &str) -> Result<Vec<String>> {
    let words = shell::split(rule)?;
    if words.join(" ").split('"').step_by(2).any(|unquoted| unquoted.contains([';', '\n'])) {
        bail!(Invocation, "The rule '{rule}' holds more than one command");
    }
    Ok(words)
}

impl Place {
    /// The handles of the rules that say the same as `rule`, or of all if it is empty. The chain must exist.
    pub(super) fn handles(&self, view: &View, rule: &str) -> Result<Vec<String>> {
        let wanted = essence(rule);
        let matching = |style: &[&str]| -> Result<Vec<String>> {
            let listing = list(
                view,
                &[style, &["list", "chain", self.family.name, &self.table.0, &self.chain.0]].concat(),
            )?;
            let rules =
                listing.lines().filter_map(|line| line.strip_prefix("\t\t")?.rsplit_once(" # handle "));
            Ok(rules
                .filter(|(text, _)| wanted.is_empty() || essence(text) == wanted)
                .map(|(_, handle)| handle.into())
                .collect())
        };
        match matching(&["--handle"])? {
            // The rule may call its ports by name.
            none if none.is_empty() && rule.contains("port") => matching(&["--handle", "--service"]),
            found => Ok(found),
        }
    }

    pub(super) fn check_rule(&self, view: &View, rule: &str) -> Result<Verdict> {
        self.with_rule(view, rule, |handles| {
            Ok(Verdict::of_existence(
                !handles.is_empty(),
                format!("Rule {rule} in chain {} {}", self.chain, self.in_table()),
            ))
        })
    }

    fn with_rule(
        &self,
        view: &View,
        rule: &str,
        step: impl FnOnce(Vec<String>) -> Result<Verdict>,
    ) -> Result<Verdict> {
        if rule.trim().is_empty() && !self.chain.0.is_empty() {
            return Ok(Verdict::no("Rule needs to be specified"));
        }
        self.within_chain(view, || step(self.handles(view, rule)?))
    }

    /// `verb` is `add` or `insert`, and `position` is the handle of a neighbour.
    pub(super) fn add_rule(
        &self,
        context: &Context,
        verb: &str,
        position: Option<u64>,
        rule: &str,
    ) -> Result<Verdict> {
        let place = format!("chain {} {}", self.chain, self.in_table());
        self.with_rule(context, rule, |handles| {
            if !handles.is_empty() {
                return Ok(Verdict::no(format!("Rule {rule} {place} already exists")));
            }
            let position = brine_toolkit::tool::option("position", position.filter(|&handle| handle > 0));
            let output =
                self.change(context, verb, "rule", &Vec::from_iter(position.chain(arguments(rule)?)))?;
            Ok(Verdict::of_change(
                &output,
                format!("Added rule \"{rule}\" {place}."),
                format!("Failed to add rule \"{rule}\" {place}."),
            ))
        })
    }

    /// The handles of `rule`, among those that `position` allows.
    pub(super) fn doomed(&self, view: &View, position: Option<u64>, rule: &str) -> Result<Vec<String>> {
        if position.is_none() && essence(rule).is_empty() {
            bail!(Invocation, "Rule needs to be specified");
        }
        let mut handles = self.handles(view, rule)?;
        handles.retain(|handle| position.is_none_or(|position| *handle == position.to_string()));
        Ok(handles)
    }

    pub(super) fn delete_rule(
        &self,
        context: &Context,
        position: Option<u64>,
        rule: &str,
    ) -> Result<Verdict> {
        let place = format!("chain {} {}", self.chain, self.in_table());
        self.within_chain(context, || {
            let mut verdict = Verdict::no(format!("Rule {rule} {place} does not exist"));
            for handle in self.doomed(context, position, rule)? {
                let output = self.change(context, "delete", "rule", &["handle".into(), handle])?;
                let [done, failed] =
                    ["Deleted", "Failed to delete"].map(|verb| format!("{verb} rule \"{rule}\" in {place}."));
                verdict = Verdict::of_change(&output, done, failed);
                if !verdict.holds {
                    break;
                }
            }
            Ok(verdict)
        })
    }
}
