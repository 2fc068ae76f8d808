//! The unencrypted commands that Salt's clients send to the master's port.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use brine_master::Operator;
use brine_protocol::client::{Answer, Command, Submission};
use brine_protocol::{Call, Jid};
use brine_value::{Data, Result, Str, bail};
use tokio::sync::mpsc;

use super::Clients;
use crate::load;
use crate::msgpack::bytes_of;

/// Answers on their way from one command.
const QUEUE: usize = 64;
/// How long a target may be out of reach, and still have its return copied to Salt's job cache.
const PATIENCE_SECONDS: u64 = 600;

/// A client that sends these acts for a user, and may send the key as well. The key must not then count.
const OTHER_CREDENTIALS: [&str; 2] = ["eauth", "token"];

impl Clients {
    /// The reply to a command that came from this machine.
    pub async fn answer(&self, load: &Data) -> Data {
        let command = load.get("cmd").and_then(Data::as_str).unwrap_or_default();
        if command == "ping" {
            return load.clone();
        }
        // To these, Salt's clients know no refusal but an empty answer.
        if matches!(command, "get_token" | "mk_token") {
            log::warn!(
                "A client's '{command}' was refused: Brine gives and checks tokens only for its own salt-api"
            );
            return Data::map::<Data, Data>([]);
        }
        let options = load.get("kwargs").cloned().unwrap_or_default();
        if let Err(error) = self.authenticate(load, &options) {
            log::warn!("A client's command was refused: {error}");
            return refusal("AuthenticationError", error.message());
        }
        let outcome = async {
            self.usher.admit_readers().await;
            match command {
                "publish" => self.publish(load, &options).await,
                "runner" => self.start_runner(load).await,
                other => bail!(Invocation, "Brine's master does not support the command '{other}'"),
            }
        };
        outcome.await.unwrap_or_else(|error| refusal("SaltInvocationError", &error.to_string()))
    }

    fn authenticate(&self, load: &Data, options: &Data) -> Result<()> {
        if let Some(name) =
            OTHER_CREDENTIALS.iter().find(|name| load.get(name).or(options.get(name)).is_some())
        {
            bail!(
                Execution,
                "Authentication failure of type \"{name}\" occurred: Brine takes it only from its own commands."
            );
        }
        if verify_slices_are_equal(load.get("key").and_then(bytes_of).unwrap_or_default(), &self.key).is_err()
        {
            bail!(Execution, "Authentication error occurred.");
        }
        Ok(())
    }

    async fn publish(&self, load: &Data, options: &Data) -> Result<Data> {
        // Clients go by the jid in the reply. Salt's batches ask for one jid for several jobs.
        if load.get("jid").is_some_and(Data::is_true) {
            log::warn!("A client asked for a 'jid' of its own choosing; it is told the one that the job has");
        }
        if let Some(name) = load::unsupported(options).next() {
            bail!(Invocation, "Brine's master does not support '{name}' in a job");
        }
        let plain = Submission::new(
            load::target(load, options)?,
            load::call(load)?,
            user(load),
            Some(PATIENCE_SECONDS),
        );
        let mut answers = self.execute(Command::Submit {
            job: Submission { handling: load::handling(load, options), ..plain },
        });
        let Some(jid) = published(&mut answers).await? else {
            let error =
                format!("Master could not resolve minions for target {}", load.get("tgt").unwrap_or(load));
            return Ok(in_clear([
                ("jid", Data::None),
                ("minions", Data::list::<Data>([])),
                ("error", error.into()),
            ]));
        };
        let minions = self.copy_job(&jid, load).await?;
        let (master, cache, own_jid) = (self.master.clone(), self.job_cache.clone(), jid.clone());
        tokio::spawn(async move {
            while let Some(answer) = answers.recv().await {
                if let Answer::Return { id, result } = answer {
                    cache
                        .keep_return(&own_jid, &id, master.hide_in_return(&id, result))
                        .await
                        .unwrap_or_else(|error| log::error!("{error}"));
                }
            }
        });
        Ok(in_clear([
            ("jid", jid.to_str().into()),
            ("minions", minions),
            ("missing", Data::list::<Data>([])),
        ]))
    }

    /// Puts the job in Salt's job cache, without which a client waits for no return. Gives its targets.
    async fn copy_job(&self, jid: &Jid, load: &Data) -> Result<Data> {
        let (mut answers, mut ids) = (self.execute(Command::DescribeJob { jid: jid.clone() }), Vec::new());
        let mut hidden = None;
        while let Some(answer) = answers.recv().await {
            match answer {
                Answer::Job { record } if record.order.handling.sealed.is_some() => {
                    hidden = Some(record.order.call.flat_arguments());
                }
                Answer::Target { id, .. } => ids.push(id.to_str()),
                Answer::Failed { message } => bail!(Execution, "Job {jid} was published, but: {message}"),
                _ => {}
            }
        }
        let part = |name| Some((name, hidden.clone().filter(|_| name == "arg").or(load.get(name).cloned())?));
        let kept = ["fun", "arg", "tgt", "tgt_type", "ret", "user"].into_iter().filter_map(part);
        let (kept, minions) = (Data::map(kept.chain([("jid", jid.to_str().into())])), Data::list(ids));
        // The job is under way, so the client must learn its jid whatever the disk does.
        self.job_cache
            .keep_load(jid, kept, minions.clone())
            .await
            .unwrap_or_else(|error| log::error!("{error}"));
        Ok(minions)
    }

    async fn start_runner(&self, load: &Data) -> Result<Data> {
        let part = |name| load.get("kwarg").and_then(|low| low.get(name));
        let named = part("kwarg").and_then(Data::as_map).unwrap_or_default().iter();
        let call = Call {
            function: load.get("fun").and_then(Data::as_str).unwrap_or_default().into(),
            positional: part("arg").and_then(Data::as_list).unwrap_or_default().to_vec(),
            named: named.map(|(name, value)| (name.to_string().into(), value.clone())).collect(),
        };
        let Some(jid) = published(&mut self.execute(Command::StartRunner { call, user: user(load) })).await?
        else {
            bail!(Execution, "The runner did not start");
        };
        Ok(Data::map([("tag", format!("salt/run/{jid}")), ("jid", jid.to_string())]))
    }

    fn execute(&self, command: Command) -> mpsc::Receiver<Answer> {
        let (master, (sender, answers)) = (self.master.clone(), mpsc::channel(QUEUE));
        let operator = Operator::account(self.uid);
        tokio::spawn(async move { master.execute(&operator, command, sender).await });
        answers
    }
}

/// `None` if no minion matched.
async fn published(answers: &mut mpsc::Receiver<Answer>) -> Result<Option<Jid>> {
    match answers.recv().await {
        Some(Answer::Published { jid, .. }) => Ok(Some(jid)),
        Some(Answer::Failed { message } | Answer::Refused { message, .. }) => bail!(Execution, "{message}"),
        _ => Ok(None),
    }
}

fn user(load: &Data) -> Str {
    load.get("user").and_then(Data::as_str).unwrap_or("root").into()
}

fn in_clear(load: [(&str, Data); 3]) -> Data {
    Data::map([("enc", "clear".into()), ("load", Data::map(load))])
}

/// `name` is that of the exception that the client raises.
fn refusal(name: &str, message: &str) -> Data {
    Data::map([("error", Data::map([("name", name), ("message", message)]))])
}
