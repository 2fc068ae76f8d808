//! Brings what a state says and what the engine reports into one form: the values of a command-line flag.

use brine_runtime::prelude::*;
use brine_text::shell;
use brine_toolkit::arguments::CommaList;
use brine_value::FromValue;

use super::client::Description;

pub type Words = Result<Vec<String>>;

pub fn switch(value: &Value) -> Words {
    Ok(value.is_true().then(|| "true".into()).into_iter().collect())
}

pub fn single(value: &Value) -> Words {
    value.is_true().then(|| String::from_value(value.clone())).into_iter().collect()
}

pub fn several(value: &Value) -> Words {
    Ok(Option::<CommaList>::from_value(value.clone())?.unwrap_or_default().0)
}

pub fn command_line(value: &Value) -> Words {
    value.as_str().map_or_else(|| several(value), shell::split)
}

/// A number of bytes, which may end in `k`, `m` or `g`.
pub fn size(value: &Value) -> Words {
    let Some(text) = single(value)?.pop().map(|text| text.to_lowercase()) else { return Ok(Vec::new()) };
    let digits = text.trim_end_matches(['b', 'k', 'm', 'g']);
    let power =
        ['k', 'm', 'g'].iter().zip(1..).find(|(unit, _)| text.contains(**unit)).map_or(0, |(_, power)| power);
    match digits.parse::<f64>() {
        Ok(number) => Ok(vec![((number * 1024f64.powi(power)) as i64).to_string()]),
        Err(_) => bail!(Invocation, "'{value}' is not a size"),
    }
}

fn joined(value: &Value, separator: char) -> Words {
    let of_dict =
        |dict: &Dict| dict.pairs().iter().map(|(key, value)| format!("{key}{separator}{value}")).collect();
    let items = match value {
        Value::Dict(dict) => return Ok(of_dict(dict)),
        Value::List(items) => items.to_vec(),
        _ => return several(value),
    };
    let words =
        items.iter().map(|item| item.as_dict().map_or_else(|| single(item), |dict| Ok(of_dict(dict))));
    Ok(words.collect::<Result<Vec<_>>>()?.concat())
}

/// `key=value`, from text, a dict, or a list of either. A bare key has an empty value.
pub fn assignments(value: &Value) -> Words {
    Ok(joined(value, '=')?
        .into_iter()
        .map(|word| if word.contains('=') { word } else { word + "=" })
        .collect())
}

/// `key:value`, from text, a dict, or a list of either.
pub fn pairs(value: &Value) -> Words {
    Ok(joined(value, ':')?.iter().map(|word| word.trim_end_matches(':').into()).collect())
}

pub fn keys(value: &Value) -> Words {
    value.as_dict().map_or_else(|| several(value), |dict| several(&dict.keys().into()))
}

pub fn capabilities(value: &Value) -> Words {
    Ok(several(value)?.iter().map(|name| name.to_uppercase().trim_start_matches("CAP_").into()).collect())
}

pub fn binds(value: &Value) -> Words {
    let Some(binds) = value.as_dict() else { return several(value) };
    let word = |(source, target): (Value, Value)| {
        let Some(path) = target.get("bind") else { return format!("{source}:{target}") };
        let usual = if target.get("ro").is_some_and(|flag| flag.is_true()) { "ro" } else { "rw" };
        format!("{source}:{path}:{}", target.get("mode").unwrap_or_else(|| usual.into()))
    };
    Ok(binds.pairs().into_iter().map(word).collect())
}

/// The engine reports `db:alias` as `/db:/name/alias`.
pub fn links(value: &Value) -> Words {
    let plain = |link: &String| {
        let (target, alias) = link.split_once(':').unwrap_or((link, link));
        format!("{}:{}", target.trim_start_matches('/'), brine_text::path::basename(alias))
    };
    Ok(pairs(value)?.iter().map(plain).collect())
}

/// Each item of a list: text as `of_text` completes it, a dict as its `fields` with colons between.
fn records(value: &Value, fields: [&str; 3], of_text: fn(&[&str]) -> String) -> Words {
    let items =
        value.to_vec().map_or_else(|| several(value).map(|all| all.iter().map(Value::from).collect()), Ok)?;
    let word = |item: &Value| {
        let text = match item.as_dict() {
            Some(_) => fields.map(|field| item.get(field).unwrap_or_default().to_string()).join(":"),
            None => item.to_string(),
        };
        of_text(&text.split([':', '=']).collect::<Vec<_>>())
    };
    Ok(items.iter().map(word).collect())
}

