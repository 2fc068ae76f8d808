//! Reading what `iptables-save` prints.

use brine_runtime::prelude::*;
use brine_text::shell;

/// The lines that decide what the firewall does, without dates and counters.
pub fn substance(dump: &str) -> impl Iterator<Item = &str> {
    dump.lines().filter_map(|line| match line.chars().next()? {
        ':' => line.split(" [").next(),
        '*' | '-' => Some(line.trim_end()),
        _ => None,
    })
}

/// Chains by name, within tables by name.
pub fn parse(dump: &str) -> Result<Dict> {
    let (tables, mut chains) = (Dict::new(), Dict::new());
    for line in dump.lines() {
        if let Some(table) = line.strip_prefix('*') {
            chains = Dict::new();
            tables.insert(table, &chains);
        } else if let Some(heading) = line.strip_prefix(':') {
            let mut fields = heading.split_whitespace();
            let (name, policy) = (fields.next(), fields.next());
            let counters = fields.next().and_then(|field| field.trim_matches(['[', ']']).split_once(':'));
            let (packets, bytes) = counters.unwrap_or(("0", "0"));
            let chain = dict! {
                "policy" => policy,
                "packet count" => packets,
                "byte count" => bytes,
                "rules" => List::default(),
                "rules_comment" => Dict::new(),
            };
            chains.insert(name, chain);
        } else if let Some(rule) = line.strip_prefix("-A ") {
            add_rule(&chains, rule)?;
        }
    }
    Ok(tables)
}

fn add_rule(chains: &Dict, line: &str) -> Result<()> {
    let mut words = shell::split(line)?.into_iter();
    let name = words.next().unwrap_or_default();
    let parts = chains.get(name.as_str()).map(|chain| (chain.get("rules"), chain.get("rules_comment")));
    let Some((Some(Value::List(rules)), Some(Value::Dict(commented)))) = parts else {
        bail!(Execution, "The rule '-A {line}' belongs to a chain that is not declared");
    };
    let rule = Dict::new();
    for (option, value) in options(words) {
        let key = key_of(&option);
        if key == "comment" {
            commented.insert(value.trim_matches('"'), &rule);
        }
        let values = rule.get(key).and_then(|values| values.as_list().cloned()).unwrap_or_default();
        values.push(Value::from(value));
        rule.insert(key, values);
    }
    rules.push(Value::from(rule));
    Ok(())
}

/// Each option with its words as one text, which starts with `!` if the option is negated.
fn options(words: impl Iterator<Item = String>) -> Vec<(String, String)> {
    let (mut options, mut negation) = (Vec::<(String, Vec<String>)>::new(), None);
    for word in words {
        let awaits_text = options.last().is_some_and(|(option, values)| {
            values.is_empty() && (option == "--comment" || option.ends_with("log-prefix"))
        });
        if !awaits_text && word == "!" {
            negation = Some(word);
        } else if !awaits_text && word.starts_with('-') {
            options.push((word, negation.take().into_iter().collect()));
        } else if let Some((_, values)) = options.last_mut() {
            values.extend(negation.take().into_iter().chain([word]));
        }
    }
    options.into_iter().map(|(option, values)| (option, values.join(" "))).collect()
}

fn key_of(option: &str) -> &str {
    match option {
        "-c" => "set-counters",
        "-d" => "destination",
        "-f" => "fragment",
        "-g" => "goto",
        "-i" => "in-interface",
        "-j" => "jump",
        "-m" => "match",
        "-o" => "out-interface",
        "-p" => "protocol",
        "-s" => "source",
        "--dport" | "--destination-port" => "destination_port",
        "--sport" | "--source-port" => "source_port",
        "--dports" => "destination-ports",
        "--sports" => "source-ports",
        "--dst-cc" => "destination-country",
        "--src-cc" => "source-country",
        _ => option.trim_start_matches('-'),
    }
}
