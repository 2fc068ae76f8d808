//! The tags that bring in other templates, or parts of them.

use brine_value::Result;

use super::Parser;
use crate::Filter;
use crate::syntax::syntax_error;
use crate::syntax::tree::{Applied, Block, Expression, Reference, Routine, StatementKind as Kind, Variable};

fn reference(name: Expression, with_context: bool) -> Reference {
    Reference { name, locals: with_context.then(Vec::new) }
}

impl Parser<'_> {
    /// `with context` or `without context`, if one of them is next.
    fn context_choice(&mut self) -> Option<bool> {
        [("with", true), ("without", false)]
            .into_iter()
            .find_map(|(word, choice)| self.skip_pair(word, "context").then_some(choice))
    }

    pub(super) fn include(&mut self) -> Result<Kind> {
        let name = self.expression()?;
        let ignore_missing = self.skip_pair("ignore", "missing");
        Ok(Kind::Include { template: reference(name, self.context_choice().unwrap_or(true)), ignore_missing })
    }

    pub(super) fn import(&mut self, filter: Option<Applied<Filter>>) -> Result<Kind> {
        let name = self.expression()?;
        self.expect("as")?;
        let target = self.variable()?;
        Ok(Kind::Import { template: reference(name, self.context_choice().unwrap_or(false)), target, filter })
    }

    pub(super) fn import_names(&mut self) -> Result<Kind> {
        let template = self.expression()?;
        self.expect("import")?;
        let mut names = Vec::new();
        let with_context = loop {
            if let Some(choice) = self.context_choice() {
                break choice;
            }
            let name = self.variable()?.name;
            if name.starts_with('_') {
                return Err(self.error("names starting with an underline can not be imported"));
            }
            let target = if self.skip("as") { self.variable()? } else { Variable::new(name.clone()) };
            names.push((name, target));
            if !self.skip(",") {
                break self.context_choice().unwrap_or(false);
            }
        };
        Ok(Kind::FromImport { template: reference(template, with_context), names })
    }

    pub(super) fn block(&mut self) -> Result<Kind> {
        let (line, name) = (self.line(), self.name()?);
        let (is_scoped, is_required) = (self.skip("scoped"), self.skip("required"));
        if self.at("-") {
            return Err(self.error(
                "Block names in Jinja have to be valid Python identifiers and may not contain hyphens, \
                 use an underscore instead.",
            ));
        }
        if !self.block_names.insert(name) {
            return Err(syntax_error(format!("block '{name}' defined twice"), line));
        }
        let body = self.body("endblock")?;
        let is_blank = |kind: &Kind| matches!(kind, Kind::Text(text) if text.trim().is_empty());
        if is_required && !body.iter().all(|statement| is_blank(&statement.kind)) {
            return Err(self.error("Required blocks can only contain comments or whitespace"));
        }
        self.skip(name);
        self.blocks.push(Block { name: name.into(), routine: Routine::new(body) });
        Ok(Kind::Block { name: name.into(), locals: is_scoped.then(Vec::new), is_required })
    }
}
