//! Runs a JMESPath expression on a value.

use std::cmp::Ordering;

use brine_value::limits::MAX_ITEMS;
use brine_value::{Result, Value, bail};

use super::parser::Node;

#[derive(Default)]
pub(super) struct Evaluator {
    steps: usize,
}

impl Evaluator {
    pub fn evaluate(&mut self, node: &Node, value: &Value) -> Result<Value> {
        self.spend(1)?;
        Ok(match (node, value) {
            (Node::Current, _) => value.clone(),
            (Node::Literal(literal), _) => literal.clone(),
            (Node::Field(name), _) => value.get(name).into(),
            (Node::Pipe(nodes), _) => {
                self.evaluate(&nodes[0], value).and_then(|first| self.evaluate(&nodes[1], &first))?
            }
            (Node::Binary(operator, nodes), _) => self.binary(operator, nodes, value)?,
            (Node::Not(node), _) => (!is_true(&self.evaluate(node, value)?)).into(),
            (Node::Call(name, arguments), _) => self.call(name, arguments, value)?,
            (Node::Reference(_), _) => bail!(Value, "In jmespath, & is only for the arguments of functions"),
            (_, Value::None) => Value::None,
            (Node::List(nodes), _) => {
                nodes.iter().map(|node| self.evaluate(node, value)).collect::<Result<Vec<_>>>()?.into()
            }
            (Node::Dict(entries), _) => Value::Dict(
                entries
                    .iter()
                    .map(|(key, node)| Ok((key, self.evaluate(node, value)?)))
                    .collect::<Result<_>>()?,
            ),
            (Node::Values, Value::Dict(dict)) => dict.values().into(),
            (Node::Index(index), Value::List(list)) => {
                let index = if *index < 0 { index + list.len() as i64 } else { *index };
                usize::try_from(index).ok().and_then(|index| list.get(index)).into()
            }
            (_, Value::List(list)) => self.select(node, list.to_vec())?,
            _ => Value::None,
        })
    }

    /// A short expression can double its work at each pipe.
    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_ITEMS {
            bail!(Limit, "The jmespath expression takes more than {MAX_ITEMS} steps");
        }
        Ok(())
    }

    pub fn each(&mut self, node: &Node, items: &[Value]) -> Result<Vec<Value>> {
        items.iter().map(|item| self.evaluate(node, item)).collect()
    }

    fn select(&mut self, node: &Node, items: Vec<Value>) -> Result<Value> {
        Ok(Value::List(match node {
            Node::Project(node) => {
                self.each(node, &items)?.into_iter().filter(|item| !item.is_none()).collect()
            }
            Node::Filter(condition) => {
                let verdicts = self.each(condition, &items)?;
                items
                    .into_iter()
                    .zip(verdicts)
                    .filter(|(_, verdict)| is_true(verdict))
                    .map(|(item, _)| item)
                    .collect()
            }
            Node::Flatten => {
                self.spend(items.iter().filter_map(Value::as_list).map(|list| list.len()).sum())?;
                items
                    .into_iter()
                    .flat_map(|item| item.as_list().map_or_else(|| vec![item.clone()], |list| list.to_vec()))
                    .collect()
            }
            Node::Slice(bounds) => slice(items, *bounds)?.into(),
            _ => return Ok(Value::None),
        }))
    }

    fn binary(&mut self, operator: &str, [left, right]: &[Node; 2], value: &Value) -> Result<Value> {
        let left = self.evaluate(left, value)?;
        if matches!((operator, is_true(&left)), ("||", true) | ("&&", false)) {
            return Ok(left);
        }
        let right = self.evaluate(right, value)?;
        let has_order = |value| matches!(type_name(value), "number" | "string");
        let holds: fn(Ordering) -> bool = match operator {
            "||" | "&&" => return Ok(right),
            "==" | "!=" => {
                return Ok(
                    ((type_name(&left) == type_name(&right) && left == right) == (operator == "==")).into()
                );
            }
            _ if !has_order(&left) || !has_order(&right) => return Ok(Value::None),
            "<" => Ordering::is_lt,
            "<=" => Ordering::is_le,
            ">" => Ordering::is_gt,
            _ => Ordering::is_ge,
        };
        Ok(left.compare(&right, operator)?.is_some_and(holds).into())
    }
}

/// Unlike in Python, zero is true.
fn is_true(value: &Value) -> bool {
    type_name(value) == "number" || value.is_true()
}

pub(super) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::None => "null",
        Value::Bool(_) => "boolean",
        Value::Int(_) | Value::BigInt(_) | Value::Float(_) => "number",
        Value::Str(_) | Value::Markup(_) => "string",
        Value::List(_) => "array",
        Value::Dict(_) => "object",
        _ => "unknown",
    }
}

fn slice(mut items: Vec<Value>, [start, stop, step]: [Option<i64>; 3]) -> Result<Vec<Value>> {
    let step = step.unwrap_or(1);
    if step == 0 {
        bail!(Value, "slice step cannot be zero");
    }
    let length = items.len() as i64;
    // Going backwards is going forwards through the reversed list, where position n is -1 - n.
    if step < 0 {
        items.reverse();
    }
    let position = |bound: i64| match if step < 0 { !bound } else { bound } {
        negative @ ..0 => (negative + length).max(0) as usize,
        position => position as usize,
    };
    let (start, stop) = (start.map_or(0, position), stop.map_or(usize::MAX, position));
    Ok(items.into_iter().take(stop).skip(start).step_by(step.unsigned_abs() as usize).collect())
}
