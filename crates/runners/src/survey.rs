//! The `survey` runner: which minions give the same answer.

use std::cmp::Reverse;
use std::collections::HashMap;

use brine_protocol::Call;
use brine_runtime::prelude::*;
use brine_text::diff::unified;

use crate::{fleet, say};

pub static MODULE: Module = Module::new("survey", &[&DIFF, &HASH]);

/// The minions that gave one answer.
struct Pool {
    ids: Vec<Str>,
    answer: Str,
}

/// Runs a function on minions, and groups them by what they returned, the largest group first.
/// It takes a compound target, a function, and that function's arguments. `survey_sort=up` puts the
/// smallest first, and `tgt_type=pcre` makes the target a regular expression.
///
///     salt-run survey.hash '*' file.get_hash /etc/hosts
#[function]
fn hash(context: &Context, args: Rest, kwargs: Keywords) -> Result<List> {
    Ok(describe(&pools(context, args, kwargs)?))
}

/// As `survey.hash`, and also prints how each group's answer differs from the first's.
///
///     salt-run survey.diff '*' cmd.run 'cat /etc/hosts'
#[function]
fn diff(context: &Context, args: Rest, kwargs: Keywords) -> Result<List> {
    let pools = pools(context, args, kwargs)?;
    let whole_lines = |pool: &Pool| pool.answer.lines().flat_map(|line| [line, "\n"]).collect::<String>();
    for (index, pool) in pools.iter().enumerate() {
        say(format_args!("minion pool :\n------------\n{}", Value::from(pool.ids.clone())));
        say(format_args!("pool size :\n----------\n    {}", pool.ids.len()));
        if index == 0 {
            say(format_args!("pool result :\n------------\n    {}\n", pool.answer));
            continue;
        }
        let first = &pools[0];
        let heading = format!("differences from \"{}\" results :", first.ids[0]);
        let changes = unified(&whole_lines(first), &whole_lines(pool), &first.ids[0], &pool.ids[0], 0);
        say(format_args!("{heading}\n{}\n{changes}\n", "-".repeat(heading.chars().count() - 1)));
    }
    Ok(describe(&pools))
}

fn pools(view: &View, Rest(args): Rest, Keywords(named): Keywords) -> Result<Vec<Pool>> {
    let [expression, function, rest @ ..] = &args[..] else {
        bail!(Signature, "a survey needs a target and a function");
    };
    let smallest_first = named.remove("survey_sort").is_some_and(|order| order == "up");
    let kind = named.remove("tgt_type").map_or("compound".into(), |kind| kind.to_str());
    let call = Call::new(&function.to_str(), &fleet::arguments(rest.to_vec(), Some(named)))?;
    let returns = fleet::run(view, fleet::target(expression, &kind)?, call)?;

    let (mut pools, mut places) = (Vec::new(), HashMap::new());
    for (id, value) in fleet::values(returns).pairs() {
        let place = *places.entry(value.to_str()).or_insert_with_key(|answer| {
            pools.push(Pool { ids: Vec::new(), answer: answer.clone() });
            pools.len() - 1
        });
        pools[place].ids.push(id.to_str());
    }
    match smallest_first {
        true => pools.sort_by_key(|pool| pool.ids.len()),
        false => pools.sort_by_key(|pool| Reverse(pool.ids.len())),
    }
    Ok(pools)
}

fn describe(pools: &[Pool]) -> List {
    pools.iter().map(|pool| dict! { "pool" => pool.ids.clone(), "result" => &pool.answer }).collect()
}
