//! The `ssh_auth` states.

use std::collections::HashSet;

use brine_runtime::prelude::*;

use super::authorized::{Details, Key, Location, Standing, keys_from, report_removal};
use crate::fetching::{after_fetching, at_hand, fetch, needs_no_download};

#[derive(Clone, Params)]
pub struct Request {
    name: String,
    user: String,
    #[default("")]
    source: Option<String>,
    #[group]
    details: Details,
    #[group]
    location: Location,
}

/// Plans for the keys that were asked for. A source that does not exist has none.
type Planner = fn(&View, Request, Vec<Key>) -> Result<Plan>;

impl Request {
    fn source(&self) -> Option<&str> {
        self.source.as_deref().filter(|source| !source.is_empty())
    }

    fn plan(mut self, view: &View, planner: Planner) -> Result<Plan> {
        let Some(source) = self.source().map(String::from) else {
            let key = Key::from_name(&self.name, &self.details);
            self.name.clone_from(&key.key);
            return planner(view, self, vec![key]);
        };
        if needs_no_download(&source) {
            return self.plan_from_file(view, at_hand(view, &source)?, planner);
        }
        let guess = Outcome::pending(format!("The keys in {source} would be fetched and compared"));
        Ok(after_fetching(guess.into(), move |context| {
            self.plan_from_file(context, fetch(context, &source, None)?, planner)
        }))
    }

    fn plan_from_file(self, view: &View, path: Option<String>, planner: Planner) -> Result<Plan> {
        let read =
            |path: String| keys_from(self.source().unwrap_or_default(), &path, self.details.options.as_ref());
        match path.map(read).transpose() {
            Ok(keys) => planner(view, self, keys.unwrap_or_default()),
            Err(error) => Ok(Plan::failed(error.to_string())),
        }
    }
}

fn plan_present(view: &View, request: Request, keys: Vec<Key>) -> Result<Plan> {
    let (Request { name, user, location, .. }, source) = (request.clone(), request.source());
    if let (Some(source), []) = (source, keys.as_slice()) {
        return Ok(Plan::failed(format!("Failed to add the ssh key. Source file {source} is missing")));
    } else if !keys.iter().all(Key::is_valid) {
        return Ok(Plan::failed("Invalid public ssh key, most likely has spaces or invalid syntax"));
    }
    let standings = location.standings(view, &user, &keys)?;
    let needed: Vec<_> =
        keys.iter().zip(standings).filter(|(_, standing)| *standing != Standing::Exists).collect();
    let comment = match (source, needed.as_slice()) {
        (_, []) => {
            let plan =
                Plan::satisfied(format!("The authorized host key {name} is already present for user {user}"));
            let for_file = source.map(|source| format!("All host keys in file {source} are already present"));
            return Ok(for_file.into_iter().fold(plan, Plan::in_dry_run));
        }
        (Some(_), _) => needed
            .iter()
            .map(|(key, standing)| format!("Set to {}: {}\n", standing.word(), key.key))
            .collect(),
        (None, [(_, Standing::Update)]) => format!("Key {name} for user {user} is set to be updated"),
        (None, _) => format!("Key {name} for user {user} is set to be added"),
    };
    Ok(Plan::change(Outcome::pending(comment), move |context| {
        let (change, done) = match location.set(context, &user, &keys)? {
            Some(Standing::Update) => ("Updated", "updated"),
            Some(_) => ("New", "added"),
            None => {
                return Ok(Outcome::failed(
                    "Failed to add the ssh key. Is the home directory available, and/or does the key file exist?",
                ));
            }
        };
        let comment = format!("The authorized host key {name} for user {user} was {done}");
        Ok(Outcome::succeeded(comment).with_changes(dict! { name => change }))
    }))
}

