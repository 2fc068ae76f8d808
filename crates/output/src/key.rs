//! The lists that `salt-key` prints.

use brine_value::{Result, Value};

use crate::Options;
use crate::nested::{self, sorted_pairs};
use crate::palette::Color;

pub(crate) fn format(data: &Value, options: &Options) -> Result<String> {
    sections(data, options).map_or_else(|| nested::format(data, options), Ok)
}

/// Gives nothing unless `data` holds keys by status.
fn sections(data: &Value, options: &Options) -> Option<String> {
    let mut out = String::new();
    for (status, keys) in sorted_pairs(data.as_dict()?) {
        let (title, title_color, color) = match status.as_str()? {
            "minions" => ("Accepted Keys:", Color::LightGreen, Color::Green),
            "minions_pre" => ("Unaccepted Keys:", Color::LightRed, Color::Red),
            "minions_denied" => ("Denied Keys:", Color::LightMagenta, Color::Magenta),
            "minions_rejected" => ("Rejected Keys:", Color::LightBlue, Color::Blue),
            "local" => ("Local Keys:", Color::LightMagenta, Color::Magenta),
            _ => return None,
        };
        let lines: Vec<String> = match &keys {
            Value::Dict(keys) => {
                sorted_pairs(keys).iter().map(|(id, detail)| format!("{id}:  {detail}")).collect()
            }
            _ => Value::sort_by_key(keys.to_vec()?, |id| id).ok()?.iter().map(Value::to_string).collect(),
        };
        options.palette.line(&mut out, 0, title_color, title);
        for line in lines {
            options.palette.line(&mut out, 0, color, options.harmless(&line));
        }
    }
    Some(out)
}
