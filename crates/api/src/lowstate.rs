//! Salt's lowstate: a list of chunks, each a client, a function and its arguments.

use std::time::Duration;

use brine_protocol::client::{Library, Submission};
use brine_protocol::login::{Credentials, Refusal, Secret};
use brine_protocol::{Call, TargetSpec};
use brine_runners::Dispatch;
use brine_runtime::prelude::Keywords;
use brine_toolkit::arguments::{CommaList, Switch};
use brine_value::{Args, Data, Dict, ErrorKind, FromValue, Result, Str, Value, bail};
use brine_yaml::argument;

use crate::content::Allowance;
use crate::reply::{Failure, Outcome};
use crate::{Site, ssh};

pub(crate) const CLIENTS: [&str; 9] = [
    "local",
    "local_async",
    "local_batch",
    "local_subset",
    "runner",
    "runner_async",
    "ssh",
    "wheel",
    "wheel_async",
];
const KEYWORD_MARKER: &str = "__kwarg__";
const MAX_CHUNKS: usize = 1000;
const CREDENTIALS: [&str; 5] = ["token", "eauth", "username", "password", "token_expire"];
/// These tune or print on the Python client's side.
const NEEDLESS: [&str; 8] = [
    "expect_minions",
    "gather_job_timeout",
    "http_timeout",
    "listen",
    "progress",
    "show_jid",
    "show_timeout",
    "verbose",
];

/// A chunk that has been understood.
pub(crate) enum Order {
    Minions {
        job: Box<Submission>,
        subset: Option<usize>,
        shape: Shape,
    },
    /// With no `wait`, it is only started.
    Master {
        library: Library,
        call: Call,
        wait: Option<Duration>,
        is_in_full: bool,
    },
    Ssh(ssh::Order),
}

/// What a job on minions is answered by.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Returns,
    FullReturns,
    /// One entry for each minion, in the order that they returned.
    Series,
    Receipt,
}

pub(crate) fn chunks(content: &Data) -> Outcome<&[Data]> {
    let chunks = match content {
        Data::List(chunks) => chunks,
        Data::Map(entries) if !entries.is_empty() => std::slice::from_ref(content),
        _ => return Err(Failure::bad_request("Lowstates must be a list")),
    };
    if chunks.len() > MAX_CHUNKS || chunks.iter().any(|chunk| chunk.as_map().is_none()) {
        return Err(Failure::bad_request(format!(
            "Lowstates must be a list of at most {MAX_CHUNKS} mappings"
        )));
    }
    Ok(chunks)
}

/// With one more entry, in place of any of that name.
pub(crate) fn with(chunk: &Data, name: &str, value: impl Into<Data>) -> Data {
    let others = chunk.as_map().unwrap_or_default().iter().filter(|(key, _)| key.as_str() != Some(name));
    Data::map(others.cloned().chain([(name.into(), value.into())]))
}

pub(crate) fn password(chunk: &Data) -> Option<Credentials> {
    let text = |name| Str::from_value(chunk.get(name)?.thaw()).ok();
    let password = Secret(text("password")?.to_string());
    Some(Credentials::Password { eauth: text("eauth")?, username: text("username")?, password })
}

pub(crate) fn credentials(chunk: &Data) -> Outcome<Credentials> {
    match chunk.get("token") {
        Some(Data::Str(token)) => Ok(Credentials::Token { token: Secret(token.to_string()) }),
        Some(_) => Err(Failure::unauthenticated("Invalid token")),
        None => {
            password(chunk).ok_or_else(|| Failure::unauthenticated("No authentication credentials given"))
        }
    }
}

pub(crate) fn have_same_credentials(one: &Data, other: &Data) -> bool {
    CREDENTIALS.iter().all(|name| one.get(name) == other.get(name))
}

/// The keys of a chunk that have not been read yet.
pub(crate) struct Fields<'a> {
    left: Dict,
    allowance: &'a mut Allowance,
}

