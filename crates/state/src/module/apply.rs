//! The functions that run states.

use brine_runtime::prelude::*;
use brine_runtime::{Source, Template};

use super::cache::Cache;
use super::session::{self, Answer, Refusal, Scope, Session, answer, split_list, split_names};
use crate::compile::{self, Gatherer, High};
use crate::run::{self, Results};

/// Applies the named SLS files, as `state.sls` does, or with none the highstate, as `state.highstate` does.
///
///     salt '*' state.apply nginx,users test=True pillar='{"port": 8080}'
#[function(output = "highstate")]
pub fn apply(context: &Context, mods: Option<Value>, kwargs: Keywords) -> Result<Value> {
    let Keywords(options) = kwargs;
    let [test, queue] = ["test", "queue"].map(|name| options.get(name).filter(|value| !value.is_none()));
    match mods.filter(Value::is_true) {
        Some(mods) => sls(context, mods, test, options.get("exclude"), queue, None, None, Keywords(options)),
        None => highstate(context, test, queue, None, Keywords(options)),
    }
}

/// Shows what `state.apply` would change, and changes nothing.
///
///     salt '*' state.test nginx
#[function(output = "highstate")]
pub fn test(context: &Context, args: Rest, kwargs: Keywords) -> Result<Value> {
    kwargs.0.insert("test", true);
    if args.0.len() > 1 {
        bail!(Signature, "state.test takes one list of SLS names; join them with commas");
    }
    apply(context, args.0.into_iter().next().or_else(|| kwargs.0.remove("mods")), kwargs)
}

/// Applies SLS files, named in a list or with commas between them.
///
/// `test=True` only reports what would change, and `mock=True` calls no state at all. `exclude` leaves out
/// files, or `[{id: name}]`. `pillar` is laid over the pillar, and `pillar_enc` names its cipher. `saltenv`
/// and `pillarenv` choose environments, and `localconfig` names a file of further settings. While another
/// run is under way, `queue=True` waits for it, a number waits unless that many runs are ahead, and
/// `concurrent=True` goes on regardless. `force=True` runs despite a broken pillar.
///
///     salt '*' state.sls nginx,users exclude=users.guests
#[function(output = "highstate")]
pub fn sls(
    context: &Context,
    mods: Value,
    test: Option<Value>,
    exclude: Option<Value>,
    queue: Option<Value>,
    sync_mods: Option<Value>,
    state_events: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    let options = with_named(kwargs, [("state_events", state_events)]);
    answer(context, || {
        refuse_disabled(context, &split_names(&mods))?;
        let mut session = Session::for_running_in(Scope::OneSaltenv, context, test, queue, &options)?;
        if let Some(kinds) = sync_mods.filter(Value::is_true) {
            let kinds = if kinds.as_bool().is_some() { vec!["all".into()] } else { split_names(&kinds) };
            session.sync(vec![session.saltenv()], &kinds)?;
        }
        let session = session.with_sound_pillar()?;
        let high =
            Cache::new(&session)?.or_gather(|| Ok(excluding(session.gather_named(&mods)?, exclude)))?;
        session.run(high)
    })
}

/// Applies every SLS that the top file gives this minion.
///
/// It takes the options of `state.sls`. `whitelist` keeps only some of the top file's names. `cache=True`
/// reuses the states that the last run compiled, under `cache_name`.
///
///     salt '*' state.highstate test=True
#[function(output = "highstate")]
pub fn highstate(
    context: &Context,
    test: Option<Value>,
    queue: Option<Value>,
    state_events: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    if run::disabled_patterns(context).iter().any(|name| &**name == "highstate") {
        let name = "Salt highstate run is disabled. To re-enable, run state.enable highstate";
        return Ok(dict! { "name" => name, "result" => "False", "comment" => "Disabled" }.into());
    }
    let options = with_named(kwargs, [("state_events", state_events)]);
    answer(context, || run_top(Session::for_running(context, test, queue, &options)?, None))
}

