//! The `ssh` client. It runs in the API's process, on the roster's hosts, once the master has allowed the call.

use std::collections::BTreeMap;

use brine_host::Cancel;
use brine_master::{JidClock, microseconds};
use brine_protocol::client::Command;
use brine_protocol::{Call, Event, JobOrder, JobReturn, TargetSpec};
use brine_runtime::JOB_STACK_BYTES;
use brine_ssh::roster::Entry;
use brine_ssh::{Client, Task};
use brine_toolkit::arguments::Switch;
use brine_value::{Data, Error, Result, Str, bail};
use hyper::StatusCode;
use tokio::sync::oneshot;

use crate::Site;
use crate::gate::Login;
use crate::lowstate::Fields;
use crate::reply::{Failure, Outcome};

pub(crate) const MAX_RUNS: usize = 32;
/// What Salt calls a raw command in its answer.
const RAW: &str = "ssh._raw";
/// The settings that a request may give. The others could run a command on the master, name a file there, or
/// send the roster's passwords to another server.
const TEXTS: [&str; 4] = ["ssh_user", "ssh_passwd", "ssh_priv_passwd", "ssh_sudo_user"];
const FLAGS: [&str; 5] = ["ssh_sudo", "ssh_identities_only", "ssh_keepalive", "ssh_wipe", "rand_thin_dir"];
const NUMBERS: [&str; 3] = ["ssh_timeout", "ssh_keepalive_interval", "ssh_keepalive_count_max"];
/// These print, or concern Salt's archive of Python and files.
const NEEDLESS: [&str; 9] = [
    "extra_filerefs",
    "full_return",
    "http_timeout",
    "min_extra_mods",
    "refresh_cache",
    "regen_thin",
    "static",
    "thin_extra_mods",
    "verbose",
];

pub(crate) struct Order {
    target: TargetSpec,
    call: Call,
    /// The command for the login shell, if it is to run in place of `call`.
    raw: Option<String>,
    settings: Vec<(&'static str, Data)>,
}

impl Order {
    pub fn read(mut fields: Fields, is_raw: bool) -> Result<Self> {
        let target = fields.target()?;
        let (call, raw) = if is_raw { raw_call(&fields)? } else { (fields.call()?, None) };
        let mut settings = Vec::new();
        settings
            .extend(fields.timeout()?.map(|it| ("ssh_timeout", Data::Int(it.as_secs_f64().ceil() as i64))));
        for name in TEXTS {
            settings.extend(fields.take::<Str>(name)?.map(|text| (name, text.into())));
        }
        for name in FLAGS {
            settings.extend(fields.take(name)?.map(|Switch(it)| (name, it.into())));
        }
        for name in NUMBERS {
            settings.extend(fields.take::<i64>(name)?.map(|number| (name, number.into())));
        }
        fields.skip(&NEEDLESS);
        if let Some(name) = fields.first_left() {
            bail!(
                Invocation,
                "The ssh client does not take '{name}': set it in the roster or the master's settings"
            );
        }
        Ok(Self { target, call, raw, settings })
    }

    pub async fn run(self, login: &Login, site: &Site) -> Outcome<Data> {
        let busy = |_| Failure::new(StatusCode::SERVICE_UNAVAILABLE, "Too many ssh requests are under way");
        let place = site.ssh_runs.clone().try_acquire_owned().map_err(busy)?;
        let Self { target, call, raw, settings: given } = self;
        let mut settings = (*site.node.config).clone();
        given.into_iter().for_each(|(name, value)| settings.set(name, value));
        let client = Client::new(site.node.clone(), settings, Cancel::default());
        let (hosts, client) = on_job_thread(move || Ok((client.select(&target)?, client))).await?;
        // A pattern for a function's name would also match a command that only begins so.
        let judged =
            raw.as_deref().map_or_else(|| call.clone(), |raw| Call::from_flat("cmd.run", &[raw.into()]));
        let ids = hosts.iter().map(|host| host.id.clone()).collect();
        login.collect(Command::ApproveSsh { hosts: ids, call: judged }).await?;
        let order = JobOrder::new(JidClock::default().next()?, call, login.session.user.clone());
        let run = move || {
            let (task, mut returns) =
                (raw.map_or_else(|| Task::Job(order.clone()), Task::Raw), BTreeMap::new());
            client.run(&hosts, &task, |host, finished| {
                returns.insert(host.id.clone(), shown(host, &order, finished.result));
                Ok(())
            })?;
            drop(place);
            Ok(Data::map(returns))
        };
        on_job_thread(run).await
    }
}

fn raw_call(fields: &Fields) -> Result<(Call, Option<String>)> {
    let words: Vec<String> = [vec![fields.require("fun")?], fields.take("arg")?.unwrap_or_default()].concat();
    let positional = words.iter().map(|word| word.as_str().into()).collect();
    Ok((Call { function: RAW.into(), positional, named: Vec::new() }, Some(words.join(" "))))
}

/// As the data of Salt's event for the return, which also has what a host's shell left.
fn shown(host: &Entry, order: &JobOrder, JobReturn { value, retcode, .. }: JobReturn) -> Data {
    let mut event = Event::new("", Data::map([("return", value.clone())]));
    if let (Some(stdout), Some(stderr)) = (value.get("stdout"), value.get("stderr"))
        && (&*order.call.function == RAW || value.get("_error").is_some())
    {
        let said = if retcode != 0 && stderr.is_true() { stderr } else { stdout };
        event = Event::new("", value.clone()).with("return", said.clone());
    }
    let keywords = order.call.named.iter().map(|(name, value)| format!("{name}={value}").into());
    let event = event
        .with("id", host.id.clone())
        .with("jid", order.jid.to_str())
        .with("fun", order.call.shown_function())
        .with("fun_args", Data::list(order.call.positional.iter().cloned().chain(keywords)))
        .with("retcode", retcode)
        .with("success", retcode == 0);
    event.stamped(microseconds()).data
}

/// The work goes on to its end even if the client leaves, as a job on minions does.
async fn on_job_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Outcome<T> {
    let (sender, outcome) = oneshot::channel();
    let started = std::thread::Builder::new().stack_size(JOB_STACK_BYTES).spawn(|| drop(sender.send(work())));
    started.map_err(|cause| Failure::internal(Error::io("start a thread", cause).to_string()))?;
    Ok(outcome.await.map_err(|_| Failure::internal("An unexpected error occurred"))??)
}
