//! Binds names to slots, and filters and tests to functions. Each scope is walked twice: once to
//! declare its names, and once to bind them and to enter the scopes within it.

use std::mem;
use std::sync::Arc;

use brine_value::{Error, Place, Result, Str};

use super::symbols::{Layout, Symbols};
use super::syntax_error;
use super::tree::{
    Applied, Block, Expression, ExpressionKind, Implicit, Loop, Macro, Reference, Routine, Scope, Statement,
    StatementKind as Kind, Target, Variable,
};
use crate::Filter;
use crate::library::Libraries;

/// Gives every name that the template assigns.
pub fn resolve(root: &mut Routine, blocks: &mut [Block], libraries: Libraries) -> Result<Vec<Str>> {
    let mut resolver =
        Resolver { symbols: Symbols::default(), libraries, in_branch: false, in_loop: false, failure: None };
    resolver.routine(root, true, &[Implicit::Template], &mut []);
    for block in blocks {
        resolver.routine(&mut block.routine, false, &[Implicit::Template, Implicit::Super], &mut []);
    }
    resolver.failure.map_or(Ok(resolver.symbols.assigned), Err)
}

struct Resolver {
    symbols: Symbols,
    libraries: Libraries,
    /// Within an `if` of the current scope, where a missing filter fails only if it is reached.
    in_branch: bool,
    in_loop: bool,
    failure: Option<Error>,
}

/// The first walk.
impl Resolver {
    fn declare(&mut self, body: &mut [Statement], in_branch: bool) {
        for statement in body {
            match &mut statement.kind {
                Kind::Text(_) | Kind::Break | Kind::Continue | Kind::Block { .. } | Kind::Autoescape(..) => {}
                Kind::Print(value)
                | Kind::Do(value)
                | Kind::Extends(value)
                | Kind::For { items: value, .. } => {
                    self.declare_reads(value);
                }
                Kind::If { branches, otherwise } => {
                    for (test, body) in branches {
                        self.declare_reads(test);
                        self.declare(body, true);
                    }
                    self.declare(otherwise, true);
                }
                Kind::Timed(label, body) => {
                    self.declare_reads(label);
                    self.declare(body, in_branch);
                }
                Kind::Assign(target, value) => {
                    self.declare_reads(value);
                    self.declare_target(target, in_branch);
                }
                Kind::Capture { target, .. } => {
                    target.iter().for_each(|it| self.declare_target(it, in_branch))
                }
                Kind::With(assignments, _) => {
                    assignments.iter_mut().for_each(|(_, value)| self.declare_reads(value))
                }
                Kind::Macro(target, _) => self.symbols.declare_assignment(&target.name, in_branch),
                Kind::CallBlock { callee, arguments, .. } => {
                    self.declare_reads(callee);
                    arguments.for_each(&mut |argument| self.declare_reads(argument));
                }
                Kind::Include { template, .. } => self.declare_reads(&mut template.name),
                Kind::Import { template, target, .. } => {
                    self.declare_reads(&mut template.name);
                    self.symbols.declare_assignment(&target.name, in_branch);
                }
                Kind::FromImport { template, names } => {
                    self.declare_reads(&mut template.name);
                    names
                        .iter()
                        .for_each(|(_, target)| self.symbols.declare_assignment(&target.name, in_branch));
                }
            }
        }
    }

    fn declare_reads(&mut self, expression: &mut Expression) {
        match &mut expression.kind {
            ExpressionKind::Variable(variable) => self.symbols.declare_read(&variable.name),
            kind => kind.for_each_child(&mut |child| self.declare_reads(child)),
        }
    }

    fn declare_target(&mut self, target: &Target, in_branch: bool) {
        match target {
            Target::Variable(variable) => self.symbols.declare_assignment(&variable.name, in_branch),
            Target::Unpack(targets) => {
                targets.iter().for_each(|target| self.declare_target(target, in_branch))
            }
            Target::Attribute(namespace, _) => self.symbols.declare_read(&namespace.name),
        }
    }

