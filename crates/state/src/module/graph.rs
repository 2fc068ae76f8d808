//! The requisites of a run, drawn for Graphviz.

use brine_runtime::prelude::*;

use super::session::answer;
use super::show::{compile_top, gather_verified};
use crate::compile::Program;

/// Draws the states of the named SLS files and their requisites, in the DOT language.
///
///     salt-call state.graph nginx --out=newline_values_only | dot -Tsvg >nginx.svg
#[function]
pub fn graph(
    context: &Context,
    mods: Value,
    test: Option<Value>,
    _queue: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    answer(context, || {
        let (session, high) = gather_verified(context, &mods, test, &kwargs)?;
        Ok(draw(&high.compile(&session.context)?).into())
    })
}

/// Draws the states of the highstate and their requisites, in the DOT language.
///
///     salt '*' state.graph_highstate
#[function]
pub fn graph_highstate(context: &Context, _queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    answer(context, || Ok(draw(&compile_top(context, &kwargs)?).into()))
}

pub fn draw(program: &Program) -> String {
    let node = |step: usize| {
        let suffix = if program.steps[step].is_check { "_|-__prereq_test__" } else { "" };
        format!("\"{}{suffix}\"", escape(&program.chunk_of(step).tag))
    };
    let (mut lines, mut edges) = (vec!["digraph G {".to_owned()], Vec::new());
    for (position, step) in program.steps.iter().enumerate() {
        let chunk = program.chunk_of(position);
        let mut label =
            format!("{}.{}\\n{}", escape(&chunk.module), escape(&chunk.function), escape(&chunk.id));
        if chunk.name != chunk.id {
            label += &format!("\\n({})", escape(&chunk.name));
        }
        lines.push(format!("  {} [label=\"{label}\"];", node(position)));
        edges.extend(step.needs.iter().map(|need| (need.step(), position, need.kind.keyword())));
    }
    edges.sort_by_key(|&(from, ..)| from);
    lines.extend(
        edges
            .into_iter()
            .map(|(from, to, kind)| format!("  {} -> {} [label=\"{kind}\"];", node(from), node(to))),
    );
    lines.push("}".into());
    lines.join("\n")
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