/// Applies a highstate from another top file.
///
///     salt '*' state.top rescue_top.sls
#[function(output = "highstate")]
pub fn top(
    context: &Context,
    topfn: &str,
    test: Option<Value>,
    queue: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    answer(context, || run_top(Session::for_running(context, test, queue, &kwargs.0)?, Some(topfn)))
}

fn run_top(mut session: Session, top_file: Option<&str>) -> Answer {
    // Before the pillar is judged, as it may need what is synced. So may the top file's own targets.
    let mut assigned = session.top_matches(top_file);
    let matches = assigned.iter().flat_map(|assigned| &assigned.matches);
    let environments: Vec<_> = matches.map(|(environment, _)| environment.clone()).collect();
    let syncs = !environments.is_empty() && session.context.config().flag("autoload_dynamic_modules");
    if syncs && session.sync(environments, &["all".into()])? {
        assigned = session.top_matches(top_file);
    }
    let session = &session.with_sound_pillar()?;
    let mut comment = String::from("No states found for this minion");
    let high = Cache::new(session)?.or_gather(|| {
        let mut assigned = assigned?;
        if assigned.matches.is_empty() {
            comment = nothing_assigned(&session.context).to_string();
        }
        if let Some(allowed) = session.option("whitelist").map(|names| split_names(&names)) {
            assigned.matches.iter_mut().for_each(|(_, names)| names.retain(|name| allowed.contains(name)));
        }
        Ok(excluding(session.gather(&assigned)?, session.option("exclude")))
    })?;
    if !high.is_empty() {
        return session.run(high);
    }
    let report = dict! {
        "result" => false,
        "comment" => comment,
        "name" => "No States",
        "changes" => Dict::new(),
        "__run_num__" => 0,
    };
    Ok(session
        .conclude(Results { reports: dict! { "no_|-states_|-states_|-None" => report }, succeeded: false })
        .into())
}

fn nothing_assigned(view: &View) -> Error {
    let sentence = "No Top file or master_tops data matches found. Please see master log for details.";
    let saltenv = view.saltenv();
    let hint = match view.files().list(&saltenv, "") {
        Ok(all) if all.files.is_empty() => format!("the roots of '{saltenv}' do not exist, or are empty"),
        _ => format!("give '{}' some states in top.sls, or name them: state.apply NAME", view.node().id),
    };
    Error::new(ErrorKind::NotFound, sentence).with_hint(hint)
}

/// Applies one ID from the named SLS files, after whatever it requires.
///
///     salt '*' state.sls_id nginx_config nginx
#[function(output = "highstate")]
pub fn sls_id(
    context: &Context,
    r#id_: &str,
    mods: Value,
    test: Option<Value>,
    queue: Option<Value>,
    state_events: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    let options = with_named(kwargs, [("state_events", state_events)]);
    answer(context, || {
        let session = Session::for_running_in(Scope::OneSaltenv, context, test, queue, &options)?
            .with_sound_pillar()?;
        match session.run_id(session.gather_named(&mods)?, id_)? {
            Some(reports) => Ok(reports.into()),
            None => {
                let saltenv = session.saltenv();
                let sentence =
                    format!("No matches for ID '{id_}' found in SLS '{mods}' within saltenv '{saltenv}'");
                Err(Error::new(ErrorKind::Invocation, sentence).into())
            }
        }
    })
}

/// Runs one state function. Further keywords are its arguments.
///
///     salt '*' state.single pkg.installed vim refresh=True
#[function(output = "highstate")]
pub fn single(
    context: &Context,
    fun: &str,
    name: Value,
    test: Option<Value>,
    queue: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    let Some((module, function)) = fun.split_once('.') else {
        context.set_retcode(session::COMPILER_ERROR);
        return Ok("Invalid function passed".into());
    };
    let Keywords(low) = kwargs;
    let test = test.or_else(|| session::miscased_test(&low));
    let own = ["pillar", "pillar_enc", "pillarenv", "localconfig", "concurrent"];
    let options: Dict = own.into_iter().filter_map(|key| Some((key, low.remove(key)?))).collect();
    options.insert("saltenv", low.get("saltenv"));
    low.update(&dict! { "state" => module, "fun" => function, "__id__" => &name, "name" => &name });
    answer(context, || Ok(run_alone(&Session::for_running(context, test, queue, &options)?, low)?.into()))
}

