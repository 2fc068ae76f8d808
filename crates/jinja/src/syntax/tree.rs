//! The tree that the parser builds, the resolver completes and the evaluator walks.

use std::sync::Arc;

use brine_value::{Data, Str};

use crate::operators::{Arithmetic, Comparison};
use crate::{Filter, Test};

/// A place in the frame of the running routine, or of one that encloses it.
#[derive(Clone, Copy)]
pub struct Slot {
    pub frames_out: usize,
    pub index: usize,
}

pub struct Variable {
    pub name: Str,
    /// Absent if no enclosing scope assigns it.
    pub slot: Option<Slot>,
    /// Whether the context is asked while the slot is empty.
    pub falls_back: bool,
    /// Whether it is assigned at the top of a template, where importers and blocks see it.
    pub is_top_level: bool,
}

impl Variable {
    pub fn new(name: impl Into<Str>) -> Self {
        Self { name: name.into(), slot: None, falls_back: true, is_top_level: false }
    }
}

pub enum Target {
    Variable(Variable),
    Unpack(Vec<Target>),
    /// `namespace.name`.
    Attribute(Variable, Str),
}

/// Statements whose assignments do not outlive them.
#[derive(Default)]
pub struct Scope {
    pub body: Vec<Statement>,
    /// Each slot that it assigns, with the outer slot that gives the first value.
    pub locals: Vec<(usize, Option<Slot>)>,
}

impl From<Vec<Statement>> for Scope {
    fn from(body: Vec<Statement>) -> Self {
        Self { body, locals: Vec::new() }
    }
}

/// A scope that runs in a frame of its own: a template, a block or a macro.
#[derive(Default)]
pub struct Routine {
    pub scope: Scope,
    pub frame_size: usize,
    /// The slots of those names that it is given without declaring them, and that it uses.
    pub implicit: Vec<(Implicit, usize)>,
}

impl Routine {
    pub fn new(body: Vec<Statement>) -> Self {
        Self { scope: body.into(), ..Self::default() }
    }

    pub fn slot_of(&self, wanted: Implicit) -> Option<usize> {
        self.implicit.iter().find(|(name, _)| *name == wanted).map(|(_, index)| *index)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Implicit {
    Caller,
    Kwargs,
    Varargs,
    Loop,
    Super,
    Template,
}

impl Implicit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Caller => "caller",
            Self::Kwargs => "kwargs",
            Self::Varargs => "varargs",
            Self::Loop => "loop",
            Self::Super => "super",
            Self::Template => "self",
        }
    }
}

pub struct Block {
    pub name: Str,
    pub routine: Routine,
}

pub struct Macro {
    /// Absent for the body of a `call` block.
    pub name: Option<Str>,
    pub parameters: Vec<(Variable, Option<Expression>)>,
    pub routine: Routine,
}

pub struct Loop {
    pub line: u32,
    pub target: Target,
    /// The test has its own copy of the target, since `loop.last` runs it ahead of the body.
    pub filter: Option<(Target, Expression)>,
    pub scope: Scope,
    pub otherwise: Scope,
    /// Where `loop` goes, if the body uses it.
    pub loop_slot: Option<usize>,
    pub is_recursive: bool,
    /// The size of the frame that each level of a recursive loop runs in.
    pub frame_size: usize,
}

/// Another template, as `import` and `include` name it.
pub struct Reference {
    pub name: Expression,
    /// With context, the local variables to pass on.
    pub locals: Option<Vec<(Str, Slot)>>,
}

pub struct Statement {
    pub kind: StatementKind,
    pub line: u32,
}

