//! The settings that change how source text is read.

use std::borrow::Cow;

/// Jinja's lexer options, under Jinja's names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub block_start_string: Cow<'static, str>,
    pub block_end_string: Cow<'static, str>,
    pub variable_start_string: Cow<'static, str>,
    pub variable_end_string: Cow<'static, str>,
    pub comment_start_string: Cow<'static, str>,
    pub comment_end_string: Cow<'static, str>,
    pub line_statement_prefix: Option<String>,
    pub line_comment_prefix: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
    pub newline_sequence: &'static str,
    /// A line, counted from 1, that is addressed to the embedder and is no part of the template.
    pub omitted_line: Option<u32>,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block_start_string: "{%".into(),
            block_end_string: "%}".into(),
            variable_start_string: "{{".into(),
            variable_end_string: "}}".into(),
            comment_start_string: "{#".into(),
            comment_end_string: "#}".into(),
            line_statement_prefix: None,
            line_comment_prefix: None,
            trim_blocks: false,
            lstrip_blocks: false,
            keep_trailing_newline: false,
            newline_sequence: "\n",
            omitted_line: None,
        }
    }
}

impl Syntax {
    /// Why no template can be read with these delimiters, if that is so.
    pub(super) fn fault(&self) -> Option<&'static str> {
        let starts @ [block, variable, comment] =
            [&self.block_start_string, &self.variable_start_string, &self.comment_start_string];
        let ends = [&self.block_end_string, &self.variable_end_string, &self.comment_end_string];
        let prefixes = [&self.line_statement_prefix, &self.line_comment_prefix];
        if starts.iter().chain(&ends).any(|delimiter| delimiter.is_empty())
            || prefixes.into_iter().flatten().any(String::is_empty)
        {
            return Some("delimiters and line prefixes must not be empty.");
        }
        (block == variable || variable == comment || block == comment)
            .then_some("block, variable and comment start strings must be different.")
    }
}
