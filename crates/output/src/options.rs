//! The settings that change how answers are printed.

use std::borrow::Cow;

use brine_value::{Dict, Str, Value};

use crate::palette::Palette;

/// Build it with [`Self::from_opts`].
#[derive(Clone, Debug)]
pub struct Options {
    /// The exit status of the job. The nested outputter prints the keys of a failed one in red.
    pub retcode: i32,
    pub(crate) palette: Palette,
    pub(crate) strip_colors: bool,
    pub(crate) indent: Indent,
    pub(crate) nested_indent: usize,
    pub(crate) states: StateOptions,
}

/// `output_indent`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Indent {
    Usual,
    OneLine,
    /// As usual, with sorted keys.
    Pretty,
    Spaces(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct StateOptions {
    pub mode: Mode,
    /// The `_id` forms of `state_output`, which name a state by its ID.
    pub by_id: bool,
    pub hide_unchanged: bool,
    pub tabular: Tabular,
    pub profile: bool,
    pub percentages: bool,
    pub compress_ids: bool,
}

/// `state_output`: which states get one line in place of a full report.
#[derive(Clone, Debug)]
pub(crate) enum Mode {
    Full,
    Terse,
    /// All but failures.
    Mixed,
    /// Those that were already right.
    Changes,
    /// By result: `True`, `False` or `None`.
    Filter {
        terse: Vec<String>,
        exclude: Vec<String>,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum Tabular {
    Off,
    On,
    /// A Python format string.
    Custom(Str),
}

/// Wider than any terminal, and small enough that padding costs nothing.
const MAX_INDENT: i64 = 1000;

impl Options {
    /// Reads Salt's settings by their names. Those that are missing have Salt's defaults, and no colour.
    pub fn from_opts(opts: &Dict) -> Self {
        let flag = |name, default| opts.get(name).map_or(default, |value| value.is_true());
        let number = |name| opts.get(name).and_then(|value| value.as_int());
        let state_output =
            opts.get("state_output").map(|mode| mode.to_string().to_lowercase()).unwrap_or_default();
        Self {
            retcode: number("_retcode").and_then(|code| code.try_into().ok()).unwrap_or(0),
            palette: Palette::from_opts(opts),
            strip_colors: flag("strip_colors", true),
            indent: match opts.get("output_indent") {
                Some(Value::None | Value::Int(..0)) => Indent::OneLine,
                Some(Value::Int(spaces)) => Indent::Spaces(spaces.min(MAX_INDENT) as usize),
                Some(word) if word.as_str() == Some("pretty") => Indent::Pretty,
                _ => Indent::Usual,
            },
            nested_indent: number("nested_indent").unwrap_or(0).clamp(0, MAX_INDENT) as usize,
            states: StateOptions {
                mode: Mode::from_name(&state_output, opts),
                by_id: state_output.ends_with("_id"),
                hide_unchanged: flag("state_output_diff", false) || !flag("state_verbose", true),
                tabular: match opts.get("state_tabular") {
                    Some(Value::Bool(true)) => Tabular::On,
                    Some(Value::Str(format)) => Tabular::Custom(format),
                    _ => Tabular::Off,
                },
                profile: flag("state_output_profile", true),
                percentages: flag("state_output_pct", false),
                compress_ids: flag("state_compress_ids", false),
            },
        }
    }

    /// Text from a minion, without the escape character that would let it drive the operator's terminal.
    pub(crate) fn harmless<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.strip_colors && text.contains('\x1b') {
            text.replace('\x1b', "?").into()
        } else {
            text.into()
        }
    }
}

impl Mode {
    fn from_name(name: &str, opts: &Dict) -> Self {
        match name.split('_').next() {
            Some("terse") => Self::Terse,
            Some("mixed") => Self::Mixed,
            Some("changes") => Self::Changes,
            Some("filter") => {
                Self::Filter { terse: results(opts, "terse"), exclude: results(opts, "exclude") }
            }
            _ => Self::Full,
        }
    }
}

/// The results named by the job's own keyword argument, or else by the setting.
fn results(opts: &Dict, name: &str) -> Vec<String> {
    let arguments = opts.get("arg").and_then(|arguments| arguments.to_vec()).unwrap_or_default();
    let keywords = arguments.iter().rfind(|argument| argument.get("__kwarg__").is_some());
    let given = keywords
        .and_then(|keywords| keywords.get(name))
        .or_else(|| opts.get(&format!("state_output_{name}")));
    let Some(given) = given else { return Vec::new() };
    match given.to_vec() {
        Some(items) => items.iter().map(Value::to_string).collect(),
        None => given.to_string().split(',').map(str::to_owned).collect(),
    }
}
