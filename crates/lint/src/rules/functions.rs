//! A state's function and arguments, against the declared signatures.

use brine_runtime::{Function, Kind, ParamKind};
use brine_state::dialect::Dialect;
use brine_state::inspect::{Stray, stray_arguments};
use brine_text::suggest;
use brine_value::Value;

use super::{
    INVALID_ARGUMENT, MISSING_ARGUMENT, State, UNKNOWN_ARGUMENT, UNKNOWN_FUNCTION, UNSUPPORTED,
    WRONG_DIALECT, is_conditional, known, values,
};
use crate::finding::Finding;
use crate::lint::Occasion;
use crate::names::{Names, Standing};

/// Their `**kwargs` go to a tool, or to a function that they name, which has names of its own.
const PASSING_ON: [&str; 9] =
    ["module", "salt", "iptables", "nftables", "x509", "docker_container", "junos", "schedule", "beacon"];
/// Their `**kwargs` go nowhere.
const DISCARDING: [&str; 5] = ["archive", "file", "group", "service", "user"];
/// The functions of `file` whose `name` is not the path.
const NOT_PATHS: [&str; 4] = ["accumulated", "cached", "not_cached", "mod_watch"];
/// What other tools call the arguments of `file`.
const SYNONYMS: [(&str, &str); 4] =
    [("chmod", "mode"), ("chown", "user"), ("chgrp", "group"), ("owner", "user")];
pub const CONTENT_ARGUMENTS: [&str; 4] = ["source", "contents", "contents_pillar", "contents_grains"];

pub fn check(state: &State) -> Vec<Finding> {
    let (names, name, chunk) = (&state.bench.site.names, state.function(), state.chunk);
    let dialect = Dialect::of_function(&chunk.module);
    let advice = dialect.and_then(|found| found.advice(Dialect::State, chunk.sls_name()));
    let found = match (names.standing(Kind::STATES, &name), advice) {
        (Standing::Unknown, Some(advice)) if dialect == Some(Dialect::Reactor) => {
            WRONG_DIALECT.finding("This is a reaction, and the file is applied as states", advice)
        }
        (Standing::BuiltIn(_), Some(advice)) if state.is_from_top => WRONG_DIALECT
            .finding(format!("'{name}' commands minions, and the top file gives it to one"), advice)
            .doubted_if(true),
        (Standing::BuiltIn(function), _) => return arguments(state, function),
        (Standing::Custom, _) => return Vec::new(),
        (Standing::SaltOnly, _) => lacking(Kind::STATES, &name),
        (Standing::Unknown, _) => {
            unknown(names, Kind::STATES, &name).doubted_if(state.bench.site.has_unread_files())
        }
    };
    vec![found.at(state.place())]
}

pub fn noun(kind: Kind) -> &'static str {
    match kind {
        Kind::STATES => "state",
        Kind::RUNNERS => "runner",
        Kind::WHEEL => "wheel function",
        Kind::RENDERERS => "renderer",
        _ => "function",
    }
}

pub fn lacking(kind: Kind, name: &str) -> Finding {
    let fix = "it runs from an installed Salt with `salt_fallback: True`, or from the tree's own Python";
    UNSUPPORTED.finding(format!("Brine lacks the {} '{name}'", noun(kind)), fix)
}

/// A module that nobody is known to have may come from another root or an extension, and is no error.
pub fn unknown(names: &Names, kind: Kind, name: &str) -> Finding {
    let (module, function) = name.split_once('.').unwrap_or((name, ""));
    let mut siblings = names.functions_of(kind, module);
    siblings.retain(|name| !name.starts_with("mod_"));
    let is_namesake = |known: &&str| {
        let (other, own) = known.split_once('.').unwrap_or_default();
        own == function
            && (module.starts_with(other) || (other == "pkg" && ["package", "apt", "yum"].contains(&module)))
    };
    let meant = suggest::closest(name, names.all(kind)).or_else(|| names.all(kind).find(is_namesake));
    let fix = match meant {
        Some(meant) => format!("did you mean '{meant}'?"),
        None if siblings.is_empty() => {
            format!("correct the name, or name the root whose _{} has '{module}'", kind.folder)
        }
        None if kind == Kind::STATES && names.built_in(Kind::MODULES, name).is_some() => {
            format!(
                "that is a function for the command line; the states of '{module}' are {}",
                siblings.join(", ")
            )
        }
        None => format!("'{module}' has {}", siblings.join(", ")),
    };
    let is_foreign = meant.is_none() && siblings.is_empty();
    UNKNOWN_FUNCTION.finding(format!("There is no {} '{name}'", noun(kind)), fix).doubted_if(is_foreign)
}

