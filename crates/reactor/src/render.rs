//! Renders a rule's files for one event. The event is only ever a variable, never a template.

use std::path::PathBuf;

use brine_protocol::Event;
use brine_runtime::prelude::*;
use brine_runtime::{Job, Node, Rendered, Source, Template};
use brine_secrets::MASK;
use brine_state::dialect::Dialect;

use crate::reaction::{Reaction, merged};
use crate::rules::Rule;

struct File {
    name: String,
    saltenv: String,
    path: PathBuf,
}

/// As in Salt, reactor files have no pillar.
pub(crate) fn context(node: Node, job: Job) -> Context {
    Context::within(node, job, 1).with_pillar(Dict::new())
}

/// A mistake anywhere in a file stops all of that file's reactions.
pub(crate) fn reactions(context: &Context, rule: &Rule, event: &Event) -> Result<Vec<Reaction>> {
    let (event, secrets) = event.clone().opened();
    context.node().secrets().mark(&secrets);
    let mut all = render(context, rule, &event).map_err(|error| context.finder().error(error))?;
    for reaction in &mut all {
        let content = reaction.content();
        if content.to_string().contains(MASK) && event.content().to_string().contains(MASK) {
            let message =
                format!("Reaction '{}' was given {MASK} in place of a secret of the event", reaction.id);
            return Err(Error::new(ErrorKind::Invocation, message)
                .with_hint(format!("to pass masked text on, use | replace('{MASK}', '(hidden)')")));
        }
        reaction.secrets = context.finder().found_in(&content);
    }
    Ok(all)
}

fn render(context: &Context, rule: &Rule, event: &Event) -> Result<Vec<Reaction>> {
    let mut all = Vec::new();
    for File { name, saltenv, path } in files(context, &rule.source)? {
        let variables = dict! { "tag" => &event.tag, "data" => &event.data };
        let template =
            Template { name: &name, source: Source::File(&path), saltenv: &saltenv, sls: None, variables };
        let rendered = context.render_data(&template, None)?;
        let sls = name.trim_start_matches('/').trim_end_matches(".sls").replace('/', ".");
        let explain = |error| {
            Dialect::of(&rendered.data)
                .into_iter()
                .fold(error, |error, it| it.explain(Dialect::Reactor, &sls, error))
        };
        all.extend(read(context, &rendered).map_err(explain)?);
    }
    Ok(all)
}

fn files(context: &Context, source: &str) -> Result<Vec<File>> {
    let found: Vec<_> = match source.strip_prefix("salt://") {
        Some(address) => {
            let (name, saltenv) = address.split_once("?saltenv=").unwrap_or((address, "base"));
            let file = |path| File { name: name.into(), saltenv: saltenv.into(), path };
            context.files().fetch(saltenv, name)?.map(|served| file(served.local_path)).into_iter().collect()
        }
        None => {
            let file =
                |path: PathBuf| File { name: path.display().to_string(), saltenv: "base".into(), path };
            brine_text::glob::expand(source).into_iter().map(file).collect()
        }
    };
    if found.is_empty() {
        bail!(Execution, "Can not render SLS {source}. File missing or not found.");
    }
    Ok(found)
}

/// In the order that they are written, unless `order` says otherwise.
fn read(view: &View, rendered: &Rendered) -> Result<Vec<Reaction>> {
    let ids = match rendered.data.as_dict() {
        Some(ids) => ids,
        None if !rendered.data.is_true() => return Ok(Vec::new()),
        None => bail!(Value, "The file does not render to a dictionary"),
    };
    let mut ordered = Vec::new();
    for (index, (id, body)) in ids.pairs().into_iter().enumerate() {
        let placed = |error: Error| {
            let error = error.reword(ErrorKind::Invocation, |cause| format!("Reaction '{id}': {cause}"));
            rendered.origins.place(ids.id(), index).into_iter().fold(error, Error::at)
        };
        for (declaration, options) in declarations(&body).map_err(placed)? {
            let rank = match options.remove("order").map(|order| (order.as_int(), order.to_str())) {
                Some((Some(order), _)) => order,
                Some((_, word)) if &*word == "first" => i64::MIN,
                Some(_) => i64::MAX,
                None => i64::MAX - 1,
            };
            ordered.push((rank, Reaction::read(view, id.to_str(), &declaration, &options).map_err(placed)?));
        }
    }
    ordered.sort_by_key(|(rank, _)| *rank);
    Ok(ordered.into_iter().map(|(_, reaction)| reaction).collect())
}

/// Each function under an ID, with its options.
fn declarations(body: &Value) -> Result<Vec<(Str, Dict)>> {
    let Some(body) = body.as_dict() else { return Ok(vec![(body.to_str(), Dict::new())]) };
    let read = |(declaration, items): (Value, Value)| {
        let items = if items.is_true() {
            items.as_list().map_or_else(|| vec![items.clone()], List::to_vec)
        } else {
            Vec::new()
        };
        let (words, options): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| item.as_str().is_some());
        let name = words.iter().fold(declaration.to_string(), |name, word| format!("{name}.{word}"));
        match merged(&options.into()) {
            Some(options) if words.len() < 2 => Ok((name.into(), options)),
            _ => bail!(Invocation, "The options of '{declaration}' must be a list of '- name: value'"),
        }
    };
    body.pairs().into_iter().map(read).collect()
}