    /// Declares and binds a target that is assigned as its scope is entered.
    fn parameters(&mut self, target: &mut Target) {
        match target {
            Target::Variable(variable) | Target::Attribute(variable, _) => {
                self.symbols.declare_parameter(&variable.name);
                self.symbols.bind(variable);
            }
            Target::Unpack(targets) => targets.iter_mut().for_each(|target| self.parameters(target)),
        }
    }
}

/// The second walk.
impl Resolver {
    fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    /// `enter` declares what the scope is given.
    fn scope(
        &mut self,
        scope: &mut Scope,
        is_top_level: bool,
        enter: impl FnOnce(&mut Self),
    ) -> Vec<(Implicit, usize)> {
        let in_branch = mem::take(&mut self.in_branch);
        self.symbols.enter_scope(is_top_level);
        enter(self);
        self.declare(&mut scope.body, false);
        self.body(&mut scope.body);
        self.in_branch = in_branch;
        let Layout { locals, implicit } = self.symbols.leave_scope();
        scope.locals = locals;
        implicit
    }

    fn routine(
        &mut self,
        routine: &mut Routine,
        is_top_level: bool,
        implicit: &[Implicit],
        parameters: &mut [(Variable, Option<Expression>)],
    ) {
        let in_loop = mem::take(&mut self.in_loop);
        self.symbols.enter_frame();
        routine.implicit = self.scope(&mut routine.scope, is_top_level, |this| {
            for (parameter, _) in parameters.iter_mut() {
                this.symbols.declare_parameter(&parameter.name);
                this.symbols.bind(parameter);
            }
            implicit.iter().for_each(|name| this.symbols.declare_implicit(*name));
            parameters
                .iter_mut()
                .flat_map(|(_, default)| default)
                .for_each(|default| this.expression(default));
        });
        routine.frame_size = self.symbols.leave_frame();
        self.in_loop = in_loop;
    }

    fn body(&mut self, body: &mut [Statement]) {
        body.iter_mut().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, Statement { kind, line }: &mut Statement) {
        match kind {
            Kind::Break if !self.in_loop => self.fail(syntax_error("'break' outside loop", *line)),
            Kind::Continue if !self.in_loop => {
                self.fail(syntax_error("'continue' not properly in loop", *line))
            }
            Kind::Extends(_) if !self.symbols.is_top_level() => {
                self.fail(syntax_error("cannot use extend from a non top-level scope", *line));
            }
            Kind::Text(_) | Kind::Break | Kind::Continue | Kind::Block { locals: None, .. } => {}
            Kind::Print(value) | Kind::Do(value) | Kind::Extends(value) => self.expression(value),
            Kind::If { branches, otherwise } => self.branching(|this| {
                for (test, body) in branches {
                    this.expression(test);
                    this.body(body);
                }
                this.body(otherwise);
            }),
            Kind::For { items, definition } => {
                self.expression(items);
                Arc::get_mut(definition).into_iter().for_each(|definition| self.for_loop(definition));
            }
            Kind::Assign(target, value) => {
                self.expression(value);
                self.target(target, *line);
            }
            Kind::Capture { target, filters, scope } => {
                self.scope(scope, false, |_| {});
                filters.iter_mut().for_each(|filter| self.block_filter(filter));
                target.iter_mut().for_each(|target| self.target(target, *line));
            }
            Kind::With(assignments, scope) => {
                assignments.iter_mut().for_each(|(_, value)| self.expression(value));
                self.scope(scope, false, |this| {
                    assignments.iter_mut().for_each(|(it, _)| this.parameters(it))
                });
            }
            Kind::Autoescape(enabled, scope) => {
                self.expression(enabled);
                self.scope(scope, false, |_| {});
            }
            Kind::Timed(label, body) => {
                self.expression(label);
                self.body(body);
            }
            other => self.composition(other),
        }
    }