fn arguments(state: &State, function: &'static Function) -> Vec<Finding> {
    let (name, chunk) = (state.function(), state.chunk);
    let strays = stray_arguments(&state.bench.context, chunk, function);
    let is_missing =
        |param: &str| !chunk.low.contains(param) && !strays.iter().any(|stray| stray.meant == Some(param));
    let missing =
        function.params().iter().filter(|param| param.kind == ParamKind::Required && is_missing(param.name));
    let missing = missing.map(|param| {
        let message = format!("'{name}' needs the argument '{}'", param.name);
        MISSING_ARGUMENT.finding(message, format!("add '- {}: ...' under it", param.name)).at(state.place())
    });
    let strays =
        strays.iter().filter_map(|stray| Some(of_stray(state, stray)?.at(state.place_of(&stray.key))));
    let in_doubt = |finding: Finding| {
        let rests_on_pillar = finding.is_computed() && !state.bench.is_reported;
        finding.doubted_if(rests_on_pillar || is_conditional(chunk))
    };
    let of_file = (&*chunk.module == "file").then(|| file_arguments(state)).into_iter().flatten();
    missing
        .chain(strays)
        .chain(of_file.chain(values::check(state)).map(in_doubt))
        .chain(module_run(state))
        .collect()
}

fn of_stray(state: &State, Stray { key, is_refused, meant }: &Stray) -> Option<Finding> {
    let (name, chunk) = (state.function(), state.chunk);
    let synonym = SYNONYMS.iter().find(|(word, _)| **word == **key && &*chunk.module == "file");
    let meant = synonym.map(|(_, own)| *own).or(*meant);
    // A template gets the arguments that `file.managed` does not know.
    let is_discarded =
        DISCARDING.contains(&&*chunk.module) && !chunk.low.contains("template") && &**key != "provider";
    let is_worth_saying =
        *is_refused || (!PASSING_ON.contains(&&*chunk.module) && (meant.is_some() || is_discarded));
    is_worth_saying.then(|| stray(&name, key, meant, *is_refused))
}

pub fn stray(function: &str, key: &str, meant: Option<&str>, is_refused: bool) -> Finding {
    let message = match is_refused {
        true => format!("'{function}' has no argument '{key}'"),
        false => format!("'{function}' has no argument '{key}', and ignores it"),
    };
    let fix = match meant {
        Some(meant) => format!("did you mean '{meant}'?"),
        None => format!("remove it; the page for '{function}' in docs/reference lists the arguments"),
    };
    UNKNOWN_ARGUMENT.finding(message, fix).doubted_if(!is_refused)
}

fn file_arguments(state: &State) -> Vec<Finding> {
    let (chunk, mut found) = (state.chunk, Vec::new());
    let is_path = !NOT_PATHS.contains(&&*chunk.function);
    if is_path && !chunk.name.starts_with(['/', '~']) && !chunk.name.contains([':', '\\']) {
        let message = format!("'{}' needs an absolute path, and has '{}'", state.function(), chunk.name);
        let fix = "give the path as '- name: /full/path'; without 'name', the ID is the path";
        // The ID is not on the function's line, and may be computed.
        let is_in_doubt =
            chunk.name == chunk.id && state.occasion != Occasion::Applied && chunk.name.contains('/');
        found.push(INVALID_ARGUMENT.finding(message, fix).at(state.place_of("name")).doubted_if(is_in_doubt));
    }
    for key in ["mode", "dir_mode", "file_mode"].into_iter().filter(|_| &*chunk.function != "line") {
        let Some(mode) = known(chunk, key).map(|mode| mode.to_str()) else {
            continue;
        };
        let digits = mode.trim_matches(['"', '\'']).trim_start_matches("0o");
        if !digits.eq_ignore_ascii_case("keep") && u32::from_str_radix(digits, 8).is_err() {
            let finding = INVALID_ARGUMENT
                .finding(format!("'{mode}' is not a file mode"), "write it in octal, such as '0644'");
            found.push(finding.at(state.place_of(key)));
        }
    }
    let is_given = |key: &&str| known(chunk, key).is_some();
    if let ("managed", [first, second, ..]) =
        (&*chunk.function, &CONTENT_ARGUMENTS.into_iter().filter(is_given).collect::<Vec<_>>()[..])
    {
        let finding = INVALID_ARGUMENT
            .finding(format!("'{first}' and '{second}' exclude each other"), "keep one of them");
        found.push(finding.at(state.place_of(second)).also(state.place_of(first), "the other"));
    }
    found
}

/// The functions that `module.run` names, in either of its styles.
fn module_run(state: &State) -> Vec<Finding> {
    let (chunk, names) = (state.chunk, &state.bench.site.names);
    if &*chunk.module != "module" {
        return Vec::new();
    }
    let mut called: Vec<_> =
        chunk.low.keys().iter().map(Value::to_str).filter(|key| key.contains('.')).collect();
    if called.is_empty() && chunk.name.contains('.') && known(chunk, "name").is_some() {
        called.push(chunk.name.clone());
    }
    let judge = |name: &brine_value::Str| {
        let place = state.place_of(if *name == chunk.name { "name" } else { name });
        Some(of_name(names, Kind::MODULES, name.split(':').next()?)?.at(place))
    };
    called.iter().filter_map(judge).collect()
}

/// `None` if Brine or the tree has it.
pub fn of_name(names: &Names, kind: Kind, name: &str) -> Option<Finding> {
    match names.standing(kind, name) {
        Standing::BuiltIn(_) | Standing::Custom => None,
        Standing::SaltOnly => Some(lacking(kind, name)),
        Standing::Unknown => Some(unknown(names, kind, name)),
    }
}