impl Order {
    pub fn read(chunk: &Data, site: &Site, user: &Str, allowance: &mut Allowance) -> Outcome<Self> {
        let fields = Fields { left: chunk.thaw_dict(), allowance };
        fields.skip(&CREDENTIALS);
        let client = fields.left.remove("client").unwrap_or(Value::None).to_str();
        if !CLIENTS.contains(&&*client) {
            return Err(Failure::bad_request(format!("Invalid client specified: '{client}'")));
        }
        if !site.settings.clients.contains(&client) {
            return Err(Failure::bad_request(format!(
                "Client disabled: '{client}'. Add to 'netapi_enable_clients' master config option to enable."
            ))
            .audited(Some(user)));
        }
        let is_raw = fields.flag("raw_shell")?;
        if is_raw && !site.settings.allows_raw_shell {
            return Err(
                Failure::refused(Refusal::Forbidden, "Raw shell option not allowed.").audited(Some(user))
            );
        }
        Ok(match &*client {
            "ssh" => Self::Ssh(ssh::Order::read(fields, is_raw)?),
            "runner" => fields.on_master(Library::Runner, Some(site.settings.runner_wait))?,
            "wheel" => fields.on_master(Library::Wheel, Some(site.settings.runner_wait))?,
            "runner_async" => fields.on_master(Library::Runner, None)?,
            "wheel_async" => fields.on_master(Library::Wheel, None)?,
            client => fields.on_minions(client, site, user)?,
        })
    }
}