    /// The statements that define macros or use other templates.
    fn composition(&mut self, kind: &mut Kind) {
        match kind {
            Kind::Macro(target, definition) => {
                self.macro_definition(definition);
                self.symbols.bind(target);
            }
            Kind::CallBlock { callee, arguments, caller } => {
                self.macro_definition(caller);
                self.expression(callee);
                arguments.for_each(&mut |argument| self.expression(argument));
            }
            Kind::Block { locals: Some(locals), .. } => {
                self.symbols.mark_used(Implicit::Loop.name());
                *locals = self.symbols.locals();
            }
            Kind::Include { template, .. } => self.reference(template),
            Kind::Import { template, target, filter } => {
                self.reference(template);
                filter.iter_mut().for_each(|filter| self.block_filter(filter));
                self.symbols.bind(target);
            }
            Kind::FromImport { template, names } => {
                self.reference(template);
                names.iter_mut().for_each(|(_, target)| self.symbols.bind(target));
            }
            _ => {}
        }
    }

    fn branching(&mut self, resolve: impl FnOnce(&mut Self)) {
        let in_branch = mem::replace(&mut self.in_branch, true);
        resolve(self);
        self.in_branch = in_branch;
    }

    fn for_loop(&mut self, definition: &mut Loop) {
        let in_loop = mem::replace(&mut self.in_loop, true);
        if definition.is_recursive {
            self.symbols.enter_frame();
        }
        if let Some((target, test)) = &mut definition.filter {
            self.scope(&mut Scope::default(), false, |this| {
                this.parameters(target);
                this.expression(test);
            });
        }
        self.refuse_loop_variable(&definition.target, definition.line);
        let implicit = self.scope(&mut definition.scope, false, |this| {
            this.parameters(&mut definition.target);
            this.symbols.declare_implicit(Implicit::Loop);
        });
        definition.loop_slot = implicit.first().map(|(_, index)| *index);
        self.in_loop = in_loop && !definition.is_recursive;
        self.scope(&mut definition.otherwise, false, |_| {});
        self.in_loop = in_loop;
        if definition.is_recursive {
            definition.frame_size = self.symbols.leave_frame();
        }
    }

    fn refuse_loop_variable(&mut self, target: &Target, line: u32) {
        match target {
            Target::Variable(variable) if self.in_loop && &*variable.name == Implicit::Loop.name() => {
                self.fail(syntax_error("Can't assign to special loop variable in for-loop target", line));
            }
            Target::Unpack(targets) => {
                targets.iter().for_each(|target| self.refuse_loop_variable(target, line))
            }
            _ => {}
        }
    }

    fn macro_definition(&mut self, definition: &mut Arc<Macro>) {
        if let Some(Macro { parameters, routine, .. }) = Arc::get_mut(definition) {
            self.routine(
                routine,
                false,
                &[Implicit::Caller, Implicit::Kwargs, Implicit::Varargs],
                parameters,
            );
        }
    }

    fn reference(&mut self, reference: &mut Reference) {
        self.expression(&mut reference.name);
        if let Some(locals) = &mut reference.locals {
            *locals = self.symbols.locals();
        }
    }

    fn target(&mut self, target: &mut Target, line: u32) {
        self.refuse_loop_variable(target, line);
        match target {
            Target::Variable(variable) | Target::Attribute(variable, _) => self.symbols.bind(variable),
            Target::Unpack(targets) => targets.iter_mut().for_each(|target| self.target(target, line)),
        }
    }

    fn block_filter(&mut self, filter: &mut Applied<Filter>) {
        self.link(filter, Libraries::filter);
        filter.arguments.for_each(&mut |argument| self.expression(argument));
    }

    fn expression(&mut self, expression: &mut Expression) {
        let kind = &mut expression.kind;
        match kind {
            ExpressionKind::Variable(variable) => self.symbols.bind(variable),
            ExpressionKind::Filter(_, filter) => self.link(filter, Libraries::filter),
            ExpressionKind::Test(_, test) => self.link(test, Libraries::test),
            ExpressionKind::Conditional { .. } => {
                return self.branching(|this| kind.for_each_child(&mut |child| this.expression(child)));
            }
            _ => {}
        }
        kind.for_each_child(&mut |child| self.expression(child));
    }

    fn link<F>(&mut self, applied: &mut Applied<F>, find: fn(Libraries, &str) -> Result<F>) {
        match find(self.libraries, &applied.name) {
            Ok(function) => applied.function = Some(function),
            Err(_) if self.in_branch => {}
            Err(error) => self.fail(error.at(Place::new("", applied.line))),
        }
    }
}
