//! Lexer options, from the settings and from a template's own `#jinja2:` line.

use std::borrow::Cow;

use brine_config::Config;
use brine_jinja::Syntax;
use brine_value::{Data, Dict, Result, Value, bail, json};

const HEADER: &str = "#jinja2:";

pub(super) fn syntax(config: &Config, is_sls: bool, source: &str) -> Result<Syntax> {
    let mut syntax = Syntax::default();
    if let Some(options) = config.given(if is_sls { "jinja_sls_env" } else { "jinja_env" }) {
        apply(&mut syntax, &options.thaw_dict())?;
    }
    let is_on = |name| config.given(name).is_some_and(Data::is_true);
    syntax.trim_blocks |= is_on("jinja_trim_blocks");
    syntax.lstrip_blocks |= is_on("jinja_lstrip_blocks");
    if let Some((line, options)) = header(source) {
        syntax.omitted_line = Some(line);
        apply(&mut syntax, &options)?;
    }
    Ok(syntax)
}

/// It is the first line, or the second if the first names the renderers.
fn header(source: &str) -> Option<(u32, Dict)> {
    let follows_shebang = source.starts_with("#!") && !source.starts_with("#!/");
    let line = source.lines().nth(usize::from(follows_shebang))?;
    let options = line.strip_prefix(HEADER).filter(|options| !options.trim().is_empty())?;
    match json::load(options) {
        Ok(Value::Dict(options)) => return Some((1 + u32::from(follows_shebang), options)),
        Ok(_) => log::warn!("Ignoring '{HEADER}' header that is not a JSON object: {line}"),
        Err(_) => log::warn!("Ignoring malformed '{HEADER}' header in template: {line}"),
    }
    None
}

fn apply(syntax: &mut Syntax, options: &Dict) -> Result<()> {
    for (name, value) in options.pairs() {
        let name = name.to_str().to_lowercase();
        let delimiter = || match value.as_str() {
            Some(text) => Ok(Cow::Owned(text.to_owned())),
            None => bail!(Config, "The Jinja option {name} must be a string, not {value:?}"),
        };
        let prefix = || (!value.is_none()).then(|| delimiter().map(Cow::into_owned)).transpose();
        match &*name {
            "block_start_string" => syntax.block_start_string = delimiter()?,
            "block_end_string" => syntax.block_end_string = delimiter()?,
            "variable_start_string" => syntax.variable_start_string = delimiter()?,
            "variable_end_string" => syntax.variable_end_string = delimiter()?,
            "comment_start_string" => syntax.comment_start_string = delimiter()?,
            "comment_end_string" => syntax.comment_end_string = delimiter()?,
            "line_statement_prefix" => syntax.line_statement_prefix = prefix()?,
            "line_comment_prefix" => syntax.line_comment_prefix = prefix()?,
            "trim_blocks" => syntax.trim_blocks = value.is_true(),
            "lstrip_blocks" => syntax.lstrip_blocks = value.is_true(),
            "keep_trailing_newline" => syntax.keep_trailing_newline = value.is_true(),
            "newline_sequence" => match ["\n", "\r\n", "\r"].into_iter().find(|known| value == *known) {
                Some(newline) => syntax.newline_sequence = newline,
                None => bail!(Config, "newline_sequence must be one of '\\n', '\\r\\n', or '\\r'."),
            },
            _ => log::warn!("Jinja2 environment {name} is not recognized"),
        }
    }
    Ok(())
}