impl Fields<'_> {
    pub fn take<T: FromValue>(&self, name: &str) -> Result<Option<T>> {
        let value = self.left.remove(name).map_or(Ok(None), Option::from_value);
        value.map_err(|error| {
            error.reword(ErrorKind::Invocation, |cause| format!("'{name}' is wrong: {cause}"))
        })
    }

    pub fn require<T: FromValue>(&self, name: &str) -> Result<T> {
        let Some(value) = self.take(name)? else { bail!(Invocation, "The lowstate lacks '{name}'") };
        Ok(value)
    }

    /// A form has only text, in which `false` is no.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.take(name)?.is_some_and(|Switch(is_on)| is_on))
    }

    pub fn skip(&self, names: &[&str]) {
        names.iter().for_each(|name| drop(self.left.remove(*name)));
    }

    pub fn first_left(&self) -> Option<Value> {
        self.left.pairs().into_iter().find(|(_, value)| !value.is_none()).map(|(name, _)| name)
    }

    pub fn timeout(&self) -> Result<Option<Duration>> {
        let seconds: Option<f64> = self.take("timeout")?;
        let Ok(timeout) = seconds.filter(|&it| it != 0.0).map(Duration::try_from_secs_f64).transpose() else {
            bail!(Invocation, "'timeout' is wrong: expected a number of seconds");
        };
        Ok(timeout)
    }

    pub fn target(&self) -> Result<TargetSpec> {
        let (kind, former): (Option<Str>, _) = (self.take("tgt_type")?, self.take("expr_form")?);
        Ok(TargetSpec {
            kind: kind.or(former).unwrap_or_else(|| "glob".into()),
            expression: self.require::<Value>("tgt")?.freeze()?,
            delimiter: self.take("delimiter")?.unwrap_or_else(|| ":".into()),
        })
    }

    /// One function, or a list of them with a list of arguments for each.
    pub fn call(&mut self) -> Result<Call> {
        if self.left.get("fun").is_some_and(|name| name.as_str().is_some_and(|name| name.contains(','))) {
            bail!(Invocation, "Give several functions as a list in 'fun', not with commas between");
        }
        let (function, words): (Value, Vec<Value>) =
            (self.require("fun")?, self.take("arg")?.unwrap_or_default());
        let named: Option<Dict> = self.take("kwarg")?;
        let Some(functions) = function.as_list().and(function.to_vec()) else {
            return self.bind(function, arguments(words, named, Value::clone));
        };
        if functions.len() != words.len() || named.is_some_and(|named| !named.is_empty()) {
            bail!(Invocation, "A list of functions needs a list in 'arg' for each, and takes no 'kwarg'");
        }
        let bind =
            |(function, words)| self.bind(function, arguments(Vec::from_value(words)?, None, Value::clone));
        let mut parts = functions.into_iter().zip(words).map(bind).collect::<Result<Vec<_>>>()?;
        Ok(if parts.len() == 1 { parts.remove(0) } else { Call::compound(&parts) })
    }

    fn bind(&mut self, function: Value, args: Args) -> Result<Call> {
        let function = Str::from_value(function)?;
        let mut values = args.positional.iter().chain(args.named.iter().map(|(_, value)| value));
        values.try_for_each(|value| self.allowance.spend(value))?;
        Call::new(&function, &args)
    }

    fn on_minions(mut self, client: &str, site: &Site, user: &Str) -> Result<Order> {
        let (target, call, is_in_full) = (self.target()?, self.call()?, self.flag("full_return")?);
        let timeout = self.timeout()?.or_else(|| site.node.config.seconds("timeout")).unwrap_or_default();
        let returners = self.take("ret")?.map(|CommaList(names)| names).unwrap_or_default();
        let (shape, usual) = match client {
            "local_async" => (Shape::Receipt, None),
            "local_batch" => {
                (Shape::Series, Some(("batch", self.take("batch")?.unwrap_or(Value::from("10%")))))
            }
            _ => (
                if is_in_full { Shape::FullReturns } else { Shape::Returns },
                (client == "local_subset").then(|| ("subset", self.subset())),
            ),
        };
        usual.into_iter().for_each(|(name, value)| self.left.insert(name, value));
        let fails_hard =
            self.take("failhard")?.map_or_else(|| site.node.config.flag("failhard"), |Switch(it)| it);
        self.left.insert("failhard", fails_hard);
        self.skip(&NEEDLESS);
        if let Some(name) =
            ["jid", "raw"].into_iter().find(|name| self.left.remove(*name).is_some_and(|it| it.is_true()))
        {
            bail!(Invocation, "Brine does not support the argument '{name}'");
        }
        let Dispatch { batch, subset, mut handling, .. } = Dispatch::read(&Keywords(self.left))?;
        if client == "local_subset" && subset.is_none() || client == "local_batch" && batch.is_none() {
            bail!(Invocation, "The client {client} needs a size of at least 1");
        }
        handling.returners = returners.into_iter().map(Str::from).collect();
        let patience = (shape != Shape::Receipt).then(|| timeout.as_secs_f64().ceil() as u64);
        let job = Submission { batch, handling, ..Submission::new(target, call, user.clone(), patience) };
        Ok(Order::Minions { job: Box::new(job), subset, shape })
    }

    fn subset(&self) -> Value {
        let (former, given) = (self.left.remove("sub"), self.left.remove("subset"));
        former.or(given).unwrap_or(Value::Int(3))
    }

    /// Any key that is not the client's own is a keyword argument.
    fn on_master(mut self, library: Library, wait: Option<Duration>) -> Result<Order> {
        let (function, words) = (self.require("fun")?, self.take("arg")?.unwrap_or_default());
        let named = self.take("kwarg")?.unwrap_or_else(Dict::new);
        let is_in_full = self.flag("full_return")?;
        let wait = wait.and(self.timeout()?.or(wait));
        self.skip(&["print_event", "http_timeout"]);
        named.update(&self.left);
        let parse = |word: &Value| word.as_str().map_or_else(|| word.clone(), argument::parse);
        let call = self.bind(function, arguments(words, Some(named), parse))?;
        Ok(Order::Master { library, call, wait, is_in_full })
    }
}

/// Keywords are taken out of the words here, so that the master judges the very call that will run.
fn arguments(words: Vec<Value>, named: Option<Dict>, parse: fn(&Value) -> Value) -> Args {
    let (mut positional, keywords) = (Vec::new(), Dict::new());
    for word in words {
        match (word.as_str().and_then(argument::split_keyword), word.as_dict()) {
            (Some((name, text)), _) => keywords.insert(name, argument::parse(text)),
            (_, Some(marked)) if marked.contains(KEYWORD_MARKER) => keywords.update(marked),
            _ => positional.push(parse(&word)),
        }
    }
    named.iter().for_each(|named| keywords.update(named));
    keywords.remove(KEYWORD_MARKER);
    Args { positional, ..Args::from_dict(&keywords) }
}