pub fn devices(value: &Value) -> Words {
    records(value, ["PathOnHost", "PathInContainer", "CgroupPermissions"], |parts| match parts {
        [path] => format!("{path}:{path}:rwm"),
        [outer, inner] if inner.starts_with('/') => format!("{outer}:{inner}:rwm"),
        [path, permissions] => format!("{path}:{path}:{permissions}"),
        whole => whole.join(":"),
    })
}

pub fn ulimits(value: &Value) -> Words {
    records(value, ["Name", "Soft", "Hard"], |parts| match parts {
        [name, limit] => format!("{name}={limit}:{limit}"),
        [name, soft, hard] => format!("{name}={soft}:{hard}"),
        other => other.join(":"),
    })
}

pub fn restart_policy(value: &Value) -> Words {
    let policy = Description(value.clone());
    let text = match value.as_dict() {
        Some(_) => format!("{}:{}", policy.text("Name"), policy.text("MaximumRetryCount")),
        None => single(value)?.concat(),
    };
    let text = text.trim_end_matches(":0").trim_end_matches(':');
    single(&(text != "no").then_some(text).into())
}

fn port_range(text: &str) -> Result<Vec<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.parse::<u16>(), last.parse()) {
        (Ok(first), Ok(last)) if first <= last => Ok((first..=last).collect()),
        _ => bail!(Invocation, "'{text}' is not a port or a range of ports"),
    }
}

fn with_protocol(text: &str) -> Words {
    let (range, protocol) = text.split_once('/').unwrap_or((text, "tcp"));
    Ok(port_range(range)?.iter().map(|port| format!("{port}/{}", protocol.to_lowercase())).collect())
}

/// `80/tcp`, one for each port.
pub fn ports(value: &Value) -> Words {
    Ok(keys(value)?.iter().map(|text| with_protocol(text)).collect::<Result<Vec<_>>>()?.concat())
}

/// `address:outer:inner/tcp`, one for each port.
pub fn port_bindings(value: &Value) -> Words {
    let mut words = Vec::new();
    if let Some(bindings) = value.as_dict() {
        for (inner, outer) in bindings.pairs() {
            for outer in Vec::<Value>::from_value(outer)?.into_iter().map(Description) {
                let port = if outer.0.as_dict().is_some() {
                    outer.text("HostPort")
                } else {
                    single(&outer.0)?.concat()
                };
                let address = outer.text("HostIp");
                words.extend(
                    with_protocol(&inner.to_str())?.iter().map(|inner| binding(&address, &port, inner)),
                );
            }
        }
        return Ok(words);
    }
    for text in several(value)? {
        let mut parts = text.rsplitn(3, ':');
        let [inner, outer, address] = [(); 3].map(|()| parts.next().unwrap_or_default());
        let inner = with_protocol(inner)?;
        if inner.len() == 1 || outer.is_empty() {
            words.extend(inner.iter().map(|inner| binding(address, outer, inner)));
            continue;
        }
        let outer = port_range(outer)?;
        if outer.len() != inner.len() {
            bail!(Invocation, "The two ranges of ports in '{text}' differ in length");
        }
        words.extend(
            outer.iter().zip(&inner).map(|(outer, inner)| binding(address, &outer.to_string(), inner)),
        );
    }
    Ok(words)
}

fn binding(address: &str, outer: &str, inner: &str) -> String {
    match address.trim_matches(['[', ']']) {
        "" if outer.is_empty() => inner.into(),
        "" => format!("{outer}:{inner}"),
        address if address.contains(':') => format!("[{address}]:{outer}:{inner}"),
        address => format!("{address}:{outer}:{inner}"),
    }
}

/// What follows `--health-` for each part of a health check.
pub fn health_check(value: &Value) -> Words {
    let mut words = Vec::new();
    for (key, value) in value.as_dict().map(Dict::pairs).unwrap_or_default() {
        match key.to_str().to_lowercase().replace('_', "").as_str() {
            _ if !value.is_true() => {}
            "test" => words.push(match Vec::<String>::from_value(value)?.as_slice() {
                [kind, line] if kind == "CMD-SHELL" => format!("cmd={line}"),
                [kind, command @ ..] if kind == "CMD" => format!("cmd={}", shell::join(command)),
                line => format!("cmd={}", line.join(" ")),
            }),
            "retries" => words.push(format!("retries={value}")),
            name @ ("interval" | "timeout" | "startperiod" | "startinterval") => {
                words.push(format!("{}={}ns", name.replace("start", "start-"), i64::from_value(value)?));
            }
            _ => bail!(Invocation, "A health check has no '{key}'"),
        }
    }
    Ok(words)
}
