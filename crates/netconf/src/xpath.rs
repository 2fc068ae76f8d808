//! XPath 1.0, less arithmetic, variables, namespaces and the rarer functions and axes. What it lacks is an error.

mod parse;

use std::cmp::Ordering;
use std::iter;

use crate::document::{Kind, normalize_space};
use crate::{Node, Result};

#[derive(Clone, Debug)]
pub struct XPath(Expression);

#[derive(Clone, Debug)]
enum Expression {
    Text(String),
    Number(f64),
    Context,
    Root,
    Or(Vec<Self>),
    And(Vec<Self>),
    Union(Vec<Self>),
    /// True for these orderings of the two sides. `None` is that of unequal texts, and of NaN.
    Compare(Box<[Self; 2]>, &'static [Option<Ordering>]),
    Call(Function, Vec<Self>),
    Filter(Box<Self>, Vec<Self>),
    Path(Box<Self>, Vec<Step>),
}

#[derive(Clone, Debug)]
struct Step {
    axis: Axis,
    test: Test,
    predicates: Vec<Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    FollowingSibling,
    Itself,
    Parent,
    PrecedingSibling,
}

#[derive(Clone, Debug)]
enum Test {
    Named(String),
    AnyName,
    AnyNode,
    Text,
}

#[derive(Clone, Copy, Debug)]
enum Function {
    Boolean,
    Concat,
    Contains,
    Count,
    Last,
    Name,
    NormalizeSpace,
    Not,
    Number,
    Position,
    StartsWith,
    String,
    SubstringAfter,
    SubstringBefore,
}

pub enum Found<'a> {
    /// In the order of the document.
    Nodes(Vec<Node<'a>>),
    Text(String),
    Number(f64),
    Truth(bool),
}

impl XPath {
    pub fn new(text: &str) -> Result<Self> {
        parse::parse(text).map(Self)
    }

    pub fn evaluate<'a>(&self, node: Node<'a>) -> Found<'a> {
        Focus { node, position: 1, size: 1 }.evaluate(&self.0)
    }

    pub fn select<'a>(&self, node: Node<'a>) -> Vec<Node<'a>> {
        self.evaluate(node).nodes()
    }
}

impl<'a> Found<'a> {
    fn nodes(self) -> Vec<Node<'a>> {
        if let Self::Nodes(nodes) = self { nodes } else { Vec::new() }
    }

    pub fn truth(&self) -> bool {
        match self {
            Self::Nodes(nodes) => !nodes.is_empty(),
            Self::Text(text) => !text.is_empty(),
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Truth(truth) => *truth,
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Nodes(nodes) => nodes.first().map(|node| node.all_text()).unwrap_or_default(),
            Self::Text(text) => text.clone(),
            Self::Number(number) => number.to_string(),
            Self::Truth(truth) => truth.to_string(),
        }
    }

    fn number(&self) -> f64 {
        match self {
            Self::Truth(truth) => f64::from(*truth),
            _ => self.text().trim().parse().unwrap_or(f64::NAN),
        }
    }

    /// A set of nodes is compared one node at a time.
    fn atoms(self) -> Vec<Self> {
        match self {
            Self::Nodes(nodes) => nodes.iter().map(|node| Self::Text(node.all_text())).collect(),
            atom => vec![atom],
        }
    }
}

fn compare(left: Found, right: Found, wanted: &[Option<Ordering>]) -> bool {
    if matches!(left, Found::Truth(_)) || matches!(right, Found::Truth(_)) {
        return wanted.contains(&left.truth().partial_cmp(&right.truth()));
    }
    let is_equality = wanted.contains(&Some(Ordering::Less)) == wanted.contains(&Some(Ordering::Greater));
    let order = |left: &Found, right: &Found| match (left, right) {
        (Found::Text(left), Found::Text(right)) if is_equality => (left == right).then_some(Ordering::Equal),
        _ => left.number().partial_cmp(&right.number()),
    };
    let right = right.atoms();
    left.atoms().iter().any(|left| right.iter().any(|right| wanted.contains(&order(left, right))))
}

#[derive(Clone, Copy)]
struct Focus<'a> {
    node: Node<'a>,
    position: usize,
    size: usize,
}