/// Runs one state from its low data, and returns its report alone.
///
///     salt '*' state.low '{"state": "pkg", "fun": "installed", "name": "vim"}'
#[function]
pub fn low(context: &Context, data: Dict, queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    let low = data.copy();
    low.insert("__id__", data.get("__id__").or_else(|| data.get("name")));
    let test = kwargs.0.get("test").filter(|test| !test.is_none());
    answer(context, || {
        let reports = run_alone(&Session::for_running(context, test, queue, &kwargs.0)?, low)?;
        Ok(reports.values().pop().unwrap_or_default())
    })
}

fn run_alone(session: &Session, low: Dict) -> Answer<Dict> {
    run::check_call(&session.context, &low)?;
    Ok(session.run_program(&compile::Program::of_one(low)))
}

/// Runs high data, as `state.show_sls` prints it.
///
///     salt '*' state.high '{"vim": {"pkg": ["installed"]}}'
#[function]
pub fn high(
    context: &Context,
    data: Value,
    test: Option<Value>,
    queue: Option<Value>,
    kwargs: Keywords,
) -> Result<Value> {
    answer(context, || Session::for_running(context, test, queue, &kwargs.0)?.run(High::from_data(&data)))
}

/// Applies an SLS file that lies on the minion, outside the file roots.
///
///     salt '*' state.template /root/rescue.sls
#[function(output = "highstate")]
pub fn template(context: &Context, tem: &str, queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    let path = format!("{}.sls", tem.strip_suffix(".sls").unwrap_or(tem));
    let test = kwargs.0.get("test").filter(|test| !test.is_none());
    answer(context, || {
        let session = Session::for_running(context, test, queue, &kwargs.0)?.with_sound_pillar()?;
        session.run(Gatherer::gather_local(&session.context, &path, session.saltenv()))
    })
}

/// Applies the text of an SLS. Its states run in the order of their requisites, then of the alphabet.
///
///     salt '*' state.template_str 'vim: pkg.installed'
#[function(output = "highstate")]
pub fn template_str(context: &Context, tem: &str, queue: Option<Value>, kwargs: Keywords) -> Result<Value> {
    let test = kwargs.0.get("test").filter(|test| !test.is_none());
    answer(context, || {
        let session = Session::for_running(context, test, queue, &kwargs.0)?;
        let (source, saltenv) = (Source::Text(tem), &session.saltenv());
        let template = Template { name: "", source, saltenv, sls: None, variables: Dict::new() };
        let rendered = session.context.render_data(&template, None).map_err(|error| vec![error])?;
        session.run(High::from_template(rendered))
    })
}

fn with_named<const N: usize>(kwargs: Keywords, named: [(&str, Option<Value>); N]) -> Dict {
    named
        .into_iter()
        .filter(|(_, value)| value.is_some())
        .for_each(|(name, value)| kwargs.0.insert(name, value));
    kwargs.0
}

fn excluding(mut high: High, exclude: Option<Value>) -> High {
    high.exclude(exclude.filter(Value::is_true).iter().flat_map(split_list).collect());
    high
}

fn refuse_disabled(view: &View, names: &[Str]) -> Answer<()> {
    let mut sentences = Vec::new();
    for (name, pattern) in
        run::disabled_patterns(view).iter().flat_map(|it| names.iter().map(move |name| (name, it)))
    {
        let package = pattern.split('.').next().filter(|_| pattern.contains(".*"));
        let cause = match package {
            Some(package) if name.starts_with(&format!("{package}.")) => format!(" by \"{pattern}\""),
            None if name == pattern => String::new(),
            _ => continue,
        };
        sentences.push(format!(
            "The state file \"{name}\" is currently disabled{cause}, to re-enable, run state.enable \
             {pattern}."
        ));
    }
    if sentences.is_empty() { Ok(()) } else { Err(Refusal::listing(sentences)) }
}
