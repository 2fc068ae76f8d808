//! `brine explain`: where a pillar value and a state come from, an SLS after Jinja, and the graph of requisites.

mod graph;
mod pillar;
mod render;
mod state;

use brine_pillar::top::{self, Assigned};
use brine_runtime::Job;
use brine_secrets::Finder;
use brine_state::compile::{Fault, Gatherer, Survey};
use brine_value::{Error, ErrorKind, Result};

pub use self::graph::Notation;
use crate::bench::{Bench, Subject};
use crate::recorder::Tree;
use crate::report::printable;
use crate::site::Site;

pub enum Question {
    /// A key, with `:` between its levels.
    Pillar(String),
    /// An ID, a name or an SLS, within these SLS files or else the highstate.
    State(String, Vec<String>),
    Render {
        sls: String,
        is_pillar: bool,
    },
    /// Of these SLS files, or else of the highstate.
    Graph(Vec<String>, Notation),
}

pub struct Answer {
    pub text: String,
    /// Mistakes that may have left something out of it.
    pub doubts: Vec<String>,
    pub is_found: bool,
}

/// Secrets are hidden in the answer and in an error, unless `unmask`.
pub fn explain(
    site: &Site,
    subject: &Subject,
    question: &Question,
    unmask: bool,
    job: &Job,
) -> Result<Answer> {
    let bench = Bench::new(site, subject, job)?;
    // Asked for late, as each render may meet more secrets.
    let finder = || if unmask { Finder::default() } else { bench.context.finder() };
    let mut faults = Vec::new();
    let (text, is_found) =
        answer(&bench, question, &finder, &mut faults).map_err(|error| finder().error(error))?;

    let finder = finder();
    let show = |error: &Error| {
        finder.error(error.clone()).to_string().lines().map(printable).collect::<Vec<_>>().join("\n")
    };
    let failures = bench.pillar_visits.iter().filter_map(|visit| Some(&visit.failure.as_ref()?.error));
    let others = bench.pillar_errors.iter().filter(|error| !error.message().starts_with("Rendering"));
    let of_pillar = failures.chain(others).map(|error| format!("The pillar is incomplete: {}", show(error)));
    let doubts = of_pillar.chain(faults.iter().map(show)).collect();
    Ok(Answer { text: finder.text(text), doubts, is_found })
}

fn answer(
    bench: &Bench,
    question: &Question,
    finder: &dyn Fn() -> Finder,
    doubts: &mut Vec<Error>,
) -> Result<(String, bool)> {
    Ok(match question {
        Question::Pillar(key) => pillar::explain(bench, key, &finder())?,
        Question::State(wanted, names) => {
            state::explain(bench, &compile(bench, names, doubts)?, wanted, names.is_empty())
        }
        Question::Render { sls, is_pillar } => {
            (render::render(bench, sls, if *is_pillar { Tree::Pillar } else { Tree::States })?, true)
        }
        Question::Graph(names, notation) => {
            let survey = compile(bench, names, doubts)?;
            (graph::draw(&survey.program, *notation, &finder()), true)
        }
    })
}

fn compile(bench: &Bench, names: &[String], doubts: &mut Vec<Error>) -> Result<Survey> {
    let assigned = match names {
        [] => top::state_matches(&bench.context, bench.saltenv().as_deref(), None)?,
        _ => Assigned::directly(
            bench.saltenv().unwrap_or_else(|| "base".into()),
            names.iter().map(|it| it.as_str().into()).collect(),
        ),
    };
    if assigned.matches.iter().all(|(_, names)| names.is_empty()) {
        doubts.push(Error::new(
            ErrorKind::NotFound,
            format!(
                "No top file gives '{}' any states; choose another minion with --id, or name SLS files",
                bench.context.node().id
            ),
        ));
    }
    let survey = Gatherer::gather(&bench.context, &assigned).survey(&bench.context);
    doubts.extend(
        survey.faults.iter().filter(|(fault, _)| *fault != Fault::Ignored).map(|(_, error)| error.clone()),
    );
    Ok(survey)
}
