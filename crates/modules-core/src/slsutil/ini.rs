//! INI text as Python's `configparser` writes and reads it, without `%` interpolation.

use std::fmt::Write;

use brine_runtime::prelude::*;

/// The section whose options all others inherit.
const SHARED_SECTION: &str = "DEFAULT";

pub(super) fn dump(data: &Value) -> Result<String> {
    let Value::Dict(sections) = data else {
        bail!(Type, "configparser can only serialize dictionaries, not <class '{}'>", data.type_name());
    };
    let mut sections = sections.pairs();
    sections.sort_by_key(|(name, _)| name.as_str() != Some(SHARED_SECTION));
    let mut out = String::new();
    for (name, options) in sections {
        let Value::Dict(options) = options else { bail!(Type, "The section '{name}' is not a dict") };
        _ = writeln!(out, "[{name}]");
        for (key, value) in options.pairs() {
            if value.is_none() {
                bail!(Type, "option values must be strings, and '{key}' in '{name}' is None");
            }
            _ = writeln!(out, "{} = {}", key.to_str().to_lowercase(), value.to_str().replace('\n', "\n\t"));
        }
        out.push('\n');
    }
    Ok(out)
}

struct Entry<'a> {
    section: Dict,
    key: String,
    indent: usize,
    lines: Vec<&'a str>,
}

pub(super) fn load(text: &str) -> Result<Dict> {
    let (sections, mut section) = (Dict::new(), None);
    let (mut entries, mut may_continue) = (Vec::<Entry>::new(), false);
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        let continued =
            entries.last_mut().filter(|entry| may_continue && (content.is_empty() || indent > entry.indent));
        let header = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'));
        match (continued, header, &section) {
            _ if content.starts_with(['#', ';']) => {}
            (Some(entry), _, _) => entry.lines.push(content),
            _ if content.is_empty() => {}
            (_, Some((name, _)), _) if sections.contains(name) => {
                bail!(Value, "line {number}: section '{name}' already exists")
            }
            (_, Some((name, _)), _) => {
                sections.insert(name, &*section.insert(Dict::new()));
                may_continue = false;
            }
            (_, None, None) => bail!(Value, "line {number}: File contains no section headers."),
            (_, None, Some(section)) => {
                let Some((key, value)) = content.split_once(['=', ':']) else {
                    bail!(Value, "line {number}: expected `name = value`");
                };
                let key = key.trim().to_lowercase();
                entries.push(Entry { section: section.clone(), key, indent, lines: vec![value.trim()] });
                may_continue = true;
            }
        }
    }
    for Entry { section, key, lines, .. } in entries {
        if section.contains(&key) {
            bail!(Value, "option '{key}' already exists in its section");
        }
        section.insert(key, lines.join("\n").trim_end());
    }
    Ok(inherit_shared(&sections))
}

fn inherit_shared(sections: &Dict) -> Dict {
    let shared =
        sections.remove(SHARED_SECTION).and_then(|shared| shared.as_dict().cloned()).unwrap_or_default();
    let inherit = |(name, own): (Value, Value)| {
        let options = shared.copy();
        own.as_dict().inspect(|own| options.update(own));
        (name, options)
    };
    sections.pairs().into_iter().map(inherit).collect()
}
