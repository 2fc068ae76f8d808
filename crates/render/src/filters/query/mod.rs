//! The `json_query` filter: JMESPath, as specified at jmespath.org.

mod evaluate;
mod functions;
mod lexer;
mod parser;

use brine_jinja::{Runtime, bind, require};
use brine_value::{Args, Result, Value};

use super::string;

pub(super) fn json_query(_: &Runtime, value: Value, args: Args) -> Result<Value> {
    let ([expression], []) = bind("json_query", args, ["expr"], [])?;
    let query = parser::parse(&string(&expression)?)?;
    evaluate::Evaluator::default().evaluate(&query, require(&value)?)
}