impl<'a> Focus<'a> {
    fn evaluate(self, expression: &Expression) -> Found<'a> {
        match expression {
            Expression::Text(text) => Found::Text(text.clone()),
            Expression::Number(number) => Found::Number(*number),
            Expression::Context => Found::Nodes(vec![self.node]),
            Expression::Root => Found::Nodes(vec![self.node.document.node(0)]),
            Expression::Or(parts) => Found::Truth(parts.iter().any(|part| self.evaluate(part).truth())),
            Expression::And(parts) => Found::Truth(parts.iter().all(|part| self.evaluate(part).truth())),
            Expression::Union(parts) => {
                Found::Nodes(in_order(parts.iter().flat_map(|part| self.evaluate(part).nodes())))
            }
            Expression::Compare(sides, wanted) => {
                Found::Truth(compare(self.evaluate(&sides[0]), self.evaluate(&sides[1]), wanted))
            }
            Expression::Call(function, arguments) => self.call(*function, arguments),
            Expression::Filter(source, predicates) => {
                Found::Nodes(sift(self.evaluate(source).nodes(), predicates))
            }
            Expression::Path(start, steps) => {
                let advance =
                    |nodes: Vec<_>, step: &Step| in_order(nodes.into_iter().flat_map(|node| step.take(node)));
                Found::Nodes(steps.iter().fold(self.evaluate(start).nodes(), advance))
            }
        }
    }

    fn call(self, function: Function, arguments: &[Expression]) -> Found<'a> {
        let argument = |index: usize| self.evaluate(arguments.get(index).unwrap_or(&Expression::Context));
        let text = |index| argument(index).text();
        match function {
            Function::Boolean => Found::Truth(argument(0).truth()),
            Function::Concat => Found::Text((0..arguments.len()).map(text).collect()),
            Function::Contains => Found::Truth(text(0).contains(&text(1))),
            Function::Count => Found::Number(argument(0).nodes().len() as f64),
            Function::Last => Found::Number(self.size as f64),
            Function::Name => Found::Text(argument(0).nodes().first().map_or("", |node| node.name()).into()),
            Function::NormalizeSpace => Found::Text(normalize_space(&text(0))),
            Function::Not => Found::Truth(!argument(0).truth()),
            Function::Number => Found::Number(argument(0).number()),
            Function::Position => Found::Number(self.position as f64),
            Function::StartsWith => Found::Truth(text(0).starts_with(&text(1))),
            Function::String => Found::Text(text(0)),
            Function::SubstringAfter => {
                Found::Text(text(0).split_once(&text(1)).unwrap_or_default().1.into())
            }
            Function::SubstringBefore => {
                Found::Text(text(0).split_once(&text(1)).unwrap_or_default().0.into())
            }
        }
    }
}

fn in_order<'a>(nodes: impl Iterator<Item = Node<'a>>) -> Vec<Node<'a>> {
    let mut nodes: Vec<_> = nodes.collect();
    nodes.sort_by_key(|node| node.index);
    nodes.dedup_by_key(|node| node.index);
    nodes
}

fn sift<'a>(mut nodes: Vec<Node<'a>>, predicates: &[Expression]) -> Vec<Node<'a>> {
    for predicate in predicates {
        let (size, mut position) = (nodes.len(), 0);
        nodes.retain(|&node| {
            position += 1;
            match (Focus { node, position, size }).evaluate(predicate) {
                Found::Number(wanted) => wanted == position as f64,
                found => found.truth(),
            }
        });
    }
    nodes
}

impl Step {
    fn take<'a>(&self, node: Node<'a>) -> Vec<Node<'a>> {
        let ancestors = iter::successors(node.parent(), |node| node.parent());
        let siblings = node.parent().into_iter().flat_map(Node::parts);
        // Nearest first, which is how positions count.
        let mut nodes: Vec<_> = match self.axis {
            Axis::Ancestor => ancestors.collect(),
            Axis::AncestorOrSelf => iter::once(node).chain(ancestors).collect(),
            Axis::Attribute | Axis::Child => node.parts().collect(),
            Axis::Descendant => node.below().collect(),
            Axis::DescendantOrSelf => iter::once(node).chain(node.below()).collect(),
            Axis::FollowingSibling => siblings.filter(|other| other.index > node.index).collect(),
            Axis::Itself => vec![node],
            Axis::Parent => ancestors.take(1).collect(),
            Axis::PrecedingSibling => siblings.take_while(|other| other.index < node.index).collect(),
        };
        if self.axis == Axis::PrecedingSibling {
            nodes.reverse();
        }
        let principal = if self.axis == Axis::Attribute { Kind::Attribute } else { Kind::Element };
        nodes.retain(|other| match &self.test {
            Test::Named(name) => other.kind() == principal && other.name() == name,
            Test::AnyName => other.kind() == principal,
            Test::AnyNode => {
                other.index == node.index
                    || (other.kind() == Kind::Attribute) == (principal == Kind::Attribute)
            }
            Test::Text => other.kind() == Kind::Text,
        });
        sift(nodes, &self.predicates)
    }
}
