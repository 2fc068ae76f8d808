//! Terminal colours, by Salt's names for them.

use std::fmt::{Display, Write};

use brine_value::{Dict, Error, Result, Value};

#[derive(Clone, Copy)]
pub(crate) enum Color {
    Red,
    Green,
    Blue,
    Magenta,
    Cyan,
    LightRed,
    LightGreen,
    LightYellow,
    LightBlue,
    LightMagenta,
    End,
    LightGray,
    DarkGray,
    White,
}

/// Names and codes. The first are in the order of [`Color`]; the rest serve only as the `color` setting.
const CODES: [(&str, &str); 18] = [
    ("RED", "0;31"),
    ("GREEN", "0;32"),
    ("BLUE", "0;34"),
    ("MAGENTA", "0;35"),
    ("CYAN", "0;36"),
    ("LIGHT_RED", "0;1;31"),
    ("LIGHT_GREEN", "0;1;32"),
    ("LIGHT_YELLOW", "0;1;33"),
    ("LIGHT_BLUE", "0;1;34"),
    ("LIGHT_MAGENTA", "0;1;35"),
    ("ENDC", "0;0"),
    ("LIGHT_GRAY", "0;37"),
    ("DARK_GRAY", "0;1;30"),
    ("WHITE", "0;1;37"),
    ("BLACK", "0;30"),
    ("YELLOW", "0;33"),
    ("LIGHT_CYAN", "0;1;36"),
    ("DEFAULT_COLOR", "0;39"),
];

/// The escape sequence for each colour. All are empty when colour is off.
#[derive(Clone, Debug, Default)]
pub(crate) struct Palette([String; CODES.len()]);

impl Palette {
    pub fn from_opts(opts: &Dict) -> Self {
        let setting = |name| opts.get(name).filter(Value::is_true);
        let color = setting("color").filter(|_| setting("no_color").is_none());
        let Some(color) = setting("force_color").or(color) else { return Self::default() };
        let theme = setting("color_theme").and_then(|path| {
            let warn = |error: &Error| log::warn!("Failed to read the color theme {path}: {error}");
            read_theme(&path.to_str()).inspect_err(warn).ok()
        });
        let sequence = |(name, code): (&str, &str)| match theme.as_ref().and_then(|theme| theme.get(name)) {
            Some(code) => format!("\x1b[{code}m"),
            None => format!("\x1b[{code}m"),
        };
        // Naming a colour makes everything that colour.
        let only = CODES.into_iter().find(|(name, _)| color.as_str() == Some(name));
        Self(CODES.map(|entry| sequence(only.filter(|_| entry.0 != "ENDC").unwrap_or(entry))))
    }

    pub fn code(&self, color: Color) -> &str {
        &self.0[color as usize]
    }

    pub fn paint(&self, color: Color, text: impl Display) -> String {
        format!("{}{text}{}", self.code(color), self.code(Color::End))
    }

    /// Appends a coloured line, after an uncoloured indent.
    pub fn line(&self, out: &mut String, indent: usize, color: Color, text: impl Display) {
        _ = writeln!(out, "{:indent$}{}{text}{}", "", self.code(color), self.code(Color::End));
    }
}

fn read_theme(path: &str) -> Result<Value> {
    brine_yaml::load(&std::fs::read_to_string(path).map_err(|cause| Error::io("read it", cause))?)
}
