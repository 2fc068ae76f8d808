//! The requisites, drawn for Mermaid or Graphviz.

use brine_secrets::Finder;
use brine_state::compile::Program;

#[derive(Clone, Copy)]
pub enum Notation {
    Mermaid,
    Dot,
}

pub fn draw(program: &Program, notation: Notation, finder: &Finder) -> String {
    match notation {
        Notation::Dot => brine_state::draw_as_dot(program),
        Notation::Mermaid => mermaid(program, finder),
    }
}

/// Nodes are numbered, so that a user's text is only ever in a label.
fn mermaid(program: &Program, finder: &Finder) -> String {
    let (mut lines, mut edges) = (vec!["flowchart TD".to_owned()], Vec::new());
    for (position, step) in program.steps.iter().enumerate() {
        let chunk = program.chunk_of(position);
        let mut label = vec![chunk.id.to_string(), format!("{}.{}", chunk.module, chunk.function)];
        label.extend((chunk.name != chunk.id).then(|| chunk.name.to_string()));
        label.extend(step.is_check.then(|| "dry check for a prereq".into()));
        lines.push(format!(
            "  n{position}[\"{}\"]",
            label.iter().map(|line| escape(&finder.text(line.clone()))).collect::<Vec<_>>().join("<br>")
        ));
        edges.extend(
            step.needs
                .iter()
                .map(|need| format!("  n{} -->|{}| n{position}", need.step(), need.kind.keyword())),
        );
    }
    lines.append(&mut edges);
    lines.join("\n")
}

/// Mermaid reads `#35;` as the character with that number.
fn escape(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, ' ' | '.' | '/' | '-' | '_');
    text.chars().map(|c| if is_plain(c) { c.into() } else { format!("#{};", u32::from(c)) }).collect()
}
