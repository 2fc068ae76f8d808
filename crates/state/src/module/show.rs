//! The functions that compile states and show them, running none.

use brine_pillar::sls;
use brine_runtime::prelude::*;
use indexmap::IndexSet;

use super::session::{Answer, Refusal, Scope, Session, answer, split_names};
use crate::compile::{High, Program};

/// Shows the highstate as it is declared, before `extend` and the requisites are worked in.
///
///     salt '*' state.show_highstate
#[function]
pub fn show_highstate(context: &Context, _queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    answer(context, || Ok(gather_top(context, &kwargs)?.1.to_dict().into()))
}

/// Shows the highstate as it would run: one dict for each state, in order.
///
///     salt '*' state.show_lowstate
#[function]
pub fn show_lowstate(context: &Context, _queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    answer(context, || Ok(compile_top(context, &kwargs)?.lowstate().into()))
}

/// Lists the SLS files whose states the highstate would run, includes too, in order.
///
///     salt '*' state.show_states
#[function]
pub fn show_states(context: &Context, _queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    answer(context, || {
        let program = compile_top(context, &kwargs)?;
        let names: IndexSet<_> =
            program.order.iter().map(|&step| program.chunk_of(step).sls_name()).collect();
        Ok(Vec::from_iter(names).into())
    })
}

/// Shows what the top file gives this minion, by environment.
///
///     salt '*' state.show_top
#[function]
pub fn show_top(context: &Context, _queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    answer(context, || {
        Ok(Dict::from_iter(Session::for_showing(context, None, &kwargs.0)?.top_matches(None)?.matches).into())
    })
}

/// Shows, for each environment, which SLS files the top file names for this minion and which it does not.
///
///     salt '*' state.show_state_usage
#[function]
pub fn show_state_usage(context: &Context, _queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    answer(context, || {
        let session = Session::for_showing(context, None, &kwargs.0)?;
        let (matches, files, usage) =
            (session.top_matches(None)?.matches, session.context.files(), Dict::new());
        for saltenv in ["base".to_owned()].into_iter().chain(files.environments()?).collect::<IndexSet<_>>() {
            let named = matches.iter().filter(|(name, _)| **name == saltenv).flat_map(|(_, names)| names);
            let named: IndexSet<_> = named.collect();
            let (used, unused): (Vec<_>, Vec<_>) =
                sls::list(files, &saltenv)?.into_iter().partition(|name| named.contains(name));
            let (count_used, count_unused) = (used.len(), unused.len());
            let entry = dict! {
                "used" => used,
                "unused" => unused,
                "count_all" => count_used + count_unused,
                "count_used" => count_used,
                "count_unused" => count_unused,
            };
            usage.insert(saltenv, entry);
        }
        Ok(usage.into())
    })
}

/// Shows the named SLS files as they are declared, with their includes.
///
///     salt '*' state.show_sls nginx,users
#[function]
pub fn show_sls(
    context: &Context,
    mods: Value,
    test: Option<Value>,
    _queue: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    answer(context, || Ok(gather_verified(context, &mods, test, &kwargs)?.1.to_dict().into()))
}

/// Shows the named SLS files as one dict for each state, in order. As in Salt, `extend`, `exclude`, `use`
/// and the `_in` requisites are not worked in.
///
///     salt '*' state.show_low_sls nginx
#[function]
pub fn show_low_sls(
    context: &Context,
    mods: Value,
    test: Option<Value>,
    _queue: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    answer(context, || Ok(compile_named(context, &mods, test, &kwargs)?.lowstate().into()))
}

/// Tells whether the named SLS files exist and render.
///
///     salt '*' state.sls_exists nginx
#[function]
pub fn sls_exists(
    context: &Context,
    mods: Value,
    test: Option<Value>,
    queue: Option<Value>,
    kwargs: Keywords,
) -> Result<bool> {
    Ok(show_sls(context, mods, test, queue, kwargs)?.as_dict().is_some())
}

/// Tells whether the named SLS files declare all of these IDs.
///
///     salt '*' state.id_exists nginx_config,nginx_service nginx
#[function]
pub fn id_exists(
    context: &Context,
    ids: Value,
    mods: Value,
    test: Option<Value>,
    _queue: Option<Value>,
    kwargs: Keywords,
) -> Result<bool> {
    let program = match compile_named(context, &mods, test, &kwargs) {
        Ok(program) => program,
        Err(Refusal::Raised(error)) => return Err(error),
        Err(Refusal::Listed(sentences, _)) => bail!(Execution, "{}", sentences.join("\n")),
    };
    let declared: IndexSet<_> = program.chunks.iter().map(|chunk| &chunk.id).collect();
    Ok(split_names(&ids).iter().all(|id| declared.contains(id)))
}

fn gather_top(context: &Context, kwargs: &Keywords) -> Answer<(Session, High)> {
    let session = Session::for_showing(context, None, &kwargs.0)?;
    let high = session.gather(&session.top_matches(None)?)?;
    Ok((session, high))
}

pub fn compile_top(context: &Context, kwargs: &Keywords) -> Answer<Program> {
    let (session, high) = gather_top(context, kwargs)?;
    Ok(high.compile(&session.context)?)
}

pub fn gather_verified(
    context: &Context,
    mods: &Value,
    test: Option<Value>,
    kwargs: &Keywords,
) -> Answer<(Session, High)> {
    let session = Session::for_showing_in(Scope::OneSaltenv, context, test, &kwargs.0)?;
    let mut high = session.gather_named(mods)?;
    high.verify()?;
    Ok((session, high))
}

fn compile_named(context: &Context, mods: &Value, test: Option<Value>, kwargs: &Keywords) -> Answer<Program> {
    let (session, high) = gather_verified(context, mods, test, kwargs)?;
    Ok(high.compile_as_written(&session.context)?)
}