pub enum StatementKind {
    Text(Str),
    Print(Expression),
    Do(Expression),
    If {
        branches: Vec<(Expression, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    For {
        items: Expression,
        definition: Arc<Loop>,
    },
    Break,
    Continue,
    Assign(Target, Expression),
    /// A `set` block, or without a target a `filter` block.
    Capture {
        target: Option<Target>,
        filters: Vec<Applied<Filter>>,
        scope: Scope,
    },
    With(Vec<(Target, Expression)>, Scope),
    Autoescape(Expression, Scope),
    Timed(Expression, Vec<Statement>),
    Macro(Variable, Arc<Macro>),
    CallBlock {
        callee: Expression,
        arguments: Arguments,
        caller: Arc<Macro>,
    },
    /// A scoped block has the local variables to pass on.
    Block {
        name: Str,
        locals: Option<Vec<(Str, Slot)>>,
        is_required: bool,
    },
    Extends(Expression),
    Include {
        template: Reference,
        ignore_missing: bool,
    },
    /// With a filter, the target gets what that makes of the template's output.
    Import {
        template: Reference,
        target: Variable,
        filter: Option<Applied<Filter>>,
    },
    FromImport {
        template: Reference,
        names: Vec<(Str, Variable)>,
    },
}

pub struct Expression {
    pub kind: ExpressionKind,
    pub line: u32,
    /// The longest path down from here. It is bounded, so walking the tree cannot exhaust the stack.
    pub height: u16,
}

type Child = Box<Expression>;

pub enum ExpressionKind {
    Constant(Data),
    Variable(Variable),
    List(Vec<Expression>),
    Tuple(Vec<Expression>),
    Dict(Vec<(Expression, Expression)>),
    Conditional {
        test: Child,
        then: Child,
        otherwise: Option<Child>,
    },
    And(Child, Child),
    Or(Child, Child),
    Not(Child),
    Sign {
        is_negative: bool,
        operand: Child,
    },
    Arithmetic(Arithmetic, Child, Child),
    Concatenate(Vec<Expression>),
    Compare(Child, Vec<(Comparison, Expression)>),
    Attribute(Child, Str),
    Item(Child, Child),
    /// Start, stop and step.
    Slice(Child, [Option<Child>; 3]),
    Call(Child, Box<Arguments>),
    Filter(Child, Box<Applied<Filter>>),
    Test(Child, Box<Applied<Test>>),
}

/// A filter or test with its arguments.
pub struct Applied<F> {
    pub name: Str,
    pub line: u32,
    /// Absent if there is none of this name, which is tolerated in a branch that is not taken.
    pub function: Option<F>,
    pub arguments: Arguments,
}

impl<F> Applied<F> {
    pub fn new(name: impl Into<Str>, line: u32, arguments: Arguments) -> Self {
        Self { name: name.into(), line, function: None, arguments }
    }
}

#[derive(Default)]
pub struct Arguments {
    pub positional: Vec<Expression>,
    pub named: Vec<(Str, Expression)>,
    /// `*items`.
    pub more_positional: Option<Child>,
    /// `**entries`.
    pub more_named: Option<Child>,
}

impl Arguments {
    pub fn for_each(&mut self, visit: &mut dyn FnMut(&mut Expression)) {
        let named = self.named.iter_mut().map(|(_, value)| value);
        let more = [&mut self.more_positional, &mut self.more_named].into_iter().flatten();
        self.positional.iter_mut().chain(named).chain(more.map(Box::as_mut)).for_each(visit);
    }
}

impl ExpressionKind {
    pub fn for_each_child(&mut self, visit: &mut dyn FnMut(&mut Expression)) {
        match self {
            Self::Constant(_) | Self::Variable(_) => {}
            Self::List(items) | Self::Tuple(items) | Self::Concatenate(items) => {
                items.iter_mut().for_each(visit)
            }
            Self::Dict(entries) => entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(visit),
            Self::Conditional { test, then, otherwise } => {
                [test, then].into_iter().chain(otherwise).for_each(|child| visit(child));
            }
            Self::And(left, right)
            | Self::Or(left, right)
            | Self::Arithmetic(_, left, right)
            | Self::Item(left, right) => [left, right].into_iter().for_each(|child| visit(child)),
            Self::Not(operand) | Self::Sign { operand, .. } | Self::Attribute(operand, _) => visit(operand),
            Self::Compare(first, rest) => {
                visit(first);
                rest.iter_mut().for_each(|(_, operand)| visit(operand));
            }
            Self::Slice(sequence, bounds) => {
                visit(sequence);
                bounds.iter_mut().flatten().for_each(|bound| visit(bound));
            }
            Self::Call(callee, arguments) => {
                visit(callee);
                arguments.for_each(visit);
            }
            Self::Filter(operand, filter) => {
                visit(operand);
                filter.arguments.for_each(visit);
            }
            Self::Test(operand, test) => {
                visit(operand);
                test.arguments.for_each(visit);
            }
        }
    }
}