fn plan_absent(view: &View, request: Request, mut keys: Vec<Key>) -> Result<Plan> {
    let (Request { name, user, location, .. }, source) = (request.clone(), request.source());
    if let (Some(source), []) = (source, keys.as_slice()) {
        log::warn!("No keys were removed for user {user}, as the source file {source} is missing");
    }
    let settled = if keys.is_empty() { "" } else { report_removal(false) };
    let current: HashSet<_> = location.keys(view, &user)?.into_iter().map(|key| key.key).collect();
    keys.retain(|key| current.contains(&key.key));
    let comment = match (source, keys.is_empty()) {
        (Some(source), true) => format!("All host keys in file {source} are already absent"),
        (None, true) => "Key is already absent".into(),
        (Some(_), false) => keys.iter().map(|key| format!("Set to remove: {}\n", key.key)).collect(),
        (None, false) => format!("Key {name} for user {user} is set for removal"),
    };
    if keys.is_empty() {
        return Ok(Plan::satisfied(settled).in_dry_run(comment));
    }
    Ok(Plan::change(Outcome::pending(comment), move |context| {
        location.remove(context, &user, &keys.iter().map(|key| key.key.as_str()).collect())?;
        Ok(Outcome::succeeded(report_removal(true)).with_changes(dict! { name => "Removed" }))
    }))
}

/// Makes sure that a public key can log in as `user`.
///
/// `name` is a whole line for `authorized_keys`, or the key alone, with `enc`, `comment` and `options` for
/// the rest. `source` names a file of keys instead. `config` is the file to edit, relative to the user's
/// home, and may hold `%u` and `%h`.
///
///     ann's laptop:
///       ssh_auth.present:
///         - user: ann
///         - source: salt://keys/ann.pub
#[state(order = "name user enc comment")]
pub fn present(view: &View, #[group] request: Request, _kwargs: Keywords) -> Result<Plan> {
    request.plan(view, plan_present)
}

/// Makes sure that a public key cannot log in as `user`. It takes the arguments of `ssh_auth.present`.
///
///     lost laptop:
///       ssh_auth.absent:
///         - user: ann
///         - source: salt://keys/lost.pub
#[state(order = "name user enc comment")]
pub fn absent(view: &View, #[group] request: Request) -> Result<Plan> {
    request.plan(view, plan_absent)
}

/// Makes sure that the keys in `ssh_keys`, and no others, can log in as `user`. Each is written as the `name`
/// of `ssh_auth.present` is, and the other arguments are the same.
///
///     deploy keys:
///       ssh_auth.manage:
///         - user: deploy
///         - ssh_keys:
///           - ssh-ed25519 AAAAC3Nza... ci
#[state(order = "name ssh_keys user enc comment")]
pub fn manage(
    view: &View,
    ssh_keys: Vec<String>,
    #[group] request: Request,
    _kwargs: Keywords,
) -> Result<Plan> {
    if request.source().is_some() {
        return Ok(Plan::failed("ssh_auth.manage takes its keys from 'ssh_keys', not from 'source'"));
    }
    let wanted: HashSet<_> = ssh_keys.iter().map(|line| Key::from_name(line, &request.details).key).collect();
    let mut strangers: Vec<_> =
        request.location.keys(view, &request.user)?.into_iter().map(|key| key.key).collect();
    strangers.retain(|key| !wanted.contains(key));
    let each = move |request: &Request| {
        Vec::from_iter(ssh_keys.iter().map(|line| Request { name: line.clone(), ..request.clone() }))
    };
    let removals = strangers.iter().map(|key| Ok(Outcome::pending(format!("{key} Key set for removal"))));
    let additions = each(&request).into_iter().map(|one| Ok(one.plan(view, plan_present)?.preview().0));
    let preview = combine(removals.chain(additions))?;
    // Removing the old keys while a new one is unusable could lock everybody out.
    if preview.result.is_some() {
        return Ok(preview.into());
    }
    Ok(Plan::change(preview, move |context| {
        let outcome =
            combine(each(&request).into_iter().map(|one| one.plan(context, plan_present)?.apply(context)))?;
        request.location.remove(context, &request.user, &strangers.iter().map(String::as_str).collect())?;
        strangers.iter().for_each(|key| outcome.changes.insert(key, report_removal(true)));
        Ok(outcome)
    }))
}

fn combine(outcomes: impl Iterator<Item = Result<Outcome>>) -> Result<Outcome> {
    let (mut whole, mut comments) = (Outcome { name: Some("".into()), ..Outcome::succeeded("") }, Vec::new());
    for outcome in outcomes {
        let Outcome { result, comment, changes, .. } = outcome?;
        if whole.result != Some(false) && result != Some(true) {
            whole.result = result;
        }
        comments.extend(changes.is_empty().then_some(comment));
        whole.changes.update(&changes);
    }
    Ok(Outcome { comment: comments.join("\n"), ..whole })
}
